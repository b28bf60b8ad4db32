"""The agent `optimal` of a vacuum room, and what it proves of the best expected score.

Planning over every belief is exact, but noise makes too many beliefs. Point-based search then
brackets the best score, and its agent counts as optimal if the bracket is narrow. The search is
limited by backups and not by time, so that every run makes the same agent.
"""

import copy
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from agents import Agent, Unsuitable
from agents.planning.point_based.solver import TOL
from agents.rational import BayesOptimalAgent
from agents.rational.beliefs import MAX_BELIEFS
from gridcore import TabularPOMDP
from gridcore.errors import LimitError, NoExactAnswer
from gym_vacuum.batch import Rooms
from gym_vacuum.sensors import DirtSensor
from peas.worlds.model_task import repeatable_search
from peas.worlds.observing import through_wrappers
from peas.worlds.optima import Attainable
from peas.worlds.task import Task, require_known_rules

NARROW = 0.01  # the widest bracket of an optimal agent, as a share of the best score
FEW_BELIEFS = 10_000  # with noise, so many are tried before the search
QUICK_BACKUPS, BACKUPS, MAX_BACKUPS = 5000, 12_000, 60_000  # by default, on request, at most
MAX_EXCESS = 5  # a search goes past `BACKUPS` only if its bracket is at most so many times too wide
MAX_STATES = 5000  # for the search
MAX_STARTS = MAX_BELIEFS // 2  # even an agent that saw all would have about two beliefs for each
TINY_CELLS, TINY_STEPS = 4, 1000  # a room within both is planned for by default


class _Found(NamedTuple):
    agent: Agent
    low: float
    high: float

    @property
    def allowed_gap(self) -> float:
        return NARROW * max(self.low, -self.high, 1)

    @property
    def is_narrow(self) -> bool:
        return self.high - self.low <= self.allowed_gap


class OptimalMaker:
    """Makes the agent, or raises `Unsuitable`, `NoExactAnswer` or `LimitError`. It plans once."""

    def __init__(self, task: Task, rooms: Rooms, model: Callable[[], TabularPOMDP]) -> None:
        self._task, self._generator, self._model = task, rooms.generator, model
        misreads = any(isinstance(sensor, DirtSensor) and sensor.noise for sensor in rooms.sensors)
        self._is_noisy = misreads or not rooms.settings["exact"][0]
        self._is_tiny = math.prod(rooms.shape) <= TINY_CELLS and task.step_limit <= TINY_STEPS
        self._latest: _Found | None = None

    def is_slow(self) -> bool:
        """Whether it would hold up a comparison that did not ask for it."""
        return self._quick is None

    def agent(self) -> Agent:
        self._latest = found = self._thorough
        if not found.is_narrow:
            raise Unsuitable(
                "this world has too many beliefs to plan over, and a search shows only that the "
                f"best score is from about {found.low:.2f} to {found.high:.2f}; `peas solve "
                "--method point-based` can search for longer"
            )
        return self._through_wrappers(copy.copy(found.agent))

    def proven(self, quickly: bool) -> Attainable | None:
        """What a quick plan shows, or else what making the agent has shown so far.

        It has a `low` only if the agent exists.
        """
        if not self._task.wrapping.reveals_nothing:
            return None
        try:
            found = (self._quick if self._is_tiny else None) if quickly else self._latest
            if found is None:
                return None
            self._through_wrappers(found.agent)
        except (NoExactAnswer, LimitError, Unsuitable):
            return None
        if found.is_narrow:
            return Attainable(found.high, found.low, "optimal")
        return Attainable(found.high)

    def _through_wrappers(self, agent: Agent) -> Agent:
        return through_wrappers(agent, self._task.wrapping, lambda: self._world.percepts)

    @functools.cached_property
    def _world(self) -> TabularPOMDP:
        from gym_vacuum.prior import count_starts  # it loads scipy

        require_known_rules(self._task)
        if count_starts(self._generator) > MAX_STARTS:
            raise LimitError(
                "this world has too many beliefs to plan over: it can begin in more than "
                f"{MAX_STARTS:,} states"
            )
        world, steps = self._model(), self._task.step_limit
        return world if world.horizon == steps else dataclasses.replace(world, horizon=steps)

    @functools.cached_property
    def _quick(self) -> _Found | None:
        if self._is_noisy and self._is_tiny:
            return _exact(self._world, FEW_BELIEFS) or _searched(self._world, TOL, QUICK_BACKUPS)
        return _exact(self._world)

    @functools.cached_property
    def _thorough(self) -> _Found:
        world, quick = self._world, self._quick
        if quick is None and world.mdp.n_states > MAX_STATES:
            raise LimitError(
                "this world has too many beliefs to plan over, and too many states to search (the "
                f"limit is {MAX_STATES:,})"
            )
        if quick is not None and quick.high - quick.low <= TOL:
            return quick
        found = _searched(world, TOL, BACKUPS)  # it repeats the quick search, and so earns no less
        if not found.is_narrow and found.high - found.low <= MAX_EXCESS * found.allowed_gap:
            found = _searched(world, found.allowed_gap, MAX_BACKUPS)
        if not found.is_narrow and quick is not None:  # only `FEW_BELIEFS` have been tried
            return _exact(world) or found
        return found


def _exact(world: TabularPOMDP, max_beliefs: int = MAX_BELIEFS) -> _Found | None:
    try:
        agent = BayesOptimalAgent(world, max_beliefs)
    except LimitError:
        return None
    return _Found(agent, agent.value, agent.value)


def _searched(world: TabularPOMDP, tol: float, backups: int) -> _Found:
    solution = repeatable_search(world, tol, backups)
    return _Found(solution.agent, solution.lower, solution.upper)
