"""Each way of solving x = b + γPx, against dense algebra or fractions, and the work that it takes.

`solve` proves its result, and so hides a fault in any of these behind a slower method.
"""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from agents.planning.linear_algebra.direct_solves import solve_if_cheap
from agents.planning.linear_algebra.incomplete_lu import factorize, substitute, successors_first
from agents.planning.linear_algebra.iterative import JACOBI, KRYLOV, PRECONDITIONED, LinearSolver
from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.linear_algebra.sparse_rows import Rows, discounted_chain, update_chain
from agents.planning.linear_algebra.state_elimination import eliminate
from agents.planning.precision.double_double import PreciseValues, refined_values
from gridcore import TabularMDP
from gridcore.families import garnet


def chain(successors, shuffled=False):
    """An MDP with one action and those successors by state. The last number is the end."""
    n, branching = successors.shape
    rng = np.random.default_rng(0)
    names = np.append(rng.permutation(n) if shuffled else np.arange(n), n)
    probabilities = rng.dirichlet(np.full(branching, 20), n).ravel()
    rows, rewards = np.repeat(names[:-1], branching), rng.random((n, 1))
    order = np.argsort(rows, kind="stable")
    after = names[successors.ravel()]
    return TabularMDP.from_outcomes(rows[order], after[order], probabilities[order], rewards)


def scattered(n, classes=1):
    """Each state leads to six random states of its own class."""
    size = n // classes
    within = np.random.default_rng(1).integers(size, size=(n, 6))
    return chain(np.arange(n)[:, None] // size * size + within)


def banded(n, steps=(-1, 1), shuffled=False):
    return chain(np.clip(np.arange(n)[:, None] + steps, 0, n - 1), shuffled)


def acyclic(n):
    return chain(np.minimum(np.arange(n)[:, None] + [1, 2, 7], n), shuffled=True)


def torus(side):
    cells = np.arange(side**2).reshape(side, side)
    moves = [np.roll(cells, step, axis).ravel() for step in (1, -1) for axis in (0, 1)]
    return chain(np.stack(moves, axis=1))


def first_action(mdp):
    return np.zeros(mdp.n_states, np.int64)


def rows_of(mdp, gamma):
    return discounted_chain(Rows(*mdp.arrays[:3]), first_action(mdp), gamma)[0]


def dense(rows):
    n = len(rows.offsets) - 1
    return sparse.csr_array((rows.weights, rows.columns, rows.offsets), shape=(n, n)).toarray()


def system_of(mdp, gamma):
    return np.eye(mdp.n_states) - gamma * mdp.matrix.toarray()[:, :-1]


def truth(mdp, gamma):
    return np.linalg.solve(system_of(mdp, gamma), mdp.rewards[:, 0])


def inverse_of(factors):
    units = np.eye(len(factors.order))
    columns = np.zeros_like(units)
    for unit, column in zip(units, columns, strict=True):
        substitute(factors, unit, column)
    return columns.T


@pytest.mark.parametrize("relaxation", [0.0, 0.9])
def test_incomplete_factors_multiply_to_the_matrix_wherever_it_has_entries(relaxation):
    """That defines them (Saad, 2003, 10.3.2). The diagonal makes up for a share of the rest."""
    mdp, order = torus(6), np.random.default_rng(0).permutation(36).astype(np.uint32)
    system, factors = system_of(mdp, 0.99), factorize(rows_of(mdp, 0.99), order, relaxation)
    difference = np.linalg.inv(inverse_of(factors)) - system
    fill_in = np.where(system == 0, difference, 0)
    assert difference - fill_in == pytest.approx(np.diag(-relaxation * fill_in.sum(1)), abs=1e-10)
    assert 0 < factors.discarded == pytest.approx(fill_in.sum())


@pytest.mark.parametrize("mdp", [acyclic(50), banded(50)], ids=["acyclic", "banded"])
def test_incomplete_factors_are_exact_where_successors_first_adds_no_fill_in(mdp):
    rows = rows_of(mdp, 0.99)
    factors = factorize(rows, successors_first(rows, 0.0), 0.9)
    assert inverse_of(factors) == pytest.approx(np.linalg.inv(system_of(mdp, 0.99)))


@pytest.mark.parametrize(
    ("mdp", "method", "most_products"),
    [
        (scattered(600), JACOBI, 30),
        (scattered(600, classes=2), KRYLOV, 43),
        (torus(30), PRECONDITIONED, 165),
        (banded(600, shuffled=True), PRECONDITIONED, 40),
    ],
    ids=["mixing", "two classes", "torus", "path"],
)
def test_the_cheapest_iterative_method_that_suits_a_chain_solves_it(mdp, method, most_products):
    solver, x = LinearSolver(0.999), np.zeros(mdp.n_states)
    left = solver.solve(rows_of(mdp, 0.999), False, mdp.rewards[:, 0].copy(), x, 1e-8, 1000)
    assert left <= 1e-8 and x == pytest.approx(truth(mdp, 0.999), abs=1e-8 / (1 - 0.999))
    assert solver.method == method
    assert solver.products <= most_products


@pytest.mark.parametrize("mdp", [banded(400, (-3, 0, 2)), scattered(30)], ids=["banded", "small"])
def test_a_banded_or_small_system_is_solved_directly(mdp):
    found = solve_if_cheap(rows_of(mdp, 0.999), mdp.rewards[:, 0].copy())
    assert found == pytest.approx(truth(mdp, 0.999), rel=1e-10)


def test_a_large_scattered_system_is_not_solved_directly():
    assert solve_if_cheap(rows_of(scattered(600), 0.999), np.ones(600)) is None


def test_an_updated_chain_is_that_of_the_new_policy():
    mdp = garnet(40)
    transitions, old, new = Rows(*mdp.arrays[:3]), first_action(mdp), np.arange(40) % 5
    rows = rows_of(mdp, 0.9)
    assert update_chain(transitions, new, 0.9, rows, old)
    expected = 0.9 * mdp.matrix.toarray()[np.arange(40) * 5 + new, :-1]
    assert dense(rows) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("mdp", "is_eliminated"),
    [(torus(12), True), (scattered(100), True), (acyclic(400), True), (scattered(400), False)],
    ids=["torus", "small", "acyclic", "scattered"],
)
def test_a_policys_system_is_eliminated_unless_that_would_fill_it_in(mdp, is_eliminated):
    system = PolicySystem(mdp, 0.99)
    system.follow(first_action(mdp))
    assert system.solve(mdp.rewards[:, 0]) == pytest.approx(truth(mdp, 0.99), rel=1e-9)
    assert system.is_eliminated == is_eliminated


