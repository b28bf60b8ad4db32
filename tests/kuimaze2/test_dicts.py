"""Policies and values go into the planners and pictures as the course's dicts."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from agents.planning import action_values, certify, evaluate_policy, greedy_policy, solve
from gridcore.errors import InputError
from gym_kuimaze.picture import draw_values
from kuimaze2 import Action, Map, MDPProblem, RLProblem, State

LINE = Map.from_string("DS.G")
POLICY = {State(0, 1): Action.RIGHT, State(0, 2): Action.RIGHT}
VALUES = {State(0, 1): 0.92, State(0, 2): 0.96}
EARNED = [-1, 0.92, 0.96, 1]
every_model = pytest.mark.parametrize(
    "make",
    [MDPProblem, RLProblem, lambda m: gym.make("KuiMaze-v0", map=m, action_probs={"forward": 1})],
)


@every_model
@pytest.mark.parametrize(
    "policy",
    [
        POLICY,
        {(0, 2): 1, (0, 1): np.int64(1)},
        {1: 1, 2: Action.RIGHT},
        POLICY | {State(0, 0): None, State(0, 3): Action.UP, None: None, State(5, 5): 0},
    ],
)
def test_a_policy_in_each_form(make, policy):
    model = make(LINE)
    assert evaluate_policy(model, policy) == pytest.approx(EARNED)
    assert certify(model, None, policy=policy).converged
    assert solve(model, method=lambda mdp, gamma: SimpleNamespace(policy=policy)).converged
    assert np.array_equal(draw_values(model, None, policy), draw_values(model, None, [1] * 4))


@every_model
def test_a_terminal_without_a_value_is_worth_its_reward(make):
    model = make(LINE)
    assert certify(model, VALUES).converged and solve(model, start_values=VALUES).converged
    assert solve(model, method=lambda mdp, gamma: (VALUES, POLICY)).converged
    assert greedy_policy(model, VALUES)[1:3].tolist() == [1, 1]
    assert action_values(model, VALUES)[1] == pytest.approx([0.88, 0.92, 0.88, -1.04])
    assert np.array_equal(draw_values(model, VALUES), draw_values(model, EARNED))


def test_probabilities_and_action_values_by_action():
    model = MDPProblem(LINE)
    coin = POLICY | {State(0, 1): {Action.LEFT: 0.5, Action.RIGHT: 0.5}}
    assert evaluate_policy(model, coin)[1] == pytest.approx(-0.04 + (-1 + 0.96) / 2)
    q = action_values(model, VALUES)
    by_state = {s: dict(zip(Action, q[s.c], strict=True)) for s in model.get_states()}
    assert np.array_equal(
        draw_values(model, None, None, by_state), draw_values(model, None, None, q)
    )


@pytest.mark.parametrize(
    "use", [evaluate_policy, certify, draw_values, lambda m, p: draw_values(m, policy=p)]
)
def test_a_missing_state_and_a_bad_entry_are_named(use):
    with pytest.raises(InputError, match=r"for the state State\(r=0, c=2\); only terminal"):
        use(MDPProblem(LINE), {State(0, 1): 1})
    with pytest.raises(InputError, match=r"state State\(r=0, c=2\)"):
        use(MDPProblem(LINE), POLICY | {State(0, 2): "right"})


def test_a_problem_with_its_own_states_and_actions():
    class Toll:
        def get_states(self):
            return ["home", "work"]

        def get_actions(self, state):
            return [5, 0]  # how long to drive, so not the actions' numbers

        def is_terminal(self, state):
            return state == "work"

        def get_reward(self, state):
            return 8 if state == "work" else 0

        def get_next_states_and_probs(self, state, action):
            return [("work" if action else "home", 1)]

    assert evaluate_policy(Toll(), {"home": 5}, 0.5) == pytest.approx([4, 8])
    assert evaluate_policy(Toll(), {"home": 0}, 0.5) == pytest.approx([0, 8])
    with pytest.raises(InputError, match="1 is not an action of the state 'home'"):
        evaluate_policy(Toll(), {"home": 1})
