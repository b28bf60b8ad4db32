"""Anyone's planner in `solve` and `bench`."""

import time
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from strategies import mazes, seeds
from studies import processes, workers  # noqa: F401 - fixtures

import peas as product
from agents.planning import certify, evaluate_policy, solve
from gridcore import GridMap
from gym_kuimaze import Action, Maze

LINE = Maze(GridMap.from_text("S.G"))
VALUES, POLICY = [0.92, 0.96, 1.0], [1, 1, 0]


@pytest.mark.parametrize(
    "result",
    [
        VALUES,
        SimpleNamespace(policy=POLICY),
        [Action(action) for action in POLICY],
        (VALUES, POLICY),
        (VALUES, np.array(POLICY, float)),
        (POLICY, VALUES, 7),
        (np.eye(4)[POLICY], VALUES),
        dict(enumerate(VALUES)),
        SimpleNamespace(values=VALUES, backups=3),
        SimpleNamespace(V=tuple(VALUES), policy=tuple(POLICY)),
    ],
)
def test_a_planner_returns_values_a_policy_or_both(result):
    solution = solve(LINE, method=lambda mdp, gamma: result)
    assert solution.converged and solution.values == pytest.approx(VALUES)
    assert solution.policy[:2].tolist() == [1, 1]


@pytest.mark.parametrize("result", [None, [1.0], "text", (VALUES, [9, 9, 9]), [[1], [2, 3]]])
def test_any_other_result_is_refused(result):
    with pytest.raises(ValueError, match="expected"):
        solve(LINE, method=lambda mdp, gamma: result)


# Action 0 ends the episode for nothing, and action 1 for 5, so each state is worth 5.
CHOICE = [[[(1.0, s, 0, True)], [(1.0, s, 5, True)]] for s in range(3)]
ONES = [1, 1, 1]


@pytest.mark.parametrize(
    "result",
    [ONES, tuple(ONES), np.uint8(ONES), dict(enumerate(ONES)), (ONES, 12), (ONES, [0.0, 0, 0])],
)
def test_integers_that_can_be_values_or_actions_are_refused(result):
    with pytest.raises(ValueError, match=r"values or actions.*SimpleNamespace\(policy="):
        solve(CHOICE, method=lambda mdp, gamma: result)


@pytest.mark.parametrize(
    ("result", "error"),
    [
        (SimpleNamespace(values=ONES), 4),
        (SimpleNamespace(policy=ONES), 0),
        ([1.0, 1.0, 1.0], 4),
        ([5, 5, 5], 0),
        (([5, 5, 5], ONES), 0),
        ((ONES, [5, 5, 5]), 0),
    ],
)
def test_integers_are_read_where_they_have_one_meaning(result, error):
    bound = solve(CHOICE, method=lambda mdp, gamma: result).error_bound
    assert bound == pytest.approx(error, abs=1e-6)


def test_right_values_with_a_wrong_policy_prove_nothing():
    assert solve(LINE, method=lambda mdp, gamma: (VALUES, [0, 0, 0])).error_bound == np.inf
    assert certify(LINE, [0.92, np.nan, 1]).error_bound == np.inf


@given(mazes(), st.sampled_from([0.9, 1.0]), st.sampled_from([0, 1e-8, 1e-3, 1]), seeds)
def test_certify_bounds_the_true_error_of_any_values(maze, gamma, noise, seed):
    truth = solve(maze, gamma, "policy-iteration").values
    errors = noise * np.random.default_rng(seed).uniform(-1, 1, len(truth))
    solution, finite = certify(maze, truth + errors, gamma), np.isfinite(truth)
    earned = evaluate_policy(maze, solution.policy, gamma)
    for other in (truth, earned):
        assert np.abs(solution.values[finite] - other[finite]).max() <= solution.error_bound + 1e-9
    assert solution.converged or noise > 1e-6


@pytest.mark.usefixtures("processes")
def test_bench_shows_the_error_at_the_start_and_the_loss_of_the_policy():
    planners = {
        "wrong policy": lambda mdp, gamma: ([-1, 0, 2], [0, 0, 0]),
        "right at the start": lambda mdp, gamma: [-1.0, 0.0, 7.0],
    }
    # At γ = 0.5 the start is worth -1 - 0.5 + 0.25 × 2, and never arriving is worth -2.
    env = gym.make("KuiMaze-v0", map="S.G", action_probs={"forward": 1})
    env = gym.make(env.spec, rewards={"normal": -1, "goal": 2})
    lost, partial = product.bench(env, planners, gamma=0.5, repeats=2)
    assert (lost["error"], lost["policy_loss"]) == pytest.approx((0, 1), abs=1e-6)
    assert lost["largest_policy_loss"] == pytest.approx(2) and len(lost["repeats"]) == 2
    measures = [partial[key] for key in ("error", "start_error", "policy_loss")]
    assert measures == pytest.approx([5, 0, 0], abs=1e-6)


