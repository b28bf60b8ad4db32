"""Gauss-Seidel value iteration, tuned for models that are like maps. It assumes no grid.

1. It updates values in place, in order of distance from the end of the episode, so that one sweep
   propagates values from the goal to every state.
2. It skips each block of states whose successors' values have not changed.
3. A backup assumes that the state itself, and partly the successors that come later in the sweep,
   will change as much as the state does, and solves for that change. Otherwise each possible slip
   backwards would delay convergence by a sweep. Relaxed modified incomplete LU factorization does
   the same, and as there the *relaxation factor* says how far the later successors count.
4. It works on a `PackedMDP`, which fits the processor's cache far better than the MDP does.

If that converges slowly, it sorts the states by value, the order in which values really propagate,
and lowers the relaxation factor. At 0 it is plain Gauss-Seidel, which always converges. Where even
that is slow, it stops, and its caller finishes the job by policy iteration.
"""

import numpy as np

from agents.planning.auto.packing import LATER, REWARD, SELF_LOOP, PackedMDP, pack
from agents.planning.basic_methods import Estimates, LazyValues
from agents.planning.proofs.error_bounds import negligible_change
from gridcore.jit import Array, lean_kernel
from gridcore.models.graph import Graph

STAGES = ((0.6, 400), (0.5, 800), (0.0, 2000))  # (relaxation factor, most sweeps)
NARROW_STAGES = ((0.6, 150),)
DEEP_STAGES = ((0.6, 40),)
DEEP = 15_000  # without a discount, sweeps grow with the distance to the end, and this is too far
SHALLOW = 16  # with fewer steps to the end, sweeping outwards from it gains little
NARROW = 10  # an MDP is narrow if it averages fewer states at each distance from the end


def gauss_seidel(graph: Graph, gamma: float, tol: float, guess: Array | None = None) -> Estimates:
    """Yields an array after each stage, and `LazyValues` after each other sweep."""
    order, by_state = graph.sweep_order, guess
    for relaxation, most_sweeps in _stages(graph, gamma):
        if (packed := pack(graph.mdp, order)) is None:
            return
        sweeper = _Sweeper(packed)
        if by_state is None:  # the first sweep assumes that all later successors change alike
            backups = sweeper.sweep(_weights(packed.stencils, gamma, 1.0, most_later=1.0), -1.0)
            yield LazyValues(sweeper.values_by_state), backups
        else:
            sweeper.values[:] = by_state[order]
        weights = _weights(packed.stencils, gamma, relaxation, most_later=0.3)
        for sweeps_left in reversed(range(most_sweeps)):
            backups = sweeper.sweep(weights, negligible_change(graph, gamma, tol, sweeper.scale))
            if not (sweeps_left and sweeper.stale.any()):
                break
            yield LazyValues(sweeper.values_by_state), backups
        by_state = sweeper.values_by_state()
        yield by_state, backups
        if not sweeper.stale.any():
            break
        order = order[np.argsort(-by_state[order], kind="stable")]


def _stages(graph: Graph, gamma: float) -> tuple[tuple[float, int], ...]:
    """Long, narrow passages are the worst case for sweeps, and the best for a direct solve."""
    if gamma == 1 and graph.is_thin and graph.depth > DEEP:
        return DEEP_STAGES
    return NARROW_STAGES if graph.mdp.n_states < NARROW * graph.depth else STAGES


def _weights(stencils: Array, gamma: float, relaxation: float, most_later: float) -> Array:
    """For each stencil and action, the change of V(s) as a linear form.

    Its terms are each successor's value less V(s), then V(s), then 1. An action that leads mostly
    to later states gets no relaxation, which would amplify their errors.
    """
    self_loop, later = stencils[..., SELF_LOOP], stencils[..., LATER]
    implicit = self_loop + relaxation * later * (later <= most_later * (1 - self_loop) + 1e-12)
    diagonal = 1 - gamma * implicit
    probabilities, ends = (
        stencils[..., :SELF_LOOP],
        1 - self_loop - stencils[..., :SELF_LOOP].sum(axis=-1),
    )
    # The share of V(s) that a step loses, to the discount or to the end of the episode.
    decay = 1 - gamma + gamma * np.where(ends > 1e-14, ends, 0)
    terms = np.concatenate(
        [gamma * probabilities, -decay[..., None], stencils[..., REWARD, None]], axis=-1
    )
    weights = terms / np.maximum(diagonal, 1e-14)[..., None]
    if gamma == 1:  # a certain self-loop is never the best action
        weights[diagonal < 1e-14] = [0] * (terms.shape[-1] - 1) + [-1e300]
    return weights


class _Sweeper:
    """The values during a stage, and which blocks need another sweep."""

    def __init__(self, packed: PackedMDP) -> None:
        self.packed = packed
        self.values = np.zeros(len(packed.order))  # in the order of the sweep
        self.stale = np.ones(len(packed.predecessors), bool)  # by block
        self.pending = np.zeros(len(packed.predecessors))  # by block: change not yet propagated
        self.scale = 0.0

    def sweep(self, weights: Array, negligible: float) -> int:
        """Sweep once, and count the backups."""
        packed = self.packed
        # A tuple's length is part of its type, so numba unrolls the loops over these two.
        actions, slots = (0,) * weights.shape[1], (0,) * packed.targets.shape[1]
        arrays = (
            packed.targets,
            packed.stencil_of,
            packed.predecessors,
            self.values,
            self.stale,
            self.pending,
        )
        backups, scale = _sweep(*arrays, weights, actions, slots, packed.block_size, negligible)
        self.scale = max(self.scale, scale)
        return backups

    def values_by_state(self) -> Array:
        by_state = np.empty_like(self.values)
        by_state[self.packed.order] = self.values
        return by_state


@lean_kernel
def _sweep(
    targets: Array,
    stencil_of: Array,
    predecessors: Array,
    values: Array,
    stale: Array,
    pending: Array,
    weights: Array,
    actions: tuple[int, ...],
    slots: tuple[int, ...],
    block_size: int,
    negligible: float,
) -> tuple[int, float]:
    backups, scale, width = 0, 0.0, len(slots)
    for block in range(len(stale)):
        if not stale[block]:
            continue
        stale[block] = False
        first, last = (
            np.uint64(block * block_size),
            np.uint64(min((block + 1) * block_size, len(values))),
        )
        largest = 0.0
        for s in range(first, last):
            value, stencil, best = values[s], stencil_of[s], -np.inf
            for a in range(len(actions)):
                change = weights[stencil, a, width + 1] + weights[stencil, a, width] * value
                for k in range(width):
                    change += weights[stencil, a, k] * (values[targets[s, k]] - value)
                best = change if change > best else best
            values[s] = value + best
            largest = abs(best) if abs(best) > largest else largest
        backups += min(block_size, len(values) - block * block_size)
        scale = max(scale, abs(values[first]))
        pending[block] += largest
        if pending[block] > negligible:
            pending[block] = 0.0
            stale[predecessors[block, 0] : predecessors[block, 1] + 1] = True
    return backups, scale
