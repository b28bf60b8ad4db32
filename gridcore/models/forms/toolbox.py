"""The problem that a solver of pymdptoolbox was given."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.models.forms.arrays import model_arrays


@runtime_checkable
class ToolboxSolver(Protocol):
    """Every solver keeps a tuple of a matrix for each action."""

    P: ArrayLike
    R: ArrayLike
    discount: float


@runtime_checkable
class FiniteHorizon(Protocol):
    """The solver for `N` steps. The last column of `V` is what each state pays after them."""

    N: int
    V: Array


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
