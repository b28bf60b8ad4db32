"""What an agent's episodes are measured against."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from agents.planning import action_values, evaluate_policy
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array
from gridcore.wording import counted
from peas.common.progress import untracked
from peas.grading.kinds.question import figure
from peas.grading.marks import score_of
from peas.scoring.comparison import run_episodes
from peas.scoring.intervals import interval
from peas.scoring.roster import make_agent, suitable_agents
from peas.worlds import Task, require_known_rules
from peas.worlds.adapters import FunctionAgent
from peas.worlds.seeding import seed_globals
from peas.worlds.starts import Start

MAX_ACTION_VALUES = 5 * 10**6  # steps × states × actions
RANDOM_REPETITIONS = 5  # so that the score of acting at random owes little to luck
AT_RANDOM, NOTHING = "Acting at random", "Doing nothing"


@dataclass
class Play:
    """One episode. `states` is filled only for an `ExactStandard`."""

    score: float = 0.0
    states: list[int] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)


@dataclass
class Standard:
    """Full marks are for the scores `best`, and none for the scores `floor`, by episode."""

    best: Array
    floor: Array
    words: str
    loss_title: str = "short of full marks"

    def within(self, episodes: list[int]) -> Self:
        """The standard for some of the episodes."""
        return replace(self, best=self.best[episodes], floor=self.floor[episodes])

    def losses(self, plays: Sequence[Play]) -> Array:
        scores = np.array([play.score for play in plays])
        return np.where(np.isclose(self.best, scores, 1e-9, 0), 0, self.best - scores)

    def mean_loss(self, plays: Sequence[Play]) -> float:
        return float(self.losses(plays).mean())

    def score(self, plays: Sequence[Play]) -> float:
        return score_of(self.mean_loss(plays), (self.best - self.floor).mean())

    def explain(self, plays: Sequence[Play]) -> str:
        mean = sum(play.score for play in plays) / len(plays)
        return f"Its mean score in {counted(len(plays), 'episode')} is {figure(mean)}. {self.words}"

    def moment_to_show(self, play: Play) -> tuple[int, str]:
        """After how many steps an episode is pictured, and words for that moment."""
        return len(play.actions), "at its end"


class BetterThanFloor(Standard):
    """For an env of which nothing is known, the mark is pass or fail."""

    def score(self, plays: Sequence[Play]) -> float:
        gain = interval(-self.losses(plays))
        return float(gain["mean"] > gain["ci95"])


@dataclass(kw_only=True)
class ExactStandard(Standard):
    """Where the agent sees the state, each action is charged what it loses against the best one.

    The expected sum of these charges is the expected loss against the optimum. Unlike a difference
    of scores, it is exactly 0 for every optimal policy, however the world's luck falls.
    """

    charges: Array  # by step, state and action
    action_names: tuple[str, ...]

    def _charges_in(self, play: Play) -> Array:
        return self.charges[np.arange(len(play.actions)), play.states, play.actions]

    def losses(self, plays: Sequence[Play]) -> Array:
        return np.array([self._charges_in(play).sum() for play in plays])

    def mean_loss(self, plays: Sequence[Play]) -> float:
        """The mean of the charges, with the episodes' luck as a control variate.

        A poor policy's charges vary widely with the number of mistakes that it has time to make.
        Luck, whose expectation is 0, explains that variation, so the part that it explains is
        taken out. A policy that always has the same score is then charged its exact loss.
        """
        charged = self.losses(plays)
        luck = np.array([play.score for play in plays]) + charged - self.best
        if luck.std() <= 1e-9 * np.abs(self.best - self.floor).max():
            return float(charged.mean())
        slope = np.clip(np.cov(charged, luck, bias=True)[0, 1] / luck.var(), 0, 1)
        corrected = charged.mean() - slope * luck.mean()
        return float(corrected if corrected > 0 else charged.mean())  # a mistake is never free

    def explain(self, plays: Sequence[Play]) -> str:
        lost = figure(self.mean_loss(plays))
        return f"Its actions lose {lost} an episode against the best ones. {super().explain(plays)}"

    def moment_to_show(self, play: Play) -> tuple[int, str]:
        if not (charges := self._charges_in(play)).any():
            return super().moment_to_show(play)
        step = int(charges.argmax())
        chosen = self.action_names[play.actions[step]]
        best = self.action_names[self.charges[step, play.states[step]].argmin()]
        return step, f"just before its costliest action: it chose {chosen}, and {best} is best"


def standard_for(
    task: Task, starts: Sequence[Start], full_marks: float | None, first_scale: bool
) -> Standard:
    """The teacher's `full_marks`, the optimum, the best built-in agent or the env's threshold.

    0 is for the better of acting at random and doing nothing; on the `first_scale`, for the first.
    Raises `InputError` if that earns `full_marks`.
    """
    idle = None if first_scale else _idle_action(task)
    if full_marks is None:
        with suppress(NoExactAnswer, LimitError):
            return _exact_standard(task, starts, idle)
    agent = make_agent("random", task)
    tries = [run_episodes(task, agent, starts, k)[0] for k in range(RANDOM_REPETITIONS)]
    floors = {AT_RANDOM: np.mean(tries, axis=0)}
    if idle is not None:
        name = task.action_names[idle]
        floors[NOTHING] = run_episodes(task, FunctionAgent(lambda _: name), starts)[0]
    floor, zero = _floor(floors)
    if full_marks is not None and full_marks <= floor.mean():
        raise InputError(f"full_marks is too low. {zero}")
    baselines = suitable_agents(task) if full_marks is None else {}
    baselines.pop("random", None)
    if "optimal" in baselines:  # another agent's luck must not raise the bar
        baselines = {"optimal": baselines["optimal"]}
    if scores := {
        name: run_episodes(task, baseline, starts)[0] for name, baseline in baselines.items()
    }:
        name = max(scores, key=lambda name: scores[name].mean())
        words = f"The built-in agent {name} scores {figure(scores[name].mean())}, which earns 1."
        return Standard(scores[name], floor, f"{words} {zero}", f"short of {name}")
    if full_marks is None and task.core.spec is not None:
        full_marks = task.core.spec.reward_threshold
    if full_marks is None or full_marks <= floor.mean():
        words = f"{zero} A clearly better score earns 1."
        return BetterThanFloor(floor, floor, words, "short of that")
    words = f"A mean of {figure(full_marks)} earns 1. {zero}"
    return Standard(np.full(len(starts), full_marks), floor, words)


def _idle_action(task: Task) -> int | None:
    names = [name.casefold() for name in task.action_names]
    return names.index("noop") if "noop" in names else None


def _floor(scores: dict[str, Array]) -> tuple[Array, str]:
    """The best of these ways' scores, and a sentence that says so."""
    way = max(scores, key=lambda way: scores[way].mean())
    return scores[way], f"{way} scores {figure(scores[way].mean())}, which earns 0."


