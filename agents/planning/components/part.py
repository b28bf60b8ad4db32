"""One component as a small MDP of its own, given the values of the states that it leads to.

Each action becomes a *row* that describes the step in which its state is left. All its outcomes
outside the component become one *exit*, whose values are added to its reward to make its *gain*.
Missing actions, and those that can lead to a dead end, get no row.
"""

from typing import NamedTuple, Self

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.components.splitting import Split
from gridcore.jit import Array, lean_kernel
from gridcore.models.graph import outcomes_of

LARGEST = 1e150  # no sum of numbers below this overflows
UNDERFLOW = 1e-250  # more than a sum can lose in terms that are too small for floats
MOST_REPEATS = 1e4  # of a self-loop that count as steps, when tied actions are compared for speed
NODES, ROWS, LONGEST = range(3)  # the entries of `Part.size`


class Problem(NamedTuple):
    """The whole MDP, and its solution so far. Index S stands for the end."""

    offsets: Array
    successors: Array
    probabilities: Array
    rewards: Array
    available: Array
    values: Array
    errors: Array  # by state: how far the optimum, and what `policy` earns, can be from its value
    policy: Array
    nodes: Array  # by state: its node while a part is gathered, and otherwise -1


class Part(NamedTuple):
    """Room for any component. Its n nodes are states, or end components; node n is the exit."""

    size: Array
    slack: Array  # its one entry is the margin by which a stage's proof holds
    weights: Array  # how much a rise of a value, and a fall, count against ending the stage
    firsts: Array  # by node: its first row
    values: Array
    chosen: Array  # by node: its row in the policy
    towards: Array  # by node: a row that gets nearer to the exit
    order: Array  # of the nodes, for evaluating the policy
    source_starts: Array  # by node: where the rows that lead to it begin, in `sources`
    chain_offsets: Array  # by turn in `order`: a compact copy of the chosen rows
    chain_rewards: Array
    offsets: Array  # by row
    gains: Array
    errors: Array  # of the gains
    rewards: Array  # the gains, with a stage's bonus or penalty
    repeats: Array  # how many steps it takes
    lengths: Array  # how many terms were rounded; 0 for a row that stays for ever
    actions: Array
    owners: Array
    allowed: Array
    successors: Array  # by outcome
    probabilities: Array
    sources: Array
    targets: Array  # room for the successors of the allowed rows, or of the chosen ones
    chain_probabilities: Array

    @classmethod
    def with_room(cls, n_nodes: int, n_rows: int, n_outcomes: int) -> Self:
        """Memory is taken only where it is written to."""
        index = np.uint32
        by_node = (np.empty(n_nodes + 3, kind) for kind in (index, float, *[index] * 5, float))
        by_row = (np.empty(n_rows + 2, kind) for kind in (index, *[float] * 4, *[index] * 3, bool))
        size = n_outcomes + n_nodes + 1
        by_outcome = (np.empty(size, kind) for kind in (index, float, index, index, float))
        return cls(np.zeros(3, np.int64), np.zeros(1), np.ones(2), *by_node, *by_row, *by_outcome)


class Survey(NamedTuple):
    """What `gather` has seen."""

    is_valid: bool  # no number is too large, and no self-loop has a reward
    has_free_rows: bool  # with no reward and no exit
    least_cost: float  # of a row with no exit; below 0 if one has a reward
    level: float  # if there is no reward and all exits have one value, that value; or else NaN
    inherited_error: float  # the largest of any exit


@lean_kernel
def gather(problem: Problem, states: Array, split: Split, part: Part) -> Survey:
    """Fill in `part`, with a node for each component of `split`, whose nodes index `states`.

    A last row stops at once with the *ceiling*, a gain that no node's value can exceed.
    """
    offsets, successors, probabilities, rewards, available, values, errors, _, nodes = problem
    for place, state in enumerate(states):
        nodes[state] = split.labels[place]
    n = np.int64(split.labels[split.members[len(states) - 1]]) + 1
    is_valid, is_level, has_free, may_stay, least_cost = True, True, False, True, np.inf
    lowest, highest, inherited, ceiling = np.inf, -np.inf, 0.0, -np.inf
    can_stay = False
    node, longest, row, used = -1, 0, np.uint32(0), np.uint32(0)
    for place in split.members[: len(states)]:
        state = states[place]
        if nodes[state] != node:
            node, may_stay = node + 1, True
            part.firsts[node], part.chosen[node], part.order[node] = row, row, node
        for action in range(rewards.shape[1]):
            if not available[state, action]:
                continue
            begin, reward = used, rewards[state, action]
            total, size, error, leaving, exiting, terms = reward, abs(reward), 0.0, 0.0, 0.0, 0
            for k in outcomes_of(offsets, state * rewards.shape[1] + action):
                after, probability = np.uint32(successors[k]), probabilities[k]
                if nodes[after] == node:
                    continue
                leaving, terms = leaving + probability, terms + 1
                if nodes[after] >= 0:
                    part.successors[used], part.probabilities[used] = nodes[after], probability
                    used = np.uint32(used + 1)
                else:
                    value, exiting = values[after], exiting + probability
                    total, size = total + probability * value, size + probability * abs(value)
                    error += probability * errors[after]
                    lowest, highest = min(lowest, value), max(highest, value)
                    inherited = max(inherited, errors[after])
            is_level &= reward == 0
            if terms == 0:  # staying for ever is worth 0 if it is free, and otherwise never best
                is_valid &= reward <= 0
                if reward != 0 or not may_stay:
                    continue
                may_stay, leaving, exiting, can_stay = False, 1.0, 1.0, True
            elif total == -np.inf:
                used = begin
                continue
            error += (terms + 3) * EPSILON * (size + error) + UNDERFLOW
            if exiting > 0:
                part.successors[used], part.probabilities[used] = n, exiting
                used, ceiling = np.uint32(used + 1), max(ceiling, (total + error) / exiting)
            else:
                has_free, least_cost = has_free or reward == 0, min(least_cost, -reward)
            if leaving != 1:
                for slot in range(begin, used):
                    part.probabilities[slot] /= leaving
                total, error = total / leaving, error / leaving
            is_valid &= abs(total) + error < LARGEST
            part.offsets[row], part.gains[row], part.errors[row] = begin, total, error
            part.lengths[row], part.actions[row], part.owners[row] = terms, action, node
            part.repeats[row] = min(1 / leaving, MOST_REPEATS)
            row, longest = np.uint32(row + 1), max(longest, terms)
    part.firsts[n], part.offsets[row], part.offsets[row + 1] = row, used, used + 1
    part.successors[used], part.probabilities[used] = n, 1.0
    part.gains[row], part.values[n] = np.inf if least_cost < 0 else ceiling, 0.0
    part.size[NODES], part.size[ROWS], part.size[LONGEST] = n, row, longest
    for state in states:
        nodes[state] = -1
    level = 0.0 if lowest > highest else lowest if lowest == highest > -np.inf else np.nan
    is_level &= level >= 0 or not can_stay
    return Survey(is_valid, has_free, least_cost, level if is_level else np.nan, inherited)
