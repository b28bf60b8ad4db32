"""State elimination: Gaussian elimination on a Markov chain, with no subtraction.

To eliminate a state, each of its predecessors is given its transitions. Its pivot, one less the
probability of its self-loop, is found as the sum of its other probabilities (Grassmann, Taksar and
Heyman, 1985). Nothing cancels, so the result is accurate however long the episodes last.

States go in order of their *Markowitz count*, predecessors times successors, which bounds the
transitions that their elimination adds. Acyclic chains, paths and trees thus take linear time.
"""

from typing import NamedTuple

import numpy as np

from agents.planning.linear_algebra.sparse_rows import Rows
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.models.graph import outcomes_of


class Factors(NamedTuple):
    """What is left of a chain. The states that were not eliminated are its *core*."""

    order: Array  # the eliminated states, in turn
    pivots: Array  # by state: the probability of leaving it
    starts: Array  # by state: where its successors begin, as they were when it was eliminated
    lengths: Array
    successors: Array
    probabilities: Array  # given that the state is left
    source_starts: Array  # by turn: where the state's predecessors begin
    sources: Array
    source_probabilities: Array


def eliminate(
    transitions: Rows, rows: Array, gamma: float, largest_count: int, most_work: int
) -> Factors:
    """Eliminate states, up to a Markowitz count and a total of operations.

    State s of the chain has the transitions in `rows[s]`.
    """
    return _eliminate(_chain_of(transitions, rows, gamma), largest_count, most_work)


@kernel
def substitute_forwards(factors: Factors, values: Array) -> None:
    """In place, add the reward of each eliminated state to its predecessors'."""
    order, pivots, _, _, _, _, source_starts, sources, probabilities = factors
    for turn, state in enumerate(order):
        values[state] /= pivots[state]
        for k in outcomes_of(source_starts, turn):
            values[sources[k]] += probabilities[k] * values[state]


@kernel
def substitute_backwards(factors: Factors, values: Array) -> None:
    """In place, given the core's values, find those of the eliminated states."""
    order, _, starts, lengths, successors, probabilities, _, _, _ = factors
    for state in order[::-1]:
        for k in range(starts[state], starts[state] + lengths[state]):
            values[state] += probabilities[k] * values[successors[k]]


class _Chain(NamedTuple):
    """A Markov chain without its self-loops, in a form that can gain transitions.

    A state's successors lie together, and move to the end of the arrays when they need room. Its
    predecessors are a linked list, from which eliminated ones are never removed.
    """

    ending: Array  # by state: the probability that the episode ends
    starts: Array  # by state: where its successors begin
    lengths: Array
    room: Array  # by state: how many successors fit there; -1 once it is eliminated
    successors: Array
    probabilities: Array
    n_predecessors: Array
    first_link: Array  # by state
    next_link: Array  # by link; -1 after the last
    linked: Array  # by link: the predecessor
    slot: Array  # by state: its place among the successors in hand, or -1


@kernel
def _chain_of(transitions: Rows, rows: Array, gamma: float) -> _Chain:
    offsets, outcomes, outcome_probabilities = transitions
    n, size = len(rows), 16
    for row in rows:
        size += offsets[row + 1] - offsets[row]
    chain = _Chain(
        ending=np.full(n, 1 - gamma),
        starts=np.empty(n, np.int64),
        lengths=np.zeros(n, np.int32),
        room=np.empty(n, np.int32),
        successors=np.empty(size, np.int32),
        probabilities=np.empty(size),
        n_predecessors=np.zeros(n, np.int32),
        first_link=np.full(n, -1, np.int32),
        next_link=np.empty(size, np.int32),
        linked=np.empty(size, np.int32),
        slot=np.full(n, -1, np.int32),
    )
    used = 0
    for state in range(n):
        chain.starts[state] = used
        for k in outcomes_of(offsets, rows[state]):
            after, probability = int(outcomes[k]), gamma * outcome_probabilities[k]
            if after == n:
                chain.ending[state] += probability
            elif chain.slot[after] >= chain.starts[state]:
                chain.probabilities[chain.slot[after]] += probability
            elif after != state:
                chain.slot[after] = used
                _add_transition(chain, state, after, probability, used, used)
                used += 1
        chain.lengths[state] = chain.room[state] = used - chain.starts[state]
    chain.slot[:] = -1
    return chain


class _Turns(NamedTuple):
    """The states that have been eliminated, and those that are next."""

    order: Array
    pivots: Array
    source_starts: Array
    chosen: Array  # by state: whether it is eliminated, or on the stack
    stack: Array
    merged_into: Array  # by slot: the last entry of `sources` that had that successor already


