"""Observations as one flat float32 vector, which is what most deep RL code expects."""

from collections.abc import Mapping, Sequence
from typing import SupportsIndex, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import batch_space

from gridcore import checks
from gridcore.env import GridEnv
from gridcore.errors import InputError
from gridcore.frozen import Fixed
from gridcore.jit import Array, brief_kernel
from gridcore.sensors import Observation, Space
from gridcore.vector import Arrays, GridVectorEnv

Options: TypeAlias = dict[str, object] | None
_FLATTENED = "The env below, with its observation as one float32 vector.\n\n"  # for `help(env)`


class _Part:
    """One sensor's columns of the vector. This class takes any space that Gymnasium can flatten."""

    def __init__(self, name: str, space: Space, first: int) -> None:
        self.name, self.space = name, space
        self.columns = slice(first, first + spaces.flatdim(space))

    def write_one(self, reading: Array, vector: Array) -> None:
        vector[self.columns] = spaces.flatten(self.space, reading)

    def write_many(self, readings: Array, vectors: Array) -> None:
        for reading, vector in zip(readings, vectors, strict=True):
            self.write_one(reading, vector)

    def read(self, vector: Array) -> object:
        return spaces.unflatten(self.space, vector[self.columns])


class _Numbers(_Part):
    """A `Box` or a `MultiBinary`, whose numbers are copied."""

    def write_one(self, reading: Array, vector: Array) -> None:
        vector[self.columns] = np.ravel(reading)

    def write_many(self, readings: Array, vectors: Array) -> None:
        vectors[:, self.columns] = readings.reshape(len(vectors), -1)


class _OneHot(_Part):
    """A `Discrete` or a `MultiDiscrete`. Each of its numbers has a column for each value."""

    def __init__(self, name: str, space: spaces.Discrete | spaces.MultiDiscrete, first: int):
        super().__init__(name, space, first)
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        counts, lowest = counts.astype(np.int64), np.ravel(space.start).astype(np.int64)
        # For each number: its lowest value, its count of values, and its first column.
        self._table = np.column_stack([lowest, counts, first + counts.cumsum() - counts])
        self._rows = self._table.tolist()

    def write_one(self, reading: Array, vector: Array) -> None:
        values = [reading] if type(reading) is int else np.ravel(reading).tolist()
        if len(values) != len(self._rows):
            raise self._outside()
        for index, (lowest, count, column) in enumerate(self._rows):
            if not 0 <= (place := int(values[index]) - lowest) < count:
                raise self._outside()
            vector[column + place] = 1

    def write_many(self, readings: Array, vectors: Array) -> None:
        values = np.ascontiguousarray(readings, np.int64).reshape(len(vectors), -1)
        if values.shape[1] != len(self._table) or not _set_ones(values, self._table, vectors):
            raise self._outside()

    def read(self, vector: Array) -> object:
        values = [low + int(vector[at : at + count].argmax()) for low, count, at in self._rows]
        shape = self.space.shape
        return np.array(values, self.space.dtype).reshape(shape) if shape else values[0]

    def _outside(self) -> InputError:
        return InputError(f"the sensor {self.name!r} gave a reading outside {self.space}")


@brief_kernel
def _set_ones(values: Array, table: Array, vectors: Array) -> bool:
    """Write the one-hot columns. Returns whether every value is in its range."""
    for k in range(len(table)):
        lowest, count, column = table[k, 0], table[k, 1], table[k, 2]
        for i in range(len(values)):
            place = values[i, k] - lowest
            if not 0 <= place < count:
                return False
            vectors[i, column + place] = 1
    return True


