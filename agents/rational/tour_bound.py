"""A score that no prize-collecting tour can pass: Held and Karp's (1970) bound, adapted.

Count a tour's *loss*: the cost of its moves and the prizes that it leaves. Join each place that it
skips to the start by a link that costs the prize. The tour is then a spanning tree, so no tour
loses less than the cheapest such tree does.

A tour also enters and leaves each place once (a skip does both; the start is only left; the last
place is left by stopping). So a *toll* for each use of a place, less twice the toll, changes no
tour's loss, but it does change the cheapest tree. Any tolls give a true bound; good ones give a
tight one. A *rent* for each step, less the rent on `max_steps`, does the same for the step limit.
"""

import math

import numpy as np

from gridcore.jit import Array, kernel


def upper_bound(distances: Array, prize: float, cost: float, max_steps: int, known: float) -> float:
    """`known` is the score of some tour, which guides the search for tolls."""
    n = len(distances) - 1
    rounds = min(150, max(20, 10**8 // n**2))

    def with_rent(rent: float) -> float:
        gross = (prize - rent) * n + rent * max_steps
        return gross - _least_loss(distances, prize - rent, cost + rent, gross - known, rounds)

    best = with_rent(0.0)
    if best > known and known + cost * max_steps < (prize + cost) * n:  # time may be short
        from scipy.optimize import minimize_scalar

        options = {"maxiter": 10}
        best = min(best, minimize_scalar(with_rent, bounds=(0, prize), options=options).fun)
    best += 1e-9 * (prize + cost) * (n + max_steps)  # far more than rounding can have taken
    whole = prize.is_integer() and cost.is_integer()
    return float(math.floor(best) if whole else best)


@kernel
def _least_loss(distances: Array, prize: float, cost: float, target: float, rounds: int) -> float:
    """Subgradient ascent: the toll rises where the tree uses a place more than a tour can."""
    n = len(distances)
    tolls, best, pace, stalls = np.zeros(n), 0.0, 1.0, 0
    for _ in range(rounds):
        loss, excess = _cheapest_tree(distances, prize, cost, tolls)
        stalls = 0 if loss > best else stalls + 1
        best, spread = max(best, loss), 0
        if stalls > rounds // 25:
            pace, stalls = pace / 2, 0
        for i in range(n):
            spread += excess[i] ** 2
        if spread == 0 or best >= target:
            break
        for i in range(n):
            tolls[i] += pace * (target - loss) / spread * excess[i]
    return best


@kernel
def _cheapest_tree(
    distances: Array, prize: float, cost: float, tolls: Array
) -> tuple[float, Array]:
    """Prim's algorithm. Returns the loss, and each place's uses beyond those of a tour."""
    n = len(distances)
    excess, outside = np.full(n, -2), np.arange(n)
    price, partner = np.empty(n), np.arange(n)  # a place that is its own partner is skipped
    excess[0], loss, stop = -1, tolls[0], 0
    for i in range(n):
        price[i] = prize + 2 * tolls[i]
        loss -= 2 * tolls[i]
        stop = i if tolls[i] < tolls[stop] else stop
    excess[stop] += 1
    loss += tolls[stop]
    for joined in range(1, n):  # the tree holds outside[:joined]
        newest, cheapest = outside[joined - 1], joined
        for k in range(joined, n):
            i = outside[k]
            link = cost * distances[newest, i] + tolls[newest] + tolls[i]
            if link < price[i]:
                price[i], partner[i] = link, newest
            cheapest = k if price[i] < price[outside[cheapest]] else cheapest
        i = outside[cheapest]
        outside[cheapest], outside[joined] = outside[joined], i
        loss += price[i]
        excess[i] += 1
        excess[partner[i]] += 1
    return loss, excess
