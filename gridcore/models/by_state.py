"""Policies and values that are given as dicts by state, as in the course, turned into arrays."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.forms.methods import PlanningMethods
from gridcore.models.mdp import TabularMDP
from gridcore.models.overrides import unwrapped

T = TypeVar("T")
# An array by state number, or a dict by state. Each problem chooses its types of state and action.
ByState: TypeAlias = ArrayLike | Mapping


def entries(
    what: str, table: Mapping[object, T], states: Sequence[Hashable], is_end: Callable[[int], bool]
) -> list[T | None]:
    """The entry for each of `states`, from a dict by state or by state number.

    It is None for a state that is left out, which is an `InputError` unless `is_end(its number)`.
    Other keys, such as walls and the None that follows a terminal, do not count.
    """
    found = [table.get(state) for state in states]
    if not any(state in table for state in states):
        found = [table.get(number) for number in range(len(states))]
    missing = [states[s] for s, entry in enumerate(found) if entry is None and not is_end(s)]
    if missing:
        others = f", nor for {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise InputError(
            f"there is no {what} for the state {missing[0]!r}{others}; "
            "only terminal states may be left out"
        )
    return found


def value_array(values: Mapping[object, object], mdp: TabularMDP, problem: object) -> Array:
    """A value for each state of `mdp`, the model of `problem`.

    A terminal that is left out is worth its reward. Raises `InputError` for any other state that
    is left out, and for a value that is not a number.
    """
    states = _states(mdp, problem)
    array = mdp.rewards[:, 0].copy()
    for s, value in enumerate(entries("value", values, states, lambda s: _is_end(mdp, s))):
        if value is not None:
            array[s] = real(value, states[s])
    return array


def policy_array(policy: Mapping[object, object], mdp: TabularMDP, problem: object) -> Array:
    """The probability of each action in each state of `mdp`, the model of `problem`.

    An entry is an action, or a dict of probabilities by action. Raises `InputError` if a state
    that is not terminal is left out, or has no such action.
    """
    states, core = _states(mdp, problem), unwrapped(problem)
    own = core if isinstance(core, PlanningMethods) and not hasattr(core, "to_mdp") else None
    array = np.zeros(mdp.rewards.shape)
    for s, entry in enumerate(entries("action", policy, states, lambda s: _is_end(mdp, s))):
        if entry is None or (own is not None and own.is_terminal(states[s])):
            array[s, 0 if mdp.available is None else mdp.available[s].argmax()] = 1
            continue
        actions: Sequence[object] = (
            (mdp.action_names or ()) if own is None else list(own.get_actions(states[s]))
        )
        for action, share in entry.items() if isinstance(entry, Mapping) else [(entry, 1)]:
            if isinstance(action, Hashable) and action in actions:
                number = actions.index(action)
            else:  # a problem that lists its own actions has no numbers for them
                number = action_number(action, mdp.n_actions if own is None else 0, states[s])
            array[s, number] += real(share, states[s])
    return array


def action_number(action: object, n_actions: int, state: object) -> int:
    """`action` as one of `range(n_actions)`. Raises `InputError`, naming `state`, if it is not."""
    if not (isinstance(action, Integral) and 0 <= int(action) < n_actions):
        raise InputError(f"{action!r} is not an action of the state {state!r}")
    return int(action)


def real(value: object, state: object) -> float:
    """`value` as a float. Raises `InputError`, naming `state`, if it is not a number."""
    if not isinstance(value, Real):
        raise InputError(f"expected a number for the state {state!r}, not {value!r}")
    return float(value)


def _states(mdp: TabularMDP, problem: object) -> Sequence[Hashable]:
    listing = getattr(unwrapped(problem), "get_states", None)
    states = list(listing()) if listing else mdp.state_names or ()
    return states if len(states) == mdp.n_states else range(mdp.n_states)


def _is_end(mdp: TabularMDP, state: int) -> bool:
    """Whether every action ends the episode for the same reward, or stays put for nothing."""
    first, stop = mdp.offsets[[state * mdp.n_actions, (state + 1) * mdp.n_actions]]
    after, rewards = mdp.successors[first:stop], mdp.rewards[state]
    if (after == mdp.end).all():
        return bool((rewards == rewards[0]).all())
    return bool((after == state).all() and not rewards.any())
