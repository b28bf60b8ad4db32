"""Loading the user's code, which is named as `file.py:name` or `module:name`."""

import functools
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from gridcore.errors import InputError
from peas.common.failures import blaming
from peas.common.fingerprint import Inputs, file_digest, name_from, note_module, recording
from peas.common.origins import is_in_our_packages

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_SPEC = re.compile(rf"(?:.+\.py|{_NAME}):{_NAME}")
_roots: list[str] = []  # the folders that were added to `sys.path` here


def names_code(text: object) -> bool:
    """Whether `text` has the form `file.py:name` or `module:name`."""
    return isinstance(text, str) and _SPEC.fullmatch(text) is not None


def load(spec: str, folder: Path = Path()) -> Callable[..., object]:
    """The class, function or object that `spec` names.

    A file is found from `folder`. A module is looked for there and in the current folder before
    anywhere else. Raises `InputError` if there is no such thing, and `UserCodeError` if the code
    fails as it is imported.
    """
    if not names_code(spec):
        raise InputError(f"{spec!r} is not of the form file.py:name or module:name")
    source, _, name = spec.rpartition(":")
    found = module = load_module(source, folder)
    for part in name.split("."):
        if not hasattr(found, part):
            own = [
                key
                for key, value in vars(module).items()
                if getattr(value, "__module__", None) == module.__name__
            ]
            hint = f"; it defines {', '.join(own[:8])}" if own else ""
            raise InputError(f"cannot load {spec}: {source} has no {name}{hint}")
        found = getattr(found, part)
    return found  # type: ignore[return-value]


def load_module(source: str, folder: Path = Path()) -> ModuleType:
    """Import `file.py` or `module`, as `load` does. A file runs once, and again after an edit."""
    with recording(Inputs()):
        module = import_unrecorded(source, folder)
        note_module(module.__name__, is_local=find_file(source, folder) is not None)
    return module


def import_unrecorded(source: str, folder: Path = Path()) -> ModuleType:
    """As `load_module`, but the module joins no fingerprint."""
    path = find_file(source, folder)
    if path is not None and not source.endswith(".py"):
        root = path.parents[source.count(".") + (path.name == "__init__.py")]
        return _import_from(root, source, path)
    if path is not None:
        return _import_from(path.parent, path.stem, path)
    top = source.partition(".")[0]
    if source.endswith(".py") or not (top in sys.modules or importlib.util.find_spec(top)):
        raise InputError(f"cannot load {source}: there is no such file or module")
    with blaming(f"importing {source}"):
        return importlib.import_module(source)


def find_file(source: str, folder: Path = Path()) -> Path | None:
    """The local file that `file.py` or `module` stands for, if there is one. Nothing is run."""
    names = [source]
    if not source.endswith(".py"):
        names = [source.replace(".", "/") + ending for ending in ("/__init__.py", ".py")]
    paths = (base / Path(name).expanduser() for base in (folder, Path()) for name in names)
    return next((Path(os.path.abspath(path)) for path in paths if path.is_file()), None)


def locate(spec: str, folder: Path) -> Path | None:
    """The file that `load` would import, unless it lies in our packages. Nothing is run."""
    source = spec.rpartition(":")[0]
    origin = local = find_file(source, folder) if source else None
    search = list(sys.path)
    for part in [] if local else source.split("."):
        found = importlib.machinery.PathFinder.find_spec(part, search) if part else None
        if found is None:
            return None
        origin = Path(os.path.abspath(found.origin)) if found.origin else None
        search = [os.path.join(entry, part) for entry in search]
    return None if origin is None or is_in_our_packages(origin) else origin


def version_of(spec: str, folder: Path) -> str:
    """The digest of that file, which tells apart two files of one name; empty if there is none."""
    return file_digest(path) if (path := locate(spec, folder)) else ""


def name_of(code: object) -> str | None:
    """The `spec` that loads this class or function again; None for a lambda or the like."""
    if not (inspect.isclass(code) or inspect.isfunction(code)):
        return None
    module, name = sys.modules.get(code.__module__), code.__qualname__
    path = getattr(module, "__file__", None)
    if module is None or path is None or getattr(module, name, None) is not code:
        return None
    importable = module.__name__ != "__main__" and not module.__name__.startswith("_user_")
    return f"{module.__name__ if importable else name_from('.', path)}:{name}"


def _import_from(root: Path, name: str, path: Path) -> ModuleType:
    """Import the module `name`, whose file is `path`, from the folder `root`."""
    importlib.invalidate_caches()  # the file may be newer than Python's listing of its folder
    if str(root) not in sys.path:
        sys.path.append(str(root))  # so that it can import its neighbours, now or later
        _roots.append(str(root))
    with blaming(f"importing {path.name}"), _local_agents(root, path):
        if all(part.isidentifier() for part in name.split(".")) and _comes_from(root, name):
            if name not in sys.modules:
                _prefer_neighbours_in(root, name)
            return importlib.import_module(name)
        top, _, rest = name.partition(".")
        if rest and (package := root / top / "__init__.py").is_file():
            return importlib.import_module(f"{_run_file(package).__name__}.{rest}")
        return _run_file(path)


def _prefer_neighbours_in(root: Path, importing: str) -> None:
    """Two projects may each have a `helper.py`, and neither must get the other's."""
    others = [entry for entry in sys.path if entry in _roots and entry != str(root)]
    sys.path[:] = [entry for entry in sys.path if entry not in others] + others
    for name in [name for name in sys.modules if name != importing] if others else []:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        if os.path.dirname(file) in others and (root / f"{name}.py").is_file():
            del sys.modules[name]


def _comes_from(root: Path, name: str) -> bool:
    """Whether a plain `import name` finds the module in `root`, and not another of that name."""
    top = name.partition(".")[0]
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # a module that was not imported from anywhere
        return False
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(place).parent == root for place in places)


def _run_file(path: Path) -> ModuleType:
    """Import a file under a name of its own, since its usual name is taken or not allowed."""
    name = f"_user_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    if name not in sys.modules:
        _prefer_neighbours_in(path.parent, path.stem)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def _local_agents(root: Path, importing: Path) -> Iterator[None]:
    """Meanwhile, `from agents import X` looks in the user's `agents.py` before our package.

    The textbook's own code has a file of that name, so many students do too.
    """
    ours, theirs = importlib.import_module("agents"), root / "agents.py"
    if not theirs.is_file() or theirs == importing:
        yield
        return
    both = ModuleType("agents")
    both.__path__, both.__spec__ = ours.__path__, ours.__spec__
    vars(both)["__getattr__"] = functools.partial(_first_definition, theirs, ours)
    sys.modules["agents"] = both
    try:
        yield
    finally:
        sys.modules["agents"] = ours


def _first_definition(theirs: Path, ours: ModuleType, name: str) -> object:
    module = _run_file(theirs)
    if name == "__all__" and not hasattr(module, name):  # for `from agents import *`
        return [key for key in vars(module) if not key.startswith("_")]
    return getattr(module if hasattr(module, name) else ours, name)
