"""Strongly connected components, by Tarjan's algorithm in Pearce's form and without recursion."""

from typing import NamedTuple, Self

import numpy as np

from gridcore.jit import Array, lean_kernel

_FINISHED = 2**31  # above the number of any visit


class Split(NamedTuple):
    """Component c is `members[bounds[c] : bounds[c + 1]]`, and leads only to earlier ones.

    Within a component too, a node comes after as many of its successors as the search allows.
    """

    members: Array
    bounds: Array
    labels: Array  # by node: its component; meanwhile, the earliest visit that it can reach
    firsts: Array  # by node: where its edges begin
    lasts: Array
    path: Array  # by depth: the node, its next edge, and the number of its visit
    cursors: Array
    visits: Array
    waiting: Array  # the nodes that have been left, but are in no component yet

    @classmethod
    def for_nodes(cls, n: int) -> Self:
        return cls(*(np.empty(n + 1, np.uint32) for _ in cls._fields))


@lean_kernel
def split_states(offsets: Array, successors: Array, available: Array, split: Split) -> int:
    """Split an MDP's states, and count the components."""
    n_states, n_actions = available.shape
    for state in range(n_states):
        used = n_actions
        while not available[state, used - 1]:
            used -= 1
        split.firsts[state] = offsets[state * n_actions]
        split.lasts[state] = offsets[state * n_actions + used]
    return split_graph(n_states, successors, split)


@lean_kernel
def split_graph(n: int, targets: Array, split: Split) -> int:
    """Split the graph whose edges `split` marks off in `targets`. Those to node n do not count."""
    members, bounds, labels, firsts, lasts, path, cursors, visits, waiting = split
    for node in range(n):
        labels[node] = 0
    labels[n], bounds[0] = _FINISHED, 0
    visit = height = found = count = 0
    for root in range(n):
        if labels[root]:
            continue
        depth, visit = 0, visit + 1
        path[0], cursors[0], visits[0], labels[root] = root, firsts[root], visit, visit
        while depth >= 0:
            node, edge = path[depth], cursors[depth]
            earliest, last = labels[node], lasts[node]
            while edge < last and labels[np.uint32(targets[edge])]:
                earliest = min(earliest, labels[np.uint32(targets[edge])])
                edge = np.uint32(edge + 1)
            labels[node] = earliest
            if edge < last:  # on the way back, this edge is looked at again
                cursors[depth], after = edge, np.uint32(targets[edge])
                depth, visit = depth + 1, visit + 1
                path[depth], cursors[depth] = after, firsts[after]
                visits[depth] = labels[after] = visit
                continue
            waiting[height], begin, height = node, height, height + 1
            if earliest == visits[depth]:  # it is the root of a component
                while begin and labels[waiting[begin - 1]] >= earliest:
                    begin -= 1
                for place in range(begin, height):
                    members[found], labels[waiting[place]] = waiting[place], _FINISHED + count
                    found += 1
                height, count = begin, count + 1
                bounds[count] = found
            depth -= 1
    for node in range(n):
        labels[node] -= _FINISHED
    return count


@lean_kernel
def keep_apart(n: int, split: Split) -> None:
    """Make each node a component of its own."""
    for node in range(n):
        split.members[node] = split.labels[node] = node
