"""Solving V = R + γ P V for a policy, by the method that suits the shape of its Markov chain.

State elimination comes first, for as long as it adds few transitions. If the core that is left
mixes quickly, as a random graph does, a Krylov method needs few steps, where elimination would
fill the matrix in. If it mixes slowly, as a grid does, it has small separators, and elimination
goes on. A sparse LU factorization takes over what is too large for that.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from agents.planning.linear_algebra.sparse_rows import Rows
from agents.planning.linear_algebra.state_elimination import (
    Factors,
    eliminate,
    substitute_backwards,
    substitute_forwards,
)
from gridcore import TabularMDP
from gridcore.jit import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SMALL = 300  # states that are quick to eliminate even if every one leads to every other
_CHEAP_COUNT = 9  # a Markowitz count that adds about as many transitions as it removes
_KRYLOV_STEPS = 250


class PolicySystem:
    """The linear system of one policy after another. It remembers which method suits the MDP."""

    def __init__(self, mdp: TabularMDP, gamma: float, is_thin: bool = False) -> None:
        """`is_thin` says that the MDP is like a tree, so that elimination should go on at once."""
        self.mdp, self.gamma = mdp, gamma
        self._is_direct, self._needs_lu = is_thin or mdp.n_states <= _SMALL, False
        self._core: _Core | None = None

    def follow(self, policy: Array, most_work: int | None = None) -> None:
        """Set the policy. At γ = 1 it must be proper."""
        self.policy = policy.astype(np.int64)
        self._core = None  # frees the memory first
        count = 2**40 if self._is_direct else _CHEAP_COUNT
        most_work = most_work or 10**8 + 100 * self.mdp.n_states
        rows = np.arange(self.mdp.n_states) * self.mdp.n_actions + self.policy
        self._core = _Core(
            eliminate(Rows(*self.mdp.arrays[:3]), rows, self.gamma, count, most_work)
        )

    def eliminate_all(self) -> None:
        """Eliminate every state, whatever that costs."""
        self._is_direct = True
        self.follow(self.policy, 2**62)

    @property
    def is_eliminated(self) -> bool:
        """Whether every state is eliminated, so that `solve` is accurate for any policy."""
        return self._core is not None and len(self._core.states) == 0

    def solve(self, rewards: Array) -> Array:
        """The policy's values under these rewards, one for each state; NaN if floats fail."""
        core = self._core
        assert core is not None
        values = np.array(rewards, float)
        substitute_forwards(core.factors, values)
        if len(core.states):
            known = values[core.states] / core.factors.pivots[core.states]
            found = core.factorized(known) if self._needs_lu else core.iterate(known)
            if found is None:
                self._is_direct, self._needs_lu = True, self._is_direct
                if not self._needs_lu:
                    self.follow(self.policy)
                return self.solve(rewards)
            values[core.states] = found
        substitute_backwards(core.factors, values)
        return values


class _Core:
    """The linear system of the states that were not eliminated."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        is_left = np.ones(len(factors.pivots), bool)
        is_left[factors.order] = False
        self.states = np.flatnonzero(is_left)

    @cached_property
    def system(self) -> "csr_array":
        from scipy import sparse

        factors, n = self.factors, len(self.states)
        lengths = factors.lengths[self.states]
        offsets = np.append(0, lengths.cumsum())
        places = np.repeat(factors.starts[self.states] - offsets[:-1], lengths)
        places += np.arange(len(places))
        numbers = np.empty(len(factors.pivots), np.int32)
        numbers[self.states] = np.arange(n)
        entries = factors.probabilities[places], numbers[factors.successors[places]]
        transitions = sparse.csr_array((*entries, offsets.astype(np.int32)), shape=(n, n))
        return sparse.eye_array(n, format="csr") - transitions

    def iterate(self, known: Array) -> Array | None:
        """The solution by BiCGSTAB, or None if that converges slowly."""
        from scipy.sparse.linalg import bicgstab

        scale = np.abs(known).max()
        if not 0 < scale < np.inf:
            return known
        # From a start of 0, a sparse right-hand side makes the method break down.
        start = np.random.default_rng(0).random(len(known))
        found, _ = bicgstab(self.system, known / scale, start, rtol=1e-11, maxiter=_KRYLOV_STEPS)
        is_solved = np.abs(self.system @ found - known / scale).max() < 1e-4
        return found * scale if is_solved else None

    @cached_property
    def factorized(self) -> Callable[[Array], Array]:
        from scipy.sparse.linalg import splu

        try:  # the system is diagonally dominant, so it needs no pivoting
            factors = splu(self.system.tocsc(), diag_pivot_thresh=0)
        except RuntimeError:  # the episode takes so long to end that, in floats, it never does
            return lambda known: np.full(len(known), np.nan)
        return lambda known: np.asarray(factors.solve(known))
