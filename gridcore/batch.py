"""Many copies of one world, held in arrays. A single env is a batch of one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from gridcore import checks
from gridcore.jit import Array
from gridcore.rng import streams_from


class Batch(ABC):
    """What a world supplies so that `GridEnv` and `GridVectorEnv` can run it.

    `records` has one element a copy, with a random `stream` among its fields. The methods that
    end in `_one` spare a single env the cost of arrays.
    """

    option_names: tuple[str, ...]
    action_names: tuple[str, ...]
    observation_space: spaces.Dict
    max_steps: int
    records: Array

    def limit_steps(self, max_steps: int, time_limit: int | None) -> None:
        """Gymnasium's time limit can shorten an episode, as its wrapper does, but not extend it."""
        max_steps = checks.integer("max_steps", max_steps, least=1, most=2**31 - 1)
        self.max_steps = min(max_steps, time_limit or max_steps)

    def allocate(self, n: int, record: np.dtype[Any], more_bytes: int = 0) -> None:
        """Make `n` unseeded records, if they fit in memory with `more_bytes` for each."""
        # A vector env's observation space and two observations in flight are about 5 of these.
        seen = sum(
            np.dtype(space.dtype).itemsize * int(np.prod(space.shape or ()))
            for space in self.observation_space.values()
        )
        checks.fits_memory(f"{n:,} envs", n * (2 * record.itemsize + more_bytes + 5 * seen))
        self.records = np.zeros(n, record)
        self.records["stream"] = np.random.default_rng().integers(2**64, size=n, dtype=np.uint64)

    def reset(self, which: Array, seeds: list[int | None], options: Mapping[str, Any]) -> None:
        """Seed the copies `which`, each unless its seed is None, and begin their episodes."""
        checks.known("reset option", options, self.option_names)
        seeded = which[[seed is not None for seed in seeds]]
        values = [checks.integer("seed", s, most=np.inf) % 2**64 for s in seeds if s is not None]
        before = self.records[which]
        self.records["stream"][seeded] = streams_from(np.array(values, np.uint64))
        try:
            self.begin(which, **options)
        except Exception:
            self.records[which] = before
            raise

    @abstractmethod
    def begin(self, which: Array, **options: Any) -> None:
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
    def observe_one(self) -> dict[str, Any]:
        """What the first copy's agent perceives."""

    @abstractmethod
    def info(self) -> dict[str, Array]:
        """What each copy tells those who judge its agent, in fresh arrays."""

    @abstractmethod
    def info_one(self) -> dict[str, Any]:
        """What the first copy tells."""

    @abstractmethod
    def text(self, index: int) -> str:
        """One copy as map text, with `A` for the agent."""

    @abstractmethod
    def viewer(self, index: int) -> Any:
        """An object that will `follow(reward)` each step of one copy, and draw its `frame()`."""
