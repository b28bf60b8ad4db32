"""Q-learning, SARSA and expected SARSA (Sutton and Barto, sections 6.4 to 6.6).

Many envs feed one table. Exploration falls from always to `epsilon` by half time.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agents.base import Observation
from agents.learning.learner import MakeEnvs, epsilon_greedy, fitting, world_seed
from agents.learning.numbering import Numbering, VectorStateNumber
from agents.learning.settings import TABULAR, Settings
from gridcore.jit import Array, kernel

Q_LEARNING, SARSA, EXPECTED_SARSA = range(3)  # as in `TABULAR`


class TabularLearner:
    def __init__(self, make_envs: MakeEnvs, settings: Settings, seed: int) -> None:
        envs: Any = VectorStateNumber(make_envs(settings.envs))
        self.envs = envs
        self.settings, self.seed = settings, seed
        shape = self.envs.single_observation_space.n, self.envs.single_action_space.n
        self.q = np.zeros(shape)
        self.restore(self.state(), steps=0)

    def state(self) -> dict[str, Array]:
        return {"q": self.q.copy()}

    def restore(self, state: Mapping[str, Array], steps: int) -> None:
        self.q[:] = fitting(state, "q", self.q.shape)
        self.steps = steps
        self._rng = np.random.default_rng([self.seed, steps, 1])
        self._states, _ = self.envs.reset(seed=world_seed(self.seed, steps))
        self._actions = self._choose(self._states)
        self._ended = np.zeros(self.settings.envs, bool)  # the next step of these is a reset
        self._scores = np.zeros(self.settings.envs)

    def learn(self) -> list[float]:
        settings, scores = self.settings, []
        for _ in range(settings.rollout):
            states, rewards, terminated, truncated, _ = self.envs.step(self._actions)
            actions = self._choose(states)
            alpha = settings.learning_rate * max(0.0, 1 - self.steps / settings.steps) ** 2
            experience = self._states, self._actions, rewards, terminated, states, actions
            rule = TABULAR.index(settings.algo), alpha, float(settings.gamma), self._epsilon()
            _update(self.q, *experience, self._ended, *rule)
            self._states, self._actions, self._ended = states, actions, terminated | truncated
            self._scores += rewards
            scores += self._scores[self._ended].tolist()
            self._scores[self._ended] = 0
            self.steps += settings.envs
        return scores

    def _epsilon(self) -> float:
        return float(max(self.settings.epsilon, 1 - 2 * self.steps / self.settings.steps))

    def _choose(self, states: Array) -> Array:
        explores = self._rng.random(len(states)) < self._epsilon()
        anything = self._rng.integers(self.q.shape[1], size=len(states))
        return np.where(explores, anything, self.q[states].argmax(axis=1))


@kernel
def _update(
    q: Array,
    states: Array,
    actions: Array,
    rewards: Array,
    terminated: Array,
    next_states: Array,
    next_actions: Array,
    was_reset: Array,
    algorithm: int,
    alpha: float,
    gamma: float,
    epsilon: float,
) -> None:
    for i in range(len(states)):
        if was_reset[i]:
            continue
        ahead = q[next_states[i]]
        if terminated[i]:  # but not if truncated: the world would have gone on
            future = 0.0
        elif algorithm == Q_LEARNING:
            future = ahead.max()
        elif algorithm == SARSA:
            future = ahead[next_actions[i]]
        else:
            future = (1 - epsilon) * ahead.max() + epsilon * ahead.mean()
        s, a = states[i], actions[i]
        q[s, a] += alpha * (rewards[i] + gamma * future - q[s, a])


def table_policy(
    env: Any, settings: Settings, state: Mapping[str, Array]
) -> Callable[[Observation], Array]:
    numbering = Numbering(env.observation_space, env)
    q = fitting(state, "q", (numbering.count, env.action_space.n))
    epsilon = 0.0 if settings.greedy else settings.epsilon
    return lambda observation: epsilon_greedy(q[numbering.one(observation)], epsilon)
