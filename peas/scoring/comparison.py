"""Agents on the same seeded episodes, beside the optimum."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from agents import Agent, AgentError, RewardedAgent, Unsuitable
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array
from gridcore.wrappers import Env
from peas.common.failures import UserCodeError, describe
from peas.common.files import Row
from peas.common.progress import Track, untracked
from peas.scoring.attainable import End, bracket
from peas.scoring.intervals import interval
from peas.scoring.roster import labelled, make_agent, suitable_agents
from peas.scoring.summary import BestScore, Comparison
from peas.worlds import (
    BOUND,
    EXACT,
    Optimum,
    Task,
    World,
    attainable_as_planned,
    checking,
    default_episodes,
    require_known_rules,
    task_of,
)
from peas.worlds.api_check import require_gymnasium_api
from peas.worlds.observing import untranslated
from peas.worlds.optima import TourBound
from peas.worlds.seeding import globals_restored, play_episode, statistics_restored
from peas.worlds.starts import NamedStart, Start

OnFailure: TypeAlias = Callable[[str, BaseException], None]

MAX_EXTRA_STEPS = 100_000  # episodes × step limit, for an agent that plays only to give `low`


def compare(
    env: Env | str | Task,
    agents: object = None,
    episodes: int | None = None,
    seed: int = 0,
    track: Track = untracked,
    on_failure: OnFailure | None = None,
) -> Comparison:
    """Score agents on the same episodes, beside the optimum.

    Args:
        env: a Gymnasium env with `Discrete` actions, wrappers and all, or its id.
        agents: a list or a dict of built-in names, run folders, `file.py:name`, agent classes,
            agent objects, functions from an observation to an action, and objects with
            Stable-Baselines3's `predict`. By default, all built-in agents that suit the env.
        episodes: how many each agent plays; by default 300, or fewer if they can be long.
        seed: chooses the episodes.
        track: wraps each long loop, to show progress.
        on_failure: is called with the name and the exception of each agent that fails. By default
            a failure is a warning, unless every agent fails.

    Returns:
        A row for each agent, as `peas compare --json` prints it. The row of an agent that failed
        holds only `agent` and `error`. A notebook shows the list as a table.

    Raises:
        InputError: a name is unknown, or the env's actions are not `Discrete`.
        Unsuitable: an agent needs a sensor or an action that the env lacks.
        AgentError: every agent failed.
    """
    task = World.of(env).task() if isinstance(env, str) else task_of(env)
    require_gymnasium_api(task.env)  # a world that cannot start says so before any work
    starts = task.starts(default_episodes(task) if episodes is None else episodes, seed)
    given = labelled(suitable_agents(task) if agents is None else agents)
    if not given:
        raise InputError("there are no agents to compare")

    made: dict[str, Agent] = {}
    failures: dict[str, BaseException] = {}
    for name, agent in given.items():
        try:
            made[name] = make_agent(agent, task)
        except (AgentError, UserCodeError) as error:
            failures[name] = error
    scores: dict[str, Array] = {}
    rows: dict[str, Row] = {}
    as_played: dict[str, list[Optimum]] = {}
    for name, agent in made.items():
        try:
            with checking(task) as as_played[name]:
                scores[name], facts = run_episodes(task, agent, track(starts, name))
        except (Exception, SystemExit) as error:
            failures[name] = error
        else:
            rows[name] = {"agent": name} | facts
    ours = _built_in_scores(task, given, scores)
    standards = _Standards(task, starts, ours, track)
    told_rewards = [name for name in scores if isinstance(made[name], RewardedAgent)]
    for name, own in scores.items():
        rows[name] |= standards.facts(own, as_played[name], name in told_rewards)
    for name, own in scores.items():
        rows[name]["versus"] = {
            other: interval(own - s) for other, s in scores.items() if s is not own
        }
        if kinds := [start.kind for start in starts if isinstance(start, NamedStart)]:
            by_kind = {kind: own[np.array(kinds) == kind] for kind in dict.fromkeys(kinds)}
            rows[name]["by_start"] = {kind: interval(some) for kind, some in by_kind.items()}
        rows[name]["returns"] = own.tolist()
    for name, failure in failures.items():
        rows[name] = {"agent": name, "error": describe(failure).removeprefix("making it failed: ")}
        words = f"the agent {name} failed: {rows[name]['error']}"
        if on_failure is not None:
            on_failure(name, failure)
        elif scores:
            warnings.warn(words, RuntimeWarning, stacklevel=2)
        else:
            raise AgentError(words) from failure
    best = {name: standards.best(as_played[name]) for name in scores if "optimum" in rows[name]}
    return Comparison([rows[name] for name in given], task.success_title, best, told_rewards)


def run_episodes(
    task: Task, agent: Agent, starts: Iterable[Start], repetition: int = 0
) -> tuple[Array, Row]:
    """Each episode's score, and the part of a row that sums them up."""

    def play(start: Start) -> tuple[float | None, ...]:
        episode = play_episode(task, agent, start, repetition=repetition)
        return episode.score, episode.success, episode.steps, episode.bumps

    with globals_restored(), statistics_restored(task.env):
        table = np.fromiter(map(play, starts), (float, 4))  # what is not reported becomes NaN
    row = interval(table[:, 0]) | {"episodes": len(table), "step_limit": task.step_limit}
    for name, column in zip(("success", "steps", "bumps"), table.T[1:], strict=True):
        if not np.isnan(column).all():
            row[name] = float(np.nan_to_num(column).mean())
    return table[:, 0], row


