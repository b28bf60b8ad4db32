"""A user's Stable-Baselines3 model is scored as it was trained, or refused."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecExtractDictObs,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import peas as product
from agents import Unsuitable, run_episode
from agents.learning.vec_env import SB3VecEnv

STEPS = 5
BOX = spaces.Box(0, 100, (2,))
IMAGE = spaces.Box(0, 255, (4, 4, 2), np.uint8)
TINY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "policy_kwargs": {"net_arch": []}}


class Slides(gym.Env):
    """Every episode shows the same observations, whatever the agent does."""

    def __init__(self, space=BOX):
        self.observation_space, self.action_space = space, spaces.Discrete(2)
        space.seed(0)
        self.slides = [space.sample() for _ in range(STEPS + 1)]

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.slides[0], {}

    def step(self, action):
        self.steps += 1
        return self.slides[self.steps], 0.0, self.steps == STEPS, False, {}


class Doors(gym.Env):
    """One door of four is open, and pays 1. The others cost 1."""

    action_space, observation_space = spaces.Discrete(4), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.open = 0, self.np_random.integers(4)
        return 0, {}

    def step(self, action):
        paid = 1.0 if action == self.open else -1.0
        self.steps, self.open = self.steps + 1, self.np_random.integers(4)
        return 0, paid, self.steps == 10, False, {}


def two_envs(space=BOX):
    return DummyVecEnv([lambda: Slides(space)] * 2)


def inputs_of(model, env, episodes=2):
    """What the model's `predict` is given while `peas` scores it."""
    seen, predict = [], model.predict

    def spy(observation, **options):
        seen.append(pickle.loads(pickle.dumps(observation)))
        return predict(observation, **options)

    model.predict = spy
    product.compare(env, [model], episodes)
    return seen


def inputs_in_training(model, episodes=2):
    """What the model's own envs give, once their statistics are frozen."""
    if (statistics := model.get_vec_normalize_env()) is not None:
        statistics.training = False
    batch, seen = model.env.reset(), []
    for _ in range(episodes * STEPS):
        is_dict = isinstance(batch, dict)
        seen.append({k: v[0].copy() for k, v in batch.items()} if is_dict else batch[0].copy())
        batch = model.env.step(np.zeros(2, int))[0]
    return seen


@pytest.mark.parametrize(
    ("space", "wrap"),
    [
        (BOX, lambda envs: VecNormalize(VecFrameStack(VecMonitor(envs), 3), clip_obs=1)),
        (BOX, lambda envs: VecFrameStack(VecNormalize(envs), 3)),
        (IMAGE, lambda envs: VecFrameStack(envs, 1)),
        (spaces.Dict(a=BOX, b=BOX), lambda envs: VecNormalize(envs, norm_obs_keys=["b"])),
        (spaces.Dict(a=BOX, b=BOX), lambda envs: VecNormalize(VecExtractDictObs(envs, "b"))),
        (
            spaces.Dict(a=spaces.Box(0, 1, (2, 3)), b=spaces.Box(0, 1, (2, 3))),
            lambda envs: VecFrameStack(envs, 2, {"a": "first", "b": "last"}),
        ),
    ],
)
def test_a_model_sees_what_its_own_wrappers_would_show_it(space, wrap):
    envs = wrap(two_envs(space))
    policy = "MultiInputPolicy" if isinstance(envs.observation_space, spaces.Dict) else "MlpPolicy"
    model = PPO(policy, envs, **TINY).learn(16)
    env = Slides(space)
    before = pickle.dumps(model.get_vec_normalize_env())
    seen = inputs_of(model, env)
    assert pickle.dumps(model.get_vec_normalize_env()) == before
    np.testing.assert_equal(seen, inputs_in_training(model))


