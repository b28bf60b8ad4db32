"""An MDP as parallel lists of outcomes, and how those become the arrays of a `TabularMDP`."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.models.mdp_checks import check_reward_shape, row_error

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEGATIVE = "a probability is negative or NaN"
MAX_STAND_INS = 50_000_000


class OutcomeLists(NamedTuple):
    """The arguments of `TabularMDP.from_outcomes`."""

    rows: Array
    successors: Array
    probabilities: Array
    rewards: Array
    start: ArrayLike | None = None
    available: Array | None = None
    discount: float | None = None


def merge_outcomes(
    rows: ArrayLike, successors: ArrayLike, probabilities: ArrayLike, rewards: ArrayLike
) -> tuple[Array, Array, Array, Array]:
    """New arrays for a `TabularMDP`. A row that sums to 1 within 1e-6 is scaled to sum to 1."""
    from scipy import sparse

    rewards = numbers("rewards", rewards, copy=True)
    check_reward_shape(rewards)
    n_states, n_actions = rewards.shape
    rows, successors = numbers("rows", rows, np.int64), numbers("successors", successors, np.int64)
    probabilities = numbers("probabilities", probabilities)
    if not rows.shape == successors.shape == probabilities.shape == (rows.size,):
        raise InputError("rows, successors and probabilities must be lists of the same length")
    if ((rows < 0) | (rows >= rewards.size)).any():
        raise InputError(f"rows go from 0 to {rewards.size - 1}, one for each state and action")
    for bad_rows, fault in (
        (rows[~(probabilities >= 0)], _NEGATIVE),
        (rows[(successors < 0) | (successors > n_states)], "a successor is not a state"),
    ):
        if len(bad_rows):
            raise row_error(bad_rows[0], n_actions, fault)
    matrix = sparse.csr_array((probabilities, (rows, successors)), (rewards.size, n_states + 1))
    return *normalized(matrix, n_actions), rewards


def normalized(matrix: "csr_array", n_actions: int) -> tuple[Array, Array, Array]:
    """Offsets, successors and probabilities, made in place from a row for each `s * A + a`."""
    matrix.sum_duplicates()
    if not (least := matrix.data.min(initial=1)) >= 0:
        row = matrix.indptr.searchsorted((matrix.data >= 0).argmin(), "right") - 1
        raise row_error(row, n_actions, _NEGATIVE)
    if least == 0:
        matrix.eliminate_zeros()
    totals = matrix @ np.ones(matrix.shape[1])
    if len(wrong := np.flatnonzero(np.abs(totals - 1) > 1e-6)):
        fault = f"the probabilities do not sum to 1, but to {totals[wrong[0]]:.9g}"
        raise row_error(wrong[0], n_actions, fault)
    matrix.data /= np.repeat(totals, np.diff(matrix.indptr))
    return matrix.indptr, matrix.indices, matrix.data


def require_room_for_rows(n_states: int, n_actions: int, n_listed: int) -> None:
    """Raise `LimitError` unless `n_listed` pairs can be filled up to a row for each `s * A + a`."""
    if (missing := n_states * n_actions - n_listed) > MAX_STAND_INS:
        raise LimitError(
            f"each of the {n_states:,} states needs a row for all {n_actions:,} actions, and the "
            f"{missing:,} rows for actions that a state lacks are over the limit of "
            f"{MAX_STAND_INS:,}; split a choice among many actions into several steps"
        )
    # Filling in a row and solving with it was measured at 150 bytes.
    checks.fits_memory("a row for each state and action", 64 * n_listed + 160 * missing)


def listed_outcomes(
    rows: Array, successors: Array, probabilities: Array, rewards: Array, terminal: Array
) -> OutcomeLists:
    """Every action of a `terminal` state ends the episode, and a reward of -inf forbids one."""
    from scipy import sparse

    ending = np.flatnonzero(np.repeat(terminal, rewards.shape[1]))
    rows, available = np.append(rows, ending), None
    successors = np.append(successors, np.full(len(ending), len(rewards)))
    probabilities = np.append(probabilities, np.ones(len(ending)))
    if (rewards == -np.inf).any():
        # The outcomes are not yet checked, so a column stands for a place in the lists.
        places = rows, np.arange(len(rows))
        lists = sparse.csr_array((probabilities, places), (rewards.size, len(rows)))
        lists, rewards, available = with_stand_ins(lists, rewards)
        rows, successors, probabilities = lists.tocoo().row, successors[lists.indices], lists.data
    return OutcomeLists(rows, successors, probabilities, rewards, None, available)


def with_stand_ins(matrix: "csr_array", rewards: Array) -> tuple["csr_array", Array, Array | None]:
    """New copies, in which each action whose reward is -inf repeats its state's first other one.

    `matrix` has a row for each `s * A + a`. The last result is `TabularMDP.available`.
    """
    rows, rewards = np.arange(rewards.size).reshape(rewards.shape), rewards.copy()
    available = place_stand_ins(rows, rewards)
    checks.fits_memory("the model's transitions", 32 * int(np.diff(matrix.indptr)[rows].sum()))
    return matrix[rows.reshape(-1)], rewards, available


def place_stand_ins(rows: Array, rewards: Array) -> Array | None:
    """As `with_stand_ins`, in place, where `rows[s, a]` is the number of a row in some matrix."""
    forbidden = rewards == -np.inf
    if not forbidden.any():
        return None
    firsts = np.arange(len(rows)), forbidden.argmin(axis=1)
    if len(actionless := np.flatnonzero(forbidden[firsts])):
        raise InputError(f"state {actionless[0]}: every action is forbidden by a reward of -inf")
    require_room_for_rows(len(rows), rows.shape[1], rows.size - int(np.count_nonzero(forbidden)))
    for table in (rows, rewards):
        np.copyto(table, table[firsts][:, None], where=forbidden)
    return ~forbidden
