"""The interface of a learner: its settings, how it trains, what it stores, and its agent."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np
from gymnasium.vector import VectorEnv

from agents.base import MemorylessAgent, Observation, Space
from agents.learning.observations import parts_of
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.wrappers import Env

State: TypeAlias = Mapping[str, Array]  # all that a learner stores
OwnSettings = TypeVar("OwnSettings", contravariant=True)
Policy: TypeAlias = Callable[[Observation], Array]  # gives the probability of each action
T = TypeVar("T")
_CACHE_BYTES = 2**25


class TrainingTask(Protocol):
    """What a learner is told about its env. `peas.Task` has all of it.

    Attributes:
        env: an env to read the spaces from. Train on one from `make` or `make_vec`.
        step_limit: the most steps that an episode can have.
    """

    env: Env
    step_limit: int

    def make(self) -> Env:
        """A new env, whose episodes end within `step_limit` steps."""

    def make_vec(self, num_envs: int) -> VectorEnv:
        """That many new envs, side by side."""

    def training_seed(self, seed: int, steps: int) -> int:
        """A seed for `reset` with which no scored episode begins.

        Args:
            seed: the learner's own seed.
            steps: the steps taken so far, so that a resumed run meets new episodes.

        Returns:
            The seed to give to the env.
        """


class Learner(Protocol[OwnSettings]):
    """Any class with these members is a learner.

    It may also have `tuned_as`, the names of the groups of a task's tuned settings that apply to
    it. Without that, its own defaults hold on every task. And it may have `losses`, a dict of named
    numbers, which go to TensorBoard after each call of `learn`.

    Args:
        task: makes the envs to train on.
        settings: an object of the class `Settings`.
        seed: fixes every random choice.

    Attributes:
        Settings: a dataclass of plain values, one of which is `steps`.
        steps: the env steps taken so far.

    Raises:
        Unsuitable: the learner cannot work with the env's observations or actions.
    """

    Settings: ClassVar[type]
    steps: int

    def __init__(self, task: TrainingTask, settings: OwnSettings, seed: int) -> None: ...

    def learn(self) -> list[float]:
        """Take some more steps, and add them to `steps`.

        Returns:
            The scores of the episodes that ended in those steps.
        """

    def state(self) -> State:
        """All that has been learned, as arrays of numbers."""

    def restore(self, state: State, steps: int) -> None:
        """Go on from a checkpoint.

        Args:
            state: what `state()` returned.
            steps: the steps that had been taken by then.

        Raises:
            InputError: this learner could not have made that state.
        """

    @classmethod
    def agent(cls, env: Env, settings: OwnSettings, state: State) -> object:
        """Make the trained agent.

        Args:
            env: the env in which it will play.
            settings: the settings that it was trained with.
            state: what `state()` returned.

        Returns:
            An object with `reset` and `act`, or a function from an observation to an action.
        """


class DamagedState(InputError):
    """A stored state is not one that this learner could have made."""


def stored_array(state: State, name: str, shape: tuple[int, ...]) -> Array:
    """One array of a state. Raises `DamagedState` unless it is finite numbers of that shape."""
    array = state.get(name)
    if array is None or array.shape != shape or array.dtype.kind != "f":
        raise DamagedState(f"{name!r} is missing, or is not numbers of the shape {shape}")
    if not np.isfinite(array).all():
        raise DamagedState(f"{name!r} is not finite")
    return array


def remember(cache: dict[bytes, T], key: bytes, answer: T) -> None:
    """Keep a network's answer, since it is slow to ask. A cache that is full starts afresh."""
    if len(cache) * max(len(key), 400) > _CACHE_BYTES:
        cache.clear()
    cache[key] = answer


class PolicyAgent(MemorylessAgent):
    """Acts by a policy, whose answers it caches."""

    def __init__(
        self, observation_space: Space, action_names: tuple[str, ...], policy: Policy
    ) -> None:
        super().__init__(observation_space, action_names)
        self._policy, self._parts = policy, parts_of(observation_space)
        self._rules: dict[bytes, dict[str, float]] = {}

    def rule(self, observation: Observation) -> dict[str, float]:
        key = b"".join(part.of(observation).astype(float).tobytes() for part in self._parts)
        if key not in self._rules:
            chances = dict(zip(self.actions, self._policy(observation), strict=True))
            remember(self._rules, key, chances)
        return self._rules[key]


def epsilon_greedy(action_values: Array, epsilon: float) -> Array:
    """The probability of each action: the best one, but with probability `epsilon` any."""
    probabilities = np.full(len(action_values), epsilon / len(action_values))
    probabilities[np.argmax(action_values)] += 1 - epsilon
    return probabilities
