"""Taking a large or slow component through a stage, by modified or exact policy iteration.

A *round* is a greedy sweep and some cheap ones that evaluate its policy. Where rounds converge
slowly, policies are evaluated by state elimination instead, if that costs less than they would.
"""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from agents.planning.components import sweeps
from agents.planning.components.part import NODES, ROWS, Part
from agents.planning.components.structure import ESTIMATE, LOWER, UPPER, Preparation
from agents.planning.components.sweeps import SETTLED, greedy_sweep
from agents.planning.linear_algebra import state_elimination as elimination
from agents.planning.linear_algebra.sparse_rows import Rows
from gridcore.jit import Array

Backups: TypeAlias = Iterator[int]  # how many each step has made

EVALUATION_SWEEPS = 12  # in a round
FEW_ROUNDS = 10  # these cost about as much as policy iteration does at its cheapest
FORESIGHT = 6  # it expects at most this many times the rounds that it has made
# The operations that eliminating one policy may take: so many in any case, and so many for each of
# its outcomes and each round that is expected. Ten policies then take as long as those rounds.
LEAST_WORK, WORK_PER_ROUND = 100_000, 0.35
NOISE = 4  # slacks; a smaller change of a value is not worth spreading
QUICK_TO_TRY = 20_000  # states; in a larger part, elimination waits for twice as many rounds
FEW_STEPS = 1000  # a policy that exits within so many is quick
MOST_ROUNDS, MOST_POLICIES = 200, 100  # of a stage; a grid gets one more round for each of its rows


class Unproven(Exception):
    """Floats cannot prove the values, or not soon; or a reward may have no limit."""


class Settler:
    """It remembers from one stage to the next whether elimination is cheap in the component."""

    def __init__(self, found: Preparation, tol: float) -> None:
        self._found, self._tol = found, tol
        self._most_work = 0  # for eliminating a policy; 0 while that has not succeeded
        self._failed_work = 0  # the most that has not been enough
        self._factors: elimination.Factors | None = None  # while the policy stays the same

    def settle(self, part: Part, stage: int) -> Backups:
        """Iterate until a greedy sweep changes no value by much."""
        n, found = int(part.size[NODES]), self._found
        rounds, policies, earlier = 0, 0, math.inf
        next_trial = 2 if n < QUICK_TO_TRY else 4
        # With costs, rounds often start slowly and then converge at once, as the policy settles.
        patience = 4 * next_trial if n >= QUICK_TO_TRY and found.least_cost > 0 else 0
        if stage == LOWER and self._begin_lower_bound(part):
            return
        is_exact = self._factors is not None and self._evaluate_exactly(part, stage, 0)
        while policies < MOST_POLICIES and rounds < MOST_ROUNDS + math.sqrt(n):
            # Exact values are first checked as they stand, since a sweep adds up its rounding.
            change, switches = greedy_sweep(part, stage, self._tol, not is_exact)
            if is_exact and change > NOISE:
                switches += greedy_sweep(part, stage, self._tol, True)[1]
            yield n
            if switches:
                self._factors = None
            if change <= SETTLED:
                return
            if change == math.inf:
                break
            expected = 0.0  # the rounds that are left
            if rounds == next_trial:
                decay = max(math.log(earlier / change) / (rounds / 2), 1e-9)
                expected = min(math.log(change / SETTLED) / decay, FORESIGHT * rounds)
                next_trial *= 2
            if rounds == next_trial // 2:
                earlier = change
            is_promising = self._most_work or (expected > FEW_ROUNDS and rounds >= patience)
            is_new = self._factors is None
            is_exact = (
                bool(is_promising) and is_new and self._evaluate_exactly(part, stage, expected)
            )
            if is_exact:
                policies += 1
                continue
            if expected and stage == ESTIMATE and found.least_cost > 0:
                part.order[:n] = np.argsort(-part.values[:n])  # values spread from high to low
            enough = part.slack[0] * max(SETTLED / 4, change / 1e4)
            rounds += 1
            yield n * sweeps.evaluation_sweeps(part, EVALUATION_SWEEPS, enough)
        raise Unproven

    def _begin_lower_bound(self, part: Part) -> bool:
        """Evaluate the stage's first policy, if it is new. Returns whether that is enough."""
        n, is_level = int(part.size[NODES]), self._found.stage == LOWER
        is_new = is_level or self._found.is_merged
        if is_new or (part.chosen[:n] == part.size[ROWS]).any():  # the ceiling's row has gone
            self._factors = None
        level = part.values[0]
        # In a level component any policy that exits is optimal, so a quick one will do.
        if is_level and n < QUICK_TO_TRY and self._evaluate_exactly(part, LOWER, 0):
            return bool(level - part.values[:n].min() <= FEW_STEPS * part.slack[0])
        if is_new:
            sweeps.evaluation_sweeps(part, EVALUATION_SWEEPS, 0.0)
        return False

    def _evaluate_exactly(self, part: Part, stage: int, rounds: float) -> bool:
        """Give the part the values of its policy, unless that takes longer than these rounds."""
        n, n_rows = int(part.size[NODES]), int(part.size[ROWS])
        if self._factors is None:
            outcomes = int(part.offsets[n_rows]) * n // n_rows
            work = self._most_work or LEAST_WORK + int(rounds * WORK_PER_ROUND * outcomes)
            if not self._most_work and work < 4 * self._failed_work:
                return False
            # Once one policy has been cheap, the others may take longer.
            self._factors = _factorized(part, stage, 4 * work if self._most_work else work)
            self._most_work, self._failed_work = (0, work) if self._factors is None else (work, 0)
        if self._factors is None:
            return False
        values = part.values[:n]
        values[:] = _solved(self._factors, part.rewards[part.chosen[:n]])
        # A step of iterative refinement leaves a residual of rounding alone. If episodes are very
        # long, it would only magnify that.
        sweeps.residuals(part, residuals := np.empty(n))
        if np.abs(correction := _solved(self._factors, residuals)).max() <= self._tol:
            values += correction
        return True


def _factorized(part: Part, stage: int, most_work: int) -> elimination.Factors | None:
    """The policy with every node eliminated. One that never exits is first made to, if it may."""
    rows, n = Rows(part.offsets, part.successors, part.probabilities), part.size[NODES]
    for may_change in (stage != UPPER, False):
        factors = elimination.eliminate(rows, part.chosen[:n], 1.0, 2**40, most_work)
        if len(factors.order) == n and factors.pivots.min() > 0:
            return factors
        if len(factors.order) < n or not may_change:
            break
        sweeps.head_for_exit(part, True)
    return None


def _solved(factors: elimination.Factors, rewards: Array) -> Array:
    elimination.substitute_forwards(factors, rewards)
    elimination.substitute_backwards(factors, rewards)
    return rewards
