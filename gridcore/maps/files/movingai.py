"""The `.map` and `.scen` files of the Moving AI pathfinding benchmarks."""

import re
from pathlib import Path
from typing import NamedTuple

from gridcore import checks
from gridcore.errors import InputError
from gridcore.maps.cells import FREE, WALL, Position
from gridcore.maps.files import legends
from gridcore.maps.files.legends import LegendLike
from gridcore.maps.gridmap import GridMap, decode_rows, numbered_lines

# Here G is ground and S is swamp, not goal and start. The League of Robot Runners adds E, an
# emitter, and uses S for a service point; robots drive over both.
_CODES = dict.fromkeys(".GSE", FREE) | dict.fromkeys("@OTW", WALL)
_CODES |= {symbol.lower(): code for symbol, code in _CODES.items()}
_HEADER = re.compile(r"type\s+\w+\nheight\s+(\d+)\nwidth\s+(\d+)\nmap", re.IGNORECASE)


class Problem(NamedTuple):
    map_name: str
    shape: tuple[int, int]
    start: Position
    goal: Position


def is_map(text: str) -> bool:
    return text.lstrip()[:4].lower() == "type"


def parse_map(text: str, legend: LegendLike | None = None) -> GridMap:
    lines = numbered_lines(text)
    header = _HEADER.fullmatch("\n".join(line for _, line in lines[:4]))
    if not header:
        raise InputError("the first four lines must be 'type octile', 'height H', 'width W', 'map'")
    height, width = checks.size((int(header[1]), int(header[2])))
    cells = decode_rows(lines[4:], legends.characters_of(legend, _CODES))
    if cells.shape != (height, width):
        raise InputError(
            f"the header says {height} × {width} cells, "
            f"but the rows hold {cells.shape[0]} × {cells.shape[1]}"
        )
    return GridMap(cells)


def find_map(scenario: Path, name: str) -> Path:
    """The file that a scenario calls `name`.

    The official scenarios name a map by its path from the top of the benchmark set, which is a
    folder above theirs. People also put the two files side by side.
    """
    named = Path(name.replace("\\", "/"))
    folder, *above = scenario.resolve().parents
    places = [
        scenario.with_name(named.name),
        folder / named,
        *(top / named for top in above),
        named,
    ]
    for place in places:
        if place.is_file():
            return place
    raise InputError(
        f"its map {name} is not beside it, and that path leads to no file from its folder, "
        "a folder above it or the current folder"
    )


def parse_scenario(text: str, index: int) -> Problem:
    lines = numbered_lines(text)
    if not lines or not lines.pop(0)[1].lower().startswith("version"):
        raise InputError("the first line must be 'version 1'")
    if checks.integer("the problem's number", index) >= len(lines):
        raise InputError(f"there is no problem {index}: it holds {len(lines)}, counted from 0")
    number, line = lines[index]
    try:
        _bucket, *name, width, height, x0, y0, x1, y1, _length = line.split()
        if not name:
            raise ValueError
        shape = int(height), int(width)
        return Problem(" ".join(name), shape, (int(y0), int(x0)), (int(y1), int(x1)))
    except ValueError:
        raise InputError(
            f"line {number} must hold bucket, map, width, height, start x and y, goal x and y, "
            "and length"
        ) from None
