import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from strategies import mazes

from gridcore import TabularMDP

CHAIN = [[[0.5, 0.5], [1.0, 0.0]], [[0.0, 1.0], [0.0, 1.0]]]


class FiveMethods:
    """Shows only the course's planning methods of a maze."""

    def __init__(self, maze):
        for name in ("get_states", "is_terminal", "get_reward", "get_actions"):
            setattr(self, name, getattr(maze, name))
        self.get_next_states_and_probs = maze.get_next_states_and_probs


@given(mazes())
def test_the_model_the_planning_methods_and_the_table_agree(maze):
    own = maze.to_mdp()
    for other in (TabularMDP.of(FiveMethods(maze)), TabularMDP.of(maze.P)):
        np.testing.assert_allclose(other.matrix.toarray(), own.matrix.toarray(), atol=1e-12)
        np.testing.assert_allclose(other.rewards, own.rewards, atol=1e-12)
    for outcomes in (o for by_action in maze.P.values() for o in by_action.values()):
        assert len({after for _, after, _, _ in outcomes}) == len(outcomes)


def test_arrays_go_in_and_come_out():
    mdp = TabularMDP.from_arrays(CHAIN, [-1, 5], terminal=[False, True])
    transitions, rewards = mdp.to_scipy()
    assert transitions.toarray().tolist() == [[0.5, 0.5], [1, 0], [0, 0], [0, 0]]
    assert rewards.tolist() == [[-1, -1], [5, 5]]
    assert mdp.to_scipy(absorbing=True)[0].sum(axis=1).tolist() == [1] * 6


@pytest.mark.parametrize("row", [[0.5, 0.4], [1.5, -0.5], [np.nan, 1.0]])
def test_bad_probabilities_name_their_state_and_action(row):
    with pytest.raises(ValueError, match="state 0, action 1"):
        TabularMDP.from_arrays([[CHAIN[0][0], row], CHAIN[1]], [0, 0])


def test_bad_rewards_and_things_with_no_model_are_refused():
    with pytest.raises(ValueError, match="not a finite number"):
        TabularMDP.from_arrays(CHAIN, [0, np.inf])
    with pytest.raises(ValueError, match="no model"):
        TabularMDP.of(gym.make("CartPole-v1"))
