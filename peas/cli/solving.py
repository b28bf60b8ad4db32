"""The work of `peas solve`: running a planner, a search or the POMDP solver, and saving files."""

import dataclasses
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from agents import planning
from agents.planning.point_based.solver import TIME_LIMIT
from agents.search import SEARCHES, SearchResult
from agents.textbook.search import lacks_heuristic
from gridcore import TabularPOMDP, save_model
from gridcore.errors import InputError
from peas.cli import output
from peas.common.files import Row, replacing
from peas.common.worker import Worker
from peas.planning import solutions
from peas.planning.iterations import solve_stepwise
from peas.planning.planners import load_planner
from peas.planning.problems import PlanningProblem
from peas.planning.timing import warm_up
from peas.recording.snapshots import Snapshot

T = TypeVar("T")
POINT_BASED = "point-based"


class Request(NamedTuple):
    """The options that say when to stop, and what to show and write."""

    tol: float
    iterations: int | None
    time_limit: float | None
    save: Path | None
    plot: Path | None
    record: Path | None
    watch: bool


def _timed(
    work: Callable[[], T], limit: float | None, warm: Callable[[], object]
) -> tuple[T, float]:
    """The result of `work`, and its seconds. Raises `TimedOut` if it takes over `limit`.

    Under a limit it runs in a process of its own, which can be ended even inside compiled code.
    There, `warm` loads that code before the limit begins.
    """

    def run() -> tuple[T, float]:
        began = time.perf_counter()
        return work(), time.perf_counter() - began

    if limit is None:
        return run()
    with closing(Worker(benchmark=True)) as worker:
        worker.call(warm)
        return worker.call(run, limit)


def run_planner(
    problem: PlanningProblem, gamma: float, method: str, request: Request
) -> tuple[Row, str]:
    """The facts to print, and the solution as text."""
    tol, iterations, time_limit, save, plot, record, watch = request
    mdp, plan, is_users, animation = problem.mdp, problem.model_map(), ":" in method, None
    if watch or plot or record:
        from peas.recording.pictures import png, solution_frame
        from peas.recording.planners import Animation, solve_recording, traced_solve
    if plan is None and (watch or plot):
        raise InputError("--plot and --watch are for a maze's own states and actions")
    if plan is not None and watch:
        animation = Animation(plan, mdp, gamma, method)

    def work() -> tuple[planning.Solution, list[Snapshot]]:
        if record is not None:
            return traced_solve(mdp, gamma, method, tol, iterations, animation)
        if iterations is not None or watch:
            return solve_stepwise(mdp, gamma, method, tol, iterations, animation), []
        planner = load_planner(method) if is_users else method
        return planning.solve(mdp, gamma, planner, tol, callback=animation), []

    (solution, snapshots), seconds = _timed(
        work, time_limit, lambda: warm_up(load_planner("auto" if is_users else method), gamma)
    )
    if record is not None:
        solve_recording(problem, gamma, method, solution, snapshots).save(record)
    if save is not None:
        solutions.save(save, mdp, plan, solution, gamma)
    if plan is not None and plot is not None:
        with replacing(plot) as file:
            file.write(png(solution_frame(plan, mdp, solution, gamma)))
    if animation is not None:
        animation.finish(solution)
    facts: Row = {"method": method, "gamma": gamma, "states": mdp.n_states}
    if solution.covered is not None:
        facts["covered"] = int(solution.covered.sum())
    facts["start_value"] = start = mdp.at_start(solution.values)
    if mdp.from_costs:
        facts["start_cost"] = None if start is None else 0 - start
    facts |= {"error_bound": solution.error_bound, "converged": solution.converged}
    facts |= {"iterations": solution.iterations, "seconds": seconds}
    return facts, solutions.as_text(problem, solution)


def run_search(problem: PlanningProblem, method: str, request: Request) -> tuple[Row, str]:
    """The facts to print, and the path as text."""
    plan, searched, watched = problem.map, problem.search_problem(), None
    if lacks_heuristic(SEARCHES[method], searched):
        output.note(f"This problem has no heuristic, so {method} uses h = 0.")
    if request.record or request.iterations:
        from peas.recording.searches import WatchedProblem

        watched = WatchedProblem(searched, request.iterations)

    def work() -> tuple[SearchResult, "WatchedProblem | None"]:
        # Under a time limit this runs in another process, which must send back what it watched.
        return watched.run(SEARCHES[method]) if watched else SEARCHES[method](searched), watched

    (found, watched), seconds = _timed(work, request.time_limit, lambda: None)
    states = problem.mdp.n_states if plan is None else len(plan.states)
    facts: Row = {"method": method, "states": states, "cost": found.cost}
    facts |= {"expanded": found.expanded, "seconds": seconds, "path": found.path}
    if watched and watched.stopped:
        facts |= {"cost": None, "converged": False}
    if watched and request.record:
        title = f"{method} on {problem.name}"
        watched.recording(title, problem.floor_plan(), found).save(request.record)
    if plan is None:
        return facts, " → ".join(map(str, found.path or []))
    cells = plan.cells_of(found.path or [])
    if request.plot is not None:
        from peas.recording.pictures import png

        outcome = "stopped early" if facts["cost"] is None else f"cost {found.cost:g}"
        caption = f"{method} · {outcome} · {found.expanded:,} states expanded"
        with replacing(request.plot) as file:
            file.write(png(plan.draw(caption, path=cells if found.path else None)))
    return facts, solutions.path_as_text(plan, cells)


def run_pomdp(
    problem: PlanningProblem, gamma: float | None, request: Request, export: Path | None
) -> Row:
    """The facts to print. Raises `InputError` if the problem has no POMDP."""
    if problem.source is None:
        raise InputError(f"{problem.name} is an MDP: it has no observations")
    pomdp = TabularPOMDP.of(problem.source)
    if gamma is not None:
        pomdp = dataclasses.replace(pomdp, mdp=dataclasses.replace(pomdp.mdp, discount=gamma))
    if export is not None:
        save_model(pomdp, export)
    found = planning.solve_pomdp(
        pomdp, tol=request.tol, time_limit=request.time_limit or TIME_LIMIT
    )
    facts: Row = {"method": POINT_BASED, "gamma": found.gamma, "states": pomdp.mdp.n_states}
    if pomdp.horizon is not None:
        facts["horizon"] = pomdp.horizon
    facts |= {"lower": found.lower, "upper": found.upper}
    if pomdp.mdp.from_costs:
        facts |= {"cost_lower": 0 - found.upper, "cost_upper": 0 - found.lower}
    facts |= {"converged": found.converged, "stopped_by": found.stopped_by}
    return facts | {"backups": found.backups, "seconds": found.seconds}
