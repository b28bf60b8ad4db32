"""Legends, which say what the characters of another course's maps stand for."""

import numbers
from collections.abc import Mapping
from typing import TypeAlias

from gridcore import checks
from gridcore.errors import InputError
from gridcore.maps.cells import SYMBOLS
from gridcore.maps.gridmap import CODES

LegendLike: TypeAlias = str | Mapping[str, str] | Mapping[int, str]

LEGENDS = {
    # Food is the goal. Ghosts (G and 1 to 4) move and capsules (o) get eaten, so both are floor.
    "pacman": {"%": "#", "P": "S", ".": "G"} | dict.fromkeys(" oG1234", "."),
    "cs50": {"#": "#", "█": "#", " ": ".", "A": "S", "B": "G"},
    "frozenlake": {"F": ".", "H": "D", "S": "S", "G": "G"},
}


def codes_of(legend: LegendLike | None, defaults: Mapping[str, int] = CODES) -> dict[str, int]:
    """The cell code of each character. A dict adds to `defaults`; a named legend replaces them."""
    if legend is None:
        return dict(defaults)
    if isinstance(legend, str):
        checks.known("legend", [legend], LEGENDS)
        return codes_of(LEGENDS[legend], {})
    if not isinstance(legend, Mapping):
        raise InputError(
            f"legend must be a dict such as {{'X': '#'}}, or one of {', '.join(LEGENDS)}; "
            f"not {legend!r}"
        )
    codes = dict(defaults)
    for theirs, ours in legend.items():
        if not isinstance(ours, str) or ours not in CODES:
            raise InputError(
                f"legend: {theirs!r} must stand for one of {' '.join(SYMBOLS)}, not {ours!r}"
            )
        key = f"{float(theirs):g}" if isinstance(theirs, numbers.Real) else str(theirs)
        codes[key] = CODES[ours]
    return codes


def characters_of(legend: LegendLike | None, defaults: Mapping[str, int] = CODES) -> dict[str, int]:
    """As `codes_of`, for a format in which each cell is one character."""
    codes = codes_of(legend, defaults)
    for key in codes:
        if len(key) != 1:
            raise InputError(f"legend: {key!r} must be one character, as each cell of this map is")
    return codes


def advice(text: str, symbol: str) -> str:
    """How to read `text`, in which `symbol` stands for no cell."""
    used = set(text) - set("\r\n")
    for name, legend in LEGENDS.items():
        if used <= legend.keys() and not used <= set("1234 "):
            return f"if this is a {name} map, give legend={name!r}"
    example = {0: ".", 1: "#"} if used <= set("01") else {symbol: "." if symbol == " " else "#"}
    return f"say what it stands for, as in legend={example}, or name a legend: {', '.join(LEGENDS)}"
