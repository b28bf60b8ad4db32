"""The fewest moves in which any tour can visit k places: Held and Karp's (1970) bound, adapted.

Charge a *penalty* for each place that a tour skips, and call its moves plus its penalties its
*loss*. Join each skipped place to the start by an edge that costs the penalty. The tour is then a
spanning tree, so no tour loses less than the minimum spanning tree does. A tour that visits k of
the n places therefore has at least that loss, less n - k penalties, in moves. One tree thus bounds
the moves for every k.

*Lagrangian relaxation* tightens the bound, with two kinds of constraint that every tour obeys.

- Each place has degree 2, if a skip counts twice and stopping counts once; the start has degree 1.
- *Subtour elimination*: in a set of m places without the start, the edges within the set and
  (m - 1) / m for each skip add up to at most m - 1. Without this, a tree could reach a distant
  cluster for one penalty. Such sets are added as trees violate them (*relax and cut*).

Add a Lagrange multiplier times each constraint's excess to the loss; a set's multiplier is 0 or
more. That raises no tour's loss, but it does raise the minimum tree's. Any penalty and multipliers
give a true bound, and subgradient ascent looks for those that give a tight one.
"""

import math

import numpy as np

from agents.rational.tours.scoring import Terms, best_count
from gridcore.jit import Array, kernel, lean_kernel

MAX_ROUNDS, MIN_ROUNDS = 300, 20
MAX_SETS = 64
_MOMENTUM = 0.7  # the share of the last direction of ascent that the next one keeps
_FIRST_STEP, _LAST_STEP = 1.0, 0.02  # as fractions of Polyak's step size


