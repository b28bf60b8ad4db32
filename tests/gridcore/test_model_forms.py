"""The forms in which other people write an MDP."""

import pickle
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

from agents.planning import solve
from gridcore import TabularMDP
from gridcore.errors import InputError, LimitError, NoExactAnswer

# The three-state forest of MDPtoolbox, by action, state and next state.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1.0, 0, 0]] * 3])
R = np.array([[0.0, 0], [0, 1], [4, 2]])
BY_TRANSITION = np.repeat(R.T[:, :, None], 3, axis=2)
SAS = P.transpose(1, 0, 2)


def objects(members):
    array = np.empty(len(members), object)
    array[:] = list(members)
    return array


def discrete_dp(rewards, transitions, states=None, actions=None):
    return SimpleNamespace(R=rewards, Q=transitions, beta=0.9, s_indices=states, a_indices=actions)


@pytest.mark.parametrize(
    "model",
    [
        (P, R),
        (P.tolist(), R.tolist()),
        (SAS, R),
        (P, BY_TRANSITION),
        (SAS, BY_TRANSITION.transpose(1, 0, 2)),
        (P, sparse.csr_matrix(R)),
        (objects(P), objects(BY_TRANSITION)),
        ([sparse.csr_matrix(p) for p in P], [sparse.csr_matrix(r) for r in BY_TRANSITION]),
        ([sparse.csr_matrix(P[0]), P[1]], R),
        (sparse.coo_array(P), R),
        (sparse.csr_array(SAS.reshape(6, 3)), sparse.csr_array(np.repeat(R.reshape(6, 1), 3, 1))),
        discrete_dp(R, SAS),
        discrete_dp(
            R.T.ravel(), sparse.csr_matrix(P.reshape(6, 3)), [0, 1, 2] * 2, [0] * 3 + [1] * 3
        ),
        SimpleNamespace(P=tuple(P), R=tuple(R.T), discount=0.9),
        SimpleNamespace(P=tuple(P), R=R, discount=0.9),
        SimpleNamespace(P=tuple(P), R=tuple(BY_TRANSITION), discount=0.9),
    ],
)
def test_the_forest_has_its_published_values_in_every_form(model):
    assert solve(model, 0.9).values == pytest.approx([26.244, 29.484, 33.484], abs=2e-6)


STAY = (np.eye(2), np.eye(2))


def test_the_rewards_of_the_toolboxs_q_learning_are_by_state_and_action():
    learner = SimpleNamespace(P=STAY, R=np.array([[1, 2], [0, 0]]), discount=0.5)
    assert solve(learner).values == pytest.approx([4, 0], abs=2e-6)


def test_the_toolboxs_finite_horizon_has_a_copy_of_the_states_for_each_step():
    values = np.array([[0, 0, 0], [0, 0, 100.0]])  # state 1 pays 100 after the last step
    solver = SimpleNamespace(P=STAY, R=(np.array([1, 0]),) * 2, discount=0.9, N=2, V=values)
    assert solve(solver).values == pytest.approx([1.9, 81, 1, 90, 0, 100], abs=2e-6)


def test_an_object_that_may_mean_another_problem_is_refused():
    with pytest.raises(NoExactAnswer, match="average reward"):
        solve(SimpleNamespace(P=STAY, R=(-np.ones(2),) * 2, discount=1, average_reward=None))
    with pytest.raises(InputError, match="two ways"):
        solve(SimpleNamespace(P=np.array(STAY), R=np.eye(2), discount=0.5))


def test_one_state_with_very_many_actions_is_refused_before_its_rows_are_made():
    size, choices = 8000, lambda state: range(1 if state else 8000)
    table = [[[(1.0, 0, 0, True)] for _ in choices(state)] for state in range(size)]
    methods = SimpleNamespace(
        get_states=lambda: range(size),
        get_actions=choices,
        is_terminal=lambda state: False,
        get_reward=float,
        get_next_states_and_probs=lambda state, action: [(0, 1)],
    )
    states, actions = np.transpose([(s, a) for s in range(size) for a in choices(s)])
    moves = sparse.eye_array(size, format="csr")[states]
    for model in (table, methods, discrete_dp(0 * states, moves, states, actions)):
        with pytest.raises(LimitError, match="63,984,001 rows"):
            TabularMDP.of(model)


