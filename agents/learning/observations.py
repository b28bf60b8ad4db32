"""Observations of any nesting, taken apart into arrays; and a vector env that converts them."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from agents.base import Observation, Space, Unsuitable
from gridcore.jit import Array

Info = dict[str, Observation]
_ARRAYS = spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box


class Part(NamedTuple):
    """A space that is neither a `Dict` nor a `Tuple`, and the keys that lead to it."""

    keys: tuple[str | int, ...]
    space: Space

    def of(self, observation: Observation) -> Array:
        """This part of one observation, or of a batch."""
        for key in self.keys:
            observation = observation[key]
        return np.asarray(observation)

    def __str__(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.keys)


def parts_of(space: Space) -> list[Part]:
    """The parts that are arrays of numbers of a fixed size. Raises `Unsuitable` if none is."""
    if parts := [part for part in _all_parts(space) if isinstance(part.space, _ARRAYS)]:
        return parts
    raise Unsuitable(
        f"a learner needs numbers of a fixed size, and this env's {type(space).__name__} "
        "observation has none; give it a wrapper that encodes the observation"
    )


def warn_of_parts_left_out(space: Space) -> None:
    """Name each part, such as a `Text`, that `parts_of` leaves out."""
    for part in _all_parts(space):
        if not isinstance(part.space, _ARRAYS):
            kind = type(part.space).__name__
            words = f"{part} is left out, since a {kind} is not numbers of a fixed size"
            warnings.warn(words, stacklevel=3)


def _all_parts(space: Space, keys: tuple[str | int, ...] = ()) -> Iterator[Part]:
    if isinstance(space, spaces.Dict):
        for name, inner in space.items():
            yield from _all_parts(inner, (*keys, name))
    elif isinstance(space, spaces.Tuple):
        for index, inner in enumerate(space):
            yield from _all_parts(inner, (*keys, index))
    else:
        yield Part(keys, space)


def rows_of(observations: Observation, rows: int | slice | Array = slice(None)) -> Observation:
    """A copy of some rows of a batch, whose arrays may be nested in dicts and tuples."""
    if isinstance(observations, Mapping):
        return {name: rows_of(part, rows) for name, part in observations.items()}
    if isinstance(observations, tuple):
        return tuple(rows_of(part, rows) for part in observations)
    return copy.copy(observations[rows])


def first_action(action_space: Space) -> int:
    """The number of the first action, which `Discrete(start=k)` moves away from 0."""
    return int(action_space.start) if isinstance(action_space, spaces.Discrete) else 0


def vector_wrappers_of(envs: VectorEnv) -> list[VectorWrapper]:
    """The wrappers around a vector env, from the outside in."""
    return [envs, *vector_wrappers_of(envs.env)] if isinstance(envs, VectorWrapper) else []


class Conversion(Protocol):
    """Turns an env's observations into those of another `space`."""

    @property
    def space(self) -> Space: ...

    def one(self, observation: Observation) -> Observation: ...

    def many(self, observations: Observation) -> Observation: ...


class Converted(VectorWrapper):
    """A vector env with converted observations, in any autoreset mode."""

    def __init__(self, env: VectorEnv, conversion: Conversion) -> None:
        super().__init__(env)
        self._conversion = conversion
        self.single_observation_space = conversion.space
        self.observation_space = batch_space(conversion.space, env.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        observations, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        return self._conversion.many(observations), info

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for i in np.flatnonzero(info.get("_final_obs", [])):
            info["final_obs"][i] = self._conversion.one(info["final_obs"][i])
        return self._conversion.many(observations), rewards, terminated, truncated, info


class ForLearning(Converted):
    """As `Converted`, with actions that count from 0, and without the env's own `info`."""

    def __init__(self, env: VectorEnv, conversion: Conversion) -> None:
        super().__init__(env, conversion)
        self._first = first_action(env.single_action_space)
        self.single_action_space = spaces.Discrete(spaces.flatdim(env.single_action_space))
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, Info]:
        observations, rewards, terminated, truncated, info = super().step(actions + self._first)
        info = {"final_obs": info["final_obs"], "final_info": {}} if "final_obs" in info else {}
        return observations, rewards, terminated, truncated, info
