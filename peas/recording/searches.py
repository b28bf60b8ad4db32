"""The frontier and the expanded states of any search, found by watching its problem."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from agents.search import SEARCHES, SearchResult
from agents.textbook.mdp import Action, State
from agents.textbook.search import lacks_heuristic
from agents.textbook.search_problem import Problem, as_search_problem
from gridcore import checks
from peas.planning.problems import problem_of
from peas.recording.film import Recording
from peas.recording.pictures import search_frame
from peas.recording.snapshots import Snapshot, Snapshots
from peas.worlds.floor_plan import FloorPlan, MazeMap

Search = Callable[[Problem], SearchResult | Iterable[State] | None]

UNSEEN, FRONTIER, EXPANDED, ON_PATH = range(4)


def record_search(
    problem: object = None, method: str | Search = "astar", iterations: int | None = None
) -> Recording:
    """Record the frontier and the expanded states of a search, after each expansion.

    Args:
        problem: what the searches take, or a name that `peas solve` takes. By default it is the
            textbook's 4×3 maze.
        method: a name in `agents.search.SEARCHES`, or your own function from a problem to a path.
        iterations: how many expansions to stop after. By default the search runs to the end.

    Returns:
        The recording, which can be saved or shown in a notebook.

    Raises:
        InputError: an argument is not valid, or `problem` cannot be searched.
        LimitError: iterative deepening has reached its limit.
    """
    plan: FloorPlan | None
    if isinstance(problem, Problem):
        name, plan, searched = type(problem).__name__, MazeMap.of(problem), problem
    else:
        given = problem_of(problem)
        name, plan, searched = given.name, given.floor_plan(), given.search_problem()
    watched = WatchedProblem(as_search_problem(searched), iterations)
    if isinstance(method, str):
        method = method.replace("_", "-")
        checks.known("search", [method], SEARCHES)
        if lacks_heuristic(SEARCHES[method], watched):
            name += ", which has no heuristic (h = 0)"
        return watched.recording(f"{method} on {name}", plan, watched.run(SEARCHES[method]))
    title = f"{getattr(method, '__name__', 'search')} on {name}"
    return watched.recording(title, plan, watched.run(method))


class _Stopped(Exception):
    """The search has had its number of expansions."""


class WatchedProblem:
    """A state is expanded when its actions are asked for, and on the frontier once it is a result.

    Asking for the start again, and then expanding it, begins a new round of iterative deepening.
    """

    def __init__(self, problem: Problem, limit: int | None) -> None:
        self._problem = problem
        self._limit = None if limit is None else checks.integer("iterations", limit, least=1)
        self._numbers: dict[State, int] = {}  # in the order in which they are met
        self._status = bytearray()
        self._snapshots, self._expanded = Snapshots(), 0
        self._restarting = self.stopped = False

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._problem, name)

    def get_start(self) -> State:
        self._restarting = True
        self._mark(start := self._problem.get_start(), FRONTIER)
        return start

    def is_goal(self, state: State) -> bool:
        return self._problem.is_goal(state)

    def get_actions(self, state: State) -> Iterable[Action]:
        if self._expanded == self._limit:
            raise _Stopped
        self._snapshots.offer(self._snapshot)
        if self._restarting and self._numbers.get(state) == 0:
            self._status = bytearray(len(self._status))
        self._restarting = False
        self._expanded += 1
        self._mark(state, EXPANDED)
        return self._problem.get_actions(state)

    def get_transition_result(self, state: State, action: Action) -> tuple[State, float]:
        result = self._problem.get_transition_result(state, action)
        self._mark(result[0], FRONTIER)
        return result

    def run(self, search: Search) -> SearchResult:
        """The search's result. A bare path gets the cost NaN, and a stopped search has no path."""
        try:
            found = search(self)
        except _Stopped:
            self.stopped, found = True, None
        if isinstance(found, SearchResult):
            return found
        return SearchResult(None if found is None else list(found), math.nan, self._expanded)

    def recording(self, title: str, plan: FloorPlan | None, found: SearchResult) -> Recording:
        self._snapshots.offer(self._snapshot)
        caption = self._snapshot().caption
        for state in found.path or []:
            self._mark(state, ON_PATH)
        if found.path:
            caption += f" · a path of {len(found.path) - 1:,} steps"
            caption += "" if math.isnan(found.cost) else f", cost {found.cost:g}"
        else:
            caption += " · stopped early" if self.stopped else " · no path"
        states = list(self._numbers)
        cells = np.zeros((0, 2), int) if plan is None else plan.cells_of(states)
        return Recording(
            title,
            self._snapshots.ending_with(Snapshot(caption, self._snapshot().data)),
            lambda snapshot: search_frame(plan, states, cells, snapshot.data, snapshot.caption),
        )

    def _mark(self, state: State, status: int) -> None:
        number = self._numbers.setdefault(state, len(self._numbers))
        if number == len(self._status):
            self._status.append(UNSEEN)
        self._status[number] = max(status, self._status[number])

    def _snapshot(self) -> Snapshot:
        caption = f"{self._expanded:,} expanded · {self._status.count(FRONTIER):,} on the frontier"
        return Snapshot(caption, np.array(self._status, np.uint8))
