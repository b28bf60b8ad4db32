"""Finding each student's files in a folder, or in a download from Moodle or Canvas."""

import functools
import hashlib
import os
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gridcore.errors import InputError
from peas.common.origins import PACKAGES
from peas.grading import archives, sources
from peas.grading.archives import ARCHIVES, Node, Reader, entries, holds_marks, suffix_of
from peas.grading.archives import RECORD as RECORD
from peas.grading.sources import SOURCES

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
_CANVAS = re.compile(
    r"(?P<name>.+?)_(?P<late>(?i:late)_)?(?P<id>(?!0\d)\d+)_"
    r"(?:(?P<number>(?!0\d)\d{1,20})_|(?=(?:text|link)\.html$))"
    r"(?P<stem>.+?)(?:-(?P<repeat>[1-9]\d?))?(?P<suffix>\.[^.]*)?"
)


@dataclass(frozen=True)
class Submission:
    """One student's work. `parts` are its files and folders, by the names that they take."""

    name: str
    parts: dict[str, Node]
    id: str = ""
    late: bool = False
    folders: tuple[Node, ...] = ()  # what these hold lies at the top
    besides: frozenset[Path] = frozenset()

    def read(self) -> dict[str, bytes]:
        """The files by their relative paths. Raises `InputError`, with words for the teacher."""
        tops = [("", folder) for folder in self.folders]
        return Reader().read([*tops, *self.parts.items()], self.besides)


@dataclass(frozen=True)
class _Label:
    """What an LMS says in the name of a file or folder."""

    node: Node
    name: str
    id: str
    file: str  # the name that the student gave it, which a folder of Moodle's lacks
    is_canvas: bool = False
    late: bool = False
    repeat: int = 0
    number: int = 0


def digest_of(files: dict[str, bytes]) -> str:
    hashes = [(name, hashlib.sha256(data).digest()) for name, data in files.items()]
    return hashlib.sha256(ascii(sorted(hashes)).encode()).hexdigest()


def student_of(name: str) -> tuple[str, str]:
    """The student's name and id in the name of a file or folder. Outside an LMS the id is empty."""
    match = _MOODLE.fullmatch(name) or _CANVAS.fullmatch(name)
    if match is None:
        return _printable(name), ""
    return unicodedata.normalize("NFC", _printable(match["name"])), match["id"]


def find_submissions(
    path: Path, entry: str, *, one: bool = False, besides: Iterable[Path] = ()
) -> tuple[list[Submission], list[str]]:
    """The submissions in a folder or zip, and the names of the files that are none.

    A source file is one submission, and so is any path with `one`, or within a student's part of a
    download. The paths in `besides` are no submissions. Raises `InputError` for any other `path`.
    """
    is_source = path.is_file() and suffix_of(path.name) in SOURCES
    is_zip = path.is_file() and suffix_of(path.name) == ".zip"
    others = frozenset(Path(os.path.realpath(other)) for other in besides)
    whole = Path(os.path.abspath(path))
    owner = next(filter(None, map(_label, whole.parents)), None)  # a student's folder of Moodle's
    if is_source or (path.exists() and (one or owner or _label(whole))):
        only = _only_submission(whole, others)
        return [replace(only, name=owner.name, id=owner.id) if owner else only], []
    if not (is_zip or path.is_dir()):
        raise InputError(f"{path} is not a folder, a .zip, a .py file or a notebook")
    nodes = _top_of(archives.open_zip(str(path), path) if is_zip else path.resolve())
    students = _students([node for node in nodes if node not in others], entry)
    labelled = {label.node for labels in students.values() for label in labels}
    plain = [node for node in nodes if node not in labelled and not holds_marks(node)]
    found, left_out = _plain_submissions(plain, entry, others)
    found += [_submission_of(labels) for labels in students.values()]
    return sorted(found, key=lambda one: (one.name.casefold(), one.name, one.id)), left_out


def _only_submission(path: Path, besides: frozenset[Path]) -> Submission:
    label = _label(path) or _Label(path, _printable(path.name), "", path.name)
    if path.is_dir():
        return Submission(label.name, {}, label.id, folders=(path,), besides=besides)
    beside = {node.name: node for node in entries(path.parent) if not holds_marks(node)}
    if label.id:
        labels = filter(None, map(_label, beside.values()))
        beside = _submission_of([label, *(one for one in labels if one.id == label.id)]).parts
    parts = _with_helpers(label.file, path, beside, lambda node: True)
    return Submission(label.name, parts, label.id, label.late)


def _top_of(download: Node) -> list[Node]:
    """A download's entries, which may lie within one folder."""
    nodes = entries(download)
    if len(nodes) == 1 and nodes[0].is_dir() and not _label(nodes[0]):
        with suppress(InputError):  # then it is one student's folder, which cannot be read
            inner = entries(nodes[0])
            if isinstance(download, archives.Member) or any(map(_label, inner)):
                return inner
    return nodes


