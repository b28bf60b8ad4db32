"""Timing a planner in a process of its own, which a time limit can end."""

import functools
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from agents.planning import Solution
from agents.planning.answers import Answer, Planner, ask, read_answer
from agents.planning.bellman import largest_error
from gridcore import TabularMDP
from gridcore.jit import Array
from peas.common.fingerprint import Inputs, include, recording
from peas.common.serving import cpu_time
from peas.common.worker import CallFailed, TimedOut, Worker
from peas.planning.planners import load_planner

LONG_RUN = 5.0  # seconds; a run that takes longer is not repeated
LOADING_LIMIT = 120.0  # seconds for importing a planner


@dataclass(frozen=True)
class PlannerTrial:
    """What to time. With `truth`, one more run notes its error after each iteration."""

    mdp: TabularMDP
    method: str | Planner
    gamma: float
    tol: float
    time_limit: float  # for each run
    repeats: int = 1
    folder: Path = Path()
    truth: Array | None = None


@dataclass
class Timing:
    status: str = "ok"  # or "not converged", "over N s" or "failed: ..."
    seconds: list[float] = field(default_factory=list)  # of CPU time, for each run
    answer: Answer | None = None
    error_bound: float | None = None  # as the planner itself claims it
    covered: Array | None = None  # as in a `Solution`
    peak_mb: float | None = None
    curve: list[tuple[float, float]] = field(default_factory=list)  # seconds, largest error


def time_planner(trial: PlannerTrial) -> Timing:
    """Run the trial in a new process. A planner that fails or overruns gives only a status.

    The user's files that the planner has used join any fingerprint that is being recorded here.
    """
    timing, limit = Timing(), trial.time_limit
    with closing(Worker(benchmark=True)) as worker:
        try:
            worker.call(functools.partial(_load, trial), LOADING_LIMIT)
            timing, inputs = worker.call(_run, limit)
            include(inputs)
            timing.peak_mb = worker.peak_bytes / 1e6
            while len(timing.seconds) < trial.repeats and min(timing.seconds) < LONG_RUN:
                timing.seconds += worker.call(_run, limit)[0].seconds
            if trial.truth is not None:
                trace = functools.partial(_error_curve, trial.truth, timing.covered)
                timing.curve = worker.call(trace, limit)
        except TimedOut:
            if timing.answer is None:  # a slow repeat does not undo the first run
                timing.status = f"over {limit:g} s"
        except CallFailed as error:
            return Timing(f"failed: {error}")
    return timing


_loaded: list[tuple[PlannerTrial, Planner, Inputs]] = []  # in the worker, from one call to the next


def _load(trial: PlannerTrial) -> None:
    with recording(Inputs()) as inputs:
        planner = load_planner(trial.method, trial.folder)
    if isinstance(trial.method, str) and ":" not in trial.method:
        warm_up(planner, trial.gamma)
    _loaded.append((trial, planner, inputs))


def _run() -> tuple[Timing, Inputs]:
    trial, planner, inputs = _loaded[-1]
    with recording(inputs):
        began = cpu_time()
        result = ask(planner, trial.mdp, trial.gamma, tol=trial.tol)
        seconds = cpu_time() - began
    status = "ok" if getattr(result, "converged", True) else "not converged"
    timing = Timing(status, [seconds], read_answer(result, trial.mdp))
    timing.error_bound = getattr(result, "error_bound", None)
    timing.covered = result.covered if isinstance(result, Solution) else None
    return timing, inputs


def warm_up(planner: Planner, gamma: float) -> None:
    """Loading our compiled code is no part of the time."""
    step = [[[0.5, 0.5, 0.0]] * 2, [[0.0, 0.5, 0.5]] * 2, [[0.0, 0.0, 1.0]] * 2]
    planner(TabularMDP.from_arrays(step, [-1, -1, 0], [False, False, True], start=0), gamma)


def _error_curve(truth: Array, covered: Array | None) -> list[tuple[float, float]]:
    """If the planner takes a `callback`. The time that the callback takes is left out."""
    trial, planner, _ = _loaded[-1]
    curve: list[tuple[float, float]] = []
    states = slice(None) if covered is None else covered
    spent, resumed, due = 0.0, cpu_time(), 0.0

    def note(iteration: int, values: Array) -> None:
        nonlocal spent, resumed, due
        spent += cpu_time() - resumed
        if spent >= due:
            curve.append((spent, largest_error(np.asarray(values, float)[states], truth[states])))
            due = 1.03 * spent  # the plot's axis is logarithmic
        resumed = cpu_time()

    result = ask(planner, trial.mdp, trial.gamma, tol=trial.tol, callback=note)
    spent += cpu_time() - resumed
    # The last iterations may have been skipped, and the curve should end at the answer.
    if curve and (answer := read_answer(result, trial.mdp).values) is not None:
        curve.append((spent, largest_error(answer[states], truth[states])))
    return curve
