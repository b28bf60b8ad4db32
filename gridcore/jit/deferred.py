"""Compiling a kernel only once it has done enough work to repay the wait."""

import contextlib
import functools
import gc
import operator
import os
from collections.abc import Callable, Iterator
from types import NoneType
from typing import cast

import numpy as np
from numba.core import event
from numba.core.dispatcher import Dispatcher

from gridcore.jit import exact
from gridcore.jit.cache import KernelCache, count_kernels
from gridcore.jit.disabled import interpreted

# Work is counted in turns of a loop, of a few microseconds each.
TURNS_TO_START, TURNS_ONCE_STARTED = 100_000, 5000  # the compiler takes a second to start
TURNS_PER_ARGUMENT = 4
MAX_BYTES = 2**18  # of the arguments
_TURNS_PER_MARK = 1000


class Deferred:
    """Stands in for a dispatcher's `_compile_for_args`, which numba calls if it has no code.

    A call that uses up the kernel's turns, or that Python cannot do exactly, is undone and then
    compiled. The turns of earlier processes count too, so that what is used often gets compiled.
    """

    _least_turns = TURNS_TO_START

    def __init__(self, kernel: Dispatcher) -> None:
        self._kernel, self._compile = kernel, kernel._compile_for_args  # type: ignore[attr-defined]
        cache = vars(kernel)["_cache"]
        self._cache = cache if isinstance(cache, KernelCache) else None
        self._unmarked = 0  # turns that are not in the cache's tally yet

    @functools.cached_property
    def _function(self) -> Callable[..., object]:
        return interpreted(exact.rewritten(self._kernel))

    @functools.cached_property
    def _turns_left(self) -> int:
        if self._cache and self._cache.has_code():
            return 0
        used = self._cache.tally(0) * _TURNS_PER_MARK if self._cache else 0
        # A fit to the wait, which grows fast because a kernel is optimized again in each caller.
        return self._least_turns + (4 * count_kernels(self._kernel)) ** 3 - used

    def __call__(self, *arguments: object) -> Callable[..., object]:
        # A clock that stops for the compiler would not stop for the interpreter.
        is_timed = event._registered["numba:compiler_lock"] or os.environ.get("PEAS_ALWAYS_COMPILE")
        if not is_timed and self._turns_left > 0:
            with contextlib.suppress(Exception):  # machine code raises it again, if it is real
                result = self._interpret(arguments)
                return lambda *_: result
        self._turns_left, Deferred._least_turns = 0, TURNS_ONCE_STARTED
        with contextlib.ExitStack() as stack:
            if gc.isenabled():  # scanning the compiler's objects takes a fifth of its time
                stack.callback(gc.enable)
                gc.disable()
            return cast(Callable[..., object], self._compile(*arguments))

    def _interpret(self, arguments: tuple[object, ...]) -> object:
        arrays = list(_arrays_in(arguments))
        if sum(array.nbytes for array in arrays) > MAX_BYTES:
            raise MemoryError
        copies = [(array, array.tobytes()) for array in arrays if array.flags.writeable]
        before = self._turns_left
        exact.turns.set(turns := iter(range(before - TURNS_PER_ARGUMENT * len(arguments))))
        try:
            result = self._function(*arguments)
        except BaseException:
            for array, copy in copies:
                array[...] = np.frombuffer(copy, array.dtype).reshape(array.shape)
            raise
        self._turns_left = operator.length_hint(turns)
        marks, self._unmarked = divmod(self._unmarked + before - self._turns_left, _TURNS_PER_MARK)
        if self._cache and marks:
            self._cache.tally(marks)
        return result


def _arrays_in(arguments: tuple[object, ...]) -> Iterator[np.ndarray]:
    """All that a kernel can change in its arguments. Other kinds of argument raise `TypeError`."""
    for value in arguments:
        if isinstance(value, (np.ndarray, np.generic)) and _is_exact(value.dtype):
            yield np.asarray(value)  # of a record, this is a view
        elif isinstance(value, tuple):
            yield from _arrays_in(value)
        elif not isinstance(value, (int, float, NoneType)):
            raise TypeError


@functools.cache
def _is_exact(dtype: np.dtype) -> bool:
    if dtype.names:
        return all(_is_exact(dtype[name].base) for name in dtype.names)
    return dtype.kind in "biu" or dtype == np.float64
