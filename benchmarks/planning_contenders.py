"""The solvers that `planning.py` times, each behind the same interface."""

import functools
from typing import NamedTuple

import mdpsolver
import numpy as np
import stormpy
from quantecon.markov import DiscreteDP
from scipy import sparse
from stormpy import datastructures, models

from agents.planning import solve
from gridcore import TabularMDP

TOL = 1e-6


class Arrays(NamedTuple):
    """A model as QuantEcon takes it: dense, or with a row for each listed pair."""

    transitions: object
    rewards: np.ndarray
    s_indices: np.ndarray | None = None
    a_indices: np.ndarray | None = None

    def to_mdp(self):
        pairs = {"s_indices": self.s_indices, "a_indices": self.a_indices}
        return TabularMDP.from_arrays(self.transitions, self.rewards, **pairs)


# Each contender puts the model in its own form, and returns the function that solves it.
def ours(problem, gamma):
    mdp = TabularMDP.of(problem)

    def run():
        solution = solve(mdp, gamma, tol=TOL)
        assert solution.converged
        return solution.values

    return run


def stochastic(mdp):
    """(P, R), with an absorbing state only if it is needed: one spoils the peers' span tests."""
    return mdp.to_scipy(absorbing=mdp.successors.max() == mdp.end)


def quantecon(problem, gamma, method):
    if not isinstance(problem, Arrays):
        transitions, rewards = stochastic(TabularMDP.of(problem))
        pairs = np.divmod(np.arange(rewards.size), rewards.shape[1])
        problem = Arrays(transitions, rewards.ravel(), *pairs)
    transitions, rewards, *pairs = problem
    model = DiscreteDP(rewards, transitions, gamma, *pairs)
    return lambda: model.solve(method, epsilon=2 * TOL, max_iter=10**6).v  # within epsilon / 2


def mdp_solver(problem, gamma, algorithm, update):
    transitions, rewards = stochastic(TabularMDP.of(problem))
    ends, n_actions = transitions.indptr.tolist(), rewards.shape[1]

    def nested(array):
        flat = array.tolist()
        rows = [flat[ends[k] : ends[k + 1]] for k in range(rewards.size)]
        return [rows[k : k + n_actions] for k in range(0, len(rows), n_actions)]

    model = mdpsolver.model()
    model.mdp(
        discount=gamma,
        rewards=rewards.tolist(),
        tranMatProbs=nested(transitions.data),
        tranMatColumns=nested(transitions.indices),
    )

    def run():
        model.solve(algorithm=algorithm, tolerance=TOL, update=update, parallel=False)
        return np.array(model.getValueVector())

    return run


def storm(problem, gamma):
    """The discount becomes a probability of ending. A charge for ending makes each cost ≥ 0."""
    mdp = TabularMDP.of(problem)
    available = np.ones(mdp.rewards.shape, bool) if mdp.available is None else mdp.available
    rows = np.flatnonzero(available)
    rewards, outcomes = mdp.rewards.ravel()[rows], mdp.matrix_rows(rows)
    inner = gamma * outcomes[:, :-1]
    ends = 1 - gamma + gamma * outcomes[:, [-1]].toarray().ravel()
    charge = (rewards[ends > 0] / ends[ends > 0]).max()
    matrix = sparse.block_array([[inner, ends[:, None]], [None, np.ones((1, 1))]]).tocsr().tocoo()
    builder = datastructures.SparseMatrixBuilder(0, 0, 0, False, True, 0)
    groups = [0, *available.sum(axis=1).cumsum().tolist()]
    builder.add_next_values(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), groups)
    labels = models.StateLabeling(mdp.n_states + 1)
    for label, state in (("init", mdp.start), ("end", mdp.end)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    costs = np.append(np.maximum(charge * ends - rewards, 0), 0).tolist()
    cost_model = models.SparseRewardModel(optional_state_action_reward_vector=costs)
    model = models.SparseMdp(
        models.SparseModelComponents(builder.build(), labels, {"": cost_model})
    )
    query, sound = stormpy.parse_property('Rmin=? [F "end"]'), stormpy.environments.sound()

    def run():
        result = stormpy.model_checking(
            model, query, environment=sound, extract_scheduler=gamma == 1
        )
        return lambda: charge - np.array(result.get_finite_value_vector())  # copied off the clock

    return run


def storm_query(path, reach=None, avoid=None, reward=None, minimise=False):
    """For a UMB file and `load_model`'s objective. The function gives the initial state's value."""
    best = "min" if minimise else "max"
    operator = f"P{best}" if reward is None else f'R{{"{reward}"}}{best}'
    event = "C" if reach is None else f'!"{avoid}" U "{reach}"' if avoid else f'F "{reach}"'
    options = stormpy.io.UmbImportOptions()
    options.build_state_valuations = False  # or it warns of each file that has none
    model, sound = stormpy.build_model_from_umb(path, options=options), stormpy.environments.sound()
    query = stormpy.parse_property(f"{operator}=? [{event}]")

    def run():
        result = stormpy.model_checking(model, query, environment=sound, extract_scheduler=True)
        return lambda: float(result[model.initial_states[0]])

    return run


PEERS = {
    "QuantEcon": {m: functools.partial(quantecon, method=m) for m in ("mpi", "pi", "vi")},
    "mdpsolver": {
        f"{a}, {u}": functools.partial(mdp_solver, algorithm=a, update=u)
        for a, u in (("mpi", "standard"), ("mpi", "gs"), ("pi", "standard"), ("vi", "standard"))
    },
    "Storm": {"sound": storm},
}
