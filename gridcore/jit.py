"""The decorators that compile hot loops with numba and keep the machine code on disk."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# One element of a structured array. A kernel reads and writes its fields as attributes.
Record: TypeAlias = Any

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function`. It checks no bounds, so its caller validates what goes in."""
    return _compile(function)


def lean_kernel(function: F) -> F:
    """Compile an inner-loop `function` that neither creates nor returns arrays.

    Such code needs no reference counts, which would cost more than a step of a world does.
    """
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: F, **options: bool) -> F:
    # numba notices edits to a kernel's own file alone, and would go on running an old copy of a
    # rule from another file. It names cache entries after the function, so the name carries a
    # digest of every file that the kernel can call into.
    package = Path(function.__code__.co_filename).parent
    function.__qualname__ += f"_{_digest(Path(__file__).parent)}{_digest(package)}"
    compiled = numba.njit(error_model="numpy", nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled


@functools.cache
def _digest(package: Path) -> str:
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    compiled = b"".join(source for source in sources if b"kernel\ndef " in source)
    return hashlib.sha256(compiled).hexdigest()[:8]
