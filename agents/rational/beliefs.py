"""The rational agent for a world that it cannot see whole (Russell and Norvig, section 17.4).

A *belief state* is the probability of each state, given the percepts so far. The beliefs that can
arise are the states of the *belief MDP*, which is fully observed.
"""

import bisect
from array import array
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from agents.base import BaseAgent, Observation
from agents.planning import backward_induction
from gridcore import TabularMDP
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.models.forms.outcomes import normalized
from gridcore.models.pomdp import TabularPOMDP, percept_key

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_BELIEFS = 300_000
MAX_ENTRIES = 10_000_000  # probabilities above 0, in the beliefs of one step
_BLOCK = 200_000  # about so many probabilities are updated at once, at some 100 bytes each
_BEFORE = -1  # in place of a row of the belief MDP, before the first percept


class BayesOptimalAgent(BaseAgent):
    """Knows the prior and the rules, and sees only percepts. No agent beats its `value`.

    It plans for every belief that can arise, by backward induction. `act` raises `InputError` if
    its percepts are impossible in `world`.

    Args:
        world: a POMDP with a step limit, such as `env.unwrapped.prior_model()`.
        max_beliefs: the most beliefs to plan for.

    Attributes:
        value: its expected score.

    Raises:
        LimitError: if `world` has too many beliefs.
        NoExactAnswer: if `world` has a discount, no step limit, or no percept before each action.
    """

    def __init__(self, world: TabularPOMDP, max_beliefs: int = MAX_BELIEFS) -> None:
        super().__init__(world.observation_space, world.action_names)
        self._percepts = {percept_key(percept): o for o, percept in enumerate(world.percepts)}
        self._beliefs = beliefs = BeliefMDP(world, max_beliefs)
        plan = backward_induction(beliefs.mdp, world.episode_steps())
        self._policy = plan.policy
        self.value = float(beliefs.first_probabilities @ plan.values[beliefs.first])

    def reset(self, seed: int | None = None) -> None:
        self._row, self._step = _BEFORE, 0

    def act(self, observation: Observation) -> int:
        percept = self._percepts.get(percept_key(observation))
        belief = None if percept is None else self._beliefs.after(self._row, percept)
        if belief is None or self._step == len(self._policy):
            raise InputError(
                "these percepts are impossible in the world that the agent planned for"
            )
        action = self._policy.item(self._step, belief)
        self._row, self._step = belief * len(self.actions) + action, self._step + 1
        return action


