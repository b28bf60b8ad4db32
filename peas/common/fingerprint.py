"""The fingerprint of a user's code: the modules it imported, files it read and folders it listed.

Python's audit events say what really happened, so nothing is run in order to find out. A
fingerprint names each file from the project's folder, and so holds after that folder has moved.
"""

import ast
import functools
import glob
import hashlib
import importlib.util
import itertools
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType

import psutil

from peas.common.origins import is_installed, is_users

Fingerprint = dict[str, str]  # from the name of a file or a listing to the digest of its content
ABSENT = "absent"  # the digest of a file that does not exist
UNSTEADY = "unsteady"  # the digest of a file that changed while it was in use; none equals it
LISTING = "/"  # ends the name of a listing, which is a glob pattern
_LARGE_FILE_BYTES = 2**20
_MOST_TRACED_CALLS = 100_000  # tracing makes a call ten times slower, so it ends after so many
_MAKES_NEW = os.O_TRUNC | os.O_EXCL  # a file that is opened so has no earlier content to read
# These modules read files and list folders for Python's own ends.
_MACHINERY = ("importlib._bootstrap", "importlib.metadata", "linecache")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def first_change(fingerprint: Fingerprint, folder: Path) -> str | None:
    """The first name in a fingerprint whose content is now another; None if there is none."""
    return next((name for name, then in fingerprint.items() if look_up(name, folder) != then), None)


def look_up(name: str, folder: Path) -> str:
    """Today's digest for a name in a fingerprint.

    What lies outside `folder` may have stayed behind when that moved, so it is also looked for
    from each folder above.
    """
    folder, below = Path(os.path.abspath(folder)), name
    while below.startswith("../"):
        below = below.removeprefix("../")
    places = [(folder, name), *((above, below) for above in folder.parents if below != name)]
    for base, rest in places:
        if name.endswith(LISTING):
            pattern = os.path.normpath(os.path.join(glob.escape(str(base)), rest))
            found = _listing_digest(pattern, _matches(pattern))
        else:
            found = file_digest(os.path.normpath(base / rest))
        if found != ABSENT:
            return found
    return ABSENT


def name_from(folder: str | Path, path: str) -> str:
    """How a fingerprint names a file. On Windows, no relative path leads to another drive."""
    is_near = Path(path).drive == Path(os.path.abspath(folder)).drive
    return Path(os.path.relpath(path, folder) if is_near else path).as_posix()


def file_digest(path: str | Path) -> str:
    try:
        if not os.path.isfile(path):
            return ABSENT
        if (status := os.stat(path)).st_size > _LARGE_FILE_BYTES:
            return _hash_once(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return _hash(path)
    except OSError:
        return ABSENT


def _hash(path: str | Path, *_version: int) -> str:
    with unobserved(), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


_hash_once = functools.cache(_hash)


def _matches(pattern: str) -> set[str]:
    with unobserved():
        return {path for path in glob.glob(pattern, recursive=True) if "__pycache__" not in path}


def _listing_digest(pattern: str, paths: Iterable[str]) -> str:
    """The paths count from the last folder that the pattern spells out."""
    fixed = next(one for one in Path(pattern).parents if not {"*", "?"} & set(str(one)))
    names = sorted("/".join(Path(path).parts[len(fixed.parts) :]) for path in paths)
    return digest(ascii(names).encode()) if names else ABSENT


@dataclass
class Inputs:
    """What some work has used, by absolute path. A file that it also writes is no input."""

    files: dict[str, str] = field(default_factory=dict)  # with their digests
    listings: dict[str, set[str]] = field(default_factory=dict)  # with their matches
    written: set[str] = field(default_factory=set)
    databases: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)  # the names that `note_module` was given

    def add(self, other: "Inputs") -> None:
        for path, found in other.files.items():
            self.files[path] = found if self.files.get(path, found) == found else UNSTEADY
        self.listings = other.listings | self.listings
        self.written |= other.written
        self.databases |= other.databases
        self.modules |= other.modules

    def add_imports(self) -> None:
        for name in _imported_by(self.modules):
            self.add(_inputs_of(name))

    def fingerprint(self, folder: Path, results: Path | None = None) -> Fingerprint:
        """With names from `folder`. Nothing in the folder `results` counts."""
        self.add_imports()
        # If a file is open for both reading and writing, only a change shows that it was written.
        self.written |= {path for path in self.databases if file_digest(path) != self.files[path]}
        self._drop_temporary_files()

        def counts(path: str) -> bool:
            return results is None or not Path(path).is_relative_to(os.path.abspath(results))

        found = {
            name_from(folder, path): self.files[path]
            for path in filter(counts, self.files.keys() - self.written)
        }
        for pattern in filter(counts, list(self.listings)):
            paths = (self.listings[pattern] - self.written) | (_matches(pattern) & self.written)
            name = name_from(glob.escape(os.path.abspath(folder)), pattern) + LISTING
            found[name] = _listing_digest(pattern, paths)
        return dict(sorted(found.items()))

    def _drop_temporary_files(self) -> None:
        used = self.written | {path for path, found in self.files.items() if found != ABSENT}
        for path in used - self.databases:
            if not os.path.exists(path):
                self.written.discard(path)
                self.files.pop(path, None)
                self.listings.pop(os.path.join(glob.escape(path), "*"), None)


