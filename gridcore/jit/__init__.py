"""The decorators that compile hot loops with numba and keep the machine code on disk."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

from gridcore.jit.cache import KernelCache
from gridcore.jit.deferred import Deferred
from gridcore.jit.disabled import interpreted

Array: TypeAlias = NDArray[Any]
# One element of a structured array. A kernel reads and writes its fields as attributes.
Record: TypeAlias = Any

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile `function`. It checks no bounds, so its caller validates what goes in.

    Other threads run while it does, so arrays that they may change need a lock or a copy.
    """
    return _compile(function, nogil=True)


def lean_kernel(function: F) -> F:
    """Compile an inner-loop `function` that neither creates nor returns arrays.

    Such code needs no reference counts, which would cost more than a step of a world does.
    """
    return _compile(function, nogil=True, _nrt=False, forceinline=True)


def brief_kernel(function: F) -> F:
    """Compile a `lean_kernel` that is so short that releasing the GIL would only slow it down."""
    return _compile(function, _nrt=False)


def _compile(function: F, **options: bool) -> F:
    if numba.config.DISABLE_JIT:
        return cast(F, interpreted(function))
    compiled = numba.njit(error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        compiled._cache = KernelCache(compiled)  # as `enable_caching` does with numba's own
    # No C code calls a kernel. This is left out of the options that identify cached code.
    compiled._compiler.targetoptions = compiled.targetoptions | {"no_cfunc_wrapper": True}
    compiled._compile_for_args = Deferred(compiled)
    return compiled
