"""Tours of a grid from short breadth-first searches, for rooms of any size and wheels that slip.

The functions take fenced cells (see `gridcore.maps.cells.fenced`), in which the places to visit are
`DIRT`, and the index of the start. A *leg* leads from the start or a place to the next place.
"""

import numpy as np

from agents.rational.tours.scoring import Terms
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.maps.cells import DIRT, FREE, WALL, strides

MAX_SLIP_WORK = 10**5  # cells in all the neighbourhoods; but each has at least a place's neighbours
_SWEEPS = 12


def places_of(cells: Array, start: int) -> Array:
    """The start, and then each dirty cell."""
    return np.concatenate([[start], np.flatnonzero(cells == DIRT)])


def distances_between(cells: Array, width: int, places: Array) -> Array:
    """The fewest moves from each place to each."""
    distances = np.empty((len(places), len(places)), np.int32)
    _measure(cells, width, places, distances, *_scratch(cells))
    return distances


@lean_kernel
def _measure(
    cells: Array, width: int, places: Array, distances: Array, depth: Array, queue: Array
) -> None:
    for i in range(len(places)):
        found = _search(cells, width, places[i], depth, queue, len(cells), len(cells))
        for j in range(len(places)):
            distances[i, j] = depth[places[j]]
        _forget(depth, queue, found)


def neighbour_bound(cells: Array, width: int, start: int) -> Array:
    """For each k, a lower bound on the moves of a tour of k places, in about linear time.

    Give half of each leg to either end. A tour enters and leaves each place but its last, by legs
    no shorter than the distances to that place's two nearest neighbours, the start among them.
    Also, one of the k places is the k-th nearest to the start, or farther.
    """
    depth, queue = _scratch(cells)
    reached = queue[: _search(cells, width, start, depth, queue, len(cells), len(cells))]
    places = reached[cells[reached] == DIRT].astype(np.int64)
    if not len(places):
        return np.zeros(1)
    from_start, depth[reached] = depth[places], -1
    nearest, second = from_start.copy(), from_start.copy()
    _nearest_two(cells, width, places, nearest, second, depth, queue)
    passed = np.concatenate([[0], np.cumsum(np.sort(nearest + second)[:-1])])
    halves = from_start[0] + passed + nearest.min()
    return np.concatenate([[0], np.maximum(np.ceil(halves / 2), from_start)])


@lean_kernel
def _nearest_two(
    cells: Array, width: int, places: Array, near: Array, far: Array, depth: Array, queue: Array
) -> None:
    """Lower each place's distance from the start to bounds on those to its two neighbours."""
    reach = 64 * len(cells) // len(places)
    for i in range(len(places)):
        found = _search(cells, width, places[i], depth, queue, reach, int(np.int64(2)))
        first = second = depth[queue[found - 1]]  # no place that the search missed is any nearer
        for k in range(1, found):
            if cells[queue[k]] == DIRT:
                moves = depth[queue[k]]
                first, second = min(first, moves), min(second, max(first, moves))
        near[i], far[i] = min(first, near[i]), min(second, max(first, far[i]))
        _forget(depth, queue, found)


@kernel
def greedy_score(cells: Array, width: int, start: int, terms: Terms) -> float:
    """The score of always going to the nearest place, and stopping at the best moment."""
    depth, queue = np.full(len(cells), -1, np.int32), np.empty(len(cells), np.int32)
    cells, here, moves, best = cells.copy(), start, 0, 0.0
    for count in range(1, np.count_nonzero(cells == DIRT) + 1):
        if cells[here] != DIRT:
            found = _search(cells, width, here, depth, queue, len(cells), 1)
            for cell in queue[:found][::-1]:
                here = cell if cells[cell] == DIRT else here
            moves += depth[here]
            _forget(depth, queue, found)
        cells[here] = FREE
        if moves + terms.pause * count > terms.max_steps:
            break
        best = max(best, terms.prize * count - terms.cost * moves)
    return best


def slip_bound(
    cells: Array, width: int, start: int, directions: Array, least: Array, share: float
) -> Array:
    """A curve f such that the expected number of tries to move is at least the expected f(k).

    Here k is the number of places that the agent visits, whatever its policy. `directions[a, d]` is
    the probability that the move a goes in the direction d, `least[k]` bounds the length of a tour
    of k places from below, and `share` is from 0 to 1.

    Proof. For a leg from place i, let d(c) be the distance from i to the cell c. Take any function
    W that is -share × d at the other places, and elsewhere at most 1 plus the expected W after any
    move. Then the tries so far plus W are a submartingale, so that by optional stopping the leg's
    expected tries are at least W(i) plus share × its expected length. The last leg may end
    anywhere, which takes at most the largest W off the sum. The lengths add up to `least[k]` or
    more, and the W(i) to at least the start's and the k smallest. W = -share × d has the property,
    and each backup of value iteration keeps it, so a few backups near i are enough.
    """
    places = places_of(cells, start)
    reach = max(5, min(MAX_SLIP_WORK, 20 * len(cells)) // len(places))
    legs, largest = _leg_values(cells, width, places, directions, share, reach, _scratch(cells))
    legs[1:].sort()
    return share * least + np.cumsum(legs) - largest


@kernel
def _leg_values(
    cells: Array,
    width: int,
    places: Array,
    directions: Array,
    share: float,
    reach: int,
    scratch: tuple[Array, Array],
) -> tuple[Array, float]:
    """W(i) for each place, and the largest W of all."""
    depth, queue = scratch
    values, legs, largest = np.zeros(len(cells)), np.empty(len(places)), 0.0
    after = np.empty(4)
    for i, place in enumerate(places):
        found = _search(cells, width, place, depth, queue, reach, 8)
        for cell in queue[:found]:
            values[cell] = -share * depth[cell]
        for _ in range(min(_SWEEPS, reach // 2)):
            for cell in queue[:found][::-1]:
                if cells[cell] == DIRT and (cell != place or i == 0):
                    continue
                for d, stride in enumerate(strides(width)):
                    if cells[cell + stride] == WALL:
                        after[d] = values[cell]
                    elif depth[cell + stride] < 0:
                        after[d] = -share * (depth[cell] + 1)
                    else:
                        after[d] = values[cell + stride]
                lowest = np.inf
                for a in range(len(directions)):
                    expected = 0.0
                    for d in range(4):
                        expected += directions[a, d] * after[d]
                    lowest = min(lowest, expected)
                values[cell] = 1 + lowest
                largest = max(largest, values[cell])
        legs[i] = values[place]
        _forget(depth, queue, found)
    return legs, largest


def _scratch(cells: Array) -> tuple[Array, Array]:
    return np.full(len(cells), -1, np.int32), np.empty(len(cells), np.int32)


@lean_kernel
def _search(
    cells: Array, width: int, source: int, depth: Array, queue: Array, reach: int, wanted: int
) -> int:
    """List cells in `queue`, nearest first, until there are `reach` or `wanted` others are dirty.

    Returns how many there are. Their distances are in `depth`, which is -1 everywhere else.
    """
    queue[0], depth[source] = source, 0
    head, tail = 0, 1
    while head < tail < reach and wanted > 0:
        for stride in strides(width):
            cell = queue[head] + stride
            if cells[cell] != WALL and depth[cell] < 0:
                queue[tail], depth[cell] = cell, depth[queue[head]] + 1
                tail, wanted = tail + 1, wanted - (cells[cell] == DIRT)
        head += 1
    return tail


@lean_kernel
def _forget(depth: Array, queue: Array, found: int) -> None:
    for k in range(found):
        depth[queue[k]] = -1
