"""A solution as text and as a file."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from agents.planning import Solution
from gridcore import TabularMDP
from gridcore.jit import Array
from gridcore.maps.cells import ARROWS, DIRECTIONS, STEPS, SYMBOLS
from gridcore.maps.gridmap import encode_rows
from peas.common.files import replacing, write_csv
from peas.planning.problems import PlanningProblem
from peas.worlds.floor_plan import FloorPlan, MazeMap

FORMAT = 1  # of the .npz file
TEXT_SHAPE = (60, 100)  # the largest map to print


def bound_as_text(bound: float) -> str:
    """Two digits, rounded up so that it is still a bound."""
    return f"{float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(bound)):.1e}"


def value_as_text(value: float, decimals: int) -> str:
    """With an exponent if that many decimals would show under two digits, or it is very large."""
    is_plain = value == 0 or 10 ** (1 - decimals) <= abs(value) < 1e9
    return f"{value:z.{decimals}f}" if is_plain else f"{value:.{decimals - 1}e}"


def policy_as_text(plan: MazeMap, solution: Solution) -> str:
    """Arrows on the map; empty if it is too large to print."""
    moving = ~plan.terminal & np.isfinite(solution.values)
    return _arrows(plan, plan.positions[moving], solution.policy[moving])


def as_text(problem: PlanningProblem, solution: Solution) -> str:
    """A maze's policy, beside the values if the map is narrow; for any other model, a table."""
    if (plan := problem.model_map()) is None:
        return _as_table(problem.mdp, solution)
    arrows = policy_as_text(plan, solution)
    if plan.grid.shape[1] > 8 or not arrows:
        return arrows
    texts = ["–" if np.isnan(value) else value_as_text(value, 4) for value in solution.values]
    width = max(9, 2 + max(map(len, texts)))
    cells = np.full(plan.grid.shape, "#", object)
    cells[tuple(plan.positions.T)] = texts
    return "\n".join(
        f"{line}  {''.join(f'{cell:>{width}}' for cell in row)}"
        for line, row in zip(arrows.splitlines(), cells, strict=True)
    )


def _as_table(mdp: TabularMDP, solution: Solution) -> str:
    """The value, or cost, and the action of each solved state; empty if there are too many."""
    states = _solved_states(solution)
    if len(states) > TEXT_SHAPE[0]:
        return ""
    rows = [("state", "cost" if mdp.from_costs else "value", "action")]
    for state in states:
        value, action = solution.values[state], solution.policy[state]
        number = value_as_text(0 - value if mdp.from_costs else value, 6)
        rows.append((_name(mdp.state_names, state), number, _name(mdp.action_names, action)))
    width = max(len(state) for state, _, _ in rows)
    digits = max(15, *(1 + len(value) for _, value, _ in rows))
    return "\n".join(f"{s:>{width}} {value:>{digits}}  {action:>6}" for s, value, action in rows)


def _solved_states(solution: Solution) -> Array:
    every = np.arange(len(solution.values))
    return every if solution.covered is None else every[solution.covered]


def _name(names: Sequence[str] | None, number: int) -> str:
    return str(number) if names is None else names[number]


def path_as_text(plan: FloorPlan, path: Array) -> str:
    """Arrows on the map, from each cell of the path after the first to the next."""
    moves = [STEPS.index(tuple(step)) for step in np.diff(path[1:], axis=0).tolist()]
    return _arrows(plan, path[1:-1], np.array(moves, int))


def _arrows(plan: FloorPlan, places: Array, directions: Array) -> str:
    height, width = plan.grid.shape
    if height > TEXT_SHAPE[0] or width > TEXT_SHAPE[1]:
        return ""
    cells = plan.grid.cells.copy()
    cells[tuple(places.T)] = len(SYMBOLS) + directions
    lines = encode_rows(cells, SYMBOLS + ARROWS).splitlines()
    return "\n".join(" ".join(line) if width <= 40 else line for line in lines)


def save(
    path: Path, mdp: TabularMDP, plan: MazeMap | None, solution: Solution, gamma: float
) -> None:
    """As .csv or .npz. The states of a maze are given by position too.

    A state that the solution does not cover has no row in the first, and the action -1 in the
    second. Costs, if the model was given in them, stand beside the values.
    """
    if path.suffix.lower() == ".csv":
        states = _solved_states(solution)
        columns: dict[str, Iterable[object]] = {
            "state": [_name(mdp.state_names, s) for s in states]
        }
        if plan is not None:
            columns = {"row": plan.positions[states, 0], "column": plan.positions[states, 1]}
        columns["value"] = solution.values[states]
        if mdp.from_costs:
            columns["cost"] = 0 - solution.values[states]
        names = mdp.action_names if plan is None else DIRECTIONS
        columns["action"] = (_name(names, action) for action in solution.policy[states])
        rows = zip(*columns.values(), strict=True)
        write_csv(path, list(columns), (dict(zip(columns, row, strict=True)) for row in rows))
        return
    arrays: dict[str, ArrayLike] = {"values": solution.values, "policy": solution.policy}
    arrays |= {"format": FORMAT, "gamma": gamma, "error_bound": solution.error_bound}
    arrays |= {} if plan is None else {"positions": plan.positions}
    arrays |= {"costs": 0 - solution.values} if mdp.from_costs else {}
    if (covered := solution.covered) is not None:
        arrays |= {"covered": covered, "policy": np.where(covered, solution.policy, -1)}
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)
