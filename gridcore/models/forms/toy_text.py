"""The table `P` of Gymnasium's toy-text envs, as lists of outcomes."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from gridcore.errors import InputError
from gridcore.models.forms.outcomes import OutcomeLists, listed_outcomes, require_room_for_rows
from gridcore.models.mdp_checks import is_distribution

T = TypeVar("T")


def is_table(given: object) -> bool:
    """Whether this has the form of a toy-text `P`: it nests outcomes of four parts."""

    def is_nested(part: object, depth: int) -> bool:
        if not isinstance(part, Mapping | list | tuple):
            return False
        if depth == 0:
            # Inside a list, the flag may be a number: only a tuple is taken for arrays instead.
            flags = (bool, np.bool_) if isinstance(given, tuple) else (Real, np.bool_)
            return isinstance(part, Sequence) and len(part) == 4 and isinstance(part[3], flags)
        members = part.values() if isinstance(part, Mapping) else part
        filled = (m for m in members if not isinstance(m, Mapping | list | tuple | None) or m)
        return is_nested(next(filled, None), depth - 1)

    return is_nested(given, 3)


def toy_text_outcomes(problem: object) -> OutcomeLists:
    """From `P[s][a] = [(probability, next, reward, done), ...]`, in dicts or lists.

    A state lacks each action that is missing or has no outcomes. If it lacks all, it is terminal.
    """
    table: Any = getattr(problem, "P", problem)
    try:
        n_states = len(table)
        outcomes = [
            (s, operator.index(a), probability, successor, reward, done)
            for s in range(n_states)
            for a, listed in _by_action(table[s])
            for probability, successor, reward, done in (() if listed is None else listed)
        ]
        states, actions, probabilities, successors, rewards, done = np.array(outcomes, float).T
        if actions.min() < 0:
            raise IndexError(int(actions.min()))
        n_actions = 1 + max(a for s in range(n_states) for a, _ in _by_action(table[s]))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            "P[s][a] must list (probability, next, reward, done) for states and actions "
            f"numbered from 0: {error!r}"
        ) from None
    rows, shape = (states * n_actions + actions).astype(np.int64), (n_states, n_actions)
    require_room_for_rows(n_states, n_actions, len(np.unique(rows)))
    paid = probabilities * np.where(probabilities == 0, 0, rewards)
    expected = np.bincount(rows, paid, n_states * n_actions).reshape(shape)
    listed = np.bincount(rows, minlength=expected.size).reshape(shape) > 0
    terminal = ~listed.any(axis=1, keepdims=True)
    expected[~listed & ~terminal] = -np.inf
    successors[successors == n_states] = -1  # no state, though it is the number of the end
    successors[done != 0] = n_states
    prior = np.asarray(getattr(problem, "initial_state_distrib", ()), float)
    lists = listed_outcomes(rows, successors, probabilities, expected, np.ravel(terminal))
    return lists._replace(start=prior if is_distribution(prior, n_states) else None)


def _by_action(choices: Mapping[int, T] | Iterable[T]) -> Iterable[tuple[int, T]]:
    return choices.items() if isinstance(choices, Mapping) else enumerate(choices)
