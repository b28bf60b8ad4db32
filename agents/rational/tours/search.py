"""Good prize-collecting tours, by local search and beam search. Nothing here proves a bound."""

import numpy as np

from agents.rational.tours.scoring import Terms, best_count
from gridcore.jit import Array, kernel, lean_kernel

MAX_BEAM_PLACES = 400
_BEAM_WIDTH, _BRANCHES = 100, 6


def good_tour(distances: Array, terms: Terms) -> tuple[Array, Array]:
    """A tour's places, from the start; and for each k, the moves of some tour of k places."""
    nearest = np.arange(len(distances))
    _sort_by_nearest_neighbour(distances, nearest)
    shorter = nearest.copy()
    _local_search(distances, shorter)
    tours = [shorter, nearest]
    choices = [_best_subsequence(distances, whole, terms) for whole in tours]
    choices += [whole[: best_count(_moves(distances, whole), terms) + 1] for whole in tours]
    known = np.minimum(*(_moves(distances, whole) for whole in tours))
    # Which places to leave out is the hard part, and a tour of them all says little about it.
    if len(choices[0]) < len(distances) <= MAX_BEAM_PLACES:
        order, moves = _beam_search(distances, np.argsort(distances, kind="stable"), terms)
        known = np.minimum(known, moves)
        choices = [_with_insertions(distances, choice, terms) for choice in (*choices, order)]
    for choice in choices:
        known[: len(choice)] = np.minimum(known[: len(choice)], _moves(distances, choice))
    return max(choices, key=lambda choice: score_of(distances, choice, terms)), known


def score_of(distances: Array, order: Array, terms: Terms) -> float:
    return float(terms.prize * (len(order) - 1) - terms.cost * _moves(distances, order)[-1])


def _moves(distances: Array, order: Array) -> Array:
    """The moves up to each place of a tour."""
    return np.concatenate([[0.0], np.cumsum(distances[order[:-1], order[1:]])])


@kernel
def _beam_search(distances: Array, by_distance: Array, terms: Terms) -> tuple[Array, Array]:
    """Extend the shortest tours of k places by one place. Returns the best, and the moves by k."""
    n = len(distances)
    shortest, width = np.zeros(n), 1
    shortest[1:] = np.inf
    lasts, parents = np.zeros((n, _BEAM_WIDTH), np.int64), np.zeros((n, _BEAM_WIDTH), np.int64)
    moves, hashes = np.zeros((n, _BEAM_WIDTH), np.int64), np.zeros((n, _BEAM_WIDTH), np.int64)
    visited, before = np.zeros((_BEAM_WIDTH, n), np.bool_), np.zeros((_BEAM_WIDTH, n), np.bool_)
    visited[0, 0] = True
    # A candidate is one integer, so that a sort puts the shortest first and equal ones together:
    # its moves, a hash of its places and its end, then its parent and its new place.
    candidates = np.zeros(_BEAM_WIDTH + 1, np.int64)
    for k in range(1, n):
        found = int(np.int64(0))  # for a literal 0, numba would compile `_keep` twice
        for tour in range(width):
            last, branches = lasts[k - 1, tour], n if k == 1 else _BRANCHES
            for i in range(n):
                place = by_distance[last, i]
                if branches == 0:
                    break
                if not visited[tour, place]:
                    length = min(moves[k - 1, tour] + distances[last, place], 2**26)
                    key = hashes[k - 1, tour] ^ _hash(place + n)
                    found = _keep(candidates, found, length << 36 | key << 16 | tour << 9 | place)
                    branches -= 1
        visited, before, width = before, visited, found
        for new in range(width):
            tour, place = candidates[new] >> 9 & 127, candidates[new] & 511
            for i in range(n):
                visited[new, i] = before[tour, i] or i == place
            moves[k, new] = moves[k - 1, tour] + distances[lasts[k - 1, tour], place]
            hashes[k, new] = hashes[k - 1, tour] ^ _hash(place)
            lasts[k, new], parents[k, new] = place, tour
        shortest[k] = moves[k, 0]
        if shortest[k] > 2 * terms.max_steps:
            break
    order, tour = np.zeros(best_count(shortest, terms) + 1, np.int64), 0
    for k in range(len(order) - 1, 0, -1):
        order[k], tour = lasts[k, tour], parents[k, tour]
    return order, shortest


