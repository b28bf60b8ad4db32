"""Luck never moves a bound that is proven for the expectation."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import peas
from agents import RewardedAgent
from peas.common.progress import untracked
from peas.scoring.attainable import bracket
from peas.worlds import Attainable, task_of

samples = st.lists(st.floats(-9, 9), min_size=3, max_size=3).map(np.array)


@given(st.floats(-5, 5) | samples, st.none() | st.floats(0, 3), samples, samples)
def test_high_is_the_proven_bound_and_low_is_not_above_it(high, gap, one, other):
    low = None if gap is None else high - gap
    ends = bracket(Attainable(high, low, "proven"), {"one": one, "other": other}).facts()
    assert ends["low"] <= ends["high"] == pytest.approx(np.mean(high), abs=1e-9)


def test_few_episodes_give_the_same_bound_as_many():
    # The walker cannot tell the two starts apart, and its two moves reach the goal from only one.
    line = {"map": "G#.G#G.\n", "start": [(0, 2), (0, 6)], "action_probs": {"forward": 1}}
    env = gym.make("KuiMaze-v0", sensors="wall_count", max_steps=2, **line)
    rows = [peas.compare(env, ["belief"], 2, seed)[0] for seed in range(12)]
    assert max(row["mean"] for row in rows) == pytest.approx(0.96)
    for row in rows:
        ends = row["attainable"]["low"], row["attainable"]["high"]
        assert ends == pytest.approx([(0.96 - 0.08) / 2] * 2, abs=1e-3)


def test_unlucky_rooms_do_not_lower_the_bound():
    env = gym.make("Vacuum2D-v0", layout="S.......", dirt=1, max_steps=400)
    rows = [peas.compare(env, ["noop"], 1, seed)[0] for seed in range(12)]
    unlucky = min(rows, key=lambda row: row["optimum"])
    # The dirt is 1 to 7 moves away, and so 4 on average; cleaning it pays 10.
    assert unlucky["optimum"] < 6 and unlucky["attainable"]["high"] == pytest.approx(6)


class Listener(RewardedAgent):
    """Its first reward tells it at which start it is."""

    def reset(self, seed=None):
        self.rewards = []

    def observe_reward(self, reward):
        self.rewards.append(reward)

    def act(self, observation):
        return 0 if not self.rewards else 1 if self.rewards[0] < -0.045 else 3


def test_an_agent_that_is_told_its_rewards_gets_no_bound_that_it_can_beat():
    line = {"map": "D.G#G.D\n", "start": [(0, 1), (0, 5)], "action_probs": {"forward": 1}}
    line |= {"sensors": "wall_count", "max_steps": 3}
    env = gym.make("KuiMaze-v0", cell_rewards={(0, 1): -0.05}, **line)
    blind, told = peas.compare(env, ["point-based", Listener], 40)
    assert blind["attainable"]["high"] < 0 and min(told["returns"]) + 1e-9 >= 0.9
    assert "attainable" not in told and told["mean"] < told["optimum"]


@pytest.mark.parametrize("env_id", peas.SUITE)
def test_the_ceilings_of_the_suite_hold_for_an_agent_that_is_told_its_rewards(env_id):
    task = task_of(gym.make(env_id))
    starts = task.starts(1, 0)
    best = task.find_optimum(starts, untracked)
    attainable = task.attainable(starts, best)
    assert attainable.with_rewards or attainable.high >= best[0].bound  # which sees everything
