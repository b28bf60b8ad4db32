"""The bounds that the search begins with, each a table by state and action.

Below lies the value of a *blind* policy, which repeats one action. Above lies Hauskrecht's *fast
informed bound*, the value for an agent that is told each state one step late. It is approached
from the value for an agent that sees the state, which is found however little time there is.
"""

from collections.abc import Callable

import numpy as np

from agents.planning.point_based.belief_space import BeliefSpace
from agents.planning.point_based.budget import Budget
from gridcore import checks
from gridcore.errors import LimitError
from gridcore.jit import Array, kernel

MAX_SWEEPS = 100_000
MAX_TABLE = 100_000_000  # steps × states × actions
BATCH = 10_000_000  # multiplications between two looks at the clock
TIME_SHARE = 0.25  # of the time that is left, for each of the two bounds


def trivial_bounds(space: BeliefSpace) -> tuple[float, float]:
    """The worst reward at every step, and the best."""
    worst, best = space.rewards.min(initial=0), space.rewards.max(initial=0)
    return float(worst * space.steps), float(best * space.steps)


def stationary_bounds(
    space: BeliefSpace, tol: float, margin: float, budget: Budget
) -> tuple[Array, Array]:
    """Tables of the shape (1, S, A). They are bounds after every backup, so it can stop early."""
    worst, best = trivial_bounds(space)
    observed = np.fmin(space.observed_values(space.rewards, margin or tol), best)
    lower, upper = np.full(space.rewards.shape, worst), _look_ahead(space, observed)
    small, must_stop = tol / space.steps / 10, budget.share(TIME_SHARE)
    for _ in range(MAX_SWEEPS):
        if _blind_sweep(space, lower, lower) <= small or must_stop():
            break
    must_stop = budget.share(TIME_SHARE)
    for _ in range(MAX_SWEEPS):
        if _informed_sweep(space, upper, upper, must_stop) <= small:
            break
    return lower[None], upper[None]


def staged_bounds(space: BeliefSpace, horizon: int, budget: Budget) -> tuple[Array, Array]:
    """Tables by the number of steps taken, from 0 to `horizon`."""
    if (size := (horizon + 1) * space.rewards.size) > MAX_TABLE:
        raise LimitError(
            f"steps × states × actions is {size:,}, over the limit of {MAX_TABLE:,}; use a "
            "discount in place of the step limit"
        )
    checks.fits_memory("the bounds", 16 * size)
    lower, upper = (np.zeros((horizon + 1, *space.rewards.shape)) for _ in range(2))
    for step in reversed(range(horizon)):
        _blind_sweep(space, lower[step + 1], lower[step])
        upper[step] = _look_ahead(space, upper[step + 1].max(axis=1))
    must_stop = budget.share(2 * TIME_SHARE)
    for step in reversed(range(horizon)):
        _informed_sweep(space, upper[step + 1], upper[step], must_stop)
    return lower, upper


def _look_ahead(space: BeliefSpace, values: Array) -> Array:
    return space.rewards + space.gamma * (space.matrix @ values).reshape(space.rewards.shape)


def _blind_sweep(space: BeliefSpace, later: Array, values: Array) -> float:
    return _blind(*space.transitions, space.rewards, space.gamma, later, values)


def _informed_sweep(
    space: BeliefSpace, later: Array, values: Array, must_stop: Callable[[], bool]
) -> float:
    model = (*space.transitions, *space.sensing, space.rewards, space.n_percepts, space.gamma)
    rows_left, largest = values.size, 0.0
    while rows_left and not must_stop():
        rows_left, change = _informed(*model, later, values, rows_left)
        largest = max(largest, change)
    return largest


@kernel
def _blind(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    gamma: float,
    later: Array,
    values: Array,
) -> float:
    """One backup of `later` into `values`, which may be the same. Returns the largest change."""
    (n_states, n_actions), change = rewards.shape, 0.0
    for state in range(n_states - 1, -1, -1):
        for action in range(n_actions):
            row, future = state * n_actions + action, 0.0
            for k in range(offsets[row], offsets[row + 1]):
                future += probabilities[k] * later[successors[k], action]
            value = rewards[state, action] + gamma * future
            change = max(change, abs(value - values[state, action]))
            values[state, action] = value
    return change


@kernel
def _informed(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    percept_offsets: Array,
    percepts: Array,
    likelihoods: Array,
    rewards: Array,
    n_percepts: int,
    gamma: float,
    later: Array,
    values: Array,
    row: int,
) -> tuple[int, float]:
    """As `_blind`, but the next action is the best one for this state and the next percept.

    It lowers one batch of the rows before `row`. Returns how many are left, and the largest change.
    """
    n_actions, change, work = rewards.shape[1], 0.0, 0
    sums = np.zeros((n_percepts, n_actions))
    seen, seen_in = np.empty(n_percepts, np.int64), np.full(n_percepts, -1)
    while row > 0 and work < BATCH:
        row, n_seen, future = row - 1, 0, 0.0
        state, action = divmod(row, n_actions)
        for k in range(offsets[row], offsets[row + 1]):
            sensed = successors[k] * n_actions + action
            work += (percept_offsets[sensed + 1] - percept_offsets[sensed]) * n_actions
            for j in range(percept_offsets[sensed], percept_offsets[sensed + 1]):
                percept, joint = percepts[j], probabilities[k] * likelihoods[j]
                if seen_in[percept] != row:
                    seen_in[percept], seen[n_seen] = row, percept
                    n_seen += 1
                for following in range(n_actions):
                    sums[percept, following] += joint * later[successors[k], following]
        for i in range(n_seen):
            best = -np.inf
            for following in range(n_actions):
                best = max(best, sums[seen[i], following])
                sums[seen[i], following] = 0
            future += best
        value = min(rewards[state, action] + gamma * future, values[state, action])
        change = max(change, values[state, action] - value)
        values[state, action] = value
    return row, change
