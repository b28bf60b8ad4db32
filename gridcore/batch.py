"""Many copies of one world, held in arrays. A single env is a batch of one."""

from _thread import RLock
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from gymnasium import spaces

from gridcore import checks
from gridcore.jit import Array
from gridcore.rng import streams_from
from gridcore.sensors import Observation

Info: TypeAlias = dict[str, int | bool]


class CopyableLock(RLock):  # type: ignore[misc]
    """A reentrant lock. A deep copy or a pickle of it is a new lock that nobody holds.

    Kernels check no bounds, so two threads that changed the same arrays could corrupt memory.
    The base is what `threading.RLock()` returns: a lock written in Python would slow each step.
    """

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


class Viewer(Protocol):
    """Draws one copy of a world."""

    score: float  # of the episode so far

    def follow(self, reward: float, percept: Mapping[str, Array]) -> None:
        """Note a reset or a step, and what the agent was given to perceive."""

    def narration(self) -> list[str]:
        """The last action and the percept, in words."""

    def frame(self, hint: str = "", notes: Sequence[str] = ()) -> Array:
        """An RGB picture, with `hint` added to the caption. `notes` replace the narration."""


class Batch(ABC):
    """What a world supplies so that `GridEnv` and `GridVectorEnv` can run it.

    `records` has one element a copy, with a random `stream` among its fields. The methods that
    end in `_one` spare a single env the cost of arrays. Callers check the actions, and hold
    `lock` while they change or read the copies.
    """

    option_names: tuple[str, ...]
    action_names: tuple[str, ...]
    observation_space: spaces.Dict
    max_steps: int
    records: Array
    fields: dict[str, memoryview]  # `fields_of(records)`

    def limit_steps(self, max_steps: int, time_limit: int | None) -> None:
        """Gymnasium's time limit can shorten an episode, as its wrapper does, but not extend it."""
        max_steps = checks.integer("max_steps", max_steps, least=1, most=2**31 - 1)
        self.max_steps = min(max_steps, time_limit or max_steps)

    def allocate(self, n: int, record: np.dtype[np.void], more_bytes: int = 0) -> None:
        """Make `n` unseeded records, if they fit in memory with `more_bytes` for each."""
        # A vector env's observation space and two observations in flight are about 5 of these.
        observation_bytes = sum(
            np.dtype(space.dtype).itemsize * int(np.prod(space.shape or ()))
            for space in self.observation_space.values()
        )
        bytes_each = 2 * record.itemsize + more_bytes + 5 * observation_bytes
        checks.fits_memory(f"{n:,} envs", n * bytes_each)
        self.lock = CopyableLock()
        self.records = np.zeros(n, record)
        self.fields = fields_of(self.records)
        self.records["stream"] = np.random.default_rng().integers(2**64, size=n, dtype=np.uint64)

    def seed(self, which: Array, seeds: Array) -> None:
        """Start the random streams of the copies `which` from uint64 `seeds`."""
        self.records["stream"][which] = streams_from(seeds)

    def reset(
        self, which: Array, seeded: Array, seeds: Array, options: Mapping[str, object]
    ) -> None:
        """Begin episodes in the copies `which`, after seeding those of them that are in `seeded`.

        If it fails, nothing has changed.
        """
        checks.known("reset option", options, self.option_names)
        before = self.records[which]
        self.seed(seeded, seeds)
        try:
            self.begin(which, **options)
        except Exception:
            self.records[which] = before
            raise

    @abstractmethod
    def begin(self, which: Array, **options: object) -> None:
        """Begin new episodes. If it fails, nothing but `records` has changed."""

    @abstractmethod
    def step(self, actions: Array, skip: Array) -> tuple[Array, Array, Array]:
        """Step each copy that is not marked in `skip`: (rewards, terminated, truncated)."""

    @abstractmethod
    def step_one(self, action: int) -> tuple[float, bool, bool]:
        """Step the first copy: (reward, terminated, truncated)."""

    @abstractmethod
    def observe(self) -> dict[str, Array]:
        """What each copy's agent perceives, in fresh arrays."""

    @abstractmethod
    def observe_one(self) -> Observation:
        """What the first copy's agent perceives."""

    @abstractmethod
    def info(self) -> dict[str, Array]:
        """Each copy's `info`, which is for scoring and hidden from agents, in fresh arrays."""

    @abstractmethod
    def info_one(self) -> Info:
        """The first copy's `info`."""

    @abstractmethod
    def text(self, index: int) -> str:
        """One copy as map text, with `A` for the agent."""

    @abstractmethod
    def viewer(self, index: int) -> Viewer:
        """A new viewer of one copy."""

    def __getstate__(self) -> dict[str, object]:
        # A copy makes its own `fields`, which are views of its own records.
        return {name: value for name, value in vars(self).items() if name != "fields"}

    def __setstate__(self, state: dict[str, object]) -> None:
        # Arrays that are unpickled from shared memory are read-only. numba would write to their
        # records all the same, and crash.
        for name, value in state.items():
            setattr(
                self,
                name,
                np.require(value, None, ["W", "A"]) if type(value) is np.ndarray else value,
            )
        self.fields = fields_of(self.records)


def fields_of(records: Array) -> dict[str, memoryview]:
    """Views in which `[name][index]` reads one number several times as fast as numpy does."""
    return {name: records[name].data for name in records.dtype.names or ()}