@lean_kernel
def _keep(candidates: Array, found: int, new: int) -> int:
    """Insert into the sorted candidates, one of each kind, and return how many there are now.

    numba's own sort would take seconds to compile.
    """
    at, span = 0, found
    while span:  # a binary search for the first of a later kind
        half = span >> 1
        is_passed = candidates[at + half] >> 16 <= new >> 16
        at, span = (at + half + 1, span - half - 1) if is_passed else (at, half)
    if at > 0 and candidates[at - 1] >> 16 == new >> 16:
        candidates[at - 1] = min(candidates[at - 1], new)
        return found
    for k in range(found, at, -1):
        candidates[np.uint32(k)] = candidates[np.uint32(k - 1)]
    candidates[at] = new
    return min(found + 1, _BEAM_WIDTH)


@lean_kernel
def _hash(number: int) -> int:
    """Twenty well-mixed bits."""
    mixed = (number + 1) * 1103515245 % 2**31
    return (mixed ^ mixed >> 13) * 1664525 >> 11 & 2**20 - 1


@kernel
def _with_insertions(distances: Array, tour: Array, terms: Terms) -> Array:
    """Shorten the tour, and insert the place of the least detour for as long as that pays."""
    n, size = len(distances), len(tour)
    order, taken = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for k in range(size):
        order[k], taken[tour[k]] = tour[k], 1
    while True:
        _local_search(distances, order[:size])
        moves, detour, chosen, after = 0, np.inf, 0, 0
        for k in range(size):
            edge = _edge(distances, order[:size], k, k + 1)
            moves += edge
            for place in range(n):
                onward = distances[place, order[k + 1]] if k + 1 < size else 0
                if not taken[place] and distances[order[k], place] + onward - edge < detour:
                    detour, chosen, after = distances[order[k], place] + onward - edge, place, k
        fits = moves + detour + terms.pause * size <= terms.max_steps
        if size == n or not (fits and terms.cost * detour < terms.prize):
            return order[:size]
        for k in range(size, after + 1, -1):
            order[k] = order[k - 1]
        order[after + 1], taken[chosen], size = chosen, 1, size + 1


@lean_kernel
def _sort_by_nearest_neighbour(distances: Array, order: Array) -> None:
    for k in range(1, len(order)):
        for j in range(k + 1, len(order)):
            if distances[order[k - 1], order[j]] < distances[order[k - 1], order[k]]:
                order[k], order[j] = order[j], order[k]


@lean_kernel
def _edge(distances: Array, order: Array, i: int, j: int) -> int:
    """The moves between two entries of `order`. Its end is open, so what lies past it is free."""
    return distances[order[i], order[j]] if j < len(order) else 0


@lean_kernel
def _reverse(order: Array, first: int, last: int) -> None:
    while first < last:
        order[first], order[last] = order[last], order[first]
        first, last = first + 1, last - 1


@lean_kernel
def _local_search(d: Array, order: Array) -> None:
    """Local search: reverse a segment (2-opt) or swap two adjacent ones (or-opt) to save moves."""
    n, improved = len(order), True
    span = n if n <= 100 else 3  # on a long tour, one of the two segments is this short
    while improved:
        improved = False
        for i in range(1, n):
            for k in range(i + 1, n):
                outer = _edge(d, order, i - 1, i) + _edge(d, order, k, k + 1)
                if _edge(d, order, i - 1, k) + _edge(d, order, i, k + 1) < outer:
                    _reverse(order, i, k)
                    improved = True
                    continue
                j = i  # the segments are i..j and j + 1..k
                while j < k:
                    ends = _edge(d, order, i - 1, j + 1) + _edge(d, order, j, k + 1)
                    if ends + _edge(d, order, k, i) < outer + _edge(d, order, j, j + 1):
                        _reverse(order, i, j)
                        _reverse(order, j + 1, k)
                        _reverse(order, i, k)
                        improved = True
                        break
                    j = j + 1 if j - i + 1 < span else max(j + 1, k - span)


@kernel
def _best_subsequence(distances: Array, order: Array, terms: Terms) -> Array:
    """Skip the places of `order` that are not worth the trip, or that there is no time for."""
    n = len(order)
    scores, steps, before = np.zeros(n), np.zeros(n), np.zeros(n, np.int64)
    last = 0
    for i in range(1, n):
        scores[i] = -np.inf
        for j in range(i):
            moves = distances[order[j], order[i]]
            score = scores[j] + terms.prize - terms.cost * moves
            if score > scores[i] and steps[j] + moves + terms.pause <= terms.max_steps:
                scores[i], steps[i], before[i] = score, steps[j] + moves + terms.pause, j
        last = i if scores[i] > scores[last] else last
    kept, first = np.zeros(n, np.int64), n - 1
    while last > 0:
        kept[first], first, last = order[last], first - 1, before[last]
    return kept[first:]
