"""The loop in which an agent meets a world."""

import hashlib
from dataclasses import dataclass
from typing import Any

from agents.base import Agent


@dataclass(frozen=True)
class Episode:
    score: float
    steps: int
    bumps: int
    success: bool  # all is clean, or the goal was reached


def run_episode(
    env: Any, agent: Agent, seed: int | None = None, options: dict[str, Any] | None = None
) -> Episode:
    """The agent is shown the observations, and neither the rewards nor `info`."""
    observation, info = env.reset(seed=seed, options=options)
    agent.reset(agent_seed(seed))
    score, steps, terminated, truncated = 0.0, 0, False, False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step(agent.act(observation))
        score, steps = score + reward, steps + 1
    return Episode(score, steps, info.get("bumps", 0), info.get("is_success", False))


def agent_seed(world_seed: int | None) -> int | None:
    """A seed of 32 bits, which any generator takes, and which is not the world's."""
    if world_seed is None:
        return None
    return int.from_bytes(hashlib.blake2s(b"%d" % world_seed, digest_size=4).digest())
