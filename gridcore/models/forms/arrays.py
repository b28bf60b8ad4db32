"""The array forms of an MDP, as pymdptoolbox and QuantEcon write them."""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, NoExactAnswer
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.models.forms.outcomes import normalized, require_room_for_rows, with_stand_ins

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@runtime_checkable
class DiscreteDP(Protocol):
    """QuantEcon's model. The indices are None unless it lists pairs of a state and an action."""

    R: Array
    Q: Array
    beta: float
    s_indices: Array | None
    a_indices: Array | None


@runtime_checkable
class ToolboxSolver(Protocol):
    """A solver of pymdptoolbox. Each keeps a tuple of a matrix for each action."""

    P: ArrayLike
    R: ArrayLike
    discount: float


@runtime_checkable
class FiniteHorizon(Protocol):
    """The solver for `N` steps. The last column of `V` is what each state pays after them."""

    N: int
    V: Array


def from_pairs(
    transitions: ArrayLike,
    rewards: ArrayLike,
    s_indices: ArrayLike | None,
    a_indices: ArrayLike | None,
) -> tuple["csr_array", Array]:
    """From a row for each listed pair to a row for each `s * A + a`, and rewards by (S, A)."""
    from scipy import sparse

    if s_indices is None or a_indices is None:
        raise InputError("s_indices and a_indices must be given together")
    states = numbers("s_indices", s_indices, np.int64)
    actions = numbers("a_indices", a_indices, np.int64)
    paid = numbers("rewards", rewards)
    matrix = _matrix("transitions", transitions)
    if not states.shape == actions.shape == paid.shape == matrix.shape[:1] or not len(states):
        raise InputError("transitions, rewards, s_indices and a_indices need a row for each pair")
    n_states, n_actions = matrix.shape[1], int(actions.max()) + 1
    if min(states.min(), actions.min()) < 0 or states.max() >= n_states:
        raise InputError(f"s_indices go from 0 to {n_states - 1}, and a_indices from 0")
    require_room_for_rows(n_states, n_actions, len(states))
    rows = states * n_actions + actions
    if (counts := np.bincount(rows)).max() > 1:
        state, action = divmod(int(counts.argmax()), n_actions)
        raise InputError(f"state {state}, action {action}: the pair is listed twice")
    table = np.full((n_states, n_actions), -np.inf)
    table[states, actions] = paid
    lengths = np.zeros(table.size + 1, np.int64)
    lengths[rows + 1] = np.diff(matrix.indptr)
    if (np.diff(rows) < 0).any():
        matrix = matrix[np.argsort(rows)]
    offsets = lengths.cumsum().astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data, matrix.indices, offsets), (table.size, n_states)), table


def _matrix(name: str, given: ArrayLike) -> "csr_array":
    """A matrix of floats, which may share its arrays with `given`."""
    from scipy import sparse

    array = given if sparse.issparse(given) else numbers(name, given)
    if np.ndim(array) != 2:
        raise InputError(f"expected a matrix of {name}, not the shape {np.shape(array)}")
    if not isinstance(array, np.ndarray):
        matrix = sparse.csr_array(array)
        if matrix.nnz and not 0 <= matrix.indices.min() <= matrix.indices.max() < matrix.shape[1]:
            raise InputError(f"a column of {name} lies outside the shape {matrix.shape}")
        entries = numbers(name, matrix.data)
        return sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)
    # SciPy's own conversion lists each entry's coordinates first, which takes several times longer.
    is_entry, index_type = array != 0, sparse.get_index_dtype(maxval=array.size)
    columns = np.broadcast_to(np.arange(array.shape[1], dtype=index_type), array.shape)[is_entry]
    offsets = np.append(0, is_entry.sum(axis=1).cumsum()).astype(index_type)
    return sparse.csr_array((array[is_entry], columns, offsets), array.shape)


def model_arrays(
    transitions: ArrayLike, rewards: ArrayLike, terminal: ArrayLike | None, order: str | None
) -> tuple[tuple[Array, Array, Array, Array], Array | None]:
    """New `arrays` for a `TabularMDP`, and its `available`, from the arguments of `from_arrays`."""
    from scipy import sparse

    matrix, order = _by_row("transitions", transitions, order)
    n_rows, n_states = matrix.shape
    n_actions = n_rows // n_states
    table = _expected_rewards(rewards, matrix, order)
    terminal = np.zeros(n_states, bool) if terminal is None else np.asarray(terminal)
    if terminal.shape != (n_states,) or terminal.dtype != bool:
        raise InputError(f"terminal must be a mask of {n_states} booleans")
    if terminal.any():  # their actions share one more row, which leads to the end
        matrix = sparse.block_diag([matrix, sparse.eye_array(1)], format="csr")
        matrix = matrix[np.where(np.repeat(terminal, n_actions), n_rows, np.arange(n_rows))]
    matrix, table, available = with_stand_ins(matrix, table)
    return (*normalized(matrix, n_actions), table), available


def toolbox_arrays(solver: ToolboxSolver) -> tuple[tuple[Array, Array, Array, Array], Array | None]:
    """As `model_arrays`. Raises `NoExactAnswer` if the solver maximises the average reward."""
    if hasattr(solver, "average_reward"):
        raise NoExactAnswer(
            f"{type(solver).__name__} maximises the average reward of a step, and these planners "
            "the total; for the total, pass the arrays (transitions, rewards) and a gamma"
        )
    transitions, rewards, order = solver.P, solver.R, None
    if isinstance(transitions, tuple):
        order, n_states = "ass", np.shape(transitions[0])[0]
        # `QLearning` keeps the rewards as they were given. The others keep them by action.
        if isinstance(rewards, tuple) and np.shape(rewards[0]) in ((n_states,), (1, n_states)):
            rewards = np.column_stack([np.ravel(vector) for vector in rewards])
    arrays, available = model_arrays(transitions, rewards, None, order)
    if not isinstance(solver, FiniteHorizon):
        return arrays, available
    if available is not None:
        available = np.vstack([available] * solver.N + [np.ones_like(available)])
    return _for_each_step(*arrays, solver.N, solver.V[:, -1]), available