def _label(node: Node) -> _Label | None:
    name, id = student_of(node.name)
    if match := _MOODLE.fullmatch(node.name):
        is_unnamed = match["file"].lower() in ("", ".zip") and not node.is_dir()
        return _Label(node, name, id, node.name if is_unnamed else match["file"])
    if (match := _CANVAS.fullmatch(node.name)) and not node.is_dir():
        file, late = match["stem"] + (match["suffix"] or ""), bool(match["late"])
        repeat, number = int(match["repeat"] or 0), int(match["number"] or 0)
        return _Label(node, name, id, file, True, late, repeat, number)
    return None


def _students(nodes: list[Node], entry: str) -> dict[str, list[_Label]]:
    """The labels by their ids, without those of plain files that only look like Canvas's."""
    students = defaultdict(list)
    for label in filter(None, map(_label, nodes)):
        students[label.id].append(label)
    has_several_names = len({labels[0].name for labels in students.values()}) > 1

    def is_one_student(labels: list[_Label]) -> bool:
        if len(labels) == 1 or not all(label.is_canvas for label in labels):
            return True
        if len({label.name for label in labels}) > 1:
            return False
        works = {label.file: label.number for label in labels if _defines(label.node, entry)}
        return len(works) < 2 or (has_several_names and len({*works.values()}) == len(works))

    return {id: labels for id, labels in students.items() if is_one_student(labels)}


def _submission_of(labels: list[_Label]) -> Submission:
    labels = sorted(labels, key=lambda label: (label.repeat, label.number))
    versions = defaultdict(list)
    for label in labels:
        if label.file and not archives.is_clutter(label.file):
            versions[label.file].append(label)
    parts: dict[str, Node] = {}
    for file in sorted(versions):
        parts |= _versions_that_count(versions[file])
    folders = tuple(label.node for label in labels if not label.file)
    return Submission(labels[0].name, parts, labels[0].id, any(one.late for one in labels), folders)


def _versions_that_count(versions: list[_Label]) -> dict[str, Node]:
    """Of Canvas's `x.py` and then `x-1.py`, the last. Any others may be separate works."""
    first, last = versions[0], versions[-1]
    if len(versions) == 1 or (first.repeat == 0 and last.number == max(v.number for v in versions)):
        return {last.file: last.node}
    stem, suffix = os.path.splitext(last.file)
    as_sent = {f"{stem}-{v.repeat}{suffix}" if v.repeat else v.file: v.node for v in versions}
    return {last.file: last.node} | as_sent


def _plain_submissions(
    nodes: list[Node], entry: str, besides: frozenset[Path]
) -> tuple[list[Submission], list[str]]:
    """Each folder, source file and archive, but for those that another needs; and the rest."""
    taken = {*sys.stdlib_module_names, *PACKAGES}

    @functools.cache
    def may_lend(node: Node) -> bool:
        """No student's file is lent to another student, nor may it stand in for a library."""
        return os.path.splitext(node.name)[0] not in taken and not _defines(node, entry)

    beside = {node.name: node for node in nodes if node.is_file()}
    files = [node for node in nodes if not (node.is_dir() or node in besides)]
    works = [file for file in files if suffix_of(file.name) in SOURCES + ARCHIVES]
    parts = {file: _with_helpers(file.name, file, beside, may_lend) for file in works}
    lent = {node for file in works for node in parts[file].values() if node != file}
    own = {file: parts[file] for file in works if file not in lent}
    found = [Submission(_printable(file.name), own[file]) for file in own]
    folders = [node for node in nodes if node.is_dir() and node not in besides]
    found += [Submission(_printable(folder.name), {}, folders=(folder,)) for folder in folders]
    return found, [_printable(file.name) for file in files if file not in own]


def _with_helpers(
    own_name: str, file: Node, beside: dict[str, Node], may_lend: Callable[[Node], bool]
) -> dict[str, Node]:
    """A file, and those `beside` it that it imports or names, directly or not."""
    found, waiting = {own_name: file}, _sources_at(file)
    while waiting:
        source = waiting.pop()
        modules = {name.partition(".")[0] for name in sources.imports_of(source)}
        texts = (text for text in sources.texts_of(source) if suffix_of(text) != ".py")
        names = [text for text in texts if text in beside and beside[text].is_file()]
        names += [module + suffix for module in modules for suffix in ("", ".py", ".PY")]
        for name in names:
            if name in beside and name not in found and may_lend(beside[name]):
                found[name] = beside[name]
                waiting += _sources_at(beside[name])
    return found


def _sources_at(node: Node) -> list[bytes]:
    """The Python in a file or folder. Any fault in reading it is reported when it is marked."""
    found = []
    with suppress(InputError):
        if node.is_dir() or suffix_of(node.name) in SOURCES:
            for name, data in Reader().read([(node.name, node)]).items():
                with suppress(InputError):
                    found += [sources.python_of(name, data)] if suffix_of(name) in SOURCES else []
    return found


def _defines(file: Node, entry: str) -> bool:
    with suppress(InputError):
        if suffix_of(file.name) == ".zip":
            return bool(sources.programs_in(Reader().read([(file.name, file)]), entry, None))
    return any(sources.defines(source, entry) for source in _sources_at(file))


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
