"""The task of a `ModelEnv`: a world from rules, a model file or a family."""

import functools
from collections.abc import Hashable, Iterable, Sequence

import gymnasium as gym
import numpy as np

from agents.base import Observation
from gridcore import ModelEnv, ModelVectorEnv, TabularPOMDP
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.models.pomdp import percept_key
from gridcore.wrappers import Env
from peas.common.progress import Track, untracked
from peas.worlds import identity, twins
from peas.worlds.arguments import Json
from peas.worlds.grid import GridTask
from peas.worlds.model_task import ModelTask
from peas.worlds.optima import Attainable, Optimum
from peas.worlds.starts import Start
from peas.worlds.task import Task
from peas.worlds.tuning import Tuning


class ModelEnvTask(GridTask, ModelTask):
    env_class = ModelEnv
    core: ModelEnv

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._tables = tables = self.core.batch.tables
        # Each pair of a state in which an agent acts, and a percept that it can have there.
        states, (_, percepts, probabilities) = tables.sensing.rows(), tables.sensing
        states = states // len(self.action_names) if tables.after_action else states
        occurs = (probabilities > 0) & ~tables.ends[states]
        self._states, self._percepts = states[occurs], percepts[occurs]
        numbers = np.arange(len(tables.states))
        self.fully_observed = not tables.after_action and self._percept_tells(numbers)

    def _percept_tells(self, facts: Array) -> bool:
        """Whether all the states that can give one percept have the same entry in `facts`."""
        return np.array_equal(facts[self._states], facts[self._state_by_percept[self._percepts]])

    @functools.cached_property
    def _state_by_percept(self) -> Array:
        states = np.zeros(self._tables.n_percepts, int)
        states[self._percepts] = self._states
        return states

    @functools.cached_property
    def _state_by_key(self) -> dict[Hashable, int]:
        keys = map(percept_key, self.observations())
        return dict(zip(keys, self._state_by_percept.tolist(), strict=True))

    def make(self) -> Env:
        """A copy, which shares the tables, so that the states are not listed again."""
        return self._copy()

    def make_vec(self, num_envs: int) -> gym.vector.VectorEnv:
        if not self._is_compiled():
            return super().make_vec(num_envs)
        envs = ModelVectorEnv(num_envs, model=self._tables, max_steps=self.step_limit)
        return twins.flattened_alike(envs, self.wrapping)

    def first_state(self, start: Start) -> int:
        self.core.reset(seed=start.seed, options=start.options)
        return self.core.batch.fields["state"][0]

    def observations(self) -> Iterable[Observation]:
        return map(self._tables.observation, range(self._tables.n_percepts))

    def state_of(self, observation: Observation) -> int:
        if not self.fully_observed:
            raise NoExactAnswer("an observation does not tell the state")
        return self._state_by_key[percept_key(observation)]

    def hidden_model(self) -> TabularPOMDP:
        self._require_searchable(len(self._tables.states))
        return self.core.prior_model()

    def _only_start_is_random(self) -> bool:
        draws = self._tables.outcomes, self._tables.sensing
        return all(np.isin(draw.probabilities, (0, 1)).all() for draw in draws)

    def attainable(
        self, starts: Sequence[Start], best: Sequence[Optimum], track: Track = untracked
    ) -> Attainable:
        """The search's bound is for the observations, so the action masks must tell no more."""
        if self._percept_tells(self._tables.available):
            return super().attainable(starts, best, track)
        return Task.attainable(self, starts, best, track)

    def rewards_tell_nothing(self) -> bool:
        """So it is if each action has one reward, unless it ends the episode."""
        tables = self._tables
        goes_on = ~tables.ends[tables.outcomes.items]
        actions = tables.outcomes.rows()[goes_on] % len(self.action_names)
        by_action = np.zeros(len(self.action_names))
        by_action[actions] = tables.rewards[goes_on]
        return np.array_equal(by_action[actions], tables.rewards[goes_on])

    def tuned_settings(self) -> Tuning:
        worlds = ["any-env", "model"] + ([] if self.fully_observed else ["partly-seen"])
        tuning, entries = self._tuning(*worlds), self._tables.available.size
        tuning["table"]["steps"] = min(max(2_000_000, 500 * entries), 50_000_000)
        return tuning

    def layout(self) -> dict[str, Json]:
        """Numbers of states and percepts mean something only in their own model."""
        tables = self._tables
        if tables.given is None:
            return {"transitions": tables.numbering} if tables.numbering else {}
        successors = tables.outcomes.items.astype("<i8")
        return {"transitions": identity.digest(successors.tobytes() + tables.rewards.tobytes())}