def _for_each_step(
    offsets: Array, successors: Array, probabilities: Array, rewards: Array, steps: int, last: Array
) -> tuple[Array, Array, Array, Array]:
    """State `t * S + s` is state `s` after `t` steps. The last copy pays `last` and ends."""
    n_states, n_actions = rewards.shape
    checks.fits_memory("a copy of the model for each step", 64 * (steps + 1) * len(successors))
    lengths = np.append(np.tile(np.diff(offsets), steps), np.ones(rewards.size, int))
    onward = successors + n_states * np.arange(1, steps + 1)[:, None]
    return (
        np.append(0, lengths.cumsum()),
        np.append(onward, np.full(rewards.size, (steps + 1) * n_states)),
        np.append(np.tile(probabilities, steps), np.ones(rewards.size)),
        np.vstack([np.tile(rewards, (steps, 1)), np.repeat(last[:, None], n_actions, axis=1)]),
    )


def _by_row(name: str, given: ArrayLike, order: str | None) -> tuple["csr_array", str]:
    """A number for each transition, in a row for each `s * A + a`; and the order it came in."""
    from scipy import sparse

    if order is not None:
        checks.known("order", [order], ("sas", "ass"))
    if blocks := _sparse_blocks(given):
        if order == "sas" or {block.shape for block in blocks} != {(blocks[0].shape[1],) * 2}:
            raise InputError(f"a list of sparse {name} needs an (S, S) matrix for each action")
        matrix, order = sparse.vstack(blocks, format="csr"), "ass"
    elif sparse.issparse(given) and np.ndim(given) == 3:
        order = _order_of(name, np.shape(given), order)
        matrix = _matrix(name, sparse.coo_array(given).reshape(-1, np.shape(given)[-1]))
    elif sparse.issparse(given):
        matrix, order = _matrix(name, given), order or "sas"
    else:
        dense = numbers(name, given)
        order = _order_of(name, dense.shape, order)
        matrix = _matrix(name, dense.reshape(-1, dense.shape[2]))
    if 0 in matrix.shape or matrix.shape[0] % matrix.shape[1]:
        raise InputError(f"sparse {name} must have the shape (S * A, S), not {matrix.shape}")
    if order == "ass":
        matrix = matrix[np.arange(matrix.shape[0]).reshape(-1, matrix.shape[1]).T.reshape(-1)]
    return matrix, order


def _sparse_blocks(given: object) -> list["csr_array"]:
    """The matrices in an array of objects, or in a list with sparse ones; otherwise none."""
    from scipy import sparse

    if not isinstance(given, np.ndarray | list | tuple):
        return []
    is_objects = isinstance(given, np.ndarray)
    if isinstance(given, np.ndarray) and (given.dtype != object or given.ndim != 1):
        return []
    if (is_objects and all(map(np.ndim, given))) or any(map(sparse.issparse, given)):
        return [_matrix("numbers for each action", member) for member in given]
    return []


def _order_of(name: str, shape: tuple[int, ...], order: str | None) -> str:
    shapes = {"sas": "(S, A, S)", "ass": "(A, S, S)"}
    candidates = [order] if order else list(shapes)
    is_cube = len(shape) == 3 and 0 not in shape
    fitting = [way for way in candidates if is_cube and shape[way.index("s")] == shape[2]]
    if not fitting:
        expected = " or ".join(shapes[way] for way in candidates)
        raise InputError(f"{name} must have the shape {expected}, not {shape}")
    if len(fitting) == 2 and shape[2] > 1:
        raise InputError(
            f'{name} of the shape {shape} can be read in two ways: pass order="sas" for '
            '[state, action, next state], or order="ass" for [action, state, next state], '
            "to TabularMDP.from_arrays"
        )
    return fitting[0]


def _expected_rewards(given: ArrayLike, transitions: "csr_array", order: str) -> Array:
    """Rewards of the shape (S, A), from rewards by state, by state and action, or by transition."""
    from scipy import sparse

    n_rows, n_states = transitions.shape
    shape = (n_states, n_rows // n_states)
    if sparse.issparse(given) and np.shape(given) in (shape, shape[:1]):
        given = sparse.coo_array(given).toarray()
    is_sparse = sparse.issparse(given) or _sparse_blocks(given)
    if not is_sparse and (dense := numbers("rewards", given)).ndim != 3:
        if dense.shape not in (shape, shape[:1]):
            raise InputError(
                f"rewards must have the shape {shape} or {shape[:1]}, not {dense.shape}"
            )
        return np.broadcast_to(dense.reshape(n_states, -1), shape)
    by_transition, _ = _by_row("rewards", given, order)
    if by_transition.shape != transitions.shape:
        raise InputError("rewards for each transition must have the shape of the transitions")
    listed = transitions.tocoo()
    possible = listed.data != 0  # the reward of an impossible transition may be infinite
    rows, successors = listed.row[possible], listed.col[possible]
    paid = listed.data[possible] * by_transition[rows, successors]
    return np.bincount(rows, paid, n_rows).reshape(shape)