def _exact_standard(task: Task, starts: Sequence[Start], idle: int | None) -> ExactStandard:
    """Raises `NoExactAnswer` or `LimitError` unless the agent sees the state of a small model."""
    if task.wrapping.active or not task.fully_observed:
        raise NoExactAnswer("the agent may not see the state")
    firsts = []
    for seed, options in starts:
        seed_globals(task.env, seed)  # as when the episode is played
        firsts.append(task.state_of(task.env.reset(seed=seed, options=options)[0]))
    require_known_rules(task)
    task.find_optimum(starts[:1], untracked)  # it refuses an env whose steps refute its model
    # In an env, a forbidden action does what the model's row for it says.
    mdp, horizon = replace(task.model(), available=None), task.step_limit
    if horizon * mdp.rewards.size > MAX_ACTION_VALUES:
        raise LimitError("the action values of every step would take too much memory")
    values, charges = np.zeros(mdp.n_states), np.empty((horizon, *mdp.rewards.shape))
    for step in reversed(range(horizon)):
        q = action_values(mdp, values, 1.0)
        values = q.max(axis=1)
        charges[step] = values[:, None] - q
    charges[charges < 1e-7 * np.abs(mdp.rewards).max()] = 0
    policies: dict[str, Array] = {AT_RANDOM: np.full(mdp.rewards.shape, 1 / mdp.n_actions)}
    if idle is not None:
        policies[NOTHING] = np.full(mdp.n_states, idle)
    floor, zero = _floor(
        {way: evaluate_policy(mdp, one, 1.0, horizon)[firsts] for way, one in policies.items()}
    )
    best = values[firsts]
    words = f"Within {horizon} steps the best policy expects {figure(best.mean())}, which earns 1."
    return ExactStandard(
        best,
        floor,
        f"{words} {zero}",
        "lost by its actions",
        charges=charges,
        action_names=task.action_names,
    )
