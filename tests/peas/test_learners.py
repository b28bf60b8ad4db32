"""Anyone's env and anyone's learner, through `peas.train` and the command."""

import json
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import peas as library
from agents import Unsuitable
from agents.learning.tabular import QLearning, TabularLearner
from gridcore.errors import InputError
from gym_vacuum import Sensor
from peas.training import Run, load_agent, new_learner, tuned_settings
from peas.worlds import Task, World

pytestmark = pytest.mark.usefixtures("rough_charts")

MANUAL = (Path(__file__).parents[2] / "docs/learners.md").read_text(encoding="utf-8")
MY_LEARNER = re.search(r"(# my_learner.py\n.*?)```", MANUAL, re.S)[1]
MINE = "train FrozenLake-v1 --algo my_learner.py:MonteCarlo --out run --episodes 2"
SPY = "\nopen('imported', 'w').close()\n"

SIGNALS = {
    "shifted": (spaces.Discrete(2, start=-3), lambda bit: bit - 3),
    "tuple": (spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2)]), lambda bit: (2, bit)),
    "nested": (
        spaces.Dict({"keys": spaces.Dict({"a.b": spaces.MultiDiscrete([[2, 2]], start=[[5, 0]])})}),
        lambda bit: {"keys": {"a.b": np.array([[5 + bit, 1]])}},
    ),
    "image": (
        spaces.Box(0, 255, (2, 2, 3), np.uint8),
        lambda bit: np.full((2, 2, 3), 255 * bit, np.uint8),
    ),
}


class Echo(gym.Env):
    """Shows a bit, and pays 1 for the action 7 + that bit. It ends after four steps."""

    action_space = spaces.Discrete(2, start=7)

    def __init__(self, signal="shifted", flipped=False):
        self.observation_space, self.show = SIGNALS[signal]
        self.flipped = flipped

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.draw(), {}

    def step(self, action):
        assert action in self.action_space
        reward, self.time = float(action == 7 + (self.bit ^ self.flipped)), self.time + 1
        return self.draw(), reward, self.time == 4, False, {"nested": {"time": self.time}}

    def draw(self):
        self.bit = int(self.np_random.integers(2))
        return self.show(self.bit)


@pytest.mark.parametrize(
    ("algo", "signal"),
    [
        *(("q-learning", signal) for signal in ("shifted", "tuple", "nested")),
        *zip(("recurrent-ppo", "a2c", "dqn", "ppo"), SIGNALS, strict=True),
    ],
)
def test_learners_master_envs_with_any_spaces(folder, algo, signal):
    env = gym.wrappers.RecordEpisodeStatistics(Echo(signal))
    tune = {"gamma": 0.0, "rollout": 8} | ({"epochs": 2} if "ppo" in algo else {})
    tune |= {"rollout": 1, "epochs": 2, "learning_rate": 0.05} if algo == "dqn" else {}
    result = library.train(env, algo, "run", steps=3000, tune=tune, episodes=10)
    assert result["mean"] == 4 and "optimum" not in result
    assert library.compare(Echo(signal), ["run"], 5)[0]["mean"] == 4


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_table_learns_the_same_values_in_every_autoreset_mode(mode):
    # Two steps right reach the goal. Every episode is cut off after two, wherever it is.
    env = gym.make("FrozenLake-v1", desc=["SFG"], is_slippery=False, max_episode_steps=2)
    task = Task(env)
    task.make_vec = lambda n: SyncVectorEnv([task.make] * n, autoreset_mode=mode)
    learner = QLearning(task, QLearning.Settings(10**9, 8, gamma=0.5, learning_rate=0.5), seed=0)
    for _ in range(12):
        learner.learn()
    expected = [[0.25, 0.25, 0.5, 0.25], [0.25, 0.5, 1, 0.5]]  # left, down, right, up
    np.testing.assert_allclose(learner.q[:2], expected, atol=1e-4)