def least_moves(distances: Array, known: Array, terms: Terms, work: int) -> Array:
    """For each k, a proven lower bound on the moves of a tour that visits k places.

    Args:
        distances: symmetric, whole numbers of moves; place 0 is the start.
        known: for each k, the moves of some such tour. They guide the search, and prove nothing.
        terms: the bound is made tightest for the k that is best on these terms.
        work: about how many edges may be looked at in all.
    """
    n = len(distances) - 1
    least = np.sort(distances[0]).astype(float)  # one of k places is the k-th nearest, or farther
    penalty = 2.0 * distances.max()  # at this, no place is worth skipping
    if terms.cost * penalty > terms.prize:
        penalty = terms.prize / terms.cost
    count = best_count(known, terms)
    is_limited = count != best_count(known, terms._replace(max_steps=math.inf))
    if is_limited:  # start from the moves that one more place costs there
        fewer, more = max(count - 3, 0), min(count + 3, n)
        penalty = min(penalty, (known[more] - known[fewer]) / (more - fewer))
    rounds = min(MAX_ROUNDS, max(MIN_ROUNDS, work // (n + 1) ** 2))
    _ascend(distances.astype(float), least, known, terms, float(penalty), is_limited, rounds)
    return least


@kernel
def _ascend(
    edges: Array,
    least: Array,
    known: Array,
    terms: Terms,
    penalty: float,
    is_limited: bool,
    rounds: int,
) -> None:
    """Raise `least` by subgradient ascent. If the step limit binds, the penalty is varied too.

    To the distances in `edges` it adds the multipliers of the sets that hold both ends. Loops
    stand in for numpy's functions, each of which would take about half a second to compile.
    """
    n = len(edges)
    excess, parent, order = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    edge_cost, members, largest = np.zeros(n), np.zeros(n, np.int64), 0.0
    multipliers, direction = np.zeros(n), np.zeros(n)
    sets, sizes = np.zeros((MAX_SETS, n), np.bool_), np.zeros(MAX_SETS, np.int64)
    set_multipliers, set_direction = np.zeros(MAX_SETS), np.zeros(MAX_SETS)
    skips, refund = np.zeros(n), 0.0  # what the sets add to each skip, and take from the loss
    penalty_direction, known_count = 0.0, best_count(known, terms)
    for done in range(rounds):
        for i in range(n):
            edge_cost[i] = skips[i] + penalty + 2 * multipliers[i]
        loss = _spanning_tree(edges, edge_cost, multipliers, excess, parent, order) - refund
        rounding = 1e-9 * (abs(loss) + refund + n * (penalty + largest + 1))
        target, skipped = np.inf, -1  # the start is its own parent too
        for k in range(n):
            least[k] = max(least[k], np.ceil(loss - penalty * (n - 1 - k) - rounding))
            target = min(target, known[k] + penalty * (n - 1 - k))
            skipped += parent[k] == k
        count = best_count(least, terms)
        if count == known_count and least[count] >= known[count]:
            break
        if is_limited:
            target = known[count] + penalty * (n - 1 - count)
            too_many = (skipped - (n - 1 - count)) / math.sqrt(n)
            penalty_direction = too_many + _MOMENTUM * penalty_direction
        _add_violated_sets(parent, order, sets, sizes)
        norm = penalty_direction**2
        for i in range(n):
            direction[i] = excess[i] + _MOMENTUM * direction[i]
            norm += direction[i] ** 2
        for s in range(MAX_SETS):
            if sizes[s] == 0:
                continue
            set_direction[s] = _set_excess(sets[s], sizes[s], parent) + _MOMENTUM * set_direction[s]
            if set_multipliers[s] == 0 and set_direction[s] <= 0:
                sizes[s], set_direction[s] = 0, 0.0
            norm += set_direction[s] ** 2
        if norm < 1e-9 or loss >= target:
            break
        step = _FIRST_STEP * (_LAST_STEP / _FIRST_STEP) ** (done / rounds) * (target - loss) / norm
        penalty = max(0.0, penalty + step * penalty_direction / math.sqrt(n))
        largest = 0.0
        for i in range(n):
            multipliers[i] += step * direction[i]
            largest = max(largest, abs(multipliers[i]))
        for s in range(MAX_SETS):
            if sizes[s] == 0:
                continue
            change, size = max(step * set_direction[s], -set_multipliers[s]), 0
            set_multipliers[s] += change
            refund += change * (sizes[s] - 1)
            for i in range(n):
                members[size] = i
                size += sets[s, i]
            for i in range(size):
                skips[members[i]] += change * (size - 1) / size
                for j in range(size):
                    edges[members[i], members[j]] += change


@lean_kernel
def _spanning_tree(
    edges: Array, edge_cost: Array, multipliers: Array, excess: Array, parent: Array, order: Array
) -> float:
    """Prim's algorithm, given the cost of each skip in `edge_cost`. Returns the loss.

    It writes each place's degree less that in a tour, its parent, and the places in the order in
    which they joined. A place that is its own parent is skipped.
    """
    n, loss, stop = len(edges), multipliers[0], 0
    for place in range(n):
        excess[place], parent[place], order[place] = -2 if place else -1, place, place
        loss -= 2 * multipliers[place]
        stop = place if multipliers[place] < multipliers[stop] else stop
    excess[stop] += 1
    loss += multipliers[stop]
    for joined in range(1, n):  # the tree holds order[:joined]
        newest, cheapest, lowest = np.uint32(order[joined - 1]), joined, np.inf
        for k in range(joined, n):
            i = np.uint32(order[k])  # unsigned, to spare numba's check for a negative index
            cost_via_newest = edges[newest, i] + multipliers[newest] + multipliers[i]
            if cost_via_newest < edge_cost[i]:
                edge_cost[i], parent[i] = cost_via_newest, newest
            if edge_cost[i] < lowest:
                cheapest, lowest = k, edge_cost[i]
        chosen = order[cheapest]
        order[cheapest], order[joined] = order[joined], chosen
        loss += lowest
        excess[chosen] += 1
        excess[parent[chosen]] += 1
    return loss


@kernel
def _add_violated_sets(parent: Array, order: Array, sets: Array, sizes: Array) -> None:
    """Put each subtree that hangs from a skipped place into a row of `sets` whose size is 0."""
    n, free = len(parent), 0
    root, counts = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for k in range(n):
        i = order[k]
        root[i] = i if parent[i] == i else root[parent[i]]
        counts[root[i]] += 1
    for place in range(1, n):
        while free < MAX_SETS and sizes[free]:
            free += 1
        if counts[place] > 1 and free < MAX_SETS:
            is_new = True
            for s in range(MAX_SETS):
                if sizes[s] == counts[place] and sets[s, place]:
                    differs = False
                    for i in range(n):
                        differs |= sets[s, i] != (root[i] == place)
                    is_new &= differs
            if is_new:
                sizes[free] = counts[place]
                for i in range(n):
                    sets[free, i] = root[i] == place


@lean_kernel
def _set_excess(members: Array, size: int, parent: Array) -> float:
    """By how much the tree violates a set's subtour elimination constraint."""
    total = 1.0 - size
    for i in range(len(members)):
        if members[i] and members[parent[i]]:
            total += (size - 1) / size if parent[i] == i else 1.0
    return total
