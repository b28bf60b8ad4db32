"""Planning at γ = 1, where episodes can be very long or never end."""

import exact_mdps
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from hypothesis import given
from hypothesis import strategies as st
from strategies import seeds

from agents.planning import METHODS, evaluate_policy, solve
from agents.planning.linear_algebra.policy_system import PolicySystem
from gridcore import TabularMDP, families
from gridcore.errors import NoExactAnswer


def model(successors, probabilities, rewards):
    """From arrays of the shape (states, actions, outcomes). The last state number is the end."""
    successors = np.asarray(successors)
    rows = np.repeat(np.arange(np.size(rewards)), successors.shape[-1])
    probabilities = np.broadcast_to(probabilities, successors.shape)
    return TabularMDP.from_outcomes(rows, successors.ravel(), probabilities.ravel(), rewards)


def random_graph(rng, n, ending, n_actions=3):
    successors = rng.integers(n, size=(n, n_actions, 4))
    successors[..., -1] = n
    return model(successors, [*[(1 - ending) / 3] * 3, ending], -rng.random((n, n_actions)))


def lake(side, frozen, seed):
    return TabularMDP.of(gym.make("FrozenLake-v1", desc=generate_random_map(side, frozen, seed)))


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_small_mdps_agree_with_exact_fractions(first):
    assert {exact_mdps.check(seed) for seed in range(first, first + 50)} > {"refused"}


@pytest.mark.parametrize(("side", "frozen", "seed"), [(24, 0.9, 3), (32, 0.9, 1), (32, 0.8, 0)])
@pytest.mark.parametrize("method", ["auto", "pi"])
def test_on_a_lake_the_policy_earns_its_values_within_a_practical_time(side, frozen, seed, method):
    mdp = lake(side, frozen, seed)
    solution = solve(mdp, method=method)
    assert solution.converged
    earned = evaluate_policy(mdp, solution.policy, horizon=20_000)
    np.testing.assert_allclose(earned, solution.values, atol=1e-5)


def test_a_run_that_is_cut_short_still_ends_its_episodes():
    mdp = lake(16, 0.9, 1)
    solution = solve(mdp, method="vi", max_iterations=2)
    steps = TabularMDP(*mdp.arrays[:3], np.full(mdp.rewards.shape, -1.0))
    assert not solution.converged
    assert np.isfinite(evaluate_policy(steps, solution.policy)).all()
    assert evaluate_policy(mdp, solution.policy)[0] > 0


def test_a_random_walk_of_millions_of_steps_is_proven():
    """From k steps before the end of a line of n states, it takes k (2n + 1 - k) steps."""
    n = 3000
    states = np.arange(n)
    moves = np.stack([states + 1, np.maximum(states - 1, 0)], axis=1)[:, None]
    solution = solve(model(moves, 0.5, np.full((n, 1), -1.0)))
    assert solution.converged
    assert np.abs(solution.values + (n - states) * (n + 1 + states)).max() <= solution.error_bound


def test_a_maze_in_which_every_move_is_random_is_proven():
    slips = dict.fromkeys(["forward", "left", "right", "backward"], 0.25)
    assert solve(gym.make("KuiMaze-v0", map="maze", size=(41, 41), action_probs=slips)).converged


@pytest.mark.parametrize("copies", [1, 200])
def test_a_cycle_is_judged_by_its_own_rewards_however_large_the_others(copies):
    def cycles(back):
        n = 2 * copies
        successors = np.stack([np.arange(n) ^ 1, np.full(n, n), np.arange(n)], axis=1)[..., None]
        return model(successors, 1.0, np.tile([[1, 0, -1e9], [back, 0, -1e9]], (copies, 1)))

    for back in (-2, -1 - 1e-15):
        solution = solve(cycles(back))
        assert solution.converged and solution.values[:2] == pytest.approx([1, 0])
    for back in (-1, -1 + 1e-15):
        with pytest.raises(NoExactAnswer, match="collected for ever"):
            solve(cycles(back))


@pytest.mark.parametrize("method", ["auto", "pi", "lp"])
@pytest.mark.parametrize("n", [4, 400])
def test_a_ring_that_is_left_once_in_1e14_steps(method, n):
    """Action 0 leaves for a prize of 1, and action 1 for nothing."""
    successors = np.stack([(np.arange(n) + 1) % n, np.full(n, n)], axis=1)[:, None].repeat(2, 1)
    mdp = model(successors, [1 - 1e-14, 1e-14], np.tile([1e-14, 0], (n, 1)))
    solution = solve(mdp, method=method)
    assert solution.converged and solution.values == pytest.approx(np.ones(n))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gamma", [0.9, 1.0])
