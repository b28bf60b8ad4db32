"""What a network reads. Training and the trained agent both get it from here.

`Features` turns any observation into a flat `Dict` of vectors, which Stable-Baselines3's networks
can read. `History` stacks the last few of them, and any actions and rewards that led to them.
"""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from agents.base import Observation, Space, Unsuitable, action_names_of, sensors_of
from agents.learning import scaling
from agents.learning.memory import Charts
from agents.learning.observations import ForLearning, Part, parts_of
from agents.learning.remembering import OneMemory, Remembering
from agents.learning.settings import FeedForwardPPOSettings, NetworkSettings
from agents.learning.summary import Survey
from gridcore.jit import Array
from gridcore.maps.cells import DIRECTIONS
from gridcore.wrappers import Env


class Features:
    """Discrete parts count from 0, and a `Box` is scaled by its entry in `scales`, or its bounds.

    Parts that have no fixed size, such as `Text` or `Sequence`, are left out.
    """

    def __init__(self, observation_space: Space) -> None:
        # Keys sort in the order of the parts. The user's own might clash with torch's attributes.
        self._parts = {f"{i:06}": part for i, part in enumerate(parts_of(observation_space))}
        self.scales: scaling.Scales = {}
        forms = {key: self._vector_form(part) for key, part in self._parts.items()}
        self._converters = {key: convert for key, (_, convert) in forms.items()}
        self.space = spaces.Dict({key: space for key, (space, _) in forms.items()})

    def key_of(self, sensor: str) -> str:
        """The key of the features of one entry of a `Dict` observation."""
        return next(key for key, part in self._parts.items() if part.keys == (sensor,))

    def one(self, observation: Observation) -> dict[str, Array]:
        parts = self._parts.items()
        return {key: self._converters[key](part.of(observation)[None])[0] for key, part in parts}

    def many(self, observations: Observation) -> dict[str, Array]:
        parts = self._parts.items()
        return {key: self._converters[key](part.of(observations)) for key, part in parts}

    def _vector_form(self, part: Part) -> tuple[Space, Callable[[Array], Array]]:
        """The space of a part's features, and the function that makes them from a batch."""
        space = part.space
        if isinstance(space, spaces.Discrete):
            return spaces.Discrete(int(space.n)), lambda batch: batch.astype(np.int64) - space.start
        if isinstance(space, spaces.MultiDiscrete):
            flat = spaces.MultiDiscrete(space.nvec.ravel())
            return flat, lambda batch: _rows(batch - space.start)
        if not isinstance(space, spaces.Box):
            return spaces.MultiBinary(spaces.flatdim(space)), _rows
        name, (middle, radius) = scaling.name_of_scale(part), scaling.scale_of_bounds(space)

        def scaled(batch: Array) -> Array:
            if name in self.scales:
                return scaling.by_measure(_rows(batch), self.scales[name]).astype(np.float32)
            return ((_rows(batch) - middle) / radius).astype(np.float32)

        return spaces.Box(-np.inf, np.inf, middle.shape), scaled


def _rows(batch: Array) -> Array:
    return batch.reshape(len(batch), -1)


class History:
    """A `BatchMemory` of `n` agents' last `frames` observations, which `Features` has flattened.

    Discrete parts are one-hot, and frames from before the episode are all zeros. `extras` are the
    spaces of what else a frame holds: the "action" that led to it, and that action's "reward" r, as
    sign(r) log(1 + |r|), so that rewards of any size suit a network.
    """

    def __init__(
        self, n: int, features: spaces.Dict, frames: int, extras: dict[str, Space]
    ) -> None:
        self._features, self._parts = features, features.spaces | extras
        self.space = spaces.Dict({k: _stacked(part, frames) for k, part in self._parts.items()})
        self._stacks = {
            key: np.zeros((n, frames, spaces.flatdim(part)), self.space[key].dtype)
            for key, part in self._parts.items()
        }

    def begin(self, mask: Array, observations: Observation) -> None:
        if not mask.any():
            return
        for key, stack in self._stacks.items():
            stack[mask] = 0
            if key in self._features.spaces:
                stack[mask, -1] = _encoded(self._parts[key], observations[key][mask])

    def record(self, actions: Array, rewards: Array, observations: Observation) -> None:
        squashed = np.sign(rewards) * np.log1p(np.abs(rewards))
        observations = observations | {"action": actions, "reward": squashed[:, None]}
        for key, stack in self._stacks.items():
            stack[:, :-1] = stack[:, 1:]
            stack[:, -1] = _encoded(self._parts[key], observations[key])

    def recall(self, observations: Observation) -> Observation:
        return {key: stack.reshape(len(stack), -1).copy() for key, stack in self._stacks.items()}


