"""Finding the submissions in a folder, and reading the files of each. Nothing is run."""

import hashlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gridcore.errors import InputError, LimitError
from peas.common.origins import PACKAGES
from peas.grading import sources
from peas.grading.assignment import Assignment

MAX_FILES, MAX_BYTES = 2000, 50 * 2**20  # of one submission
RECORD = "grading.json"  # a folder that holds this file holds marks, and is no submission
# A copy of kuimaze2 comes with many of the course's submissions. Ours is used in its place.
_CLUTTER = ("__MACOSX", "__pycache__", "node_modules", "kuimaze2")


@dataclass(frozen=True)
class Program:
    """A submission's files by their relative paths, and the one that is imported."""

    files: dict[str, bytes]
    main: str
    alternatives: tuple[str, ...] = ()  # other files that define the entry as well

    def digest(self) -> str:
        hashes = [(name, hashlib.sha256(data).digest()) for name, data in self.files.items()]
        return hashlib.sha256(ascii(sorted(hashes)).encode()).hexdigest()

    def module_names(self) -> set[str]:
        """The names of its folders and of its modules, but for the main one."""
        paths = (PurePosixPath(name) for name in self.files if name.endswith(".py"))
        others = (path.with_suffix("") for path in paths if str(path) != self.main)
        return {part for path in others for part in path.parts}

    def sources_in_use(self) -> dict[str, bytes]:
        """The main file, and the modules that it imports, directly or not."""
        used, waiting = {self.main}, [self.main]
        while waiting:
            imports = sources.imports_of(self.files[waiting.pop()])
            names = {part for name in imports for part in name.split(".")}
            for name in self.files.keys() - used:
                path = PurePosixPath(name)
                module = path.parent.name if path.stem == "__init__" else path.stem
                if path.suffix == ".py" and module in names:
                    used.add(name)
                    waiting.append(name)
        return {name: self.files[name] for name in sorted(used)}


@dataclass(frozen=True)
class Submission:
    """A folder, or a file with those beside it that it needs."""

    path: Path
    helpers: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        return os.fsencode(self.path.name).decode(errors="backslashreplace")

    def read(self, assignment: Assignment) -> Program:
        """Raises `InputError` or `LimitError`, with words for the student, or `OSError`."""
        program = self._program(assignment)
        for name, source in program.sources_in_use().items():
            sources.require_readable(name, source)
        return program

    def _program(self, assignment: Assignment) -> Program:
        if self.path.is_dir():
            files = _read(_files_in(self.path, self.path.resolve()), self.path)
            return _with_main_file(files, assignment)
        if not self.path.is_file():
            raise InputError("it is a link to nothing, or not an ordinary file")
        beside = (file for path in self.helpers for file in _files_at(path))
        return Program(_read(iter([self.path, *beside]), self.path.parent), self.path.name)


def find_submissions(path: Path, entry: str) -> tuple[list[Submission], list[Path]]:
    """The submissions in a folder, or the one that a file is; and the files that are none.

    Raises `InputError` if `path` is neither.
    """
    if path.is_file() and path.suffix == ".py":
        beside = [other for other in _entries(path.parent) if other != path]
        return [Submission(path, _helpers(path, beside))], []
    if not path.is_dir():
        raise InputError(f"{path} is neither a folder of submissions nor a .py file")
    entries = _entries(path)
    files = [one for one in entries if one.suffix == ".py" and not one.is_dir()]
    # No student's file is lent to another student, nor may it stand in for a library.
    taken = {*sys.stdlib_module_names, *PACKAGES}
    spare = [
        one
        for one in entries
        if one.is_file() and one.stem not in taken and not sources.defines(_source(one), entry)
    ]
    helpers = {file: _helpers(file, spare) for file in files}
    lent = {helper for file in files for helper in helpers[file] if helper != file}
    found = [Submission(file, helpers[file]) for file in files if file not in lent]
    found += [Submission(one) for one in entries if one.is_dir()]
    left_out = {*entries} - {submission.path for submission in found}
    return sorted(found, key=lambda one: (one.name.casefold(), one.name)), sorted(left_out)


def _entries(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if not (path.name.startswith(".") or path.name in _CLUTTER)
        and not any(os.path.exists(path / sign) for sign in (RECORD, "pyvenv.cfg"))
    )


def _helpers(file: Path, beside: list[Path]) -> tuple[Path, ...]:
    """Those of the paths `beside` a file that it imports or names, directly or not."""
    found: list[Path] = []
    waiting = [file]
    while waiting:
        source = _source(waiting.pop())
        modules = {name.partition(".")[0] for name in sources.imports_of(source)}
        texts = sources.texts_of(source)
        for path in beside:
            is_data = path.name in texts and path.suffix != ".py" and path.is_file()
            is_needed = is_data or path.name.removesuffix(".py") in modules
            if is_needed and path not in (file, *found):
                found.append(path)
                waiting.extend(_files_at(path))
    return tuple(sorted(found))


def _source(path: Path) -> bytes:
    """The start of a Python file. Any fault in reading it is reported when it is marked."""
    if not (path.suffix == ".py" and path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(sources.MAX_PARSED_BYTES)


def _files_at(path: Path) -> Iterator[Path]:
    return _files_in(path, path.resolve()) if path.is_dir() else filter(Path.is_file, [path])


def _files_in(folder: Path, root: Path) -> Iterator[Path]:
    """A link is followed only to a file within `root`, so none can fetch a classmate's work."""
    for path in _entries(folder):
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path, root)
        elif path.is_file() and path.resolve().is_relative_to(root):
            yield path


def _read(paths: Iterator[Path], folder: Path) -> dict[str, bytes]:
    files, size = {}, 0
    for count, path in enumerate(paths, start=1):
        size += path.stat().st_size
        if count > MAX_FILES or size > MAX_BYTES:
            raise LimitError(f"it is over the limit of {MAX_FILES} files or {MAX_BYTES >> 20} MB")
        files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def _with_main_file(files: dict[str, bytes], assignment: Assignment) -> Program:
    """The file that the assignment names, or else the one nearest the top that has the entry."""
    entry, modules = assignment.entry, [name for name in files if name.endswith(".py")]
    defining = [name for name in modules if sources.defines(files[name], entry)]
    named = [name for name in modules if f"/{name}".endswith(f"/{assignment.file}")]
    offering = [name for name in modules if sources.imports_name(files[name], entry)]
    choices = named or defining + offering or (modules if len(modules) == 1 else [])
    if not choices:
        for name in modules:
            sources.require_readable(name, files[name])
        raise InputError(f"it holds no .py file that defines {entry}")
    main = min(choices, key=lambda name: (name.count("/"), name not in defining, len(name), name))
    is_a_guess = not named and main in defining
    return Program(files, main, tuple(name for name in defining if is_a_guess and name != main))
