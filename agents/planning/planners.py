"""`solve`: the one function that runs a built-in planner or anyone else's."""

import dataclasses
from collections.abc import Callable

import numpy as np

from agents.planning.answers import Planner, ask, checked_values, read_answer
from agents.planning.certificates import certify
from agents.planning.from_start.solver import FROM_START, search_from_start
from agents.planning.solver import METHODS, SHORT_NAMES, Solution, discount_of, run_method
from gridcore import TabularMDP, checks
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.by_state import ByState
from gridcore.models.files.until_goal import require_plain


def solve(
    problem: object,
    gamma: float | None = None,
    method: str | Planner = "auto",
    tol: float = 1e-6,
    max_iterations: int = 100_000,
    callback: Callable[[int, Array], None] | None = None,
    start_values: ByState | None = None,
) -> Solution:
    """The optimal values and policy, with a proven bound on their error.

    Args:
        problem: anything that `TabularMDP.of` takes. Its step limit, if any, is ignored.
        gamma: the discount factor, from 0 to 1. By default the model's own, or else 1.
        method: a name in `METHODS` or `FROM_START`, or "vi", "pi", "mpi" or "lp" for short. It may
            also be a function `plan(mdp, gamma)` that returns values, a policy or both, which
            `certify` then judges. The function is given those arguments below that it names.
            Integers that can be either must come as an object's `values` or `policy`.
        tol: the error bound at which to stop.
        max_iterations: when to stop even if the bound is still larger. Value iteration then gives
            the textbook's V_k, unless γ = 1 and the model has dead ends or zero-reward cycles.
            Those are removed first, so only `agents.textbook.value_iteration` gives V_k there.
        callback: called after each iteration with its number and a copy of the values.
        start_values: a guess of each state's value, finite or -inf. A good one saves iterations,
            and a poor one is dropped. For the methods "lrtdp" and "ilao", which search from the
            start and prove only the states in `Solution.covered`, it is the heuristic.

    Returns:
        The values and the policy by state number, the error bound, and the work done.

    Raises:
        InputError: if an argument is not valid.
        NoExactAnswer: if `problem` has no known model, or its total reward has no limit.
    """
    mdp = TabularMDP.of(problem)
    gamma = discount_of(mdp, gamma)
    guess = None if start_values is None else checked_values(start_values, mdp, problem)
    if guess is not None and not (guess < np.inf).all():
        raise InputError("start_values must be finite numbers or -inf")
    if not callable(method):
        checks.integer("max_iterations", max_iterations, least=1)
        checks.positive("tol", tol)
        name = method_name(method)
        if name in FROM_START:
            require_plain(mdp, "a search from the start")
        run = search_from_start if name in FROM_START else run_method
        return run(mdp, gamma, name, tol, max_iterations, callback, guess)
    result = ask(
        method,
        mdp,
        gamma,
        tol=tol,
        max_iterations=max_iterations,
        callback=callback,
        start_values=guess,
    )
    answer = read_answer(result, mdp, problem)
    solution = certify(mdp, answer.values, gamma, tol, answer.policy)
    iterations, backups = answer.iterations or 0, answer.backups or 0
    return dataclasses.replace(solution, iterations=iterations, backups=backups)


def method_name(name: str) -> str:
    """A built-in method's full name. Underscores can stand for hyphens."""
    name = str(name).replace("_", "-")
    checks.known("method", [name], [*METHODS, *FROM_START, *SHORT_NAMES])
    return SHORT_NAMES.get(name, name)
