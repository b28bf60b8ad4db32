"""`solve_pomdp` against exhaustive search, the Bayes-optimal agent and known values."""

import dataclasses
import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from classic_pomdps import controller_score, expectimax, random_pomdp, tiger
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from strategies import seeds

from agents.planning import solve_pomdp
from agents.planning.point_based import first_bounds
from agents.planning.point_based.search import Search
from agents.rational import BayesOptimalAgent
from gridcore import TabularMDP, TabularPOMDP, load_model
from gridcore.errors import InputError, LimitError, NoExactAnswer

budgets = st.sampled_from([0, 3, 30, None])


def tiger_value(gamma=0.95, right=0.85):
    """Listen until one side leads by two, and open the other door: a gambler's ruin."""
    both = 2 * right * (1 - right) * gamma**2  # two percepts that cancel
    opening = gamma**2 * (10 * right**2 - 100 * (1 - right) ** 2)
    return (opening - 1 - gamma) / (1 - both - gamma**3 * (right**2 + (1 - right) ** 2))


def ending(model, chance):
    """The model without its discount, in which each step ends the episode with this probability."""
    mdp = model.mdp
    rows = (1 - chance) * mdp.matrix.toarray()
    rows[:, -1:] += chance
    matrix = sparse.csr_array(rows)
    moves = dict(offsets=matrix.indptr, successors=matrix.indices, probabilities=matrix.data)
    return dataclasses.replace(model, mdp=dataclasses.replace(mdp, **moves, discount=1))


def test_the_tiger_problem_has_its_closed_form_value():
    found = solve_pomdp(tiger(), tol=1e-6)
    assert found.lower <= tiger_value() <= found.upper <= found.lower + 1e-6 and found.converged
    assert [found.agent.act(heard) for heard in (None, "left", "left")] == [0, 0, 2]
    with pytest.raises(InputError, match="not a percept"):
        found.agent.act("roar")


@given(seeds, st.booleans(), st.integers(0, 4), st.sampled_from([0, 0.7, 1]), budgets)
def test_with_a_step_limit_the_bounds_hold_whenever_it_stops(seed, after, steps, gamma, budget):
    model = random_pomdp(seed, after, steps, gamma)
    found = solve_pomdp(model, max_backups=budget)
    earned, best = (
        controller_score(model, found.agent, gamma, steps),
        expectimax(model, gamma, steps),
    )
    assert found.lower <= earned <= best + 1e-12 and best <= found.upper
    assert found.converged or budget is not None


@given(seeds, st.booleans(), budgets)
def test_without_a_step_limit_the_bounds_hold_whenever_it_stops(seed, after, budget):
    model, gamma = random_pomdp(seed, after, None, 0.25), 0.25
    found = solve_pomdp(model, tol=1e-3, max_backups=budget)
    best, tail = expectimax(model, gamma, 4), 5 * gamma**4 / (1 - gamma)
    assert found.lower - tail <= best <= found.upper + tail
    earned = controller_score(model, found.agent, gamma, 22)
    assert found.lower - 1e-12 <= earned <= found.upper + 1e-12


def test_a_game_that_ends_half_the_time_needs_no_discount(tmp_path):
    (tmp_path / "game.pomdp").write_text(
        "discount: 1.0\nvalues: reward\nstates: playing over\nactions: go\nobservations: nothing\n"
        "start: playing\nT: go\n0.5 0.5\n0 1\nO: * : * : nothing 1\nR: go : playing : * : * 1\n"
    )
    found = solve_pomdp(load_model(tmp_path / "game.pomdp"))
    assert found.lower <= 2 <= found.upper and found.converged


def test_a_chance_of_ending_is_worth_the_same_as_a_discount():
    found = solve_pomdp(ending(tiger(), 0.1), time_limit=None, max_backups=20_000)
    assert found.lower <= tiger_value(0.9) <= found.upper and found.converged


@given(seeds, st.booleans(), budgets)
def test_if_every_policy_ends_the_bounds_hold_without_a_discount(seed, after, budget):
    model = ending(random_pomdp(seed, after, None, 1), 0.75)
    found = solve_pomdp(model, tol=1e-3, max_backups=budget)
    best, tail = expectimax(model, 1, 4), 5 * 0.25**4 / 0.75
    assert found.lower - tail <= best <= found.upper + tail
    assert found.lower - 1e-12 <= controller_score(model, found.agent, 1, 22) <= found.upper + 1e-12
    assert found.converged or budget is not None


def test_a_trial_ends_although_the_percepts_that_it_follows_never_end_the_episode():
    # A third state, which is seen, takes the place of the end for one step.
    moves, heard = np.zeros((3, 4, 4)), np.zeros((4, 3, 3))
    moves[:, :2, :2] = 0.9 * np.array([np.eye(2), np.full((2, 2), 0.5), np.full((2, 2), 0.5)])
    moves[:, :2, 2], moves[:, 2:, 3] = 0.1, 1
    heard[:2, :, :2], heard[2:, :, 2] = tiger().percept_chances.toarray().reshape(2, 3, 2), 1
    rewards = [*tiger().mdp.rewards, [1, 1, 1], [0, 0, 0]]
    mdp = TabularMDP.from_arrays(moves, rewards)
    mdp = dataclasses.replace(mdp, start_distribution=[0.5, 0.5, 0, 0])
    found = solve_pomdp(TabularPOMDP.from_mdp(mdp, heard), time_limit=None, max_backups=20_000)
    assert found.lower <= tiger_value(0.9) + 1 <= found.upper and found.converged


