"""Stepping and resetting single envs of a Gymnasium vector env, through any wrappers around it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward, RecordVideo

from agents.base import Observation
from agents.learning.observations import Info, vector_wrappers_of
from gridcore.jit import Array

Infos: TypeAlias = Info | list[Info]  # a list comes from Gymnasium's `DictInfoToList`
Options: TypeAlias = dict[str, object] | None
Seeds: TypeAlias = int | list[int | None] | None
Step: TypeAlias = tuple[Observation, Array, Array, Array, Infos]


class _Relay(VectorWrapper):
    """Stands above one layer. It notes what the layer gives, and mends its partial resets."""

    observations: Observation
    rewards: Array
    info_keys: frozenset[str]

    def __getattr__(self, name: str) -> object:
        if name == "env":  # while it is being unpickled
            raise AttributeError(name)
        return getattr(self.env, name)

    def step(self, actions: Array) -> Step:  # type: ignore[override]
        result = self.env.step(actions)
        if not isinstance(self.env, VectorWrapper):
            # Wrappers may change the rewards and the info in place.
            self.observations, self.rewards = result[0], np.array(result[1], float)
            self.info_keys = frozenset(result[4])
        return result

    def reset(self, *, seed: Seeds = None, options: Options = None) -> tuple[Observation, Info]:
        # `SyncVectorEnv` takes the mask out of the options, and the layers above it need it too.
        options = None if options is None else dict(options)
        self.observations, info = self._reset(seed, options)
        return self.observations, info

    def _reset(self, seed: Seeds, options: Options) -> tuple[Observation, Info]:
        layer, mask = self.env, np.asarray((options or {}).get("reset_mask", [True]))
        arguments: Info = {"seed": seed, "options": options}
        if mask.all():
            return layer.reset(**arguments)
        if isinstance(layer, NormalizeObservation):  # it refuses a mask
            observations, info = layer.env.reset(**arguments)
            normalized = np.zeros(observations.shape, np.float32)
            normalized[mask] = layer.observations(observations[mask])
            learning, layer.update_running_mean = layer.update_running_mean, False
            normalized[~mask] = layer.observations(observations[~mask])  # these were counted
            layer.update_running_mean = learning
            return normalized, info
        if isinstance(layer, NormalizeReward):  # it forgets every env's return
            returns = layer.accumulated_reward.copy()
            result = layer.reset(**arguments)
            layer.accumulated_reward[~mask] = returns[~mask]
            return result
        if isinstance(layer, RecordVideo) and not mask[0]:  # it follows the first env's episodes
            return layer.env.reset(**arguments)
        return layer.reset(**arguments)


class WrapperStack:
    """A vector env and its wrappers. `bare` holds what the env itself gave in the last call."""

    def __init__(self, envs: VectorEnv) -> None:
        self.wrappers, self.core = vector_wrappers_of(envs), envs.unwrapped
        self._relays = [_Relay(layer) for layer in (*self.wrappers, self.core)]
        self.bare = self._relays[-1]

    def step(self, actions: Array) -> Step:
        with self._relayed() as envs:
            return envs.step(actions)

    def reset(self, seed: Seeds, options: Options) -> tuple[Observation, Infos]:
        with self._relayed() as envs:
            return envs.reset(seed=seed, options=options)

    @contextmanager
    def _relayed(self) -> Iterator[_Relay]:
        """The relays stay for one call only, so the user finds the wrappers as they were."""
        links = list(zip(self.wrappers, self._relays[1:], strict=True))
        for wrapper, relay in links:
            wrapper.env = relay
        try:
            yield self._relays[0]
        finally:
            for wrapper, relay in links:
                wrapper.env = relay.env


def split_infos(infos: Infos, num_envs: int) -> list[Info]:
    """One dict for each env, from Gymnasium's arrays and their masks."""
    if isinstance(infos, list):
        return infos
    rows: list[Info] = [{} for _ in range(num_envs)]
    masks = {f"_{key}" for key in infos}
    for key, values in infos.items():
        if key in masks:
            continue
        if isinstance(values, dict):
            values = split_infos(values, num_envs)
        elif np.shape(values)[:1] != (num_envs,):  # one value for the whole batch
            values = [values] * num_envs
        elif isinstance(values, np.ndarray):
            values = values.tolist() if values.ndim == 1 else values.copy()
        mask = infos.get(f"_{key}")
        for i in range(num_envs) if mask is None else np.flatnonzero(mask).tolist():
            rows[i][key] = values[i]
    return rows


def overwrite(observations: Observation, source: Observation, mask: Array) -> None:
    """Put the rows `mask` of the batch `source` into `observations`."""
    if isinstance(observations, np.ndarray):
        observations[mask] = source[mask]
        return
    for key in observations if isinstance(observations, Mapping) else range(len(observations)):
        overwrite(observations[key], source[key], mask)
