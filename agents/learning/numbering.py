"""Wrappers that turn each observation into one number, for tabular methods."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from agents.base import Observation, Unsuitable
from gridcore.jit import Array

MAX_NUMBERS = 2**24


class Numbering:
    """Counts through the readings like an odometer. A maze's positions get its state numbers."""

    def __init__(self, observation_space: Any, env: Any) -> None:
        core = env.unwrapped
        core = core.envs[0].unwrapped if hasattr(core, "envs") else core  # a SyncVectorEnv
        sizes = {name: _sizes(name, space) for name, space in observation_space.items()}
        self._names = list(sizes)
        self._radixes = [size for part in sizes.values() for size in part]
        self.count = math.prod(self._radixes)
        if self.count > MAX_NUMBERS:
            raise Unsuitable(f"a table cannot hold this world's observations: over {MAX_NUMBERS:,}")
        self._states = None
        if self._names == ["position"] and hasattr(core, "state_numbers"):
            self._states = core.state_numbers
            self.count = int(self._states.max()) + 1

    def one(self, observation: Observation) -> int:
        if self._states is not None:
            return self._states.item(*observation["position"].tolist())
        return self.many({name: np.asarray([observation[name]]) for name in self._names}).item()

    def many(self, observations: Observation) -> Array:
        if self._states is not None:
            return self._states[tuple(observations["position"].T)].astype(np.int64)
        readings = [observations[name] for name in self._names]
        digits = np.hstack([values.reshape(len(values), -1) for values in readings])
        return np.ravel_multi_index(tuple(digits.T), self._radixes)


def _sizes(name: str, space: Any) -> list[int]:
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.reshape(-1).tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * min(math.prod(space.shape), 64)  # 64 are over the limit already
    raise Unsuitable(f"the readings of {name!r} cannot be numbered: they are a {space}")


class StateNumber(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._numbering = Numbering(env.observation_space, env)
        self.observation_space = spaces.Discrete(self._numbering.count)

    def observation(self, observation: Observation) -> int:
        return self._numbering.one(observation)


class VectorStateNumber(VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self._numbering = Numbering(env.single_observation_space, env)
        self.single_observation_space = spaces.Discrete(self._numbering.count)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._numbering.many(observations), info

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for i in np.flatnonzero(info.get("_final_obs", [])):
            info["final_obs"][i] = self._numbering.one(info["final_obs"][i])
        return self._numbering.many(observations), rewards, terminated, truncated, info
