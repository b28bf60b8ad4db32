"""The search assignment: a path is judged by its cost."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import cast

import numpy as np
from pydantic import TypeAdapter

from agents.search import uniform_cost
from gridcore import GridMap, checks
from gridcore.maps.cells import DANGER, Position
from kuimaze2 import Action, Map, SearchProblem, State
from kuimaze2.map import Role
from peas.grading.assignment import SearchAssignment
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import validated
from peas.grading.kinds import pictures
from peas.grading.kinds.hidden import Style
from peas.grading.kinds.programs import prepare_search
from peas.grading.kinds.question import Launch, figure, png
from peas.grading.marks import Verdict, score_of

_PATH: TypeAdapter[list[Position] | None] = TypeAdapter(list[Position] | None)
_ROLES: dict[str, Role] = {role.name.lower(): role for role in Role if role is not Role.WALL}

NO_COSTS = "This is the best path if every step costs the same: are the costs used?"
EARLY_GOAL = (
    "This is the path of a search that keeps the first way to the goal that it generates. "
    "A cheaper one can still be on the frontier."
)
NO_DANGERS = "This is the best answer if no danger may be crossed. A danger is only costly."
NO_SEARCH = "It answers None, as if there were never a path."
TIE_BREAKER = 1e-7  # the weight of the true costs beside a mistake's


class _Misread(SearchProblem):
    """The problem that a classic mistake solves. Of its tied paths, the truly cheapest wins."""

    mistake = NO_COSTS
    tie_breaker = TIE_BREAKER

    def get_transition_result(self, state: State, action: Action) -> tuple[State, float]:
        after, cost = super().get_transition_result(state, action)
        as_read = {
            NO_COSTS: 1,
            EARLY_GOAL: 0 if self.is_goal(after) else cost,
            NO_DANGERS: math.inf if self.grid.cells[state] == DANGER else cost,
        }
        return after, as_read[self.mistake] + self.tie_breaker * cost


class PathQuestion:
    """The cheapest path in one maze. `partial` gives credit by loss, and not a pass or a fail."""

    HIDDEN = Style((9, 12), walls=0.15, dangers=0.3)
    title, is_hidden = "", False

    def __init__(self, grid: GridMap, assignment: SearchAssignment, partial: bool) -> None:
        checks.known("key of costs", assignment.costs, _ROLES)
        self._grid, self._partial = grid, partial
        self._costs = {_ROLES[name]: cost for name, cost in assignment.costs.items()}
        self._best = uniform_cost(self._problem())

    def _problem(self) -> SearchProblem:
        return SearchProblem(Map.from_grid(self._grid), self._costs or None)

    def preparation(self) -> Callable[[Connection], Run]:
        return functools.partial(prepare_search, self._problem())

    def pose(self, launch: Launch) -> Verdict:
        with launch() as student:
            answer = student.expect("answer")
        return self.judge(answer)

    def judge(self, answer: object) -> Verdict:
        """Raises `Failure` if the answer is neither a list of cells nor None."""
        path, best = validated(_PATH, answer), self._best
        legal, cost, fault = _follow(self._problem(), path or [])
        if best.path is None and path is None:
            score, summary = 1.0, "No path exists, and it returned None."
        elif best.path is None:
            score, summary = 0.0, f"No path exists, so it should return None. {fault}"
        elif path is None:
            score = 0.0
            summary = f"It returned None, but a path of cost {figure(best.cost)} exists."
        elif fault:
            score = 0.0
            summary = (
                "The path does not lead from the start to a goal." if self.is_hidden else fault
            )
        elif math.isclose(cost, best.cost):
            score, summary = 1.0, f"The path is optimal: it costs {figure(cost)}."
        else:
            score = self._credit(cost) if self._partial else 0.0
            excess = figure(cost - best.cost)
            summary = f"The path costs {figure(cost)}, which is {excess} more than the cheapest."
            summary += "" if self._partial else " Only a cheapest path passes."
        matches = [] if path is not None and fault else self._matches(path)
        verdict = Verdict(title=self.title, score=score, summary=summary, matches=matches)
        return verdict if self.is_hidden else self._illustrated(verdict, path or [], legal)

    def _credit(self, cost: float) -> float:
        # A random walk is so poor that nearly any path would score close to 1 against it alone.
        best, at_random = self._best.cost, random_walk_cost(self._problem())
        return min(best / cost, score_of(cost - best, at_random - best))

    def _illustrated(
        self, verdict: Verdict, path: list[Position], legal: list[Position]
    ) -> Verdict:
        cheapest = None if verdict.score == 1 else cast(list[State], self._best.path)
        wrong_step = path[len(legal)] if len(legal) < len(path) else None
        caption = "Your path is blue." if legal else "The map."
        if cheapest:
            caption += " A cheapest path is green."
        if wrong_step is not None:
            caption += " The step that is not allowed is orange."
        picture = png(pictures.of_path(self._grid, legal, cheapest, wrong_step))
        return verdict.model_copy(update={"picture": picture, "caption": caption})

    def _misread(self, mistake: str, tie_breaker: float) -> SearchProblem:
        problem = _Misread(Map.from_grid(self._grid), self._costs or None)
        problem.mistake, problem.tie_breaker = mistake, tie_breaker
        return problem

    @functools.cached_property
    def _mistaken_paths(self) -> dict[str, list[Position] | None]:
        """The luckiest answer of each mistake."""
        found = {
            mistake: uniform_cost(self._misread(mistake, TIE_BREAKER))
            for mistake in (NO_COSTS, EARLY_GOAL, NO_DANGERS)
        }
        return {
            mistake: cast(list[Position], one.path) if one.cost < math.inf else None
            for mistake, one in found.items()
        }

    def catches(self) -> dict[str, bool]:
        problem = self._problem()
        return {
            mistake: path is None or not math.isclose(_follow(problem, path)[1], self._best.cost)
            for mistake, path in self._mistaken_paths.items()
        }

    def _matches(self, path: list[Position] | None) -> list[str]:
        """The mistakes that could have given this legal answer."""
        found = [NO_SEARCH] if path is None else []
        for mistake, theirs in self._mistaken_paths.items():
            if path is None or theirs is None:
                is_match = path is theirs
            else:
                problem = self._misread(mistake, 0)
                is_match = math.isclose(_follow(problem, path)[1], _follow(problem, theirs)[1])
            if is_match:
                found.append(mistake)
        return found


def _follow(problem: SearchProblem, path: list[Position]) -> tuple[list[Position], float, str]:
    """The part of a path that is legal, its cost, and what is wrong with the path, if anything."""
    states, start, cost = [State(*cell) for cell in path], problem.get_start(), 0.0
    if not states:
        return [], cost, "The path is empty."
    if states[0] != start:
        return [], cost, f"The path begins at {states[0]}, and the start is {start}."
    for count, (here, there) in enumerate(itertools.pairwise(states), start=1):
        costs = dict(problem.get_transition_result(here, a) for a in problem.get_actions(here))
        if there not in costs:
            return path[:count], cost, f"No action leads from {here} to {there}, at step {count}."
        cost += costs[there]
    if not problem.is_goal(states[-1]):
        return path, cost, f"The path ends at {states[-1]}, which is no goal."
    return path, cost, ""


def random_walk_cost(problem: SearchProblem) -> float:
    """The expected cost of random actions from the start to a goal, which must be in reach."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    states = [problem.get_start()]
    numbers, costs = {states[0]: 0}, []
    moves: list[tuple[int, int]] = []
    for number, state in enumerate(states):  # the list grows as states are found
        actions = [] if problem.is_goal(state) else problem.get_actions(state)
        results = [problem.get_transition_result(state, action) for action in actions]
        costs.append(sum(cost for _, cost in results) / 4)
        for after, _ in results:
            if after not in numbers:
                numbers[after] = len(states)
                states.append(after)
            moves.append((number, numbers[after]))
    if not moves:
        return 0.0
    size = len(states)
    chain = sparse.csc_array((np.full(len(moves), 1 / 4), np.array(moves).T), shape=(size, size))
    return float(spsolve(sparse.eye_array(size, format="csc") - chain, np.array(costs))[0])
