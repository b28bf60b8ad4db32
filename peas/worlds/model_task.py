"""The task of every env that has a tabular model: a table `P`, a maze, or a world from rules."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Iterable, Sequence

from agents import Agent, Unsuitable
from agents.base import Observation
from agents.planned import PlannedAgent
from agents.planning import POMDPSolution, backward_induction, solve_pomdp
from agents.planning.evaluation import FinitePlan
from agents.uct import UCTAgent
from gridcore import TabularMDP, TabularPOMDP
from gridcore.errors import InputError, LimitError, NoExactAnswer
from peas.common.progress import Track, untracked
from peas.worlds.floor_plan import FloorPlan
from peas.worlds.makers import AgentMaker, Planned
from peas.worlds.observing import through_wrappers
from peas.worlds.optima import Attainable, Optimum
from peas.worlds.starts import Start
from peas.worlds.task import Task

MAX_BACKUPS = 2 * 10**9  # transitions × steps, for the optimum
# These keep the search for `attainable` to a second or two.
MAX_STAGED_STATES = 10**6  # states × steps
MAX_SEARCH_BACKUPS, MAX_BACKED_UP_STATES = 10_000, 200_000  # backups, and backups × states
SAVING_IF_CERTAIN = 40  # a backup costs far less if only the start is random


class ModelTask(Task):
    """The optimum, the bound `attainable` and the planning agents all follow from the model.

    A subclass gives `model`, `first_state`, `observations` and `state_of`; and if an observation
    may not show the state, `hidden_model` and `rewards_tell_nothing`.
    """

    def first_state(self, start: Start) -> int:
        """The state of the model in which this episode begins."""
        raise NotImplementedError

    def observations(self) -> Iterable[Observation]:
        """All that the env without its wrappers can show."""
        raise NotImplementedError

    def hidden_model(self) -> TabularPOMDP:
        """The model with its observations. Raises `LimitError` if it is too large to search."""
        raise NotImplementedError

    def rewards_tell_nothing(self) -> bool:
        """Whether it is known that no reward tells an agent more than its observations do."""
        return False

    def floor_plan(self) -> FloorPlan | None:
        """Where the states lie, if they are the cells of a grid."""
        return None

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        return self._optima(map(self.first_state, starts))

    def attainable(
        self, starts: Sequence[Start], best: Sequence[Optimum], track: Track = untracked
    ) -> Attainable:
        if not self.fully_observed and self.wrapping.reveals_nothing:
            with contextlib.suppress(NoExactAnswer, LimitError):
                upper, lower = self._search.upper, self._search.lower
                return Attainable(upper, lower, "point-based", self.rewards_tell_nothing())
        return super().attainable(starts, best, track)

    def cheap_agents(self) -> Sequence[str]:
        return ("random",) if self.fully_observed else ("point-based",)

    def agents(self) -> dict[str, AgentMaker]:
        makers = super().agents()
        if not self.fully_observed:
            makers["point-based"] = Planned(self, self._point_based)
        makers["optimal"] = Planned(self, self._optimal)
        return makers | {"uct": Planned(self, self._uct, is_slow=lambda: True)}

    def _planning_model(self) -> TabularMDP:
        """The model that the optimum and the agents rely on. It need not name a start."""
        return self.model()

    def _optima(self, first_states: Iterable[int]) -> list[Optimum]:
        values = self._plan.values
        return [Optimum(value, value) for value in map(values.item, first_states)]

    @functools.cached_property
    def _plan(self) -> FinitePlan:
        mdp = self._planning_model()
        if max(len(mdp.successors), 1000) * self.step_limit > MAX_BACKUPS:
            raise LimitError(f"transitions × steps is over the limit of {MAX_BACKUPS:,}")
        return backward_induction(mdp, self.step_limit, gamma=1.0)

    @functools.cached_property
    def _search(self) -> POMDPSolution:
        """A short point-based search, which gives both a bound and an agent."""
        model = dataclasses.replace(self.hidden_model(), horizon=self.step_limit)
        backups = min(MAX_SEARCH_BACKUPS, MAX_BACKED_UP_STATES // model.mdp.n_states)
        if self._only_start_is_random():
            backups *= SAVING_IF_CERTAIN
        return repeatable_search(model, tol=1e-3, backups=backups)

    def _only_start_is_random(self) -> bool:
        return False

    def _require_searchable(self, n_states: int) -> None:
        if n_states * self.step_limit > MAX_STAGED_STATES:
            raise LimitError(
                f"a quick point-based search needs states × steps of at most {MAX_STAGED_STATES:,}"
            )

    def _require_state(self) -> None:
        if not self.fully_observed:
            raise Unsuitable("it needs observations that show the whole state")

    def _optimal(self) -> Agent:
        self._require_state()
        return self._through_wrappers(PlannedAgent(self._plan.policy, self.state_of))

    def _uct(self) -> Agent:
        self._require_state()
        try:
            return self._through_wrappers(
                UCTAgent(self._planning_model(), self.step_limit, self.state_of)
            )
        except InputError as error:
            raise Unsuitable(str(error)) from error

    def _point_based(self) -> Agent:
        return self._through_wrappers(copy.copy(self._search.agent))

    def _through_wrappers(self, agent: Agent) -> Agent:
        return through_wrappers(agent, self.wrapping, self.observations)


def floor_plan_of(task: Task) -> FloorPlan | None:
    """Where a task's states lie, if they are the cells of a grid."""
    return task.floor_plan() if isinstance(task, ModelTask) else None


def repeatable_search(world: TabularPOMDP, tol: float, backups: int) -> POMDPSolution:
    """Bound the undiscounted score. Backups limit it, not time, so every run finds the same."""
    solution = solve_pomdp(world, 1, tol, time_limit=None, max_backups=backups)
    if solution.stopped_by == "interrupt":
        raise KeyboardInterrupt  # it was meant for the whole comparison
    return solution
