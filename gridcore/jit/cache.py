"""A cache of machine code that never serves a stale or damaged entry, and never stops a program.

numba's own cache notices edits to a kernel's file alone. It would go on running an old copy of a
function or a constant from another file, and it raises an error if the disk is full. Here each
entry carries a checksum of its machine code and of all that was compiled into it. An entry that
fails the check is compiled again.
"""

import contextlib
import enum
import functools
import hashlib
import itertools
import logging
import multiprocessing
import os
import pickle
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

# The code of these is identified by its version.
_LIBRARIES = {"numba", "numpy", "scipy", *sys.stdlib_module_names}
_VERSIONS = (sys.version, numba.__version__, np.__version__)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# numba tests each folder with a temporary file. If Windows refuses it, older Pythons try two
# billion other names. Newer ones try as many as this.
tempfile.TMP_MAX = 20  # type: ignore[misc]
_misses = itertools.count(1)
logger = logging.getLogger("gridcore.jit")


@functools.cache
def announce() -> None:
    """Say once, on standard error unless logging is set up, why the program seems to stand."""
    if multiprocessing.parent_process() is None and not os.environ.get("PEAS_QUIET_COMPILE"):
        logger.warning("Compiling, which takes some seconds. Later runs reuse the result.")


def count_kernels(kernel: Dispatcher) -> int:
    """How many are compiled with it. One that several others call counts for each."""
    return list(_describe(kernel, (), set())).count(type(kernel).__name__)


class KernelCache(FunctionCache):
    """numba chooses the folder and serializes the code. `_Entries` stores it."""

    def __init__(self, kernel: Dispatcher) -> None:
        super().__init__(kernel.py_func)
        self._cache_file = _Entries(kernel, Path(self.cache_path), self._impl.filename_base)

    def has_code(self) -> bool:
        return any(Path(self.cache_path).glob(f"{self._impl.filename_base}.*.nbc"))

    def tally(self, marks: int) -> int:
        """Add to a count that all processes share, the length of a file, and return it."""
        path = Path(self.cache_path, f"{self._impl.filename_base}.tally")
        with contextlib.suppress(OSError):
            if marks:
                with path.open("ab") as file:
                    file.write(b"|" * marks)
            return path.stat().st_size
        return 0

    def load_overload(self, sig: object, target_context: object) -> object:
        code = super().load_overload(sig, target_context)
        if code is None and next(_misses) == 3:  # one or two kernels take about a second
            announce()
        return code

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(OSError):  # a full or read-only disk
            super().save_overload(sig, data)


class _Entries:
    """One file for each signature and processor. There is no shared index to corrupt."""

    def __init__(self, kernel: Dispatcher, folder: Path, name: str) -> None:
        self._kernel, self._folder, self._name = kernel, folder, name

    def load(self, key: object) -> object:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        with contextlib.suppress(AttributeError, ImportError):  # an argument's class has moved
            return pickle.loads(code) if checksum == self._checksum(key, code) else None
        return None

    def save(self, key: object, data: object) -> None:
        code, draft = serialize.dumps(data), self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(self._checksum(key, code) + code)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def flush(self) -> None:
        for path in self._folder.glob(f"{self._name}.*.nbc"):
            path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._name}.{_digest(key).hex()[:16]}.nbc"

    def _checksum(self, key: object, code: bytes) -> bytes:
        checks_bounds = numba.config.BOUNDSCHECK
        return hashlib.sha256(_digest(_VERSIONS, checks_bounds, key, self._kernel) + code).digest()


def _digest(*values: object) -> bytes:
    return hashlib.sha256("\0".join(_describe(values, (), set())).encode()).digest()


def _describe(value: object, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """Text that changes whenever `value` would compile to something else.

    `names` are those that the function being described uses: it can reach no other attribute of
    a module. `seen` ends the recursion.
    """
    yield type(value).__name__
    parts: list[object] = []
    if isinstance(value, Dispatcher):
        parts = [sorted(value.targetoptions.items()), value.py_func]
    elif isinstance(value, FunctionType | ModuleType):
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        yield f"{module} {value.__name__}"
        visit = (value, names) if isinstance(value, ModuleType) else value
        if str(module).partition(".")[0] in _LIBRARIES or visit in seen:
            return
        seen.add(visit)
        if isinstance(value, FunctionType):
            names, scope = tuple(_names_in(value.__code__)), value.__globals__
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = [value.__code__, value.__defaults__, closure]
        else:
            scope = vars(value)
        parts += [(name, scope[name]) for name in names if name in scope]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    elif isinstance(value, np.ndarray):
        parts = [value.dtype, value.shape, value.tolist()]
    elif isinstance(value, enum.EnumMeta):
        parts = list(value.__members__.values())
    elif isinstance(value, numba.types.BaseTuple):  # the type of an argument
        parts = [getattr(value, "fields", None), *value.types]
    elif isinstance(value, tuple | list):
        parts = [getattr(value, "_fields", ""), *value]
    elif isinstance(value, frozenset):
        parts = sorted(value, key=repr)
    else:
        yield f"{value!r} {getattr(value, '_fields', '')}"  # a named tuple's class has fields
    yield str(len(parts))
    for part in parts:
        yield from _describe(part, names, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that `code` and its inner functions name."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
