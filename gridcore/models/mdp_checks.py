"""The checks that a `TabularMDP` makes on its parts. Each raises `InputError` for a bad one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.frozen import numbers, read_only
from gridcore.jit import Array, kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

ROW_SUM_TOLERANCE = 1e-12
"""How far from 1 the probabilities of one state and action may sum in a `TabularMDP`."""

_FAULTS = {
    1: "it has no outcomes",
    2: "a successor is not a state",
    3: "a probability is not above 0",
    4: "the probabilities do not sum to 1",
    5: "the reward is not a finite number",
}


def check_arrays(offsets: Array, successors: Array, probabilities: Array, rewards: Array) -> None:
    """Each state and action must have a finite reward and a distribution over the successors."""
    check_reward_shape(rewards)
    if successors.size >= 2**31:
        raise LimitError("an MDP can hold at most 2^31 transitions")
    if (
        offsets.shape != (rewards.size + 1,)
        or offsets[0] != 0
        or not successors.shape == probabilities.shape == (offsets[-1],)
    ):
        raise InputError("offsets must mark off one row of outcomes for each state and action")
    row, fault = _first_fault(offsets, successors, probabilities, rewards)
    if fault:
        raise row_error(row, rewards.shape[1], _FAULTS[fault])


def check_reward_shape(rewards: Array) -> None:
    if rewards.ndim != 2 or rewards.size == 0:
        raise InputError("rewards must have the shape (states, actions), one or more of each")


def checked_start(
    start: int | None, distribution: ArrayLike | None, n_states: int
) -> tuple[int | None, Array | None]:
    """The start state and the start distribution, of which at most one is not None."""
    if start is not None:
        start = checks.integer("start", start, most=n_states - 1)
    if distribution is None:
        return start, None
    weights = numbers("start_distribution", distribution, copy=True)
    if not is_distribution(weights, n_states):
        raise InputError(f"a start distribution is {n_states} probabilities that sum to 1")
    if abs(weights.sum() - 1) > ROW_SUM_TOLERANCE:
        weights /= weights.sum()
    states = np.flatnonzero(weights)
    only = states.item() if len(states) == 1 else None
    if start not in (None, only):
        raise InputError("start and start_distribution disagree: set one of them to None")
    return only, read_only(weights) if only is None else None


def checked_available(given: ArrayLike, matrix: "csr_array", rewards: Array) -> Array | None:
    """A read-only mask of the available actions, or None if every state has every action."""
    available = numbers("available", given, bool, copy=True)
    if available.shape != rewards.shape or not available.any(axis=1).all():
        raise InputError("available must mark one or more actions in each state")
    states, actions = np.nonzero(~available)
    rows = states * rewards.shape[1] + actions
    originals = states * rewards.shape[1] + available.argmax(axis=1)[states]
    same_rewards = np.array_equal(rewards.flat[rows], rewards.flat[originals])
    if not same_rewards or (matrix[rows] != matrix[originals]).nnz:
        raise InputError("an unavailable action must repeat its state's first available one")
    return read_only(available) if len(rows) else None


def checked_names(what: str, given: Iterable[object], count: int) -> tuple[str, ...]:
    """`count` different names, as strings."""
    names = tuple(map(str, given)) if np.iterable(given) else ()
    if not len(names) == len(set(names)) == count:
        raise InputError(f"{what} must be {count} different names")
    return names


def is_distribution(weights: Array, size: int) -> bool:
    """Whether these are `size` probabilities that sum to 1 within 1e-6."""
    return weights.shape == (size,) and bool(weights.min() >= 0 and abs(weights.sum() - 1) <= 1e-6)


def row_error(row: int | np.integer, n_actions: int, fault: str) -> InputError:
    """The error for a fault in the row `s * A + a`, naming its state and action."""
    return InputError(f"state {row // n_actions}, action {row % n_actions}: {fault}")


@kernel
def _first_fault(
    offsets: Array, successors: Array, probabilities: Array, rewards: Array
) -> tuple[int, int]:
    """The first bad row and its key in `_FAULTS`, or (0, 0) if all rows are valid."""
    flat_rewards = rewards.reshape(-1)
    for row in range(rewards.size):
        if not offsets[row] < offsets[row + 1] <= len(successors):
            return row, 1
        total = 0.0
        for k in range(np.uint32(offsets[row]), np.uint32(offsets[row + 1])):
            if not 0 <= successors[k] <= len(rewards):
                return row, 2
            if not probabilities[k] > 0:
                return row, 3
            total += probabilities[k]
        if not abs(total - 1) <= ROW_SUM_TOLERANCE:
            return row, 4
        if not np.isfinite(flat_rewards[row]):
            return row, 5
    return 0, 0
