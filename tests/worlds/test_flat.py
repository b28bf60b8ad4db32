"""The `Flat/` twins, and what other people's tools rely on."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from hypothesis import given, settings
from hypothesis import strategies as st

import gym_kuimaze
import gym_vacuum
from gridcore.errors import InputError, LimitError
from gridcore.flat import Flat, Flattening, FlatVector
from gridcore.registration import entry_point_of

OURS = [name for name in gym.registry if entry_point_of(name).startswith(("gym_vac", "gym_kui"))]
NAMED = [name for name in OURS if "/" not in name]

SPACES = [
    spaces.Discrete(1),
    spaces.Discrete(4, start=-2),
    spaces.Discrete(200, dtype=np.uint8),
    spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[0, 5], [-1, 7]]),
    spaces.MultiBinary((2, 3)),
    spaces.Box(-0.1, 0.7, (), np.float64),
    spaces.Box(-np.inf, 3, (2, 2)),
    spaces.Box(0, 255, (3,), np.uint8),
    spaces.Dict(a=spaces.Discrete(3), b=spaces.MultiBinary(2)),
]


@settings(max_examples=20)
@given(st.lists(st.sampled_from(SPACES), min_size=1, max_size=4), st.integers(0, 99))
def test_vectors_are_those_of_gymnasiums_flatten(parts, seed):
    sensors = spaces.Dict({str(k): part for k, part in enumerate(parts)}, seed=seed)
    flattening, observations = Flattening(sensors), [sensors.sample() for _ in range(3)]
    expected = np.array([spaces.flatten(sensors, each) for each in observations], np.float32)
    batch = {name: np.array([each[name] for each in observations]) for name in sensors}
    np.testing.assert_array_equal(flattening.many(batch), expected, strict=True)
    for observation, vector in zip(observations, expected, strict=True):
        np.testing.assert_array_equal(flattening.one(observation), vector, strict=True)
        assert vector in flattening.space
        np.testing.assert_array_equal(flattening.one(flattening.restore(vector)), vector)


@pytest.mark.parametrize("reading", [-1, 3, [0, 1]])
def test_a_reading_outside_its_space_is_refused(reading):
    flattening = Flattening(spaces.Dict(a=spaces.Discrete(3), b=spaces.Discrete(3)))
    with pytest.raises(InputError, match="'a' gave a reading outside"):
        flattening.one({"a": reading, "b": 0})
    with pytest.raises(InputError, match="'a' gave a reading outside"):
        flattening.many({"a": np.array([reading]), "b": np.array([0])})


def test_a_sensor_with_no_flat_form_is_refused():
    with pytest.raises(InputError, match="no flat form"):
        Flattening(spaces.Dict(a=spaces.Sequence(spaces.Discrete(2))))
    with pytest.raises(LimitError, match="GB of memory"):
        Flattening(spaces.Dict(a=spaces.Discrete(2**50)))


@pytest.mark.parametrize("name", NAMED)
def test_every_id_has_a_twin_with_the_same_episodes(name):
    env, twin = gym.wrappers.FlattenObservation(gym.make(name)), gym.make(f"Flat/{name}")
    assert twin.observation_space == spaces.Box(0, 1, env.observation_space.shape, np.float32)
    assert twin.spec.reward_threshold == env.spec.reward_threshold
    np.testing.assert_equal(twin.reset(seed=4), env.reset(seed=4))
    for action in np.random.default_rng(0).integers(env.action_space.n, size=40):
        np.testing.assert_equal(twin.step(action), result := env.step(action))
        if result[2] or result[3]:
            np.testing.assert_equal(twin.reset(), env.reset())


def test_a_twin_keeps_the_observation_that_a_subclass_adds():
    class Single(gym_vacuum.VacuumTrivialEnv):
        def reset(self, **arguments):
            observation, info = super().reset(**arguments)
            return observation | {"battery": 2}, info

    class Vector(gym_vacuum.env.VacuumTrivialVectorEnv):
        def reset(self, **arguments):
            observations, info = super().reset(**arguments)
            return observations | {"battery": np.array([2])}, info

    for flat, env, space in (
        (Flat, Single(), "observation_space"),
        (FlatVector, Vector(), "single_observation_space"),
    ):
        with pytest.raises(InputError, match=r"'battery'.*declares"):
            flat(env).reset()
        setattr(env, space, spaces.Dict({"battery": spaces.Discrete(3), **getattr(env, space)}))
        vector = flat(env).reset()[0].ravel()
        assert len(vector) == 3 + 2 + 2 and vector[:3].tolist() == [0, 0, 1]


def test_a_twins_spec_makes_it_again():
    env = gym.make("gym_vacuum:Flat/Vacuum2D-v0", max_episode_steps=9, sensors=["view:1"])
    first, _ = env.reset(seed=0)
    for spec in (env.spec, EnvSpec.from_json(env.spec.to_json())):
        assert gym.make(spec).spec == env.spec
        np.testing.assert_equal(gym.make(spec).reset(seed=0)[0], first)
        envs = gym.make_vec(spec, 2)
        np.testing.assert_equal(gym.make_vec(envs.spec).reset(seed=0)[0][0], first)
    stacked = gym.wrappers.FrameStackObservation(env, 2)
    assert gym.make(stacked.spec).observation_space.shape == (2, 18)
    assert gym.make("Flat/KuiMaze-v0", render_mode="ansi_list").render_mode == "ansi_list"


@pytest.mark.parametrize("name", OURS)
def test_an_unknown_argument_is_refused_in_the_words_that_torchrl_looks_for(name):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        gym.make(name, frameskip=1)
    assert isinstance(caught.value, InputError)


@pytest.mark.parametrize(
    ("name", "sensors"), [("Vacuum2D-v0", gym_vacuum.SENSORS), ("KuiMaze-v0", gym_kuimaze.SENSORS)]
)
def test_binary_spaces_count_their_bits_as_torchrl_needs_and_are_otherwise_gymnasiums(
    name, sensors
):
    for space in gym.make(name, sensors=list(sensors)).observation_space.values():
        if isinstance(space, spaces.MultiBinary):
            assert space.n == math.prod(space.shape)
    view = gym.make(name, sensors="view").observation_space["view"]
    plain = spaces.MultiBinary(view.shape, seed=view.seed(3))
    assert view == plain and plain == view and view != spaces.MultiBinary(view.n)
    for mask in (None, np.full(view.shape, 2, np.int8)):
        np.testing.assert_array_equal(view.sample(mask), plain.sample(mask), strict=True)
