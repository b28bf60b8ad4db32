"""Turning the dicts that course programs pass to `render` into frames."""

import numbers
from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np

from gridcore import GridMap
from gridcore.drawing import Board, ColourScale, colours, compose, legend
from gridcore.jit import Array
from gridcore.maps.cells import Position
from gridcore.wording import short_number
from gym_kuimaze import picture
from kuimaze2.map import Action, State
from kuimaze2.typing import ByStateAndAction, T


def value_frame(
    problem: object,
    square_colors: Mapping[State, float] | None,
    square_texts: Mapping[State, object] | None,
    triangle_colors: ByStateAndAction[float] | None,
    triangle_texts: ByStateAndAction[object] | None,
    middle_texts: Mapping[State, object] | None,
    path: Iterable[State] | None,
    arrow: tuple[State, Action] | None,
    current: State | None,
    caption: str,
) -> Array:
    """The two panels of an MDP or RL problem, as `ValueRendering.render` describes them."""
    maze = picture.maze_of(problem)
    grid = maze.grid
    values = _values(grid, square_colors)
    action_values = np.full((*grid.shape, 4), np.nan)
    for (state, action), value in _by_pair(grid, triangle_colors).items():
        action_values[(*state, action)] = value
    scale = ColourScale(values, action_values)
    squares = Board(picture.ground_of(grid, values, scale), side=600)
    triangles = Board(picture.ground_of(grid), side=600)
    picture.draw_triangles(triangles, action_values, scale)
    path = _states(grid, path)
    for board in (squares, triangles):
        picture.mark_borders(board, maze)
        board.line(path, colours.PURPLE)
        if current is not None:
            board.disc(current, colours.SKY, 0.22, least=4)
        if arrow and _on_map(grid, arrow[0]) and arrow[1] is not None:
            board.arrow(arrow[0], arrow[1], colours.ORANGE)
    picture.mark_roles(squares, grid, letters=squares.cell >= 50 or not square_texts)
    picture.mark_roles(triangles, grid, letters=False)
    _write(squares, grid, square_texts, size=0.24 if squares.cell >= 50 else 0.5)
    pairs = _by_pair(grid, triangle_texts)
    picture.write_in_triangles(triangles, {pair: _text(x) for pair, x in pairs.items()})
    is_crowded = bool(pairs) and triangles.cell >= 50
    _write(
        triangles,
        grid,
        middle_texts,
        size=0.2 if is_crowded else 0.6,
        width=0.24 if is_crowded else 0.84,
    )
    panels = [squares.panel("State values"), triangles.panel("Action values")]
    return compose(panels, caption, legend(scale))


def search_frame(
    problem: object,
    visited: Iterable[State],
    colors: Mapping[State, float] | None,
    texts: Mapping[State, object] | None,
    path: Iterable[State] | None,
    current: State | None,
    next_states: Iterable[State] | None,
    frontier: Iterable[State] | None,
    caption: str,
) -> Array:
    """The picture of a search, as `SearchRendering.render` describes it."""
    maze = picture.maze_of(problem)
    grid = maze.grid
    values = _values(grid, colors)
    scale = ColourScale(values)
    ground = picture.ground_of(grid, values, scale)
    seen = np.zeros(grid.shape, bool)
    seen[tuple(np.array(list(visited), int).reshape(-1, 2).T)] = True
    ground[seen & np.isnan(values)] = colours.pale(colours.SKY)
    board = Board(ground)
    for states, colour, radius in (
        (frontier, colours.pale(colours.ORANGE, 0.7), 0.4),
        (next_states, colours.pale(colours.GREEN, 0.6), 0.28),
        ([current], colours.SKY, 0.45),
    ):
        for state in _states(grid, states):
            board.disc(state, colour, radius, least=2)
    picture.mark_borders(board, maze)
    board.line(_states(grid, path), colours.PURPLE, 0.15)
    picture.mark_roles(board, grid, letters=board.cell >= 50 or not texts)
    _write(board, grid, texts, size=0.24 if board.cell >= 50 else 0.5)
    return compose([board.panel()], caption, legend(scale))


def _on_map(grid: GridMap, state: State | None) -> bool:
    """False for an empty value, and for the None that follows a terminal."""
    if not state:
        return False
    return 0 <= state[0] < grid.shape[0] and 0 <= state[1] < grid.shape[1]


def _states(grid: GridMap, states: Iterable[State | None] | None) -> list[State]:
    given = [] if states is None else states
    return [state for state in given if state and _on_map(grid, state)]


def _values(grid: GridMap, by_state: Mapping[State, float] | None) -> Array:
    """A value for each cell, with NaN for none."""
    values = np.full(grid.shape, np.nan)
    for state, value in (by_state or {}).items():
        if _on_map(grid, state):
            values[tuple(state)] = value
    return values


def _by_pair(grid: GridMap, table: ByStateAndAction[T] | None) -> dict[tuple[Position, int], T]:
    """Either form of the table as `{(state, action): x}`."""
    pairs: dict[tuple[State, Action], T] = {}
    for key, entry in (table or {}).items():
        if isinstance(entry, Mapping):
            pairs |= {(cast(State, key), action): x for action, x in entry.items()}
        else:
            pairs[cast(tuple[State, Action], key)] = cast(T, entry)
    return {pair: x for pair, x in pairs.items() if _on_map(grid, pair[0])}


def _write(
    board: Board,
    grid: GridMap,
    texts: Mapping[State, object] | None,
    size: float,
    width: float = 0.84,
) -> None:
    """A text that cannot be made to fit `width` takes the whole cell."""
    if not (texts and board.detailed):
        return
    for state in _states(grid, texts):
        text = _text(texts[state])
        if not board.text(state, text, size, (width, 0.94)):
            board.text(state, text, size)


def _text(value: object) -> str:
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return short_number(float(value), 2)
    return "" if value is None else str(value)
