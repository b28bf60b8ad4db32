"""Checking an env's steps against the table `P` that it shows.

The table is only the env's own description of its rules. So every scored step is checked against
it, and so are those of a seeded trial, which goes where the scored agents may not.
"""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import SupportsFloat, TypeAlias

import gymnasium as gym
import numpy as np

from agents.planning import backward_induction
from agents.textbook.search_problem import Transition
from gridcore import TabularMDP
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.wrappers import Env

ROUNDS, STEPS_A_ROUND, TRIAL_STARTS = 20, 2000, 10_000
_MAX_BACKUPS = 10**7  # transitions × steps, for planning one round
_FALSE_ALARM = 1e-10  # a bound on the probability of rejecting one true entry
_REWARD_PRECISION = 1e-6  # relative, since an env may give its rewards in single precision

Table: TypeAlias = Sequence[Sequence[Sequence[Transition]]]
Step: TypeAlias = tuple[int, float, bool]  # next state, reward, done


class TableCheck(gym.Wrapper[int, int, int, int]):
    """Passes each step on unchanged, and notes whether the table allows it.

    Attributes:
        first_states: the state in which each episode began.
        seen: for each state and action, how often each of its entries in the table came true.
    """

    def __init__(self, env: Env, table: Table, step_limit: int) -> None:
        super().__init__(env)
        self._table, self._step_limit = table, step_limit
        self._state, self._steps, self._refutation = 0, 0, ""
        self.first_states: list[int] = []
        self.seen: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[int, dict[str, object]]:
        result = self.env.reset(seed=seed, options=options)
        self._steps = 0
        if result[0] in range(len(self._table)):
            self._state = int(result[0])
            self.first_states.append(self._state)
        elif not self._refutation:
            self._refutation = f"an episode began in {result[0]!r}, which its table P does not list"
        return result

    def step(self, action: int) -> tuple[int, SupportsFloat, bool, bool, dict[str, object]]:
        result = after, reward, terminated, truncated, _ = self.env.step(action)
        self._steps += 1
        if self._refutation:
            return result
        place = _place_of((after, float(reward), terminated), self._table[self._state][action])
        if place is None:
            ending = " and ended the episode" if terminated else ""
            self._refutation = (
                f"in state {self._state}, action {action} led to state {after} with the reward "
                f"{float(reward):g}{ending}, which its table P does not list"
            )
        elif truncated and not terminated and self._steps < self._step_limit:
            self._refutation = "it truncates episodes itself; use a TimeLimit for that"
        else:
            self.seen[self._state, int(action)][place] += 1
            self._state = self._state if terminated else int(after)
        return result

    def require_possible(self) -> None:
        """Raise `NoExactAnswer`, which names the step, if one so far is not in the table."""
        if self._refutation:
            raise NoExactAnswer(self._refutation)

    def require_agreement(self) -> None:
        """As `require_possible`, and also if the outcomes' frequencies are not the table's."""
        self.require_possible()
        # A small error in a probability that many rows share shows only when those rows are pooled.
        key: tuple[float, ...]
        hits: Counter[tuple[float, ...]] = Counter()
        trials: Counter[tuple[float, ...]] = Counter()
        for (state, action), counts in self.seen.items():
            entries = self._table[state][action]
            stated: dict[int | None, float] = defaultdict(float)  # an outcome may be listed twice
            for entry in entries:
                stated[_place_of(entry[1:], entries)] += entry[0]
            for place, probability in stated.items():
                if place is not None:
                    for key in ((probability, place), (probability, place, state, action)):
                        hits[key] += counts[place]
                        trials[key] += counts.total()
        for key, count in trials.items():
            if not _plausible(hits[key], count, key[0]):
                raise NoExactAnswer(
                    "its step has other probabilities than its table P lists: "
                    f"{hits[key] / count:.3f} where the table has {key[0]:.3f}"
                )


def run_trial(env: TableCheck, mdp: TabularMDP, step_limit: int) -> None:
    """Raise `NoExactAnswer` if `step` is seen to differ from the table, whose model is `mdp`.

    The first round follows the optimal policy. Each later one plans with a bonus for the actions
    that have been tried least, so that it reaches rarely visited states.
    """
    rng, tries, goal = np.random.default_rng(0), np.zeros(mdp.rewards.shape), mdp
    horizon = min(step_limit, STEPS_A_ROUND, max(50, _MAX_BACKUPS // len(mdp.successors)))
    for _ in range(ROUNDS):
        policy = backward_induction(goal, horizon, 1.0 if goal is mdp else 0.98).policy[0]
        _play_round(env, policy, mdp.n_actions, step_limit, rng)
        for pair, counts in env.seen.items():
            tries[pair] = counts.total()
        goal = dataclasses.replace(mdp, rewards=1 / (1 + tries) ** 2)
    env.require_agreement()


def starts_follow(env: Env, prior: Array) -> bool:
    """Whether the states in which `reset` starts could be drawn from `prior`."""
    counts = Counter(int(env.reset(seed=seed)[0]) for seed in range(TRIAL_STARTS))
    return all(
        _plausible(counts[state], TRIAL_STARTS, probability)
        for state, probability in enumerate(prior.tolist())
    )


def _play_round(
    env: TableCheck, policy: Array, n_actions: int, step_limit: int, rng: np.random.Generator
) -> None:
    """The round's episodes mix more or fewer random actions into the policy."""
    steps = 0
    while steps < STEPS_A_ROUND:
        state = env.reset(seed=int(rng.integers(2**32)))[0]
        epsilon = rng.choice([0, 0, 0.1, 0.5])
        for _ in range(min(step_limit, STEPS_A_ROUND)):
            env.require_possible()
            action = int(rng.integers(n_actions)) if rng.random() < epsilon else policy.item(state)
            state, _, terminated, truncated, _ = env.step(action)
            steps += 1
            if terminated or truncated:
                break


def _place_of(step: Step, entries: Sequence[Transition]) -> int | None:
    """The first of the entries that allows this step. After the end, the state does not matter."""
    after, reward, done = step
    for place, (probability, successor, paid, ends) in enumerate(entries):
        is_same_move = probability > 0 and bool(ends) == bool(done) and (done or successor == after)
        if is_same_move and math.isclose(paid, reward, rel_tol=_REWARD_PRECISION):
            return place
    return None


def _plausible(hits: int, trials: int, probability: float) -> bool:
    """By the Chernoff bound, a frequency is rarely this far from its probability."""
    from scipy.special import rel_entr

    frequency, p = hits / trials, min(probability, 1.0)
    divergence = rel_entr(frequency, p) + rel_entr(1 - frequency, 1 - p)
    return bool(trials * divergence <= math.log(2 / _FALSE_ALARM))
