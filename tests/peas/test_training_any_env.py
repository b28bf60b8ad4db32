"""Training on envs with loose bounds, unusual spaces, and states that look alike."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import peas as library
from agents import Unsuitable
from agents.learning import StateNumber
from agents.learning.inputs import Features
from agents.learning.scaling import measured_scales
from gridcore.errors import FileError
from peas.training import load_agent
from peas.training.checkpoint import Checkpoint
from peas.worlds import Task

pytestmark = pytest.mark.usefixtures("rough_charts")

STORED = Path(__file__).parents[1] / "stored"
QUICK = {"envs": 8, "rollout": 16, "epochs": 4, "learning_rate": 0.01, "width": 16}


class Sign(gym.Env):
    """Name the sign of `reading - middle`, ten times. The optimum is 10."""

    action_space = spaces.Discrete(2)

    def __init__(self, bound=10_000.0, middle=0.0, size=1.0):
        self.observation_space = spaces.Box(-bound, bound, (1,), np.float32)
        self.middle, self.size = middle, size

    def draw(self):
        self.sign = self.generator.choice([-1, 1])
        return np.array([self.middle + self.sign * self.size], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.generator = np.random.RandomState(seed)  # which takes only 32 bits
        self.steps = 0
        return self.draw(), {}

    def step(self, action):
        paid, self.steps = float(action == (self.sign > 0)), self.steps + 1
        return self.draw(), paid, self.steps == 10, False, {}


class Corridor(gym.Env):
    """The way out is four steps to the right, and each step costs 1."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, show):
        self.observation_space, self.show = space, show

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return self.show(0), {}

    def step(self, action):
        self.x = max(0, self.x + 2 * int(action) - 1)
        return self.show(self.x), -1.0, self.x == 4, False, {}


class Fog(gym.Env):
    """No percept; the way out is left, then right. A fixed action never leaves."""

    action_space, observation_space = spaces.Discrete(2), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.last, self.steps = None, 0
        return 0, {}

    def step(self, action):
        out, self.last, self.steps = (self.last, action) == (0, 1), action, self.steps + 1
        return 0, float(out), bool(out), self.steps == 20, {}


@pytest.mark.parametrize("env", [Sign(), Sign(np.inf, middle=5000), Sign(np.inf, size=1e-5)])
def test_a_network_reads_a_box_whatever_its_bounds(folder, env):
    tune = QUICK | {"gamma": 0.0}
    assert library.train(env, "ppo", "run", steps=600, tune=tune, episodes=5)["mean"] == 10


def test_a_resumed_run_keeps_its_scale_and_a_damaged_scale_is_refused(folder):
    library.train(Sign(), "a2c", "run", steps=1, episodes=1)
    saved = Checkpoint.read(Path("run"))
    assert saved.state["scale/observation"].tolist() == [[0], [1]]
    saved.state["scale/observation"][1] = 3
    saved.write(Path("run"))
    library.train(Sign(), "a2c", "run", steps=200, episodes=1, resume=True)
    saved = Checkpoint.read(Path("run"))
    assert saved.state["scale/observation"].tolist() == [[0], [3]]
    saved.state["scale/observation"][1] = 0
    saved.write(Path("run"))
    with pytest.raises(FileError, match="damaged"):
        load_agent("run", Sign())


def test_readings_that_random_actions_never_gave_stay_small_and_distinct():
    space = spaces.Box(np.float32([-np.inf, 0, 0]), np.float32([np.inf, 1, 255]))
    features = Features(space)
    features.scales = measured_scales(Task(Corridor(space, lambda x: np.float32([x, 0, 0]))), 0)
    # The first entry covers 2 ± 2. The others borrow that radius, if their bounds allow it.
    [scaled] = features.one(np.array([2 + 2 * np.e**9, 0.5, 1])).values()
    assert scaled == pytest.approx([10, 1, 0.5])


