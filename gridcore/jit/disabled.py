"""Kernels as plain Python, for a debugger or a coverage tool: set `NUMBA_DISABLE_JIT=1`."""

import contextvars
import functools
import operator
from collections.abc import Callable

import numpy as np

_in_kernel = contextvars.ContextVar("in_kernel", default=False)


def interpreted(function: Callable[..., object]) -> Callable[..., object]:
    """`function`, taking and returning what its compiled form would."""

    @functools.wraps(function)
    def run(*arguments: object, **named: object) -> object:
        arguments = tuple(map(_with_attributes, arguments))
        named = {name: _with_attributes(value) for name, value in named.items()}
        if _in_kernel.get():
            return function(*arguments, **named)
        token = _in_kernel.set(True)
        try:
            # Machine code wraps around in silence, and the random streams rely on that.
            with np.errstate(all="ignore"):
                return _plain(function(*arguments, **named))
        finally:
            _in_kernel.reset(token)

    return run


def _with_attributes(value: object) -> object:
    """A view of records whose fields are attributes, as they are in compiled code."""
    if isinstance(value, (np.ndarray, np.void)) and value.dtype.type is np.void:
        return value.view(_attribute_dtype(value.dtype))
    return value


@functools.cache
def _attribute_dtype(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    # The attributes of numpy's own `record` would hide a field named `size` or `data`.
    fields = {name: _field(name) for name in dtype.names or ()}
    return np.dtype((type("Record", (np.void,), fields), dtype))


def _field(name: str) -> property:
    return property(
        operator.itemgetter(name), lambda record, value: record.__setitem__(name, value)
    )


def _plain(value: object) -> object:
    """Compiled code returns Python's numbers, not numpy's."""
    if type(value) is tuple:
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, (np.number, np.bool_)) else value