@pytest.mark.parametrize("mdp", [acyclic(500), banded(500, shuffled=True)], ids=["acyclic", "path"])
def test_eliminating_an_acyclic_chain_or_a_path_takes_linear_room(mdp):
    done = eliminate(
        Rows(*mdp.arrays[:3]), np.arange(mdp.n_states) * mdp.n_actions, 0.99, 2**40, 10**8
    )
    assert len(done.order) == 500
    assert done.lengths.sum() + done.source_starts[-1] <= 2 * len(mdp.successors)


def test_state_elimination_keeps_its_digits_however_long_an_episode_lasts():
    """Each state leads on or back to the first, so the end is 2^101 - 2 steps away on average."""
    successors = np.stack([np.zeros(100, int), np.arange(1, 101)], axis=1).ravel()
    rows = np.arange(200) // 2
    mdp = TabularMDP.from_outcomes(rows, successors, np.full(200, 0.5), np.ones((100, 1)))
    system = PolicySystem(mdp, 1.0)
    system.follow(first_action(mdp))
    assert system.solve(np.ones(100))[0] == pytest.approx(2.0**101, rel=1e-13)


def fractions_of(values):
    pairs = zip(values.rounded, values.remainder, strict=True)
    return [Fraction(rounded) + Fraction(remainder) for rounded, remainder in pairs]


@pytest.mark.parametrize("gamma", [0.999, 1.0])
def test_double_double_advantages_are_right_where_floats_would_cancel(gamma):
    mdp = acyclic(30)
    system = PolicySystem(mdp, gamma)
    system.follow(first_action(mdp))
    values, converged = refined_values(system, PreciseValues.zeros(30))
    advantages, rounding = values.advantages(mdp, gamma, np.zeros((30, 1)))
    assert converged and rounding.max() < 1e-26
    exact = fractions_of(values)
    for s, row in enumerate(mdp.matrix.toarray()):
        change = sum(Fraction(p) * (exact[after] - exact[s]) for after, p in enumerate(row))
        advantage = Fraction(mdp.rewards[s, 0]) + Fraction(gamma) * (exact[s] + change) - exact[s]
        assert abs(advantage) < 1e-26
        assert abs(Fraction(advantages[s, 0]) - advantage) <= rounding[s, 0]