_recording: list[Inputs] = []
_at_import: dict[str, Inputs] = {}  # by a module's file: itself, and what its code has used
_noted: set[str] = set()  # all the names that `note_module` was given
_this_thread = threading.local()


@contextmanager
def recording(inputs: Inputs) -> Iterator[Inputs]:
    """Add to `inputs` whatever of the user's this process uses meanwhile.

    First, Python is made to forget modules that have been edited, so that they are imported anew.
    """
    _listen()
    if not _recording:
        _forget_edited_modules()
    _recording.append(inputs)
    try:
        yield inputs
    finally:
        _recording[:] = [other for other in _recording if other is not inputs]
        inputs.add_imports()


@contextmanager
def noting_paths() -> Iterator[None]:
    """Meanwhile, a file counts as read if the user's code gives its path to a function.

    Compiled code, such as that which loads TorchScript or ONNX, opens files with no audit event.
    """
    times: dict[str, float] = {}
    calls, before = itertools.count(), sys.gettrace()

    def on_call(frame: FrameType, *_: object) -> None:
        if frame.f_back is None or not is_users(frame.f_back.f_code.co_filename):
            return
        if next(calls) == _MOST_TRACED_CALLS:
            sys.settrace(before)
        for given in frame.f_locals.values():
            for one in given if type(given) is tuple else [given]:  # a tuple may be *args
                if issubclass(type(one), str | Path) and os.path.isfile(one):
                    times.setdefault(os.path.abspath(one), os.path.getmtime(one))

    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(before)
        for path, then in times.items():
            if os.path.isfile(path) and os.path.getmtime(path) == then:  # or it was written
                _note("file", path)


def include(inputs: Inputs) -> None:
    """Add to each recording what another process has used."""
    for own in _recording:
        own.add(inputs)


def note_module(name: str, is_local: bool = False) -> None:
    """Count a user's module and those that it imports, even if they were imported earlier.

    A module that `is_local` was found by its path, and counts even within a checkout of peas-gym.
    The running script never counts, since it is edited for each new call.
    """
    path = _file_of(name)
    if name == "__main__" or not path or is_installed(path) or not (is_local or is_users(path)):
        return
    _noted.add(name)
    for module in _imported_by([name]):
        _inputs_of(module)
    for inputs in _recording:
        inputs.modules.add(name)


def _file_of(name: str) -> str:
    path = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return os.path.abspath(path) if path else ""


def _inputs_of(name: str) -> Inputs:
    if (path := _file_of(name)) not in _at_import:  # it was imported before anything was recorded
        _at_import[path] = Inputs({path: file_digest(path)})
    return _at_import[path]


def _imported_by(names: Iterable[str]) -> set[str]:
    """These modules, and the user's loaded modules that they import, directly or not.

    Python raises no event for the import of a module that is already loaded.
    """
    waiting = [name for name in names if _file_of(name)]
    found = set(waiting)
    while waiting:
        name = waiting.pop()
        path, package = _file_of(name), sys.modules[name].__package__ or ""
        for other in _import_statements(path, package, _inputs_of(name).files[path]) - found:
            if other != "__main__" and _file_of(other) and is_users(_file_of(other)):
                found.add(other)
                waiting.append(other)
    return found


