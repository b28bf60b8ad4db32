"""Agents, planners and learners. Only the vacuum's theory in `rational` knows a concrete world."""

from agents.base import Agent, AgentError, BaseAgent, MemorylessAgent, RewardedAgent, Unsuitable
from agents.classic import (
    NoOpAgent,
    RandomAgent,
    RandomizedReflexAgent,
    ReflexAgent,
    TableDrivenAgent,
)
from agents.episodes import Episode, run_episode
from agents.model_based import ModelBasedAgent, TwoCellModelAgent
from agents.programs import TextbookProgram, loc_A, loc_B

__all__ = [
    "Agent",
    "AgentError",
    "BaseAgent",
    "Episode",
    "MemorylessAgent",
    "ModelBasedAgent",
    "NoOpAgent",
    "RandomAgent",
    "RandomizedReflexAgent",
    "ReflexAgent",
    "RewardedAgent",
    "TableDrivenAgent",
    "TextbookProgram",
    "TwoCellModelAgent",
    "Unsuitable",
    "loc_A",
    "loc_B",
    "run_episode",
]
