"""The tuned planner, `auto`: value iteration with four changes, none of them special to grids.

1. It sweeps in place, outward from the end, so that one sweep carries news all the way.
2. It skips each stretch of states whose successors have not changed.
3. A backup assumes that the state itself, and partly the successors that the sweep has yet to
   reach, will change as much as the state does, and solves for that change. Otherwise each chance
   to slip back would hold the news up by a sweep. (Modified incomplete LU does the same.)
4. It works on a `Layout`, which fits the processor's cache far better than the MDP does.

If that is slow, it sorts the states by value, the order in which news really travels, and trusts
the assumption less, down to Gauss-Seidel, which always converges. Where even that crawls, policy
iteration finishes the job.
"""

import numpy as np

from agents.planning.graph import Graph
from agents.planning.layout import LATER, OWN, REWARD, Layout, lay_out
from agents.planning.proof import EPSILON
from agents.planning.textbook import Estimates, modified_policy_iteration, policy_iteration
from gridcore.jit import Array, lean_kernel

ROUNDS = ((0.6, 400), (0.5, 800), (0.0, 2000))  # (trust, most sweeps)
THIN_ROUNDS = ((0.6, 150),)
THIN = 10  # states at each distance from the end, on average


def sweeping(graph: Graph, gamma: float, tol: float) -> Estimates:
    """Within a round it yields the sweeper, which gathers its values only if made an array."""
    n = graph.mdp.n_states
    cut_off = np.ones(n, bool)
    cut_off[graph.outward] = False
    order = np.concatenate([graph.outward, np.flatnonzero(cut_off).astype(np.uint32)])
    by_state = None
    # Long, thin passages are the worst case for sweeps, and the best for a direct solve.
    for trust, most_sweeps in THIN_ROUNDS if n < THIN * graph.depth else ROUNDS:
        layout = lay_out(graph.mdp, order)
        if layout is None:
            yield from modified_policy_iteration(graph, gamma, tol)
            return
        sweeper = _Sweeper(layout)
        if by_state is None:  # with nothing known, assume that all unswept successors will follow
            yield sweeper, sweeper.sweep(_weights(layout.laws, gamma, 1.0, most_later=1.0), -1.0)
        else:
            sweeper.values[:] = by_state[order]
        weights = _weights(layout.laws, gamma, trust, most_later=0.3)
        for sweeps_left in reversed(range(most_sweeps)):
            backups = sweeper.sweep(weights, _least_change(graph, gamma, tol, sweeper.scale))
            if not (sweeps_left and sweeper.stale.any()):
                break
            yield sweeper, backups
        by_state = np.asarray(sweeper)
        yield by_state, backups
        if not sweeper.stale.any():
            break
        order = order[np.argsort(-by_state[order], kind="stable")]
    yield from policy_iteration(graph, gamma, tol, guess=by_state)


def _least_change(graph: Graph, gamma: float, tol: float, scale: float) -> float:
    """A change that is not worth passing on, though it adds up over all the steps to come."""
    if gamma < 1:
        steps = 1 / (1 - gamma)
    else:
        cost = graph.cost_of_living
        steps = 1 + 2 * scale / cost if cost > 0 else 1e4
    return max(tol / (4 * steps), 2 * EPSILON * scale)


def _weights(laws: Array, gamma: float, trust: float, most_later: float) -> Array:
    """For each law and action, the change of V(s) as a linear form.

    Its terms are each successor's value less V(s), then V(s), then 1. An action that leads mostly
    to later states gets no trust, or it would blow their errors up.
    """
    own, later = laws[..., OWN], laws[..., LATER]
    following = own + trust * later * (later <= most_later * (1 - own) + 1e-12)
    slope = 1 - gamma * following
    chances, ends = laws[..., :OWN], 1 - own - laws[..., :OWN].sum(axis=-1)
    fade = 1 - gamma + gamma * np.where(ends > 1e-14, ends, 0)
    terms = np.concatenate([gamma * chances, -fade[..., None], laws[..., REWARD, None]], axis=-1)
    weights = terms / np.maximum(slope, 1e-14)[..., None]
    if gamma == 1:  # an action that gets nowhere is never the best
        weights[slope < 1e-14] = [0] * (terms.shape[-1] - 1) + [-1e300]
    return weights


class _Sweeper:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.values = np.zeros(len(layout.order))  # in the layout's order
        self.stale = np.ones(len(layout.readers), bool)  # by stretch
        self.drift = np.zeros(len(layout.readers))  # by stretch: change not yet passed on
        self.scale = 0.0

    def sweep(self, weights: Array, least: float) -> int:
        """Sweep once, and count the backups."""
        layout = self.layout
        # A tuple's length is part of its type, so numba unrolls the loops over these two.
        actions, slots = (0,) * weights.shape[1], (0,) * layout.targets.shape[1]
        arrays = layout.targets, layout.law_of, layout.readers, self.values, self.stale, self.drift
        backups, scale = _sweep(*arrays, weights, actions, slots, layout.stretch, least)
        self.scale = max(self.scale, scale)
        return backups

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        by_state = np.empty_like(self.values)
        by_state[self.layout.order] = self.values
        return by_state


@lean_kernel
def _sweep(
    targets: Array,
    law_of: Array,
    readers: Array,
    values: Array,
    stale: Array,
    drift: Array,
    weights: Array,
    actions: tuple[int, ...],
    slots: tuple[int, ...],
    stretch: int,
    least: float,
) -> tuple[int, float]:
    backups, scale, width = 0, 0.0, len(slots)
    for index in range(len(stale)):
        if not stale[index]:
            continue
        stale[index] = False
        first, last = np.uint64(index * stretch), np.uint64(min((index + 1) * stretch, len(values)))
        largest = 0.0
        for s in range(first, last):
            value, law, best = values[s], law_of[s], -np.inf
            for a in range(len(actions)):
                change = weights[law, a, width + 1] + weights[law, a, width] * value
                for k in range(width):
                    change += weights[law, a, k] * (values[targets[s, k]] - value)
                best = change if change > best else best
            values[s] = value + best
            largest = abs(best) if abs(best) > largest else largest
        backups += min(stretch, len(values) - index * stretch)
        scale = max(scale, abs(values[first]))
        drift[index] += largest
        if drift[index] > least:
            drift[index] = 0.0
            stale[readers[index, 0] : readers[index, 1] + 1] = True
    return backups, scale
