"""Kernels check no bounds, so no use of the Python API may hand them something out of range."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given
from hypothesis import strategies as st

from agents.learning.memory import Charts, Memory, VectorMemory
from agents.learning.remembering import OneMemory
from gridcore.errors import InputError, LimitError
from gridcore.maps.cells import distances_from
from gym_vacuum import Sensor
from gym_vacuum.sensors import ViewSensor

IDS = ["VacuumTrivial-v0", "Vacuum2D-v0", "KuiMaze-v0"]
every_id = pytest.mark.parametrize("name", IDS)
narrow_types = pytest.mark.parametrize("narrow", [np.int8, np.uint8, np.int16, np.uint64])


@pytest.fixture
def in_four_threads():
    """Runs a function in four threads that switch as often as Python allows."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as pool:
        yield lambda work: [future.result() for future in [pool.submit(work) for _ in range(4)]]
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("name", "wrap"), [*((name, lambda envs: envs) for name in IDS), (IDS[1], VectorMemory)]
)
def test_threads_that_step_one_vector_env_take_turns(name, wrap, in_four_threads):
    shared, alone = (wrap(gym.make_vec(name, 256, max_steps=3)) for _ in range(2))
    shared.reset(seed=0), alone.reset(seed=0)
    actions = np.arange(256) % 4
    in_four_threads(lambda: [shared.step(actions) and None for _ in range(50)])
    for _ in range(4 * 50):
        alone.step(actions)
    np.testing.assert_equal(shared.step(actions), alone.step(actions))


@pytest.mark.parametrize("wrap", [lambda env: env, Memory])
def test_threads_that_reset_one_env_take_turns(wrap, in_four_threads):
    shared, alone = (wrap(gym.make("Vacuum2D-v0", size=(60, 60), dirt=0.3)) for _ in range(2))
    shared.reset(seed=0), alone.reset(seed=0)
    in_four_threads(lambda: [(shared.reset(), shared.step(1)) for _ in range(100)])
    for _ in range(4 * 100):  # exact actuators draw nothing, so the order of calls does not count
        alone.reset()
    np.testing.assert_equal(shared.reset(), alone.reset())


def test_actions_that_change_during_a_step_are_read_once(monkeypatch):
    envs, twins = (VectorMemory(gym.make_vec("Vacuum2D-v0", 3)) for _ in range(2))
    envs.reset(seed=0), twins.reset(seed=0)
    actions, step = np.array([0, 1, 2]), envs.unwrapped.batch.step

    def overwrite_then_step(*arguments):
        actions[:] = 10**9
        return step(*arguments)

    monkeypatch.setattr(envs.unwrapped.batch, "step", overwrite_then_step)
    np.testing.assert_equal(envs.step(actions), twins.step([0, 1, 2]))
    actions[:] = 1
    np.testing.assert_equal(envs.unwrapped.step(actions), twins.unwrapped.step([1, 1, 1]))


@pytest.mark.parametrize("radius", [np.uint8(200), np.int8(100), np.uint64(3)])
def test_a_view_takes_a_numpy_radius(radius):
    seen, expected = (
        gym.make("Vacuum2D-v0", sensors=[ViewSensor(r)]).reset(seed=0)
        for r in (radius, int(radius))
    )
    np.testing.assert_equal(seen, expected)


@narrow_types
def test_narrow_integers_mean_what_plain_ones_do(narrow):
    def play(number):
        size, n = (number(127), number(120)), number(100)
        room = {"layout": "open", "dirt": n, "sensors": ["location", "dirty"]}
        room["performance"] = dict.fromkeys(("move", "bump", "cleaned", "dropped"), number(127))
        maze = {"map": "open", "map_seed": n, "start": (number(126), n)}
        for name, arguments in (("Vacuum2D-v0", room), ("KuiMaze-v0", maze)):
            envs = gym.make_vec(name, n, size=size, max_steps=number(127), **arguments)
            yield envs.reset(seed=number(127), options={"start": (number(126), number(119))})
            yield envs.step(np.full(100, number(2))), envs.np_random_seed, envs.action_space

    np.testing.assert_equal(list(play(narrow)), list(play(int)))


@every_id
def test_changing_an_envs_attributes_admits_no_other_action(name):
    env, envs = gym.make(name).unwrapped, gym.make_vec(name, 4)
    env.reset(seed=0), envs.reset(seed=0)
    env.action_names = envs.action_names = ("more",) * 200
    for step, action in ((env.step, 199), (envs.step, [199] * 4), (envs.step, [0])):
        with pytest.raises(InputError):
            step(action)


@pytest.mark.parametrize("name", ["Vacuum2D-v0", "Flat/KuiMaze-v0"])
def test_what_is_fixed_when_an_env_is_made_cannot_be_set(name):
    env, envs = gym.make(name, max_steps=7), gym.make_vec(name, 2, max_steps=7)
    for target in (env, env.unwrapped, envs, envs.unwrapped):
        with pytest.raises(InputError, match="make one with max_steps=3"):
            target.max_steps = 3
        assert target.max_steps == 7
    for attribute, value in (("num_envs", 1), ("autoreset_mode", "SameStep")):
        with pytest.raises(InputError, match=f"{attribute} is fixed"):
            setattr(envs.unwrapped, attribute, value)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_render_mode_can_be_set_until_the_first_reset(make):
    late, early = make("KuiMaze-v0"), make("KuiMaze-v0", render_mode="ansi")
    late.render_mode = "ansi"
    late.reset(seed=0), early.reset(seed=0)
    assert late.render() == early.render()
    with pytest.raises(InputError, match="before the first reset"):
        late.render_mode = "rgb_array"