def _stacked(part: Space, frames: int) -> Space:
    size = frames * spaces.flatdim(part)
    if isinstance(part, spaces.Box):
        return spaces.Box(-np.inf, np.inf, (size,))
    return spaces.MultiBinary(size)


def _encoded(part: Space, batch: Array) -> Array:
    if isinstance(part, spaces.Discrete):
        return batch[:, None] == np.arange(part.n)
    if isinstance(part, spaces.MultiDiscrete):
        one_hot = np.zeros((len(batch), part.nvec.sum()), bool)
        np.put_along_axis(one_hot, batch + np.cumsum(part.nvec) - part.nvec, True, axis=1)
        return one_hot
    return batch


class NetworkInputs:
    """The observation and any map, as `Features`, with any `History` of those.

    `of_envs` gives them for a vector env, and `first` and `next` for one agent. Raises `Unsuitable`
    if the env lacks what the settings need.
    """

    def __init__(self, env: Env, settings: NetworkSettings) -> None:
        self._sensed, self.action_names = env.observation_space, action_names_of(env)
        self._settings, self.need_rewards = settings, settings.feedback
        has_moves = not set(DIRECTIONS).isdisjoint(self.action_names)
        if settings.memory and not (has_moves and "bump" in sensors_of(self._sensed)):
            raise Unsuitable(
                "the memory needs named moves and the sensor 'bump', and this world lacks one; "
                "the setting frames and the learner recurrent-ppo remember in any world"
            )
        charts = self._new_charts(1)
        self.features = Features(charts.space if charts else self._sensed)
        history = self._new_history(1)
        self.space: spaces.Dict = history.space if history else self.features.space
        self.have_memory = bool(charts or history)
        self._charts = OneMemory(charts) if charts else None
        self._history = OneMemory(history) if history else None

    def of_envs(self, envs: VectorEnv) -> VectorEnv:
        """`envs` with the inputs as their observations, and with actions that count from 0."""
        if charts := self._new_charts(envs.num_envs):
            envs = Remembering(envs, charts)
        envs = ForLearning(envs, self.features)
        history = self._new_history(envs.num_envs)
        return Remembering(envs, history) if history else envs

    def first(self, observation: Observation) -> Observation:
        """The inputs at the start of an episode."""
        if self._charts:
            observation = self._charts.begin(observation)
        features = self.features.one(observation)
        return self._history.begin(features) if self._history else features

    def next(self, action: int, reward: float, observation: Observation) -> Observation:
        """The inputs after a step."""
        if self._charts:
            observation = self._charts.step(action, reward, observation)
        features = self.features.one(observation)
        return self._history.step(action, reward, features) if self._history else features

    def _new_charts(self, n: int) -> Charts | None:
        settings = self._settings
        if isinstance(settings, FeedForwardPPOSettings) and settings.egocentric:
            return Survey(
                n, self._sensed, self.action_names, settings.mask_walls, settings.mask_suck
            )
        return Charts(n, self._sensed, self.action_names) if settings.memory else None

    def _new_history(self, n: int) -> History | None:
        settings = self._settings
        extras: dict[str, Space] = {}
        if settings.last_action or settings.feedback:
            extras["action"] = spaces.Discrete(len(self.action_names))
        if settings.feedback:
            extras["reward"] = spaces.Box(-np.inf, np.inf, (1,))
        if settings.frames == 1 and not extras:
            return None
        return History(n, self.features.space, settings.frames, extras)
