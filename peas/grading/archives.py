"""Listing and reading folders and zips within limits. Nothing is written to disk."""

import os
import re
import stat
import threading
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from gridcore.errors import FileError, InputError

MAX_FILES, MAX_BYTES = 2000, 50 * 2**20  # of one submission, with all its zips
MAX_ENTRIES = 200_000  # of a zip, and of one submission, counting folders and what is left out
MAX_NAME_BYTES, MAX_PATH_BYTES = 255, 800  # macOS allows a path 1024, with the scratch folder's
ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")  # only the first can be read
RECORD = "grading.json"  # a folder that holds this file holds marks, and is no submission
# A copy of kuimaze2 comes with many of the course's submissions. Ours is used in its place.
_CLUTTER = ("__MACOSX", "__pycache__", "node_modules", "kuimaze2")
_VIRTUAL_ENVIRONMENT = {
    *("pyvenv.cfg", "cachedir.tag", "bin", "scripts", "include", "lib", "lib64"),
    *("etc", "man", "share"),
}
_LEADS_OUT = re.compile(r"^/|(^|/)(\.\.(/|$)|[A-Za-z]:)")
_UTF8, _ENCRYPTED = 0x800, 0x1  # bits of a zip entry's flags
_ZIP_LOCK = threading.Lock()  # a zip's entries share one position in its file


@dataclass(eq=False)
class Member:
    """A file or folder in a zip. It has the few methods of `Path` that a listing needs."""

    archive: zipfile.ZipFile
    name: str
    info: zipfile.ZipInfo | None = None  # only a file has one
    inside: list[tuple[str, zipfile.ZipInfo]] = field(default_factory=list)  # by relative path

    def is_file(self) -> bool:
        return self.info is not None

    def is_dir(self) -> bool:
        return self.info is None or bool(self.inside)

    def iterdir(self) -> Iterable["Member"]:
        members: dict[str, Member] = {}
        for path, info in self.inside:
            name, slash, rest = path.partition("/")
            if name:
                member = members.setdefault(name, Member(self.archive, name))
                if slash:
                    member.inside.append((rest, info))
                else:
                    member.info = info
        return members.values()


Node = Path | Member


def open_zip(name: str, file: Path | IO[bytes]) -> Member:
    """A zip as a folder, without its links. Raises `FileError` if it cannot be listed."""
    with _reading(name):
        archive = zipfile.ZipFile(file)
    if len(archive.filelist) > MAX_ENTRIES:
        raise InputError(f"{name} is over the limit of {MAX_ENTRIES:,} entries")
    infos = (info for info in archive.filelist if not stat.S_ISLNK(info.external_attr >> 16))
    inside = [(re.sub(r"(?<![^/])\.?/", "", _path_of(info)), info) for info in infos]
    return Member(archive, name, inside=inside)


def _path_of(info: zipfile.ZipInfo) -> str:
    path = info.filename
    if not info.flag_bits & _UTF8:  # macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            path = path.encode("cp437").decode()
    return path.replace("\\", "/")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise FileError(f"{name} cannot be read: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError):
        raise FileError(f"{name} is damaged") from None


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def is_clutter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name in _CLUTTER


def holds_marks(node: Node) -> bool:
    if isinstance(node, Member):
        return any(path == RECORD for path, _ in node.inside)
    return os.path.exists(node / RECORD)


def entries(folder: Node) -> list[Node]:
    """What a folder holds, but for clutter and the parts of a virtual environment."""
    with _reading(folder.name):
        found: list[Node] = [node for node in folder.iterdir() if not is_clutter(node.name)]
    if any(node.name == "pyvenv.cfg" for node in found):
        found = [node for node in found if node.name.lower() not in _VIRTUAL_ENVIRONMENT]
    return sorted(found, key=lambda node: node.name)


def require_writable(paths: Collection[str]) -> None:
    """Raise `InputError` unless the files can be written in a folder, and would stay in it."""
    for path in paths:
        parts = path.split("/")
        if _LEADS_OUT.search(path):
            raise InputError(f"the name {path[:80]!r} leads out of its folder")
        sizes = [len(part.encode(errors="replace")) for part in parts]
        if max(sizes) > MAX_NAME_BYTES or sum(sizes) + len(sizes) > MAX_PATH_BYTES:
            raise InputError(f"the name that begins {path[:40]!r} is too long for a disk")
        if any(path[: slash.start()] in paths for slash in re.finditer("/", path)):
            raise InputError(f"a folder in {path!r} is also a file")


def _is_stray_link(node: Node, root: Node) -> bool:
    """A link is followed only to a file within `root`, so none can fetch a classmate's work."""
    if not (isinstance(node, Path) and isinstance(root, Path) and node.is_symlink()):
        return False
    return not (node.is_file() and node.resolve().is_relative_to(root))


@dataclass
class Reader:
    """Reads the files of one submission, and counts them all against its limits."""

    files: int = 0
    size: int = 0
    listed: int = 0

    def read(
        self, parts: Iterable[tuple[str, Node]], besides: Collection[Path] = ()
    ) -> dict[str, bytes]:
        """The files at or below each node, under the name that comes with it, which may be empty.

        Raises `FileError` if one cannot be read, and `InputError` for a limit or a bad name.
        """
        files = {}
        for name, node in parts:
            with _reading(name or node.name):
                for path, file in self._walk(name, node, besides):
                    files[path] = self._contents(path, file)
        require_writable(files)
        return files

    def count(self, files: int = 0, size: int = 0, listed: int = 0) -> None:
        self.files += files
        self.size += size
        self.listed += listed
        if self.listed > MAX_ENTRIES:
            raise InputError(f"it is over the limit of {MAX_ENTRIES:,} entries")
        if self.files > MAX_FILES or self.size > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_FILES} files or {MAX_BYTES >> 20} MB")

    def _walk(self, name: str, top: Node, besides: Collection[Path]) -> Iterator[tuple[str, Node]]:
        if not (top.is_file() or top.is_dir()):
            raise FileError("it is a link to nothing, or not an ordinary file")
        root = top.resolve() if isinstance(top, Path) else top
        waiting = [(name, root)]
        while waiting:
            path, node = waiting.pop()
            if len(path) > MAX_PATH_BYTES:  # so that the walk ends at once
                require_writable([path])
            if node.is_file():
                yield path or top.name, node
            for one in entries(node) if node.is_dir() else []:
                self.count(listed=1)
                if not (one in besides or holds_marks(one) or _is_stray_link(one, root)):
                    waiting.append((f"{path}/{one.name}" if path else one.name, one))

    def _contents(self, path: str, file: Node) -> bytes:
        if isinstance(file, Path):
            self.count(files=1, size=file.stat().st_size)
            return file.read_bytes()
        info = file.info
        assert info is not None
        require_writable([_path_of(info)])
        if info.flag_bits & _ENCRYPTED:
            raise FileError(f"{path} is encrypted")
        # Only for these two methods does zipfile stop unpacking at the size that is asked for.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FileError(f"{path} is packed by a method other than deflate")
        self.count(files=1, size=max(info.file_size, info.compress_size))
        with _ZIP_LOCK, _reading(path), file.archive.open(info) as stream:
            return stream.read(info.file_size + 1)
