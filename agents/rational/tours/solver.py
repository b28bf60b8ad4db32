"""The best that an agent can do if it sees all the dirt: a prize-collecting tour.

Place 0 is the start, and every other place holds a prize. A move takes a step and has a cost;
collecting takes a step too. The tour can leave prizes, end anywhere, and last `max_steps`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from agents.rational.tours.bound import least_moves
from agents.rational.tours.scoring import Terms, best_count, best_score
from agents.rational.tours.search import good_tour, score_of
from gridcore import checks
from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.jit import Array, kernel

MAX_EXACT = 13  # prizes; the time doubles with each
MAX_WORK = 10**8  # edges that the bound on a longer tour looks at
_UNREACHED = 2**40  # more moves than any tour of MAX_EXACT prizes can have


@dataclass(frozen=True)
class Tour:
    """A tour, its score, and how far from optimal it can be.

    Attributes:
        places: where to collect, in order.
        score: the prizes less the cost of the moves.
        bound: no tour scores more. If it equals `score`, this tour is optimal.
    """

    places: list[int]
    score: float
    bound: float


def best_tour(distances: ArrayLike, prize: float, cost: float, max_steps: int) -> Tour:
    """The optimal tour of up to 13 prizes; with more, a good tour and an upper bound.

    Place 0 is the start, and every other place holds a prize. A tour may end anywhere.

    Args:
        distances: `distances[i, j]` is the fewest moves from place i to place j. With more than
            13 prizes, it must equal `distances[j, i]`.
        prize: the reward for each collection.
        cost: what each move costs, 0 or more.
        max_steps: the most moves and collections in all.

    Returns:
        The tour, its score, and a proven bound on the score of any other.

    Raises:
        InputError: if an argument is not valid, or the distances are not those of shortest paths.
    """
    distances = _checked_distances(distances)
    prize, cost = checks.number("prize", prize), checks.number("cost", cost)
    if cost < 0:
        raise InputError(f"cost must be 0 or more, not {cost}")
    return unchecked_tour(distances, prize, cost, checks.integer("max_steps", max_steps))


def unchecked_tour(distances: Array, prize: float, cost: float, max_steps: int) -> Tour:
    """`best_tour`, for arguments that are known to be valid."""
    terms = Terms(float(prize), float(cost), float(min(max_steps, _UNREACHED - 1)))
    if len(distances) - 1 <= MAX_EXACT:
        order, least = _held_karp(distances, terms)
    else:
        order, known = good_tour(distances, terms)
        least = least_moves(distances, known, terms, MAX_WORK) if prize > 0 else known
    return Tour(order[1:].tolist(), score_of(distances, order, terms), best_score(least, terms))


def fewest_moves(distances: Array, terms: Terms, work: int = MAX_WORK) -> Array:
    """For each k, a number of moves without which no tour visits k places.

    It is exact for up to `MAX_EXACT` places, and otherwise tightest for the k that is best on
    these terms. `distances` must be valid for `best_tour`, and are not checked.
    """
    if len(distances) - 1 <= MAX_EXACT:
        return _held_karp(distances, terms)[1]
    return least_moves(distances, good_tour(distances, terms)[1], terms, work)


def _checked_distances(given: ArrayLike) -> Array:
    distances = numbers("distances", given, np.int32, copy=True)
    if distances.ndim != 2 or not 0 < distances.shape[0] == distances.shape[1]:
        raise InputError(f"distances must be a square matrix, not of the shape {distances.shape}")
    if distances.min() < 0 or distances.diagonal().any():
        raise InputError("distances must be 0 or more, and 0 from each place to itself")
    if len(distances) - 1 > MAX_EXACT and not np.array_equal(distances, distances.T):
        raise InputError(f"with more than {MAX_EXACT} prizes, distances must be symmetric")
    first, via = _triangle_violation(distances)
    if first >= 0:
        raise InputError(
            f"distances must be the fewest moves, but from place {first} a way through place {via} "
            "is shorter than a direct one"
        )
    return distances


@kernel
def _triangle_violation(d: Array) -> tuple[int, int]:
    """Some i and k with d[i, k] + d[k, j] < d[i, j] for some j, or (-1, -1).

    If a shortest way from i to k has a stop between them, the inequality for (i, k) follows from
    those for its two shorter legs. On a grid that leaves a few k to check for each i.
    """
    n = len(d)
    unchecked = np.empty(n, np.int64)
    for i in range(n):
        for j in range(n):
            unchecked[j] = _UNREACHED if j == i else d[i, j]
        for _ in range(n):
            k = unchecked.argmin()  # the nearest place implies the most
            if unchecked[k] == _UNREACHED:
                break
            leg, shorter = np.int64(d[i, k]), False
            for j in range(n):
                shorter |= leg + d[k, j] < d[i, j]
                implied = (leg + d[k, j] == d[i, j]) & (leg > 0) & (d[k, j] > 0)
                unchecked[j] = _UNREACHED if implied else unchecked[j]
            if shorter:
                return i, int(k)
            unchecked[k] = _UNREACHED
    return -1, -1


@kernel
def _held_karp(distances: Array, terms: Terms) -> tuple[Array, Array]:
    """Dynamic programming on the fewest moves that visit each set of places and end at each.

    Returns the best tour, and the fewest moves for each number of places.
    """
    n = len(distances)
    moves = np.full((1 << (n - 1), n), _UNREACHED)  # bit k of a set stands for place k + 1
    moves[0, 0] = 0
    least, sets, lasts = np.full(n, np.inf), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for visited in range(len(moves)):
        count = 0
        for k in range(n - 1):
            count += visited >> k & 1
        for last in range(n):
            so_far = moves[visited, last]
            if so_far == _UNREACHED:
                continue
            if so_far < least[count]:
                least[count], sets[count], lasts[count] = so_far, visited, last
            for place in range(1, n):
                more = visited | 1 << (place - 1)
                if more != visited:
                    moves[more, place] = min(moves[more, place], so_far + distances[last, place])
    count = best_count(least, terms)
    best_set, best_last = sets[count], lasts[count]
    order = np.zeros(count + 1, np.int64)
    for k in range(count, 0, -1):  # trace the path back
        order[k], so_far = best_last, moves[best_set, best_last]
        best_set, best_last = best_set ^ 1 << (best_last - 1), 0
        while moves[best_set, best_last] + distances[best_last, order[k]] != so_far:
            best_last += 1
    return order, least
