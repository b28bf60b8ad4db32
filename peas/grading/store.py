"""The folder of marks: its record, a file for each mark, the pages of feedback and the table."""

import hashlib
import json
import os
import re
import secrets
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from gridcore.errors import InputError
from gridcore.maps.files import naming
from peas.common import files
from peas.common.files import Row
from peas.common.fingerprint import first_change
from peas.common.schema import Schema, checked, refuse_later_format
from peas.grading import feedback
from peas.grading.corrections import CORRECTIONS, HEADER, read_corrections
from peas.grading.exam import Materials
from peas.grading.marks import FORMAT, Mark
from peas.grading.submissions import RECORD, Submission, student_of
from peas.worlds.starts import MAX_SEED

TABLE = "grades.csv"


class _Origin(Schema):
    """The assignment that a folder's marks are for."""

    kind: str
    entry: str
    path: str  # from the folder of marks
    content: str  # a digest

    def is_same(self, other: "_Origin") -> bool:
        """Whether `other` is this assignment, perhaps moved or else edited."""
        is_edited = (self.kind, self.entry, self.path) == (other.kind, other.entry, other.path)
        return is_edited or self.content == other.content


class _Record(Schema):
    """The defaults are for formats 1 and 2."""

    format: int
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    scale: Literal[1, 2] = 1
    assignment: _Origin | None = None
    table: str = ""  # the digest of the table as we last wrote it


class MarkStore:
    """Every mark in a folder, under its student's key. Whoever uses it holds the folder's lock.

    `seed` replaces the stored one, and `arrivals` are the submissions of this run. Before anything
    is written, it raises `InputError` if the folder holds other files or another assignment's
    marks, and `FileError` if its record or its corrections have a fault.
    """

    def __init__(
        self, folder: Path, materials: Materials, seed: int | None, arrivals: Iterable[Submission]
    ) -> None:
        self.folder, self._materials = folder, materials
        self.notes: list[str] = []  # for the teacher, on what was set aside
        self.rows: dict[str, Row] = {}
        stored, origin = self._read_record(), _origin(materials, folder)
        self._files, students, has_scores, spare = self._survey()
        if has_scores and (old := stored.assignment) and not old.is_same(origin):
            raise InputError(
                f"{folder} holds the marks of another assignment ({old.kind}, with the entry "
                f"{old.entry}, at {os.path.normpath(folder / old.path)}); choose another folder"
            )
        students |= {key_of(one.name, one.id): (one.name, one.id) for one in arrivals}
        self._corrections = read_corrections(folder / CORRECTIONS, students)

        self.seed, self.scale = stored.seed if seed is None else seed, stored.scale
        self._record, self._version = stored, materials.version(self.seed)
        self._update_record(format=FORMAT, seed=self.seed, assignment=origin)
        if not (folder / CORRECTIONS).exists():
            files.write_csv(folder / CORRECTIONS, HEADER, [], "utf-8-sig")
        for path in spare:
            kept = self._keep_copy(path)
            self.notes.append(f"{path} is damaged or a student's second mark; it is now {kept}")
            self._page(path).unlink(missing_ok=True)
            path.unlink()
        for path in self._files.values():
            self._publish(_read_mark(path), path)

    def find(self, key: str) -> Mark | None:
        return _read_mark(self._files[key]) if key in self._files else None

    def save(self, mark: Mark) -> None:
        """Store a mark, with its page and its row. One that said something else is kept."""
        key = key_of(mark.submission, mark.id)
        if (old := self.find(key)) and _substance(old) != _substance(mark):
            kept = self._keep_copy(self._files[key])
            if old.score and old.exam == mark.exam and (mark.score or 0) < old.score:
                self.notes.append(
                    f"other work of {mark.submission!r} had earned {old.score:g}, which is more; "
                    f"that mark is now {kept}"
                )
        stem = file_stem(f"{mark.submission} {mark.id}" if mark.id else mark.submission)
        path = self._files.get(key, self.folder / "marks" / f"{stem}.json")
        files.write_text(path, mark.model_dump_json(indent=2) + "\n")
        self._files[key] = path
        self._publish(mark, path)

    def write_table(self) -> list[Row]:
        """Write every student's row. A table that someone else has changed is kept."""
        path = self.folder / TABLE
        if path.exists() and _digest(path.read_bytes()) != self._record.table:
            self.notes.append(
                f"{path} may hold your edits, so it is kept as {self._keep_copy(path)}; "
                f"scores in {self.folder / CORRECTIONS} last through every run"
            )
        rows = sorted(self.rows.values(), key=_place_in_table)
        files.write_csv(path, feedback.COLUMNS, rows, "utf-8-sig")  # Excel needs the mark
        self._update_record(table=_digest(path.read_bytes()))
        return rows

    def _read_record(self) -> _Record:
        if not (path := self.folder / RECORD).exists():
            files.refuse_used_folder(self.folder)
            return _Record(format=FORMAT, seed=secrets.randbelow(MAX_SEED), scale=2)
        with naming(path):
            return checked(_Record, _of_known_format(path))

    def _update_record(self, **changes: object) -> None:
        self._record = self._record.model_copy(update=changes)
        files.write_text(self.folder / RECORD, files.strict_json(self._record.model_dump()))

    def _survey(self) -> tuple[dict[str, Path], dict[str, tuple[str, str]], bool, list[Path]]:
        """Each student's file, and name and id; whether any has a score; and the other files.

        Formats 1 and 2 have a mark for each file of a student's. The best one counts.
        """
        found, spare = [], []
        for path in sorted(self.folder.glob("marks/[!.]*.json")):
            try:
                mark = _read_mark(path)
            except ValueError:
                spare.append(path)
            else:
                found.append(
                    (-1 if mark.score is None else mark.score, path, mark.submission, mark.id)
                )
        best = {key_of(name, number): path for _, path, name, number in sorted(found)}
        students = {key_of(name, number): (name, number) for *_, name, number in found}
        spare += sorted({path for _, path, *_ in found} - {*best.values()})
        return best, students, any(score >= 0 for score, *_ in found), spare

    def _publish(self, mark: Mark, path: Path) -> None:
        key, page = key_of(mark.submission, mark.id), self._page(path)
        text = feedback.page_of(mark, self._corrections.get(key), self.scale)
        if not page.exists() or page.read_bytes() != text.encode():
            files.write_text(page, text)
        flags = []
        if not mark.exam:
            flags = ["marked by an earlier release, perhaps with another assignment or seed"]
        elif mark.exam != self._version or first_change(mark.code, self._materials.path.parent):
            flags = ["marked before the assignment or the seed changed"]
        link = page.relative_to(self.folder).as_posix()
        self.rows[key] = feedback.row_of(mark, self._corrections.get(key), flags, link)

    def _keep_copy(self, path: Path) -> Path:
        content = path.read_bytes()
        copy = self.folder / "earlier" / f"{path.stem}-{_digest(content)[:8]}{path.suffix}"
        with files.replacing(copy) as file:
            file.write(content)
        return copy

    def _page(self, mark_file: Path) -> Path:
        return self.folder / "feedback" / f"{mark_file.stem}.html"


