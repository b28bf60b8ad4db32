"""What the default settings of `peas train` reach, over five training seeds.

    python benchmarks/learning.py [--jobs N] [GROUP ...] [MAP ...]

The groups are two-cells, maze, room, memory and gymnasium; by default it runs them all, two runs at
a time. Small worlds are scored exactly; the room on 1,000 episodes, from seeds that training never
used. There each seed's gain on the model-based agent, on the same episodes, is printed too.
"""

import argparse
import functools
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from agents.learning.registry import LEARNERS
from agents.planning import evaluate_policy, solve
from agents.rational import expected_score
from peas import compare, training
from peas.scoring.comparison import run_episodes
from peas.worlds import World, task_of
from peas.worlds.maze import MAZE
from peas.worlds.vacuum import ROOM, TWO_CELLS

SEEDS = range(5)
EPISODES = 1000
TOY_TEXT = ("Taxi-v4", "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1")
GROUPS = {
    "two-cells": [(World(TWO_CELLS, {}), {"algo": algo}) for algo in LEARNERS],
    "maze": [(World(MAZE, {}), {"algo": algo}) for algo in ("q-learning", "ppo", "dqn")],
    "room": [(World(ROOM, {}), {"algo": "ppo"})],
    "memory": [(World(ROOM, {}), {"algo": "ppo", "memory": True})],
    "gymnasium": [(World(name, {}), {"algo": "q-learning"}) for name in TOY_TEXT]
    + [(World("CartPole-v1", {}), {"algo": algo}) for algo in ("ppo", "a2c", "dqn")],
}


def toy_text_score(env, agent):
    """The expected score within the step limit, by backward recursion over the env's table."""
    table = env.unwrapped.P
    rewards, onward = np.zeros(len(table)), np.zeros((len(table), len(table)))
    for state, outcomes in table.items():
        for action, weight in enumerate(agent.chances(state)):
            for probability, after, reward, done in outcomes[action]:
                rewards[state] += weight * probability * reward
                onward[state, after] += weight * probability * (not done)
    values = np.zeros(len(table))
    for _ in range(task_of(env).step_limit):
        values = rewards + onward @ values
    return env.unwrapped.initial_state_distrib @ values


def score(env, agent):
    if env.spec.id in TOY_TEXT:
        return toy_text_score(env, agent)
    if env.spec.id == TWO_CELLS:
        return expected_score(env.unwrapped.prior_model(), agent)
    if env.spec.id == MAZE:
        maze = env.unwrapped.maze
        policy = [agent.chances({"position": cell.astype(np.int64)}) for cell in maze.positions]
        return evaluate_policy(maze, policy)[maze.start]
    return mean_score(task_of(env), agent, EPISODES if env.spec.id == ROOM else 100)


def mean_score(task, agent, episodes):
    return run_episodes(task, agent, task.starts(episodes, 0))[0].mean()


@functools.cache
def in_the_room(name):
    task = World(ROOM, {}).task()
    return mean_score(task, task.agents()[name](), EPISODES)


def yardsticks(env):
    if env.spec.id == MAZE:
        return f"optimum {solve(env).values[env.unwrapped.maze.start]:.4f}"
    if env.spec.id in (TWO_CELLS, *TOY_TEXT):
        return f"optimum {compare(env, ['random'], 6)[0]['optimum']:.4f}"
    if env.spec.id == ROOM:
        names = ("noop", "randomized-reflex", "model-based")
        return ", ".join(f"{name} {in_the_room(name):.1f}" for name in names)
    return f"random {compare(env, ['random'], EPISODES)[0]['mean']:.1f}"


def train_and_score(world, changes, seed):
    run, env = training.Run(world, training.tuned_settings(world, changes), seed), world.make()
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        training.train(run, Path(folder))
        seconds = time.process_time() - began
        return score(env, training.load_agent(folder, env)), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help="groups, or maps of mazes")
    parser.add_argument("--jobs", type=int, default=2, help="the runs at a time")
    options = parser.parse_args()
    cases, notes = [], []
    for name in options.groups:
        cases += GROUPS.get(name) or [(World.of(MAZE, map=name), {"algo": "q-learning"})]
    print("| World | Learner | Mean | Worst seed | Best seed | Beside | Longest run, in CPU time |")
    print("|---" * 7 + "|")
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        pending = [[pool.apply_async(train_and_score, (*c, s)) for s in SEEDS] for c in cases]
        for (world, changes), runs in zip(cases, pending, strict=True):
            scores, seconds = np.array([run.get() for run in runs]).T
            digits = 4 if world.env in (TWO_CELLS, MAZE, *TOY_TEXT) else 1
            figures = " | ".join(f"{f(scores):.{digits}f}" for f in (np.mean, np.min, np.max))
            learner = changes["algo"] + " --memory" * changes.get("memory", False)
            print(
                f"| {Path(world.map_name).name or world.env} | {learner} | {figures} "
                f"| {yardsticks(world.make())} | {seconds.max():.0f} s |",
                flush=True,
            )
            if world.env == ROOM:
                gains = scores - in_the_room("model-based")
                each = ", ".join(f"{gain:+.1f}" for gain in gains)
                notes.append(f"{learner} gains {gains.mean():+.1f} on model-based; by seed {each}")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main()
