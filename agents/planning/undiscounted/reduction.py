"""Reducing an MDP with γ = 1 to a stochastic shortest path problem.

Without a discount the Bellman equations can have many solutions or none. They have just one if
some policy is *proper*, that is, ends the episode with probability 1, and every improper policy
has an infinite cost (Bertsekas and Tsitsiklis, 1991). `Reduction` changes an MDP's transitions to
that form, and keeps its state numbers:

- A cycle whose reward can be collected for ever is an error.
- A *zero-reward end component* is a set of states among which a policy can move for ever with no
  reward. All its states have one value: that of its best exit, or 0 for staying. It is collapsed
  into a chain of the states that have exits, each of which takes an exit or moves on to the next.
  The last moves on to the end, and the first is the component's representative.
- A *dead end* is a state from which no policy is proper. It is worth -inf, and is removed.
"""

import numpy as np

from agents.planning.bellman import q_values
from agents.planning.undiscounted.cycles import endless_reward, refuse_rewarding_cycles
from agents.planning.undiscounted.rewiring import rewired
from gridcore import TabularMDP
from gridcore.jit import Array
from gridcore.models.graph import Graph


class Reduction:
    """`graph.mdp` is the reduced MDP. `values` and `policy` map its solution to the original."""

    def __init__(self, mdp: TabularMDP, gamma: float) -> None:
        self.graph = self._original = Graph(mdp)
        self._representatives: Array | None = None  # for each state, that of its end component
        self._dead_ends: Array | None = None
        self._replacements: Array | None = None  # for each action, one that avoids the dead ends
        if gamma < 1:
            return
        if self.graph.least_step_cost <= 0:
            self._collapse_end_components()
            refuse_rewarding_cycles(self.graph)
        self._remove_dead_ends()

    def guess(self, values: Array) -> Array:
        """A guess of the original's values, as one of the reduced MDP's. Dead ends have 0 there."""
        unknown = (
            np.isinf(values) if self._dead_ends is None else np.isinf(values) | self._dead_ends
        )
        return np.where(unknown, 0.0, values)

    def values(self, values: Array) -> Array:
        """Values of the reduced MDP, as those of the original."""
        if self._dead_ends is not None:
            values = np.where(self._dead_ends, -np.inf, values)
        return values.copy() if self._representatives is None else values[self._representatives]

    def policy(self, policy: Array) -> Array:
        """A policy of the reduced MDP, as one of the original that earns the same."""
        states = np.arange(len(policy))
        policy = self._safe_actions(policy)
        if self._representatives is None:
            return policy
        # In each end component, every state moves to the first in the chain that takes an exit.
        exits = np.flatnonzero(self._internal.any(axis=1) & ~self._internal[states, policy])
        exits = exits[np.unique(self._representatives[exits], return_index=True)[1]]
        to_exit = self._original.policy_towards(exits, self._internal)
        stays_inside = np.asarray(self._internal.any(axis=1))
        stays_inside[exits] = False
        return np.where(
            stays_inside, np.where(to_exit >= 0, to_exit, self._internal.argmax(axis=1)), policy
        )

    @property
    def has_end_components(self) -> bool:
        return self._representatives is not None

    def stopping_problem(self, values: Array, margin: float) -> tuple[TabularMDP, Array]:
        """The original MDP, ended wherever a policy should never end; and a mask of those states.

        They are the dead ends, and the end components in which staying beats each exit by more
        than `margin`, going by `values`, which are the original's.
        """
        mdp = self._original.mdp
        stops = np.isinf(values)
        if self._representatives is not None:
            exits = np.where(self._internal, -np.inf, q_values(mdp, values, 1.0)).max(axis=1)
            best_exit = np.full(mdp.n_states, -np.inf)
            np.maximum.at(best_exit, self._representatives, exits)
            stops |= self._internal.any(axis=1) & (best_exit[self._representatives] < -margin)
        links = np.where(stops[:, None], mdp.end, np.full(mdp.rewards.shape, -1))
        return rewired(mdp, links, self._replacements), stops

    def staying_in(self, stops: Array, policy: Array) -> Array:
        """A policy of the `stopping_problem`, as one of the original MDP."""
        policy = self._safe_actions(policy)
        if self._representatives is None:
            return policy
        return np.where(stops, self._internal.argmax(axis=1), policy)

    def _safe_actions(self, policy: Array) -> Array:
        """`policy`, with each action that can lead to a dead end replaced as it is in `graph`."""
        if self._replacements is None:
            return policy
        return self._replacements[np.arange(len(policy)), policy]

    def _collapse_end_components(self) -> None:
        mdp = self.graph.mdp
        internal, labels = self.graph.end_components(mdp.rewards >= 0)
        if (rewarding := np.argwhere(internal & (mdp.rewards > 0))).size:
            raise endless_reward(rewarding[0, 0])
        if not internal.any():
            return
        members = np.flatnonzero(internal.any(axis=1))
        no_exit = np.asarray(internal[members].all(axis=1))
        order = np.lexsort((no_exit, labels[members]))  # by component, those with exits first
        members, no_exit = members[order], no_exit[order]
        _, firsts, components = np.unique(labels[members], return_index=True, return_inverse=True)
        representatives = np.arange(mdp.n_states + 1)
        representatives[members] = members[firsts][components]
        next_in_chain = np.full(mdp.n_states, mdp.end)
        chained = (components[1:] == components[:-1]) & ~no_exit[1:]
        next_in_chain[members[:-1][chained]] = members[1:][chained]
        links = np.where(internal, next_in_chain[:, None], -1)
        self.graph = Graph(rewired(mdp, links, aliases=representatives))
        self._representatives, self._internal = representatives[:-1], internal

    def _remove_dead_ends(self) -> None:
        mdp, safe = self.graph.mdp, self.graph.proper_actions()
        if safe.all():
            return
        self._dead_ends = dead_ends = np.asarray(~safe.any(axis=1))
        # An action that can lead to a dead end is replaced by a copy of one that cannot.
        self._replacements = np.where(safe, np.arange(mdp.n_actions), safe.argmax(axis=1)[:, None])
        links = np.where(dead_ends[:, None] & ~safe, mdp.end, -1)
        self.graph = Graph(rewired(mdp, links, copy_of=self._replacements))
