"""Pictures of a maze: values as colours, action values as triangles, arrows, texts and paths."""

from collections.abc import Mapping, Sequence

import numpy as np

from gridcore import GridMap
from gridcore.drawing import Board, ColourScale, colours, compose, legend
from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, GOAL, START, STEPS, SYMBOLS, WALL, Position
from gridcore.models.by_state import ByState, action_number, entries, real
from gridcore.wording import short_number
from gym_kuimaze.maze import Maze

_MARKS = {START: colours.BLUE, GOAL: colours.GREEN, DANGER: colours.VERMILION}
_GROUND = np.array([colours.FLOOR] * len(SYMBOLS), np.uint8)
_GROUND[list(_MARKS)] = [colours.pale(colour, 0.4) for colour in _MARKS.values()]
_GROUND[WALL] = colours.WALL


def ground_of(
    grid: GridMap, values: Array | None = None, scale: ColourScale | None = None
) -> Array:
    """Each cell's colour: by its value, or by its role where that is NaN."""
    ground = _GROUND[grid.cells]
    if values is not None and scale is not None:
        shown = ~np.isnan(values) & ~grid.walls
        ground[shown] = scale(values[shown])
    return ground


def mark_roles(board: Board, grid: GridMap, letters: bool = True) -> None:
    """Frame the start, goals and dangers, and put their letters in the corner."""
    for code, colour in _MARKS.items():
        cells = np.argwhere(grid.cells == code).tolist()
        for row, column in cells if board.detailed or len(cells) <= 50 else []:
            board.outline((row, column), colour)
            if letters and board.cell >= 50:
                board.text((row - 0.34, column - 0.35), SYMBOLS[code], size=0.17)
            elif letters:
                board.text((row, column), SYMBOLS[code], size=0.6)


def mark_borders(board: Board, maze: Maze) -> None:
    """Draw a bar inside a cell, along each side by which it cannot be left."""
    for cell, direction in maze.borders:
        board.edge(cell, direction, colours.WALL, length=1, width=0.06)


def reward_ground(maze: Maze) -> Array:
    """As `ground_of`. A cell with a reward of its own is blue if that is better, else orange."""
    ground = ground_of(maze.grid)
    for cell, reward in maze.cell_rewards.items():
        if not maze.terminal[maze.numbers[cell]] and reward != maze.rewards.normal:
            hue = colours.SKY if reward > maze.rewards.normal else colours.ORANGE
            ground[cell] = colours.pale(hue, 0.4)
    return ground


def write_cell_rewards(board: Board, maze: Maze) -> None:
    """Put each of `cell_rewards` in its cell's corner, or a dot where a number would not fit."""
    for (row, column), reward in maze.cell_rewards.items() if board.detailed else []:
        if board.cell >= 44:
            board.text((row - 0.35, column + 0.16), f"{reward:+.3g}", 0.17, (0.54, 0.3))
        else:
            board.disc((row - 0.32, column + 0.32), colours.INK, 0.08, least=1.5)


def belief_board(maze: Maze, belief: Array, side: int) -> Board:
    """Each state's probability: the likelier, the bluer. Large cells show the number too."""
    ground = ground_of(maze.grid)
    # The square root keeps unlikely cells visible, and the five tints are those that a GIF has.
    strength = np.ceil(5 * np.sqrt(belief / belief.max()) - 0.25).astype(int)
    tints = [colours.FLOOR, *(colours.pale(colours.SKY, s) for s in (0.22, 0.4, 0.6, 0.8, 1))]
    ground[~maze.grid.walls] = np.array(tints, np.uint8)[strength]
    board = Board(ground, side=side)
    for state in np.flatnonzero(belief >= 0.005) if board.cell >= 30 else []:
        board.text(maze.positions[state].tolist(), f"{belief[state]:.2f}", size=0.3)
    mark_roles(board, maze.grid, letters=board.cell >= 50)
    return board


def draw_triangles(board: Board, values: Array, scale: ColourScale) -> None:
    """`values[row, column, action]`, with NaN for none."""
    if board.detailed:
        fills = scale(values)
        for row, column, action in np.argwhere(~np.isnan(values)).tolist():
            board.triangle((row, column), action, fills[row, column, action])


def write_in_triangles(board: Board, texts: Mapping[tuple[Position, int], str]) -> None:
    for ((row, column), action), text in texts.items():
        dr, dc = STEPS[action]
        room = (0.32, 0.4) if dc else (0.6, 0.3)
        board.text(
            (row + 0.33 * dr, column + 0.29 * dc),
            text,
            size=0.14 if len(text) > 1 else 0.2,
            room=room,
        )


def maze_of(problem: object) -> Maze:
    """The maze of an env or a course problem. Raises `InputError` if it has none."""
    core = getattr(problem, "unwrapped", problem)
    maze = core if isinstance(core, Maze) else getattr(core, "maze", None)
    if not isinstance(maze, Maze):
        raise InputError(f"expected a maze env or a course problem, not {type(core).__name__}")
    return maze


