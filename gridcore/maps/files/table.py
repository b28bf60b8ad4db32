"""Maps as tables in which 0 is free and 1 is a wall: CSV files, nested lists and arrays."""

import csv
import functools
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase

import numpy as np

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.maps.cells import FREE, SYMBOLS, WALL
from gridcore.maps.files import legends
from gridcore.maps.files.legends import LegendLike
from gridcore.maps.gridmap import CODES, GridMap

SUFFIXES = {".csv", ".tsv"}
MAX_BYTES = 5 * checks.MAX_SIDE**2  # the largest map, with each cell written as "0.0,"

_CODES = CODES | {"0": FREE, "1": WALL}
_BLANK = " "  # what an empty cell is called in a legend
_NUMBER = r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_BEGINS_WITH_NUMBERS = re.compile(rf"\s*{_NUMBER}[,;\t ]+[-+]?\d")
_SPACED_SYMBOLS = re.compile(rf"\s*[{SYMBOLS}](?:[,;\t ][{SYMBOLS}])+\s*", re.IGNORECASE)
_TRUTH_VALUES = {"false": "0", "true": "1"}
_MAX_LINES = 2 * checks.MAX_SIDE  # rows or columns, with room for headings and empty ones

Row = tuple[int, list[str]]  # a line's number, and its cells


def is_table(text: str, legend: LegendLike | None) -> bool:
    """Whether `text` has separators between its cells, and not just a character a cell."""
    separators_are_cells = legends.codes_of(legend).keys() & set(",;\t ")
    if separators_are_cells:
        return False
    # Rows such as "# # #" could also be walls with blanks as floor, unless they hold a free cell.
    lines = [line for line in text.splitlines() if line.strip()]
    spaced = "." in text and all(map(_SPACED_SYMBOLS.fullmatch, lines))
    return spaced or bool(_BEGINS_WITH_NUMBERS.match(text))


def parse_table(text: str, legend: LegendLike | None, header: bool | None = None) -> GridMap:
    """Read a table as a spreadsheet, pandas or `numpy.savetxt` saves it."""
    codes, rows = _codes_of(legend), _split(text)
    if _BLANK not in codes:
        rows = _without_margins(rows)
    elif rows and len(rows[0][1]) == 1 and "" in text.splitlines():
        raise InputError("an empty line could be a cell of this one column: delete it, or write .")
    rows = _without_headings(rows, codes, header)
    return _decode(rows, codes, "line", first_column=1)


def from_rows(rows: Sequence[object] | Array, legend: LegendLike | None) -> GridMap:
    """Read nested lists or an array, of numbers or of single characters."""
    codes = _codes_of(legend)
    if isinstance(rows, np.ndarray):
        if rows.ndim != 2:
            raise InputError(f"a map's array needs rows and columns, not the shape {rows.shape}")
        checks.size(rows.shape)
        rows = np.asarray(rows)  # the rows of a numpy.matrix are matrices again
        if rows.dtype.kind in "biuf":
            return _from_numbers(rows, codes)
    named = []
    for number, row in enumerate(rows):
        cells = row.tolist() if isinstance(row, np.ndarray) else row
        if not isinstance(cells, list | tuple | str):
            raise InputError(f"row {number} must be a list of cells, not {row!r}")
        checks.size((len(rows), max(1, len(cells))))
        try:
            named.append((number, list(map(_name_of, cells))))
        except TypeError:  # a list cannot be a key of the cache
            raise InputError(f"each cell of row {number} must be a number or a character") from None
    return _decode(named, codes, "row", first_column=0)


def _from_numbers(values: Array, codes: Mapping[str, int]) -> GridMap:
    """Decode an array with one pass for each known value, which is quick on a large map."""
    cells, unknown = np.zeros(values.shape, np.uint8), np.ones(values.shape, bool)
    for name, code in codes.items():
        if re.fullmatch(_NUMBER, name):
            matches = values == float(name)
            np.putmask(cells, matches, code)
            unknown &= ~matches
    if unknown.any():
        row, column = divmod(int(np.argmax(unknown)), values.shape[1])
        raise _unknown_cell(f"row {row}, column {column}", _name_of(values.item(row, column)))
    return GridMap(cells)


def _unknown_cell(place: str, name: str) -> InputError:
    shown, example = ("an empty cell", {name: "."}) if name == _BLANK else (repr(name), {name: "#"})
    return InputError(
        f"{place}: {shown} is not 0 (free), 1 (wall) or one of {' '.join(SYMBOLS)}; "
        f"say what it stands for, as in legend={example}"
    )


def _codes_of(legend: LegendLike | None) -> dict[str, int]:
    return {_name_of(key): code for key, code in legends.codes_of(legend, _CODES).items()}


