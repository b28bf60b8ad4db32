"""`auto` at γ = 1, which solves one strongly connected component at a time."""

from contextlib import suppress
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from strategies import seeds

from agents.planning import evaluate_policy, solve
from agents.planning.components.settling import Unproven
from agents.planning.components.solver import ComponentSolver
from agents.planning.components.splitting import Split, split_states
from agents.planning.components.structure import settle_certain
from gridcore import TabularMDP, families


def by_components(mdp):
    """The solver, with no other to fall back on, and the backups that it made for each state."""
    solver = ComponentSolver(mdp, 1e-6)
    with np.errstate(all="ignore"):
        return solver, sum(solver.run()) / mdp.n_states


def layered(rng, n, reach, rewards):
    """Steps go mostly onwards, so components of all sizes follow one another. Some are traps."""
    steps = rng.integers(-reach, 2 * reach + 1, (n, 3, 2)) * (rng.random((n, 3, 1)) < 0.9)
    steps[:, :, 1] = np.where(rng.random((n, 3)) < 0.5, steps[:, :, 0], steps[:, :, 1])
    successors = np.clip(np.arange(n)[:, None, None] + steps, 0, n)
    traps = np.flatnonzero(rng.random(n) < 0.03)
    successors[traps] = traps[:, None, None]
    paid = rng.choice(rewards, (n, 3)) + (successors == n).mean(axis=2) * rng.choice([1, -1])
    return TabularMDP.from_outcomes(
        np.arange(6 * n) // 2, successors.ravel(), np.full(6 * n, 0.5), paid
    )


