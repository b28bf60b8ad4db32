"""A step that asks the planning methods, for a maze in which they are overridden."""

import numpy as np

from gridcore.errors import InputError
from gridcore.jit import Record
from gridcore.maps.cells import GOAL
from gridcore.models.forms.methods import PlanningMethods
from gridcore.models.mdp_checks import ROW_SUM_TOLERANCE
from gridcore.rng import choose, thresholds_of
from gym_kuimaze.maze import Maze
from gym_kuimaze.rules import BUMPED
from gym_kuimaze.states import Action, State


def step_by_methods(
    problem: PlanningMethods, maze: Maze, walker: Record, action: int
) -> tuple[float, bool]:
    """As `rules.step`. Returns the reward, and whether the episode has terminated."""
    number = int(walker["state"])
    state = maze.states[number]
    after = None if problem.is_terminal(state) else _next_state(problem, state, action, walker)
    if after is not None:
        walker["state"] = maze.number_of(after)
    bump = after is not None and walker["state"] == number
    walker["last_move"] = action + BUMPED * bump
    walker["bumps"] += bump
    walker["is_success"] = after is None and maze.roles[number] == GOAL
    walker["steps"] += 1
    return float(problem.get_reward(state)), after is None


def _next_state(problem: PlanningMethods, state: State, action: int, walker: Record) -> object:
    """An action that the state lacks does what its first action does, as in the model."""
    available = [one for one in Action if one in list(problem.get_actions(state))]
    if not available:
        raise InputError(f"{state!r} is not terminal and has no actions")
    taken = Action(action) if action in available else available[0]
    outcomes = list(problem.get_next_states_and_probs(state, taken))
    probabilities = np.array([probability for _, probability in outcomes], float)
    if not ((probabilities >= 0).all() and abs(probabilities.sum() - 1) <= ROW_SUM_TOLERANCE):
        raise InputError(
            f"get_next_states_and_probs({state!r}, {taken!r}) gives the probabilities "
            f"{probabilities.tolist()}, which must be 0 or more and sum to 1"
        )
    return outcomes[choose(walker, thresholds_of(probabilities))][0]
