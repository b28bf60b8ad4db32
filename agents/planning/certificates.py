"""Proving how good anyone's values and policy are."""

import numpy as np

from agents.planning.answers import checked_policy, checked_values
from agents.planning.bellman import available_actions, distance_bound, q_values
from agents.planning.evaluation import policy_chain_mdp
from agents.planning.solver import Solution, discount_of, run_method
from gridcore import TabularMDP, checks
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.by_state import ByState
from gridcore.models.graph import Graph


def certify(
    problem: object,
    values: ByState | None,
    gamma: float | None = None,
    tol: float = 1e-6,
    policy: ByState | None = None,
) -> Solution:
    """The `Solution` that these values prove, whatever method found them.

    The values are measured against a proven solution, so the bound is their true error but for a
    small part of `tol`.

    Args:
        problem: anything that `TabularMDP.of` takes.
        values: one for each state, in an array or in a dict by state, which may leave out the
            terminals. If None, they are what `policy` earns.
        gamma: the discount factor. By default the model's own, or else 1.
        tol: the largest bound that counts as `converged`.
        policy: an action for each state, likewise. By default, one that is greedy for the values.

    Returns:
        The values as given, the policy, and a bound on how far the values are from the optimum
        and from what the policy earns.

    Raises:
        InputError: if there is not one value, or one action, for each state.
        NoExactAnswer: if `problem` has no known model, or its total reward has no limit.
    """
    mdp = TabularMDP.of(problem)
    gamma = discount_of(mdp, gamma)
    if values is None and policy is None:
        raise InputError("there is nothing to certify: give values, a policy or both")
    given = None if values is None else checked_values(values, mdp, problem)
    actions = None if policy is None else checked_policy(policy, mdp, problem)
    fine = checks.positive("tol", tol) / 100
    optimal = run_method(mdp, gamma, "auto", fine)
    chosen = greedy_policy(mdp, given, gamma) if actions is None else actions
    earned = run_method(policy_chain_mdp(mdp, chosen), gamma, "auto", fine)
    own = earned.values if given is None else given
    to_optimal = distance_bound(own, optimal.values, optimal.error_bound)
    to_earned = distance_bound(own, earned.values, earned.error_bound)
    if actions is None and to_optimal <= tol < to_earned:
        # Errors within the tolerance can break a tie the wrong way. The optimal policy is then as
        # greedy as these values can tell.
        chosen, to_earned = optimal.policy, to_optimal
    bound = max(to_optimal, to_earned)
    return Solution(own, chosen, bound, bound <= tol, iterations=0, backups=0)


def greedy_policy(problem: object, values: ByState | None, gamma: float | None = None) -> Array:
    """The best action in each state, looking one step ahead to `values`.

    Args:
        problem: anything that `TabularMDP.of` takes.
        values: one for each state, in an array or a dict by state. NaN counts as -inf.
        gamma: the discount factor. By default the model's own, or else 1.

    Returns:
        An action for each state. Of tied actions, it is one that heads for the end.

    Raises:
        InputError: if there is not one value for each state.
    """
    mdp = TabularMDP.of(problem)
    gamma = discount_of(mdp, gamma)
    known = np.nan_to_num(
        checked_values(values, mdp, problem), nan=-1e300, posinf=1e300, neginf=-1e300
    )
    with np.errstate(over="ignore", invalid="ignore"):
        q = q_values(mdp, known, gamma)
        best = q.max(axis=1, keepdims=True)
        towards_end = Graph(mdp).policy_towards_end(q >= best - 1e-14 * np.abs(best))
    return available_actions(mdp, np.where(towards_end >= 0, towards_end, q.argmax(axis=1)))