@pytest.mark.parametrize(
    ("space", "show"),
    [
        (spaces.Box(0, 4, (1,), int), lambda x: np.array([x])),
        (spaces.Box(-2, 2, (), np.int8), lambda x: np.array(x - 2, np.int8)),
        (spaces.Tuple([spaces.Box(0, 255, (1, 2), np.uint8)]), lambda x: (np.uint8([[x, 255]]),)),
        (
            spaces.Dict(x=spaces.Box(0, 4, (1,), np.uint64), lit=spaces.Box(0, 1, (1,), bool)),
            lambda x: {"x": np.uint64([x]), "lit": np.array([x > 1])},
        ),
    ],
)
def test_a_table_reads_a_box_of_integers(folder, space, show):
    env, tune = Corridor(space, show), {"envs": 4}
    assert library.train(env, "q-learning", "run", steps=1000, tune=tune, episodes=2)["mean"] == -4


@pytest.mark.parametrize(
    ("algo", "entry", "reading"),
    [
        ("q-learning", spaces.Text(5), lambda x: "right"),
        ("sarsa", spaces.Sequence(spaces.Discrete(2)), lambda x: (1,) * x),
        ("ppo", spaces.Text(5), lambda x: "right"),
    ],
)
def test_an_entry_of_no_fixed_size_is_left_out_by_name(folder, algo, entry, reading):
    space = spaces.Dict(x=spaces.Discrete(5), task=entry)
    env = Corridor(space, lambda x: {"x": x, "task": reading(x)})
    tune = QUICK if algo == "ppo" else {"envs": 4}
    with pytest.warns(UserWarning, match=r"observation\['task'\] is left out"):
        assert library.train(env, algo, "run", steps=1000, tune=tune, episodes=2)["mean"] == -4


@pytest.mark.parametrize(
    ("space", "message"),
    [(spaces.Text(5), "has none"), (spaces.Box(-np.inf, np.inf, (2,), int), "cannot hold")],
)
def test_an_observation_that_cannot_be_numbered_is_refused(space, message):
    with pytest.raises(Unsuitable, match=message):
        StateNumber(Corridor(space, str))


@pytest.mark.parametrize(("greedy", "chosen", "mean"), [(None, False, 1), (True, None, 0)])
def test_an_agent_samples_where_that_works_unless_it_is_told_not_to(folder, greedy, chosen, mean):
    tune = {"greedy": greedy, "envs": 8}
    assert library.train(Fog(), "ppo", "run", steps=1, tune=tune, episodes=9)["mean"] == mean
    assert json.loads(Path("run/run.json").read_text())["greedy"] is chosen
    assert library.compare(Fog(), ["run"], 9)[0]["mean"] == mean


def test_the_choice_meets_no_scored_episode_and_is_made_again_after_more_training(folder):
    seeds = []

    class Watched(Fog):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    tune = {"envs": 4, "epsilon": 1.0}
    library.train(Watched(), "sarsa", "run", steps=1, tune=tune, episodes=1)
    saved = Checkpoint.read(Path("run"))
    saved.greedy = True
    saved.write(Path("run"))
    library.train(Watched(), "sarsa", "run", steps=500, episodes=1, resume=True)
    assert Checkpoint.read(Path("run")).greedy is False
    scored = {start.seed for start in Task(Fog()).starts(300, 0)}
    assert len(scored.intersection(seeds)) == 1  # the one episode that was asked for


@pytest.mark.parametrize("algo", ["recurrent-ppo", "ppo"])
@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
def test_a_last_minibatch_of_one_step_does_no_harm(folder, algo):
    tune = {"envs": 1, "rollout": 5, "batch": 4, "epochs": 1, "width": 4}
    library.train(Fog(), algo, "run", steps=10, tune=tune, episodes=1)
    assert all(np.isfinite(a).all() for a in Checkpoint.read(Path("run")).state.values())


@pytest.mark.parametrize(
    ("name", "mean"),
    [("2-pole", 196.2), ("3-pole", 93.6)],  # as printed by the release that stored each
)
def test_stored_networks_keep_the_scale_that_they_were_trained_with(folder, name, mean):
    shutil.copytree(STORED / f"run-{name}", "run")
    assert library.train("CartPole-v1", "ppo", "run", resume=True, episodes=5)["mean"] == mean
    before = Checkpoint.read(Path("run"))
    library.train("CartPole-v1", "ppo", "run", steps=before.steps + 1, resume=True, episodes=1)
    after = Checkpoint.read(Path("run")).state
    np.testing.assert_equal(after.get("scale/observation"), before.state.get("scale/observation"))
