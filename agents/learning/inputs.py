"""What a network reads. Training and the trained agent both get it from here."""

from gymnasium import spaces
from gymnasium.vector import VectorEnv

from agents.base import Observation, Unsuitable, action_names_of, sensors_of
from agents.learning.charts import Charts
from agents.learning.features import Features, History
from agents.learning.observations import ForLearning
from agents.learning.remembering import OneMemory, Remembering
from agents.learning.settings import FeedForwardPPOSettings, NetworkSettings
from agents.learning.survey import Survey
from gridcore.maps.cells import DIRECTIONS
from gridcore.wrappers import Env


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
        frames, feedback = self._settings.frames, self._settings.feedback
        if frames == 1 and not feedback:
            return None
        return History(n, self.features.space, len(self.action_names), frames, feedback)
