"""The discounted planners on models of many shapes, against dense policy iteration."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from agents.planning import certify, evaluate_policy, solve
from agents.planning.linear_algebra.sparse_rows import Rows
from agents.planning.proofs.error_bounds import advantages
from gridcore import TabularMDP
from gridcore.families import garnet

# From states, random numbers and the number of states, the successors. State n is the end.
SHAPES = {
    "random": lambda s, x, n: x % n,
    "ending": lambda s, x, n: np.where(s < 2, n, x % n),
    "classes": lambda s, x, n: s // 10 * 10 + x % 10,
    "periodic": lambda s, x, n: (s // 10 * 10 + 10 + x % 10) % n,
    "acyclic": lambda s, x, n: s + 1 + x % (n - s),
    "banded": lambda s, x, n: np.clip(s + x % 5 - 2, 0, n - 1),
    "ring": lambda s, x, n: (s + x % 3 - 1) % n,
}


def earned(mdp, policy, gamma):
    states = np.arange(mdp.n_states)
    chain = mdp.matrix_rows(states * mdp.n_actions + policy).toarray()[:, :-1]
    return np.linalg.solve(np.eye(len(states)) - gamma * chain, mdp.rewards[states, policy])


def optimum(mdp, policy, gamma):
    while True:
        values = earned(mdp, policy, gamma)
        q = mdp.rewards + gamma * (mdp.matrix @ np.append(values, 0)).reshape(mdp.rewards.shape)
        improves = q.max(axis=1) > values + 1e-14 * (1 + np.abs(values).max())
        if not (improves & (q.argmax(axis=1) != policy)).any():
            return values
        policy = np.where(improves, q.argmax(axis=1), policy)


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**31),
    n=st.sampled_from([300, 20]),
    branching=st.sampled_from([1, 2, 6]),
    gamma=st.sampled_from([0.999, 0.9, 0]),
    tol=st.sampled_from([1e-6, 0.1]),
)
def test_the_bound_holds_on_the_values_and_the_policy(shape, seed, n, branching, gamma, tol):
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.arange(3 * n), branching)
    successors = SHAPES[shape](rows // 3, rng.integers(2**30, size=len(rows)), n)
    probabilities = rng.dirichlet(np.ones(branching), 3 * n).ravel()
    mdp = TabularMDP.from_outcomes(rows, successors, probabilities, rng.normal(size=(n, 3)))
    solution = solve(mdp, gamma, tol=tol)
    assert solution.converged
    for truth in (optimum(mdp, solution.policy, gamma), earned(mdp, solution.policy, gamma)):
        assert np.abs(solution.values - truth).max() <= solution.error_bound + 1e-9


def test_a_corridor_with_an_absorbing_goal_has_its_closed_form():
    states = np.arange(2000)
    successors = np.stack([np.maximum(states - 1, 0), np.minimum(states + 1, 1999)], axis=1)
    successors[0] = 0
    rewards = np.tile((states == 0)[:, None] * 1.0, 2)
    mdp = TabularMDP.from_outcomes(np.arange(4000), successors.ravel(), np.ones(4000), rewards)
    assert solve(mdp, 0.999).values == pytest.approx(1000 * 0.999**states, abs=1e-6)


def test_span_bounds_end_modified_policy_iteration_early():
    solution = solve(garnet(300), 0.999, "mpi")
    assert solution.converged and solution.iterations <= 10


def test_a_large_random_chain_is_evaluated_without_fill_in():
    mdp, policy = garnet(20_000), np.zeros(20_000, int)
    values = evaluate_policy(mdp, policy, 0.99)
    ahead = mdp.matrix_rows(np.arange(20_000) * 5) @ np.append(values, 0)
    assert np.abs(mdp.rewards[:, 0] + 0.99 * ahead - values).max() < 1e-12
    assert certify(mdp, solve(mdp, 0.99, "pi").values, 0.99).converged


@pytest.mark.parametrize("gamma", [0.9999, 0.99999])
def test_a_deterministic_growth_model_takes_few_policies_at_a_discount_near_1(gamma):
    capital = np.linspace(1e-3, 2, 500)
    consumption = capital[:, None] ** 0.65 - capital
    states, actions = np.nonzero(consumption > 0)
    moves = sparse.eye_array(500, format="csr")[actions]
    utility = np.log(consumption[states, actions])
    mdp = TabularMDP.from_arrays(moves, utility, s_indices=states, a_indices=actions)
    solution = solve(mdp, gamma, max_iterations=40)
    assert solution.converged
    assert solution.values == pytest.approx(optimum(mdp, solution.policy, gamma), abs=1e-5)


def test_the_bound_on_an_advantage_holds_for_long_rows():
    rng, n, gamma = np.random.default_rng(0), 150, 0.99999
    mdp = TabularMDP.from_arrays(rng.dirichlet(np.ones(n), (n, 1)), rng.normal(size=n))
    values = np.append(1e6 + 100 * rng.normal(size=n), 0)
    low, high = advantages(Rows(*mdp.arrays[:3]), mdp.rewards, gamma, values)
    exact = [Fraction(value) for value in values]
    for s, row in enumerate(mdp.probabilities.reshape(n, n)):
        change = sum(Fraction(p) * (exact[after] - exact[s]) for after, p in enumerate(row))
        advantage = Fraction(mdp.rewards[s, 0]) + Fraction(gamma) * (exact[s] + change) - exact[s]
        assert low[s, 0] <= advantage <= high[s, 0] < low[s, 0] + 2e-11
