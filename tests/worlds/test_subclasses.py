"""A subclass plays one world: in `step`, in its vector env, for the planners and in `compare`."""

import sys

import gymnasium as gym
import numpy as np
import pytest

import peas
from agents.planning import backward_induction
from gridcore.errors import InputError, NoExactAnswer
from gridcore.registration import register
from gym_kuimaze import Action, KuiMazeEnv, KuiMazeVectorEnv, State
from gym_vacuum import Vacuum2DEnv

LINE = {"map": "S..G", "action_probs": {"forward": 1}}


class Wind:
    """Half the time, the wind blows the agent back to the start."""

    def get_next_states_and_probs(self, state, action):
        calm = super().get_next_states_and_probs(state, action)
        return [(after, p / 2) for after, p in calm] + [(State(0, 0), 0.5)]


class Windy(Wind, KuiMazeEnv):
    pass


class WindyVector(Wind, KuiMazeVectorEnv):
    pass


class Generous(Vacuum2DEnv):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + 1, *rest


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setitem(sys.modules, "variants", sys.modules[__name__])
    monkeypatch.setattr(gym.envs.registration, "registry", dict(gym.registry))


def test_step_and_compare_follow_the_overridden_method():
    env = Windy(**LINE, max_steps=10_000)
    (row,) = peas.compare(env, ["optimal"], 300)
    # Three calm steps in a row take 2 + 4 + 8 tries on average.
    assert row["optimum"] == pytest.approx(1 - 0.04 * 14) and row["optimum_kind"] == "exact"
    assert row["mean"] == pytest.approx(row["optimum"], abs=2 * row["ci95"]) and row["success"] == 1


def test_rewards_terminals_and_actions_set_on_the_instance_are_followed():
    env = KuiMazeEnv(**LINE, max_steps=5)
    env.get_reward = lambda state: state.c + 1
    env.is_terminal = lambda state: state.c == 2
    env.get_actions = lambda state: [Action.RIGHT]
    env.reset()
    assert [env.step(Action.LEFT)[1:3] for _ in range(3)] == [(1, False), (2, False), (3, True)]
    assert peas.compare(env, ["random"], 2)[0]["optimum"] == 6


def test_a_partly_seen_subclass_is_bounded_by_its_own_rules():
    env = Windy(**LINE, sensors="wall_count", max_steps=6)
    row = peas.compare(env, ["belief"], 5)[0]
    best = backward_induction(env, 6).values[0]  # going right is best, whatever is seen
    assert row["attainable"]["high"] == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("twin", ["", "Flat/"])
@pytest.mark.parametrize(
    ("single", "vector", "arguments", "is_compiled"),
    [
        ("variants:Windy", "gym_kuimaze:KuiMazeVectorEnv", LINE, False),
        ("variants:Windy", "variants:WindyVector", LINE, True),
        ("gym_kuimaze:KuiMazeEnv", "variants:WindyVector", LINE, False),
        ("variants:Generous", "gym_vacuum:Vacuum2DVectorEnv", {"size": (2, 3)}, False),
        ("gym_vacuum:VacuumTrivialEnv", "gym_vacuum:Vacuum2DVectorEnv", {}, False),
    ],
)
def test_an_ids_vector_env_is_the_same_world(twin, single, vector, arguments, is_compiled):
    register("Variant-v0", single, vector, arguments=arguments)
    made, singles = (
        gym.make_vec(twin + "Variant-v0", 3, mode, max_episode_steps=7)
        for mode in ("vector_entry_point", "sync")
    )
    assert isinstance(made.unwrapped, gym.vector.SyncVectorEnv) != is_compiled
    np.testing.assert_equal(made.reset(seed=0)[0], singles.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(3, size=(40, 3)):
        np.testing.assert_equal(made.step(actions)[:4], singles.step(actions)[:4])


def test_rules_that_cannot_be_followed_are_refused():
    with pytest.raises(NoExactAnswer, match="redraw"):
        Windy(map="random", redraw=True).reset()
    env = KuiMazeEnv(**LINE)
    env.get_next_states_and_probs = lambda state, action: [(state, 0.9)]
    env.reset()
    with pytest.raises(InputError, match="sum to 1"):
        env.step(0)
