"""The teacher's own scores, read from `corrections.csv` as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gridcore.errors import InputError
from gridcore.maps.files import naming

CORRECTIONS, HEADER = "corrections.csv", ("student", "score", "note")
_AFTER_A_HEADING = re.compile(r'\b(?:student|score)[ "]*([,;\t])', re.IGNORECASE)


class Correction(NamedTuple):
    score: float
    note: str


def read_corrections(path: Path, students: Mapping[str, tuple[str, str]]) -> dict[str, Correction]:
    """The corrections, under the keys of `students`, which gives each one's name and id.

    Raises `FileError`, naming the line at fault.
    """
    if not path.exists():
        return {}
    keys: defaultdict[str, set[str]] = defaultdict(set)
    for key, labels in students.items():
        for label in filter(None, labels):
            keys[_folded(label)].add(key)
    corrections: dict[str, Correction] = {}
    with naming(path):
        for line, (student, score, note) in _lines(path, keys):
            matching = keys[_folded(student)]
            matching = {key for key in matching if student in students[key]} or matching
            if not matching:
                raise InputError(f"line {line}: no submission has the id or the name {student!r}")
            if len(matching) > 1:
                raise InputError(f"line {line}: {student!r} fits several students; give the id")
            if (key := matching.pop()) in corrections:
                raise InputError(f"line {line}: {student!r} has a correction already")
            corrections[key] = Correction(_score(score, line), note)
    return corrections


def _lines(path: Path, students: Container[str]) -> Iterator[tuple[int, list[str]]]:
    """The number of each line below the header that is not blank, with its student, score and note.

    A title above the header is passed over, unless it names one of the `students`.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError('it is not UTF-8; in Excel, save it as "CSV UTF-8"') from None
    delimiter = found[1] if (found := _AFTER_A_HEADING.search(text)) else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = ([cell.strip().removeprefix("'") for cell in row] for row in reader)
    try:
        header = list(HEADER)
        for row in filter(any, rows):
            header = list(map(_folded, row))
            if {*HEADER} <= {*header} or any(cell in students for cell in header):
                break
        if any(header.count(name) != 1 for name in HEADER):
            columns = ", ".join(HEADER)
            raise InputError(f"it must begin by naming the columns {columns}, each in its own cell")
        for row in filter(any, rows):
            cells = dict(zip(header, row, strict=False))
            student, score, note = (cells.get(name, "") for name in HEADER)
            if any(row[len(header) :]) or (delimiter == "," and score == "0" and note.isdigit()):
                raise InputError(
                    f"line {reader.line_num}: put a score or a note that holds {delimiter!r} "
                    "in double quotes"
                )
            yield reader.line_num, [student, score, note]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}; check its quotes") from None


def _score(text: str, line: int) -> float:
    with suppress(ValueError):
        if 0 <= (score := float(re.sub(r"\s*%$", "e-2", text.replace(",", ".")))) <= 1:
            return score
    raise InputError(f"line {line}: the score must be from 0 to 1, or as in 85%, not {text!r}")


def _folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())
