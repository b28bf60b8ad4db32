"""The agent that a trained policy makes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from agents.base import MemorylessAgent, Observation, Space
from agents.learning.observations import parts_of
from gridcore.jit import Array

Policy: TypeAlias = Callable[[Observation], Array]  # gives the probability of each action
_CACHE_BYTES = 2**22


class PolicyAgent(MemorylessAgent):
    """Acts by a policy, whose answers it caches, since a network is slow to ask."""

    def __init__(
        self, observation_space: Space, action_names: tuple[str, ...], policy: Policy
    ) -> None:
        super().__init__(observation_space, action_names)
        self._policy, self._parts = policy, parts_of(observation_space)
        self._rules: dict[bytes, dict[str, float]] = {}

    def rule(self, observation: Observation) -> dict[str, float]:
        key = b"".join(part.of(observation).astype(float).tobytes() for part in self._parts)
        if key not in self._rules:
            if len(self._rules) * max(len(key), 400) > _CACHE_BYTES:
                self._rules.clear()
            self._rules[key] = dict(zip(self.actions, self._policy(observation), strict=True))
        return self._rules[key]


def epsilon_greedy(action_values: Array, epsilon: float) -> Array:
    """The probability of each action: the best one, but with probability `epsilon` any."""
    probabilities = np.full(len(action_values), epsilon / len(action_values))
    probabilities[np.argmax(action_values)] += 1 - epsilon
    return probabilities
