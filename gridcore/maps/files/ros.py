"""ROS occupancy maps: a YAML file that describes a greyscale image."""

import itertools
import math
from pathlib import Path

import numpy as np
import yaml

from gridcore import checks
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.maps.cells import FREE, WALL
from gridcore.maps.files.pixels import open_rgba
from gridcore.maps.files.text import read_text
from gridcore.maps.gridmap import GridMap

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y"), True)
_BOOLEANS |= dict.fromkeys(("false", "no", "off", "n"), False)
_UNKNOWN = 205  # the grey in which ROS saves space that the robot has not seen


def read(path: Path, cell_size: float | None) -> GridMap:
    """Only what is known to be free is floor; a cell is free only if all its pixels are."""
    fields = _fields(read_text(path, max_bytes=65536))
    resolution = _number(fields, "resolution")
    free_thresh = checks.probability("free_thresh", _number(fields, "free_thresh"))
    mode, negate = fields.get("mode", "trinary").lower(), _negate(fields["negate"])
    checks.known("mode", [mode], ("trinary", "scale"))
    if resolution <= 0:
        raise InputError(f"resolution must be above 0, not {resolution}")
    span = 1.0 if cell_size is None else checks.number("cell_size", cell_size) / resolution
    if round(span, 9) < 1:
        raise InputError(f"cell_size {cell_size} is finer than the map's {resolution} m a pixel")

    image = path.parent / fields["image"]
    try:
        picture = open_rgba(image, lambda shape: checks.size([_count(n, span) for n in shape]))
    except (ValueError, OSError) as error:
        raise InputError(f"image {image}: {getattr(error, 'strerror', None) or error}") from error
    pixels = np.asarray(picture)
    grey = np.arange(3 * 255 + 1) / 3  # the mean of three channels, by their sum
    shade = 255 - grey if negate else grey
    is_blocked = (255 - shade) / 255 > free_thresh
    if mode == "trinary":
        # ROS 2 saves a free_thresh of 0.25, by which its own grey for unknown would be free.
        is_blocked |= (grey == _UNKNOWN) | (shade == _UNKNOWN)
    blocked = is_blocked[pixels[..., :3].sum(axis=2, dtype=np.uint16)]
    blocked |= pixels[..., 3] < 255  # transparent means unknown
    blocked = _coarsen_rows(_coarsen_rows(blocked, span).T, span).T
    return GridMap(np.where(blocked, np.uint8(WALL), np.uint8(FREE)))


def _fields(text: str) -> dict[str, str]:
    try:
        # Scalars stay text: YAML 1.1 would take 5e-2 for a string, and ROS does not.
        document = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"this is not valid YAML: {' '.join(str(error).split())}") from None
    fields: dict[str, str] = {}
    for key, value in document.value if isinstance(document, yaml.MappingNode) else []:
        if isinstance(key, yaml.ScalarNode) and isinstance(value, yaml.ScalarNode):
            if key.value.lower() in fields:
                raise InputError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            fields[key.value.lower()] = value.value
    for name in ("image", "resolution", "negate", "free_thresh"):
        if not fields.get(name):
            raise InputError(f"a ROS map needs a line '{name}: ...'")
    return fields


def _negate(text: str) -> bool:
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    try:
        return int(text, 16) != 0 if "0x" in text.lower() else int(text.removesuffix(".0")) != 0
    except ValueError:
        raise InputError(f"negate must be an integer, true or false, not {text!r}") from None


def _number(fields: dict[str, str], name: str) -> float:
    try:
        return checks.number(name, float(fields[name]))
    except ValueError:
        raise InputError(f"{name} must be a number such as 0.05, not {fields[name]!r}") from None


def _count(pixels: int, span: float) -> int:
    return max(1, math.ceil(round(pixels / span, 9)))


def _coarsen_rows(blocked: Array, span: float) -> Array:
    """Merge each `span` rows. A row that two cells share blocks both, so no wall can open."""
    edges = np.round(np.arange(_count(len(blocked), span) + 1) * span, 9)
    merged = np.array(
        [
            blocked[math.floor(top) : math.ceil(bottom)].any(axis=0)
            for top, bottom in itertools.pairwise(edges)
        ]
    )
    merged[-1] |= edges[-1] > len(blocked)  # what lies beyond the image is unknown
    return merged
