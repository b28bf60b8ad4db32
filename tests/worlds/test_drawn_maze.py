"""The maze that is drawn anew at each reset, its task and its agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given
from hypothesis import strategies as st
from strategies import seeds

import peas as library
from agents import Unsuitable, run_episode
from agents.filtering import Filter
from agents.planning import backward_induction, solve
from agents.search import astar
from gridcore import LAYOUTS
from gridcore.errors import InputError, NoExactAnswer
from gridcore.maps.cells import DANGER, WALL, distances_from
from peas.common.progress import untracked
from peas.scoring.roster import make_agent
from peas.worlds import task_of

EXACT = {"action_probs": {"forward": 1}}


def drawn(layout="rooms", size=(9, 9), **arguments):
    return gym.make("KuiMaze-v0", map=layout, size=size, redraw=True, **arguments)


@given(st.sampled_from(LAYOUTS), st.integers(1, 9), st.integers(3, 9), st.floats(0, 1), seeds)
def test_every_maze_has_a_shortest_way_with_no_danger(layout, height, width, dangers, seed):
    env = drawn(layout, (height, width), dangers=dangers)
    env.reset(seed=seed)
    grid = env.unwrapped.current_maze().grid
    (goal,), safe = grid.goals, np.where(grid.cells == DANGER, np.uint8(WALL), grid.cells)
    assert distances_from(safe, *grid.start)[goal] == distances_from(grid.cells, *grid.start)[goal]
    assert distances_from(safe, *grid.start)[goal] > 0


def test_a_seed_gives_its_mazes_again_and_each_reset_gives_another():
    def mazes(env):
        return [(env.reset(seed=seed), env.render())[1] for seed in (5, None, None, 6)]

    first, second = (mazes(drawn(render_mode="ansi")) for _ in range(2))
    assert first == second and len(set(first)) == 4


def test_start_and_goal_are_any_two_cells_with_equal_probability():
    arguments = {"map": "open", "size": (1, 3), "redraw": True, "sensors": ["position", "view"]}
    seen, _ = gym.make_vec("KuiMaze-v0", 9000, **arguments).reset(seed=0)
    starts = seen["position"][:, 1]
    goals = starts + seen["view"][:, 1, 2].argmax(axis=1) - 2
    shares = np.bincount(3 * starts + goals, minlength=9).reshape(3, 3) / 9000
    assert shares == pytest.approx((1 - np.eye(3)) / 6, abs=0.015)


@pytest.mark.parametrize("seed", range(5))
def test_an_episode_is_that_of_the_fixed_maze_with_the_same_map(seed):
    arguments = {"sensors": ["position", "walls", "wall_count", "view:3"], **EXACT}
    env = drawn("random", (5, 7), dangers=0.1, max_steps=60, **arguments)
    first = env.reset(seed=seed)
    fixed = gym.make("KuiMaze-v0", map=env.unwrapped.current_maze().grid, max_steps=60, **arguments)
    np.testing.assert_equal(first, fixed.reset())
    for action in np.random.default_rng(seed).integers(4, size=60):
        np.testing.assert_equal(result := env.step(action), fixed.step(action))
        if result[2]:
            break


def test_each_episode_has_the_optimum_of_its_own_maze():
    task = task_of(drawn(dangers=0.1, max_steps=25))
    starts = task.starts(5, 0)
    for start, best in zip(starts, task.find_optimum(starts, untracked), strict=True):
        task.env.reset(seed=start.seed)
        maze = task.core.current_maze()
        assert best.kind == "exact"
        assert best.bound == pytest.approx(backward_induction(maze, 25).values[maze.start])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("sensors", [["view:1"], ["view", "position"]])
def test_the_agent_finds_the_goal(layout, sensors):
    agent = make_agent("model-based", env := drawn(layout, (7, 7), sensors=sensors))
    assert all(run_episode(env, agent, seed).success for seed in range(4))


def test_the_agent_is_optimal_if_it_sees_the_whole_maze_and_never_slips():
    env = drawn("random", (4, 4), dangers=0.3, sensors="view:4", **EXACT)
    (row,) = library.compare(env, ["model-based"], episodes=30)
    assert row["mean"] == pytest.approx(row["optimum"])


def test_what_needs_one_map_is_refused():
    env = drawn()
    with pytest.raises(ResetNeeded):
        env.unwrapped.current_maze()
    env.reset(seed=0)
    for planner in (solve, astar, Filter.for_env, lambda env: env.unwrapped.prior_model()):
        with pytest.raises(NoExactAnswer, match="drawn anew"):
            planner(env)
    for name, sensors in (("optimal", "position"), ("belief", "view"), ("model-based", "walls")):
        with pytest.raises(Unsuitable):
            make_agent(name, drawn(sensors=sensors))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"map": "S.G\n"}, "generated map"),
        ({"redraw": "no"}, "True or False"),
        ({"size": (2, 2)}, "3 or more"),
        ({"dangers": 3}, "between 0 and 1"),
        ({"redraw": False, "dangers": 0.1}, "redraw=True"),
        ({"map_seed": 0}, "fixed map"),
        ({"start": (0, 0)}, "fixed map"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make("KuiMaze-v0", **{"map": "maze", "redraw": True} | arguments)
