"""An MDP as plain dicts, read from whatever has a model."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from gridcore import TabularMDP, checks
from gridcore.errors import InputError
from gridcore.model_env import ModelMethods
from gridcore.models.forms.methods import PlanningMethods
from gridcore.models.overrides import overridden, unwrapped

# Each problem chooses its own types.
State: TypeAlias = Hashable
Action: TypeAlias = Hashable

Values: TypeAlias = dict[State, float]
Policy: TypeAlias = dict[State, Action]
Outcomes: TypeAlias = list[tuple[State, float]]

END = None  # the state that follows the last step of an episode; it is worth 0


@dataclass(frozen=True)
class MDP:
    """A Markov decision process as dicts.

    Attributes:
        transitions: `transitions[s][a]` lists pairs of a next state and its probability. The next
            state `None` ends the episode.
        rewards: `rewards[s][a]` is R(s, a).
        gamma: the discount factor.
    """

    transitions: dict[State, dict[Action, Outcomes]]
    rewards: dict[State, dict[Action, float]]
    gamma: float = 1.0

    @property
    def states(self) -> list[State]:
        """Every state, in the order of `transitions`."""
        return list(self.transitions)

    def actions(self, state: State) -> list[Action]:
        """The actions that can be taken in `state`."""
        return list(self.transitions[state])

    def to_mdp(self) -> TabularMDP:
        """The same model as arrays, which lets the tuned planners and the recordings take it.

        Returns:
            A model whose states and actions are numbered in the order in which they are listed.

        Raises:
            InputError: the dicts do not describe an MDP.
        """
        _check(self)
        number = {state: s for s, state in enumerate([*self.states, END])}
        actions = list(dict.fromkeys(a for state in self.states for a in self.actions(state)))
        rewards = np.zeros((len(self.states), len(actions)))
        available, outcomes = np.zeros(rewards.shape, bool), []
        for s, state in enumerate(self.states):
            for a, action in enumerate(actions):
                available[s, a] = action in self.transitions[state]
                # A `TabularMDP` fills the row of a missing action with the state's first action.
                taken = action if available[s, a] else min(self.actions(state), key=actions.index)
                rewards[s, a], row = self.rewards[state][taken], s * len(actions) + a
                outcomes += [(row, number[after], p) for after, p in self.transitions[state][taken]]
        rows, successors, probabilities = zip(*outcomes, strict=True)
        return TabularMDP.from_outcomes(
            rows, successors, probabilities, rewards, available=available, discount=self.gamma
        )


def as_mdp(problem: object, gamma: float | None = None) -> MDP:
    """Read a problem's model into dicts.

    Args:
        problem: an `MDP`, or anything that `TabularMDP.of` takes.
        gamma: the discount factor. By default it is the model's own, or else 1.

    Returns:
        The model. A problem with the course's planning methods keeps its own states and actions.
        In any other they are numbers.

    Raises:
        NoExactAnswer: the problem has no model.
        InputError: the model is not an MDP, or `gamma` is not between 0 and 1.
    """
    if isinstance(problem, MDP):
        _check(problem)
        mdp = problem
    else:
        model, core = TabularMDP.of(problem), unwrapped(problem)
        is_tabular = isinstance(core, ModelMethods) or overridden(core, ["to_mdp"])
        if isinstance(core, PlanningMethods) and not is_tabular:
            mdp = _from_methods(core)
        else:
            mdp = _from_arrays(model, core)
    return replace(mdp, gamma=checks.probability("gamma", mdp.gamma if gamma is None else gamma))


def _check(mdp: MDP) -> None:
    """Raise `InputError` if dicts that were written by hand do not describe an MDP."""
    if not mdp.transitions:
        raise InputError("the MDP has no states")
    for state, by_action in mdp.transitions.items():
        if not by_action:
            raise InputError(f"the state {state!r} has no action; to end there, lead one to None")
        for action, outcomes in by_action.items():
            place = f"the action {action!r} in the state {state!r}"
            if not math.isfinite(mdp.rewards.get(state, {}).get(action, math.nan)):
                raise InputError(f"{place} needs a finite reward")
            for after, _ in outcomes:
                if after is not END and after not in mdp.transitions:
                    raise InputError(f"{place} leads to {after!r}, which is not a state")
            probabilities = [p for _, p in outcomes]
            if not math.isclose(sum(probabilities), 1, abs_tol=1e-6) or min(probabilities) < 0:
                raise InputError(f"{place} needs probabilities that sum to 1, not {probabilities}")


def _from_methods(problem: PlanningMethods) -> MDP:
    def outcomes(state: State, action: Action) -> Outcomes:
        if problem.is_terminal(state):
            return [(END, 1.0)]
        return [(after, p) for after, p in problem.get_next_states_and_probs(state, action) if p]

    mdp = MDP({}, {})
    for state in problem.get_states():
        actions = list(problem.get_actions(state)) or [None]  # a terminal state may list none
        mdp.transitions[state] = {action: outcomes(state, action) for action in actions}
        mdp.rewards[state] = dict.fromkeys(actions, problem.get_reward(state))
    return mdp


def _from_arrays(model: TabularMDP, core: object) -> MDP:
    states = list(core.get_states() if hasattr(core, "get_states") else range(model.n_states))
    names = [*states, END]
    offsets, successors, probabilities, rewards = (array.tolist() for array in model.arrays)
    mdp = MDP({}, {}, 1.0 if model.discount is None else model.discount)
    for s, state in enumerate(states):
        mdp.transitions[state], mdp.rewards[state] = {}, {}
        for a in range(model.n_actions):
            if model.available is None or model.available[s, a]:
                row = s * model.n_actions + a
                entries = range(offsets[row], offsets[row + 1])
                outcomes = [(names[successors[k]], probabilities[k]) for k in entries]
                mdp.transitions[state][a], mdp.rewards[state][a] = outcomes, rewards[s][a]
    return mdp
