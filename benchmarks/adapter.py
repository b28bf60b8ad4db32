"""PPO's steps a second through `SB3VecEnv` and through SB3's own `DummyVecEnv`.

    python benchmarks/adapter.py

Both train the same network with the default settings of `peas train`.
"""

import os
import time

import gymnasium as gym
from stable_baselines3.common.env_util import make_vec_env

from agents.learning import Memory
from agents.learning.inputs import Features
from peas.training import Run, new_learner, tuned_settings
from peas.worlds import World
from peas.worlds.vacuum import ROOM

WORLD = World(ROOM, {})
STEPS = 250_000
# A plain network over the views of `Memory`, which a single env can give too.
WITH_MEMORY = {"memory": True, "egocentric": False, "envs": 256, "width": 128, "batch": 1024}


def single_env(memory):
    """The env with its sensors under the keys by which the learner's network reads them."""
    env = Memory(gym.make(ROOM)) if memory else gym.make(ROOM)
    features = Features(env.observation_space)
    return gym.wrappers.TransformObservation(env, features.one, features.space)


def measure(settings, dummy):
    """Steps a second, and the share of the time that is spent in the envs."""
    learner = new_learner(Run(WORLD, settings))
    if dummy:
        own = learner.settings
        learner.model.set_env(make_vec_env(lambda: single_env(own.memory), own.envs))
    learner.learn()
    step, spent = learner.model.env.step, 0.0

    def timed_step(actions):
        nonlocal spent
        start = time.perf_counter()
        result = step(actions)
        spent += time.perf_counter() - start
        return result

    learner.model.env.step = timed_step
    first, began = learner.steps, time.perf_counter()
    while learner.steps - first < STEPS:
        learner.learn()
    seconds = time.perf_counter() - began
    return (learner.steps - first) / seconds, spent / seconds


def main():
    print("| PPO | Adapter, steps/s | In the envs | `DummyVecEnv` | In the envs | Ratio |")
    print("|---" * 6 + "|")
    for memory in (False, True):
        settings = tuned_settings(WORLD, {"algo": "ppo"} | (WITH_MEMORY if memory else {}))
        (ours, our_share), (theirs, their_share) = (measure(settings, d) for d in (False, True))
        print(
            f"| {'with' if memory else 'without'} memory | {ours:,.0f} | {our_share:.1%} "
            f"| {theirs:,.0f} | {their_share:.1%} | {ours / theirs:.1f}× |"
        )


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main()
