"""A Gymnasium env that runs a batch of one world."""

import operator
from collections.abc import Callable, Mapping
from typing import SupportsIndex

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from gridcore import checks
from gridcore.batch import Batch, Info
from gridcore.errors import InputError
from gridcore.frozen import Fixed
from gridcore.help_text import help_text
from gridcore.jit import Array
from gridcore.rendering import METADATA, Renderer
from gridcore.rng import seed_array
from gridcore.sensors import Observation, with_planes

_FIRST = np.zeros(1, np.int64)


class GridEnv(gym.Env[Observation, SupportsIndex]):
    """The base of the single envs. It checks each call, and hands it to the world's `Batch`.

    Threads that share an env take turns.

    Args:
        render_mode: "ansi", "rgb_array", "human" or None.
        **arguments: the world's own arguments.
    """

    metadata = METADATA
    # (number of copies, time limit, **the world's arguments), as a static method of a subclass.
    make_batch: Callable[..., Batch]
    max_steps = Fixed[int]()
    """The number of steps after which an episode is truncated. It cannot be changed."""

    def __init__(self, render_mode: str | None = None, **arguments: object) -> None:
        self.batch = batch = self.make_batch(1, None, **arguments)
        self.__doc__ = help_text(type(self), self.make_batch, GridEnv, model=arguments.get("model"))
        self.action_names = batch.action_names
        """The name of each action."""
        self.max_steps = batch.max_steps
        self.observation_space = with_planes(batch.observation_space)
        self.action_space = gym.spaces.Discrete(len(batch.action_names))
        self.renderer = Renderer(batch, render_mode)
        self._n_actions = len(batch.action_names)
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, object] | None = None
    ) -> tuple[Observation, Info]:
        """Begin an episode.

        Args:
            seed: fixes this episode and those that follow it.
            options: `start` fixes the first cell. In a vacuum world, `dirt` lists the dirty cells.

        Returns:
            The first observation, and the info.

        Raises:
            InputError: the seed or an option is not valid. The env is then as it was before.
        """
        with self.batch.lock:
            if seed is not None or not self.renderer.ready:
                self._read_rules()
            if seed is not None:
                seed = checks.seed(seed)
                self.batch.reset(_FIRST, _FIRST, seed_array([seed]), options or {})
                super().reset(seed=seed)
            else:
                # Gymnasium draws `np_random_seed`, which must replay this reset. It is -1 if a
                # generator was set, and that has seeded the world already.
                if not self.renderer.ready and self.np_random_seed != -1:
                    self.batch.seed(_FIRST, seed_array([self.np_random_seed]))
                if options:
                    self.batch.reset(_FIRST, _FIRST[:0], seed_array([]), options)
                else:
                    self.batch.begin(_FIRST)
            self._running = True
            self.renderer.ready = True
            observation = self.batch.observe_one()
            if self.renderer.mode is not None:
                self.renderer.follow_one(0.0, observation)
            return observation, self.batch.info_one()

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, Info]:
        """Take an action.

        Args:
            action: an index into `action_names`.

        Returns:
            (observation, reward, terminated, truncated, info), as in every Gymnasium env.

        Raises:
            InputError: there is no such action.
            ResetNeeded: no episode has begun, or it has ended.
        """
        batch = self.batch
        with batch.lock:
            if not self._running:
                raise ResetNeeded("call reset() before the first step, and after an episode ends")
            try:
                index = operator.index(action)
            except TypeError:
                index = -1
            if not 0 <= index < self._n_actions:
                raise self._bad_action(action)
            reward, terminated, truncated = batch.step_one(index)
            self._running = not (terminated or truncated)
            observation = batch.observe_one()
            if self.renderer.mode is not None:
                self.renderer.follow_one(reward, observation)
            return observation, reward, terminated, truncated, batch.info_one()

    def _read_rules(self) -> None:
        """Let the batch follow a subclass's methods. The first and each seeded reset call it."""

    def _bad_action(self, action: object) -> InputError:
        choices = ", ".join(f"{i} {name}" for i, name in enumerate(self.batch.action_names))
        return InputError(f"the action must be one of {choices}; got {action!r}")

    def render(self) -> str | Array | None:
        """Show the world as `render_mode` says.

        Returns:
            Map text for "ansi", an array of pixels for "rgb_array", and otherwise None.

        Raises:
            ResetNeeded: no episode has begun.
        """
        return self.renderer.render(0)

    def close(self) -> None:
        """Close the window, if one is open."""
        self.renderer.close()

    @property
    def render_mode(self) -> str | None:
        """What `render` gives. It can be set until the first reset."""
        return self.renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.renderer.set_mode(mode)

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """The world draws on a stream of its own, which a generator set here seeds."""
        self._np_random, self._np_random_seed = generator, -1
        with self.batch.lock:
            self.batch.seed(_FIRST, generator.integers(2**64, size=1, dtype=np.uint64))
