"""LRTDP, iLAO* and UCT."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import mazes, seeds, started_mdps

import peas
from agents.planning import FROM_START, evaluate_policy, solve
from agents.planning.from_start import heuristic_search
from agents.planning.from_start.heuristics import optimistic_values
from agents.planning.undiscounted.reduction import Reduction
from agents.uct import UCTAgent
from gridcore import TabularMDP
from gridcore.errors import InputError, NoExactAnswer
from gridcore.families import tandem

methods = st.sampled_from(list(FROM_START))
gammas = st.sampled_from([0.0, 0.5, 0.95, 1.0, 1.0])
models = started_mdps() | mazes().map(TabularMDP.of)


def optimal_values(mdp, gamma):
    try:
        solution = solve(mdp, gamma, tol=1e-9)
    except NoExactAnswer:
        assume(False)
    assume(solution.converged)
    return solution.values


def assert_bound_holds(mdp, gamma, solution, truth):
    covered, slack = solution.covered, solution.error_bound + 2e-9
    assert covered[mdp.start_states].all() and np.isnan(solution.values[~covered]).all()
    if np.isfinite(slack):
        assert solution.values[covered] == pytest.approx(truth[covered], abs=slack)
        earned = evaluate_policy(mdp, solution.policy, gamma)
        assert solution.values[covered] == pytest.approx(earned[covered], abs=slack)


@settings(max_examples=150)
@given(models, gammas, methods)
def test_a_search_proves_the_optimal_value_of_the_start(mdp, gamma, method):
    truth = optimal_values(mdp, gamma)
    solution = solve(mdp, gamma, method)
    assert solution.converged
    assert_bound_holds(mdp, gamma, solution, truth)


@given(models, gammas)
def test_the_heuristic_is_never_below_the_optimal_values(mdp, gamma):
    truth, reduction = optimal_values(mdp, gamma), Reduction(mdp, gamma)
    assert (reduction.values(optimistic_values(reduction.graph, gamma)) >= truth - 2e-9).all()


@given(models, gammas, methods, seeds, st.sampled_from([1, 3, 1000]))
def test_any_heuristic_and_any_early_stop_give_a_true_bound(mdp, gamma, method, seed, iterations):
    truth = optimal_values(mdp, gamma)
    heuristic = np.random.default_rng(seed).normal(0, 5, mdp.n_states) if seed % 3 else None
    solution = solve(mdp, gamma, method, max_iterations=iterations, start_values=heuristic)
    assert_bound_holds(mdp, gamma, solution, truth)


@pytest.mark.parametrize("method", FROM_START)
def test_a_heuristic_that_hides_the_best_action_proves_nothing(method):
    table = [[[(1, 0, 1, True)], [(1, 1, 0, False)]], [[(1, 1, 5, True)]]]
    mdp = dataclasses.replace(TabularMDP.of(table), start=0)
    misled = solve(mdp, 1, method, start_values=[9, 0])
    assert misled.values[0] == pytest.approx(1) and misled.error_bound == pytest.approx(4)
    guided = solve(mdp, 1, method, start_values=[9, 9])
    assert guided.converged and guided.values[0] == pytest.approx(5)


@pytest.mark.parametrize("method", FROM_START)
@pytest.mark.parametrize("gamma", [0.99, 1])
def test_a_search_backs_up_few_states_of_a_large_deterministic_model(method, gamma):
    mdp = dataclasses.replace(TabularMDP.of(gym.make("Taxi-v4")), start=1, start_distribution=None)
    solution = solve(mdp, gamma, method)
    assert solution.values[1] == pytest.approx(solve(mdp, gamma).values[1], abs=2e-6)
    assert solution.covered.sum() == 10  # pick up, eight moves, drop off
    assert solution.backups < mdp.n_states / 4


@pytest.mark.parametrize("method", FROM_START)
def test_a_search_reaches_a_goal_that_lies_beyond_the_discounts_horizon(method):
    assert solve(gym.make("KuiMaze-v0", map="rooms", size=(101, 101)), 0.99, method).converged


@pytest.mark.parametrize("method", FROM_START)
def test_a_search_converges_in_states_that_the_policy_seldom_reaches(method):
    queues = tandem(1000)
    solution = solve(queues, 0.99, method, max_iterations=2000)
    assert solution.converged
    assert_bound_holds(queues, 0.99, solution, solve(queues, 0.99, tol=1e-9).values)


@pytest.mark.parametrize("method", FROM_START)
def test_a_search_without_a_discount_also_runs_as_plain_python(method, monkeypatch):
    for name, value in list(vars(heuristic_search).items()):
        monkeypatch.setattr(heuristic_search, name, getattr(value, "py_func", value))
    game = dataclasses.replace(
        TabularMDP.of([[[(0.5, 0, -1, False), (0.5, 0, -1, True)]]]), start=0
    )
    assert solve(game, 1.0, method).values[0] == pytest.approx(-2)


def test_a_search_needs_a_start():
    with pytest.raises(InputError, match="names none"):
        solve([[[(1, 0, 1, True)]]], method="ilao")


def test_uct_takes_the_larger_later_reward_only_while_there_is_time():
    mdp = TabularMDP.of([[[(1, 0, 1, True)], [(1, 1, 0, False)]], {1: [(1, 1, 5, True)]}])
    agent = UCTAgent(mdp, step_limit=2)
    assert [agent.act(0), agent.act(0), agent.act(1)] == [1, 0, 1]
    agent.reset(0)
    assert agent.act(0) == 1


@pytest.mark.parametrize("env", ["KuiMaze-v0", "FrozenLake-v1"])
def test_uct_is_seeded_beats_random_and_runs_only_if_named(env):
    first, random = peas.compare(env, ["uct", "random"], episodes=40)
    assert first["returns"] == peas.compare(env, ["uct"], episodes=40)[0]["returns"]
    assert first["mean"] > random["mean"]
    assert "uct" not in [row["agent"] for row in peas.compare(env, episodes=2)]


@pytest.mark.parametrize("method", FROM_START)
def test_a_search_reaches_the_far_end_of_a_river_that_often_holds_it_back(method):
    states, steps = np.arange(20), np.eye(20)
    down, up = steps[np.maximum(states - 1, 0)], steps[np.minimum(states + 1, 19)]
    rewards = np.column_stack([0.005 * steps[0], steps[-1]])
    river = TabularMDP.from_arrays([down, 0.05 * down + 0.6 * steps + 0.35 * up], rewards, start=0)
    solution = solve(river, 0.99, method, max_iterations=5000)
    assert solution.converged
    assert_bound_holds(river, 0.99, solution, solve(river, 0.99, tol=1e-9).values)
