"""The agent with a heading and a timer."""

import gymnasium as gym

import peas
from agents.wanderer import WandererAgent
from peas.scoring.roster import suitable_agents


def test_it_goes_straight_turns_at_a_bump_and_rests_until_there_is_dirt():
    agent = WandererAgent.for_env(gym.make("Vacuum2D-v0"))
    agent.patience, agent.swerve, agent.heading = 3, 0, 0
    percepts = [(0, 0), (1, 0), (0, 0), (0, 0), (0, 1), (0, 0), (0, 0), (1, 0), (0, 0)]
    names = list(agent.actions)
    taken = [names[agent.act({"dirty": dirty, "bump": bump})] for dirty, bump in percepts]
    assert (side := taken[4]) in ("Left", "Right")
    assert taken == ["Up", "Suck", "Up", "Up", side, "NoOp", "NoOp", "Suck", side]


def test_it_runs_only_if_it_is_named():
    env = gym.make("Vacuum2D-v0", size=(4, 4))
    assert isinstance(peas.make_agent("wanderer", env), WandererAgent)
    assert "wanderer" not in suitable_agents(env)
