"""The search assignment: a path is judged by its cost."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import cast

import numpy as np
from pydantic import TypeAdapter

from agents.search import uniform_cost
from gridcore import checks
from gridcore.maps.cells import Position
from kuimaze2 import Map, SearchProblem, State
from kuimaze2.map import Role
from peas.grading.assignment import SearchAssignment
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import Student, validated
from peas.grading.kinds import pictures
from peas.grading.kinds.programs import prepare_search
from peas.grading.kinds.question import figure, png
from peas.grading.marks import Verdict, score_of

_PATH: TypeAdapter[list[Position] | None] = TypeAdapter(list[Position] | None)
_ROLES: dict[str, Role] = {role.name.lower(): role for role in Role if role is not Role.WALL}


class PathQuestion:
    def __init__(self, title: str, maze: Map, assignment: SearchAssignment) -> None:
        checks.known("key of costs", assignment.costs, _ROLES)
        self.title, self._grid = title, maze.grid
        self._costs = {_ROLES[name]: cost for name, cost in assignment.costs.items()}
        self._best = uniform_cost(problem := self._problem())
        self._random_cost = math.inf if self._best.path is None else random_walk_cost(problem)

    def _problem(self) -> SearchProblem:
        return SearchProblem(Map.from_grid(self._grid), self._costs or None)

    def preparation(self) -> Callable[[Connection], Run]:
        return functools.partial(prepare_search, self._problem())

    def answer_of(self, student: Student) -> object:
        return student.expect("answer")

    def judge(self, answer: object) -> Verdict:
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
            score, summary = 0.0, fault
        elif math.isclose(cost, best.cost):
            score, summary = 1.0, f"The path is optimal: it costs {figure(cost)}."
        else:
            # A random walk is so poor that nearly any path would score close to 1 against it alone.
            score = min(best.cost / cost, score_of(cost - best.cost, self._random_cost - best.cost))
            summary = f"The path costs {figure(cost)}, and the cheapest costs {figure(best.cost)}."
        cheapest = None if score == 1 else cast(list[State], best.path)
        wrong_step = path[len(legal)] if path and len(legal) < len(path) else None
        caption = "Your path is blue." if legal else "The map."
        if cheapest:
            caption += " A cheapest path is green."
        if wrong_step is not None:
            caption += " The step that is not allowed is orange."
        return Verdict(
            title=self.title,
            score=score,
            summary=summary,
            picture=png(pictures.of_path(self._grid, legal, cheapest, wrong_step)),
            caption=caption,
        )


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