@pytest.mark.parametrize("n", [3, 300])
def test_values_that_overflow_have_an_infinite_bound(method, gamma, n):
    mdp = model(np.arange(1, n + 1)[:, None, None], 1.0, np.full((n, 1), 1.7e308))
    solution = solve(mdp, gamma, method)
    assert solution.error_bound == np.inf and not solution.converged


def test_the_gamblers_value_is_that_of_bold_play():
    """Half the goal wins in one bet and a quarter in two (Sutton and Barto, example 4.3)."""
    capital = np.arange(1, 100)[:, None]
    stakes = np.minimum(np.arange(1, 51), np.minimum(capital, 100 - capital))
    after = np.stack([capital + stakes, capital - stakes], axis=-1)
    solution = solve(model((after - 1) % 100, [0.4, 0.6], 0.4 * (after[..., 0] == 100)))
    assert solution.converged and solution.values[[24, 49]] == pytest.approx([0.16, 0.4])


def test_an_acyclic_model_takes_one_sweep():
    rng, n = np.random.default_rng(0), 2000
    successors = np.minimum(np.arange(n)[:, None, None] + rng.integers(1, 300, (n, 3, 2)), n)
    rewards, values = -1 - rng.random((n, 3)), np.zeros(n + 1)
    for state in reversed(range(n)):
        values[state] = (rewards[state] + values[successors[state]].mean(axis=1)).max()
    solution = solve(model(successors, 0.5, rewards))
    assert solution.iterations == 1
    np.testing.assert_allclose(solution.values, values[:-1], atol=1e-9)


def test_a_racetrack_agrees_with_value_iteration():
    mdp = families.racetrack(4000)
    tuned, plain = solve(mdp), solve(mdp, method="vi")
    assert tuned.converged and np.abs(tuned.values - plain.values).max() <= 2e-6


def test_a_random_graph_that_seldom_ends_needs_no_lu_factorization(monkeypatch):
    monkeypatch.delattr("scipy.sparse.linalg.splu")
    assert solve(random_graph(np.random.default_rng(0), 5000, 1e-5)).converged


@given(seeds, st.sampled_from([5, 60, 500]), st.sampled_from([0.5, 1.0]))
def test_a_policys_system_is_solved_as_a_dense_solver_does(seed, n, gamma):
    rng = np.random.default_rng(seed)
    mdp = random_graph(rng, n, 0.01, n_actions=1)
    transitions, rewards = mdp.to_scipy()
    system = PolicySystem(mdp, gamma)
    system.follow(np.zeros(n, int))
    dense = np.linalg.solve(np.eye(n) - gamma * transitions.toarray(), rewards[:, 0])
    np.testing.assert_allclose(system.solve(rewards[:, 0]), dense, rtol=1e-7)


def test_a_policy_that_takes_1e190_steps_is_evaluated_correctly():
    """The gambler's ruin with a wall: a step forwards has probability 1/4, so the end is sure."""
    n = 400
    moves = np.stack([np.arange(n) + 1, np.maximum(np.arange(n) - 1, 0)], axis=1)[:, None]
    mdp = model(moves, [0.25, 0.75], (np.arange(n) == n - 1)[:, None] * 0.25)
    assert evaluate_policy(mdp, np.zeros(n, int)) == pytest.approx(np.ones(n), abs=1e-12)


def test_a_policy_that_drifts_away_from_the_end_of_a_grid_is_evaluated_correctly():
    """It takes some 10^20 steps, but the end is sure, and so is the prize there."""
    side = 30
    cells = np.arange(side * side).reshape(side, side)
    fenced = np.pad(cells, 1, "edge")
    moves = np.stack([fenced[:-2, 1:-1], fenced[1:-1, :-2], fenced[2:, 1:-1], fenced[1:-1, 2:]], -1)
    moves[-1, -1] = cells.size
    mdp = model(moves.reshape(-1, 1, 4), [0.35, 0.35, 0.15, 0.15], np.eye(cells.size)[-1][:, None])
    assert evaluate_policy(mdp, np.zeros(cells.size, int)) == pytest.approx(np.ones(cells.size))
