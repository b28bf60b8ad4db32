"""A component of one state: one backup solves it, and its rounding is added to the error."""

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.components.part import LARGEST, MOST_REPEATS, UNDERFLOW, Problem
from agents.planning.precision.double_double import two_sum
from gridcore.jit import Array, lean_kernel
from gridcore.models.graph import outcomes_of

# Each step adds this share of the value to the error, so that of tied actions the one with the
# least error ends the episode soon.
_STEP_PENALTY = EPSILON / 1e6


@lean_kernel
def solve_states(problem: Problem, members: Array, bounds: Array, first: int) -> tuple[int, int]:
    """Solve components from `first` on, up to one that is larger or fails.

    Returns its index, and the number of backups.
    """
    for index in range(first, len(bounds) - 1):
        if bounds[index + 1] - bounds[index] > 1 or not _solve(problem, members[bounds[index]]):
            return index, index - first
    return len(bounds) - 1, len(bounds) - 1 - first


@lean_kernel
def _solve(problem: Problem, state: int) -> bool:
    """Returns False if a number is too large, or a reward can be collected for ever."""
    best = chosen = -np.inf
    above = 0.0  # how far the optimum can be above `best`
    chosen_error = chosen_penalty = 0.0
    stay = -1
    for action in range(problem.rewards.shape[1]):
        if not problem.available[state, action]:
            continue
        value, error, leaving = _action_value(problem, state, action)
        if leaving == 0 and value > 0:
            return False
        if leaving == 0 or value == -np.inf:
            stay = action if value == 0 else stay
            continue
        if not abs(value) + error < LARGEST:
            return False
        above = max(above - max(value - best, 0.0), error - max(best - value, 0.0))
        best = max(best, value)
        penalty = error + EPSILON * abs(value) * min(1 / leaving - 1, MOST_REPEATS)
        if value - chosen > penalty - chosen_penalty:
            chosen, chosen_error, chosen_penalty = value, error, penalty
            problem.policy[state] = action
    if stay >= 0 and best < 0:
        above = max(above + best, 0.0)
        best, chosen, chosen_error, problem.policy[state] = 0.0, 0.0, 0.0, stay
    below = best - chosen + chosen_error if best > -np.inf else 0.0
    problem.values[state], problem.errors[state] = best, max(above, below) * (1 + 4 * EPSILON)
    return True


@lean_kernel
def _action_value(problem: Problem, state: int, action: int) -> tuple[float, float, float]:
    """The value of repeating an action until the state is left, its error, and the chance to leave.

    If that chance is 0, the value is the reward. Summing the differences from one successor's value
    keeps rounding small beside large values.
    """
    total, base = problem.rewards[state, action], 0.0
    size, error, leaving, terms = abs(total), 0.0, 0.0, 3
    for k in outcomes_of(problem.offsets, state * problem.rewards.shape[1] + action):
        after, probability = np.uint32(problem.successors[k]), problem.probabilities[k]
        if after != state:
            base = base if leaving else problem.values[after]
            term = probability * (problem.values[after] - base)
            total, size = total + term, size + abs(term)
            error += probability * problem.errors[after]
            leaving, terms = leaving + probability, terms + 1
    if not size < np.inf:  # it can lead to a dead end
        return -np.inf, 0.0, leaving
    if leaving == 0:
        return total, 0.0, 0.0
    value, lost = two_sum(base, total / leaving)
    error = (error + terms * EPSILON * (size + error) + UNDERFLOW) / leaving + abs(lost)
    return value, error + _STEP_PENALTY * abs(value), leaving
