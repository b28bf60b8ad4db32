"""Planning over beliefs takes little memory, and a hopeless room is refused beforehand."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

from agents import Unsuitable
from agents.rational import BayesOptimalAgent
from gridcore.errors import LimitError
from gym_vacuum.prior import count_starts
from peas import make_agent

NOISY = {"size": (2, 2), "sensors": ["dirty:0.1", "bump"], "actuators": {"slip": 0.1}}


def test_the_size_of_the_blocks_does_not_change_the_value(monkeypatch):
    world = gym.make("Vacuum2D-v0", **NOISY, max_steps=2).unwrapped.prior_model()
    whole = BayesOptimalAgent(world).value
    monkeypatch.setattr("agents.rational.beliefs._BLOCK", 1)
    assert BayesOptimalAgent(world).value == pytest.approx(whole, abs=1e-12)


def test_too_many_beliefs_are_refused_in_little_memory():
    world = gym.make("Vacuum2D-v0", **NOISY).unwrapped.prior_model()
    tracemalloc.start()
    try:
        with pytest.raises(LimitError):
            BayesOptimalAgent(world, 10_000)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "arguments",
    [{"size": (2, 2), "dirt": dirt} for dirt in (0.3, 1.0, 2, [(0, 0)])] + [{"layout": "S..\n.#."}],
)
def test_the_starts_are_counted_as_the_model_has_them(arguments):
    env = gym.make("Vacuum2D-v0", **arguments).unwrapped
    assert count_starts(env.batch.generator) == np.count_nonzero(env.prior_model().prior)


def test_a_room_with_too_many_starts_gets_no_model(monkeypatch):
    monkeypatch.delattr("gym_vacuum.prior.RoomModel")
    with pytest.raises(Unsuitable, match="can begin in more than"):
        make_agent("optimal", gym.make("Vacuum2D-v0", size=(3, 5), layout="open"))
