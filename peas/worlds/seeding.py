"""Making episodes repeat, whatever global generator or running statistic they depend on."""

import copy
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gymnasium as gym
import numpy as np

from agents import Agent, Episode, run_episode
from agents.episodes import agent_seed
from gridcore.wrappers import Env, wrappers_of
from peas.worlds import Task
from peas.worlds.starts import Start

# ruff: noqa: NPY002 - numpy's global generator is the point here


def play_episode(
    task: Task,
    agent: Agent,
    start: Start,
    before_step: Callable[[int, float], None] | None = None,
    repetition: int = 0,
) -> Episode:
    """As `run_episode`, so that it repeats even if the agent draws on a global generator."""
    seed_globals(task.env, start.seed, repetition)
    return run_episode(task.env, agent, *start, before_step, repetition)


def seed_globals(env: Env, world_seed: int, repetition: int = 0) -> None:
    """Seed the global generators, and `action_space.sample`."""
    seed = agent_seed(-1 - world_seed, repetition) or 0  # not the seed of the agent's `reset`
    seed_generators(seed)
    env.action_space.seed(seed)


def seed_generators(seed: int) -> None:
    """Seed `random`, and numpy's and torch's global generators, with 32 bits."""
    random.seed(seed)
    np.random.seed(seed ^ 1)  # the same algorithm as `random`, so it needs another seed
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(seed ^ 2)


@contextmanager
def globals_restored() -> Iterator[None]:
    """Afterwards the caller's global generators go on as if nothing had drawn on them."""
    torch = sys.modules.get("torch")
    before = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
        if torch:
            torch.set_rng_state(before[2])


@contextmanager
def statistics_restored(env: Env) -> Iterator[None]:
    """Afterwards Gymnasium's normalising wrappers are as they were, for the next agent."""
    kinds = gym.wrappers.NormalizeObservation, gym.wrappers.NormalizeReward
    saved = [
        (wrapper, copy.deepcopy({k: v for k, v in vars(wrapper).items() if k != "env"}))
        for wrapper in wrappers_of(env)
        if isinstance(wrapper, kinds)
    ]
    try:
        yield
    finally:
        for wrapper, attributes in saved:
            vars(wrapper).update(attributes)
