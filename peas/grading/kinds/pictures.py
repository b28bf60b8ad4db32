"""Pictures of where a path or a policy loses. They load pygame on use."""

from collections.abc import Sequence

import numpy as np

from gridcore import GridMap
from gridcore.jit import Array
from gridcore.maps.cells import Position

SIDE = 560  # pixels
_WRONG = (190, 20, 20)  # dark enough to stand out from every tint


def of_path(
    grid: GridMap,
    path: Sequence[Position],
    cheapest: Sequence[Position] | None,
    wrong_step: Position | None,
) -> Array:
    """The legal part of a path, over a cheapest one, and the first cell that it may not enter."""
    from gridcore.drawing import Board, colours, compose
    from gym_kuimaze.picture import ground_of, mark_roles

    board = Board(ground_of(grid), SIDE)
    board.line(cheapest or [], colours.pale(colours.GREEN, 0.7), 0.3)
    board.line(path, colours.BLUE, 0.1)
    if wrong_step is not None:
        # A cell outside the map is drawn at its edge.
        place = [
            min(max(at, -0.5), size - 0.5) for at, size in zip(wrong_step, grid.shape, strict=True)
        ]
        board.line([*path[-1:], place], colours.ORANGE, 0.1)
        board.disc(place, colours.ORANGE, 0.22, least=4)
    mark_roles(board, grid)
    return compose([board.panel()])


def of_policy(grid: GridMap, policy: Array, losses: Array, is_wrong: Array) -> Array:
    """Each array has an entry for each state. A negative action stands for none."""
    from gridcore.drawing import Board, colours, compose
    from gym_kuimaze.picture import ground_of, mark_roles

    ground, cells = ground_of(grid), np.argwhere(~grid.walls)
    shares = np.minimum(losses / (losses[np.isfinite(losses)].max() or 1), 1)
    tints = 255 + np.outer(0.15 + 0.65 * shares, np.subtract(colours.PURPLE, 255))
    ground[tuple(cells[losses > 0].T)] = tints[losses > 0]
    board = Board(ground, SIDE)
    drawn = cells.tolist() if board.detailed else []
    has_numbers = board.cell >= 44
    for (row, column), action, loss, wrong in zip(drawn, policy, losses, is_wrong, strict=False):
        if action >= 0:
            colour = _WRONG if wrong else colours.INK
            board.arrow((row, column), action, colour, 0.2 if has_numbers else 0.3)
        if has_numbers and loss > 0:
            board.text((row + 0.34, column), f"−{loss:.2g}".replace("inf", "∞"), 0.18)
    mark_roles(board, grid, letters=board.cell >= 50)
    return compose([board.panel()])
