"""Maps with one character a cell, and reading a text file of bounded size."""

from pathlib import Path

from gridcore import checks
from gridcore.checks import MAX_SIDE
from gridcore.errors import InputError, LimitError
from gridcore.maps.cells import WALL
from gridcore.maps.files import legends
from gridcore.maps.files.legends import LegendLike
from gridcore.maps.gridmap import GridMap, UnknownSymbol, decode_rows, numbered_lines

MAX_BYTES = 2 * MAX_SIDE**2  # the largest map, with room for line ends and indentation


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    if path.stat().st_size > max_bytes:
        raise LimitError(f"the file is over the limit of {max_bytes:,} bytes")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8 text; save the file as UTF-8") from None


def parse_characters(
    text: str, legend: LegendLike | None, pad: bool = False, margin: bool | None = None
) -> GridMap:
    """Read map text, or text in the characters of `legend`."""
    try:
        if legend is None:
            return GridMap.from_text(text, pad)
        codes = legends.characters_of(legend)
        # Pac-Man's own reader ignores the blanks around a row.
        if " " in codes and legend != "pacman":
            return GridMap(decode_rows(_rows_with_blanks(text, codes, margin), codes))
        return GridMap(decode_rows(numbered_lines(text), codes))
    except UnknownSymbol as error:
        raise InputError(f"{error}; {legends.advice(text, error.symbol)}") from None


def _rows_with_blanks(
    text: str, codes: dict[str, int], margin: bool | None
) -> list[tuple[int, str]]:
    """The numbered rows of a map in which a blank is a cell.

    Editors drop the blanks at the end of a line, so blanks fill up short rows.
    """
    lines = text.splitlines()
    marked = [number for number, line in enumerate(lines) if line.strip()]
    visible = max((len(line.rstrip()) for line in lines), default=0)
    full = [number for number, line in enumerate(lines) if len(line) >= max(visible, 1)]
    if not full:
        return []
    first, last = min(marked + full), max(marked + full)
    rows = lines[first : last + 1]
    if "" in rows:
        raise InputError(
            f"line {first + rows.index('') + 1} is empty: delete it, or type its cells as blanks"
        )
    _, width = checks.size((len(rows), max(map(len, rows))))
    is_walled = all(codes.get(row[visible - 1 : visible]) == WALL for row in rows)
    if margin is None and is_walled and min(map(len, rows)) > visible:
        raise InputError(
            "the blanks beyond the right-hand wall could be cells or a margin: delete them, or "
            "give load_map or as_map margin=False to keep them or margin=True to drop them"
        )
    if margin or (margin is None and is_walled):  # stray blanks on some rows make no column
        width = visible
    return [(number, row[:width].ljust(width)) for number, row in enumerate(rows, first + 1)]