def test_q_learning_comes_within_a_percent_of_taxis_optimum():
    world = World.of("Taxi-v4")
    run = Run(world, tuned_settings(world, {"algo": "q-learning", "steps": 120_000, "envs": 16}))
    learner, taxi = new_learner(run), run.task.core
    while learner.steps < run.settings.steps:
        learner.learn()
    expected = 0.0
    for state in np.flatnonzero(taxi.initial_state_distrib):  # the taxi is deterministic
        probability = taxi.initial_state_distrib[state]
        for _ in range(200):
            [(_, state, reward, done)] = taxi.P[state][learner.q[state].argmax()]
            expected += probability * reward
            if done:
                break
    assert expected >= 0.99 * 7.93


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("CartPole-v1 --algo sarsa", "is a Box"),
        ("CartPole-v1 --algo ppo --memory", "bump"),
        ("Pendulum-v1 --algo ppo", "must be Discrete"),
        ("Taxi-v4 --algo q-learning --tune width=8", "q-learning has no setting 'width'"),
        ("Taxi-v4 --algo sarsa --tune reward_scale=2", "no setting 'reward_scale'"),
        ("Taxi-v4 --algo dqn --tune gae_lambda=0.5", "no setting 'gae_lambda'"),
        ("Taxi-v4 --algo a2c --tune epochs=2", "no setting 'epochs'"),
        ("Taxi-v4 --algo sarsa --tune greedy=1", "greedy must be true or false"),
        ("Taxi-v4 --algo sarsa --tune steps=5 --steps 6", "steps is given twice"),
        ("Taxi-v4 --algo q-lerning", "did you mean 'q-learning'"),
        ("Taxi-v4 --algo my_learner.py", "my_learner.py:name"),
        ("Taxi-v4 --algo my_learner.py:MonteCarlo --tune gamma=high", "gamma must be a number"),
        ("Taxi-v4 --algo my_learner.py:MonteCarlo.Settings", "def learn(self)"),
    ],
)
def test_what_a_learner_cannot_take_is_refused_by_name(peas, line, message):
    Path("my_learner.py").write_text(MY_LEARNER)
    assert message in peas(f"train {line} --out run", status=2).err
    assert not Path("run").exists()


def test_a_new_tabular_learner_must_say_what_it_looks_ahead_to(folder):
    class Unfinished(TabularLearner):
        pass

    with pytest.raises(InputError, match="target_policy"):
        library.train("FrozenLake-v1", Unfinished, "run")


def test_python_returns_what_the_command_prints(peas):
    printed = peas("train Blackjack-v1 --algo sarsa --steps 2000 --episodes 9 --out a --json").json
    returned = library.train("Blackjack-v1", "sarsa", "b", steps=2000, episodes=9)
    assert printed | {"seconds": 0} == returned | {"seconds": 0}
    assert json.loads(Path("b/run.json").read_text())["steps_run"] == returned["steps"] == 2048


def test_importing_peas_loads_nothing_heavy():
    heavy = "{'torch', 'pydantic', 'matplotlib'}"
    program = f"import peas, sys; assert not {heavy} & set(sys.modules); assert peas.train"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_run_does_not_pass_for_that_of_another_map_or_env(peas):
    quick = {"steps": 1, "episodes": 1}
    library.train("FrozenLake-v1", "sarsa", "lake", **quick)
    same = gym.make("FrozenLake-v1", desc=["SFFF", "FHFH", "FFFH", "HFFG"])
    load_agent("lake", gym.wrappers.TransformReward(same, lambda reward: 2 * reward))
    for other, words in [
        (gym.make("FrozenLake-v1", desc=["SFFF", "FHFH", "FFHF", "HFFG"]), "other transitions"),
        (gym.wrappers.TransformObservation(same, lambda s: 15 - s, None), "other wrappers"),
    ]:
        with pytest.raises(Unsuitable, match=words):
            load_agent("lake", other)

    Path("echo.py").write_text(f"from {__name__} import Echo\nclass Other(Echo): pass")
    library.train("echo.py:Echo", "sarsa", "echo", **quick)
    peas("compare echo.py:Echo --set flipped=false --agents echo --episodes 1")
    for other, words in [("Echo --set flipped=true", "other arguments"), ("Other", "env class")]:
        assert words in peas(f"compare echo.py:{other} --agents echo", status=2).err


def test_a_map_that_is_drawn_at_random_is_the_same_in_training_and_scoring(folder):
    arguments = {"map_name": None, "is_slippery": False}
    result = library.train("FrozenLake-v1", "sarsa", "run", steps=1, arguments=arguments)
    assert result["optimum"] == 1  # Gymnasium draws only maps that can be crossed


def test_an_env_that_cannot_be_copied_trains_by_its_name(folder):
    Path("held.py").write_text(
        f"import threading\nfrom {__name__} import Echo\n"
        "def make():\n    env = Echo()\n    env.lock = threading.Lock()\n    return env"
    )
    assert library.train("held.py:make", "sarsa", "a", steps=3000, tune={"gamma": 0})["mean"] == 4
    env = Echo()
    env.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be copied"):
        library.train(env, "sarsa", "b")


