"""Maps as images, one pixel a cell."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from gridcore import as_map
from gridcore.maps.cells import SYMBOLS
from gridcore.maps.files import image, naming
from gridcore.maps.files.image import Colour
from kuimaze2.map import Map, Role


def map_from_image(
    path: str | os.PathLike[str],
    role_from_color: Mapping[Colour, Role] | Callable[[Colour], Role] | None = None,
) -> Map:
    """Read a map from an image in which each pixel is a cell.

    Args:
        path: the image file.
        role_from_color: a dict or a function from (red, green, blue) to `Role`. By default white is
            empty, black a wall, blue the start, green a goal and red a danger.

    Returns:
        The map.

    Raises:
        FileError: the file cannot be read, or a colour, even grey, stands for no role.
    """
    path = Path(path).expanduser()
    with naming(path):
        picture = image.Picture(path)
        if role_from_color is None:
            return Map.from_grid(picture.as_cells())
        if callable(role_from_color):
            used = [(red, green, blue) for red, green, blue in picture.rgb.tolist()]
            role_from_color = {rgb: role_from_color(rgb) for rgb in used}
        colours = {rgb: role.code for rgb, role in role_from_color.items()}
        return Map.from_grid(picture.as_cells(colours, tolerance=0))


def image_from_map(
    map: Map,
    path: str | os.PathLike[str],
    color_for_role: Mapping[Role, Colour] | Callable[[Role], Colour] | None = None,
) -> None:
    """Write a map as an image with one pixel for each cell.

    Args:
        map: the map.
        path: the image file, whose suffix chooses the format.
        color_for_role: a dict or a function from `Role` to (red, green, blue). By default the
            colours are those of `map_from_image`.

    Raises:
        InputError: the map has a border between free cells, which a pixel cannot hold.
        OSError: the file cannot be written.
    """
    grid = as_map(map)
    palette = np.full((len(SYMBOLS), 3), 255, np.uint8)
    palette[list(image.PURE_COLOURS.values())] = list(image.PURE_COLOURS)
    if callable(color_for_role):
        color_for_role = {role: color_for_role(role) for role in Role}
    for role, colour in (color_for_role or {}).items():
        palette[role.code] = colour
    Image.fromarray(palette[grid.cells]).save(path)