class Flattening:
    """Turns observations into float32 vectors, in the layout of `gymnasium.spaces.flatten`.

    Args:
        sensors: the space of the observations.
        num_envs: how many observations will be flattened at once.

    Raises:
        InputError: a sensor's readings have no fixed size.
        LimitError: the vectors would not fit in memory.
    """

    def __init__(self, sensors: Space, num_envs: int = 1) -> None:
        if not isinstance(sensors, spaces.Dict):
            raise InputError(f"a flat twin needs a Dict of sensors, not {sensors}")
        self.sensors, self._size = sensors, 0
        self._parts: list[_Part] = []
        for name, space in sensors.items():
            if not space.is_np_flattenable:
                raise InputError(f"the sensor {name!r} has no flat form: its space is {space}")
            if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
                self._parts.append(_OneHot(name, space, self._size))
            else:
                kind = _Numbers if isinstance(space, spaces.Box | spaces.MultiBinary) else _Part
                self._parts.append(kind(name, space, self._size))
            self._size = self._parts[-1].columns.stop
        # The bounds of the spaces and two observations in flight take about 32 bytes a column.
        checks.fits_memory("the flat observations", 32 * (num_envs + 1) * self._size)
        exact = spaces.flatten_space(sensors)
        assert isinstance(exact, spaces.Box)
        # Rounding keeps order, so the rounded bounds hold for the rounded readings.
        with np.errstate(over="ignore"):
            self.space = spaces.Box(exact.low.astype(np.float32), exact.high.astype(np.float32))

    def one(self, observation: Mapping[str, Array]) -> Array:
        """The vector for one observation."""
        self._require_declared(observation)
        vector = np.zeros(self._size, np.float32)
        for part in self._parts:
            part.write_one(observation[part.name], vector)
        return vector

    def many(self, observations: Mapping[str, Array]) -> Array:
        """A row for each env, from the observations of a vector env."""
        self._require_declared(observations)
        count = len(observations[self._parts[0].name])
        vectors = np.zeros((count, self._size), np.float32)
        for part in self._parts:
            part.write_many(observations[part.name], vectors)
        return vectors

    def _require_declared(self, observation: Mapping[str, Array]) -> None:
        if observation.keys() != self.sensors.spaces.keys():
            raise InputError(
                f"the observation has the entries {list(observation)}, but the env's "
                f"observation space declares {list(self.sensors)}"
            )

    def restore(self, vector: Array) -> Observation:
        """The observation that `one` turned into this vector."""
        return {part.name: part.read(vector) for part in self._parts}


class Flat(gym.ObservationWrapper[Array, SupportsIndex, Observation]):
    """The wrapper that a `Flat/` id makes. Its observation is one float32 vector.

    Args:
        env: the env whose sensors have names.

    Attributes:
        flattening (Flattening): its `restore` turns a vector back into named readings.
    """

    max_steps = Fixed[int]()

    def __init__(self, env: GridEnv) -> None:
        super().__init__(env)
        self.max_steps, self.__doc__ = env.max_steps, _FLATTENED + str(env.__doc__)
        self.flattening = Flattening(env.observation_space)
        self.observation_space = self.flattening.space

    def observation(self, observation: Observation) -> Array:
        return self.flattening.one(observation)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The id stands for this wrapper too. `make_vec` would refuse a spec that listed it."""
        return self.env.spec


class FlatVector(VectorWrapper):
    """The vector env of a `Flat/` id, in any autoreset mode."""

    transparent = True
    autoreset_mode = Fixed[AutoresetMode]()
    max_steps = Fixed[int]()

    def __init__(self, env: GridVectorEnv) -> None:
        super().__init__(env)
        self.autoreset_mode, self.max_steps = env.autoreset_mode, env.max_steps
        self.__doc__ = _FLATTENED + str(env.__doc__)
        self.flattening = Flattening(env.single_observation_space, env.num_envs)
        self.single_observation_space = self.flattening.space
        self.observation_space = batch_space(self.flattening.space, env.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Options = None
    ) -> tuple[Array, Arrays]:
        observations, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        return self.flattening.many(observations), info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Arrays]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            for i in np.flatnonzero(info["_final_obs"]).tolist():
                info["final_obs"][i] = self.flattening.one(info["final_obs"][i])
        return self.flattening.many(observations), rewards, terminated, truncated, info
