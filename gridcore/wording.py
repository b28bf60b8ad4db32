"""Numbers, percepts and actions as short texts for people to read."""

import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gridcore.jit import Array
from gridcore.maps.cells import DIRECTIONS
from gridcore.sensors import BaseSensor

MOST_LISTED = 8  # numbers of an array; a larger one is summarised


def short_number(value: float, digits: int) -> str:
    """With `digits` decimals below 10, and in about as many characters at any other size."""
    size = abs(value)
    if size == 0 or not math.isfinite(size) or max(0.1**digits, 0.01) * 0.95 <= size < 10:
        return f"{value:z.{digits}f}"
    if 10 <= size < 10 ** (digits + 2):
        return f"{value:.{max(0, digits - int(math.log10(size)))}f}"
    mantissa, exponent = f"{value:.{max(0, digits - 1)}e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def narration(action: str | None, percept: str) -> list[str]:
    """The two lines that tell of a step. `action` is None at the start of an episode."""
    last = "none yet" if action is None else textwrap.shorten(action, 60, placeholder=" …")
    return [f"Last action: {last}", f"Percept: {textwrap.shorten(percept, 240, placeholder=' …')}"]


def percept_in_words(
    percept: Mapping[str, Array],
    sensors: Iterable[BaseSensor],
    words: Mapping[type, Callable[[Array], str]],
) -> str:
    """Each reading in the `words` for its sensor's class, or else after its sensor's name."""
    return ", ".join(
        words[type(sensor)](percept[sensor.name])
        if type(sensor) in words
        else reading_in_words({sensor.name: percept[sensor.name]})
        for sensor in sensors
        if sensor.name in percept
    )


def reading_in_words(reading: object) -> str:
    """Any observation, or any part of one."""
    if isinstance(reading, Mapping):
        return ", ".join(f"{name} {reading_in_words(part)}" for name, part in reading.items())
    if isinstance(reading, np.ndarray) and reading.size > MOST_LISTED:
        shape = "×".join(map(str, reading.shape))
        if reading.dtype.kind not in "biuf":
            return f"{shape} items"
        return f"{shape} numbers from {reading.min():.3g} to {reading.max():.3g}"
    if isinstance(reading, np.ndarray | np.generic):
        reading = reading.tolist()
    if isinstance(reading, tuple | list):
        return f"({', '.join(map(reading_in_words, reading))})"
    return f"{reading:z.3g}" if isinstance(reading, float) else str(reading)


def walls_in_words(blocked: ArrayLike) -> str:
    """From a flag for each direction."""
    sides = [DIRECTIONS[direction].lower() for direction in np.flatnonzero(blocked)]
    return f"{'wall' if len(sides) == 1 else 'walls'} {_listed(sides)}" if sides else "no walls"


def planes_in_words(title: str, planes: ArrayLike, things: Sequence[str]) -> str:
    """How many of each of `things` the planes of a view or a map show."""
    planes = np.asarray(planes)
    counts = [counted(int(p.sum()), thing) for p, thing in zip(planes, things, strict=False)]
    return f"{planes.shape[1]}×{planes.shape[2]} {title} with {_listed(counts)}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