def optimum_of(
    task: Task, starts: Sequence[Start], track: Track = untracked, as_played: Sequence[Optimum] = ()
) -> tuple[Sequence[Optimum] | None, Row]:
    """The optimum of each episode, or None; and what a row says of it, or of why there is none.

    `as_played` is what `checking` has found, if anything.
    """
    try:
        require_known_rules(task)
        best = as_played or task.find_optimum(starts, track)
    except (NoExactAnswer, LimitError) as error:
        return None, {"optimum_note": str(error)}
    kind = EXACT if all(one.kind == EXACT for one in best) else BOUND
    facts = {"optimum": End.of(np.array([one.bound for one in best])).mean, "optimum_kind": kind}
    if kind == BOUND and isinstance(best[0], TourBound):
        facts["best_tour"] = float(np.mean([one.reached for one in best]))
    return best, facts


class _Standards:
    """The optimum and `attainable`. Agents that met the same episodes share the work on them."""

    def __init__(
        self, task: Task, starts: Sequence[Start], played: Mapping[str, Array], track: Track
    ) -> None:
        self._task, self._starts, self._played, self._track = task, starts, dict(played), track
        self._optimum = functools.cache(functools.partial(optimum_of, task, starts, track))
        self._proven = functools.cache(lambda best: task.attainable(starts, best, track))

    def facts(self, scores: Array, as_played: Sequence[Optimum], is_told_rewards: bool) -> Row:
        """The keys of an agent's row that compare its scores with the best possible."""
        best, facts = self._optimum(tuple(as_played))
        if best is None:
            return facts
        bounds = np.array([one.bound for one in best])
        proven = attainable_as_planned(self._task) or self._proven(tuple(best))
        lost = interval(bounds - scores)  # where the optimum is a bound, so is the regret
        facts = facts | {"regret": lost["mean"], "regret_ci95": lost["ci95"]}
        if is_told_rewards and not proven.with_rewards:
            return facts
        if proven.low is None or not np.array_equal(proven.low, proven.high):
            self._play_cheap_agents()
        ends = bracket(proven, self._played)
        return facts | {"attainable": ends.facts(), "attainable_regret": ends.regret(scores)}

    def best(self, as_played: Sequence[Optimum]) -> BestScore:
        """The best possible score, where there is an optimum. No agent's play has a part in it."""
        return BestScore.of(self._proven(tuple(self._optimum(tuple(as_played))[0] or ())))

    def _play_cheap_agents(self) -> None:
        """Add their scores to those of the built-in agents, among which `low` is found."""
        task, played = self._task, self._played
        is_quick = len(self._starts) * task.step_limit <= MAX_EXTRA_STEPS
        for name in [*task.cheap_agents(), "random"]:
            is_wanted = not played or (is_quick and name in task.cheap_agents())
            if is_wanted and name not in played:
                with contextlib.suppress(Unsuitable):
                    agent = make_agent(name, task)
                    played[name] = run_episodes(task, agent, self._track(self._starts, name))[0]


def _built_in_scores(
    task: Task, given: Mapping[str, object], scores: Mapping[str, Array]
) -> dict[str, Array]:
    """The scores of the built-in agents, by their own names, whatever labels they were given."""
    names, found = task.agents(), {}
    for label, own in scores.items():
        agent = given[label]
        kind = type(untranslated(agent))
        package, _, module = kind.__module__.partition(".")
        if isinstance(agent, str) and agent in names:
            found[agent] = own
        elif label in names and package == "agents" and not module.startswith("learning"):
            found[label] = own
    return found