@given(seeds, st.integers(1, 60))
def test_components_are_scipys_and_come_after_their_successors(seed, n):
    mdp = layered(np.random.default_rng(seed), n, 2, [0.0])
    split = Split.for_nodes(n)
    available = np.broadcast_to(True, mdp.rewards.shape).copy()
    available.flags.writeable = False
    count = split_states(mdp.offsets, mdp.successors, available, split)
    rows, after = mdp.to_scipy()[0].nonzero()
    graph = sparse.coo_array((np.ones(len(rows)), (rows // 3, after)), shape=(n, n))
    expected, labels = connected_components(graph, connection="strong")
    assert count == expected == len(set(zip(labels, split.labels[:n], strict=True)))
    assert (split.labels[after] <= split.labels[rows // 3]).all()


@given(
    seeds,
    st.sampled_from([12, 150, 600]),
    st.integers(1, 4),
    st.sampled_from([(0.0,), (0.0, 0.0, -1.0), (-1.0, -0.3)]),
)
def test_the_solution_is_that_of_policy_iteration(seed, n, reach, rewards):
    mdp = layered(np.random.default_rng(seed), n, reach, rewards)
    found, truth = solve(mdp), solve(mdp, method="pi", tol=1e-9)
    assert found.converged
    for values in (truth.values, evaluate_policy(mdp, found.policy)):
        np.testing.assert_allclose(found.values, values, 0, found.error_bound + 1e-9)


def test_floats_alone_prove_models_with_end_components_and_dead_ends():
    for seed in range(12):
        rewards = [(0.0,), (0.0, 0.0, -1.0), (-1.0, -0.3)][seed % 3]
        mdp = layered(np.random.default_rng(seed), 60, 2, rewards)
        solver, _ = by_components(mdp)
        np.testing.assert_allclose(solver.values(), solve(mdp, method="pi").values, 0, 2e-6)


def test_a_racetrack_takes_few_sweeps():
    solver, sweeps = by_components(mdp := families.racetrack(2000))
    assert solver.values() == pytest.approx(solve(mdp, method="pi").values, abs=1e-6)
    assert sweeps < 60


def walk(n, forwards):
    """A random walk on a line, which pays 1 for leaving it at the far end."""
    moves = np.stack([np.arange(n) + 1, np.arange(n) - 1], axis=1) % (n + 1)
    rewards = np.zeros((n, 1))
    rewards[-1] = forwards
    chances = np.tile([forwards, 1 - forwards], n)
    return TabularMDP.from_outcomes(np.arange(2 * n) // 2, moves.ravel(), chances, rewards)


def test_a_slow_walk_is_evaluated_by_elimination():
    """The gambler's ruin with fair bets is won with a probability in proportion to the capital."""
    solver, sweeps = by_components(walk(300, 0.5))
    assert np.abs(solver.values() - np.arange(1, 301) / 301).max() <= solver.error_bound
    assert sweeps < 100


def test_probabilities_of_0_and_1_are_exact():
    """Two rings that are left with a chance of a third: one for a prize, and one for nothing."""
    ring = np.array([1, 2, 0, 4, 5, 3, 8, 8])
    exits = np.array([6, 6, 6, 7, 7, 7, 8, 8])
    rewards = (np.arange(8) == 6)[:, None] * 1.0
    successors = np.stack([ring, exits], axis=1).ravel()
    mdp = TabularMDP.from_outcomes(np.arange(16) // 2, successors, [2 / 3, 1 / 3] * 8, rewards)
    assert solve(mdp).values.tolist() == [1, 1, 1, 0, 0, 0, 1, 0]


@pytest.mark.parametrize("prize", [1, -5])
@pytest.mark.parametrize(("falls_back", "slips"), [(True, 0), (False, 0), (False, 2)])
def test_of_two_sure_ways_to_the_end_the_quick_one_is_taken(falls_back, slips, prize):
    """Action 0 jumps two states ahead, or else restarts or waits. Action 1 walks."""
    n = 60
    states = np.arange(n)
    lucky = 0.5 if falls_back else 1e-9
    successors = [np.minimum(states + 2, n), states * (not falls_back), states + 1]
    successors.append(np.maximum(states + 1 - slips, 0))
    successors = np.append(np.stack(successors, axis=1).ravel(), [n + 1] * 4)
    chances, rewards = [lucky, 1 - lucky, 0.9, 0.1] * (n + 1), np.zeros((n + 1, 2))
    rewards[n] = prize
    mdp = TabularMDP.from_outcomes(np.arange(len(chances)) // 2, successors, chances, rewards)
    assert evaluate_policy(mdp, solve(mdp).policy, horizon=2000)[0] == pytest.approx(prize)


def uphill(n, prize, quits, waits=False):
    """Action 0 climbs by 0.3 and falls by 0.7, and only the top pays. In the last of `n` states it
    pays `prize` and ends. Action 1 waits or climbs too, but in state 0 it may quit for `quits`."""
    states, rewards = np.arange(n), np.zeros((n, 2))
    climb = np.stack([states + 1, np.maximum(states - 1, 0)], axis=1)
    successors = np.stack([climb, np.stack([states] * 2, axis=1) if waits else climb], axis=1)
    successors[-1], rewards[-1] = n, prize
    if quits is not None:
        successors[0, 1], rewards[0, 1] = n, quits
    return TabularMDP.from_outcomes(
        np.arange(4 * n) // 2, successors.ravel(), [0.3, 0.7] * (2 * n), rewards
    )


@pytest.mark.parametrize(
    ("prize", "quits", "waits"),
    [(1, None, False), (1, None, True), (1, 0.5, True), (-5, None, False), (0, -1, False)],
)
def test_a_sure_prize_is_proven_however_long_the_way(prize, quits, waits):
    """The climb takes about 10^368 steps, and with probability 1 it succeeds."""
    solution = solve(uphill(1000, prize, quits, waits))
    assert solution.converged and (solution.values == prize).all()
    assert quits is None or solution.policy[0] == 0
    assert not waits or (solution.policy[:-1] == 0).all()


@given(seeds, st.integers(2, 40), st.sampled_from([(0.0,), (0.0, 0.0, 0.0, -1.0)]))
def test_what_the_graph_settles_is_optimal(seed, n, rewards):
    """With no tolerance that floats could meet, every component is handed on to its graph."""
    mdp = layered(np.random.default_rng(seed), n, 2, rewards)
    settled = []

    def noting(problem, states, *others):
        rest = settle_certain(problem, states, *others[:-1], 1e-6)
        sure = np.setdiff1d(states, rest)
        settled.append((sure, problem.values[sure], problem.errors[sure]))
        return rest

    solver = ComponentSolver(mdp, 1e-30)
    patched = mock.patch("agents.planning.components.solver.settle_certain", noting)
    with patched, suppress(Unproven), np.errstate(all="ignore"):
        sum(solver.run())
    truth = solve(mdp, method="pi", tol=1e-9).values
    earned = evaluate_policy(mdp, solver.policy)
    for states, values, errors in settled:
        assert (np.abs([truth[states] - values, earned[states] - values]) <= errors + 1e-9).all()


def test_haddad_and_monmeges_chain_is_proven():
    """From the middle it enters one arm, and each step back to the middle draws the arm anew."""
    n, p = 100, 0.7
    transitions, rewards = sparse.lil_array((2 * n + 1, 2 * n + 1)), np.zeros((2 * n + 1, 1))
    transitions[0, 0] = transitions[2 * n, 2 * n] = 1
    transitions[n, n - 1], transitions[n, n + 1] = p, 1 - p
    for k in range(1, n):
        transitions[k, [k - 1, n]] = transitions[2 * n - k, [2 * n - k + 1, n]] = 0.5
    rewards[1] = 0.5
    solution = solve((transitions.tocsr(), rewards))
    assert solution.converged and solution.values[n] == pytest.approx(p, abs=1e-12)


def test_each_iteration_is_reported_and_a_good_guess_saves_some():
    mdp, seen = walk(300, 0.5), []
    cold = solve(mdp, callback=lambda number, values: seen.append((number, values)))
    assert [number for number, _ in seen] == list(range(1, cold.iterations + 1))
    assert np.array_equal(seen[-1][1], cold.values)
    assert solve(mdp, start_values=cold.values).iterations < cold.iterations
    assert solve(mdp, max_iterations=2).iterations == 2
