"""Filtering: the probability of each state, given the actions and the observations so far.

The forward algorithm (Russell and Norvig, section 17.4) takes the belief b, after the action a
and the observation o, to b'(s') ∝ P(o | s') Σ_s P(s' | s, a) b(s), scaled so that it sums to 1.
"""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from agents.base import Observation, Unsuitable
from gridcore import TabularMDP, checks
from gridcore.errors import InputError
from gridcore.jit import Array, kernel
from gridcore.models.mdp_checks import is_distribution
from gridcore.wrappers import Env

# The sensor model: the probability of an observation in each of the given states.
Likelihood: TypeAlias = Callable[[Observation, Array], Array]


@runtime_checkable
class KnowsItsSensors(Protocol):
    """An env with a sensor model, as the maze is."""

    def likelihood(self, observation: Observation, states: Array) -> Array: ...


class ImpossibleObservation(InputError):
    """No state that the belief allows can give an observation."""


class Filter:
    """Keeps `belief`, an array with the probability of each state of `mdp`.

    Call `begin` with an episode's first observation, and `step` after each action that did not end
    it. Both raise `ImpossibleObservation` if the belief rules the observation out.

    Args:
        mdp: the transition model.
        likelihood: the sensor model. `likelihood(observation, states)` is the probability of the
            observation in each of those states.
        prior: the belief before any observation. By default it is the model's start.

    Raises:
        InputError: if `prior` is not a distribution, or is None and the model has no start.
    """

    def __init__(
        self, mdp: TabularMDP, likelihood: Likelihood, prior: ArrayLike | None = None
    ) -> None:
        self.mdp, self.likelihood = mdp, likelihood
        if prior is None and mdp.start is not None:
            prior = np.arange(mdp.n_states) == mdp.start
        self.prior = np.array(mdp.start_distribution if prior is None else prior, float)
        if not is_distribution(self.prior, mdp.n_states):
            raise InputError(f"a filter needs a start, or a prior: {mdp.n_states} probabilities")
        self.belief = self.prior.copy()

    @classmethod
    def for_env(cls, env: Env, prior: ArrayLike | None = None) -> "Filter":
        """A filter for what `env.unwrapped` observes.

        Raises:
            Unsuitable: if the env has no sensor model.
        """
        if not isinstance(core := env.unwrapped, KnowsItsSensors):
            raise Unsuitable("a filter needs an env with a likelihood method, as the maze has")
        return cls(TabularMDP.of(env), core.likelihood, prior)

    def begin(self, observation: Observation) -> Array:
        """The belief after an episode's first observation."""
        self.belief = self.update(self.prior, observation)[0]
        return self.belief

    def step(self, action: int, observation: Observation) -> Array:
        """The belief after `action`, given that the episode goes on and `observation` is made."""
        self.belief = self.update(self.predict(self.belief, action), observation)[0]
        return self.belief

    def predict(self, belief: ArrayLike, action: int) -> Array:
        """The probability of each state after `action`, before anything is observed.

        The result falls short of 1 by the probability that the episode has ended.
        """
        action = checks.integer("action", action, most=self.mdp.n_actions - 1)
        offsets, successors, probabilities, _ = self.mdp.arrays
        return _predict(self._checked(belief), action, offsets, successors, probabilities)

    def update(self, belief: ArrayLike, observation: Observation) -> tuple[Array, float]:
        """Bayes' rule: the belief after `observation`, and the probability of that observation.

        Raises:
            ImpossibleObservation: if that probability is 0.
        """
        before, after = self._checked(belief), np.zeros(self.mdp.n_states)
        possible = np.flatnonzero(before > 0)
        joint = before[possible] * self.likelihood(observation, possible)
        if not (probability := float(joint.sum())) > 0:
            raise ImpossibleObservation(
                "no state that the belief allows gives this observation: "
                "the episode has ended, or began in a state that the prior rules out"
            )
        after[possible] = joint / probability
        return after, probability

    def _checked(self, belief: ArrayLike) -> Array:
        if np.shape(belief) != (self.mdp.n_states,):
            raise InputError(f"a belief has a probability for each of {self.mdp.n_states} states")
        return np.ascontiguousarray(belief, float)


@kernel
def _predict(
    belief: Array, action: int, offsets: Array, successors: Array, probabilities: Array
) -> Array:
    n_states = len(belief)
    n_actions = (len(offsets) - 1) // n_states
    after = np.zeros(n_states + 1)  # the last entry is for the end of the episode
    for state in range(n_states):
        if belief[state] > 0:
            row = state * n_actions + action
            for k in range(offsets[row], offsets[row + 1]):
                after[successors[k]] += probabilities[k] * belief[state]
    return after[:n_states]