def test_the_run_of_a_users_learner_loads_it_only_when_it_is_named(peas):
    assert len(MY_LEARNER.splitlines()) < 60
    Path("my_learner.py").write_text(MY_LEARNER)
    first = peas(f"{MINE} --steps 300 --json").json
    del sys.modules["my_learner"]
    Path("my_learner.py").write_text(MY_LEARNER + SPY)
    compare = "compare FrozenLake-v1 --episodes 2 --json --agents"
    assert "write run@my_learner.py:MonteCarlo" in peas(f"{compare} run", status=2).err
    assert "other algo" in peas(f"{MINE} --resume --algo sarsa", status=2).err
    assert not Path("imported").exists()
    Path("my_learner.py").rename("moved.py").write_text(MY_LEARNER)
    assert peas(f"{compare} run@moved.py:MonteCarlo").json[0]["returns"] == first["returns"]
    resumed = peas(f"{MINE} --resume --steps 900 --algo moved.py:MonteCarlo --json").json
    assert np.load("run/policy.npz")["state/visits"].sum() == resumed["steps"] >= 900


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("future = 0.0", "future = 1 / 0", 1, "my_learner.py, line"),
        ("self.steps += len(episode)", "pass", 2, "takes no steps"),
        ('{"q": self.q, ', '{"q": {}, ', 2, "array of numbers"),
        ("future = 0.0", "future = np.nan", 2, "diverged"),
        ('int(state["q"][observation].argmax())', "None", 1, "it chose None"),
    ],
)
def test_a_fault_in_a_users_learner_gets_one_line(peas, old, new, status, message):
    Path("my_learner.py").write_text(MY_LEARNER.replace(old, new))
    error = peas(f"{MINE} --steps 1", status=status).err
    assert message in error and error.count("\n") == 1


def test_settings_that_json_cannot_hold_keep_their_values(folder):
    class Layered(QLearning):
        @dataclass(frozen=True)
        class Settings(QLearning.Settings):
            layers: tuple[int, ...] = (8, 8)
            clip: float = float("inf")
            activation: object = np.tanh

        @classmethod
        def agent(cls, env, settings, state):
            assert (settings.layers, settings.clip, settings.activation) == ((4,), np.inf, np.tanh)
            return super().agent(env, settings, state)

    library.train(Echo(), Layered, "run", steps=1, episodes=1, tune={"layers": (4,), "gamma": 0})
    assert library.train(Echo(), Layered, "run", steps=3000, resume=True, episodes=3)["mean"] == 4


PARTS = """
import gymnasium as gym
from gym_vacuum import Sensor

class Nose(Sensor):
    name = "smell"
    def space(self, shape): return gym.spaces.Discrete(2)
    def read(self, room): return room.dirt.all()

def quiet(room): return 7 * room.cleaned
"""


def test_a_users_sensor_and_measure_train_but_a_stored_run_never_loads_them(peas):
    line = "train VacuumTrivial-v0 --algo q-learning --out run --episodes 6 --steps 4000"
    parts = "--set performance=mine.py:quiet --set sensors=location,dirty,mine.py:Nose"
    Path("mine.py").write_text(PARTS)
    assert peas(f"{line} {parts} --json").json["mean"] == pytest.approx(7 * 8 / 6)
    del sys.modules["mine"]
    Path("mine.py").write_text(PARTS + SPY)
    assert "give its arguments again" in peas(f"{line} --resume", status=2).err
    assert "other sensors" in peas("compare VacuumTrivial-v0 --agents run", status=2).err
    assert not Path("imported").exists()
    assert "mine.py has changed" in peas(f"{line} {parts} --resume", status=2).err
    Path("mine.py").write_text(PARTS)
    assert peas(f"{line} {parts} --resume --steps 5000 --json").json["steps"] >= 5000


def test_a_sensor_and_a_measure_train_as_python_objects(folder):
    class Counter(Sensor):
        name = "count"

        def space(self, shape):
            return spaces.Discrete(3)

        def read(self, room):
            return room.dirt_left

    parts = {"sensors": ["location", "dirty", Counter()], "performance": lambda room: +room.cleaned}
    env = gym.make("VacuumTrivial-v0", **parts)
    quick = {"steps": 4000, "episodes": 6}
    by_id = library.train("VacuumTrivial-v0", "sarsa", "a", arguments=parts, **quick)
    assert by_id["mean"] == library.train(env, "sarsa", "b", **quick)["mean"] == 8 / 6
    assert library.train(env, "sarsa", "b", steps=5000, episodes=6, resume=True)["steps"] >= 5000


def test_the_final_comparison_survives_a_built_in_agent_that_fails(peas, monkeypatch):
    monkeypatch.setattr("agents.RandomAgent.act", lambda self, observation: None)
    result = peas("train FrozenLake-v1 --algo sarsa --steps 1 --episodes 2 --out run", status=1)
    assert "random failed" in result.err and "sarsa" in result.out
    assert Path("run/curve.png").exists()
