"""The folder of marks: the seed, a file for each mark, the pages of feedback and the table."""

import functools
import hashlib
import json
import re
import secrets
import unicodedata
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Annotated

import jinja2
from pydantic import Field

from gridcore.maps.files import naming
from peas.common import files
from peas.common.files import Row
from peas.common.schema import Schema, checked, refuse_later_format
from peas.grading.marks import FORMAT, Mark, rounded
from peas.grading.submissions import RECORD
from peas.worlds.starts import MAX_SEED

COLUMNS = ("submission", "status", "score", "flags", "note", "seconds", "feedback")


class _Record(Schema):
    format: int
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]


class MarkStore:
    """Whoever uses it holds the folder's lock. `seed` replaces the stored one.

    Raises `InputError` if the folder holds anything else, and `FileError` if its record is damaged.
    """

    def __init__(self, folder: Path, seed: int | None) -> None:
        self.folder, stored = folder, None
        if (record := folder / RECORD).exists():
            with naming(record):
                stored = checked(_Record, _of_known_format(record.read_bytes())).seed
        else:
            files.refuse_used_folder(folder)
        self.seed = next(s for s in (seed, stored, secrets.randbelow(MAX_SEED)) if s is not None)
        if self.seed != stored:
            files.write_text(record, files.strict_json({"format": FORMAT, "seed": self.seed}))

    def find(self, submission: str, digest: str) -> Mark | None:
        """The stored mark, unless it is out of date, missing or damaged."""
        try:
            mark = checked(Mark, _of_known_format(self._mark_file(submission).read_bytes()))
        except (FileNotFoundError, ValueError):
            return None
        return mark if mark.digest == digest else None

    def save(self, mark: Mark) -> None:
        self._page(file_stem(mark.submission)).unlink(missing_ok=True)  # it shows an older mark
        files.write_text(self._mark_file(mark.submission), mark.model_dump_json(indent=2) + "\n")

    def publish(self, mark: Mark) -> Row:
        """Write a mark's page of feedback if it is missing, and return its row of the table."""
        page = self._page(file_stem(mark.submission))
        if not page.exists():
            files.write_text(page, _template().render(mark=mark, rounded=rounded))
        seconds = round(sum(verdict.seconds for verdict in mark.verdicts), 2)
        facts = mark.submission, mark.status, mark.score, "; ".join(mark.flags), mark.note, seconds
        return dict(zip(COLUMNS, (*facts, page.relative_to(self.folder).as_posix()), strict=True))

    def keep_only_pages_of(self, submissions: Sequence[str]) -> None:
        """Remove the pages of all others. Their marks stay, in case a submission comes back."""
        wanted = set(map(file_stem, submissions))
        for mark in self.folder.glob("marks/*.json"):
            if mark.stem not in wanted:
                self._page(mark.stem).unlink(missing_ok=True)

    def write_table(self, rows: Sequence[Row]) -> None:
        files.write_csv(self.folder / "grades.csv", COLUMNS, rows)

    def _page(self, stem: str) -> Path:
        return self.folder / "feedback" / f"{stem}.html"

    def _mark_file(self, submission: str) -> Path:
        return self.folder / "marks" / f"{file_stem(submission)}.json"


def file_stem(submission: str) -> str:
    """A name that is safe on any disk, and is no other submission's even where case is ignored."""
    letters = unicodedata.normalize("NFKD", submission.removesuffix(".py")).encode(
        "ascii", "ignore"
    )
    words = re.findall(r"\w+", letters.decode()[:60])
    return "-".join([*words, hashlib.sha256(submission.encode()).hexdigest()[:8]])


def _of_known_format(text: bytes) -> object:
    contents = json.loads(text)
    refuse_later_format(contents, FORMAT)
    return contents


@functools.cache
def _template() -> jinja2.Template:
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
