"""Maps drawn as images: what each colour stands for."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, FREE, GOAL, START, WALL
from gridcore.maps.files import blocks
from gridcore.maps.files.blocks import GREY, UNKNOWN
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
_SMOOTHING_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
_FILTER_TOLERANCE = 12  # in each channel, since programs round and weigh a little differently
_CLEAR_SPAN = 5  # from this size on, a block has a centre that blur does not reach


class Picture:
    """An image on white paper: `rgb` lists its colours, and `index` gives each pixel's."""

    def __init__(self, path: Path, span: int = 1) -> None:
        image = open_rgba(path, lambda shape: checks.size([math.ceil(n / span) for n in shape]))
        paper = Image.new("RGBA", image.size, "white")  # what shows through transparent pixels
        pixels = np.asarray(Image.alpha_composite(paper, image)).view("<u4")[..., 0]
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

    def refuse(self, pixels: Array) -> None:
        """Name the first pixel in the mask `pixels`, if there is one, as standing for no cell."""
        if pixels.any():
            row, column = divmod(int(np.argmax(pixels)), pixels.shape[1])
            colour = tuple(self.rgb[self.index[row, column]].tolist())
            raise InputError(
                f"row {row}, column {column}: the colour {colour} "
                "stands for no cell (white free, black wall, blue start, green goal, red danger)"
            )


def read(path: Path, cell_size: float | None) -> GridMap:
    """Read a drawing or a floor plan with `cell_size` pixels a cell. Grey is not floor."""
    if cell_size is not None and (checks.number("cell_size", cell_size) < 1 or cell_size % 1):
        raise InputError(f"an image's cell_size is a whole number of pixels, not {cell_size!r}")
    span = int(cell_size or 1)
    picture = Picture(path, span)
    if 1 < span < _CLEAR_SPAN and (original := _before_smoothing(picture, span)) is not None:
        return GridMap(original)
    codes = picture.codes(COLOURS, TOLERANCE)
    is_grey = np.ptp(picture.rgb, axis=1) <= GREY_SPREAD
    codes[is_grey & (codes == UNKNOWN)] = GREY
    codes[_light_outside(picture, codes == FREE, is_grey)] = GREY
    if FREE not in codes and (GREY in codes or (len(codes) > 1 and (codes == WALL).all())):
        raise InputError("no pixel is white, so it has no floor: black and grey are walls")
    pixels = codes[picture.index]
    if cell_size is None:
        blocks.refuse_enlarged(pixels)
    if span == 1:
        if path.suffix.lower() in _LOSSY and blocks.has_fine_detail(pixels):
            picture.refuse(pixels == GREY)  # compression can turn a lone floor pixel grey
        picture.refuse(pixels == UNKNOWN)
        return GridMap(np.where(pixels == GREY, np.uint8(WALL), pixels))
    if span > max(pixels.shape):
        raise InputError(f"cell_size {span} is more than the image's {max(pixels.shape)} pixels")
    cells = blocks.shrink(pixels, picture.rgb.max(axis=1).astype(np.uint8)[picture.index], span)
    if UNKNOWN in cells:
        rows, columns = (
            np.minimum(np.arange(n) // span, m - 1)
            for n, m in zip(pixels.shape, cells.shape, strict=True)
        )
        picture.refuse((pixels == UNKNOWN) & (cells == UNKNOWN)[np.ix_(rows, columns)])
    return GridMap(cells)


def read_strictly(
    path: Path, colours: dict[Colour, int] = COLOURS, tolerance: int = TOLERANCE
) -> GridMap:
    """Each pixel is a cell, of the nearest of `colours`. One that is near none is an error."""
    picture = Picture(path)
    pixels = picture.codes(colours, tolerance)[picture.index]
    picture.refuse(pixels == UNKNOWN)
    return GridMap(pixels)


def colours_in(path: Path) -> list[Colour]:
    return [(red, green, blue) for red, green, blue in Picture(path).rgb.tolist()]


def _before_smoothing(picture: Picture, span: int) -> Array | None:
    """The cells of a map in pure colours that a smoothing filter enlarges to this picture, if any.

    In small blocks, blur looks like a thin grey wall. Enlarging a guess again tells them apart.
    """
    is_sharp = np.isin(picture.rgb, (0, 255)).all()
    if is_sharp or any(side % span for side in picture.index.shape):
        return None
    image = Image.fromarray(picture.rgb.astype(np.uint8)[picture.index])
    # A cell's own colour makes up over half of its block's mean, so rounding recovers it.
    guess = image.reduce(span).point(lambda value: 255 if value >= 128 else 0)
    cells = np.full((guess.height, guess.width), UNKNOWN, np.uint8)
    for colour, code in PURE_COLOURS.items():
        cells[(np.asarray(guess) == colour).all(axis=2)] = code
    if UNKNOWN not in cells and (cells != WALL).any():
        for smoothing in _SMOOTHING_FILTERS:
            error = ImageChops.difference(image, guess.resize(image.size, smoothing))
            if np.asarray(error).max() <= _FILTER_TOLERANCE:
                return cells
    return None


def _light_outside(picture: Picture, is_floor: Array, is_grey: Array) -> Array:
    """Which colours, though nearly white, are the outside of a plan whose rooms are whiter."""
    light = is_floor & is_grey & (picture.rgb.max(axis=1) <= LIGHTEST_GREY)
    white = is_floor & ~light
    rim = np.concatenate([picture.index[[0, -1]].ravel(), picture.index[:, [0, -1]].ravel()])
    return light & (white.any() and not white[rim].any() and light[rim].mean() >= 0.5)
