from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from strategies import maps, seeds

from agents.planning import backward_induction
from gridcore.drawing import colours
from gridcore.maps.cells import STEPS
from gym_vacuum import Effect, OneOf

UP, RIGHT, DOWN, LEFT, SUCK, NOOP = range(6)
ROOM = "S*.\n.#*"


def started(**arguments):
    env = gym.make("Vacuum2D-v0", **{"layout": ROOM, "render_mode": "ansi"} | arguments)
    return env, env.reset(seed=0)[0]


def test_two_cells_start_evenly_in_the_six_ways_with_dirt():
    envs = gym.make_vec("VacuumTrivial-v0", 6000, render_mode="ansi")
    envs.reset(seed=0)
    counts = Counter(envs.render())
    assert set(counts) == {"@*", "*@", "@.", ".@", "A*", "*A"}
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_two_cells_charge_for_a_move_that_goes_nowhere():
    env = gym.make("VacuumTrivial-v0")
    env.reset(options={"start": (0, 0), "dirt": [(0, 1)]})
    assert [env.step(action)[:3] for action in (0, 2, 3, 1, 2)] == [
        *[({"location": 0, "dirty": 0}, reward, False) for reward in (-1, 0, 0)],
        ({"location": 1, "dirty": 1}, -1, False),
        ({"location": 1, "dirty": 0}, 10, True),
    ]


@pytest.mark.parametrize(
    ("measure", "rewards", "ends"),
    [
        ("cleaning", [-1, -1, 10, 0, 0, -1, -1, 10], True),
        ("aima", [-1, -1, 99, -1, 0, -1, -1, 99], True),
        ("clean-squares", [3, 3, 4, 4, 4, 4, 4, 5], False),
        ({"bump": -5, "noop": 2}, [-5, 0, 0, 0, 2, 0, 0, 0], True),
        (lambda room: room.position[1], [0, 1, 1, 1, 1, 2, 2, 2], True),
    ],
)
def test_a_measure_changes_the_rewards_and_not_the_world(measure, rewards, ends):
    env, _ = started(performance=measure)
    steps = [env.step(action) for action in (UP, RIGHT, SUCK, SUCK, NOOP, RIGHT, DOWN, SUCK)]
    assert [step[1] for step in steps] == rewards
    assert [step[0]["bump"] for step in steps] == [1] + [0] * 7
    assert [step[2] for step in steps] == [False] * 7 + [ends]
    assert env.render() == "...\n.#A"


def test_what_each_sensor_reads():
    env, _ = started(sensors=["dirty", "location", "walls", "view:1", "map"])
    seen = {name: np.asarray(value).tolist() for name, value in env.step(RIGHT)[0].items()}
    assert seen == {
        "dirty": 1,
        "location": [0, 1],
        "walls": [1, 0, 1, 0],
        "view": [[[1, 1, 1], [0, 0, 0], [0, 1, 0]], [[0, 0, 0], [0, 1, 0], [0, 0, 1]]],
        "map": [[[0, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]], [[0, 1, 0], [0, 0, 0]]],
    }


def test_noise_and_returning_dirt_come_at_their_rates():
    noisy = gym.make_vec("Vacuum2D-v0", 20_000, layout=ROOM, sensors=["dirty:0.1"])
    assert noisy.reset(seed=0)[0]["dirty"].mean() == pytest.approx(0.1, abs=0.01)
    envs = gym.make_vec("Vacuum2D-v0", 20_000, layout=ROOM, dirt_return=0.2)
    envs.reset(seed=0)
    left = envs.step(np.full(20_000, NOOP))[4]["dirt_left"]
    assert left.mean() == pytest.approx(2 + 3 * 0.2, abs=0.02)


