"""The loop in which an agent meets a world."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from gymnasium import spaces

from agents.base import Agent, AgentError, BaseAgent, RewardedAgent, action_names_of, action_number
from gridcore.wrappers import Env


@dataclass(frozen=True)
class Episode:
    """How one episode went.

    Attributes:
        score: the sum of the rewards.
        steps: how many actions were taken.
        bumps: the env's last `info["bumps"]`, or None if it gives none.
        success: the env's last `info["is_success"]`, or None if it gives none.
    """

    score: float
    steps: int
    bumps: int | None
    success: bool | None


def run_episode(
    env: Env,
    agent: Agent,
    seed: int | None = None,
    options: dict[str, object] | None = None,
    before_step: Callable[[int, float], None] | None = None,
    repetition: int = 0,
) -> Episode:
    """Play one episode. Every agent sees the observations, and a `RewardedAgent` the rewards.

    Args:
        env: an env with `Discrete` actions, whose episodes end.
        agent: any object with the methods `reset` and `act`.
        seed: goes to the env's `reset`. The agent gets another seed that is derived from it.
        options: go to the env's `reset`.
        before_step: called with the steps and the score so far, each time the agent has chosen.
        repetition: each number gives the agent another seed for the same world.

    Returns:
        The score and the length of the episode.

    Raises:
        AgentError: if `agent` has no `act`, or what it chose is not an action.
        Unsuitable: if the env's actions are not `Discrete`.
    """
    if not hasattr(agent, "act"):
        raise AgentError(
            "an agent needs the methods reset and act; for a textbook program, pass "
            "TextbookProgram(program)"
        )
    names = action_names_of(env)
    # A BaseAgent counts its actions from 0, even where the env's own numbers start elsewhere.
    first = int(env.action_space.start) if isinstance(env.action_space, spaces.Discrete) else 0
    offset = 0 if isinstance(agent, BaseAgent) else first
    observation, info = env.reset(seed=seed, options=options)
    agent.reset(agent_seed(seed, repetition))
    score, steps, terminated, truncated = 0.0, 0, False, False
    while not (terminated or truncated):
        action = agent.act(observation)
        if offset or type(action) is not int or not 0 <= action < len(names):
            action = action_number(action, names, offset)
        if before_step is not None:
            before_step(steps, score)
        observation, reward, terminated, truncated, info = env.step(first + action)
        score, steps = score + float(reward), steps + 1
        if isinstance(agent, RewardedAgent):
            agent.observe_reward(float(reward))
    return Episode(score, steps, info.get("bumps"), info.get("is_success"))


def agent_seed(world_seed: int | None, repetition: int = 0) -> int | None:
    """A seed of 32 bits, which any generator takes, and which is not the world's."""
    if world_seed is None:
        return None
    digest = hashlib.blake2s(b"%d" % world_seed, digest_size=4, salt=repetition.to_bytes(8))
    return int.from_bytes(digest.digest())
