"""Rewards for single cells of the maze."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents.planning import solve
from gridcore.errors import InputError
from gym_kuimaze import State
from gym_kuimaze.picture import draw_values
from peas.training.formats import read_record
from peas.worlds import World

LINE = {"map": "S..G\n", "action_probs": {"forward": 1}}
OWN = {(0, 1): -0.5, (0, 3): 3.0}


def test_stepping_the_planning_methods_and_the_models_pay_the_same():
    env, paid = gym.make("KuiMaze-v0", cell_rewards=OWN, **LINE), [-0.04, -0.5, -0.04, 3]
    maze = env.unwrapped
    env.reset()
    assert [env.step(1)[1] for _ in range(4)] == paid
    assert [maze.get_reward(state) for state in maze.get_states()] == paid
    assert [maze.P[state][2][0][2] for state in range(4)] == paid
    assert maze.prior_model().mdp.rewards[:, 0].tolist() == paid
    assert solve(env).values[0] == pytest.approx(sum(paid))


@pytest.mark.parametrize(
    "given",
    [
        OWN,
        list(OWN.items()),
        {"0,1": -0.5, "[0, 3]": 3},
        {State(0, 1): -0.5, tuple(np.array([0, 3])): np.float32(3)},
    ],
)
def test_each_form_survives_json(given):
    stored = json.loads(
        json.dumps(World.of("KuiMaze-v0", LINE | {"cell_rewards": given}).arguments)
    )
    assert World("KuiMaze-v0", stored, stored=True).task().maze.cell_rewards == OWN


@pytest.mark.parametrize(
    "settings",
    [
        ["cell_rewards.0,1=-0.5", "cell_rewards.(0,3)=3"],
        ['cell_rewards={"0,1": -0.5, "(0, 3)": 3}'],
        ["cell_rewards=[((0,1),-0.5),((0,3),3)]"],
    ],
)
def test_the_command_line_sets_them(peas, settings):
    words = [word for setting in settings for word in ("--set", setting)]
    solved = peas("solve --json --set action_probs.forward=1", LINE["map"], *words).json
    assert solved["start_value"] == pytest.approx(2.42)


def test_a_stored_run_keeps_them(peas):
    line = "train KuiMaze-v0 --algo q-learning --steps 20000 --set cell_rewards.0,3=5 --out run"
    peas(line)
    stored = World("KuiMaze-v0", read_record(Path("run")).world.arguments, stored=True)
    assert stored.task().maze.cell_rewards == {(0, 3): 5}


def test_the_pictures_mark_them():
    plain, marked = (
        gym.make("KuiMaze-v0", render_mode="rgb_array", cell_rewards=own, **LINE)
        for own in (None, OWN)
    )
    plain.reset(), marked.reset()
    assert (plain.render() != marked.render()).any(axis=2).sum() > 10_000  # a whole cell
    assert (draw_values(plain, [0, 1, 2, 3]) != draw_values(marked, [0, 1, 2, 3])).any()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({(1, 1): 1}, "in a wall"),
        ({(3, 0): 1}, "outside"),
        ({(0, -1): 1}, "0 or more"),
        ({"0;1": 1}, "must be a pair"),
        ({"01": 1}, "whole number"),
        ({(0, 1): float("nan")}, "finite"),
        ({(0, 1): 1, "0,1": 2}, "twice"),
        ([(0, 1, 2)], "list of such pairs"),
        (3, "list of such pairs"),
    ],
)
def test_bad_ones_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        gym.make("KuiMaze-v0", cell_rewards=given)
