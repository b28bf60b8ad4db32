"""Showing a Stable-Baselines3 (SB3) model its observations as it saw them in training.

A model is trained on what the `VecEnv` wrappers of `model.env` make of the env's observations, and
its `predict` does not apply them. So the same wrappers are put around one env that only repeats the
observations of the episode that is being scored. The model's own wrappers are never run or changed.
"""

import copy
from collections.abc import Iterator

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorRewardWrapper, VectorWrapper
from gymnasium.wrappers import vector
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from agents import Agent, Unsuitable
from agents.base import Action, Observation, Space
from agents.learning.observations import vector_wrappers_of
from agents.learning.vec_env import SB3VecEnv
from gridcore.flat import FlatVector
from gridcore.wrappers import definer

_PASSIVE = (sb3.VecCheckNan, sb3.VecMonitor, sb3.VecVideoRecorder)
# Inside `SB3VecEnv`, the methods of these classes give the observations of a single env.
_LIKE_A_SINGLE_ENV = (
    FlatVector,
    VectorRewardWrapper,
    VectorWrapper,
    vector.NormalizeReward,
    vector.RecordEpisodeStatistics,
)
_FEW = 100  # statistics of fewer observations than this are not those of a training run
_AS_IT_IS = "If the env already gives observations as the model saw them, pass model.policy"


class _Relay(gym.Env[Observation, np.int64]):
    """An env whose next observation is the one that it was last handed."""

    observation: Observation

    def __init__(self, observation_space: Space) -> None:
        self.observation_space, self.action_space = observation_space, spaces.Discrete(1)

    def reset(self, **ignored: object) -> tuple[Observation, dict[str, object]]:
        return self.observation, {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, object]]:
        return self.observation, 0.0, False, False, {}


class AsTrained:
    """Hands `agent` each observation through copies of the wrappers of `envs`.

    Raises `Unsuitable` if a wrapper's effect on the observations is unknown.
    """

    def __init__(self, agent: Agent, envs: sb3.VecEnv) -> None:
        self._agent, self._first = agent, True
        self._relay = _Relay(envs.unwrapped.observation_space)
        self._wrapped: sb3.VecEnv = sb3.DummyVecEnv([lambda: self._relay])
        for wrapper in _wrappers_from_inside(envs):
            self._wrapped = _copy_around(self._wrapped, wrapper)

    def reset(self, seed: int | None = None) -> None:
        self._agent.reset(seed)
        self._first = True

    def act(self, observation: Observation) -> Action:
        self._relay.observation = observation
        batch = self._wrapped.reset() if self._first else self._wrapped.step(np.zeros(1, int))[0]
        self._first = False
        if isinstance(batch, dict):
            return self._agent.act({name: rows[0] for name, rows in batch.items()})
        return self._agent.act(batch[0])


def _wrappers_from_inside(envs: sb3.VecEnv) -> Iterator[sb3.VecEnvWrapper]:
    if isinstance(envs, sb3.VecEnvWrapper):
        yield from _wrappers_from_inside(envs.venv)
        yield envs
    for inner in vector_wrappers_of(envs.envs) if isinstance(envs, SB3VecEnv) else ():
        if any(definer(inner, method) not in _LIKE_A_SINGLE_ENV for method in ("step", "reset")):
            raise _unknown(inner)


def _copy_around(inner: sb3.VecEnv, wrapper: sb3.VecEnvWrapper) -> sb3.VecEnv:
    """A wrapper like this one, around `inner`. A subclass may do anything, so it is unknown."""
    if type(wrapper) is sb3.VecNormalize:
        frozen = copy.deepcopy(wrapper)  # the copy has the statistics, and no env
        frozen.training = False
        frozen.set_venv(inner)
        return frozen
    if type(wrapper) is sb3.VecFrameStack:
        stack = wrapper.stacked_obs
        if isinstance(inner.observation_space, spaces.Dict):
            parts = stack.sub_stacked_observations
            return sb3.VecFrameStack(inner, stack.n_stack, {k: _order(parts[k]) for k in parts})
        return sb3.VecFrameStack(inner, stack.n_stack, _order(stack))
    if type(wrapper) is sb3.VecTransposeImage:
        return sb3.VecTransposeImage(inner, wrapper.skip)
    if type(wrapper) is sb3.VecExtractDictObs:
        return sb3.VecExtractDictObs(inner, wrapper.key)
    if type(wrapper) in _PASSIVE:
        return inner
    raise _unknown(wrapper)


def _order(stack: "sb3.StackedObservations[Observation]") -> str:
    return "first" if stack.channels_first else "last"


def _unknown(wrapper: object) -> Unsuitable:
    return Unsuitable(
        f"it was trained inside {type(wrapper).__name__}, which may change the observations; give "
        f"it an env without that wrapper, by model.set_env(envs). {_AS_IT_IS}"
    )


def require_statistics(model: BaseAlgorithm) -> None:
    """Raise `Unsuitable` if the model may need the statistics of a `VecNormalize` that it lacks.

    A saved model does not hold them. If it is on-policy, it has a `_last_original_obs` only after
    training under `VecNormalize`. An off-policy model has one in either case, so only the env that
    it is loaded with can tell.
    """
    load = f"{type(model).__name__}.load"
    advice = f"load it by {load}(path, env=VecNormalize.load(statistics_path, envs))"
    if (normalising := model.get_vec_normalize_env()) is not None:
        if normalising.norm_obs and _samples_in(normalising) < min(model.num_timesteps, _FEW):
            raise Unsuitable(f"its VecNormalize is new, and lacks the statistics; {advice}")
        return
    if model._last_original_obs is None:
        return
    if (last := model._last_obs) is not None:
        arrays = last.values() if isinstance(last, dict) else [last]
        if not any((array % 1).any() for array in arrays):  # normalising leaves fractions
            return
    if not isinstance(model, OffPolicyAlgorithm):
        raise Unsuitable(
            f"it was trained under VecNormalize, and lacks the statistics; {advice}. {_AS_IT_IS}"
        )
    if model.env is None:
        raise Unsuitable(
            f"its file does not say whether it was trained under VecNormalize; if so, {advice}, "
            f"and if not, by {load}(path, env=env)"
        )


def _samples_in(wrapper: sb3.VecNormalize) -> float:
    parts = wrapper.obs_rms.values() if isinstance(wrapper.obs_rms, dict) else [wrapper.obs_rms]
    return min((part.count for part in parts), default=_FEW)
