"""Maps drawn as images: what each colour stands for."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, FREE, GOAL, START, WALL
from gridcore.maps.files import blocks
from gridcore.maps.files.blocks import UNKNOWN
from gridcore.maps.files.legends import LegendLike
from gridcore.maps.files.pixels import open_rgba
from gridcore.maps.gridmap import GridMap

Colour = tuple[int, int, int]

SUFFIXES = {".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".jpg", ".jpeg"}
SUFFIXES |= {".pbm", ".pgm", ".ppm"}
_LOSSY = {".jpg", ".jpeg", ".webp"}
PURE_COLOURS: dict[Colour, int] = {
    (255, 255, 255): FREE,
    (0, 0, 0): WALL,
    (0, 0, 255): START,
    (0, 255, 0): GOAL,
    (255, 0, 0): DANGER,
}
# What paint programs and HTML call blue, green and red.
COLOURS = PURE_COLOURS | {
    (63, 72, 204): START,
    (34, 177, 76): GOAL,
    (0, 128, 0): GOAL,
    (237, 28, 36): DANGER,
}
TOLERANCE = 48  # in each channel
GREY_SPREAD = 16  # the most by which the channels of a grey differ
LIGHTEST_GREY = 240  # anything lighter is white, even around the outside of a plan
MAX_COLOURS = 2**18
_HALF = 127  # a tolerance that rounds each channel to 0 or 255
_ROUNDING = 8  # in each channel: a colour this near to one of ours is no blend
_BLURRED_MIDDLES = (2, 4)  # the sides of the blocks whose middle pixel blur can turn grey
_GREY_IS_WALL, _GREY_IS_BLUR = {"grey": "#"}, {"grey": "."}


class Picture:
    """An image on white paper: `rgb` lists its colours, and `index` gives each pixel's.

    With `averaged`, each block of `span` × `span` pixels becomes one pixel of its mean colour.
    """

    def __init__(self, path: Path, span: int = 1, averaged: bool = False) -> None:
        image = open_rgba(path, lambda shape: checks.size([math.ceil(n / span) for n in shape]))
        paper = Image.new("RGBA", image.size, "white")  # what shows through transparent pixels
        image = Image.alpha_composite(paper, image).reduce(span if averaged else 1)
        pixels = np.asarray(image).view("<u4")[..., 0]
        used = np.unique(pixels)
        if len(used) > MAX_COLOURS:
            raise LimitError(f"{len(used):,} colours are too many for a map")
        self.rgb = used.view(np.uint8).reshape(-1, 4)[:, :3].astype(np.int16)
        self.index = np.searchsorted(used, pixels)

    def codes(self, colours: dict[Colour, int], tolerance: int) -> Array:
        """For each colour in use, the code of the nearest of `colours`, or else `UNKNOWN`."""
        gaps = np.array(
            [np.abs(self.rgb - np.array(colour, np.int16)).max(axis=1) for colour in colours]
        )
        codes: Array = np.array(list(colours.values()), np.uint8)[gaps.argmin(axis=0)]
        codes[gaps.min(axis=0) > tolerance] = UNKNOWN
        return codes

    def as_cells(self, colours: dict[Colour, int] = COLOURS, tolerance: int = TOLERANCE) -> GridMap:
        """Each pixel is a cell, of the nearest of `colours`. One that is near none is an error."""
        pixels = self.codes(colours, tolerance)[self.index]
        self.refuse(pixels == UNKNOWN)
        return GridMap(pixels)

    def refuse(self, pixels: Array) -> None:
        """Name the first pixel in the mask `pixels`, if there is one, as standing for no cell."""
        if pixels.any():
            row, column = divmod(int(np.argmax(pixels)), pixels.shape[1])
            colour = tuple(self.rgb[self.index[row, column]].tolist())
            raise InputError(
                f"row {row}, column {column}: the colour {colour} "
                "stands for no cell (white free, black wall, blue start, green goal, red danger)"
            )


def read(path: Path, cell_size: float | None, legend: LegendLike | None) -> GridMap:
    """Read a drawing or a floor plan with `cell_size` pixels a cell.

    Grey is a wall. Where it could also be blur or noise, `legend` must say which it is.
    """
    if cell_size is not None and (checks.number("cell_size", cell_size) < 1 or cell_size % 1):
        raise InputError(f"an image's cell_size is a whole number of pixels, not {cell_size!r}")
    if legend not in (None, _GREY_IS_WALL, _GREY_IS_BLUR):
        raise InputError(f"an image's legend is {_GREY_IS_WALL} or {_GREY_IS_BLUR}, not {legend!r}")
    span = int(cell_size or 1)
    if legend == _GREY_IS_BLUR:  # a cell's own colour makes up over half of its block's mean
        return Picture(path, span, averaged=True).as_cells(PURE_COLOURS, _HALF)
    picture = Picture(path, span)
    if span > (side := max(picture.index.shape)):
        raise InputError(f"cell_size {span} is more than the image's {side} pixels")
    codes = _as_painted(picture)
    may_be_blurred = span in _BLURRED_MIDDLES or (span == 1 and path.suffix.lower() in _LOSSY)
    if legend is None and may_be_blurred:
        _refuse_doubtful_grey(picture, codes, span)
    pixels = codes[picture.index]
    if cell_size is None:
        blocks.refuse_enlarged(pixels)
    cells = pixels if span == 1 else blocks.shrink(pixels, span)
    if UNKNOWN in cells:
        rows, columns = (
            np.minimum(np.arange(n) // span, m - 1)
            for n, m in zip(pixels.shape, cells.shape, strict=True)
        )
        picture.refuse((pixels == UNKNOWN) & (cells == UNKNOWN)[np.ix_(rows, columns)])
    return GridMap(cells)


def _as_painted(picture: Picture) -> Array:
    """The code of each colour in use, with grey as a wall."""
    codes = picture.codes(COLOURS, TOLERANCE)
    is_grey = np.ptp(picture.rgb, axis=1) <= GREY_SPREAD
    codes[(is_grey & (codes == UNKNOWN)) | _light_outside(picture, codes == FREE, is_grey)] = WALL
    is_black = (picture.rgb == 0).all(axis=1)
    if FREE not in codes and (is_grey & ~is_black).any():
        raise InputError("no pixel is white, so it has no floor: black and grey are walls")
    return codes


def _refuse_doubtful_grey(picture: Picture, codes: Array, span: int) -> None:
    """Ask what grey is, if the image has several blended shades and they would change a cell."""
    is_blended = picture.codes(COLOURS, _ROUNDING) == UNKNOWN
    middles = picture.index[span // 2 :: span, span // 2 :: span]
    differs = (codes != picture.codes(PURE_COLOURS, _HALF))[middles]
    if np.count_nonzero(is_blended) > 1 and differs.any():
        raise InputError(
            f"its shades could be walls, or blur: give legend={_GREY_IS_WALL} if grey is a wall, "
            f"or legend={_GREY_IS_BLUR} if each cell had one colour before resizing or compression"
        )


def _light_outside(picture: Picture, is_floor: Array, is_grey: Array) -> Array:
    """Which colours, though nearly white, are the outside of a plan whose rooms are whiter."""
    light = is_floor & is_grey & (picture.rgb.max(axis=1) <= LIGHTEST_GREY)
    white = is_floor & ~light
    rim = np.concatenate([picture.index[[0, -1]].ravel(), picture.index[:, [0, -1]].ravel()])
    return light & (white.any() and not white[rim].any() and light[rim].mean() >= 0.5)
