"""Values in double-double arithmetic: each is the sum of two floats, and has about 31 digits.

A value's rounding is a Bellman residual, and an error bound multiplies that by the length of an
episode. So long episodes need more digits than a float has. The sums and products here are
Knuth's and Dekker's, which return their own rounding error exactly.
"""

from dataclasses import dataclass

import numpy as np

from agents.planning.bellman import SLACK
from agents.planning.linear_algebra.policy_system import PolicySystem
from gridcore import TabularMDP
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import outcomes_of

MOST_REFINEMENTS = 12  # enough for 31 digits, even if each gains only 3


@dataclass(frozen=True, eq=False)
class PreciseValues:
    """`rounded + remainder`, with a last entry of 0 for the end of the episode."""

    rounded: Array
    remainder: Array

    @classmethod
    def zeros(cls, n_states: int) -> "PreciseValues":
        return cls(np.zeros(n_states + 1), np.zeros(n_states + 1))

    def plus(self, change: Array) -> "PreciseValues":
        return PreciseValues(*_add(self.rounded, self.remainder, change))

    def distance(self, values: Array) -> float:
        """A bound on the largest difference from `values`; infinite if it is not a number."""
        gap = float((np.abs(self.rounded[:-1] - values) + np.abs(self.remainder[:-1])).max())
        return gap * SLACK if gap < np.inf else np.inf

    def advantages(self, mdp: TabularMDP, gamma: float, actions: Array) -> tuple[Array, Array]:
        """`R + γ P V - V` for each of `actions[s, :]`, and a bound on its rounding.

        The bound leaves out the last rounding, to one float, which cannot change a sign.
        """
        actions = np.ascontiguousarray(actions, np.int32)
        return _advantages(*mdp.arrays, self.rounded, self.remainder, gamma, actions)


def refined_values(
    system: PolicySystem, start: PreciseValues, bonus: float = 0.0, side: int = 0
) -> tuple[PreciseValues, bool]:
    """The values of the system's policy by iterative refinement, and whether that converged.

    If `side` is 1, each reward is raised by `bonus` and by more than rounding can hide; if -1, it
    is lowered. Convergence then proves that the policy earns less than the result, or more.
    """
    values, last_change = start, np.inf
    for _ in range(MOST_REFINEMENTS):
        advantages, rounding = values.advantages(system.mdp, system.gamma, system.policy[:, None])
        margin = bonus + 8 * rounding[:, 0]
        residual = advantages[:, 0] + side * margin
        if (np.abs(residual) <= margin / 4).all() and margin.max() < np.inf:
            return values, True
        correction = system.solve(residual)
        change = np.abs(correction).max()
        if not change < 2 * last_change:
            break
        values, last_change = values.plus(correction), change
    return values, False


@lean_kernel
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what rounding has taken from it."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@lean_kernel
def _halves(a: float) -> tuple[float, float]:
    scaled = (2.0**27 + 1) * a
    leading = scaled - (scaled - a)
    return leading, a - leading


@lean_kernel
def _two_product(a: float, b: float) -> tuple[float, float]:
    (a1, a2), (b1, b2), product = _halves(a), _halves(b), a * b
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


@kernel
def _add(rounded: Array, remainder: Array, change: Array) -> tuple[Array, Array]:
    rounded, remainder = rounded.copy(), remainder.copy()
    for s in range(len(change)):
        total, error = two_sum(rounded[s], change[s])
        rounded[s], remainder[s] = two_sum(total, error + remainder[s])
    return rounded, remainder


@kernel
def _advantages(
    offsets: Array,
    successors: Array,
    probabilities: Array,
    rewards: Array,
    rounded: Array,
    remainder: Array,
    gamma: float,
    actions: Array,
) -> tuple[Array, Array]:
    advantages, rounding = np.empty(actions.shape), np.empty(actions.shape)
    for s in range(len(actions)):
        for column in range(actions.shape[1]):
            row = s * rewards.shape[1] + actions[s, column]
            total = tail = size = 0.0
            for k in outcomes_of(offsets, row):  # the expected change of the value in a step
                after, probability = np.uint32(successors[k]), probabilities[k]
                step, step_tail = two_sum(rounded[after], -rounded[s])
                term, term_tail = _two_product(probability, step)
                total, error = two_sum(total, term)
                step_tail += remainder[after] - remainder[s]
                tail += error + term_tail + probability * step_tail
                size += probability * (abs(rounded[after]) + abs(rounded[s])) * (after != s)
            if gamma < 1:  # γ (V + change) - V
                total, first_error = two_sum(total, rounded[s])
                total, second_error = _two_product(gamma, total)
                tail = gamma * (tail + first_error + remainder[s]) + second_error
                total, error = two_sum(total, -rounded[s])
                tail += error - remainder[s]
                size += 2 * abs(rounded[s])
            reward = rewards[s, actions[s, column]]
            total, error = two_sum(total, reward)
            advantages[s, column] = total + (tail + error)
            terms = np.float64(offsets[row + 1] - offsets[row] + 8)
            # The last term allows for underflow.
            rounding[s, column] = terms**2 * 2.0**-104 * (size + abs(reward)) + 1e-290
    return advantages, rounding
