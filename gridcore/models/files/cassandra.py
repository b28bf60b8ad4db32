"""From a file in Cassandra's format to a model in sparse arrays.

*Notes* are the comments in which `save_model` says what the format, or its other readers, cannot.
The format 1 has the notes `no start`, `no discount`, `end`, `forbid`, `steps`, `first percept`,
`percepts` and `percept`. The format 2 adds `format`, `costs`, `start` and `name`.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.files.entries import ANY, require_few, runs
from gridcore.models.files.grammar import Statements, rounding_allowance
from gridcore.models.files.percepts import with_percepts
from gridcore.models.files.unrolling import rolled_up
from gridcore.models.files.words import NOTES_FORMAT, number_in
from gridcore.models.forms.outcomes import with_stand_ins
from gridcore.models.mdp import TabularMDP
from gridcore.models.mdp_checks import ROW_SUM_TOLERANCE
from gridcore.models.pomdp import TabularPOMDP

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass
class Notes:
    """The facts about a model that notes can change. Without a note, they are as the file says."""

    start: Array | None
    names: dict[str, list[str]]  # of the states, the actions and the observations
    from_costs: bool
    has_end: bool = False  # whether the last state stands for the end of the episode
    has_discount: bool = True
    forbidden: list[int] = field(default_factory=list)  # rows
    horizon: int | None = None
    has_first_percept: bool = False
    percepts: list[str] = field(default_factory=list)  # as JSON, after their space


def read_cassandra(lines: Iterable[str]) -> TabularMDP | TabularPOMDP:
    """A POMDP if the lines declare observations. Rewards are averaged over what may follow.

    Raises `InputError` if the lines are not a model, and `LimitError` if it is too large.
    """
    file = Statements(lines)
    notes, transitions = _notes(file), _distributions(file, "T")
    if "observations" not in file.axes:
        return _mdp(file, notes, transitions, _expected_rewards(file, transitions, None))
    observations = _distributions(file, "O")
    mdp = _mdp(file, notes, transitions, _expected_rewards(file, transitions, observations))
    names = notes.names["observations"] or None
    plain = TabularPOMDP.from_mdp(mdp, observations[: mdp.rewards.size], percept_names=names)
    model = rolled_up(plain, notes.horizon, after_action=not notes.has_first_percept)
    return with_percepts(model, notes.percepts)


def _notes(file: Statements) -> Notes:
    """Raises `InputError` for a note that does not fit the model, or is of a later format."""
    states, actions = file.axes["states"], file.axes["actions"]
    start = np.full(states.size, 1 / states.size) if file.start is None else file.start
    names = {kind: list(axis.numbers) for kind, axis in file.axes.items()}
    notes, noted_start = Notes(start, names, file.has_costs), np.zeros(states.size)
    is_pomdp = "observations" in file.axes
    for line, words in file.words.notes:
        if words[:1] == ["format"] and number_in(words[-1]) > NOTES_FORMAT:
            raise InputError(
                f"it has the format {words[-1]}, which needs a later release of peas-gym"
            )
        try:
            match words:
                case ["format", version] if version.isdecimal():
                    pass
                case ["costs"]:
                    notes.from_costs = True
                case ["no", "start"]:
                    notes.start = file.start
                case ["start", state, probability] if file.start is None:
                    noted_start[states.index(state)] = float(probability)
                    notes.start = noted_start
                case ["no", "discount"]:
                    notes.has_discount = file.discount != 1
                case ["name", kind, number, text] if int(number) == len(names[kind]):
                    names[kind].append(json.loads(text))
                case ["end", last] if states.index(last) == states.size - 1 > 0:
                    notes.has_end = True
                case ["forbid", action, state]:
                    row = states.index(state) * actions.size + actions.index(action)
                    notes.forbidden.append(row)
                case ["steps", count] if is_pomdp and count.isdecimal() and len(count) < 10:
                    notes.horizon = int(count)
                case ["first", "percept"] if is_pomdp:
                    notes.has_first_percept = True
                case ["percepts", text] | ["percept", _, text] if is_pomdp:
                    notes.percepts.append(text)
                case _:
                    raise ValueError(words)
        except (ValueError, LookupError, RecursionError):
            raise InputError(f"line {line}: this note does not fit the model; delete it") from None
    return notes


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
    matrix, rewards, available = with_stand_ins(transitions, rewards[:n_states])
    return TabularMDP(
        matrix.indptr,
        matrix.indices,
        matrix.data,
        rewards,
        available=available,
        start_distribution=None if start is None else start[:n_states],
        discount=file.discount if notes.has_discount else None,
        from_costs=notes.from_costs,
        state_names=notes.names["states"][:n_states] or None,
        action_names=notes.names["actions"] or None,
    )
