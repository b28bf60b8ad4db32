"""Policy iteration in exact fractions: the last resort for small MDPs on which floats fail."""

import math
import sys
from fractions import Fraction

import numpy as np

from agents.planning.precision.refinement import PolicyBracket
from gridcore import TabularMDP
from gridcore.jit import Array
from gridcore.models.graph import Graph

_Row = dict[int, Fraction]  # the probability of each other successor, the end included


def is_small(mdp: TabularMDP) -> bool:
    """Whether exact arithmetic takes about a second at most."""
    return mdp.n_states <= 200 and mdp.n_states * len(mdp.successors) <= 20_000


class TooLarge(Exception):
    """The fractions have become too many or too long."""


class RationalMDP:
    """An MDP in fractions. The discount counts as a probability of 1 - γ of ending.

    Its methods raise `TooLarge` once they have worked out fractions of `most_bits` in all.
    """

    def __init__(self, graph: Graph, gamma: float, most_bits: float = math.inf) -> None:
        self.graph, self.gamma, mdp = graph, gamma, graph.mdp
        self._bits_left = most_bits
        self.rewards = [[Fraction(reward) for reward in row] for row in mdp.rewards.tolist()]
        self.rows: list[list[_Row]] = [[] for _ in range(mdp.n_states)]
        for number in range(mdp.rewards.size):
            state, row = number // mdp.n_actions, {mdp.end: 1 - Fraction(gamma)}
            for k in range(mdp.offsets[number], mdp.offsets[number + 1]):
                if (after := mdp.successors.item(k)) != state:
                    probability = Fraction(gamma) * Fraction(mdp.probabilities.item(k))
                    row[after] = row.get(after, 0) + probability
            self.rows[state].append(row)

    def values(self, policy: Array) -> list[Fraction]:
        """A policy's values, found by state elimination. The last entry is that of the end."""
        self._bits_left -= 10 * len(policy) ** 2  # for the search for predecessors
        rows = [dict(self.rows[state][action]) for state, action in enumerate(policy)]
        values = [self.rewards[state][action] for state, action in enumerate(policy)]
        for state, row in enumerate(rows):
            leaving = sum(row.values())
            values[state] /= leaving
            for after in row:
                row[after] /= leaving
            for source in range(state + 1, len(rows)):
                if weight := rows[source].pop(state, 0):
                    values[source] += weight * values[state]
                    for after in row.keys() - {source}:
                        rows[source][after] = rows[source].get(after, 0) + weight * row[after]
                    self._bits_left -= (1 + len(row)) * (500 + weight.denominator.bit_length())
                    if self._bits_left < 0:
                        raise TooLarge
        values.append(Fraction(0))
        for state in reversed(range(len(rows))):
            values[state] += sum(p * values[after] for after, p in rows[state].items())
        return values

    def advantages(self, values: list[Fraction]) -> Array:
        """`R + γ P V - V`, as an array of fractions."""
        advantages = np.array(self.rewards, object)
        for state, action in np.ndindex(advantages.shape):
            row = self.rows[state][action].items()
            advantages[state, action] += sum(p * (values[t] - values[state]) for t, p in row)
        return advantages

    def optimize(self, policy: Array) -> tuple[Array, list[Fraction] | None]:
        """The optimal policy and values; or a policy that gains for ever, and None."""
        while self.gamma < 1 or self.graph.ends_under(policy).all():
            values = self.values(policy)
            advantages = self.advantages(values)
            improves = advantages.max(axis=1) > 0
            if not improves.any():
                return policy, values
            policy = np.where(improves, advantages.argmax(axis=1), policy)
        return policy, None


def solve_exactly(
    graph: Graph, gamma: float, policy: Array, most_bits: float = math.inf
) -> PolicyBracket:
    """Improve a proper policy of a reduced MDP. The only error is the rounding of the result."""
    policy, exact = RationalMDP(graph, gamma, most_bits).optimize(policy)
    assert exact is not None, "the reduction leaves no cycle that gains"
    largest = Fraction(sys.float_info.max)
    values = [float(max(-largest, min(value, largest))) for value in exact[:-1]]
    error = max(abs(Fraction(value) - truth) for value, truth in zip(values, exact, strict=False))
    bound = np.inf if error > largest else float(np.nextafter(float(error), np.inf))
    return PolicyBracket(np.array(values), policy, bound, bound)
