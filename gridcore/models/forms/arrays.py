"""The array forms of an MDP, as pymdptoolbox and QuantEcon write them."""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, NoExactAnswer
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.models.forms.outcomes import place_stand_ins, require_room_for_rows
from gridcore.models.forms.rows import ENDS, Matrix, normalized_rows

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
) -> tuple[Matrix, Array, Array]:
    """As `from_tables`, from a row for each listed pair. The other pairs are forbidden."""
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
    pairs = states * n_actions
    pairs += actions
    if not (pairs[1:] > pairs[:-1]).all() and (counts := np.bincount(pairs)).max() > 1:
        state, action = divmod(int(counts.argmax()), n_actions)
        raise InputError(f"state {state}, action {action}: the pair is listed twice")
    rows = np.zeros((n_states, n_actions), np.int32)
    rows.reshape(-1)[pairs] = np.arange(len(pairs), dtype=np.int32)
    table = np.full(rows.shape, -np.inf)
    table.reshape(-1)[pairs] = paid
    return matrix, rows, table


def from_tables(
    transitions: ArrayLike, rewards: ArrayLike, order: str | None
) -> tuple[Matrix, Array, Array]:
    """A matrix of the transitions, and each `[state, action]`'s row in it and expected reward."""
    matrix, order = _by_row("transitions", transitions, order)
    rows, n_states = np.arange(matrix.shape[0], dtype=np.int32), matrix.shape[1]
    rows = rows.reshape(n_states, -1) if order == "sas" else rows.reshape(-1, n_states).T.copy()
    return matrix, rows, _expected_rewards(rewards, matrix, rows, order)


def _matrix(name: str, given: ArrayLike) -> Matrix:
    """A matrix of floats, which may share its arrays with `given`."""
    from scipy import sparse

    array = given if sparse.issparse(given) else numbers(name, given)
    if np.ndim(array) != 2:
        raise InputError(f"expected a matrix of {name}, not the shape {np.shape(array)}")
    if isinstance(array, np.ndarray):
        return array
    matrix = sparse.csr_array(array)
    if matrix.nnz and not 0 <= matrix.indices.min() <= matrix.indices.max() < matrix.shape[1]:
        raise InputError(f"a column of {name} lies outside the shape {matrix.shape}")
    entries = numbers(name, matrix.data)
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)


def model_arrays(
    matrix: Matrix, rows: Array, rewards: Array, terminal: ArrayLike | None = None
) -> tuple[tuple[Array, Array, Array, Array], Array | None]:
    """New `arrays` for a `TabularMDP`, and its `available`. Changes `rows` and `rewards`."""
    if terminal is not None:
        terminal = np.asarray(terminal)
        if terminal.shape != (len(rows),) or terminal.dtype != bool:
            raise InputError(f"terminal must be a mask of {len(rows)} booleans")
        rows[terminal] = ENDS
    available = place_stand_ins(rows, rewards)
    return (*normalized_rows(matrix, rows), rewards), available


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
    arrays, available = model_arrays(*from_tables(transitions, rewards, order))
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


def _by_row(name: str, given: ArrayLike, order: str | None) -> tuple[Matrix, str]:
    """A number for each transition, in a row for each state and action; and the rows' order."""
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
        return [sparse.csr_array(_matrix("numbers for each action", member)) for member in given]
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


def _expected_rewards(given: ArrayLike, transitions: Matrix, rows: Array, order: str) -> Array:
    """Rewards of the shape (S, A), from rewards by state, by state and action, or by transition."""
    from scipy import sparse

    shape = rows.shape
    if sparse.issparse(given) and np.shape(given) in (shape, shape[:1]):
        given = sparse.coo_array(given).toarray()
    is_sparse = sparse.issparse(given) or _sparse_blocks(given)
    if not is_sparse and (dense := numbers("rewards", given)).ndim != 3:
        if dense.shape not in (shape, shape[:1]):
            raise InputError(
                f"rewards must have the shape {shape} or {shape[:1]}, not {dense.shape}"
            )
        return np.broadcast_to(dense.reshape(len(rows), -1), shape).copy()
    by_transition, _ = _by_row("rewards", given, order)
    if by_transition.shape != transitions.shape:
        raise InputError("rewards for each transition must have the shape of the transitions")
    listed = sparse.coo_array(transitions)
    possible = listed.data != 0  # the reward of an impossible transition may be infinite
    sources, successors = listed.row[possible], listed.col[possible]
    paid = listed.data[possible] * by_transition[sources, successors]
    return np.bincount(sources, paid, rows.size)[rows]