def test_a_generator_that_is_set_on_a_live_vector_env_decides_its_episodes():
    def rooms(first_seed, generator_seed):
        envs = gym.make_vec("Vacuum2D-v0", 2, render_mode="ansi")
        envs.reset(seed=first_seed)
        envs.np_random = np.random.default_rng(generator_seed)
        envs.reset()
        return envs.render()

    assert rooms(1, 0) == rooms(5, 0) != rooms(5, 1)


class Reader(Sensor):
    name = "reader"

    def __init__(self, read_all):
        self.read_all = read_all

    def space(self, shape):
        return gym.spaces.Discrete(1000)


@pytest.mark.parametrize(
    "write", [lambda rooms: rooms.cells.fill(0), lambda rooms: rooms.records["cell"].fill(10**9)]
)
def test_a_users_sensor_cannot_change_the_worlds(write):
    with pytest.raises(ValueError, match="read-only"):
        gym.make("Vacuum2D-v0", sensors=[Reader(write)]).reset()
    with pytest.raises(ValueError, match="read-only"):
        gym.make_vec("Vacuum2D-v0", 2, sensors=[Reader(write)]).reset()


def test_a_reading_that_is_a_view_of_the_worlds_is_copied():
    envs = gym.make_vec("Vacuum2D-v0", 2, sensors=[Reader(lambda rooms: rooms.records["steps"])])
    first, _ = envs.reset(seed=0)
    assert envs.step([0, 0])[0]["reader"].tolist() == [1, 1]
    assert first["reader"].tolist() == [0, 0]


@pytest.mark.parametrize("part", ["layout", "dirt"])
@pytest.mark.parametrize(
    "result",
    [None, 3, np.zeros((4, 3), bool), np.zeros(12, bool), np.zeros((0, 0)), np.ones((3, 4, 1))],
)
def test_a_users_function_that_returns_no_room_is_refused(part, result):
    with pytest.raises(InputError):
        gym.make("Vacuum2D-v0", size=(3, 4), **{part: lambda rng, given: result}).reset(seed=0)


def test_a_failed_autoreset_asks_for_a_reset():
    layouts = iter([np.zeros((2, 2), bool)] * 3 + [np.zeros((5, 5), bool)])
    arguments = {"size": (2, 2), "max_steps": 1, "layout": lambda rng, shape: next(layouts)}
    envs = gym.make_vec("Vacuum2D-v0", 2, autoreset_mode="SameStep", **arguments)
    envs.reset(seed=0)
    with pytest.raises(InputError, match="layout function"):
        envs.step([0, 0])
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])


@pytest.mark.parametrize("array", ["neighbours", "roles"])
def test_a_maze_whose_arrays_are_overwritten_steps_as_before_or_is_refused(array):
    running, twin, fresh = (gym.make("KuiMaze-v0") for _ in range(3))
    running.reset(seed=0), twin.reset(seed=0)
    for env in (running, fresh):
        maze = env.unwrapped.maze
        getattr(maze, array).flags.writeable = True
        getattr(maze, array).fill(200)
    np.testing.assert_equal(running.step(0), twin.step(0))
    with pytest.raises(InputError, match="changed"):
        fresh.reset()


@pytest.mark.parametrize("cell", [(-1, 0), (2, 0), (0, 3), (10**6, 10**6)])
def test_distances_from_outside_the_map_are_refused(cell):
    with pytest.raises(InputError, match="outside"):
        distances_from(np.zeros((2, 3), np.uint8), *cell)


def test_a_raised_limit_of_states_does_not_admit_a_model_too_large_for_memory():
    env = gym.make("Vacuum2D-v0", layout="open", size=(8, 8), dirt=57).unwrapped
    env.reset(seed=0)
    with pytest.raises(LimitError, match="GB of memory"):
        env.exact_model(max_states=10**30)


@every_id
def test_an_env_unpickled_from_read_only_memory_leaves_it_alone(name):
    envs, buffers = gym.make_vec(name, 3), []
    envs.reset(seed=0)
    pickled = pickle.dumps(envs, protocol=5, buffer_callback=buffers.append)
    shared = [bytes(buffer.raw()) for buffer in buffers]
    before = [bytearray(buffer) for buffer in shared]
    twins = pickle.loads(pickled, buffers=shared)
    np.testing.assert_equal(twins.step([1, 1, 1]), envs.step([1, 1, 1]))
    np.testing.assert_equal(twins.reset(), envs.reset())
    assert shared == before


@pytest.mark.parametrize(
    ("action", "bump"), [(-1, 0), (6, 0), (2**40, 0), (True, 0), (1.0, 0), (0, []), (0, [0, 1])]
)
def test_the_memory_refuses_what_is_no_action_or_no_bump(action, bump):
    env = gym.make("Vacuum2D-v0")
    with pytest.raises(InputError):
        OneMemory(Charts(1, env.observation_space, env.unwrapped.action_names)).step(
            action, 0.0, {"bump": bump}
        )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 45)), max_size=4))
def test_the_memory_grows_with_any_walk(legs):
    names = ("Up", "Right", "Down", "Left")
    memory = OneMemory(Charts(1, gym.spaces.Dict(bump=gym.spaces.Discrete(2)), names))
    here, visited, seen = (0, 0), {(0, 0)}, memory.begin({"bump": 0})
    for direction, length in legs:
        for _ in range(length):
            here = here[0] + (-1, 0, 1, 0)[direction], here[1] + (0, 1, 0, -1)[direction]
            visited.add(here)
            seen = memory.step(direction, 0.0, {"bump": 0})
    around = [[(here[0] + r, here[1] + c) in visited for c in range(-3, 4)] for r in range(-3, 4)]
    assert seen["memory"][0].tolist() == around
