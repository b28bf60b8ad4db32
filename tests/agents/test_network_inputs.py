"""What a network reads: stacked frames, feedback, and the sequences of recurrent PPO."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import peas
from agents import AgentError
from agents.learning import scaling
from agents.learning.inputs import NetworkInputs
from agents.learning.settings import NetworkSettings
from peas.training import load_agent
from peas.worlds import task_of


class Guess(gym.Env):
    """One of two actions pays, the same one for ten steps. Only the reward tells which."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.paying, self.steps = 5 + self.np_random.integers(2), 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, float(action == self.paying), self.steps == 10, False, {}


def test_frames_hold_the_latest_observations_actions_and_rewards():
    inputs = NetworkInputs(gym.make("FrozenLake-v1"), NetworkSettings(frames=3, feedback=True))
    inputs.first(9), inputs.next(1, 1.0, 9)  # an earlier episode leaves no trace
    inputs.first(4)
    seen = {key: part.reshape(3, -1) for key, part in inputs.next(2, 1 - np.e, 7).items()}
    assert np.argwhere(seen["000000"]).tolist() == [[1, 4], [2, 7]]
    assert np.argwhere(seen["action"]).tolist() == [[2, 2]]
    assert seen["reward"].ravel() == pytest.approx([0, 0, -1])


def test_the_last_action_comes_without_its_reward():
    inputs = NetworkInputs(gym.make("FrozenLake-v1"), NetworkSettings(last_action=True))
    assert not inputs.first(4)["action"].any()
    seen = inputs.next(2, 1.0, 7)
    assert {key: part.argmax() for key, part in seen.items()} == {"000000": 7, "action": 2}
    assert inputs.have_memory
    assert not inputs.need_rewards


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "arguments", "memory"),
    [
        ("Vacuum2D-v0", {"size": (3, 4), "max_steps": 7}, True),
        ("KuiMaze-v0", {"max_steps": 7}, False),
        ("Blackjack-v1", {}, False),
        ("CartPole-v1", {"max_episode_steps": 7}, False),
    ],
)
def test_an_agent_reads_what_it_read_in_training(mode, name, arguments, memory):
    env, settings = (
        gym.make(name, **arguments),
        NetworkSettings(frames=3, feedback=True, memory=memory),
    )
    inputs = NetworkInputs(env, settings)
    envs = inputs.of_envs(gym.make_vec(name, 2, "sync", {"autoreset_mode": mode}, **arguments))

    def assert_same(batch, own):
        np.testing.assert_equal({key: part[0] for key, part in batch.items()}, own)

    assert_same(envs.reset(seed=0)[0], inputs.first(env.reset(seed=0)[0]))
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(30, 2)):
        batch, _, terminated, truncated, info = envs.step(actions)
        seen, reward, *_ = env.step(actions[0])
        own, ended = inputs.next(actions[0], reward, seen), terminated | truncated
        if mode is AutoresetMode.SAME_STEP and ended[0]:
            np.testing.assert_equal(info["final_obs"][0], own)
        else:
            assert_same(batch, own)
        if mode is not AutoresetMode.SAME_STEP and ended.any():
            batch = envs.reset(options={"reset_mask": ended})[0]
        if ended[0]:
            assert_same(batch, inputs.first(env.reset()[0]))


def test_an_agent_with_feedback_is_told_its_rewards(tmp_path):
    env, tune = gym.wrappers.TimeLimit(Guess(), 10), {"feedback": True, "learning_rate": 0.01}
    # Without the reward, every policy scores 5. With it, only the first guess can be wrong.
    assert peas.train(env, "ppo", tmp_path, steps=3000, tune=tune, episodes=20)["mean"] >= 9
    agent = load_agent(tmp_path, env)
    agent.act(0)
    with pytest.raises(AgentError, match="observe_reward"):
        agent.act(0)


@pytest.mark.parametrize("max_steps", [3, 40])  # short episodes are packed, and long ones padded
def test_packed_recurrent_ppo_makes_the_librarys_updates(max_steps):
    from sb3_contrib import RecurrentPPO

    from agents.learning.recurrent import PackedRecurrentPPO
    from agents.learning.vec_env import SB3VecEnv

    def weights(algorithm, steps):
        envs = SB3VecEnv(gym.make_vec("Vacuum2D-v0", 4, size=(2, 2), max_steps=max_steps))
        sizes = {"lstm_hidden_size": 8, "net_arch": [8]}
        options = {"n_steps": 16, "batch_size": 24, "n_epochs": 2, "policy_kwargs": sizes}
        model = algorithm("MultiInputLstmPolicy", envs, seed=0, **options)
        return model.learn(steps).policy.parameters_to_vector()

    ours, theirs = weights(PackedRecurrentPPO, 192), weights(RecurrentPPO, 192)
    assert np.abs(ours - theirs).max() < 1e-5 < 1e-3 < np.abs(ours - weights(RecurrentPPO, 0)).max()


def test_recurrent_ppo_reads_positions(tmp_path):
    assert peas.train("KuiMaze-v0", "recurrent-ppo", tmp_path, steps=1, episodes=2)["steps"] > 0


def test_an_infinite_reading_is_large_but_finite_for_the_network():
    class Radar(gym.Env):
        action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Box(0, np.inf, (2,))

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return np.array([self.np_random.choice([1, 3, np.inf]), np.inf], np.float32), {}

        def step(self, action):
            return self.reset()[0], 0.0, False, False, {}

    (scale,) = scaling.measured_scales(task_of(Radar()), seed=0).values()
    near, far, nothing = scaling.by_measure(np.array([[1, 0], [3, 0], [np.inf] * 2]), scale)
    assert (near[0], far[0]) == (-1, 1) and ((nothing > 1) & (nothing < 20)).all()
