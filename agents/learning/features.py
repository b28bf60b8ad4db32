"""Any observation as a flat `Dict` of vectors, which Stable-Baselines3's networks can read."""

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
