"""A Gymnasium vector env as a Stable-Baselines3 `VecEnv`."""

import time
import warnings
from collections.abc import Iterable, Sequence

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import (
    VecEnvIndices,
    VecEnvObs,
    VecEnvStepReturn,
)

from agents.learning.observations import Info, rows_of
from agents.learning.wrapper_stack import Options, Seeds, WrapperStack, overwrite, split_infos
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.vector import GridVectorEnv
from gridcore.wrappers import wrappers_of

_SPACES = {"observation_space": "single_observation_space", "action_space": "single_action_space"}


class SB3VecEnv(VecEnv):
    """Behaves as SB3's `DummyVecEnv` does over envs that each have a `Monitor`.

    The `info` of an episode's last step holds `episode`, with the score that the env gave before
    any vector wrapper changed its rewards. If the env or a wrapper reports `episode`, that stays.

    Args:
        envs: a vector env of numpy arrays, in any autoreset mode, with any vector wrappers.

    Raises:
        InputError: `envs` is no such env, or it cannot reset some of its envs without the others.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if not isinstance(envs, VectorEnv):
            raise InputError(f"expected a vector env, as gym.make_vec makes, not {envs!r:.80}")
        self.envs, self._stack = envs, WrapperStack(envs)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata, self.spec = dict(envs.metadata), envs.spec
        mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        core = self._stack.core
        # Such workers forget a reset, and would spend the next step on another.
        forgetful = isinstance(core, AsyncVectorEnv) and not core.shared_memory
        if forgetful and mode is AutoresetMode.NEXT_STEP:
            raise InputError("without shared memory, give AsyncVectorEnv another autoreset_mode")
        self._resets_itself = mode is AutoresetMode.SAME_STEP
        self._heeds_masks = isinstance(core, GridVectorEnv | SyncVectorEnv | AsyncVectorEnv)
        self._scores, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self._began, self._was_reset = time.monotonic(), False

    def reset(self) -> VecEnvObs:
        """Begin new episodes, with what `seed` and `set_options` have given since the last call."""
        seed, options = self._seeds[0], self._options  # env i has the seed s + i, as in Gymnasium
        seed = None if seed is None else int(seed)
        if not any(options) or all(data_equivalence(o, options[0], exact=True) for o in options):
            observations = self._reset_all(seed, options[0] or None)
        else:
            if not self._was_reset:  # a vector env's first reset must be of all its envs
                self._reset_all(seed, None)
            for i, own in enumerate(options):
                observations = self._reset_some(np.arange(self.num_envs) == i, seed, own)
        self._reset_seeds()
        self._reset_options()
        return rows_of(observations)

    def restart(self, mask: Array) -> VecEnvObs:
        """Begin new episodes in some of the envs. Returns everyone's observations."""
        return rows_of(self._reset_some(mask))

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self._stack.step(self._actions)
        # A vector env may write its next observations into the same arrays.
        observations, ended = rows_of(observations), np.logical_or(terminated, truncated)
        rewards, infos = np.array(rewards, np.float32), split_infos(info, self.num_envs)
        self._scores += self._stack.bare.rewards
        self._lengths += 1
        for own in infos:
            own["TimeLimit.truncated"] = False
        if ended.any():
            seconds = round(time.monotonic() - self._began, 6)
            for i in np.flatnonzero(ended).tolist():
                if self._resets_itself:
                    infos[i], self.reset_infos[i] = self._last_and_first(infos[i])
                else:
                    infos[i]["terminal_observation"] = rows_of(observations, i)
                infos[i]["TimeLimit.truncated"] = not terminated[i]
                episode = {"r": self._scores.item(i), "l": self._lengths.item(i), "t": seconds}
                infos[i].setdefault("episode", episode)
            self._scores[ended] = self._lengths[ended] = 0
            if not self._resets_itself:
                overwrite(observations, self._reset_some(ended), ended)
        return observations, rewards, ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(f"render_mode is {self.render_mode}, not rgb_array", stacklevel=2)
            return [None] * self.num_envs
        return [np.asarray(frame) for frame in self.envs.render() or ()]

    def has_attr(self, attr_name: str) -> bool:
        if (owner := self._shared_owner(attr_name)) is not None:
            return hasattr(owner, attr_name)
        return all(self._ask(None, "has_wrapper_attr", attr_name))

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[object]:
        chosen = self._listed(indices)
        self._require(attr_name)
        if (owner := self._shared_owner(attr_name)) is not None:
            return [getattr(owner, _SPACES.get(attr_name, attr_name))] * len(chosen)
        values = self._ask(None, "get_wrapper_attr", attr_name)
        return [values[i] for i in chosen]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        """Raises `InputError` if only some envs are named, and they cannot be reached alone."""
        if (owner := self._shared_owner(attr_name)) is not None:
            _require_all(owner, self._listed(indices))
            setattr(owner, _SPACES.get(attr_name, attr_name), value)
        else:
            self._ask(indices, "set_wrapper_attr", attr_name, value)

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[object]:
        """A method that the envs share, such as a vector wrapper's, is called only once."""
        chosen = self._listed(indices)
        if method_name in ("reset", "step", "close"):
            raise InputError(f"call {method_name}() on the VecEnv itself, which must know of it")
        if method_name == "render":
            frames = self.envs.render()
            return [None if frames is None else frames[i] for i in chosen]
        self._require(method_name)
        if (owner := self._shared_owner(method_name)) is None:
            return self._ask(chosen, method_name, *args, **kwargs)
        if not isinstance(owner, GridVectorEnv):  # the methods of ours change nothing
            _require_all(owner, chosen)
        return [getattr(owner, method_name)(*args, **kwargs)] * len(chosen)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """It is always true of `Monitor`, whose job this class does."""

        def is_among(wrappers: Iterable[object]) -> bool:
            return any(isinstance(wrapper, wrapper_class) for wrapper in wrappers)

        chosen, core = self._listed(indices), self._stack.core
        if wrapper_class is Monitor or is_among(self._stack.wrappers):
            return [True] * len(chosen)
        if isinstance(core, SyncVectorEnv):
            return [is_among(wrappers_of(core.envs[i])) for i in chosen]
        if isinstance(core, AsyncVectorEnv) and issubclass(wrapper_class, gym.Wrapper):
            answers = []
            for i in chosen:
                with core.env_fns[i]() as env:  # the real one is in another process
                    answers.append(is_among(wrappers_of(env)))
            return answers
        return [False] * len(chosen)

    def _shared_owner(self, name: str) -> VectorEnv | None:
        """The one object that answers for `name`, or None if each env does.

        `SyncVectorEnv` and `AsyncVectorEnv` hold an object for each env, which answers for itself.
        A vector wrapper, or any other vector env, is one object that answers for all the envs.
        """
        if name in _SPACES or name == "render_mode":
            return self.envs
        if not hasattr(gym.Env, name):  # every wrapper has those, and only passes them on
            for wrapper in self._stack.wrappers:
                if hasattr(wrapper, name):
                    return wrapper
        core = self._stack.core
        return None if isinstance(core, SyncVectorEnv | AsyncVectorEnv) else core

    def _require(self, name: str) -> None:
        """Checked beforehand, because an error in a worker of `AsyncVectorEnv` ends the worker."""
        if not self.has_attr(name):
            raise AttributeError(f"{self.envs} has no attribute {name!r}")

    def _ask(
        self, indices: VecEnvIndices, name: str, /, *args: object, **kwargs: object
    ) -> list[object]:
        """Call a method of some of the envs. Only `SyncVectorEnv` can leave the others out."""
        chosen, core = self._listed(indices), self._stack.core
        if isinstance(core, SyncVectorEnv):
            return [core.envs[i].get_wrapper_attr(name)(*args, **kwargs) for i in chosen]
        assert isinstance(core, AsyncVectorEnv)
        _require_all(core, chosen)
        results = core.call(name, *args, **kwargs)
        return [results[i] for i in chosen]

    def _listed(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[i] for i in self._get_indices(indices)]

    def _reset_all(self, seed: Seeds, options: Options) -> VecEnvObs:
        observations, info = self._stack.reset(seed, options)
        self.reset_infos, self._was_reset = split_infos(info, self.num_envs), True
        self._scores[:] = self._lengths[:] = 0
        return observations

    def _reset_some(self, mask: Array, seed: Seeds = None, options: Options = None) -> VecEnvObs:
        bare = self._stack.bare
        others = None if self._heeds_masks else rows_of(bare.observations, ~mask)
        observations, info = self._stack.reset(seed, (options or {}) | {"reset_mask": mask.copy()})
        if others is not None and not data_equivalence(others, rows_of(bare.observations, ~mask)):
            raise InputError(
                f"{type(self._stack.core).__name__} ignores reset_mask, so one episode's end would "
                "end them all: give gym.make_vec vectorization_mode='sync'"
            )
        infos = split_infos(info, self.num_envs)
        for i in np.flatnonzero(mask).tolist():
            self.reset_infos[i] = infos[i]
        self._scores[mask] = self._lengths[mask] = 0
        return observations

    def _last_and_first(self, info: Info) -> tuple[Info, Info]:
        """From one env's info in the same-step mode: its last step's info, and its reset's."""
        last = info.pop("final_info", {}) | {"terminal_observation": info.pop("final_obs")}
        # What wrappers have added, such as `episode`, is about the step.
        added = {key: info.pop(key) for key in list(info) if key not in self._stack.bare.info_keys}
        return last | added, info


def _require_all(owner: VectorEnv, indices: Sequence[int]) -> None:
    if len(set(indices)) < owner.num_envs:
        raise InputError(
            f"this goes through one {type(owner).__name__} that all the envs share, so leave "
            "out the indices; only the envs of a SyncVectorEnv can be changed one by one"
        )