def key_of(name: str, number: str) -> str:
    """A student is known by the id from Moodle or Canvas, or else by the submission's name."""
    return f"id {number}" if number else f"name {name}"


def file_stem(submission: str) -> str:
    """A name that is safe on any disk, and is no other submission's even where case is ignored."""
    letters = unicodedata.normalize("NFKD", submission.removesuffix(".py")).encode(
        "ascii", "ignore"
    )
    words = re.findall(r"\w+", letters.decode()[:60])
    return "-".join([*words, _digest(submission.encode())[:8]])


def _origin(materials: Materials, folder: Path) -> _Origin:
    given, path = materials.assignment, materials.path.resolve()
    with suppress(ValueError):  # Windows has no relative path to another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    content = materials.version(0)
    return _Origin(kind=given.kind, entry=given.entry, path=path.as_posix(), content=content)


def _read_mark(path: Path) -> Mark:
    mark = checked(Mark, _of_known_format(path))
    if mark.format >= 3:
        return mark
    name, number = student_of(mark.submission)
    return mark.model_copy(update={"submission": name, "id": number})


def _substance(mark: Mark) -> object:
    """All of a mark but for its timings and what a later format has added."""
    timings = {"__all__": {"seconds"}}
    return mark.model_dump(
        exclude={"format": True, "exam": True, "code": True, "verdicts": timings}
    )


def _place_in_table(row: Row) -> tuple[str, str, str]:
    return row["submission"].casefold(), row["submission"], row["id"]


def _of_known_format(path: Path) -> object:
    contents = json.loads(path.read_bytes())
    refuse_later_format(contents, FORMAT)
    return contents


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
