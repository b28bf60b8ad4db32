"""A native Gymnasium vector env that runs a batch of worlds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.batch import Batch
from gridcore.errors import InputError
from gridcore.frozen import Fixed
from gridcore.help_text import help_text
from gridcore.jit import Array
from gridcore.rendering import METADATA, Renderer
from gridcore.rng import seed_array
from gridcore.sensors import with_planes

# An array with a row for each env, by name. The entry `final_info` is such a dict itself.
Arrays: TypeAlias = dict[str, Any]
Seeds: TypeAlias = int | Sequence[int | None] | None


class GridVectorEnv(VectorEnv[Arrays, ArrayLike, Array]):
    """The base of the vector envs, which step many copies of a world in compiled code.

    It gives the same results as `SyncVectorEnv` over single envs, in each autoreset mode. Threads
    that share one take turns, and threads that have one each run in parallel.

    Args:
        num_envs: the number of copies.
        autoreset_mode: Gymnasium's "NextStep", "SameStep" or "Disabled".
        max_episode_steps: a step limit that can shorten the world's `max_steps`, but not extend it.
        render_mode: "ansi", "rgb_array", "human" or None.
        **arguments: the world's own arguments, as for its single env.

    Raises:
        InputError: an argument is unknown or not valid.
        LimitError: the copies would not fit in memory.
    """

    # (number of copies, time limit, **the world's arguments), as a static method of a subclass.
    make_batch: Callable[..., Batch]
    num_envs = Fixed[int]()
    autoreset_mode = Fixed[AutoresetMode]()
    max_steps = Fixed[int]()

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: object,
    ) -> None:
        self.num_envs = num_envs = checks.integer("num_envs", num_envs, least=1)
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.known("autoreset_mode", [autoreset_mode], [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        time_limit = None
        if max_episode_steps not in (None, -1):
            time_limit = checks.integer("max_episode_steps", max_episode_steps, least=1)
        self.batch = self.make_batch(self.num_envs, time_limit, **arguments)
        self.__doc__ = help_text(
            type(self), self.make_batch, GridVectorEnv, model=arguments.get("model")
        )
        self.action_names = self.batch.action_names
        self.max_steps = self.batch.max_steps
        self.single_observation_space = with_planes(self.batch.observation_space)
        self.single_action_space = spaces.Discrete(len(self.action_names))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.renderer = Renderer(self.batch, render_mode)
        self._all_envs = np.ones(num_envs, bool)
        self._ended = np.zeros(num_envs, bool)  # episodes that are over and await a reset

    def reset(
        self,
        *,
        seed: Seeds = None,
        options: Mapping[str, object] | None = None,
    ) -> tuple[Arrays, Arrays]:
        """Begin an episode in every env, or in some.

        Args:
            seed: one seed `s`, which gives env `i` the seed `s + i`; or a seed or None for each.
            options: the single env's options, and `reset_mask`, which marks the envs to reset.

        Returns:
            The observations and the info, each a dict of arrays with a row for each env.

        Raises:
            InputError: a seed or an option is not valid.
            ResetNeeded: the first reset leaves out some envs.
        """
        options = dict(options or {})
        mask = np.array(options.pop("reset_mask", self._all_envs))
        if mask.dtype != bool or mask.shape != self._all_envs.shape or not mask.any():
            raise InputError(f"reset_mask must hold {self.num_envs} booleans, one or more true")
        which = np.flatnonzero(mask)
        with self.batch.lock:
            if not self.renderer.ready and not mask.all():
                raise ResetNeeded("the first reset() must reset every env")
            if seed is not None or not self.renderer.ready:
                self._read_rules()
            self._reset_batch(which, seed, options)
            self._ended = self._ended & ~mask
            self.renderer.ready = True
            observations = self.batch.observe()
            if self.render_mode is not None:
                self.renderer.follow(0.0, observations)
            return observations, self._info(mask)

    def step(self, actions: ArrayLike) -> tuple[Arrays, Array, Array, Array, Arrays]:
        """Take an action in each env.

        Args:
            actions: an integer for each env.

        Returns:
            (observations, rewards, terminated, truncated, info), with a row for each env.

        Raises:
            InputError: an action is not valid, or there is not one for each env.
            ResetNeeded: there has been no reset, or an episode has ended in the mode "Disabled".
        """
        with self.batch.lock:
            if not self.renderer.ready:
                raise ResetNeeded(
                    "call reset() before the first step, and after an autoreset fails"
                )
            if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
                raise ResetNeeded("an episode has ended: call reset(options={'reset_mask': ...})")
            actions = checks.actions(actions, len(self._ended), len(self.batch.action_names))
            rewards, terminated, truncated = self.batch.step(actions, self._ended)
            ended = terminated | truncated
            final: Arrays = {}
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                if ended.any():
                    final = self._final(ended)
                    self._autoreset(ended.nonzero()[0])
            else:
                if len(waiting := self._ended.nonzero()[0]):
                    self._autoreset(waiting)
                self._ended = ended
            observations = self.batch.observe()
            if self.render_mode is not None:
                self.renderer.follow(rewards, observations)
            info = self._info(self._all_envs) | final
            return observations, rewards, terminated, truncated, info

    def render(self) -> tuple[str | Array | None, ...] | None:  # type: ignore[override]
        """Each env's text or picture. The mode "human" shows the first env, and returns None."""
        if self.render_mode in (None, "human"):
            self.renderer.render(0)
            return None
        return tuple(self.renderer.render(index) for index in range(self.num_envs))

    def close_extras(self, **kwargs: object) -> None:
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
        """The worlds draw on streams of their own, which a generator set here seeds."""
        self._np_random, self._np_random_seed = generator, -1
        with self.batch.lock:
            if self.renderer.ready:  # or else the first reset does it
                which = np.arange(self.num_envs)
                self.batch.seed(which, _consecutive(int(generator.integers(2**63)), which))

    def _read_rules(self) -> None:
        """As in `GridEnv`."""

    def _reset_batch(self, which: Array, seed: Seeds, options: Mapping[str, object]) -> None:
        """Reset the envs `which`, and set `np_random_seed`: -1 after a list of seeds."""
        if seed is None and not self.renderer.ready:
            # Gymnasium draws `np_random_seed`, unless a generator was set.
            first = self.np_random_seed
            if first is None or first == -1:
                first = int(self.np_random.integers(2**63))
            self.batch.reset(which, which, _consecutive(first, which), options)
        elif seed is None:
            self.batch.reset(which, which[:0], seed_array([]), options)
        elif isinstance(seed, int) or np.ndim(cast(ArrayLike, seed)) == 0:
            first = checks.seed(seed)
            self.batch.reset(which, which, _consecutive(first, which), options)
            super().reset(seed=first)
        elif len(seed) == self.num_envs:
            seeded = which[[seed[index] is not None for index in which.tolist()]]
            seeds = seed_array(checks.seed(seed[index]) for index in seeded.tolist())
            self.batch.reset(which, seeded, seeds, options)
            if len(seeded) or not self.renderer.ready:
                self._np_random, self._np_random_seed = self.np_random, -1
        else:
            raise InputError(f"expected one seed or {self.num_envs}, got {len(seed)}")

    def _autoreset(self, which: Array) -> None:
        try:
            self.batch.begin(which)
        except Exception:  # from a user's layout or dirt function; the worlds are half drawn
            self.renderer.ready = False
            raise

    def _info(self, mask: Array) -> Arrays:
        """Gymnasium's form: each value comes with a mask of the envs that report it."""
        info = {}
        for name, values in self.batch.info().items():
            if mask is not self._all_envs:
                values[~mask] = 0
            info[name], info[f"_{name}"] = values, mask.copy()
        return info

    def _final(self, ended: Array) -> Arrays:
        last = {name: values[ended] for name, values in self.batch.observe().items()}
        observations = np.full(self.num_envs, None, object)
        observations[ended] = [
            dict(zip(last, values, strict=True)) for values in zip(*last.values(), strict=True)
        ]
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(ended),
            "_final_info": ended.copy(),
        }


def _consecutive(first: int, which: Array) -> Array:
    """Gymnasium's convention: the seed s gives env i the seed s + i."""
    return seed_array([first]) + which.astype(np.uint64)
