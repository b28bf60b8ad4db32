"""What an agent's episodes are measured against."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from agents.planning import action_values, evaluate_policy
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array
from peas.common.progress import untracked
from peas.grading.kinds.question import figure
from peas.grading.marks import score_of
from peas.scoring.comparison import run_episodes
from peas.scoring.intervals import interval
from peas.scoring.roster import make_agent, suitable_agents
from peas.worlds import Task, require_known_rules
from peas.worlds.starts import Start

MAX_ACTION_VALUES = 5 * 10**6  # steps × states × actions
RANDOM_REPETITIONS = 5  # so that the score of acting at random owes little to luck


@dataclass
class Play:
    """One episode. `states` is filled only for an `ExactStandard`."""

    score: float = 0.0
    states: list[int] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)


@dataclass
class Standard:
    """Full marks are for the scores `best`, and none for the scores `random`, by episode."""

    best: Array
    random: Array
    words: str
    loss_title: str = "short of full marks"

    def losses(self, plays: Sequence[Play]) -> Array:
        scores = np.array([play.score for play in plays])
        return np.where(np.isclose(self.best, scores, 1e-9, 0), 0, self.best - scores)

    def mean_loss(self, plays: Sequence[Play]) -> float:
        return float(self.losses(plays).mean())

    def score(self, plays: Sequence[Play]) -> float:
        return score_of(self.mean_loss(plays), (self.best - self.random).mean())

    def explain(self, plays: Sequence[Play]) -> str:
        mean = sum(play.score for play in plays) / len(plays)
        return f"Its mean score in {len(plays)} episodes is {figure(mean)}. {self.words}"

    def moment_to_show(self, play: Play) -> tuple[int, str]:
        """After how many steps an episode is pictured, and words for that moment."""
        return len(play.actions), "at its end"


class BetterThanRandom(Standard):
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
        if luck.std() <= 1e-9 * np.abs(self.best - self.random).max():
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


def standard_for(task: Task, starts: Sequence[Start], full_marks: float | None) -> Standard:
    """The teacher's `full_marks`, the optimum, the best built-in agent or the env's threshold.

    Raises `InputError` if acting at random earns `full_marks`.
    """
    if full_marks is None:
        with suppress(NoExactAnswer, LimitError):
            return _exact_standard(task, starts)
    agent = make_agent("random", task)
    tries = [run_episodes(task, agent, starts, k)[0] for k in range(RANDOM_REPETITIONS)]
    random = np.mean(tries, axis=0)
    floor = f"Acting at random scores {figure(random.mean())}."
    if full_marks is not None and full_marks <= random.mean():
        raise InputError(f"full_marks must be over {figure(random.mean())}, a random agent's score")
    baselines = suitable_agents(task) if full_marks is None else {}
    baselines.pop("random", None)
    if "optimal" in baselines:  # another agent's luck must not raise the bar
        baselines = {"optimal": baselines["optimal"]}
    if scores := {
        name: run_episodes(task, baseline, starts)[0] for name, baseline in baselines.items()
    }:
        name = max(scores, key=lambda name: scores[name].mean())
        words = f"The built-in agent {name} scores {figure(scores[name].mean())}. {floor}"
        return Standard(scores[name], random, words, f"short of {name}")
    if full_marks is None and task.core.spec is not None:
        full_marks = task.core.spec.reward_threshold
    if full_marks is None or full_marks <= random.mean():
        words = f"{floor} The mark is 1 for a clearly better score, and otherwise 0."
        return BetterThanRandom(random, random, words, "short of random")
    words = f"Full marks are for {figure(full_marks)}. {floor}"
    return Standard(np.full(len(starts), full_marks), random, words)


def _exact_standard(task: Task, starts: Sequence[Start]) -> ExactStandard:
    """Raises `NoExactAnswer` or `LimitError` unless the agent sees the state of a small model."""
    if task.wrapping.active or not task.fully_observed:
        raise NoExactAnswer("the agent may not see the state")
    firsts = [task.state_of(task.env.reset(seed=seed, options=o)[0]) for seed, o in starts]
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
    uniform = np.full(mdp.rewards.shape, 1 / mdp.n_actions)
    best, random = values[firsts], evaluate_policy(mdp, uniform, 1.0, horizon)[firsts]
    words = (
        f"Within the limit of {horizon} steps, the best policy expects {figure(best.mean())}, "
        f"and acting at random expects {figure(random.mean())}."
    )
    return ExactStandard(
        best, random, words, "lost by its actions", charges=charges, action_names=task.action_names
    )
