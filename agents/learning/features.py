"""Any observation as a flat `Dict` of vectors, which Stable-Baselines3's networks can read.

`History` stacks the last few of them, and with feedback the actions and rewards too.
"""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from agents.base import Observation, Space
from agents.learning import scaling
from agents.learning.observations import Part, parts_of
from gridcore.jit import Array


class Features:
    """Discrete parts count from 0, and a `Box` is scaled by its entry in `scales`, or its bounds.

    Parts that have no fixed size, such as `Text` or `Sequence`, are left out.
    """

    def __init__(self, observation_space: Space) -> None:
        # Keys sort in the order of the parts. The user's own might clash with torch's attributes.
        self._parts = {f"{i:06}": part for i, part in enumerate(parts_of(observation_space))}
        self.scales: scaling.Scales = {}
        forms = {key: self._vector_form(part) for key, part in self._parts.items()}
        self._converters = {key: convert for key, (_, convert) in forms.items()}
        self.space = spaces.Dict({key: space for key, (space, _) in forms.items()})

    def key_of(self, sensor: str) -> str:
        """The key of the features of one entry of a `Dict` observation."""
        return next(key for key, part in self._parts.items() if part.keys == (sensor,))

    def one(self, observation: Observation) -> dict[str, Array]:
        parts = self._parts.items()
        return {key: self._converters[key](part.of(observation)[None])[0] for key, part in parts}

    def many(self, observations: Observation) -> dict[str, Array]:
        parts = self._parts.items()
        return {key: self._converters[key](part.of(observations)) for key, part in parts}

    def _vector_form(self, part: Part) -> tuple[Space, Callable[[Array], Array]]:
        """The space of a part's features, and the function that makes them from a batch."""
        space = part.space
        if isinstance(space, spaces.Discrete):
            return spaces.Discrete(int(space.n)), lambda batch: batch.astype(np.int64) - space.start
        if isinstance(space, spaces.MultiDiscrete):
            flat = spaces.MultiDiscrete(space.nvec.ravel())
            return flat, lambda batch: _rows(batch - space.start)
        if not isinstance(space, spaces.Box):
            return spaces.MultiBinary(spaces.flatdim(space)), _rows
        name, (middle, radius) = scaling.name_of_scale(part), scaling.scale_of_bounds(space)

        def scaled(batch: Array) -> Array:
            if name in self.scales:
                return scaling.by_measure(_rows(batch), self.scales[name]).astype(np.float32)
            return ((_rows(batch) - middle) / radius).astype(np.float32)

        return spaces.Box(-np.inf, np.inf, middle.shape), scaled


def _rows(batch: Array) -> Array:
    return batch.reshape(len(batch), -1)


class History:
    """A `BatchMemory` of `n` agents' last `frames` observations, which `Features` has flattened.

    Discrete parts are one-hot, and frames from before the episode are all zeros. With `feedback`, a
    frame also holds the action that led to it and that action's reward r, as sign(r) log(1 + |r|),
    so that rewards of any size suit a network.
    """

    def __init__(
        self, n: int, features: spaces.Dict, n_actions: int, frames: int, feedback: bool
    ) -> None:
        self._features, self._feedback = features, feedback
        self._parts: dict[str, Space] = dict(features.spaces)
        if feedback:
            self._parts["action"] = spaces.Discrete(n_actions)
            self._parts["reward"] = spaces.Box(-np.inf, np.inf, (1,))
        self.space = spaces.Dict({k: _stacked(part, frames) for k, part in self._parts.items()})
        self._stacks = {
            key: np.zeros((n, frames, spaces.flatdim(part)), self.space[key].dtype)
            for key, part in self._parts.items()
        }

    def begin(self, mask: Array, observations: Observation) -> None:
        if not mask.any():
            return
        for key, stack in self._stacks.items():
            stack[mask] = 0
            if key in self._features.spaces:
                stack[mask, -1] = _encoded(self._parts[key], observations[key][mask])

    def record(self, actions: Array, rewards: Array, observations: Observation) -> None:
        if self._feedback:
            squashed = np.sign(rewards) * np.log1p(np.abs(rewards))
            observations = observations | {"action": actions, "reward": squashed[:, None]}
        for key, stack in self._stacks.items():
            stack[:, :-1] = stack[:, 1:]
            stack[:, -1] = _encoded(self._parts[key], observations[key])

    def recall(self, observations: Observation) -> Observation:
        return {key: stack.reshape(len(stack), -1).copy() for key, stack in self._stacks.items()}


def _stacked(part: Space, frames: int) -> Space:
    size = frames * spaces.flatdim(part)
    if isinstance(part, spaces.Box):
        return spaces.Box(-np.inf, np.inf, (size,))
    return spaces.MultiBinary(size)


def _encoded(part: Space, batch: Array) -> Array:
    if isinstance(part, spaces.Discrete):
        return batch[:, None] == np.arange(part.n)
    if isinstance(part, spaces.MultiDiscrete):
        one_hot = np.zeros((len(batch), part.nvec.sum()), bool)
        np.put_along_axis(one_hot, batch + np.cumsum(part.nvec) - part.nvec, True, axis=1)
        return one_hot
    return batch
