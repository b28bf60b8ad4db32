"""The loop in which an agent meets a world."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.base import Agent


@dataclass(frozen=True)
class Episode:
    score: float
    steps: int
    bumps: int
    success: bool  # all is clean, or the goal was reached


def play(
    env: Any, agent: Agent, seed: int | None = None, options: dict[str, Any] | None = None
) -> Iterator[tuple[float, dict[str, Any]]]:
    """Run one episode, yielding each step's reward and `info`. The agent sees neither."""
    observation, _ = env.reset(seed=seed, options=options)
    agent.reset(agent_seed(seed))
    over = False
    while not over:
        observation, reward, terminated, truncated, info = env.step(agent.act(observation))
        over = terminated or truncated
        yield reward, info


def run_episode(
    env: Any, agent: Agent, seed: int | None = None, options: dict[str, Any] | None = None
) -> Episode:
    score, steps, last = 0.0, 0, {}
    for reward, info in play(env, agent, seed, options):
        score, steps, last = score + reward, steps + 1, info
    return Episode(score, steps, last.get("bumps", 0), last.get("is_success", False))


def agent_seed(world_seed: int | None) -> int | None:
    """A seed of 32 bits, which any generator takes, and which is not the world's."""
    if world_seed is None:
        return None
    return int.from_bytes(hashlib.blake2s(b"%d" % world_seed, digest_size=4).digest())