@pytest.mark.parametrize(("horizon", "observed"), [(None, 10 / 0.05), (3, 10 * 2.8525)])
def test_however_short_the_time_the_upper_bound_is_at_most_the_fully_observed_value(
    horizon, observed
):
    # Whoever sees the tiger gets the prize at each step, which is 10 on one side and 30 on the
    # other. Only the first step is sure to be on the poor side.
    model = tiger(horizon=horizon)
    mdp = dataclasses.replace(model.mdp, rewards=[[-1, -100, 10], [-1, 30, -100]])
    found = solve_pomdp(dataclasses.replace(model, mdp=mdp, prior=[1, 0]), time_limit=1e-9)
    assert found.stopped_by == "time limit" and found.upper <= 2 * observed - 10 + 1e-6


def test_the_clock_is_read_within_a_sweep_of_a_dense_model(monkeypatch):
    rng, rows_left, informed = np.random.default_rng(0), [], first_bounds._informed
    moves, heard = rng.dirichlet(np.ones(100), (4, 100)), rng.dirichlet(np.ones(100), (100, 4))
    mdp = TabularMDP.from_arrays(moves, rng.random((100, 4)), discount=0.5)

    def slow(*arguments):
        rows_left.append((result := informed(*arguments))[0])
        return result

    clock = SimpleNamespace(perf_counter=lambda: 1000 * len(rows_left))
    monkeypatch.setattr("agents.planning.point_based.budget.time", clock)
    monkeypatch.setattr(first_bounds, "_informed", slow)
    assert solve_pomdp(TabularPOMDP.from_mdp(mdp, heard), time_limit=100).stopped_by == "time limit"
    assert len(rows_left) == 1 and rows_left[0] > 0


@settings(max_examples=settings().max_examples // 4)
@given(
    st.sampled_from([(1, 2), (1, 3), (2, 2)]),
    st.sampled_from([("dirty", "bump"), ("dirty:0.2",), ("dirty:0.1", "bump")]),
    st.sampled_from([{}, {"slip": 0.2}, {"suck_fails": 0.25}]),
    budgets,
)
def test_the_bayes_optimal_value_of_a_room_is_within_the_bounds(size, sensors, actuators, budget):
    env = gym.make("Vacuum2D-v0", size=size, sensors=sensors, actuators=actuators, max_steps=4)
    found, model = solve_pomdp(env, max_backups=budget), TabularPOMDP.of(env)
    assert found.lower <= BayesOptimalAgent(model).value <= found.upper
    assert found.lower <= controller_score(model, found.agent, 1, 4)


def test_the_textbooks_partly_observed_maze_is_solved():
    env = gym.make("KuiMaze-v0", sensors="wall_count:0.1", start="random", max_episode_steps=3)
    found = solve_pomdp(env)
    assert found.lower <= expectimax(TabularPOMDP.of(env), 1, 3) <= found.upper and found.converged
    assert found.agent.act(env.reset(seed=0)[0]) in env.action_space


def test_a_time_limit_and_an_interrupt_leave_true_bounds(monkeypatch):
    hurried, improve = solve_pomdp(tiger(), time_limit=1e-9), Search.improve

    def interrupted(search, gap):
        improve(search, gap)
        if search.backups > 200:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Search, "improve", interrupted)
    stopped = solve_pomdp(tiger())
    assert (hurried.stopped_by, stopped.stopped_by) == ("time limit", "interrupt")
    assert hurried.lower < stopped.lower <= tiger_value() <= stopped.upper < hurried.upper
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_later_second_interrupt_gives_up_the_result(monkeypatch):
    def insist(search, gap):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    clock = SimpleNamespace(perf_counter=itertools.count(step=2).__next__)
    monkeypatch.setattr("agents.planning.point_based.budget.time", clock)
    monkeypatch.setattr(Search, "improve", insist)
    with pytest.raises(KeyboardInterrupt):
        solve_pomdp(tiger(), time_limit=None)


def test_it_runs_in_a_thread_which_can_set_no_signal_handler():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(solve_pomdp, tiger(0.5)).result().converged


def test_a_tolerance_below_rounding_is_not_claimed():
    assert solve_pomdp(tiger(0.5), tol=1e-300).stopped_by == "rounding"


def test_what_cannot_be_bounded_is_refused():
    with pytest.raises(InputError, match="gamma below 1 or a horizon"):
        solve_pomdp(tiger(1.0))
    with pytest.raises(InputError, match="for ever"):  # listening never ends it
        solve_pomdp(ending(tiger(), np.tile([[0], [1], [1]], (2, 1))))
    with pytest.raises(LimitError, match="too close to 1"):
        solve_pomdp(tiger(1 - 1e-14))
    with pytest.raises(LimitError, match="over the limit"):
        solve_pomdp(tiger(horizon=10**8))
    with pytest.raises(NoExactAnswer, match="changes the observations"):
        solve_pomdp(gym.wrappers.FlattenObservation(gym.make("VacuumTrivial-v0")))