def test_a_world_whose_dirt_returns_is_only_truncated():
    env, _ = started(layout="*\n", dirt_return=1e-9, max_steps=3)
    assert [env.step(SUCK)[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]


def test_the_users_actuators():
    env, _ = started(actuators=lambda intent: {Effect.RIGHT: 1.0})
    env.step(NOOP)
    assert env.render() == ".@.\n.#*"


@given(maps("..#", "S"), seeds)
def test_all_dirt_can_be_reached(text, seed):
    from scipy import ndimage

    env = gym.make("Vacuum2D-v0", layout=text)
    env.reset(seed=seed)
    room = env.unwrapped.room()
    regions, _ = ndimage.label([[c != "#" for c in row] for row in text.split()])
    assert set(regions[room.dirt]) == {regions[room.position]}


def test_a_count_of_dirt_and_the_default_step_limit():
    envs = gym.make_vec("Vacuum2D-v0", 50, size=(7, 9), dirt=4)
    assert set(envs.reset(seed=0)[1]["dirt_left"]) == {4} and envs.max_steps == 3 * 7 * 9


def test_sampled_steps_match_the_exact_model():
    arguments = {"layout": "S*\n*#", "actuators": dict(slip=0.3, suck_fails=0.2, suck_drops=0.1)}
    env, _ = started(**arguments)
    mdp, n = env.unwrapped.to_mdp(), 20_000
    envs = gym.make_vec("Vacuum2D-v0", n, sensors=["map", "bump"], **arguments)
    envs.reset(seed=0)
    chances = np.eye(mdp.n_states)[mdp.start]
    for action in (RIGHT, SUCK, LEFT, SUCK, DOWN):
        rows = np.arange(mdp.n_states) * 6 + action
        reward, chances = chances @ mdp.rewards[:, action], (chances @ mdp.matrix[rows])[:-1]
        seen, rewards, terminated, *_ = envs.step(np.full(n, action))
        _, dirt, robot = seen["map"].reshape(n, 3, 4)[..., :3].transpose(1, 0, 2)
        states = ((dirt @ [1, 2, 4]) * 3 + robot.argmax(axis=1)) * 2 + seen["bump"]
        assert not terminated.any()
        np.testing.assert_allclose(np.bincount(states, minlength=48) / n, chances, atol=0.012)
        assert rewards.mean() == pytest.approx(reward, abs=0.1)


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": (2, 3)},
        {"size": (2, 2), "dirt": 2},
        {"size": (2, 2), "dirt": [(0, 1)]},
        {"layout": OneOf(["S.\n.#", "...\n"], [0.3, 0.7]), "dirt": 0.2},
    ],
)
def test_resets_match_the_exact_prior(arguments):
    arguments = arguments | {"sensors": ["map"]}
    world = gym.make("Vacuum2D-v0", **arguments).unwrapped.prior_model()
    seen = gym.make_vec("Vacuum2D-v0", 8000, **arguments).reset(seed=0)[0]["map"]
    expected = (world.prior @ world.percept_chances) @ np.array(
        [p["map"].ravel() for p in world.percepts]
    )
    np.testing.assert_allclose(seen.reshape(8000, -1).mean(axis=0), expected, atol=0.02)


def test_an_exact_model_that_would_be_too_large_is_refused():
    env = gym.make("Vacuum2D-v0")
    env.reset(seed=0)
    with pytest.raises(ValueError, match="limit of an exact model"):
        env.unwrapped.to_mdp()
    with pytest.raises(ValueError, match="at most 9 cells"):
        env.unwrapped.prior_model()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sensors": ["dirt"]}, "did you mean 'dirty'"),
        ({"layout": "room"}, "did you mean 'rooms'"),
        ({"layout": ["..", "..\n.#"]}, "whole maps"),
        ({"sise": (2, 2)}, "did you mean 'size'"),
        ({"size": (0, 3)}, "1 or more"),
        ({"size": (5000, 3)}, "over the limit"),
        ({"dirt": 1.5}, "between 0 and 1"),
        ({"dirt": float("nan")}, "finite"),
        ({"layout": ROOM, "dirt": 6}, "only 5"),
        ({"layout": "S#*"}, "cannot be reached"),
        ({"actuators": {"slip": -0.1}}, "between 0 and 1"),
        ({"actuators": lambda intent: {intent: 0.5}}, "sum to 1"),
        ({"performance": "best"}, "unknown performance measure"),
        ({"max_steps": 0}, "1 or more"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("Vacuum2D-v0", **arguments)


@pytest.mark.parametrize(
    ("measure", "optimum"),
    [("cleaning", 4 / 3 * 10 - 2 / 3), ("aima", 4 / 3 * (100 - 4 / 3) - 2 / 3)],
)
def test_dropping_dirt_in_order_to_clean_it_earns_nothing(measure, optimum):
    """The six starts have 4/3 dirty cells on average, and four of them need one move.

    A Suck on dirt works three times in four, so each dirty cell takes 4/3 of them.
    """
    env = gym.make("VacuumTrivial-v0", actuators={"suck_drops": 0.25}, performance=measure)
    world = env.unwrapped.prior_model()
    values = backward_induction(world.mdp, env.unwrapped.max_steps).values
    assert world.prior @ values == pytest.approx(optimum)


def test_a_dict_of_weights_can_leave_dropped_dirt_free():
    def rewards(measure):
        effects = {Effect.NOTHING: Effect.DROP}
        env, _ = started(actuators=lambda i: {effects.get(i, i): 1}, performance=measure)
        return [env.step(action)[1] for action in (NOOP, NOOP, SUCK)]

    assert rewards("cleaning") == [-10, 0, 10]
    assert rewards({"cleaned": 10}) == [0, 0, 10]


@pytest.mark.parametrize("hit", [UP, RIGHT, DOWN, LEFT])
def test_a_bump_is_drawn_on_the_side_that_was_hit(hit):
    """In a room of one cell, a slip from the next direction looks like a move straight there."""
    frames = []
    for action, actuators in (((hit + 1) % 4, lambda intent: {Effect(hit): 1}), (hit, None)):
        env, _ = started(layout="*\n", actuators=actuators, render_mode="rgb_array")
        env.step(action)
        frames.append(env.render()[:150])  # above the words, which name the action
    np.testing.assert_equal(*frames)
    bar, robot = (
        np.argwhere((frames[0] == colour).all(axis=-1)).mean(axis=0)
        for colour in (colours.ORANGE, colours.VERMILION)
    )
    assert tuple(np.round((bar - robot) / 50)) == STEPS[hit]
