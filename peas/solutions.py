"""A solved maze as text, as a file, as a picture and as an animation."""

import itertools
from contextlib import suppress
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from agents.planning import Solution, action_values
from gridcore.cells import ARROWS, DIRECTIONS, STEPS, SYMBOLS
from gridcore.gridmap import encode_rows
from gridcore.jit import Array
from gym_kuimaze import Maze
from peas.files import replacing, write_csv

FORMAT = 1  # of the .npz file
TEXT_SHAPE = (60, 100)  # the largest map to print


def check_names(save: Path | None, plot: Path | None) -> None:
    for path, suffixes in ((save, (".csv", ".npz")), (plot, (".png",))):
        if path is not None and path.suffix.lower() not in suffixes:
            raise ValueError(f"{path}: the name must end in {' or '.join(suffixes)}")


def bound_as_text(bound: float) -> str:
    """Two digits, rounded up so that it is still a bound."""
    return f"{float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(bound)):.1e}"


def policy_as_text(maze: Maze, solution: Solution) -> str:
    """Arrows on the map; empty if it is too large to print."""
    moving = ~maze.terminal & np.isfinite(solution.values)
    return _arrows(maze, maze.positions[moving], solution.policy[moving])


def as_text(maze: Maze, solution: Solution) -> str:
    """The policy, beside the values if the map is narrow."""
    arrows = policy_as_text(maze, solution)
    if maze.grid.shape[1] > 8 or not arrows:
        return arrows
    numbers = maze.numbers.tolist()
    cells = [["#" if s < 0 else f"{solution.values[s]:.4f}" for s in row] for row in numbers]
    return "\n".join(
        f"{line}  {''.join(f'{cell:>9}' for cell in row)}"
        for line, row in zip(arrows.splitlines(), cells, strict=True)
    )


def path_as_text(maze: Maze, path: list[Any]) -> str:
    moves = [STEPS.index(tuple(after - state)) for state, after in itertools.pairwise(path)]
    return _arrows(maze, np.array(path[1:-1], int).reshape(-1, 2), np.array(moves[1:], int))


def _arrows(maze: Maze, places: Array, directions: Array) -> str:
    height, width = maze.grid.shape
    if height > TEXT_SHAPE[0] or width > TEXT_SHAPE[1]:
        return ""
    cells = maze.grid.cells.copy()
    cells[tuple(places.T)] = len(SYMBOLS) + directions
    lines = encode_rows(cells, SYMBOLS + ARROWS).splitlines()
    return "\n".join(" ".join(line) if width <= 40 else line for line in lines)


def save(path: Path, maze: Maze, solution: Solution, gamma: float) -> None:
    if path.suffix.lower() == ".csv":
        columns = ("row", "column", "value", "action")
        actions = (DIRECTIONS[action] for action in solution.policy)
        rows = zip(*maze.positions.T, solution.values, actions, strict=True)
        write_csv(path, columns, (dict(zip(columns, row, strict=True)) for row in rows))
        return
    arrays = {"values": solution.values, "policy": solution.policy, "positions": maze.positions}
    facts: dict[str, Any] = {"format": FORMAT, "gamma": gamma, "error_bound": solution.error_bound}
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays | facts)


def draw(maze: Maze, solution: Solution, gamma: float, hint: str = "") -> Array:
    caption = f"γ = {gamma:g} · error at most {bound_as_text(solution.error_bound)}"
    if maze.start is not None:
        caption = f"start value {solution.values[maze.start]:.4f} · {caption}"
    return _draw(maze, solution.values, solution.policy, gamma, caption + hint)


def _draw(maze: Maze, values: Array, policy: Array | None, gamma: float, caption: str) -> Array:
    from gym_kuimaze.picture import draw_values

    q = action_values(maze, values, gamma) if max(maze.grid.shape) <= 70 else None
    policy = q.argmax(axis=1) if policy is None and q is not None else policy
    route = _route(maze, policy) if q is None and policy is not None else None  # no arrows fit
    return draw_values(maze, values, policy, q, route, caption)


def _route(maze: Maze, policy: Array) -> Array:
    """The cells that the policy leads through from the start, if no move slips."""
    states: dict[int, None] = {}
    state = maze.start
    while state is not None and state not in states:
        states[state] = None
        state = None if maze.terminal[state] else maze.neighbours.item(state, policy[state])
    return maze.positions[list(states)]


def save_frame(path: Path, frame: Array) -> None:
    with replacing(path) as file:
        Image.fromarray(frame).save(file, "PNG", optimize=True)


class Animation:
    """A planner's callback that shows each iteration. It speeds up as they go by."""

    def __init__(self, maze: Maze, gamma: float) -> None:
        from gridcore.drawing import Pauses, open_screen

        self.maze, self.gamma, self.screen = maze, gamma, open_screen("peas solve")
        self._pauses, self._stepping, self._next_shown = Pauses(self.screen), False, 1.0
        if not self.screen.takes_keys:
            raise ValueError("--watch needs a display; --plot FILE.png does not")

    def __call__(self, iteration: int, values: Array) -> None:
        if not self.screen.takes_keys or (iteration < self._next_shown and not self._stepping):
            return
        self._next_shown = iteration * 1.02
        caption = f"iteration {iteration} · space pauses or goes on · n steps · q closes"
        self.screen.show(_draw(self.maze, values, None, self.gamma, caption))
        key = self.screen.key(np.inf if self._stepping else max(0.03, 0.6 / iteration**0.5))
        self._stepping = not self._stepping if key == "space" else self._stepping or key == "n"
        if key in ("q", "escape"):
            self.screen.close()

    def finish(self, solution: Solution) -> None:
        self.screen.show(draw(self.maze, solution, self.gamma, " · q closes"))
        with suppress(SystemExit):  # q: the results are still to be printed
            self._pauses.pause()
        self.screen.close()
