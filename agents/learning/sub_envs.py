"""The attributes and methods of each env in a Gymnasium vector env, as SB3 asks for them."""

from collections.abc import Mapping, Sequence

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from agents.learning.observations import vector_wrappers_of
from gridcore.errors import InputError
from gridcore.vector import GridVectorEnv
from gridcore.wrappers import Env, wrappers_of

_SPACES = {"observation_space": "single_observation_space", "action_space": "single_action_space"}


class SubEnvs:
    """`SyncVectorEnv` and `AsyncVectorEnv` hold an object for each env, which answers for itself.

    A vector wrapper, or any other vector env, is one object that answers for all the envs.
    Only `SyncVectorEnv` can change some of its envs without the others.
    """

    def __init__(self, envs: VectorEnv) -> None:
        self._outermost, self._core, self._wrappers = envs, envs.unwrapped, vector_wrappers_of(envs)
        self._everyone = range(envs.num_envs)

    def has(self, name: str) -> bool:
        if (owner := self._shared_owner(name)) is not None:
            return hasattr(owner, name)
        return all(self._ask(self._everyone, "has_wrapper_attr", (name,), {}))

    def get(self, name: str, indices: Sequence[int]) -> list[object]:
        self._require(name)
        if (owner := self._shared_owner(name)) is not None:
            return [getattr(owner, _SPACES.get(name, name))] * len(indices)
        values = self._ask(self._everyone, "get_wrapper_attr", (name,), {})
        return [values[i] for i in indices]

    def set(self, name: str, value: object, indices: Sequence[int]) -> None:
        if (owner := self._shared_owner(name)) is not None:
            self._require_all(owner, indices)
            setattr(owner, _SPACES.get(name, name), value)
        else:
            self._ask(indices, "set_wrapper_attr", (name, value), {})

    def call(
        self,
        name: str,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        indices: Sequence[int],
    ) -> list[object]:
        if name in ("reset", "step", "close"):
            raise InputError(f"call {name}() on the VecEnv itself, which must know of it")
        if name == "render":
            frames = self._outermost.render()
            return [None if frames is None else frames[i] for i in indices]
        self._require(name)
        if (owner := self._shared_owner(name)) is None:
            return self._ask(indices, name, args, kwargs)
        if not isinstance(owner, GridVectorEnv):  # the methods of ours change nothing
            self._require_all(owner, indices)
        return [getattr(owner, name)(*args, **kwargs)] * len(indices)

    def are_wrapped(self, kind: type, indices: Sequence[int]) -> list[bool]:
        def is_wrapped(env: Env) -> bool:
            return any(isinstance(wrapper, kind) for wrapper in wrappers_of(env))

        if any(isinstance(wrapper, kind) for wrapper in self._wrappers):
            return [True] * len(indices)
        if isinstance(self._core, SyncVectorEnv):
            return [is_wrapped(self._core.envs[i]) for i in indices]
        if isinstance(self._core, AsyncVectorEnv) and issubclass(kind, gym.Wrapper):
            answers = []
            for i in indices:
                with self._core.env_fns[i]() as env:  # the real one is in another process
                    answers.append(is_wrapped(env))
            return answers
        return [False] * len(indices)

    def _shared_owner(self, name: str) -> VectorEnv | None:
        """The one object that answers for `name`, or None if each env does."""
        if name in _SPACES or name == "render_mode":
            return self._outermost
        if not hasattr(gym.Env, name):  # every wrapper has those, and only passes them on
            for wrapper in self._wrappers:
                if hasattr(wrapper, name):
                    return wrapper
        return None if isinstance(self._core, SyncVectorEnv | AsyncVectorEnv) else self._core

    def _require(self, name: str) -> None:
        """Checked beforehand, because an error in a worker of `AsyncVectorEnv` ends the worker."""
        if not self.has(name):
            raise AttributeError(f"{self._outermost} has no attribute {name!r}")

    def _require_all(self, owner: VectorEnv, indices: Sequence[int]) -> None:
        if len(set(indices)) < owner.num_envs:
            raise InputError(
                f"this goes through one {type(owner).__name__} that all the envs share, so leave "
                "out the indices; only the envs of a SyncVectorEnv can be changed one by one"
            )

    def _ask(
        self,
        indices: Sequence[int],
        name: str,
        args: Sequence[object],
        kwargs: Mapping[str, object],
    ) -> list[object]:
        """Call a method of some of the envs."""
        core = self._core
        if isinstance(core, SyncVectorEnv):
            return [core.envs[i].get_wrapper_attr(name)(*args, **kwargs) for i in indices]
        assert isinstance(core, AsyncVectorEnv)
        self._require_all(core, indices)
        results = core.call(name, *args, **kwargs)
        return [results[i] for i in indices]