def test_a_pair_that_is_not_listed_is_forbidden_and_the_discount_is_kept():
    # Puterman (1994), section 3.1: v(1) = -1 / (1 - γ), and v(0) = 10 + γ v(1) at γ = 0.9.
    model = discrete_dp([5, 10, -1], [[0.5, 0.5], [0, 1], [0, 1]], [0, 0, 1], [0, 1, 0])
    assert TabularMDP.of(model).available.tolist() == [[True, True], [True, False]]
    assert solve(model).values == pytest.approx([1, -10], abs=2e-6)


@pytest.mark.parametrize(
    ("states", "actions", "fault"),
    [([0, 0], [0, 0], "twice"), ([0, 2], [0, 0], "go from"), ([0, 0], [0, 1], "state 1")],
)
def test_pairs_that_are_no_model_are_refused(states, actions, fault):
    with pytest.raises(InputError, match=fault):
        TabularMDP.from_arrays(np.eye(2), [1, 1], s_indices=states, a_indices=actions)


GO, STOP = [(1.0, 1, -1, False)], [(1.0, 2, -3, False)]


@pytest.mark.parametrize(
    "table",
    [
        {0: {1: GO}, 1: {0: STOP}, 2: {}},
        {0: {0: [], 1: GO}, 1: {0: STOP, 1: []}, 2: {0: [], 1: []}},
        [[[], GO], [STOP], []],
        [[None, GO], {0: STOP, 1: [(1.0, 2, -np.inf, True)]}, []],
        ([[], GO], [STOP], []),
    ],
)
def test_a_ragged_table_forbids_what_it_lacks_and_ends_where_it_has_nothing(table):
    solution = solve(table)
    assert solution.values == pytest.approx([-4, -3, 0]) and solution.policy[:2].tolist() == [1, 0]


def test_a_model_keeps_its_start_distribution_and_discount():
    env = gym.make("Taxi-v4")
    assert TabularMDP.of(env).start_distribution == pytest.approx(
        env.unwrapped.initial_state_distrib
    )
    mdp = pickle.loads(
        pickle.dumps(TabularMDP.from_arrays(P, R, start=[0.25, 0, 0.75], discount=0.5))
    )
    assert (mdp.start, mdp.discount, mdp.at_start(np.array([4, -np.inf, 8]))) == (None, 0.5, 7)
    assert TabularMDP.from_arrays(P, R, start=[0, 1, 0]).start == 1
    with pytest.raises(InputError, match="sum to 1"):
        TabularMDP.from_arrays(P, R, start=[0.5, 0, 0])


def test_samples_follow_the_probabilities():
    mdp = TabularMDP.of([[[(0.2, 0, 0, False), (0.3, 1, 0, False), (0.5, 0, 4, True)]], {1: GO}])
    rng = np.random.default_rng(0)
    samples = [mdp.sample(0, 0, rng) for _ in range(4000)]
    assert set(samples) == {(0, 2, False), (1, 2, False), (mdp.end, 2, True)}
    shares = np.bincount([successor for successor, _, _ in samples]) / len(samples)
    assert shares == pytest.approx([0.2, 0.3, 0.5], abs=0.03)
    with pytest.raises(InputError, match="does not have"):
        mdp.sample(0, 1, rng)


def test_a_sparse_matrix_with_repeats_and_zeros_is_merged_and_left_as_it_was():
    given = sparse.csr_array(([0.25, 0.5, 0.25, 0.0, 1.0], [1, 0, 1, 0, 1], [0, 3, 5]))
    mdp = TabularMDP.from_arrays(given, [1, 2])
    assert mdp.successors.tolist() == [0, 1, 1] and mdp.probabilities.tolist() == [0.5, 0.5, 1]
    assert given.indices.tolist() == [1, 0, 1, 0, 1] and given.data[0] == 0.25


def test_a_bad_row_of_a_matrix_is_described():
    with pytest.raises(InputError, match=r"state 1, action 0: .* but to 0\.999$"):
        TabularMDP.from_arrays([[[1, 0], [0.333, 0.666]]], [0, 0])
    with pytest.raises(InputError, match=r"state 1, action 0: .* negative"):
        TabularMDP.from_arrays([[[1, 0], [-1, 2]]], [0, 0])
    with pytest.raises(InputError, match="outside the shape"):
        TabularMDP.from_arrays(sparse.csr_array(([1.0, 1.0], [0, 2], [0, 1, 2]), (2, 2)), [0, 0])
