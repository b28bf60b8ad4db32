"""Images in which a square block of pixels is one cell. Each pixel is given as a cell's code."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, FREE, GOAL, START, SYMBOLS, WALL

GREY, UNKNOWN = len(SYMBOLS), len(SYMBOLS) + 1  # codes for the pixels that have no cell's colour
_MARKS = {DANGER: "a danger", GOAL: "a goal", START: "the start"}


def refuse_enlarged(pixels: Array) -> None:
    """Raise an error that names the scale, if the image has several pixels a cell."""
    changes = [np.flatnonzero((p[1:] != p[:-1]).any(axis=1)) + 1 for p in (pixels, pixels.T)]
    scale = np.gcd.reduce(np.concatenate([*changes, pixels.shape]))
    if scale > 1 and any(map(len, changes)):
        raise InputError(
            f"it is drawn in blocks of {scale} × {scale} pixels: give cell_size={scale} to read "
            "each block as a cell, or cell_size=1 to read each pixel as one"
        )
    is_start = pixels == START
    if np.count_nonzero(is_start) >= 4:
        height, width = (np.ptp(np.flatnonzero(is_start.any(axis=axis))) + 1 for axis in (1, 0))
        if 2 * np.count_nonzero(is_start) > height * width:
            raise InputError(
                f"the start covers {height} × {width} pixels: give the pixels in a cell's side, "
                f"as in cell_size={max(height, width)}"
            )


def has_fine_detail(pixels: Array) -> bool:
    """Whether walls or passages are about a pixel wide, as in a maze and unlike in a floor plan."""
    is_floor = pixels == FREE
    edges = sum(np.count_nonzero(np.diff(is_floor, axis=axis)) for axis in (0, 1))
    return bool(edges > pixels.size / 5)


def shrink(pixels: Array, brightness: Array, span: int) -> Array:
    """One code for each block of `span` × `span` pixels; `UNKNOWN` where there is none.

    A wall anywhere in a block makes it a wall, so that no wall opens. Only grid lines, and the
    blur that resizing leaves along the edges of whole blocks, do not count.
    """
    blocks, shades = _blocks(pixels, brightness, span)
    centres = _centres(blocks)
    holds = {code: (blocks == code).any(axis=(1, 3)) for code in (WALL, GREY, UNKNOWN, *_MARKS)}
    walls = _walls_at_centres(centres, shades)
    # Blur can blacken the corner of a floor block, but not its middle or a side's middle.
    across, down = blocks[:, blocks.shape[1] // 2], blocks[..., blocks.shape[3] // 2]
    crossed = (across == WALL).any(axis=2) | (down == WALL).any(axis=1)
    is_blur = _near(walls) & ~crossed & (holds[GREY] | holds[UNKNOWN]) & _is_blurred(pixels)
    is_blur |= holds[UNKNOWN] & ~holds[WALL]  # blue, green and red blend into grey where they meet
    if ((holds[WALL] | holds[GREY]) & ~walls & ~is_blur).any():
        walls = holds[WALL] | holds[GREY]  # the walls do not follow the blocks, as in a floor plan
    cells = np.where(walls, np.uint8(WALL), np.uint8(FREE))
    marked = np.zeros_like(walls)
    for code, name in _MARKS.items():
        # A mark that covers a block's centre may spill into the blocks around it.
        found = (centres == code) | (holds[code] & ~_near(centres == code))
        if (clash := found & (cells != FREE)).any():
            row, column = np.argwhere(clash)[0].tolist()
            raise InputError(
                f"with cell_size={span}, {name} shares the cell {(row, column)} with a wall or "
                "another mark: give a smaller cell_size"
            )
        cells[found] = code
        marked |= found
    if (starts := np.count_nonzero(cells == START)) > 1:
        raise InputError(f"with cell_size={span}, the start covers {starts} cells and not one")
    # Resizing blends a mark's colour into up to two blocks around it. No other colour is explained.
    cells[(holds[UNKNOWN] & ~_near(_near(marked))) | ((centres == UNKNOWN) & ~marked)] = UNKNOWN
    return cells


def _is_blurred(pixels: Array) -> bool:
    """Whether black meets other shades more often than it meets white."""
    beside = np.concatenate(
        [
            side[(other == WALL) & (side != WALL)]
            for p in (pixels, pixels.T)
            for side, other in ((p[1:], p[:-1]), (p[:-1], p[1:]))
        ]
    )
    return bool(2 * np.count_nonzero(beside == FREE) < len(beside))


def _walls_at_centres(centres: Array, shades: Array) -> Array:
    """Light grey is a wall where it was painted, and floor where black was blurred into white."""
    is_grey = centres == GREY
    is_light = is_grey & (_centres(shades) >= 128)
    is_flat = np.ptp(shades, axis=(1, 3)) <= 8
    is_painted = 2 * np.count_nonzero(is_light & is_flat) >= np.count_nonzero(is_light)
    return np.asarray((centres == WALL) | (is_grey if is_painted else is_grey & ~is_light))


def _centres(blocks: Array) -> Array:
    return blocks[:, blocks.shape[1] // 2, :, blocks.shape[3] // 2]


def _blocks(pixels: Array, brightness: Array, span: int) -> tuple[Array, Array]:
    """Both arrays by [row, row in the block, column, column in the block], without grid lines."""
    is_floor = (pixels != WALL) & (pixels < GREY)
    floor_in = [is_floor.any(axis=1), is_floor.any(axis=0)]
    # A grid line is a row or column at the edge of every block that has no floor in any of them.
    edge = np.minimum(np.arange(span), np.arange(span)[::-1]) < max(1, span // 8)
    lines = [edge & [not floor[k::span].any() for k in range(span)] for floor in floor_in]
    both = np.stack([pixels, brightness])
    height = width = span
    if span > 3 and is_floor.any() and all(line.any() for line in lines):
        for axis, line in enumerate(lines, start=1):
            both = both.compress(np.resize(~line, both.shape[axis]), axis)
        height, width = (span - int(line.sum()) for line in lines)
    beyond = [(0, 0), (0, -both.shape[1] % height), (0, -both.shape[2] % width)]
    both = np.pad(both, beyond, constant_values=WALL)
    blocks, shades = both.reshape(2, both.shape[1] // height, height, -1, width)
    return blocks, shades


def _near(mask: Array) -> Array:
    """The cells of `mask`, and the eight around each."""
    return np.asarray(sliding_window_view(np.pad(mask, 1), (3, 3)).any(axis=(2, 3)))
