"""Value iteration, policy iteration, its modified form and linear programming, on sparse arrays.

`agents.textbook` has the first two in plain Python, which is the place to start reading.

Each yields better and better values, and `solve` stops it once their error bound is small enough.
At γ = 1, `solve` has first reduced the MDP to a stochastic shortest path problem.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from agents.planning.bellman import EPSILON, policy_chain, q_values
from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.precision.double_double import PreciseValues, refined_values
from gridcore.jit import Array
from gridcore.models.graph import Graph

MOST_STEPS_TO_ITERATE = 1e12  # with longer episodes, only state elimination is accurate


@dataclass(frozen=True)
class LazyValues:
    """Values that are not yet worth testing, and are costly to gather unless someone asks."""

    gather: Callable[[], Array]


@dataclass(frozen=True)
class ProvenValues:
    """A method's last values, with the policy and the error bound that it has proven itself."""

    values: Array
    policy: Array
    error_bound: float


# Values, each time with the number of states backed up to get them.
Estimates = Iterator[tuple[Array | LazyValues | ProvenValues, int]]


def value_iteration(
    graph: Graph, gamma: float, tol: float, guess: Array | None = None
) -> Estimates:
    """Apply the Bellman update to every state, again and again."""
    values = np.zeros(graph.mdp.n_states) if guess is None else guess
    while True:
        values = q_values(graph.mdp, values, gamma).max(axis=1)
        yield values, len(values)


def policy_iteration(
    graph: Graph, gamma: float, tol: float, guess: Array | None = None
) -> Estimates:
    """Evaluate a policy exactly, make it greedy for its values, and repeat until it is stable."""
    mdp, states = graph.mdp, np.arange(graph.mdp.n_states)
    policy, evaluate, seen = first_policy(graph, gamma, guess), evaluator(graph, gamma), set()
    # Only rounding can bring a policy back, or lead to one that is not proper.
    while hash(policy.tobytes()) not in seen and (gamma < 1 or graph.ends_under(policy).all()):
        seen.add(hash(policy.tobytes()))
        values = evaluate(policy)
        yield values, len(values)
        q = q_values(mdp, values, gamma)
        # Only a gain beyond rounding counts, or tied actions would alternate for ever.
        improves = q.max(axis=1) > q[states, policy] + 2e-15 * np.abs(values).max()
        if not improves.any():
            return
        policy = np.where(improves, q.argmax(axis=1), policy)


def modified_policy_iteration(
    graph: Graph, gamma: float, tol: float, guess: Array | None = None, sweeps: int = 20
) -> Estimates:
    """Policy iteration that evaluates each policy by a few sweeps only (Puterman, 1994, 6.5).

    With a discount, if a sweep changes every value by c or more, all later sweeps together add at
    least cγ / (1 - γ). That is the lower bound of MacQueen (1966) and Porteus (1971), and the
    values jump to it. Their error then depends on the span of the changes, not on their size.
    """
    mdp = graph.mdp
    if gamma < 1:
        values = np.zeros(mdp.n_states) if guess is None else guess
    else:  # it is sure to converge from below, and any policy's values are below the optimum
        values = evaluator(graph, gamma)(first_policy(graph, gamma, guess))
    q = q_values(mdp, values, gamma)
    while True:
        transitions, rewards = policy_chain(mdp, q.argmax(axis=1))
        for _ in range(sweeps):
            values, previous = rewards + gamma * (transitions @ values), values
        rounding = 4 * EPSILON * np.abs(values).max()
        least_change = (values - previous).min()
        if graph.can_end:  # the end is a state too, and its value never changes
            least_change = min(least_change, 0)
        if gamma < 1 and abs(least_change) > 2 * rounding:
            values = values + least_change * gamma / (1 - gamma)
        yield values, (1 + sweeps) * len(values)
        q = q_values(mdp, values, gamma)
        if gamma < 1 and np.abs(q.max(axis=1) - values).max() <= tol * (1 - gamma) / 4:
            return


def linear_programming(
    graph: Graph, gamma: float, tol: float, guess: Array | None = None
) -> Estimates:
    """Minimise the sum of the values, none of which may be below any of its action values."""
    from scipy import sparse
    from scipy.optimize import linprog

    mdp = graph.mdp
    transitions, rewards = mdp.to_scipy()
    own_value = sparse.kron(sparse.eye_array(mdp.n_states), np.ones((mdp.n_actions, 1)))
    result = linprog(
        np.ones(mdp.n_states),
        A_ub=gamma * transitions - own_value,
        b_ub=-rewards.reshape(-1),
        bounds=(None, None),
        method="highs",
    )
    # HiGHS allows each constraint an error of 1e-7, and these add up. Evaluating the policy that
    # it found gives the same vertex of the constraints to full precision.
    yield from policy_iteration(graph, gamma, tol, guess if result.x is None else result.x)


def evaluator(graph: Graph, gamma: float) -> Callable[[Array], Array]:
    """A function from a policy to its values. At γ = 1 the policy must be proper."""
    system = PolicySystem(graph.mdp, gamma, graph.is_thin)

    def evaluate(policy: Array) -> Array:
        system.follow(policy)
        rewards = graph.mdp.rewards[np.arange(len(policy)), policy]
        ones = np.ones(len(policy))
        if not (system.is_eliminated or np.abs(system.solve(ones)).max() < MOST_STEPS_TO_ITERATE):
            system.eliminate_all()
        if system.is_eliminated and not system.solve(ones).max() < 1e16:
            # Refinement would multiply the rounding of a residual by that many steps.
            return system.solve(rewards)
        # Only a long horizon needs a residual below the rounding of the rewards.
        enough = EPSILON * np.abs(rewards).max() if gamma <= 0.9999 else 0.0
        return refined_values(system, PreciseValues.zeros(len(policy)), enough)[0].rounded[:-1]

    return evaluate


def first_policy(graph: Graph, gamma: float, guess: Array | None = None) -> Array:
    """A proper policy, as γ = 1 requires: it ends the episode from wherever that can be done.

    It is greedy for the `guess` of the values, as far as that allows.
    """
    allowed = graph.every_action
    if guess is not None:
        q = q_values(graph.mdp, guess, gamma)
        greedy = q >= q.max(axis=1, keepdims=True) - 2e-15 * np.abs(guess).max()
        allowed = greedy | (graph.policy_towards_end(greedy) < 0)[:, None]
    return np.maximum(graph.policy_towards_end(allowed), 0)