class _Tally(NamedTuple):
    """How far elimination has got."""

    height: int  # of the stack
    turn: int
    work: int
    used: int  # places among the successors
    n_links: int


@kernel
def _eliminate(chain: _Chain, largest_count: int, most_work: int) -> Factors:
    n, size = len(chain.starts), len(chain.successors)
    order, pivots, source_starts = np.empty(n, np.int32), np.empty(n), np.zeros(n + 1, np.int64)
    chosen, stack = np.zeros(n, np.bool_), np.empty(n + 1, np.int32)
    turns = _Turns(order, pivots, source_starts, chosen, stack, np.full(n, -1, np.int64))
    sources, weights = np.empty(size, np.int32), np.empty(size)
    used = chain.starts[n - 1] + chain.lengths[n - 1]
    tally, count, remaining = _Tally(0, 0, 0, used, used), 0, np.arange(n).astype(np.int32)
    while len(remaining) and count <= largest_count:
        if tally.work + count * len(remaining) > most_work:
            break
        done = 0
        while True:
            tally, done, needed = _eliminate_up_to(
                count, most_work, chain, turns, sources, weights, remaining, done, tally
            )
            if not tally.height:
                break
            last = source_starts[tally.turn] + chain.n_predecessors[stack[tally.height - 1]]
            sources, weights = _grown(sources, last), _grown(weights, last)
            chain = _with_room(chain, tally.used + 2 * needed, tally.n_links + needed)
        before, remaining = len(remaining), remaining[: _drop_chosen(remaining, chosen)]
        if len(remaining) > 0.9 * before:  # this count has little more to give
            count += 1 + count // 2
    for state in remaining:
        row = chain.probabilities[chain.starts[state] : chain.starts[state] + chain.lengths[state]]
        pivots[state] = chain.ending[state] + row.sum()
        row /= pivots[state]
    rows = (chain.starts, chain.lengths, chain.successors, chain.probabilities)
    return Factors(order[: tally.turn], pivots, *rows, source_starts, sources, weights)


@lean_kernel
def _eliminate_up_to(
    count: int,
    most_work: int,
    chain: _Chain,
    turns: _Turns,
    sources: Array,
    weights: Array,
    candidates: Array,
    done: int,
    tally: _Tally,
) -> tuple[_Tally, int, int]:
    """Eliminate each candidate, after the first `done`, whose Markowitz count is within `count`.

    It cannot make room, so it stops with states on the stack if it needs more. Returns the tally,
    the candidates done, and the successors that the next state's predecessors need room for.
    """
    height, turn, work, used, n_links = tally
    needed = 0
    while height or (done < len(candidates) and work <= most_work):
        if not height:
            state, done = candidates[done], done + 1
            own_count = np.int64(chain.n_predecessors[state]) * chain.lengths[state]
            if turns.chosen[state] or own_count > count:
                continue
            turns.stack[0], turns.chosen[state], height = state, True, 1
        state, first = turns.stack[height - 1], turns.source_starts[turn]
        last = first + chain.n_predecessors[state]
        if last > len(sources):
            break
        needed = _list_predecessors(chain, state, sources, first)
        if used + 2 * needed > len(chain.successors) or n_links + needed > len(chain.linked):
            break
        pivot = turns.pivots[state] = _normalize(chain, state)
        used, n_links = _bypass(
            chain, state, pivot, sources, weights, first, last, turns.merged_into, used, n_links
        )
        height = _push_path_ends(chain, turns, state, sources, first, last, height - 1)
        turns.order[turn], turns.source_starts[turn + 1] = state, last
        turn, work = turn + 1, work + needed
    return _Tally(height, turn, work, used, n_links), done, needed


@lean_kernel
def _drop_chosen(states: Array, chosen: Array) -> int:
    """Move the states that are not chosen to the front, and count them."""
    kept = 0
    for state in states:
        if not chosen[state]:
            states[kept] = state
            kept += 1
    return kept


@lean_kernel
def _add_transition(
    chain: _Chain, source: int, after: int, probability: float, place: int, link: int
) -> None:
    chain.successors[place], chain.probabilities[place] = after, probability
    chain.next_link[link], chain.linked[link] = chain.first_link[after], source
    chain.first_link[after] = link
    chain.n_predecessors[after] += 1


