"""Images in which a square block of pixels is one cell. Each pixel is given as a cell's code."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, FREE, GOAL, START, SYMBOLS, WALL

UNKNOWN = len(SYMBOLS)  # the code of a pixel that has no cell's colour
_MARKS = {DANGER: "a danger", GOAL: "a goal", START: "the start"}


def refuse_enlarged(pixels: Array) -> None:
    """Ask for `cell_size`, if the image may have several pixels a cell."""
    changes = [np.flatnonzero((p[1:] != p[:-1]).any(axis=1)) + 1 for p in (pixels, pixels.T)]
    scale = np.gcd.reduce(np.concatenate([*changes, pixels.shape]))
    if scale > 1 and any(map(len, changes)):
        raise InputError(
            f"it is drawn in blocks of {scale} × {scale} pixels: give cell_size={scale} to read "
            "each block as a cell, or cell_size=1 to read each pixel as one"
        )
    if (count := np.count_nonzero(pixels == START)) >= 4:
        raise InputError(f"the start covers {count} pixels: give a cell's side as cell_size")


def shrink(pixels: Array, span: int) -> Array:
    """One code for each block of `span` × `span` pixels; `UNKNOWN` where there is none.

    A block is a wall if its middle pixel is. It is also one if it holds a wall pixel on the line
    from its middle to a free neighbour's, so that no move passes through a wall, however thin.
    """
    pixels, middle = _without_grid_lines(pixels, span), span // 2
    pixels = np.pad(pixels, [(0, -side % span) for side in pixels.shape], constant_values=WALL)
    blocks = pixels.reshape(len(pixels) // span, span, -1, span)
    middles = blocks[:, middle, :, middle]
    is_wall = pixels == WALL
    walls = (middles == WALL) | _cut_across(is_wall, span) | _cut_across(is_wall.T, span).T
    cells = np.where(walls, np.uint8(WALL), np.uint8(FREE))
    for code, name in _MARKS.items():
        # A mark that covers a block's middle may spill into the blocks around it.
        found = (middles == code) | ((blocks == code).any(axis=(1, 3)) & ~_near(middles == code))
        if (clash := found & (cells != FREE)).any():
            row, column = np.argwhere(clash)[0].tolist()
            raise InputError(
                f"with cell_size={span}, {name} shares the cell {(row, column)} with a wall or "
                "another mark: give a smaller cell_size"
            )
        cells[found] = code
    if (starts := np.count_nonzero(cells == START)) > 1:
        raise InputError(f"with cell_size={span}, the start covers {starts} cells and not one")
    # Resizing blends a mark's colour into up to two blocks around it. No other colour is explained.
    marked, is_mixed = np.isin(cells, list(_MARKS)), (blocks == UNKNOWN).any(axis=(1, 3))
    cells[(is_mixed & ~_near(_near(marked))) | ((middles == UNKNOWN) & ~marked)] = UNKNOWN
    return cells


def _cut_across(is_wall: Array, span: int) -> Array:
    """The blocks with a wall pixel on the way to a free neighbour on their left or right."""
    middle = span // 2
    lines = is_wall[middle::span].reshape(len(is_wall) // span, -1, span)
    is_free = np.pad(~lines[..., middle], [(0, 0), (1, 1)])
    on_left, on_right = lines[..., :middle].any(axis=2), lines[..., middle:].any(axis=2)
    return np.asarray((on_left & is_free[:, :-2]) | (on_right & is_free[:, 2:]))


def _without_grid_lines(pixels: Array, span: int) -> Array:
    """Erase the rows and columns at the edge of every block that have no floor in any of them."""
    is_floor = (pixels != WALL) & (pixels != UNKNOWN)
    edge = np.minimum(np.arange(span), np.arange(span)[::-1]) < max(1, span // 8)
    rows, columns = (
        edge & [not floor[k::span].any() for k in range(span)]
        for floor in (is_floor.any(axis=1), is_floor.any(axis=0))
    )
    if span < 4 or not (is_floor.any() and rows.any() and columns.any()):
        return pixels
    # The last line closes the grid, and begins no block.
    height, width = (
        side - side % span if lines[: side % span].all() else side
        for side, lines in zip(pixels.shape, (rows, columns), strict=True)
    )
    on_line = np.resize(rows, height)[:, None] | np.resize(columns, width)
    return np.where(on_line, np.uint8(FREE), pixels[:height, :width])


def _near(mask: Array) -> Array:
    """The cells of `mask`, and the eight around each."""
    return np.asarray(sliding_window_view(np.pad(mask, 1), (3, 3)).any(axis=(2, 3)))
