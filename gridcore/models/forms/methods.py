"""A problem that has the course's five planning methods, as lists of outcomes."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.models.forms.outcomes import OutcomeLists, listed_outcomes, require_room_for_rows

# Each problem chooses its own types of state and action.
State: TypeAlias = Any
Action: TypeAlias = Any


@runtime_checkable
class PlanningMethods(Protocol):
    """The five methods of the course's MDP."""

    def get_states(self) -> Iterable[Hashable]: ...
    def get_actions(self, state: State, /) -> Iterable[object]: ...
    def is_terminal(self, state: State, /) -> bool: ...
    def get_reward(self, state: State, /) -> float: ...
    def get_next_states_and_probs(
        self, state: State, action: Action, /
    ) -> Iterable[tuple[Hashable, float]]: ...


def course_outcomes(
    problem: PlanningMethods, start: Hashable = None, actions: Sequence[object] | None = None
) -> OutcomeLists:
    """From the five planning methods. States are numbered as in `get_states()`.

    An action's number is its place in `get_actions(state)`. If `actions` is given, it is its place
    in that list instead, to which any other actions are added as they are met.
    """
    states = list(problem.get_states())
    numbering = {state: number for number, state in enumerate(states)} | {None: len(states)}
    if not states or len(numbering) <= len(states):
        raise InputError("get_states must list one or more states, each once, and not None")
    choices = [dict(enumerate(problem.get_actions(state))) for state in states]
    if actions is not None:
        met = [*actions, *(action for choice in choices for action in choice.values())]
        places = {action: place for place, action in enumerate(dict.fromkeys(met))}
        choices = [{places[action]: action for action in choice.values()} for choice in choices]
    n_actions = max(len(actions or [0]), *(max(choice, default=0) + 1 for choice in choices))
    require_room_for_rows(len(states), n_actions, sum(map(len, choices)))
    terminal = np.array([bool(problem.is_terminal(state)) for state in states])
    available = np.repeat(terminal[:, None], n_actions, axis=1)
    outcomes = []
    for s in np.flatnonzero(~terminal).tolist():
        if not choices[s]:
            raise InputError(f"{states[s]!r} is not terminal and has no actions")
        for a, action in choices[s].items():
            available[s, a] = True
            for after, probability in problem.get_next_states_and_probs(states[s], action):
                if probability != 0:
                    outcomes.append((s * n_actions + a, numbering.get(after, -1), probability))
    by_state = numbers("rewards", [problem.get_reward(state) for state in states])
    rows, successors, probabilities = numbers("probabilities", outcomes).reshape(-1, 3).T
    rewards = np.where(available, by_state[:, None], -np.inf)
    lists = listed_outcomes(rows.astype(np.int64), successors, probabilities, rewards, terminal)
    return lists._replace(start=None if start is None else numbering.get(start))
