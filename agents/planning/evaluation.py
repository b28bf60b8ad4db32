"""Exact values of given policies, and planning over a finite horizon."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from agents.planning.basic_methods import evaluator
from agents.planning.bellman import (
    available_actions,
    finite_horizon_values,
    q_values,
)
from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.precision.rational import is_small, solve_exactly
from agents.planning.precision.refinement import evaluate
from agents.planning.solver import discount_of
from agents.planning.undiscounted.reduction import Reduction
from gridcore import TabularMDP, checks
from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.models.by_state import ByState, policy_array, value_array
from gridcore.models.files.until_goal import UntilGoal, require_plain, with_infinite_misses
from gridcore.models.graph import Graph


@dataclass(frozen=True, eq=False)
class FinitePlan:
    """The best plan for a fixed number of steps.

    Attributes:
        values: the value of each state, with the whole horizon ahead.
        policy: `policy[t, s]` is the best action in state s after t steps.
    """

    values: Array
    policy: Array


def action_values(problem: object, values: ByState, gamma: float | None = None) -> Array:
    """The value of each action in each state, looking one step ahead to `values`.

    Args:
        problem: anything that `TabularMDP.of` takes.
        values: one for each state, in an array or a dict by state.
        gamma: the discount factor. By default the model's own, or else 1.

    Returns:
        The array `Q[s, a]`, which is -inf for an action that the state lacks.

    Raises:
        InputError: if there is not one value for each state.
    """
    mdp = TabularMDP.of(problem)
    if isinstance(values, Mapping):
        values = value_array(values, mdp, problem)
    q = q_values(mdp, numbers("values", values), discount_of(mdp, gamma))
    return q if mdp.available is None else np.where(mdp.available, q, -np.inf)


def backward_induction(problem: object, horizon: int, gamma: float | None = None) -> FinitePlan:
    """The optimal values and policy when only `horizon` steps are left.

    Args:
        problem: anything that `TabularMDP.of` takes.
        horizon: the number of steps.
        gamma: the discount factor. By default the model's own, or else 1.

    Returns:
        The values, and a policy for each step.

    Raises:
        InputError: if `horizon` or `gamma` is not valid.
        LimitError: if a policy for each step would not fit in memory.
    """
    mdp = TabularMDP.of(problem)
    gamma = discount_of(mdp, gamma)
    require_plain(mdp, "a horizon")
    shape = checks.integer("horizon", horizon), mdp.n_states
    dtype = np.min_scalar_type(-mdp.n_actions)
    checks.fits_memory("a policy for each step", shape[0] * shape[1] * dtype.itemsize)
    values, policy = np.zeros(mdp.n_states), np.empty(shape, dtype)
    states, best = np.arange(mdp.n_states), np.zeros(mdp.n_states, np.int64)
    for step in reversed(range(horizon)):
        q = q_values(mdp, values, gamma)
        values, later = q.max(axis=1), values
        # Of tied actions, keep the one that was best with less time, so that the agent wastes no
        # steps. Rounding alone must not choose a detour either.
        tied = q >= (values - 1e-13 * np.abs(values))[:, None]
        best = np.where(tied[states, best], best, tied.argmax(axis=1))
        policy[step] = best = available_actions(mdp, best)
        if np.array_equal(values, later):  # then every earlier step is the same as this one
            policy[:step] = best
            break
    return FinitePlan(values, policy)


def evaluate_policy(
    problem: object, policy: ByState, gamma: float | None = None, horizon: int | None = None
) -> Array:
    """What `policy` earns from each state, by linear algebra and with no sampling.

    Args:
        problem: anything that `TabularMDP.of` takes.
        policy: an action for each state, or the probability of each action in each state. It is
            an array, or a dict by state, which may leave out the terminals.
        gamma: the discount factor. By default the model's own, or else 1.
        horizon: the step limit. By default there is none.

    Returns:
        The expected return from each state.

    Raises:
        InputError: if the policy is not valid.
        NoExactAnswer: if its total reward has no limit.
    """
    mdp = TabularMDP.of(problem)
    if isinstance(policy, Mapping):
        policy = policy_array(policy, mdp, problem)
    chain, gamma = policy_chain_mdp(mdp, policy), discount_of(mdp, gamma)
    if horizon is not None:
        require_plain(mdp, "a horizon")
        return finite_horizon_values(chain, checks.integer("horizon", horizon), gamma)
    if isinstance(chain, UntilGoal):
        only_action = np.zeros(chain.n_states, np.int64)
        values = evaluate_policy(chain.simpler, only_action)
        return chain.restored(values, only_action, lambda _: only_action)[0]
    with np.errstate(all="ignore"):
        reduction = Reduction(chain, gamma)
        return reduction.values(_chain_values(reduction.graph, gamma))


def _chain_values(graph: Graph, gamma: float) -> Array:
    """The values of a reduced MDP that has one action."""
    only_action = np.zeros(graph.mdp.n_states, np.int64)
    if not is_small(graph.mdp):
        return evaluator(graph, gamma)(only_action)
    system = PolicySystem(graph.mdp, gamma)
    system.follow(only_action)
    earned = evaluate(system)
    is_accurate = earned.below <= 1e-9 and np.isfinite(earned.values).all()
    return (earned if is_accurate else solve_exactly(graph, gamma, only_action)).values


def policy_chain_mdp(mdp: TabularMDP, policy: ArrayLike) -> TabularMDP:
    """The MDP whose one action is to follow `policy`."""
    from scipy import sparse

    policy, shape = np.asarray(policy), mdp.rewards.shape
    if policy.shape == shape[:1] and policy.dtype.kind in "iu":
        if not 0 <= policy.min() <= policy.max() < mdp.n_actions:
            raise InputError(f"a policy's actions go from 0 to {mdp.n_actions - 1}")
        policy = policy[:, None] == np.arange(mdp.n_actions)
    if policy.shape != shape:
        raise InputError(
            f"a policy is {shape[0]} integer actions, or probabilities of the shape {shape}"
        )
    probabilities = numbers("a policy", policy, copy=True)
    totals = probabilities @ np.ones(mdp.n_actions)  # faster than a sum along a short axis
    if not (probabilities.min() >= 0 and np.abs(totals - 1).max() <= 1e-6):
        raise InputError("a policy's probabilities must be 0 or more, and sum to 1 in each state")
    if mdp.available is not None and len(
        lacking := np.argwhere((probabilities > 0) & ~mdp.available)
    ):
        state, action = lacking[0]
        raise InputError(f"the policy takes action {action} in state {state}, which lacks it")
    probabilities /= totals[:, None]
    rows = np.flatnonzero(probabilities)
    starts = np.append(0, np.bincount(rows // mdp.n_actions).cumsum())
    mix = sparse.csr_array((probabilities.reshape(-1)[rows], np.arange(len(rows)), starts))
    mixed = mix @ mdp.matrix_rows(rows)
    rewards = np.einsum("sa,sa->s", probabilities, mdp.rewards)[:, None]
    chain = TabularMDP(mixed.indptr, mixed.indices, mixed.data, rewards, _copy=False)
    may_be_infinite = isinstance(mdp, UntilGoal) and not mdp.from_costs
    return with_infinite_misses(chain) if may_be_infinite else chain
