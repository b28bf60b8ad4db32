"""Q-learning, SARSA and expected SARSA (Sutton and Barto, sections 6.4 to 6.6).

Many envs feed one table. Unless they are held constant, the probability of a random action falls
from 1 to `epsilon` during the first half of training, and the step size falls to 0 by the end.
On one env, the updates are those of `agents/textbook/active.py`, in the same order.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from agents.learning.learner import PolicyAgent, State, TrainingTask, epsilon_greedy, stored_array
from agents.learning.numbering import Numbering, own_numbers
from agents.learning.observations import ForLearning, warn_of_parts_left_out
from agents.learning.settings import TableSettings
from gridcore import checks
from gridcore.jit import Array, kernel
from gridcore.wrappers import Env


class TargetPolicy(NamedTuple):
    """The policy whose value the update looks ahead to, as a mixture of three."""

    greedy: float = 0.0  # takes the best action
    behaviour: float = 0.0  # takes the action that the learner really takes next
    uniform: float = 0.0  # takes any action


class Transitions(NamedTuple):
    """One step of each env: (s, a, r, s', a')."""

    states: Array
    actions: Array
    rewards: Array
    next_states: Array
    next_actions: Array
    terminated: Array
    was_reset: Array  # such a step only began a new episode, and teaches nothing


@kernel
def td_update(
    q: Array, steps: Transitions, target: TargetPolicy, alpha: float, gamma: float
) -> None:
    """Q(s, a) ← Q(s, a) + α (r + γ V(s') - Q(s, a)), where V is the target policy's value."""
    for i in range(len(steps.states)):
        if steps.was_reset[i]:
            continue
        ahead, future = q[steps.next_states[i]], 0.0
        if not steps.terminated[i]:  # a truncated episode would have gone on, so its future counts
            future = target.greedy * ahead.max() + target.uniform * ahead.mean()
            future += target.behaviour * ahead[steps.next_actions[i]]
        s, a = steps.states[i], steps.actions[i]
        q[s, a] += alpha * (steps.rewards[i] + gamma * future - q[s, a])


def _stored_table(state: State, env: Env, shape: tuple[int, ...]) -> Array:
    """The stored table. One with a row for each free cell also serves where walls have rows."""
    numbers = own_numbers(env.unwrapped, env.observation_space)
    if numbers is None or shape[0] != numbers.size or np.shape(state.get("q", ())) == shape:
        return stored_array(state, "q", shape)
    return stored_array(state, "q", (int(numbers.max()) + 1, shape[1]))[numbers.ravel()]


class TabularLearner(ABC):
    """One-step temporal-difference control. A subclass says what its target policy is."""

    Settings: ClassVar[type] = TableSettings
    tuned_as: ClassVar[tuple[str, ...]] = ("table",)

    @abstractmethod
    def target_policy(self, epsilon: float) -> TargetPolicy:
        """`epsilon` is the present probability of a random action."""

    def __init__(self, task: TrainingTask, settings: TableSettings, seed: int) -> None:
        self.task, self.settings, self.seed = task, settings, seed
        numbering = Numbering.of(task.env)
        shape = numbering.count, spaces.flatdim(task.env.action_space)
        checks.fits_memory("the table", 3 * 8 * shape[0] * shape[1])  # and a checkpoint's copies
        warn_of_parts_left_out(task.env.observation_space)
        self.envs = ForLearning(task.make_vec(settings.envs), numbering)
        self._autoreset = self.envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.q = np.full(shape, float(settings.initial_value))
        self._begin(steps=0)

    def state(self) -> State:
        return {"q": self.q.copy()}

    def restore(self, state: State, steps: int) -> None:
        self.q[:] = _stored_table(state, self.task.env, self.q.shape)
        self._begin(steps)

    @classmethod
    def agent(cls, env: Env, settings: TableSettings, state: State) -> PolicyAgent:
        numbering = Numbering.of(env)
        q = _stored_table(state, env, (numbering.count, spaces.flatdim(env.action_space)))
        epsilon = settings.epsilon if settings.samples else 0.0
        return PolicyAgent.for_env(
            env, policy=lambda observation: epsilon_greedy(q[numbering.one(observation)], epsilon)
        )

    def learn(self) -> list[float]:
        """One round. On one env, it stops at the end of an episode or of training."""
        scores: list[float] = []
        for _ in range(self.settings.rollout):
            scores += self._step()
            if self.settings.envs == 1 and (scores or self.steps == self.settings.steps):
                break
        return scores

    def _begin(self, steps: int) -> None:
        self.steps = steps
        self._rng = np.random.default_rng([self.seed, steps, 1])
        self._states, _ = self.envs.reset(seed=self.task.training_seed(self.seed, steps))
        self._actions = self._choose(self._states)
        self._resetting = np.zeros(self.settings.envs, bool)  # their next step is only a reset
        self._scores = np.zeros(self.settings.envs)

    def _step(self) -> list[float]:
        """Step each env once, and learn from it. Returns the scores of episodes that ended."""
        settings = self.settings
        states, rewards, terminated, truncated, info = self.envs.step(self._actions)
        ended, reached = terminated | truncated, states
        if self._autoreset == AutoresetMode.SAME_STEP and ended.any():
            reached = states.copy()
            reached[ended] = info["final_obs"][ended]
        elif self._autoreset == AutoresetMode.DISABLED and ended.any():
            states, _ = self.envs.reset(options={"reset_mask": ended})
        actions = self._choose(reached)
        steps = Transitions(
            self._states, self._actions, rewards, reached, actions, terminated, self._resetting
        )
        target = TargetPolicy(*map(float, self.target_policy(self._epsilon())))
        td_update(self.q, steps, target, self._alpha(), float(settings.gamma))
        if settings.envs == 1 and not target.behaviour:
            actions = self._choose(reached)  # only SARSA must choose before it updates
        if reached is not states:
            actions[ended] = self._choose(states[ended])
        if self._autoreset == AutoresetMode.NEXT_STEP:
            self._resetting = ended
        self._states, self._actions = states, actions
        self.steps += settings.envs
        self._scores += rewards
        scores = self._scores[ended].tolist()
        self._scores[ended] = 0
        return scores

    def _alpha(self) -> float:
        left = max(0.0, 1 - self.steps / self.settings.steps)
        factor = 1.0 if self.settings.constant_learning_rate else left**2
        return self.settings.learning_rate * factor

    def _epsilon(self) -> float:
        falling = 0 if self.settings.constant_epsilon else 1 - 2 * self.steps / self.settings.steps
        return float(max(self.settings.epsilon, falling))

    def _choose(self, states: Array) -> Array:
        explores = self._rng.random(len(states)) < self._epsilon()
        anything = self._rng.integers(self.q.shape[1], size=len(states))
        return np.where(explores, anything, self.q[states].argmax(axis=1))


class QLearning(TabularLearner):
    def target_policy(self, epsilon: float) -> TargetPolicy:
        return TargetPolicy(greedy=1)


class Sarsa(TabularLearner):
    def target_policy(self, epsilon: float) -> TargetPolicy:
        return TargetPolicy(behaviour=1)


class ExpectedSarsa(TabularLearner):
    def target_policy(self, epsilon: float) -> TargetPolicy:
        return TargetPolicy(greedy=1 - epsilon, uniform=epsilon)
