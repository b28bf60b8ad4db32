"""What a component's graph alone can settle: dead ends, end components, and certain values.

A component is *level* if it has no reward and all its exits have one value, as where a goal is
reached with probability 0 or 1. `undiscounted.reduction` explains the other two terms.
"""

from typing import NamedTuple

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.components.part import NODES, ROWS, Part, Problem, Survey, gather
from agents.planning.components.splitting import Split, keep_apart, split_graph
from gridcore.jit import Array, lean_kernel
from gridcore.models.graph import outcomes_of

ESTIMATE, UPPER, LOWER, SOLVED, FAILED = range(5)  # the stages of a component, in order
NO_ROW = 2**32 - 1


class Preparation(NamedTuple):
    """What is left to do for a component."""

    stage: int
    n_alive: int  # these states come first, and the others are dead ends
    is_merged: bool  # whether it has end components, which `merged` holds as single nodes
    least_cost: float  # of a step within it
    inherited_error: float


@lean_kernel
def prepare(
    problem: Problem, states: Array, whole: Part, merged: Part, split: Split
) -> Preparation:
    """Gather a component, without its dead ends, and settle what needs no arithmetic."""
    n, is_merged, stage = len(states), False, -1
    while stage < 0:
        part = merged if is_merged else whole
        if not is_merged:
            keep_apart(n, split)
        survey = gather(problem, states[:n], split, part)
        reverse(part)
        # At a level of 0 or more, nothing is gained by staying in an end component.
        may_merge = survey.has_free_rows and not (is_merged or survey.level >= 0)
        if not survey.is_valid:
            stage = FAILED
        elif may_merge and _find_end_components(part, split):
            is_merged = True
        elif not (is_merged or np.isnan(survey.level)):
            stage = _settle_level(problem, states[:n], part, survey)
        elif _all_can_exit(part, split):
            stage = ESTIMATE
        elif survey.least_cost < 0:  # among the dead ends, a cycle may gain for ever
            stage = FAILED
        else:
            n, is_merged = _set_dead_ends_aside(problem, states[:n], part, split), False
            stage = -1 if n else SOLVED
    least_cost = survey.least_cost if stage == ESTIMATE and not is_merged else 0.0
    return Preparation(stage, n, is_merged, least_cost, survey.inherited_error)


@lean_kernel
def _settle_level(problem: Problem, states: Array, part: Part, survey: Survey) -> int:
    """Any policy that exits is optimal. Unless the level is 0, a quick one is still to be found."""
    for row in range(part.size[ROWS]):
        part.allowed[row] = part.lengths[row] > 0
    search_from_exit(part)
    for node, state in enumerate(states):
        row = part.firsts[node] if part.towards[node] == NO_ROW else part.towards[node]
        problem.values[state], problem.errors[state] = survey.level, survey.inherited_error
        part.chosen[node], problem.policy[state] = row, part.actions[row]
    return SOLVED if survey.level == 0 else LOWER


def settle_certain(
    problem: Problem, states: Array, part: Part, split: Split, can_stay: bool, tol: float
) -> Array:
    """Settle the states that can be sure of the best exit at no cost, and return the others.

    No state is worth more than that exit, so it does not matter how long the way there takes.
    `can_stay` says that the component has end components, which are as good as an exit to 0.
    """
    keep_apart(len(states), split)
    survey = gather(problem, states, split, part)
    if not survey.is_valid or survey.least_cost < 0:
        return states
    n_rows, last = part.size[ROWS], part.offsets[1 : part.size[ROWS] + 1] - 1
    exits = np.flatnonzero(part.successors[last] == len(states))
    exiting = part.probabilities[last[exits]]
    worth = part.gains[exits] / exiting
    errors = part.errors[exits] / exiting + (part.lengths[exits] + 3) * EPSILON * np.abs(worth)
    best = worth.max(initial=0.0 if can_stay else -np.inf)
    is_best = best - worth + errors <= tol / 2
    part.allowed[:n_rows] = part.gains[:n_rows] == 0
    part.allowed[exits] = is_best
    reverse(part)
    if can_stay and best == 0:
        _prune(part, split)
        rows = np.flatnonzero(part.allowed[:n_rows])
        part.towards[: len(states)] = NO_ROW
        part.towards[part.owners[rows]] = rows
    else:
        _sure_to_exit(part, split)
    is_sure = part.towards[: len(states)] != NO_ROW
    above, below = worth + errors - best, (best - worth + errors)[is_best]
    problem.values[states[is_sure]] = best
    problem.errors[states[is_sure]] = max(above.max(initial=0), below.max(initial=0))
    problem.policy[states[is_sure]] = part.actions[part.towards[: len(states)][is_sure]]
    return states[~is_sure]


