"""The suite's tasks are difficult in the ways that their cards say."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import peas
from agents.planning import backward_induction
from gridcore.errors import InputError
from peas.rl_suite.scale import VERSION, Scale, episode_count
from peas.worlds.suite import TEST_SEED

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])


class Heading:
    """Takes the open move that ends nearest to the goal, as the crow flies."""

    def reset(self, seed=None):
        pass

    def act(self, observation):
        walls, goals, _ = observation["view"]
        after = len(walls) // 2 + MOVES
        distances = np.abs(after - np.argwhere(goals)[:1]).sum(axis=1)
        return int(np.argmin(distances + 100 * walls[tuple(after.T)].astype(int)))


@pytest.mark.parametrize(
    ("name", "least", "most"), [("MazeDetour-v0", -0.05, 0.05), ("MazeGeneralisation-v0", 0.6, 1)]
)
def test_heading_for_the_goal_fails_only_in_the_maze_with_detours(name, least, most):
    heading, chance = (
        peas.compare(name, [agent], 40, seed=TEST_SEED)[0] for agent in (Heading(), "random")
    )
    assert least < (heading["mean"] - chance["mean"]) / chance["regret"] < most


class WallFollower:
    """Keeps its right hand on the wall, and never looks for the goal."""

    def reset(self, seed=None):
        self.heading = 0

    def act(self, observation):
        walls = observation["view"][0]
        turns = ((self.heading + turn) % 4 for turn in (1, 0, 3, 2))
        self.heading = next(a for a in turns if not walls[tuple(len(walls) // 2 + MOVES[a])])
        return self.heading


def test_following_a_wall_scores_what_the_card_says():
    episodes = episode_count(VERSION, "MazeDetour-v0")
    (row,) = peas.compare("MazeDetour-v0", [WallFollower()], episodes, seed=TEST_SEED)
    score = Scale.shipped(VERSION, "MazeDetour-v0", episodes).normalised(row["mean"])
    card = Path(__file__).parents[2] / "docs/suite-tasks.md"
    assert f"following a wall scores {score:.2f}" in card.read_text(encoding="utf-8")


def test_the_way_to_the_goal_takes_the_detour():
    env = gym.make("MazeDetour-v0")
    for seed in range(30):
        walls, goals, _ = env.reset(seed=seed)[0]["view"]
        goal, reached, steps = tuple(np.argwhere(goals)[0]), {(6, 6)}, 0
        while goal not in reached:
            near = {(r + dr, c + dc) for r, c in reached for dr, dc in MOVES}
            reached |= {
                cell for cell in near if max(cell) < 13 and min(cell) >= 0 and not walls[cell]
            }
            steps += 1
        assert steps >= abs(goal[0] - 6) + abs(goal[1] - 6) + 4


def test_a_detour_needs_redraw():
    with pytest.raises(InputError, match="detour is for redraw"):
        gym.make("KuiMaze-v0", detour=2)


def test_an_agent_that_recalls_every_sign_earns_one_for_each():
    (row,) = peas.compare(gym.make("TMazeChain-v0", lengths=(1, 2, 4)), ["point-based"], 10)
    assert row["mean"] == row["optimum"] == 3
    assert row["attainable"]["low"] == pytest.approx(3, abs=1e-3)


def test_the_signs_are_seen_only_at_the_start():
    env = gym.make("TMazeChain-v0")
    assert env.reset(seed=0)[0]["signs"].all()
    assert not env.step(1)[0]["signs"].any()


def test_the_goal_can_be_reached_from_each_first_room():
    mdp = gym.make("MazeKeysChain-v0").unwrapped.to_mdp()
    values = backward_induction(mdp, 150, gamma=1.0).values
    assert values[np.flatnonzero(mdp.start_distribution)] == pytest.approx([1] * 5)
