"""The maze's task, with drawn starts, rewards for single cells and other sensors."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import mazes, seeds

import peas as library
from agents import Unsuitable
from agents.planning import backward_induction
from gym_kuimaze import Maze
from gym_kuimaze.rules import TURNS
from peas.common.progress import untracked
from peas.scoring.roster import make_agent
from peas.worlds import task_of
from peas.worlds.maze import optimum as maze_optimum

TEXTBOOK = {"sensors": "wall_count:0.1", "start": "random"}


@st.composite
def varied_mazes(draw):
    maze, rng = draw(mazes(living=(-1.0, -0.04, 0.0, 0.01))), np.random.default_rng(draw(seeds))
    rewards = draw(st.sampled_from([[-30, -0.5, -0.01], [-1, 0], [-1, 0.3, 5]]))
    own = {cell: rng.choice(rewards) for cell in maze.get_states() if rng.random() < 0.2}
    slip = dict(zip(TURNS, maze.turn_probabilities, strict=True))
    start = draw(st.sampled_from([None, "random", [maze.grid.start, *maze.grid.goals]]))
    return Maze(maze.grid, slip, maze.rewards, cell_rewards=own, start=start)


def earned(maze, plan, steps):
    """The plan's expected score, by carrying the distribution of the state forward."""
    mdp, weights, total = maze.to_mdp(), maze.prior(), 0.0
    matrix, states = mdp.matrix.toarray()[:, :-1], np.arange(mdp.n_states)
    for left in range(steps, 0, -1):
        actions = [plan.action(*cell, left) for cell in maze.get_states()]
        total += weights @ mdp.rewards[:, 0]
        weights = weights @ matrix[4 * states + actions]
    return total


@given(varied_mazes(), st.sampled_from([1, 4, 30, 400]), st.sampled_from([0, 700, 10**4, None]))
def test_the_optimum_is_enclosed_and_the_plan_earns_the_lower_end(maze, steps, budget):
    truth = backward_induction(maze, steps).values[maze.starts]
    with pytest.MonkeyPatch.context() as patch:
        if budget is not None:
            patch.setattr(maze_optimum, "MAX_BACKUPS", 0)
            patch.setattr(maze_optimum, "MAX_FALLBACK_BACKUPS", budget)
        found = maze_optimum.plan_within(maze, steps)
    best = [found.optimum(maze.states[state]) for state in maze.starts]
    reached = np.mean([one.reached for one in best])
    assert reached - 1e-6 <= earned(maze, found.plan, steps) <= truth.mean() + 1e-8
    assert (truth <= [one.bound + 1e-6 for one in best]).all()
    assert budget is not None or {one.kind for one in best} == {"exact"}


def test_a_large_maze_with_a_closed_room_and_a_deep_pit_has_an_exact_optimum():
    rows = ["." * 57 + "#.."] * 59 + ["." * 56 + "G#.."]
    task = task_of(gym.make("KuiMaze-v0", map=rows, start="random", cell_rewards={(9, 9): -500}))
    values = backward_induction(task.env, 600).values  # long past any arrival
    values[task.maze.positions[:, 1] > 57] = -0.04 * task.step_limit
    starts = task.starts(100, 0)
    for start, best in zip(starts, task.find_optimum(starts, untracked), strict=True):
        state = task.maze.number_of(tuple(task.env.reset(seed=start.seed)[0]["position"]))
        assert best.kind == "exact" and best.bound == pytest.approx(values[state], abs=1e-6)


def test_the_optimum_sees_everything_and_the_belief_agent_comes_near():
    # The utilities in Russell and Norvig's figure 17.3.
    utilities = [0.812, 0.868, 0.918, 1, 0.762, 0.660, -1, 0.705, 0.655, 0.611, 0.388]
    envs = gym.make_vec("KuiMaze-v0", 400, start="random")
    seeing = np.take(utilities, envs.state_numbers[tuple(envs.reset(seed=0)[0]["position"].T)])
    (row,) = library.compare(gym.make("KuiMaze-v0", **TEXTBOOK), ["belief"], episodes=400)
    assert row["optimum"] == pytest.approx(seeing.mean(), abs=5e-4)
    assert row["optimum_kind"] == "exact" and 0.45 < row["mean"] < row["optimum"]


def test_attainable_is_what_the_sensors_allow_unless_a_wrapper_may_tell_more():
    # The walker cannot tell the two starts apart, and its two moves reach the goal from only one.
    line = {"map": "G#.G#G.\n", "start": [(0, 2), (0, 6)], "action_probs": {"forward": 1}}
    env = gym.make("KuiMaze-v0", sensors="wall_count", max_steps=2, **line)
    (row,) = library.compare(env, ["belief"], episodes=200)
    assert row["optimum"] == pytest.approx(0.96)
    assert task_of(env).attainable([], []).high == pytest.approx((0.96 - 0.08) / 2, abs=1e-3)
    assert row["attainable"]["high"] < 0.6 and row["attainable"]["low_agent"] == "point-based"
    peeking = gym.wrappers.TransformObservation(env, lambda seen: seen, env.observation_space)
    (row,) = library.compare(peeking, ["random"], episodes=20)
    assert row["attainable"]["high"] == pytest.approx(0.96)


def test_no_agent_reads_a_position_that_is_not_observed():
    task = task_of(gym.make("KuiMaze-v0", **TEXTBOOK))
    assert not task.fully_observed
    with pytest.raises(Unsuitable, match="'position'"):
        make_agent("uct", task)
    assert task_of(gym.make("KuiMaze-v0", sensors=["walls:0.1", "position"])).fully_observed


@pytest.mark.parametrize(("sensors", "agent"), [([], "belief"), (["position"], "optimal")])
def test_agents_act_the_same_through_a_wrapper_that_loses_nothing(sensors, agent):
    env = gym.make("KuiMaze-v0", sensors=["walls:0.1", *sensors], start="random", max_steps=5)
    bare, flat = (
        library.compare(each, [agent], episodes=10)[0]["returns"]
        for each in (env, gym.wrappers.FlattenObservation(env))
    )
    assert bare == flat


def test_solve_and_bench_give_the_mean_over_the_starts(peas):
    expected = pytest.approx((0.812 + 0.388) / 2, abs=1e-3)
    assert peas("solve --set start=[(0,0),(2,3)] --json").json["start_value"] == expected
    rows = peas("bench KuiMaze-v0 --set start=[(0,0),(2,3)] --methods auto --json").json
    assert rows[0]["start_value"] == expected


def test_the_picture_shows_the_belief_after_the_latest_observation():
    task = task_of(gym.make("KuiMaze-v0", render_mode="rgb_array", **TEXTBOOK))
    task.env.reset(seed=0)
    narrow = task.picture(0, 0).shape[1]
    task.show_belief(agent := make_agent("belief", task))
    for seed in range(5):
        (seen, _), over = task.env.reset(seed=seed), False
        agent.reset(seed)
        while not over:
            action = agent.act(seen)
            assert task.core.renderer.viewer().tracker.belief == pytest.approx(agent.belief)
            seen, _, over, *_ = task.env.step(action)
    assert task.picture(0, 0).shape[1] > 1.5 * narrow