@lean_kernel
def reverse(part: Part) -> None:
    """List, for each node and for the exit, the rows that lead to it."""
    n, n_rows, starts = part.size[NODES], part.size[ROWS], part.source_starts
    for node in range(n + 3):
        starts[node] = 0
    for k in range(part.offsets[n_rows]):
        starts[np.uint32(part.successors[k] + 2)] += 1
    for node in range(2, n + 3):
        starts[node] += starts[node - 1]
    for row in range(n_rows):
        for k in outcomes_of(part.offsets, row):
            slot = np.uint32(part.successors[k] + 1)
            part.sources[starts[slot]] = row
            starts[slot] += 1


@lean_kernel
def search_from_exit(part: Part) -> int:
    """Fill in `order` and `towards` for the nodes that allowed rows lead out of, and count them."""
    after = part.size[NODES]
    for node in range(after):
        part.towards[node] = NO_ROW
    head = tail = 0
    while True:
        for k in outcomes_of(part.source_starts, after):
            row = part.sources[k]
            if part.allowed[row] and part.towards[part.owners[row]] == NO_ROW:
                part.towards[part.owners[row]], part.order[tail] = row, part.owners[row]
                tail += 1
        if head == tail:
            return tail
        after, head = np.int64(part.order[head]), head + 1


@lean_kernel
def _prune(part: Part, split: Split) -> int:
    """Disallow each row that can lead to a node with no allowed row. Counts the nodes left."""
    rows_left, emptied, height = split.visits, split.waiting, 0
    for node in range(part.size[NODES]):
        count = 0
        for row in outcomes_of(part.firsts, node):
            count += part.allowed[row]
        rows_left[node], emptied[height] = count, node
        height += count == 0
    done = 0
    while done < height:
        for k in outcomes_of(part.source_starts, emptied[done]):
            row = part.sources[k]
            if part.allowed[row]:
                part.allowed[row], owner = False, part.owners[row]
                rows_left[owner] -= 1
                if rows_left[owner] == 0:
                    emptied[height], height = owner, height + 1
        done += 1
    return part.size[NODES] - height


@lean_kernel
def _find_end_components(part: Part, split: Split) -> bool:
    """Make the zero-reward end components those of `split`, and allow the rows within them."""
    n, n_rows = part.size[NODES], part.size[ROWS]
    for row in range(n_rows):
        has_exit = part.successors[np.uint32(part.offsets[row + 1] - 1)] == n
        part.allowed[row] = part.gains[row] == 0 and not has_exit
    targets, is_stable = part.targets, False
    while not is_stable:
        if not _prune(part, split):
            keep_apart(n, split)
            return False
        used = 0
        for node in range(n):
            split.firsts[node] = used
            for row in outcomes_of(part.firsts, node):
                for k in outcomes_of(part.offsets, row):
                    targets[used] = part.successors[k]
                    used += part.allowed[row]
            split.lasts[node] = used
        split_graph(n, targets, split)
        is_stable = True
        for row in range(n_rows):
            if part.allowed[row]:
                label = split.labels[part.owners[row]]
                for k in outcomes_of(part.offsets, row):
                    if split.labels[part.successors[k]] != label:
                        part.allowed[row] = is_stable = False
    return True


@lean_kernel
def _all_can_exit(part: Part, split: Split) -> bool:
    """Whether no node is a dead end. Otherwise the dead ends are left with no row `towards`."""
    for row in range(part.size[ROWS]):
        part.allowed[row] = True
    return bool(_sure_to_exit(part, split) == part.size[NODES])


@lean_kernel
def _sure_to_exit(part: Part, split: Split) -> int:
    """Count the nodes that allowed rows are sure to lead out of. Only they get a row `towards`."""
    n_left = part.size[NODES]
    while search_from_exit(part) < n_left:
        for row in range(part.size[ROWS]):
            part.allowed[row] &= part.towards[part.owners[row]] != NO_ROW
        n_left = _prune(part, split)
    return n_left


@lean_kernel
def _set_dead_ends_aside(problem: Problem, states: Array, part: Part, split: Split) -> int:
    """Give them their value, move the other states to the front, and count those."""
    n_alive = 0
    for place in range(len(states)):
        state = states[place]
        if part.towards[split.labels[place]] == NO_ROW:
            problem.values[state], problem.errors[state] = -np.inf, 0.0
        else:
            states[place], states[n_alive] = states[n_alive], state
            n_alive += 1
    return n_alive