@pytest.mark.usefixtures("processes")
def test_bench_counts_a_planners_work_but_not_its_sleep_or_its_compiling():
    def plan(mdp, gamma):
        def work(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end:
                pass

        with numba.core.compiler_lock.global_compiler_lock:
            work(0.3)
        time.sleep(0.3)
        work(0.01)
        return VALUES

    (row,) = product.bench([LINE], [plan], repeats=1)
    assert 0.01 <= row["seconds"] < 0.3


def test_bench_plots_error_against_time_on_any_env(peas):
    line = "bench FrozenLake-v1 --methods vi --gamma 0.9 --repeats 1 --plot e.png --json"
    (row,) = peas(line).json
    errors = [error for _, error in row["curve"]]
    assert errors == sorted(errors, reverse=True) and errors[0] > 0.1 and errors[-1] < 1e-4
    assert Image.open("e.png").width > 500


def test_solve_takes_an_env_a_function_and_the_users_planner(peas):
    assert peas("solve Taxi-v4 --json").json["start_value"] == pytest.approx(7.93)
    Path("mine.py").write_text(
        "def model(pay): return {0: {0: [(1.0, 0, pay, False)]}}\n"
        "def plan(mdp, gamma): return mdp.rewards[:, 0] / (1 - gamma)\n"
        "def bug(mdp, gamma): return mdp.states\n"
    )
    line = "solve mine.py:model --set pay=3 --gamma 0.5 --method mine.py:"
    assert "6.000000" in peas(f"{line}plan --save v.csv").out
    assert Path("v.csv").read_text().split() == ["state,value,action", "0,6.0,0"]
    assert "mine.py, line 3" in peas(f"{line}bug", status=1).err
    assert "no model" in peas("solve CartPole-v1", status=2).err


COSTS = (
    "discount: 0.5 values: cost states: a b c actions: go start: a T: go : * : b 1 R: go : b : * 1"
)


def test_a_model_file_brings_its_discount_and_shows_costs_as_costs(peas):
    Path("m.mdp").write_text(COSTS)
    facts = peas("solve m.mdp --json --save v.csv").json
    assert (facts["gamma"], facts["start_cost"]) == (0.5, pytest.approx(1, abs=1e-6))
    assert facts["start_value"] == -facts["start_cost"]
    assert Path("v.csv").read_text().startswith("state,value,cost,action\na,-")
    text = peas("solve m.mdp --gamma 0.75 --start b --tol 1e-9").out
    assert "start cost   4\n" in text and "-" not in text.partition("error bound")[0]
    (row,) = peas("bench m.mdp --methods auto --repeats 1 --json").json
    assert (row["gamma"], row["start_cost"]) == (0.5, pytest.approx(1, abs=1e-6))


@pytest.mark.parametrize("name", ["m.mdp", "m.npz"])
def test_a_family_takes_its_size_and_parameters_and_can_be_exported(peas, name):
    facts = peas(f"solve forest:3 --set fire=0.1 --gamma 0.9 --json --export {name}").json
    again = peas(f"solve {name} --json").json
    assert [facts["start_value"], again["start_value"]] == pytest.approx([26.244] * 2, abs=2e-6)
    assert "exists" in peas(f"solve forest:3 --export {name}", status=2).err


def test_a_family_has_its_own_discount_and_a_seed(peas):
    first, second = (peas(f"solve garnet:30 --seed {seed} --json").json for seed in (1, 2))
    assert (first["states"], first["gamma"]) == (30, 0.99)
    assert first["start_value"] != second["start_value"]
    assert "did you mean 'branching'" in peas("solve garnet --set branchin=2", status=2).err


@pytest.mark.usefixtures("processes")
def test_a_time_limit_ends_any_method(peas):
    Path("slow.py").write_text("def plan(mdp, gamma):\n    while True:\n        pass\n")
    facts = peas("solve --method slow.py:plan --time-limit 0.2 --json --save v.csv", status=1).json
    assert facts["status"] == "over 0.2 s" and not Path("v.csv").exists()
    facts = peas("solve --time-limit 100 --json").json
    assert facts["start_value"] == pytest.approx(0.7053, abs=1e-4)


def test_a_search_from_the_start_speaks_only_of_the_states_that_it_covers(peas):
    Path("m.mdp").write_text(COSTS)
    assert peas("solve m.mdp --method ilao --save v.csv --json").json["covered"] == 2
    assert [line[0] for line in Path("v.csv").read_text().splitlines()[1:]] == ["a", "b"]
    peas("solve S.G.. --method lrtdp --save v.npz --plot v.png")
    assert np.load("v.npz")["policy"][3:].tolist() == [-1, -1]
    (row,) = product.bench("m.mdp", "lrtdp", repeats=1, curves=True)
    assert row["covered"] == 2 and row["error"] < 2e-6 and np.isfinite(row["curve"]).all()
    assert row["curve"][-1][1] == row["error"]


def test_a_name_that_looks_like_a_size_stays_a_name(peas):
    assert peas("solve FrozenLake-v1 --set map_name=8x8 --json").json["states"] == 64
    assert peas("solve open --set size=3x4 --json").json["states"] == 12
