"""The steps a second of `recurrent-ppo` in the default room, beside sb3-contrib's own classes.

    python benchmarks/recurrent.py

The three learners take turns, a round at a time, and each figure is from the median CPU time.
"""

import os
import time

import numpy as np
from sb3_contrib import RecurrentPPO

from agents.learning.deep import RecurrentPPOLearner
from peas.training import tuned_settings
from peas.worlds import World
from peas.worlds.vacuum import ROOM

ROUNDS = 9


class LibraryLearner(RecurrentPPOLearner):
    algorithm = RecurrentPPO

    @classmethod
    def policy_arguments(cls, settings):
        return super().policy_arguments(settings) | {"optimizer_kwargs": None}


def new_learner(kind, shared_lstm):
    world = World(ROOM, {})
    settings = tuned_settings(world, {"algo": "recurrent-ppo", "shared_lstm": shared_lstm})
    return kind(world.task(), settings.own(), 0)


def steps_a_second(learner):
    steps, began = learner.steps, time.process_time()
    learner.learn()
    return (learner.steps - steps) / (time.process_time() - began)


def main():
    learners = {
        "sb3-contrib": new_learner(LibraryLearner, False),
        "ours, with the same updates": new_learner(RecurrentPPOLearner, False),
        "ours, with `shared_lstm`": new_learner(RecurrentPPOLearner, True),
    }
    rates = np.median([list(map(steps_a_second, learners.values())) for _ in range(ROUNDS)], axis=0)
    print("| Recurrent PPO | Steps a second | Ratio |\n|---|---|---|")
    for name, rate in zip(learners, rates, strict=True):
        print(f"| {name} | {rate:,.0f} | {rate / rates[0]:.1f}× |")


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main()
