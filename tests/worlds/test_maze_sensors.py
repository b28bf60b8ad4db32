"""The maze, partly seen: its sensors, its unknown start and its model."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import maps

from agents.learning import StateNumber
from agents.search import astar
from gridcore import GridMap
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.models.pomdp import percept_key
from gym_kuimaze import KuiMazeEnv, Sensor

NOISY = ["wall_count:0.2", "walls:0.1", "view:1"]


class Row(Sensor):
    name = "row"

    def space(self, shape):
        return gym.spaces.Discrete(shape[0])

    def read(self, place):
        place.walls[:] = True  # this must not reach the maze
        return place.position[0] if place.rng().random() < 0.75 else 0


def test_the_textbooks_sensor_counts_one_wall_in_the_third_column_and_errs_a_tenth_of_the_time():
    maze = gym.make("KuiMaze-v0", sensors="wall_count:0.1").unwrapped
    one = [0.9 if state.c == 2 or state == (1, 3) else 0.1 for state in maze.get_states()]
    assert maze.likelihood({"wall_count": 1}) == pytest.approx(one)
    assert maze.likelihood({"wall_count": 2}) == pytest.approx(1 - np.array(one))


def test_a_count_can_be_wrong_where_all_cells_have_the_same():
    maze = gym.make("KuiMaze-v0", map="S.\n.G", sensors="wall_count:0.2").unwrapped
    found = [maze.likelihood({"wall_count": count})[0] for count in range(5)]
    assert found == pytest.approx([0.05, 0.05, 0.8, 0.05, 0.05])


@given(maps("....##D"), st.integers(1, 3))
def test_exact_sensors_read_the_map(text, radius):
    env = gym.make("KuiMaze-v0", map=text, sensors=["walls", "wall_count", f"view:{radius}"])
    letters = np.pad([list(row) for row in text.split()], radius, constant_values="#")
    for row, column in env.unwrapped.get_states():
        seen, _ = env.reset(options={"start": (row, column)})
        square = letters[row : row + 2 * radius + 1, column : column + 2 * radius + 1]
        around = [square[radius + dr, radius + dc] for dr, dc in ((-1, 0), (0, 1), (1, 0), (0, -1))]
        assert seen["walls"].tolist() == [letter == "#" for letter in around]
        assert seen["wall_count"] == around.count("#")
        np.testing.assert_array_equal(seen["view"], [square == letter for letter in "#GD"])


def test_sampled_first_observations_match_the_model_and_the_likelihood():
    n = 40_000
    envs = gym.make_vec("KuiMaze-v0", n, sensors=NOISY, start="random")
    model, (seen, _) = envs.prior_model(), envs.reset(seed=0)
    assert model.horizon == 200 and model.prior.tolist().count(1 / 9) == 9
    sensing, counted = model.percept_chances.toarray(), 0
    for percept, column in zip(model.percepts, sensing.T, strict=True):
        assert percept in model.observation_space
        np.testing.assert_allclose(envs.likelihood(percept), column)
        same = np.all([(seen[k] == v).reshape(n, -1).all(axis=1) for k, v in percept.items()], 0)
        p, counted = model.prior @ column, counted + same.sum()
        assert abs(same.sum() - n * p) <= 4.5 * np.sqrt(n * p) + 2
    assert counted == n and len(set(map(percept_key, model.percepts))) == len(model.percepts)


def test_each_reset_and_each_step_gets_new_noise():
    env = gym.make("KuiMaze-v0", map="S#G", sensors="walls:0.25", max_steps=2000)
    env.reset(seed=0)
    for draw in (env.reset, lambda: env.step(0)):
        assert np.mean([draw()[0]["walls"] for _ in range(1000)]) == pytest.approx(0.75, abs=0.025)


@pytest.mark.parametrize("start", [None, "random"])
def test_sensors_do_not_disturb_the_walk(start):
    plain = gym.make_vec("KuiMaze-v0", 20, start=start)
    sensing = gym.make_vec("KuiMaze-v0", 20, start=start, sensors=["position", *NOISY, Row])
    plain.reset(seed=1), sensing.reset(seed=1)
    for actions in np.random.default_rng(0).integers(4, size=(100, 20)):
        (ours, *rest), (theirs, *their_rest) = plain.step(actions), sensing.step(actions)
        np.testing.assert_equal((ours["position"], rest), (theirs["position"], their_rest))


def test_a_users_sensor_is_read_and_has_no_model():
    envs = gym.make_vec("KuiMaze-v0", 1000, sensors=Row())
    assert np.mean(envs.reset(seed=0)[0]["row"] == 2) == pytest.approx(0.75, abs=0.05)
    with pytest.raises(NoExactAnswer, match="'row'"):
        envs.prior_model()


def test_a_users_sensor_is_told_of_a_bump():
    class Bump(Row):
        def read(self, place):
            return place.bump

    env = gym.make("KuiMaze-v0", sensors=Bump, action_probs={"forward": 1})
    assert env.reset()[0]["row"] == 0
    assert [env.step(action)[0]["row"] for action in (2, 1, 3, 3)] == [1, 0, 0, 1]
    assert env.reset()[0]["row"] == 0


def test_a_start_is_drawn_from_the_list():
    envs = gym.make_vec("KuiMaze-v0", 6000, start=[(0, 0), (2, 3), (0, 0)])
    states = envs.state_numbers[tuple(envs.reset(seed=0)[0]["position"].T)]
    expected = [2 / 3, *[0] * 9, 1 / 3]
    assert np.bincount(states) / 6000 == pytest.approx(expected, abs=0.02)
    assert envs.to_mdp().start_distribution == pytest.approx(expected)
    assert "S" not in str(envs.maze.grid)
    with pytest.raises(InputError, match="one start"):
        astar(envs)
    assert gym.make("KuiMaze-v0", start=[(0, 1)]).unwrapped.maze.grid.start == (0, 1)


def test_a_model_from_overridden_methods_keeps_the_start_distribution():
    class Reversed(KuiMazeEnv):
        def get_states(self):
            return super().get_states()[::-1]

    env = Reversed(start=[(0, 0), (0, 1)])
    assert env.to_mdp().start_distribution.tolist() == [0] * 9 + [0.5, 0.5]
    with pytest.raises(NoExactAnswer, match="get_states"):
        env.prior_model()


def test_state_number_numbers_observations_and_not_hidden_states():
    env = StateNumber(gym.make("KuiMaze-v0", sensors="walls"))
    numbers = [env.reset(options={"start": cell})[0] for cell in ((0, 1), (2, 1))]
    assert env.observation_space.n == 16 and numbers == [0b1010, 0b1010]


def test_a_model_with_too_many_observations_is_refused():
    grid = GridMap(np.zeros((400, 400), np.uint8))
    with pytest.raises(LimitError, match="limit"):
        gym.make("KuiMaze-v0", map=grid, start=(0, 0), sensors=NOISY).unwrapped.prior_model()


class FalsePosition(Row):
    name = "position"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("sensors", "wals", "did you mean 'walls'"),
        ("sensors", "walls:1.5", "between 0 and 1"),
        ("sensors", "view:0", "1 or more"),
        ("sensors", FalsePosition, "true position"),
        *itertools.product(["sensors"], ["view:1.5", "position:2", "walls:x"], ["bad sensor"]),
        *itertools.product(["sensors"], [[], ["walls", "walls:0.1"]], ["one or more"]),
        ("start", "anywhere", "'random'"),
        ("start", [], "no cell"),
        ("start", [(0, 0), (1, 1)], "in a wall"),
        ("start", [(0, 0), (1, 3)], "on a danger"),
    ],
)
def test_bad_arguments(name, value, message):
    with pytest.raises(InputError, match=message):
        gym.make("KuiMaze-v0", **{name: value})