class BeliefMDP:
    """Finds the beliefs breadth first. Those of one step are the rows of one sparse array.

    They are updated a block at a time, so a world that has too many is refused in little memory.
    """

    def __init__(self, world: TabularPOMDP, max_beliefs: int = MAX_BELIEFS) -> None:
        from scipy import sparse

        self.world, mdp, self._max_beliefs = world, world.mdp, max_beliefs
        self._sensor_model = world.percept_chances
        self._numbers: dict[bytes, int] = {}
        self._directions = np.random.default_rng(0).random((mdp.n_states, 3))
        most_percepts = np.diff(self._sensor_model.indptr).max()
        self._most_branches = int(np.diff(mdp.offsets).max() * most_percepts)  # of one action
        self._pairs, self._successors = array("q"), array("i")  # these grow without being copied
        self._probabilities, self._endings = array("d"), array("d")

        frontier = self._update(sparse.csr_array(world.prior[None]), _BEFORE)
        self.first = np.array(self._successors)
        self.first_probabilities = np.array(self._probabilities)
        rewards = []
        for _ in range(world.episode_steps()):
            rewards.append(frontier @ mdp.rewards)
            if (frontier := self._step(frontier)).shape[0] == 0:
                break
        # Beliefs that first arise after the last step are never acted on, so they end the episode.
        rewards.append(np.zeros((frontier.shape[0], mdp.n_actions)))
        self._endings.extend([1.0] * rewards[-1].size)
        del frontier, self._numbers, self._directions
        self.mdp = self._assembled(np.vstack(rewards))

    def after(self, row: int, percept: int) -> int | None:
        """The belief that follows a row of `mdp` and a percept; None if they are impossible."""
        pair = row * self._sensor_model.shape[1] + percept
        place = bisect.bisect(self._pairs, pair) - 1
        return self._successors[place] if self._pairs[place] == pair else None

    def _step(self, beliefs: "csr_array") -> "csr_array":
        """Note what can follow each of these beliefs. Returns the beliefs that are new."""
        from scipy import sparse

        new_beliefs, n_entries = [], 0
        for predicted in self._predictions(beliefs):
            new_beliefs.append(self._update(predicted[:, :-1], len(self._endings)))
            self._endings.frombytes(predicted[:, [-1]].toarray().tobytes())
            n_entries += new_beliefs[-1].nnz * self.world.mdp.n_actions
            if len(self._numbers) > self._max_beliefs or n_entries > MAX_ENTRIES:
                raise LimitError(
                    "this world has too many beliefs to plan over (the limits are "
                    f"{self._max_beliefs:,} beliefs and {MAX_ENTRIES:,} probabilities a step)"
                )
        return sparse.vstack(new_beliefs, format="csr")

    def _predictions(self, beliefs: "csr_array") -> Iterator["csr_array"]:
        """A row for each belief and action, with the probability of each next state or the end.

        They come in blocks, each of which leads to about `_BLOCK` probabilities at most.
        """
        from scipy import sparse

        mdp, n_actions = self.world.mdp, self.world.mdp.n_actions
        sizes = np.diff(beliefs.indptr).repeat(n_actions)
        numbers = sizes.cumsum() * self._most_branches // _BLOCK
        for rows in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(numbers)) + 1):
            block = beliefs[rows // n_actions]
            taken = block.indices * n_actions + (rows % n_actions).repeat(sizes[rows])
            weights = block.data, np.arange(block.nnz, dtype=np.int32), block.indptr
            yield sparse.csr_array(weights, (len(rows), block.nnz)) @ mdp.matrix_rows(taken)

    def _update(self, predicted: "csr_array", first_row: int) -> "csr_array":
        """Filtering: Bayes' rule for each row of predicted states and each possible percept.

        It notes each pair of a row and a percept (as one number, in rising order), with the next
        belief and its probability. Returns the beliefs that are new.
        """
        from scipy import sparse

        predicted, n_percepts = predicted.tocoo(), self._sensor_model.shape[1]
        likelihoods = self._sensor_model[predicted.col].tocoo()
        pairs = predicted.row[likelihoods.row].astype(np.int64) * n_percepts + likelihoods.col
        pairs, index = np.unique(pairs, return_inverse=True)
        joint = predicted.data[likelihoods.row] * likelihoods.data
        probabilities = np.bincount(index, joint, len(pairs))
        beliefs = sparse.csr_array(
            (joint / probabilities[index], (index, predicted.col[likelihoods.row])),
            (len(pairs), predicted.shape[1]),
        )
        # Beliefs count as one if they agree to 11 digits in three random projections.
        keys, known = np.round(beliefs @ self._directions, 11), len(self._numbers)
        found = np.array(
            [self._numbers.setdefault(k.tobytes(), len(self._numbers)) for k in keys], np.int32
        )
        self._pairs.frombytes((first_row * n_percepts + pairs).tobytes())
        self._successors.frombytes(found.tobytes())
        self._probabilities.frombytes(probabilities.tobytes())
        distinct, firsts = np.unique(found, return_index=True)
        return beliefs[firsts[distinct >= known]]

    def _assembled(self, rewards: Array) -> TabularMDP:
        from scipy import sparse

        first_pairs = np.arange(rewards.size + 1) * self._sensor_model.shape[1]
        offsets = np.searchsorted(self._pairs, first_pairs).astype(np.int32)
        skip = len(self.first)  # the first percept follows no row
        outcomes = np.asarray(self._probabilities)[skip:], np.asarray(self._successors)[skip:]
        goes_on = sparse.csr_array((*outcomes, offsets - skip), (rewards.size, len(rewards)))
        ends = sparse.csr_array(np.asarray(self._endings)[:, None])
        matrix = sparse.hstack([goes_on, ends], format="csr")
        del first_pairs, outcomes, goes_on, self._probabilities, self._endings
        return TabularMDP(*normalized(matrix, rewards.shape[1]), rewards, _copy=False)
