"""Wrappers that turn each observation into one number, for tabular methods."""

import itertools
import math
import operator
from typing import Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from agents.base import Observation, Space, Unsuitable, sensors_of
from agents.learning.observations import (
    Converted,
    Part,
    parts_of,
    vector_wrappers_of,
    warn_of_parts_left_out,
)
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.wrappers import Env, Wrapping

MAX_NUMBERS = 2**24
_IN_A_WALL = "the observed position is in a wall; change positions only in an ObservationWrapper"


@runtime_checkable
class NumbersItsStates(Protocol):
    """An env that observes a `position`, and has its own number for each. Walls have -1."""

    @property
    def state_numbers(self) -> Array: ...


class Numbering:
    """Reads the parts of an observation as the digits of one mixed-radix number.

    With `state_numbers`, an observation's number is that of its `position` instead. Raises
    `Unsuitable` if the observations are not discrete, or are too many.
    """

    def __init__(self, observation_space: Space, state_numbers: Array | None = None) -> None:
        self._parts, self._states = parts_of(observation_space), state_numbers
        digits = [digit for part in self._parts for digit in _digits(part)]
        self._radixes = [radix for _, radix in digits]
        if any(count > MAX_NUMBERS for count in itertools.accumulate(self._radixes, operator.mul)):
            raise Unsuitable(
                f"a table cannot hold this world's observations: over {MAX_NUMBERS:,}; "
                "use a learner with a network, such as ppo"
            )
        self._lowest = np.array([lowest for lowest, _ in digits], np.int64)
        self.count = math.prod(self._radixes)
        if state_numbers is not None:
            self.count = int(state_numbers.max()) + 1
        self.space = spaces.Discrete(self.count)

    @classmethod
    def of(cls, env: Env) -> "Numbering":
        return cls(env.observation_space, _state_numbers(env))

    def one(self, observation: Observation) -> int:
        if self._states is not None:
            if (number := self._states.item(*observation["position"].tolist())) < 0:
                raise InputError(_IN_A_WALL)
            return int(number)
        return self._number([part.of(observation)[None] for part in self._parts]).item()

    def many(self, observations: Observation) -> Array:
        if self._states is not None:
            if (numbers := self._states[tuple(observations["position"].T)]).min() < 0:
                raise InputError(_IN_A_WALL)
            return numbers.astype(np.int64)
        return self._number([part.of(observations) for part in self._parts])

    def _number(self, readings: list[Array]) -> Array:
        rows = [values.reshape(len(values), -1) for values in readings]
        try:
            digits = np.hstack(rows, dtype=np.int64)
            return np.ravel_multi_index(tuple((digits - self._lowest).T), self._radixes)
        except (ValueError, TypeError):
            raise InputError("the env gave an observation outside its observation_space") from None


def _digits(part: Part) -> list[tuple[int, int]]:
    """The lowest value and the count of values, for each entry of a part."""
    space = part.space
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    if isinstance(space, spaces.MultiBinary):
        return [(0, 2)] * min(math.prod(space.shape), 64)  # 64 are over the limit already
    if isinstance(space, spaces.Box) and space.low.dtype.kind in "biu":
        bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        return [(low, high - low + 1) for low, high in bounds]
    raise Unsuitable(
        f"a table needs discrete observations, and this env's {part} is a Box of real numbers; "
        "use a learner with a network, such as ppo"
    )


def own_numbers(core: Env | VectorEnv, space: Space) -> Array | None:
    """The numbers that an unwrapped env has for its states, if `space` is their position alone."""
    sensors = sensors_of(space)
    if list(sensors) != ["position"] or not isinstance(core, NumbersItsStates):
        return None
    numbers = core.state_numbers
    return numbers if sensors["position"] == spaces.MultiDiscrete(list(numbers.shape)) else None


def _state_numbers(env: Env) -> Array | None:
    """The env's own numbers, unless an `ObservationWrapper` may give a position in a wall."""
    changing = (w for w in Wrapping(env).all_active if isinstance(w, gym.ObservationWrapper))
    if all(isinstance(wrapper, gym.wrappers.FilterObservation) for wrapper in changing):
        return own_numbers(env.unwrapped, env.observation_space)
    return None


def _vector_state_numbers(envs: VectorEnv) -> Array | None:
    """As `_state_numbers`, for a vector env."""
    if any(isinstance(w, gym.vector.VectorObservationWrapper) for w in vector_wrappers_of(envs)):
        return None
    if isinstance(core := envs.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        with core.env_fns[0]() as env:
            is_same = env.observation_space == envs.single_observation_space
            return _state_numbers(env) if is_same else None
    return own_numbers(core, envs.single_observation_space)


class StateNumber(
    gym.ObservationWrapper[int, Observation, Observation], gym.utils.RecordConstructorArgs
):
    """Makes the observation one `Discrete` number. In the maze it is the state's number.

    Args:
        env: an env whose observations are `Discrete`, `MultiDiscrete`, `MultiBinary` or a `Box`
            of integers, or any `Tuple` or `Dict` of those. An entry that is not numbers of a fixed
            size, such as a `Text`, is left out with a warning.

    Raises:
        Unsuitable: the observations are not discrete, or there are more than 2²⁴ of them.
    """

    def __init__(self, env: Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._numbering = Numbering.of(env)
        warn_of_parts_left_out(env.observation_space)
        self.observation_space = self._numbering.space  # type: ignore[assignment]

    def observation(self, observation: Observation) -> int:
        return self._numbering.one(observation)


class VectorStateNumber(Converted):
    """`StateNumber` for a vector env.

    Args:
        env: a vector env, in any autoreset mode, of envs that `StateNumber` takes.

    Raises:
        Unsuitable: the observations are not discrete, or there are more than 2²⁴ of them.
    """

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env, Numbering(env.single_observation_space, _vector_state_numbers(env)))
        warn_of_parts_left_out(env.single_observation_space)
