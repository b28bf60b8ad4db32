"""Calling anyone's planner, and reading what it returns."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from gridcore import TabularMDP
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.by_state import policy_array, value_array

# `planner(mdp, gamma)`. It is also given `tol`, `start_values` and `callback` if it names them.
Planner: TypeAlias = Callable[..., object]

# The second and third names are those of pymdptoolbox and QuantEcon.
_VALUES, _POLICY = ("values", "V", "v"), ("policy", "sigma")
_EITHER = (
    "the planner returned whole numbers that can be values or actions; say which, by returning "
    "types.SimpleNamespace(policy=...) or types.SimpleNamespace(values=...)"
)


@dataclass(frozen=True, eq=False)
class Answer:
    """What a planner returned, before any of it is proven. It has values, a policy or both."""

    values: Array | None
    policy: Array | None
    iterations: int | None = None
    backups: int | None = None


def ask(planner: Planner, mdp: TabularMDP, gamma: float, **options: object) -> object:
    """Call `planner` with those of the `options` that it names and that are not None."""
    signature = inspect.signature(planner)
    given = {k: v for k, v in options.items() if k in signature.parameters and v is not None}
    try:
        signature.bind(mdp, gamma, **given)
    except TypeError as error:
        raise InputError(f"a planner is written as def plan(mdp, gamma): {error}") from None
    return planner(mdp, gamma, **given)


def read_answer(result: object, mdp: TabularMDP, problem: object = None) -> Answer:
    """Read values, a policy, a pair of the two, or an object with `values` or `policy`.

    A dict is by the states of `problem`. Raises `InputError` for anything else, and for whole
    numbers that are all actions, unless the rest of the answer shows which of the two they are.
    """
    values, policy = (_attribute(result, names) for names in (_VALUES, _POLICY))
    if values is None and policy is None:
        if isinstance(result, tuple) and result and not np.isscalar(result[0]):
            result = tuple(part for part in result if not np.isscalar(part))  # such as a count
            result = result[0] if len(result) == 1 else result
        if isinstance(result, tuple) and len(result) == 2 and not np.isscalar(result[0]):
            values, policy = _in_order(result[0], result[1], mdp, problem)
        elif _is_only_policy(result, mdp):
            policy = checked_policy(result, mdp, problem)
        elif _may_be_policy(result, mdp, problem):
            raise InputError(_EITHER)
        else:
            values = checked_values(result, mdp, problem)
    counts = (getattr(result, name, None) for name in ("iterations", "backups"))
    return Answer(
        None if values is None else checked_values(values, mdp, problem),
        None if policy is None else checked_policy(policy, mdp, problem),
        *(int(count) if isinstance(count, int | np.integer) else None for count in counts),
    )


def checked_values(values: object, mdp: TabularMDP, problem: object = None) -> Array:
    """A copy of `values`, one float for each state. A dict is by the states of `problem`."""
    array = value_array(values, mdp, problem) if isinstance(values, Mapping) else _array(values)
    if array.shape != (mdp.n_states,) or array.dtype.kind not in "fiu":
        raise InputError(f"expected {mdp.n_states} values, got {_described(array)}")
    return array.astype(float)


def checked_policy(policy: object, mdp: TabularMDP, problem: object = None) -> Array:
    """A copy of `policy`, one action for each state. Rows of 0 and 1 stand for actions too."""
    array = policy_array(policy, mdp, problem) if isinstance(policy, Mapping) else _array(policy)
    if array.shape == mdp.rewards.shape and np.isin(array, (0, 1)).all():
        array = array.argmax(axis=1) if (array.sum(axis=1) == 1).all() else array
    if array.shape != (mdp.n_states,) or not np.isin(array, np.arange(mdp.n_actions)).all():
        raise InputError(
            f"expected a policy of {mdp.n_states} actions from 0 to {mdp.n_actions - 1}, "
            f"got {_described(array)}"
        )
    return array.astype(np.int64)


def _in_order(
    first: object, second: object, mdp: TabularMDP, problem: object
) -> tuple[object, object]:
    """The values and the policy of a pair, which may have them either way round."""
    if _is_only_policy(first, mdp):
        return second, first
    if _is_only_policy(second, mdp) or not _may_be_policy(first, mdp, problem):
        return first, second
    if _fits_as_policy(second, mdp, problem):
        raise InputError(_EITHER)
    return second, first


def _is_only_policy(part: object, mdp: TabularMDP) -> bool:
    """Whether it has what values never have: a row for a state, or an action that is no number."""
    if not isinstance(part, Mapping) and _array(part).shape == mdp.rewards.shape:
        return True
    return any(isinstance(entry, Enum) or not isinstance(entry, Real) for entry in _entries(part))


def _may_be_policy(part: object, mdp: TabularMDP, problem: object) -> bool:
    """Whether it holds integers that are all actions. Floats are values."""
    is_whole = all(isinstance(entry, Integral) for entry in _entries(part))
    return is_whole and _fits_as_policy(part, mdp, problem)


def _fits_as_policy(part: object, mdp: TabularMDP, problem: object) -> bool:
    try:
        checked_policy(part, mdp, problem)
    except InputError:
        return False
    return True


def _entries(part: object) -> list[object]:
    """The entries of a dict or a list. One entry of an array shows the type of them all."""
    if isinstance(part, Mapping):
        return [entry for entry in part.values() if entry is not None]
    if isinstance(part, list | tuple) and any(isinstance(entry, Enum) for entry in part):
        return list(part)
    return list(array[:1]) if (array := _array(part)).ndim == 1 else []


def _attribute(result: object, names: tuple[str, ...]) -> object:
    found = (getattr(result, name, None) for name in names)
    return next((value for value in found if value is not None and not callable(value)), None)


def _array(given: object) -> Array:
    try:
        return np.asarray(given)
    except ValueError:  # a ragged list
        return np.asarray(None)


def _described(array: Array) -> str:
    return f"{array.dtype} of the shape {array.shape}" if array.ndim else repr(array.item())[:60]