@lean_kernel
def _list_predecessors(chain: _Chain, state: int, sources: Array, entry: int) -> int:
    """Put them in `sources`, from `entry` on. Returns the most successors that they will have."""
    link, needed = chain.first_link[state], 0
    while link >= 0:
        source = chain.linked[link]
        if chain.room[source] >= 0:
            sources[entry] = source
            needed += chain.lengths[source] + chain.lengths[state]
            entry += 1
        link = chain.next_link[link]
    return needed


@lean_kernel
def _normalize(chain: _Chain, state: int) -> float:
    """Divide a state's probabilities by its pivot, the probability of leaving it; return that."""
    start, pivot = chain.starts[state], chain.ending[state]
    for k in range(start, start + chain.lengths[state]):
        pivot += chain.probabilities[k]
    for k in range(start, start + chain.lengths[state]):
        chain.probabilities[k] /= pivot
    return float(pivot)


@lean_kernel
def _bypass(
    chain: _Chain,
    state: int,
    pivot: float,
    sources: Array,
    weights: Array,
    first: int,
    last: int,
    merged_into: Array,
    used: int,
    n_links: int,
) -> tuple[int, int]:
    """Give the transitions of `state` to its predecessors, `sources[first:last]`.

    Their probabilities of entering it go in `weights`. Returns the new `used` and `n_links`.
    """
    successors, probabilities, slot = chain.successors, chain.probabilities, chain.slot
    start, length = chain.starts[state], chain.lengths[state]
    for k in range(length):
        slot[successors[start + k]] = k
        chain.n_predecessors[successors[start + k]] -= 1
    for entry in range(first, last):
        source = sources[entry]
        begin, end = chain.starts[source], chain.starts[source] + chain.lengths[source] - 1
        place = begin
        while successors[place] != state:
            place += 1
        weight = weights[entry] = probabilities[place]
        successors[place], probabilities[place] = successors[end], probabilities[end]
        chain.ending[source] += weight * (chain.ending[state] / pivot)
        if slot[source] >= 0:  # a self-loop is left out
            merged_into[slot[source]] = entry
        missing = length - (slot[source] >= 0)
        for k in range(begin, end):  # the successors that the two states share
            place = slot[successors[k]]
            if place >= 0:
                probabilities[k] += weight * probabilities[start + place]
                merged_into[place] = entry
                missing -= 1
        if end - begin + missing > chain.room[source]:  # the row moves, and gets room to double
            for k in range(begin, end):
                successors[used + k - begin] = successors[k]
                probabilities[used + k - begin] = probabilities[k]
            chain.room[source] = 2 * (end - begin + missing)
            begin, end = used, used + end - begin
            used += chain.room[source]
        for k in range(length if missing else 0):
            if merged_into[k] != entry:
                probability = weight * probabilities[start + k]
                _add_transition(chain, source, successors[start + k], probability, end, n_links)
                n_links, end = n_links + 1, end + 1
        chain.starts[source], chain.lengths[source] = begin, end - begin
    for k in range(start, start + length):
        slot[successors[k]] = -1
    chain.room[state] = -1
    return used, n_links


@lean_kernel
def _push_path_ends(
    chain: _Chain, turns: _Turns, state: int, sources: Array, first: int, last: int, height: int
) -> int:
    """Choose each neighbour that now begins or ends a path, as eliminating it adds nothing."""
    chosen, stack = turns.chosen, turns.stack
    for k in range(chain.starts[state], chain.starts[state] + chain.lengths[state]):
        after = chain.successors[k]
        if chain.n_predecessors[after] == 0 and not chosen[after]:
            stack[height], chosen[after] = after, True
            height += 1
    for k in range(first, last):
        if chain.lengths[sources[k]] == 0 and not chosen[sources[k]]:
            stack[height], chosen[sources[k]] = sources[k], True
            height += 1
    return height


@kernel
def _with_room(chain: _Chain, n_successors: int, n_links: int) -> _Chain:
    return _Chain(
        chain.ending,
        chain.starts,
        chain.lengths,
        chain.room,
        _grown(chain.successors, n_successors),
        _grown(chain.probabilities, n_successors),
        chain.n_predecessors,
        chain.first_link,
        _grown(chain.next_link, n_links),
        _grown(chain.linked, n_links),
        chain.slot,
    )


@kernel
def _grown(array: Array, size: int) -> Array:
    """`array` if it has that size, and otherwise a copy with half as much again."""
    if size <= len(array):
        return array
    larger = np.empty(size + size // 2, array.dtype)
    for k in range(len(array)):  # assigning to a slice would take numba seconds to compile
        larger[k] = array[k]
    return larger
