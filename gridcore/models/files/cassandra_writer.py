"""A model as text in Cassandra's format.

The format has no endings and no forbidden actions. The end is written as one more state, which is
never left, and a forbidden action as a copy of an available one, so any program finds the same
values. Only what every reader takes is used: SARSOP ignores `values: cost`, and pomdp-solve allows
few names, and an MDP only one start state. Notes, which are comments, give our reader the rest.
"""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gridcore.errors import LimitError
from gridcore.models.files.entries import require_few
from gridcore.models.files.grammar import MAX_OBSERVATIONS, MAX_PAIRS
from gridcore.models.files.percepts import percepts_as_json
from gridcore.models.files.unrolling import unrolled
from gridcore.models.files.words import KEYWORDS, NOTE, NOTES_FORMAT
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NAME = re.compile("[A-Za-z][A-Za-z0-9_-]*")
_RESERVED = {*KEYWORDS, "reward", "cost", "include", "exclude", "uniform", "identity", "reset"}


def cassandra_lines(model: TabularMDP | TabularPOMDP) -> Iterator[str]:
    """Raises `InputError` if the format cannot hold the model, and `LimitError` past a limit."""
    yield f"{NOTE} format {NOTES_FORMAT}"
    yield from _mdp_lines(model) if isinstance(model, TabularMDP) else _pomdp_lines(model)


def _pomdp_lines(pomdp: TabularPOMDP) -> Iterator[str]:
    plain = unrolled(pomdp)
    mdp, sensing = plain.mdp, plain.percept_chances
    require_few(sensing.nnz)
    if sensing.shape[1] > MAX_OBSERVATIONS:
        raise LimitError(f"the percepts are over the limit of {MAX_OBSERVATIONS:,}; write an .npz")
    if pomdp.horizon is not None:
        yield f"# The states are repeated for each number of steps taken, 0 to {pomdp.horizon}."
        yield f"{NOTE} steps {pomdp.horizon}"
    if not pomdp.after_action:
        yield "# The first action only draws the first state and its percept. To make up for that"
        yield "# step, the rewards are divided by the discount."
        yield f"{NOTE} first percept"
    for number, text in enumerate(percepts_as_json(pomdp), start=-1):
        yield f"{NOTE} percepts {text}" if number < 0 else f"{NOTE} percept {number} {text}"
    yield from _mdp_lines(mdp, _declaration("observations", plain.percept_names, sensing.shape[1]))
    for row in range(0, mdp.rewards.size, 1 if pomdp.after_action else mdp.n_actions):
        state, action = divmod(row, mdp.n_actions)
        for percept, p in _outcomes(sensing, row):
            yield f"O: {action if pomdp.after_action else '*'} : {state} : {percept} {p}"
    if (mdp.successors == mdp.end).any():
        yield f"O: * : {mdp.end} : 0 1.0"  # nothing depends on what is seen after the end


def _mdp_lines(mdp: TabularMDP, observations: Sequence[str] = ()) -> Iterator[str]:
    matrix = mdp.matrix
    matrix.sum_duplicates()  # in the file, a repeated outcome would replace the earlier one
    has_end = bool((matrix.indices == mdp.end).any())
    if (mdp.n_states + has_end) * mdp.n_actions > MAX_PAIRS:
        raise LimitError(f"states × actions is over the limit of {MAX_PAIRS:,}; write an .npz")
    require_few(matrix.nnz + mdp.n_actions)
    yield from _head(mdp, has_end, observations)
    outcomes, rewards = "* : *" if observations else "*", mdp.rewards
    for row in range(mdp.rewards.size):
        state, action = divmod(row, mdp.n_actions)
        if mdp.available is not None and not mdp.available[state, action]:
            yield f"{NOTE} forbid {action} {state}"
        for successor, p in _outcomes(matrix, row):
            yield f"T: {action} : {state} : {successor} {p}"
        if reward := rewards.item(row):
            yield f"R: {action} : {state} : {outcomes} {_decimal(reward)}"
    if has_end:
        yield f"T: * : {mdp.end} : {mdp.end} 1.0"


def _outcomes(matrix: "csr_array", row: int) -> Iterator[tuple[int, str]]:
    own = slice(matrix.indptr[row], matrix.indptr[row + 1])
    for column, p in zip(matrix.indices[own].tolist(), matrix.data[own].tolist(), strict=True):
        yield column, _decimal(min(p, 1.0))


def _head(mdp: TabularMDP, has_end: bool, observations: Sequence[str]) -> Iterator[str]:
    if mdp.discount is None:
        yield f"{NOTE} no discount"
    yield f"discount: {_decimal(1.0 if mdp.discount is None else mdp.discount)}"
    if mdp.from_costs:
        yield "# The model has costs, which are written as negative rewards."
        yield f"{NOTE} costs"
    yield "values: reward"
    names = mdp.state_names
    if has_end:
        yield f"{NOTE} end {mdp.end}"
        if names is not None:
            names = [*names, "end" if "end" not in names else max(names, key=len) + "-end"]
    yield from _declaration("states", names, mdp.n_states + has_end)
    yield from _declaration("actions", mdp.action_names, mdp.n_actions)
    yield from observations
    start = np.zeros(mdp.n_states + has_end)
    states, weights = mdp.start_states, mdp.start_distribution
    start[states] = 1 if weights is None else weights[states]
    if observations:
        yield "start: " + " ".join(map(_decimal, start.tolist()))
    elif mdp.start is not None:
        yield f"start: {mdp.start}"
    elif weights is None:
        yield f"{NOTE} no start"
    else:
        yield from (f"{NOTE} start {state} {_decimal(start[state])}" for state in states)


def _declaration(kind: str, names: Sequence[str] | None, count: int) -> list[str]:
    """The names, if the format allows them all. Otherwise the count, and a note for each name."""
    if names and all(map(_NAME.fullmatch, names)) and _RESERVED.isdisjoint(names):
        return [f"{kind}: {' '.join(names)}"]
    texts = (json.dumps(name).replace(" ", r"\u0020") for name in names or ())
    return [f"{kind}: {count}", *(f"{NOTE} name {kind} {k} {text}" for k, text in enumerate(texts))]


@functools.lru_cache(4096)
def _decimal(number: float) -> str:
    """Every digit that is needed, and no exponent, which some programs do not read."""
    return np.format_float_positional(number, trim="0")