def draw_values(
    env: object,
    values: ByState | None = None,
    policy: ByState | None = None,
    action_values: ByState | None = None,
    path: Array | Sequence[Position] | None = None,
    caption: str = "",
    scale: ColourScale | None = None,
) -> Array:
    """Draw a maze with its values, a policy or a path.

    Each table is an array by state number, or a dict by state, which may leave out the terminals.

    Args:
        env: a maze env, a `Maze` or a course problem.
        values: they colour the cells.
        policy: it is drawn as arrows. In an array, -1 draws none.
        action_values: by state and then action. They get a second panel, if the cells are large
            enough for it.
        path: cells to draw a line through.
        caption: a line of text below the picture.
        scale: the colours. By default they span the values.

    Returns:
        An RGB array of shape (height, width, 3).

    Raises:
        InputError: `env` has no maze, or a table leaves out a state that is not terminal.
    """
    maze = maze_of(env)
    values = None if values is None else _value_table(maze, values)
    policy = None if policy is None else _policy_table(maze, policy)
    action_values = None if action_values is None else _action_value_table(maze, action_values)
    scale = scale or ColourScale(*(array for array in (values, action_values) if array is not None))
    by_cell = None if values is None else _by_cell(maze, values)
    board = Board(reward_ground(maze) if values is None else ground_of(maze.grid, by_cell, scale))
    if path is not None:
        board.line(list(path), colours.BLUE, 0.15)
    numbered = values is not None and board.cell >= 44
    for state, (row, column) in enumerate(maze.positions.tolist() if board.detailed else []):
        moves = policy is not None and not maze.terminal[state]
        if values is not None and numbered and not np.isnan(values[state]):
            board.text((row - 0.08 * moves, column), short_number(values[state], 3), size=0.22)
        is_valued = values is None or np.isfinite(values[state])
        if policy is not None and moves and is_valued and policy[state] >= 0:
            board.arrow(
                (row + 0.25 * numbered, column), policy[state], size=0.14 if numbered else 0.3
            )
    mark_roles(board, maze.grid, letters=board.cell >= 50 or not numbered)
    mark_borders(board, maze)
    write_cell_rewards(board, maze)
    title = "Values and policy" if policy is not None and board.detailed else "Values"
    panels = [board.panel("" if values is None else title)]
    if action_values is not None and board.cell >= 16:
        panels.append(_action_board(maze, action_values, scale).panel("Action values"))
    return compose(panels, caption, None if values is None else legend(scale))


def _action_board(maze: Maze, action_values: Array, scale: ColourScale) -> Board:
    board = Board(ground_of(maze.grid))
    draw_triangles(board, _by_cell(maze, action_values), scale)
    cells = maze.positions.tolist()
    texts = {
        (tuple(cells[s]), a): short_number(q, 2)
        for (s, a), q in np.ndenumerate(action_values)
        if not np.isnan(q)
    }
    write_in_triangles(board, texts)
    mark_roles(board, maze.grid, letters=False)
    mark_borders(board, maze)
    return board


def _by_cell(maze: Maze, by_state: Array) -> Array:
    by_cell = np.full((*maze.grid.shape, *by_state.shape[1:]), np.nan)
    by_cell[~maze.grid.walls] = by_state
    return by_cell


def _value_table(maze: Maze, values: ByState) -> Array:
    """A terminal that a dict leaves out is worth its reward."""
    if isinstance(values, Mapping):
        found = zip(maze.states, _entries("value", values, maze), strict=True)
        values = [maze.get_reward(s) if value is None else real(value, s) for s, value in found]
    return _checked("values", values, (len(maze.positions),))


def _policy_table(maze: Maze, policy: ByState) -> Array:
    """The action of a terminal is never drawn, so it is 0 where a dict leaves it out."""
    if isinstance(policy, Mapping):
        found = zip(maze.states, _entries("action", policy, maze), strict=True)
        policy = [0 if action is None else action_number(action, 4, s) for s, action in found]
    return _checked("policy", policy, (len(maze.positions),)).astype(np.int64)


def _action_value_table(maze: Maze, action_values: ByState) -> Array:
    """A dict has a dict by action, or four numbers, for each state. What it lacks is NaN."""
    if not isinstance(action_values, Mapping):
        return _checked("action_values", action_values, (len(maze.positions), 4))
    table = np.full((len(maze.positions), 4), np.nan)
    for s, row in enumerate(_entries("action value", action_values, maze)):
        state = maze.states[s]
        if isinstance(row, Mapping):
            for action, value in row.items():
                table[s, action_number(action, 4, state)] = real(value, state)
        elif row is not None:
            table[s] = _checked(f"the action values of {state!r}", row, (4,))
    return table


def _entries(what: str, table: Mapping[object, object], maze: Maze) -> list[object]:
    return entries(what, table, maze.states, maze.terminal.item)


def _checked(name: str, given: object, shape: tuple[int, ...]) -> Array:
    array = numbers(name, given)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape} in this maze, not {array.shape}")
    return array
