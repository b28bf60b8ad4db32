"""`SB3VecEnv` keeps the contract of SB3's `VecEnv`, of which `DummyVecEnv` is the reference."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import (
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)

import gym_kuimaze  # noqa: F401
import gym_vacuum  # noqa: F401
from agents.learning.vec_env import SB3VecEnv
from gridcore.errors import InputError

N = 3
ROOM, FLAT = "Vacuum2D-v0", "Flat/Vacuum2D-v0"
SMALL = {"size": (1, 2), "max_steps": 6}  # some episodes terminate, and some are truncated


def compiled(name=FLAT, **arguments):
    return gym.make_vec(name, N, **SMALL | arguments)


def dummy(name=FLAT, **arguments):
    return make_vec_env(lambda: gym.make(name, **SMALL | arguments), N)


def play(envs, steps=40):
    """All that a `VecEnv` gives, but for times. The results are not copied, so reuse would show."""
    envs.seed(7)
    history = [(envs.reset(), copy.deepcopy(envs.unwrapped.reset_infos))]
    for actions in np.random.default_rng(0).integers(envs.action_space.n, size=(steps, N)):
        history.append((*envs.step(actions), copy.deepcopy(envs.unwrapped.reset_infos)))
        for info in history[-1][3]:
            info.get("episode", {}).pop("t", None)
    return history


def episodes(history):
    return [info["episode"] for step in history[1:] for info in step[3] if "episode" in info]


class Talkative(gym.Wrapper):
    """Its info is nested, and some entries come only at times."""

    label = "none"

    def step(self, action):
        *result, info = self.env.step(action)
        nested = {"seen": np.array([action, 1]), "deeper": {"word": f"act {action}"}}
        return *result, info | {"nested": nested} | ({"odd": True} if action % 2 else {})

    def relabel(self, label):
        self.label = label
        return label.upper()


def blackjack():
    return Talkative(gym.make("Blackjack-v1"))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", [ROOM, FLAT])
def test_a_compiled_env_matches_dummy_vec_env(name, mode):
    history = play(SB3VecEnv(compiled(name, autoreset_mode=mode)))
    np.testing.assert_equal(history, play(dummy(name)))
    endings = [info for step in history[1:] for info in step[3] if "episode" in info]
    assert {info["TimeLimit.truncated"] for info in endings} == {True, False}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_tuples_and_nested_infos_match_dummy_vec_env(kind, mode):
    ours = SB3VecEnv(kind([blackjack] * N, copy=False, autoreset_mode=mode))
    np.testing.assert_equal(play(ours), play(make_vec_env(blackjack, N)))
    ours.close()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("native", [True, False])
def test_statistics_and_listed_infos_change_nothing(native, mode):
    inner = SyncVectorEnv([lambda: gym.make(FLAT, **SMALL)] * N, autoreset_mode=mode)
    recorder = vector.RecordEpisodeStatistics(compiled(autoreset_mode=mode) if native else inner)
    expected = play(dummy())
    np.testing.assert_equal(play(SB3VecEnv(vector.DictInfoToList(recorder))), expected)
    assert list(recorder.return_queue) == [episode["r"] for episode in episodes(expected)]
    assert native or recorder.env is inner


@pytest.mark.parametrize(
    ("many", "one"),
    [
        (vector.FlattenObservation, gym.wrappers.FlattenObservation),
        (
            lambda envs: vector.FilterObservation(envs, ["bump"]),
            lambda env: gym.wrappers.FilterObservation(env, ["bump"]),
        ),
        (
            lambda envs: vector.ClipReward(envs, 0, 1),
            lambda env: gym.wrappers.ClipReward(env, 0, 1),
        ),
        (
            lambda envs: vector.TransformAction(envs, lambda actions: 5 - actions),
            lambda env: gym.wrappers.TransformAction(env, lambda action: 5 - action, None),
        ),
    ],
)
def test_a_vector_wrapper_matches_the_single_one_outside_a_monitor(many, one):
    theirs = make_vec_env(lambda: gym.make(ROOM, **SMALL), N, wrapper_class=one)
    np.testing.assert_equal(play(SB3VecEnv(many(compiled(ROOM)))), play(theirs))


def test_normalized_rewards_leave_the_scores_true_and_are_the_same_in_every_mode():
    modes = [compiled(autoreset_mode=mode) for mode in AutoresetMode]
    first, *others = (play(SB3VecEnv(vector.NormalizeReward(envs))) for envs in modes)
    assert episodes(first) == episodes(play(dummy()))
    for other in others:
        np.testing.assert_allclose(*([step[1] for step in h[1:]] for h in (first, other)))


def test_each_observation_counts_once_towards_the_normalization():
    wrapper = vector.NormalizeObservation(compiled())
    history, raw = play(SB3VecEnv(wrapper)), play(dummy())
    seen = [row for step in raw for row in step[0]]
    seen += [i["terminal_observation"] for step in raw[1:] for i in step[3] if "episode" in i]
    assert wrapper.obs_rms.count == pytest.approx(len(seen), abs=0.01)
    mean, deviation = np.mean(seen, axis=0), np.std(seen, axis=0)
    np.testing.assert_allclose(history[-1][0], (raw[-1][0] - mean) / deviation, atol=0.05)
    assert episodes(history) == episodes(raw)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize("wrap", [VecMonitor, VecNormalize, lambda envs: VecFrameStack(envs, 3)])
def test_sb3s_wrappers_give_what_they_give_over_dummy_vec_env(wrap):
    np.testing.assert_equal(play(wrap(SB3VecEnv(compiled()))), play(wrap(dummy())))


@pytest.mark.filterwarnings("error")
def test_evaluate_policy_reports_the_true_scores():
    class Sucker:
        def predict(self, observations, **_):
            return np.full(N, 4), None

    both = (
        SB3VecEnv(vector.ClipReward(compiled(render_mode="ansi"), 0, 0.5)),
        dummy(render_mode="ansi"),
    )
    for envs in both:
        envs.seed(1)
    ours, theirs = (
        evaluate_policy(Sucker(), envs, 9, render=True, return_episode_rewards=True)
        for envs in both
    )
    assert ours == theirs


def test_each_env_can_have_its_own_reset_options():
    both = SB3VecEnv(compiled(sensors=["map"])), dummy(sensors=["map"])
    for envs in both:
        envs.set_options([{"start": np.array([0, 1])}, {}, {"start": np.array([0, 0])}])
    np.testing.assert_equal(*map(play, both))


@pytest.mark.parametrize("mode", ["human", "ansi", "rgb_array"])
def test_rendering_matches_dummy_vec_env(mode):
    ours, theirs = SB3VecEnv(compiled(render_mode=mode)), dummy(render_mode=mode)
    play(ours, 0), play(theirs, 0)
    np.testing.assert_equal(ours.render(), theirs.render())
    np.testing.assert_equal(ours.env_method("render"), theirs.env_method("render"))
    ours.close(), theirs.close()


def test_videos_keep_the_frame_rate_and_follow_the_first_envs_episodes(tmp_path):
    inner = vector.RecordVideo(
        compiled(render_mode="rgb_array"), str(tmp_path / "inner"), episode_trigger=lambda _: False
    )
    envs = VecVideoRecorder(SB3VecEnv(inner), str(tmp_path), lambda step: step == 0, 2)
    history = play(envs, 20)
    envs.close()
    assert envs.frames_per_sec == 8 and next(tmp_path.glob("*.mp4")).stat().st_size > 1000
    assert inner.episode_id == sum(step[2][0] for step in history[1:])


@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_attributes_and_methods_reach_the_envs_that_are_named(kind):
    inner = kind([blackjack] * N, autoreset_mode=AutoresetMode.SAME_STEP)
    envs = SB3VecEnv(vector.NormalizeReward(inner))
    assert envs.env_method("relabel", label="all") == ["ALL"] * N
    envs.set_attr("label", ["a list"])
    if kind is SyncVectorEnv:
        envs.set_attr("label", "first", indices=0)
        assert envs.env_method("relabel", label="last", indices=[-1]) == ["LAST"]
        assert envs.get_attr("label") == ["first", ["a list"], "last"]
    else:
        with pytest.raises(InputError, match="leave out the indices"):
            envs.env_method("relabel", label="last", indices=[1])
    assert not envs.has_attr("missing") and envs.has_attr("relabel")
    with pytest.raises(AttributeError, match="missing"):
        envs.get_attr("missing")
    assert envs.get_attr("label", 1) == [["a list"]]
    assert envs.get_attr("action_space", 1) == [gym.spaces.Discrete(2)]
    assert envs.env_is_wrapped(Talkative, 0) + envs.env_is_wrapped(Exception, 0) == [True, False]
    envs.set_attr("update_running_mean", False)
    assert envs.envs.update_running_mean is False
    envs.close()


def test_a_compiled_env_answers_for_all_its_envs():
    envs = SB3VecEnv(gym.make_vec("Flat/KuiMaze-v0", N))
    assert envs.get_attr("action_names", 2) == [("Up", "Right", "Down", "Left")]
    assert [len(states) for states in envs.env_method("get_states", indices=[0, 1])] == [11, 11]
    envs.set_attr("note", 5)
    assert envs.get_attr("note") == [5] * N
    with pytest.raises(InputError, match="all the envs share"):
        envs.set_attr("note", 6, indices=0)


def test_an_env_that_cannot_reset_one_of_its_envs_is_refused():
    with pytest.raises(InputError, match="ignores reset_mask"):
        play(SB3VecEnv(gym.make_vec("CartPole-v1", N)))
    envs = AsyncVectorEnv([blackjack], shared_memory=False)
    with pytest.raises(InputError, match="another autoreset_mode"):
        SB3VecEnv(envs)
    envs.close()
    with pytest.raises(InputError, match="expected a vector env"):
        SB3VecEnv(blackjack())
