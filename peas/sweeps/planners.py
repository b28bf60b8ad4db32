"""The work of timing a planner, and of proving the value that it should find."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from agents.planning import Solution, solve
from agents.planning.solver import discount_of
from gridcore.errors import InputError
from peas.common.files import Row
from peas.common.serving import STALL_LIMIT
from peas.planning.benchmark import measure
from peas.planning.planners import planner_name
from peas.planning.problems import PlanningProblem
from peas.planning.timing import PlannerTrial
from peas.sweeps.models import problem_in
from peas.sweeps.work import Files, Seeds, Work
from peas.worlds import EXACT, World

DEFAULT_TIME_LIMIT = 60.0  # seconds


@dataclass(frozen=True)
class _Planning(Work):
    is_seeded = False
    gamma: float | None  # None stands for the model's own discount
    tol: float

    def _reference(self, problem: PlanningProblem) -> Solution:
        return solve(problem.mdp, self.gamma, tol=self.tol / 10)


@dataclass(frozen=True)
class ProveValue(_Planning):
    """The start's optimal value, if it can be proven to a tenth of the planners' tolerance."""

    kind = "optimum"

    def identity(self) -> object:
        return self.gamma, self.tol

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        problem, model = problem_in(world)
        reference = self._reference(problem)
        if not reference.converged:
            return {"optimum_note": "the optimal values could not be proven"}, {}
        row = {"optimum": problem.mdp.at_start(reference.values), "optimum_kind": EXACT}
        return row | {"model": model}, {}


@dataclass(frozen=True)
class TimePlanner(_Planning):
    """Time a planner. Its `mean` is the value that it finds for the start."""

    kind = "plan"
    time_limit: float

    def identity(self) -> object:
        return self.name, self.gamma, self.tol  # a time limit changes no result

    def optimum(self) -> Work:
        return ProveValue("the optimal value", self.gamma, self.tol)

    def job_limit(self, time_limit: float | None) -> float | None:
        """The planner's own process keeps the limit. The job also solves for the true values."""
        return 2 * self.time_limit + STALL_LIMIT

    def checked(self, world: World) -> Self:
        problem, _ = problem_in(world)
        if problem.map is not None and not problem.map.terminal.any():
            raise InputError("a planner's map needs a goal")
        if len(problem.mdp.start_states) == 0:
            raise InputError(
                "a planner's world needs a start: give set.start to a map or a model, or an "
                "initial_state_distrib to an env with a table P"
            )
        return dataclasses.replace(self, name=planner_name(self.name, world.folder))

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        problem, model = problem_in(world)
        mdp, gamma, tol = problem.mdp, discount_of(problem.mdp, self.gamma), self.tol
        trial = PlannerTrial(mdp, self.name, gamma, tol, self.time_limit, folder=world.folder)
        timed = measure(problem, trial, self._reference(problem))
        if timed["status"] != "ok":
            raise InputError(timed["status"])
        row = {name: timed[name] for name in ("seconds", "backups", "peak_mb")}
        row["model"] = model
        return row | {"mean": timed["start_value"], "value_error": timed["error"]}, {}
