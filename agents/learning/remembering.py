"""How a memory follows episodes, in the same way for a vector env and for a single agent."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from agents.base import Observation
from agents.learning.observations import Info, rows_of
from gridcore import checks
from gridcore.batch import CopyableLock
from gridcore.jit import Array

_ONE = np.ones(1, bool)


class BatchMemory(Protocol):
    """What each of many agents remembers of its episode. Observations are batches, in a dict."""

    space: spaces.Dict  # of one agent's part of what `recall` returns

    def begin(self, mask: Array, observations: Observation) -> None:
        """The agents that `mask` marks forget everything, and see their first observations."""

    def record(self, actions: Array, rewards: Array, observations: Observation) -> None:
        """Each agent has taken a step, with this outcome."""

    def recall(self, observations: Observation) -> Observation:
        """What the agents know, given their latest observations. The arrays are fresh."""


class OneMemory:
    """A `BatchMemory` of one agent, which takes and gives single observations."""

    def __init__(self, memory: BatchMemory) -> None:
        self._memory = memory

    def begin(self, observation: Observation) -> Observation:
        """Begin an episode. Returns what the agent knows."""
        batch = _as_batch(observation)
        self._memory.begin(_ONE, batch)
        return rows_of(self._memory.recall(batch), 0)

    def step(self, action: int, reward: float, observation: Observation) -> Observation:
        """Record a step. Returns what the agent knows."""
        batch = _as_batch(observation)
        self._memory.record(np.array([action]), np.array([reward]), batch)
        return rows_of(self._memory.recall(batch), 0)


class Remembering(VectorWrapper):
    """A vector env, in any autoreset mode, whose observations are what a memory recalls."""

    def __init__(self, env: VectorEnv, memory: BatchMemory) -> None:
        super().__init__(env)
        self._memory, self._lock = memory, CopyableLock()
        self.single_observation_space = memory.space
        self.observation_space = batch_space(memory.space, env.num_envs)
        self._same_step = env.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        self._ended = np.zeros(env.num_envs, bool)  # these envs take their next step as a reset

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        with self._lock:
            observations, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
            self._memory.begin(mask, observations)
            self._ended = self._ended & ~mask
            return self._memory.recall(observations), info

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, Info]:
        actions = checks.actions(actions, self.num_envs, spaces.flatdim(self.single_action_space))
        with self._lock:
            observations, rewards, terminated, truncated, info = self.env.step(actions)
            ended = terminated | truncated
            if self._same_step and ended.any():
                outcomes = self._before_reset(observations, info["final_obs"], ended)
                self._memory.record(actions, rewards, outcomes)
                recalled = self._memory.recall(outcomes)
                for i in np.flatnonzero(ended).tolist():
                    info["final_obs"][i] = rows_of(recalled, i)
            else:
                self._memory.record(actions, rewards, observations)
            self._memory.begin(ended if self._same_step else self._ended, observations)
            self._ended = ended
            return self._memory.recall(observations), rewards, terminated, truncated, info

    def _before_reset(self, observations: Observation, finals: Array, ended: Array) -> Observation:
        """The batch as it was before the envs that `ended` began their next episodes."""
        space = self.env.single_observation_space
        rows = iterate(self.env.observation_space, observations)
        chosen = [finals[i] if ended[i] else row for i, row in enumerate(rows)]
        batch: Observation = create_empty_array(space, self.num_envs)
        return concatenate(space, chosen, batch)


def _as_batch(observation: Observation) -> Observation:
    if isinstance(observation, dict):
        return {name: _as_batch(part) for name, part in observation.items()}
    if isinstance(observation, tuple):
        return tuple(map(_as_batch, observation))
    return np.asarray(observation)[None]
