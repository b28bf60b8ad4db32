"""Values or a search as a picture: on a map if the states are cells, and otherwise as a table."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from agents.planning import Solution, action_values
from gridcore import TabularMDP
from gridcore.drawing import Board, ColourScale, colours, compose, legend
from gridcore.jit import Array
from gridcore.wording import short_number
from peas.planning.solutions import bound_as_text, value_as_text
from peas.worlds.floor_plan import NO_ACTION, FloorPlan, MazeMap

MAX_COLUMNS, MAX_ROWS = 16, 8  # the states and actions of a table with numbers in it
LARGEST_WITH_ARROWS = 70  # the side of a map; on a larger one, only the route is drawn
# By a state's status in a search: unseen, on the frontier, expanded, on the path.
# The path is pale enough for the letters and names on it to be read.
_STATUS_COLOURS = np.array(
    [
        colours.FLOOR,
        colours.ORANGE,
        colours.pale(colours.SKY, 0.6),
        colours.pale(colours.BLUE, 0.75),
    ],
    np.uint8,
)
_SEARCH_KEY = "Gold: frontier. Pale blue: expanded. Dark blue: path."


def solution_frame(
    plan: MazeMap, mdp: TabularMDP, solution: Solution, gamma: float, hint: str = ""
) -> Array:
    """The picture of a solved maze."""
    caption = f"γ = {gamma:g} · error at most {bound_as_text(solution.error_bound)}"
    if plan.start is not None:
        caption = f"start value {value_as_text(solution.values[plan.start], 4)} · {caption}"
    q = route = None
    if solution.covered is not None:
        caption += " · blank cells are not solved"
    elif max(plan.grid.shape) > LARGEST_WITH_ARROWS:
        route = plan.route(solution.policy)
    else:
        q = action_values(mdp, solution.values, gamma)
        caption += "" if solution.converged else " · the action values look one step ahead"
    return plan.draw(caption + hint, solution.values, solution.policy, q, route)


def without_ties(policy: Array, q: Array) -> Array:
    """The policy, with no action in a state that has several which are all worth the same."""
    is_available = q > -np.inf
    is_best = np.isclose(q, q.max(axis=1, keepdims=True), rtol=1e-12, atol=0)
    all_tie = (is_best | ~is_available).all(axis=1) & (is_available.sum(axis=1) > 1)
    return np.where(all_tie, NO_ACTION, policy.astype(int))


def value_frame(
    plan: FloorPlan | None, values: Array, policy: Array, q: Array, scale: ColourScale, caption: str
) -> Array:
    """Values, policy and action values, each by the model's own numbers of states and actions."""
    if plan is not None:
        return plan.draw(caption, values, policy, q, scale=scale)
    choosing = np.flatnonzero(np.isfinite(values) & (policy != NO_ACTION)).tolist()
    if len(q) > MAX_COLUMNS or q.shape[1] > MAX_ROWS:
        board = Board(scale(_wrapped(values, np.nan)))
        if board.cell >= 16:
            for state in choosing:
                board.text(divmod(state, board.shape[1]), str(policy[state]), 0.5)
        title = f"Value (colour) and action of state {board.shape[1]} × row + column"
        return compose([board.panel(title)], caption, legend(scale))
    board = Board(scale(q.T), side=900, largest_cell=80)
    for (state, action), value in np.ndenumerate(q):
        board.text((action, state), short_number(value, 2) if np.isfinite(value) else "–", 0.25)
    for state in choosing:
        board.outline((policy[state], state), colours.INK)
    title = "Q by action (row) and state (column); the policy is framed"
    return compose([board.panel(title)], caption, legend(scale))


def search_frame(
    plan: FloorPlan | None, states: Sequence[object], cells: Array, status: Array, caption: str
) -> Array:
    """`status` is of the first of `states`. With a `plan`, `cells` holds each one's position."""
    if plan is None:
        padded = np.pad(status, (0, len(states) - len(status)))
        board = Board(_STATUS_COLOURS[_wrapped(padded, 0)])
        for number in range(len(status)) if board.cell >= 20 else ():
            board.text(divmod(number, board.shape[1]), str(states[number]), 0.3)
    else:
        seen = np.flatnonzero(status)
        board = plan.painted(cells[seen], _STATUS_COLOURS[status[seen]])
    return compose([board.panel(_SEARCH_KEY)], caption)


def png(frame: Array) -> bytes:
    """The contents of a PNG file."""
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "PNG")
    return file.getvalue()


def _wrapped(entries: Array, filler: float) -> Array:
    """The entries in the rows of a square."""
    width = math.ceil(math.sqrt(len(entries)))
    return np.pad(entries, (0, -len(entries) % width), constant_values=filler).reshape(-1, width)