@functools.cache
def _import_statements(path: str, package: str, _version: str) -> set[str]:
    """The dotted names that a file imports, with the packages that hold them."""
    names = [package]
    with unobserved(), suppress(OSError, SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(Path(path).read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}


def _forget_edited_modules() -> None:
    """Unload each noted module that is out of date, and each that imports one."""
    modules = _imported_by(_noted)
    edited = {name for name in modules if _is_out_of_date(_inputs_of(name))}
    for name in [name for name in modules if edited and edited & _imported_by([name])]:
        path, (package, _, last) = _file_of(name), name.rpartition(".")
        del sys.modules[name]
        _at_import.pop(path, None)
        getattr(sys.modules.get(package), "__dict__", {}).pop(last, None)
        with suppress(OSError):  # the cached bytecode misses an edit within the same second
            os.unlink(importlib.util.cache_from_source(path))


def _is_out_of_date(inputs: Inputs) -> bool:
    read = inputs.files.keys() - inputs.written - inputs.databases
    return any(file_digest(path) != inputs.files[path] for path in read) or any(
        _matches(pattern) != paths for pattern, paths in inputs.listings.items()
    )


@contextmanager
def unobserved() -> Iterator[None]:
    """Meanwhile, what this thread uses joins no fingerprint."""
    before, _this_thread.is_unobserved = getattr(_this_thread, "is_unobserved", False), True
    try:
        yield
    finally:
        _this_thread.is_unobserved = before


@functools.cache  # an audit hook lasts as long as its process
def _listen() -> None:
    sys.addaudithook(_on_event)
    for name in list(sys.modules):
        path = _file_of(name)
        if name != "__main__" and path.endswith(".py") and is_users(path) and _is_newer(path):
            _at_import[path] = Inputs({path: UNSTEADY})
            _noted.add(name)


def _is_newer(path: str) -> bool:
    """Whether a module's file may have been edited since an import that nobody observed."""
    try:
        imported = os.path.getmtime(importlib.util.cache_from_source(path))
    except OSError:  # Python has kept no bytecode
        imported = 0.0
    started = psutil.Process().create_time()
    return os.path.isfile(path) and os.path.getmtime(path) > max(imported, started)


def _on_event(event: str, arguments: tuple[object, ...]) -> None:
    if event in ("builtins.id", "sys._getframe", "object.__getattr__"):  # these are very frequent
        return
    match event, arguments:
        case "exec", (CodeType(co_name="<module>", co_filename=file),):
            _note("module", file)
        case "import", (_, str(file), *_):  # it has a file only for a compiled extension
            _note("module", file)
        case "open", (file, _, int(flags)) if flags & os.O_RDWR and not flags & _MAKES_NEW:
            _note("database", file)
        case "open", (file, _, int(flags)) if flags & (os.O_WRONLY | os.O_RDWR):
            _note("written", file)
        case ("os.rename", (_, file, *_)) | ("os.mkdir", (file, *_)):
            _note("written", file)
        case "open", (file, str(), _):
            _note("file", file)
        case "sqlite3.connect", (file,) if file not in ("", ":memory:"):
            _note("database", file)
        case "os.listdir" | "os.scandir", (folder,):
            _note("folder", "." if folder is None else folder, "*")
        case "glob.glob/2", (str() | bytes() | os.PathLike() as pattern, _, folder, _):
            _note("pattern", folder or ".", os.fsdecode(pattern))
        case "pathlib.Path.glob" | "pathlib.Path.rglob", (folder, pattern):
            _note("pattern", folder, f"**/{pattern}" if event.endswith("rglob") else str(pattern))


def _note(kind: str, file: object, pattern: str = "") -> None:
    """Tell each recording, and each user's module that is running, which may cache the data."""
    is_unobserved = getattr(_this_thread, "is_unobserved", False)
    if is_unobserved or not isinstance(file, str | bytes | os.PathLike):
        return
    try:
        path = os.path.abspath(os.fsdecode(file))
    except OSError:  # the current folder has been removed
        return
    path = os.path.normpath(os.path.join(glob.escape(path), pattern)) if pattern else path
    if not is_users(path) or (kind == "module" and not os.path.isfile(path)):
        return
    frames = list(_frames())
    running = {frame.f_code.co_filename for frame in frames} & _at_import.keys()
    listeners = [*_recording, *(_at_import[file] for file in running)]
    if kind == "module":
        used = _at_import[path] = Inputs({path: file_digest(path)})
    elif not listeners or _is_machinery(frames, kind):
        return
    elif kind == "written":
        used = Inputs(written={path})
    elif pattern:
        used = Inputs(listings={path: _matches(path)})
    else:
        used = Inputs({path: file_digest(path)}, databases={path} if kind == "database" else set())
    for inputs in listeners:
        inputs.add(used)


def _frames() -> Iterator[FrameType]:
    """The stack, from the inside. A script's top level is left out, since it is no import."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__") != "__main__":
            yield frame
        frame = frame.f_back


def _is_machinery(frames: list[FrameType], kind: str) -> bool:
    """Whether Python or a library that is being imported does this, and not the user's code."""
    for frame in frames:
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        is_globbing = module == "glob" or code.co_qualname in ("Path.glob", "Path.rglob")
        if module.startswith(_MACHINERY) or (is_globbing and kind == "folder"):
            return True  # a glob is known by its pattern, and not by all that its folder holds
        if code.co_filename in _at_import or is_users(code.co_filename):
            return False
    return False
