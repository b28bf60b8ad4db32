"""A POMDP in the form that the search needs: sparse beliefs, and the beliefs that follow them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from agents.planning.point_based.blocks import find_blocks
from agents.planning.solver import run_method
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array, kernel
from gridcore.models.graph import reachable
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Rows: TypeAlias = tuple[Array, Array, Array]  # a CSR array's offsets, columns and probabilities

# No possible state gets less probability than this, so that none is lost to underflow.
LEAST_PROBABILITY = 1e-100
STEPS_TOL = 0.01  # for the expected number of steps before the end


class Belief(NamedTuple):
    block: int
    states: Array  # counted from the block's first state
    weights: Array


class Branch(NamedTuple):
    """A percept, its probability, and the belief that it leads to."""

    percept: int
    probability: float
    belief: Belief


class BeliefSpace:
    """The states are renumbered so that block `k` is `range(firsts[k], firsts[k + 1])`.

    States that cannot be reached, or from which no reward can be, are left out: a step into one
    counts as the end. `steps` bounds the expected discounted number of steps before the end.

    Raises `InputError` if nothing bounds the number of steps.
    """

    def __init__(self, pomdp: TabularPOMDP, gamma: float, must_stop: Callable[[], bool]) -> None:
        from scipy import sparse

        self.gamma, self.n_actions = gamma, pomdp.mdp.n_actions
        transitions, rewards = pomdp.mdp.to_scipy()
        sensing, prior = (
            _normalised(pomdp.percepts_after_actions()),
            pomdp.prior / pomdp.prior.sum(),
        )
        self.n_percepts = sensing.shape[1]
        graph = self._graph(transitions)
        kept = np.flatnonzero(
            reachable(graph, np.flatnonzero(prior))
            & reachable(graph.T.tocsr(), np.flatnonzero(rewards.any(axis=1)))
        )
        if pomdp.after_action:
            # The prior may mix states that no later belief does, so it gets copies of its own.
            starts = kept[prior[kept] > 0]
            originals = np.r_[kept, starts]
            first = sparse.csr_array(np.r_[np.zeros(len(kept)), prior[starts]][None])
        else:
            originals = kept
            first = (_normalised(pomdp.percept_chances)[kept] * prior[kept, None]).T.tocsr()
        transitions = transitions[self._rows(originals)][:, kept]
        transitions.resize(transitions.shape[0], len(originals))
        sensing = sensing[self._rows(originals)]
        blocks = find_blocks(transitions, sensing, first, must_stop) if len(kept) else kept
        order = np.argsort(blocks, kind="stable")
        self._blocks = blocks[order]
        self.firsts: list[int] = [0, *np.bincount(blocks).cumsum().tolist()]
        self._first_of_state = np.array(self.firsts)[self._blocks]
        self.matrix = transitions[self._rows(order)][:, order]
        self.transitions = _arrays(self.matrix)
        self.sensing = _arrays(sensing[self._rows(order)])
        self.rewards = rewards[originals[order]]
        self.roots = self._roots(first[:, order])
        self._sums = np.zeros(len(order))  # working memory, which is 0 between calls
        self._exits: dict[tuple[int, int], list[tuple[int, int]]] = {}
        is_end = np.ones(pomdp.mdp.n_states + 1)
        is_end[kept] = 0
        self._ends = (pomdp.mdp.matrix @ is_end)[self._rows(originals[order])]
        self._durations: Array | None = None  # by state, if only the end limits them
        self.steps = 1 / (1 - gamma) if gamma < 1 else np.inf
        if pomdp.horizon is not None:
            self.steps = min(self.steps, pomdp.horizon)
        if not len(kept):
            self.steps = 0
        elif self.steps == np.inf:
            self._durations = self._most_steps()
            self.steps = float(self._durations.max())

    def observed_values(self, rewards: Array, tol: float) -> Array:
        """Upper bounds on the values for an agent that sees the state and has no step limit."""
        from scipy import sparse

        matrix = sparse.hstack([self.matrix, sparse.csr_array(self._ends[:, None])], format="csr")
        mdp = TabularMDP(matrix.indptr, matrix.indices, matrix.data, rewards)
        solution = run_method(mdp, self.gamma, "auto", tol)
        return np.nextafter(solution.values + solution.error_bound, np.inf)

    def scale(self, belief: Belief) -> float:
        """The unit in which a trial measures a gap: 1, or else the most steps that can be expected.

        Each step uses up one of those, so in this unit a backup is a contraction even at γ = 1.
        """
        if self._durations is None:
            return 1.0
        return float(belief.weights @ self._durations[self.span(belief.block)][belief.states])

    def contraction(self, belief: Belief) -> float:
        """The factor by which a backup here shrinks the gaps that follow, each over its `scale`."""
        if self._durations is None:
            return self.gamma
        return 1 - (1 - 2 * STEPS_TOL) / self.scale(belief)

    def span(self, block: int) -> slice:
        return slice(self.firsts[block], self.firsts[block + 1])

    def reward(self, belief: Belief, action: int) -> float:
        return float(belief.weights @ self.rewards[self.span(belief.block), action][belief.states])

    def branches(self, belief: Belief, action: int) -> list[Branch]:
        """What may follow an action. The probabilities fall short of 1 by that of the end."""
        percepts, probabilities, offsets, states, weights = _filter(
            *self.transitions,
            *self.sensing,
            belief.states + self.firsts[belief.block],
            belief.weights,
            action,
            self.n_percepts,
            self._sums,
        )
        blocks, cuts = self._blocks[states[offsets[:-1]]].tolist(), offsets.tolist()
        states -= self._first_of_state[states]
        return [
            Branch(percept, probability, Belief(block, states[begin:end], weights[begin:end]))
            for percept, probability, block, begin, end in zip(
                percepts.tolist(), probabilities.tolist(), blocks, cuts, cuts[1:], strict=False
            )
        ]

    def exits(self, block: int, action: int) -> list[tuple[int, int]]:
        """Each percept that can follow the action anywhere in a block, and the block after it."""
        if (block, action) not in self._exits:
            size = self.firsts[block + 1] - self.firsts[block]
            branches = self.branches(
                Belief(block, np.arange(size), np.full(size, 1 / size)), action
            )
            self._exits[block, action] = [(one.percept, one.belief.block) for one in branches]
        return self._exits[block, action]

    def _most_steps(self) -> Array:
        try:
            return self.observed_values(np.ones_like(self.rewards), STEPS_TOL)
        except NoExactAnswer:
            raise InputError(
                "this POMDP can go on for ever, at least for an agent that sees the state, so it "
                "needs a gamma below 1 or a horizon (a step limit)"
            ) from None

    def _rows(self, states: Array) -> Array:
        return (states[:, None] * self.n_actions + np.arange(self.n_actions)).ravel()

    def _graph(self, transitions: "csr_array") -> "csr_array":
        from scipy import sparse

        offsets = transitions.indptr[:: self.n_actions].copy()
        links = (np.ones(transitions.nnz), transitions.indices.copy(), offsets)
        return sparse.csr_array(links, shape=(transitions.shape[1],) * 2)

    def _roots(self, first: "csr_array") -> list[Branch]:
        roots, (offsets, states, joint) = [], _arrays(first)
        for percept in np.flatnonzero(np.diff(offsets)).tolist():
            own = slice(offsets[percept], offsets[percept + 1])
            block, weights = (
                int(self._blocks[states[own][0]]),
                np.maximum(joint[own], LEAST_PROBABILITY),
            )
            belief = Belief(block, states[own] - self.firsts[block], weights / weights.sum())
            roots.append(Branch(percept, float(weights.sum()), belief))
        return roots


def _normalised(matrix: "csr_array") -> "csr_array":
    matrix.data /= matrix.sum(axis=1).repeat(np.diff(matrix.indptr))
    return matrix


def _arrays(matrix: "csr_array") -> Rows:
    matrix.sum_duplicates()
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


@kernel
def _filter(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    percept_offsets: Array,
    percepts: Array,
    likelihoods: Array,
    states: Array,
    weights: Array,
    action: int,
    n_percepts: int,
    predicted: Array,
) -> tuple[Array, Array, Array, Array, Array]:
    """Bayes' rule. Returns the possible percepts, their probabilities, and the beliefs as CSR."""
    n_actions = (len(offsets) - 1) // len(predicted)
    reached, n_reached = np.empty(len(predicted), np.int64), 0
    for i in range(len(states)):
        row = states[i] * n_actions + action
        for k in range(offsets[row], offsets[row + 1]):
            if predicted[successors[k]] == 0:
                reached[n_reached] = successors[k]
                n_reached += 1
            predicted[successors[k]] += max(weights[i] * probabilities[k], LEAST_PROBABILITY)

    places, totals = np.zeros(n_percepts, np.int64), np.zeros(n_percepts)
    for state in reached[:n_reached]:
        row = state * n_actions + action
        for k in range(percept_offsets[row], percept_offsets[row + 1]):
            places[percepts[k]] += 1
            totals[percepts[k]] += max(predicted[state] * likelihoods[k], LEAST_PROBABILITY)
    possible = np.nonzero(places)[0]
    cuts = np.zeros(len(possible) + 1, np.int64)
    for i, percept in enumerate(possible):
        cuts[i + 1] = cuts[i] + places[percept]
        places[percept] = cuts[i]

    new_states, new_weights = np.empty(cuts[-1], np.int64), np.empty(cuts[-1])
    for state in reached[:n_reached]:
        row = state * n_actions + action
        for k in range(percept_offsets[row], percept_offsets[row + 1]):
            joint, place = (
                max(predicted[state] * likelihoods[k], LEAST_PROBABILITY),
                places[percepts[k]],
            )
            new_states[place], new_weights[place] = state, joint / totals[percepts[k]]
            places[percepts[k]] += 1
        predicted[state] = 0
    return possible, totals[possible], cuts, new_states, new_weights
