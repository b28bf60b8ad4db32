"""Planners on the same problems, beside the proven solution."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from agents.planning import METHODS, Solution, evaluate_policy, greedy_policy, solve
from agents.planning.answers import Answer, Planner
from agents.planning.bellman import largest_error
from agents.planning.solver import discount_of
from gridcore import checks
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from gridcore.models.forms.toy_text import is_table
from peas.common.files import Row
from peas.common.progress import Track, untracked
from peas.planning.planners import planner_name
from peas.planning.problems import PlanningProblem, problem_of
from peas.planning.timing import PlannerTrial, Timing, time_planner
from peas.scoring.roster import labelled

DEFAULT_PROBLEMS = ("maze:51", "rooms:51")
_MEASURES = ("error", "start_value", "start_error", "policy_loss", "largest_policy_loss")


def bench(
    problems: object = DEFAULT_PROBLEMS,
    methods: str | Planner | Iterable[str | Planner] | Mapping[str, str | Planner] | None = None,
    gamma: float | None = None,
    tol: float = 1e-6,
    time_limit: float = 30,
    repeats: int = 3,
    arguments: Mapping[str, object] | None = None,
    seed: int = 0,
    curves: bool = False,
    track: Track = untracked,
) -> list[Row]:
    """Time planners, and measure their values and policies against a proven solution.

    Args:
        problems: one, a list or a dict of what `peas solve` takes, of envs and of models.
        methods: one, a list or a dict of built-in names, `file.py:name` and functions
            `plan(mdp, gamma)`. By default, the built-in methods that solve every state.
        gamma: the discount factor. By default each model's own, or else 1.
        tol: the error at which a planner should stop.
        time_limit: seconds for each run.
        repeats: how often each run is timed. The row has the least CPU time.
        arguments: for each env, generator, family or function among the `problems`.
        seed: for generators and families.
        curves: whether each row gets a `curve` of (seconds, largest error).
        track: wraps each long loop, to show progress.

    Returns:
        A row for each problem and method, as `peas bench --json` prints it. A planner that fails
        or runs out of time has that as its `status`. After a search from the start, `covered`
        counts the states that it solved, and the largest error and loss are over those.

    Raises:
        InputError: a problem, a method or a number is not valid.
        NoExactAnswer: a problem has no model, or no solution of it can be proven.
    """
    if min(checks.number("the time limit", time_limit), checks.number("tol", tol)) <= 0:
        raise InputError("the time limit and tol must be above 0")
    checks.integer("repeats", repeats, least=1)
    planners = {
        planner_name(method) if name == method else name: method
        for name, method in labelled(list(METHODS) if methods is None else methods).items()
    }
    sources = labelled(problems if _are_many(problems) else [problems])
    loaded = {
        name: problem_of(source, arguments, seed, side=51) for name, source in sources.items()
    }
    rows: list[Row] = []
    for name, problem in loaded.items():
        discount = discount_of(problem.mdp, gamma)
        reference = reference_of(problem, discount, tol)
        truth = reference.values if curves else None
        for label, method in track(planners.items(), name):
            terms = discount, tol, time_limit, repeats, Path(), truth
            trial = PlannerTrial(problem.mdp, method, *terms)  # type: ignore[arg-type]
            rows.append({"map": name, "method": label} | measure(problem, trial, reference))
    return rows


def reference_of(problem: PlanningProblem, gamma: float, tol: float) -> Solution:
    """A solution that is proven to a tenth of `tol` or, failing that, as well as can be."""
    if problem.map is not None and not problem.map.terminal.any():
        raise InputError(f"{problem.name} has no goal: give its .scen, or --set goals=ROW,COLUMN")
    reference = solve(problem.mdp, gamma, tol=tol / 10)
    if not math.isfinite(reference.error_bound):
        raise NoExactAnswer(f"no solution of {problem.name} could be proven, to measure against")
    return reference


def measure(problem: PlanningProblem, trial: PlannerTrial, reference: Solution) -> Row:
    """Time one planner, and judge its answer. What was not measured is None."""
    timing = time_planner(trial)
    row: Row = {"status": timing.status, "seconds": min(timing.seconds, default=None)}
    row |= {"repeats": timing.seconds, "peak_mb": timing.peak_mb, "backups": None}
    row |= dict.fromkeys(_MEASURES) | {"error_bound": timing.error_bound}
    if timing.answer is not None:
        row |= _judged(problem, trial.gamma, timing.answer, timing.covered, reference)
    if trial.truth is not None:
        row["curve"] = _curve(timing, row)
    facts = {"states": problem.mdp.n_states, "gamma": trial.gamma}
    if timing.covered is not None:
        row["covered"] = int(timing.covered.sum())
    if problem.mdp.from_costs:
        row["start_cost"] = None if row["start_value"] is None else 0 - row["start_value"]
    return row | facts | {"reference_bound": reference.error_bound}


def _judged(
    problem: PlanningProblem,
    gamma: float,
    answer: Answer,
    covered: Array | None,
    reference: Solution,
) -> Row:
    mdp, truth = problem.mdp, reference.values
    policy = answer.policy
    if policy is None:
        policy = greedy_policy(mdp, answer.values, gamma)
    allowed = mdp.available is None or mdp.available[np.arange(mdp.n_states), policy].all()
    if not allowed:
        return {"status": "failed: its policy takes an action that its state does not have"}
    earned = evaluate_policy(mdp, policy, gamma)
    values = earned if answer.values is None else answer.values
    losses = np.subtract(truth, earned, out=np.zeros(len(truth)), where=truth > earned)
    start, true_start = problem.mdp.at_start(values), problem.mdp.at_start(truth)
    states = slice(None) if covered is None else covered
    row: Row = {"error": largest_error(values[states], truth[states]), "start_value": start}
    row["policy_loss"] = row["largest_policy_loss"] = float(losses[states].max())
    if start is not None:
        row["start_error"] = largest_error(np.array([start]), np.array([true_start]))
        row["policy_loss"] = problem.mdp.at_start(losses)
    return row | {"backups": answer.backups}


def _curve(timing: Timing, row: Row) -> list[tuple[float, float]]:
    """A planner that takes no `callback` has one point: its answer."""
    return timing.curve or ([] if row["error"] is None else [(row["seconds"], row["error"])])


def _are_many(problems: object) -> bool:
    """One model can be a collection too: a toy-text table, or a tuple of arrays."""
    from scipy import sparse

    if isinstance(problems, Mapping):
        return all(isinstance(key, str) for key in problems)
    if not isinstance(problems, list | tuple) or is_table(problems):
        return False
    first = problems[0] if problems else None
    if isinstance(problems, tuple) and isinstance(first, list):
        return is_table(first) and is_table(problems[-1])
    return not (
        isinstance(problems, tuple) and (isinstance(first, np.ndarray) or sparse.issparse(first))
    )
