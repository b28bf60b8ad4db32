"""The problems' `render` methods. Without `graphics=True` they do nothing and load nothing."""

import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, cast

import numpy as np

from gridcore import GridMap, checks
from gridcore.jit import Array
from gridcore.maps.cells import Position
from gridcore.wording import short_number
from kuimaze2 import keyboard
from kuimaze2.map import Action, State
from kuimaze2.typing import ByStateAndAction, T

if TYPE_CHECKING:
    from pygame import Surface

    from gridcore.drawing import Board, ColourScale, Pauses


class _Rendering:
    graphics: bool
    _pauses: "Pauses | None" = None
    _use_keyboard = True

    def _present(
        self, panels: list["Surface"], scale: "ColourScale", wait: bool, use_keyboard: bool | None
    ) -> None:
        from gridcore.drawing import Pauses, compose, legend, open_screen

        if self._pauses is None:
            self._pauses = Pauses(open_screen(f"kuimaze2 {type(self).__name__}"))
        if use_keyboard is not None:
            if use_keyboard and not self._use_keyboard:
                self._pauses.resume_pausing()
            self._use_keyboard = use_keyboard
        keyboard.listen_to(self._pauses)
        wait = bool(wait and self._use_keyboard and not keyboard.SKIP)
        caption = Pauses.HELP if wait and self._pauses.due else ""
        self._pauses.screen.show(compose(panels, caption, legend(scale)))
        if wait:
            self._pauses.pause()

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_pauses": None}  # a window cannot be copied


class ValueRendering(_Rendering):
    """The `render` of `MDPProblem` and `RLProblem`."""

    _current: State | None = None

    def render(
        self,
        square_colors: Mapping[State, float] | None = None,
        square_texts: Mapping[State, object] | None = None,
        triangle_colors: ByStateAndAction[float] | None = None,
        triangle_texts: ByStateAndAction[object] | None = None,
        middle_texts: Mapping[State, object] | None = None,
        path: Iterable[State] | None = None,
        state_action_arrow: tuple[State, Action] | None = None,
        wait: bool = False,
        use_keyboard: bool | None = None,
        **unknown: object,
    ) -> None:
        """Show state values as squares, and action values as triangles, if `graphics` is on.

        Args:
            square_colors: a value for each state, which colours its square.
            square_texts: a text or a number for each state.
            triangle_colors: values as `{state: {action: x}}` or as `{(state, action): x}`.
            triangle_texts: texts or numbers, in either of those forms.
            middle_texts: for each state, a text between its triangles.
            path: states to draw a line through.
            state_action_arrow: a move to draw as an arrow.
            wait: whether to pause for a key, as `keyboard.wait` does.
            use_keyboard: turns pausing off or on until it is given again.
            **unknown: ignored without graphics.

        Raises:
            UnknownArgument: with graphics, a keyword is none of these.
        """
        if not self.graphics:
            return
        checks.no_arguments(unknown, self.render)
        from gridcore.drawing import Board, ColourScale, colours
        from gym_kuimaze import picture

        maze = picture.maze_of(self)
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
            if self._current is not None:
                board.disc(self._current, colours.SKY, 0.22, least=4)
            if (arrow := state_action_arrow) and _on_map(grid, arrow[0]) and arrow[1] is not None:
                board.arrow(arrow[0], arrow[1], colours.ORANGE)
        picture.mark_roles(squares, grid, letters=squares.cell >= 50 or not square_texts)
        picture.mark_roles(triangles, grid, letters=False)
        _write(squares, grid, square_texts, size=0.24 if squares.cell >= 50 else 0.5)
        pairs = _by_pair(grid, triangle_texts)
        picture.write_in_triangles(triangles, {pair: _text(x) for pair, x in pairs.items()})
        is_crowded = bool(pairs) and triangles.cell >= 50
        size, width = (0.2, 0.24) if is_crowded else (0.6, 0.84)
        _write(triangles, grid, middle_texts, size, width)
        panels = [squares.panel("State values"), triangles.panel("Action values")]
        self._present(panels, scale, wait, use_keyboard)


class SearchRendering(_Rendering):
    """The `render` of `SearchProblem`."""

    _visited: set[State]

    def render(
        self,
        colors: Mapping[State, float] | None = None,
        texts: Mapping[State, object] | None = None,
        path: Iterable[State] | None = None,
        current_state: State | None = None,
        next_states: Iterable[State] | None = None,
        frontier_states: Iterable[State] | None = None,
        wait: bool = False,
        use_keyboard: bool | None = None,
        **unknown: object,
    ) -> None:
        """Show the search, if `graphics` is on. States that were handed out are drawn as visited.

        Args:
            colors: a value for each state, which colours its cell.
            texts: a text or a number for each state.
            path: states to draw a line through.
            current_state: the state that is being expanded.
            next_states: its successors.
            frontier_states: the states that wait to be expanded.
            wait: whether to pause for a key, as `keyboard.wait` does.
            use_keyboard: turns pausing off or on until it is given again.
            **unknown: ignored without graphics.

        Raises:
            UnknownArgument: with graphics, a keyword is none of these.
        """
        if not self.graphics:
            return
        checks.no_arguments(unknown, self.render)
        from gridcore.drawing import Board, ColourScale, colours
        from gym_kuimaze import picture

        maze = picture.maze_of(self)
        grid = maze.grid
        values = _values(grid, colors)
        scale = ColourScale(values)
        ground = picture.ground_of(grid, values, scale)
        seen = np.zeros(grid.shape, bool)
        seen[tuple(np.array(list(self._visited), int).reshape(-1, 2).T)] = True
        ground[seen & np.isnan(values)] = colours.pale(colours.SKY)
        board = Board(ground)
        for states, colour, radius in (
            (frontier_states, colours.pale(colours.ORANGE, 0.7), 0.4),
            (next_states, colours.pale(colours.GREEN, 0.6), 0.28),
            ([current_state], colours.SKY, 0.45),
        ):
            for state in _states(grid, states):
                board.disc(state, colour, radius, least=2)
        picture.mark_borders(board, maze)
        board.line(_states(grid, path), colours.PURPLE, 0.15)
        picture.mark_roles(board, grid, letters=board.cell >= 50 or not texts)
        _write(board, grid, texts, size=0.24 if board.cell >= 50 else 0.5)
        self._present([board.panel()], scale, wait, use_keyboard)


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
    board: "Board",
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