@functools.lru_cache(maxsize=256)
def _name_of(cell: object) -> str:
    """One spelling for each value, so that 1, 1.0, "1,0" and TRUE are all "1"."""
    if isinstance(cell, numbers.Real):
        return f"{float(cell) + 0:.15g}"  # adding 0 turns -0.0 into 0.0
    name = (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
    if re.fullmatch(_NUMBER, name):
        return _name_of(float(name.replace(",", ".")))
    return _TRUTH_VALUES.get(name.lower(), name) or _BLANK


def _split(text: str) -> list[Row]:
    lines = [
        (number, line)
        for number, line in enumerate(text.splitlines(), start=1)
        if line.strip(" ") and not line.lower().startswith("sep=")  # skip Excel's hint
    ]
    if len(lines) > _MAX_LINES:
        raise LimitError(f"{len(lines):,} rows are over the limit of {checks.MAX_SIDE}")
    # The last row decides, because a title may hold any character. The comma comes after the
    # semicolon, beside which it is a decimal mark.
    last = next((line for _, line in reversed(lines) if line.strip()), "")
    separator = next((mark for mark in ";\t,|" if mark in last.strip()), None)
    separator = separator or ("\t" if "\t" in last else None)
    rows = []
    for number, line in lines:
        cells = _cells_of(line, separator, number)
        if len(cells) > _MAX_LINES:
            raise LimitError(f"line {number} is over the limit of {checks.MAX_SIDE} cells")
        rows.append((number, list(map(_name_of, cells))))
    return rows


def _cells_of(line: str, separator: str | None, number: int) -> list[str]:
    if separator is None:
        words = line.split()
        is_one_word = len(words) == 1 and not re.fullmatch(r"\d\.\d+(e.\d+)?", words[0])
        return list(words[0]) if is_one_word else words
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from None


def _without_margins(rows: list[Row]) -> list[Row]:
    """Drop the empty rows, and the empty columns on either side."""
    rows = [(number, cells) for number, cells in rows if set(cells) - {_BLANK}]
    left = min((_leading_blanks(cells) for _, cells in rows), default=0)
    return [(n, cells[left : len(cells) - _leading_blanks(reversed(cells))]) for n, cells in rows]


def _leading_blanks(cells: Iterable[str]) -> int:
    return next(count for count, cell in enumerate(cells) if cell != _BLANK)


def _without_headings(rows: list[Row], codes: Mapping[str, int], header: bool | None) -> list[Row]:
    """Drop the rows of words at the top, and a header that numbers or letters the columns."""
    while len(rows) > 1:
        (number, top), body = rows[0], rows[1:]
        has_index = top[0] == _BLANK and len(top) > 1 and _counts([row[0] for _, row in body])
        labels = top[1:] if has_index else top
        names = [cell for cell in labels if cell != _BLANK]
        has_words = any(len(name) > 1 and not re.fullmatch(_NUMBER, name) for name in names)
        is_text = (has_words or (has_index and names == labels)) and codes.keys().isdisjoint(names)
        is_text = is_text and len(set(names)) == len(names)
        counts = _counts(labels) or labels == list(ascii_uppercase[: len(labels)])
        if counts and header is None and set(top) <= codes.keys():
            raise InputError(
                f"line {number} could be a header or a row of cells: give load_map header=True "
                "or header=False, or begin the file with a row of column names"
            )
        if not (is_text or (counts if header is None else header)):
            break
        rows = [(n, cells[1:]) for n, cells in body] if has_index else body
        rows = rows if _BLANK in codes else _without_margins(rows)
        if (
            not is_text or len(names) == len(body[-1][1]) - has_index
        ):  # it was the header, and not a title
            header = False
    return rows


def _counts(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    return any(cells == [str(first + k) for k in range(len(cells))] for first in (0, 1))


def _decode(rows: list[Row], codes: Mapping[str, int], unit: str, first_column: int) -> GridMap:
    if not any(cells for _, cells in rows):
        raise InputError("the map is empty")
    width = len(rows[0][1])
    decoded = np.empty(checks.size((len(rows), max(1, width))), np.uint8)
    for out, (number, cells) in zip(decoded, rows, strict=True):
        if unknown := set(cells) - codes.keys():
            column = min(map(cells.index, unknown))
            raise _unknown_cell(f"{unit} {number}, column {column + first_column}", cells[column])
        if len(cells) != width:
            raise InputError(f"{unit} {number} has {len(cells)} cells, but the first has {width}")
        out[:] = np.frombuffer(bytes(map(codes.__getitem__, cells)), np.uint8)
    return GridMap(decoded)
