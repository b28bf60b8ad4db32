"""Running a planner so that its iterations can be shown, or stopped after a few."""

import dataclasses
import inspect
import math
from collections.abc import Callable

import numpy as np

from agents import planning
from agents.planning import Solution
from agents.planning.answers import Planner
from agents.planning.bellman import largest_error
from agents.planning.undiscounted.reduction import Reduction
from gridcore import TabularMDP, checks
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from peas.planning.planners import load_planner

MAX_ITERATIONS = 100_000

Callback = Callable[[int, Array], None]


def solve_stepwise(
    mdp: TabularMDP,
    gamma: float,
    method: str | Planner,
    tol: float,
    iterations: int | None,
    callback: Callback | None,
) -> Solution:
    """As `solve`, but iteration k of value iteration is always the textbook's V_k.

    At γ = 1, `solve` first removes dead ends and zero-reward cycles, which changes the iterations.
    Raises `InputError` if `iterations` are given for a user's planner that cannot stop early.
    """
    limit = MAX_ITERATIONS if iterations is None else checks.integer("iterations", iterations, 1)
    if isinstance(method, str) and ":" in method:
        method = load_planner(method)
    can_stop = isinstance(method, str) or "max_iterations" in inspect.signature(method).parameters
    if iterations and not can_stop:
        raise InputError("to stop early, the planner needs an argument max_iterations")
    if method == "value-iteration":
        try:
            is_reduced = Reduction(mdp, gamma).graph.mdp is not mdp
        except NoExactAnswer:
            if iterations is None:
                raise
            return _sweep(mdp, None, tol, limit, callback)  # V_k exists though its limit does not
        if is_reduced:
            return _sweep(mdp, planning.solve(mdp, gamma, tol=tol), tol, limit, callback)
    solution = planning.solve(mdp, gamma, method, tol, limit, callback)
    if solution.converged or callable(method) or method not in planning.METHODS:
        return solution
    # Far from the optimum, `solve` may give a policy that is not greedy. The book's is.
    greedy = planning.certify(mdp, solution.values, gamma, tol)
    return dataclasses.replace(greedy, iterations=solution.iterations, backups=solution.backups)


def _sweep(
    mdp: TabularMDP, optimal: Solution | None, tol: float, limit: int, callback: Callback | None
) -> Solution:
    """Undiscounted value iteration. Once it gets no nearer to `optimal`, that is the result."""
    values = np.zeros(mdp.n_states)
    for iteration in range(1, limit + 1):
        values, previous = planning.action_values(mdp, values).max(axis=1), values
        if callback is not None:
            callback(iteration, values)
        if optimal is not None and iteration < limit:
            finite = np.isfinite(optimal.values)  # the values of dead ends fall without end
            is_close = largest_error(values[finite], optimal.values[finite]) <= tol
            if is_close or np.array_equal(values[finite], previous[finite]):
                return dataclasses.replace(optimal, iterations=iteration)
    if optimal is None:
        policy = planning.greedy_policy(mdp, values)
        return Solution(values, policy, math.inf, False, limit, limit * len(values))
    return dataclasses.replace(planning.certify(mdp, values, 1.0, tol), iterations=limit)