def test_a_recurrent_model_keeps_its_state_behind_the_wrappers():
    model = RecurrentPPO(
        "MlpLstmPolicy", VecNormalize(two_envs()), policy_kwargs={"lstm_hidden_size": 2}
    )
    calls, predict = [], model.predict
    model.predict = lambda seen, **options: calls.append(options) or predict(seen, **options)
    product.compare(Slides(), [model], 2)
    first = [True, *[False] * (STEPS - 1)] * 2
    assert [call["episode_start"][0] for call in calls] == first
    assert [call["state"] is None for call in calls] == first


def test_a_saved_model_needs_its_statistics_also_on_the_command_line(peas):
    model = PPO("MlpPolicy", VecNormalize(two_envs()), **TINY).learn(16)
    model.save("model")
    model.env.save("statistics.pkl")
    for env in (None, Slides(), VecNormalize(two_envs(), training=False)):
        with pytest.raises(Unsuitable, match=r"PPO.load\(path, env=VecNormalize.load"):
            product.compare(Slides(), [PPO.load("model", env=env)])
    loaded = PPO.load("model", env=VecNormalize.load("statistics.pkl", two_envs()))
    np.testing.assert_equal(inputs_of(loaded, Slides()), inputs_in_training(model))

    Path("mine.py").write_text("from stable_baselines3 import PPO\nmodel = PPO.load('model')\n")
    line = "compare CartPole-v1 --agents mine.py:model"
    assert "VecNormalize.load" in peas(line, status=2).err


def test_a_saved_model_without_wrappers_is_scored_unless_its_file_leaves_that_open(folder):
    def saved(kind, env, **settings):
        kind("MlpPolicy", env, **settings).learn(8).save("model")
        return kind.load("model")

    product.compare(Slides(), [saved(PPO, Slides(), **TINY)], 1)
    product.compare(Doors(), [saved(DQN, Doors(), buffer_size=8)], 1)
    with pytest.raises(Unsuitable, match="load it with env="):
        product.compare(Slides(), [saved(PPO, VecFrameStack(two_envs(), 2), **TINY)])
    for env in (VecNormalize(two_envs()), Slides()):
        with pytest.raises(Unsuitable, match=r"if not, by DQN.load\(path, env=env\)"):
            product.compare(Slides(), [saved(DQN, env, buffer_size=8)])
    product.compare(Slides(), [DQN.load("model", env=Slides())], 1)


def test_wrappers_of_unknown_effect_are_refused():
    class Halved(VecNormalize):
        def normalize_obs(self, obs):
            return obs / 2

    with pytest.raises(Unsuitable, match="inside Halved"):
        product.compare(Slides(), [PPO("MlpPolicy", Halved(two_envs()), **TINY)])
    twins, twin = gym.make_vec("Flat/VacuumTrivial-v0", 2), gym.make("Flat/VacuumTrivial-v0")
    flipped = gym.wrappers.vector.TransformObservation(twins, lambda rows: 1 - rows)
    model = PPO("MlpPolicy", SB3VecEnv(flipped), **TINY)
    with pytest.raises(Unsuitable, match=r"inside TransformObservation.*model\.policy"):
        product.compare(twin, [model])
    product.make_agent(model.policy, twin)
    counted = SB3VecEnv(gym.wrappers.vector.RecordEpisodeStatistics(twins))
    agent = product.make_agent(PPO("MlpPolicy", VecFrameStack(counted, 2), **TINY), twin)
    assert run_episode(gym.wrappers.TimeLimit(twin, 1), agent, 0).steps == 1


def test_a_masked_model_opens_only_open_doors():
    env = ActionMasker(Doors(), lambda doors: np.arange(4) == doors.open)
    model = MaskablePPO("MlpPolicy", env, **TINY)
    rows = product.compare(gym.wrappers.TimeLimit(env, 20), [model, model.policy], 3)
    assert [row["returns"] for row in rows] == [[10] * 3] * 2
    with pytest.raises(Unsuitable, match="ActionMasker"):
        product.compare(Doors(), [model])
