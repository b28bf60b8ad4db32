"""From a file in Cassandra's format to a model in sparse arrays."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.files.entries import ANY, require_few
from gridcore.models.files.grammar import Statements, rounding_allowance
from gridcore.models.files.notes import Notes, read_notes
from gridcore.models.files.percepts import with_percepts
from gridcore.models.files.unrolling import rolled_up
from gridcore.models.forms.outcomes import runs, without_forbidden
from gridcore.models.mdp import TabularMDP
from gridcore.models.mdp_checks import ROW_SUM_TOLERANCE
from gridcore.models.pomdp import TabularPOMDP

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def read_cassandra(lines: Iterable[str]) -> TabularMDP | TabularPOMDP:
    """A POMDP if the lines declare observations. Rewards are averaged over what may follow.

    Raises `InputError` if the lines are not a model, and `LimitError` if it is too large.
    """
    file = Statements(lines)
    notes, transitions = read_notes(file), _distributions(file, "T")
    if "observations" not in file.axes:
        return _mdp(file, notes, transitions, _expected_rewards(file, transitions, None))
    observations = _distributions(file, "O")
    mdp = _mdp(file, notes, transitions, _expected_rewards(file, transitions, observations))
    names = notes.names["observations"] or None
    plain = TabularPOMDP.from_mdp(mdp, observations[: mdp.rewards.size], percept_names=names)
    model = rolled_up(plain, notes.horizon, after_action=not notes.has_first_percept)
    return with_percepts(model, notes.percepts)


def _distributions(file: Statements, name: str) -> "csr_array":
    """The table T or O, in a row for each `s * A + a`. Rounded rows are scaled to sum to 1."""
    from scipy import sparse

    table = file.tables[name]
    n_actions, n_states, n_columns = table.shape
    cells, probabilities, errors = table.nonzero()
    rows = cells[:, 1] * n_actions + cells[:, 0]
    totals = np.bincount(rows, probabilities, n_states * n_actions)
    gaps = np.abs(totals - 1)
    allowed = rounding_allowance(np.bincount(rows, errors, len(totals)))
    if len(wrong := np.flatnonzero(gaps > allowed)):
        fault = f"the probabilities in {name} sum to {totals[wrong[0]]:.7g}, not to 1"
        raise _row_error(file, name, wrong[0], fault)
    # A row that was written in full stays as it is, to the last bit.
    totals[gaps <= ROW_SUM_TOLERANCE / 2] = 1
    shape = (len(totals), n_columns)
    return sparse.csr_array((probabilities / totals[rows], (rows, cells[:, 2])), shape=shape)


def _row_error(file: Statements, name: str, row: int, fault: str) -> InputError:
    states, actions = file.axes["states"], file.axes["actions"]
    state, action = divmod(int(row), actions.size)
    pair = f"{actions.name(action)}, {states.name(state)}"
    if (line := file.tables[name].last_line_of(action, state)) is None:
        return file.words.error(f"the file ends with no {name} entry for {pair}")
    return InputError(f"line {line}: {pair}: {fault}")


def _expected_rewards(
    file: Statements, transitions: "csr_array", observations: "csr_array | None"
) -> Array:
    table, n_actions = file.tables["R"], file.axes["actions"].size
    outcomes = transitions.tocoo()
    rows, successors, weights = outcomes.row, outcomes.col, outcomes.data
    seen = np.zeros(len(rows), np.int32)
    if observations is not None and (table.keys[:, 3] != ANY).any():
        sensed = successors * n_actions + rows % n_actions
        lengths = np.diff(observations.indptr)[sensed]
        require_few(int(lengths.sum()))
        owners, places = runs(observations.indptr[sensed], lengths)
        rows, successors, seen = rows[owners], successors[owners], observations.indices[places]
        weights = weights[owners] * observations.data[places]
    paid = table.values_at(np.c_[rows % n_actions, rows // n_actions, successors, seen])
    paid = 0 - paid if file.has_costs else paid
    if len(infinite := rows[paid == np.inf]):
        raise _row_error(file, "R", infinite[0], "the gain is infinite")
    firsts = np.searchsorted(rows, np.arange(outcomes.shape[0]))
    # A reward that is the same for every outcome is kept free of rounding.
    is_constant = np.minimum.reduceat(paid, firsts) == np.maximum.reduceat(paid, firsts)
    expected = np.where(is_constant, paid[firsts], np.bincount(rows, weights * paid))
    return expected.reshape(-1, n_actions)


def _mdp(file: Statements, notes: Notes, transitions: "csr_array", rewards: Array) -> TabularMDP:
    n_states, n_actions = rewards.shape
    start = notes.start
    if notes.has_end:
        n_states -= 1
        leaves = (transitions[-n_actions:].indices != n_states).any()
        if leaves or rewards[-1].any() or (start is not None and start[-1]):
            raise InputError(
                "the state that a note calls the end has a reward, is left, or is a start"
            )
    rewards.reshape(-1)[notes.forbidden] = -np.inf
    kept = transitions[: n_states * n_actions].tocoo()
    outcomes = without_forbidden(kept.row, kept.col, kept.data, rewards[:n_states])
    return TabularMDP(
        np.searchsorted(outcomes.rows, np.arange(n_states * n_actions + 1)),
        outcomes.successors,
        outcomes.probabilities,
        outcomes.rewards,
        available=outcomes.available,
        start_distribution=None if start is None else start[:n_states],
        discount=file.discount if notes.has_discount else None,
        from_costs=notes.from_costs,
        state_names=notes.names["states"][:n_states] or None,
        action_names=notes.names["actions"] or None,
    )
