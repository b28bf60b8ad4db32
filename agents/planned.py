"""An agent that follows a planner's policy."""

from typing import Any

import numpy as np

from agents.base import Observation
from agents.learning.numbering import Numbering
from gridcore.jit import Array


class PlannedAgent:
    """For a fully observed world. `policy` is by state, or by step and state."""

    def __init__(self, env: Any, policy: Array) -> None:
        self._numbering = Numbering(env.observation_space, env)
        self._policy = np.atleast_2d(policy)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._step = -1

    def act(self, observation: Observation) -> int:
        self._step = min(self._step + 1, len(self._policy) - 1)
        return self._policy.item(self._step, self._numbering.one(observation))
