"""Finding a component's values by sweeps, in three stages of which the last two are the proof.

1. ESTIMATE: Gauss-Seidel sweeps until the values all but stop changing.
2. UPPER: the same from there, with a tiny bonus on each step, which exceeds any rounding by the
   *slack*. Once a sweep raises no value by half the slack, no backup without the bonus could raise
   any. So no policy earns more than these values, and every cycle loses on average.
3. LOWER: the same with a penalty. Then a backup of the policy without it would raise every value,
   so the policy leaves the component and earns at least these values. Of the optimal policies it
   is one that leaves soon, because each step has a cost.

This is optimistic value iteration (Hartmanns and Kaminski, 2020), whose guess is here the estimate.
The bonus would make a zero-reward cycle gain for ever, so the first two stages have the end
components merged. The bounds end up about twice the slack apart for each step that is left.
"""

import numpy as np

from agents.planning.bellman import EPSILON
from agents.planning.components.part import LONGEST, NODES, ROWS, UNDERFLOW, Part, Problem
from agents.planning.components.splitting import Split, keep_apart
from agents.planning.components.structure import (
    ESTIMATE,
    LOWER,
    NO_ROW,
    UPPER,
    Preparation,
    reverse,
    search_from_exit,
)
from gridcore.jit import Array, lean_kernel
from gridcore.models.graph import outcomes_of

SETTLED = 0.5  # the largest change that ends a stage, as a share of the slack
STEPS_TO_SPARE = 20  # twice what a change of its policy may still save, in a free component
MOST_STEPS = 1e6  # the slack is the tolerance over this, unless rounding needs more


@lean_kernel
def begin_stage(
    problem: Problem,
    states: Array,
    part: Part,
    split: Split,
    found: Preparation,
    stage: int,
    tol: float,
    has_guess: bool,
) -> None:
    """Set the part's first values and its rewards."""
    if stage == ESTIMATE and not has_guess:
        _sweep_outwards(part)
    else:
        for place, state in enumerate(states):
            part.values[split.labels[place]] = problem.values[state]
    scale = _set_slack(part, tol)
    sign, n_rows = 0 if stage == ESTIMATE else 1 if stage == UPPER else -1, part.size[ROWS]
    counts_steps = stage == LOWER and not found.least_cost > 0
    # A bound may be loose, but a lower bound that can still rise much is that of a slow policy.
    part.weights[0] = 1 if stage != LOWER else 1 / STEPS_TO_SPARE if counts_steps else 0
    part.weights[1] = stage != UPPER
    for row in range(n_rows):
        rounding = (part.lengths[row] + 1.5) * EPSILON * scale
        slack = part.slack[0] * (part.repeats[row] if counts_steps else 1)
        part.rewards[row] = part.gains[row] + sign * (part.errors[row] + rounding + slack)
    part.rewards[n_rows] = part.gains[n_rows] if stage == UPPER else np.inf
    if stage == ESTIMATE:
        for node in range(part.size[NODES]):
            part.chosen[node] = part.towards[node]
            part.order[node] = part.order[node] if found.least_cost > 0 else node
    elif found.least_cost > 0:
        bonus = part.slack[0] + (part.size[LONGEST] + 1.5) * EPSILON * scale
        _guess_bound(part, sign, 2 * bonus / found.least_cost, found.inherited_error, tol)
    elif stage == LOWER and found.is_merged:
        reverse(part)  # some states may now stay
        head_for_exit(part, False)


@lean_kernel
def _guess_bound(part: Part, sign: int, share: float, inherited_error: float, tol: float) -> None:
    """If every step has a cost, the values count the steps, and one sweep can confirm the bound."""
    lowest, highest = np.inf, part.gains[part.size[ROWS]]
    for value in part.values[: part.size[NODES]]:
        lowest, highest = min(lowest, value), max(highest, value)
    if share * (highest - lowest) < tol / 100:
        for node in range(part.size[NODES]):
            part.values[node] += sign * (share * (highest - part.values[node]) + inherited_error)


@lean_kernel
def _set_slack(part: Part, tol: float) -> float:
    """Returns a bound on any value that is within `tol` of the part's."""
    scale = 0.0
    for node in range(part.size[NODES]):
        scale = max(scale, abs(part.values[node]))
    scale += tol
    noise = (4 + np.sqrt(part.size[LONGEST]) / 2) * EPSILON * scale
    part.slack[0] = max(noise, tol / MOST_STEPS * min(scale, 1.0)) + UNDERFLOW
    return scale


@lean_kernel
def _sweep_outwards(part: Part) -> None:
    """First values, from the exit outwards. A successor with none yet counts as the node itself."""
    n, values = part.size[NODES], part.values
    for node in range(n):
        values[node] = np.nan
    for node in part.order[:n]:
        best = -np.inf
        for row in outcomes_of(part.firsts, node):
            total, known = part.gains[row], 0.0
            for k in outcomes_of(part.offsets, row):
                value = values[part.successors[k]]
                if not np.isnan(value):
                    total += part.probabilities[k] * value
                    known += part.probabilities[k]
            best = max(best, total / known) if known > 0 else best
        values[node] = best


@lean_kernel
def expected(part: Part, row: int) -> float:
    """The expected value of the node that a row leads to."""
    total = 0.0
    for k in outcomes_of(part.offsets, row):
        total += part.probabilities[k] * part.values[part.successors[k]]
    return total


@lean_kernel
def greedy_sweep(part: Part, stage: int, tol: float, in_place: bool) -> tuple[float, int]:
    """Back up each node. Returns the largest change in slacks, and the rows switched.

    Unless it is `in_place`, only the policy changes. A node keeps its row
    unless another is better by a quarter of the slack.
    """
    if stage == ESTIMATE:
        _set_slack(part, tol)
    stop, slack = np.uint64(part.size[ROWS]), part.slack[0]
    largest, total, switches, ceiling = 0.0, 0.0, 0, part.rewards[stop]
    rise, fall = part.weights[0], part.weights[1]
    for node in range(part.size[NODES]):
        best = kept = -np.inf
        choice = old = np.uint64(part.chosen[node])
        for row in outcomes_of(part.firsts, node):
            value = expected(part, row) + part.rewards[row]
            kept = value if row == old else kept
            choice = np.uint64(row) if value > best else choice
            best = value if value > best else best
        if best > ceiling:
            best, choice = ceiling, stop
        elif kept >= best - slack / 4:
            best, choice = kept, old
        change = best - part.values[node]
        part.values[node], part.chosen[node] = best if in_place else part.values[node], choice
        largest = max(largest, rise * change, -fall * change)
        total, switches = total + abs(change), switches + (choice != old)
    return largest / slack if total < np.inf else np.inf, switches


@lean_kernel
def evaluation_sweeps(part: Part, limit: int, enough: float) -> int:
    """Sweep a compact copy of the chosen rows until no change is above `enough`; count sweeps."""
    offsets, rewards = part.chain_offsets, part.chain_rewards
    successors, probabilities = part.targets, part.chain_probabilities
    order, values, used = part.order[: part.size[NODES]], part.values, np.uint32(0)
    for turn, node in enumerate(order):
        row = part.chosen[node]
        offsets[turn], rewards[turn] = used, part.rewards[row]
        for k in outcomes_of(part.offsets, row):
            successors[used], probabilities[used] = part.successors[k], part.probabilities[k]
            used = np.uint32(used + 1)
    offsets[len(order)] = used
    for sweep in range(limit):
        largest = 0.0
        for turn, node in enumerate(order):
            value = 0.0
            for k in outcomes_of(offsets, turn):
                value += probabilities[k] * values[successors[k]]
            value += rewards[turn]
            largest, values[node] = max(largest, abs(value - values[node])), value
        if largest <= enough:
            return sweep + 1
    return limit


@lean_kernel
def residuals(part: Part, result: Array) -> None:
    """By node, how much a backup of its chosen row would change its value."""
    for node in range(len(result)):
        row = part.chosen[node]
        result[node] = expected(part, row) - part.values[node] + part.rewards[row]


@lean_kernel
def head_for_exit(part: Part, keeps_rows: bool) -> None:
    """Choose rows that lead to the exit, and that tie with the best if they can.

    With `keeps_rows`, a node from which the policy leads there already keeps its row.
    """
    n = part.size[NODES]
    for node in range(n):
        part.towards[node] = NO_ROW
    for attempt in range(0 if keeps_rows else 1, 3):
        for node in range(n):
            best = -np.inf
            for row in outcomes_of(part.firsts, node):
                best = max(best, expected(part, row) + part.gains[row])
            least = best - 4 * part.slack[0] if attempt == 1 else -np.inf
            is_open = attempt > 0 and part.towards[node] == NO_ROW
            for row in outcomes_of(part.firsts, node):
                is_good = expected(part, row) + part.gains[row] >= least
                part.allowed[row] = is_good if is_open else row == part.chosen[node]
        reached = search_from_exit(part)
        for node in part.order[:reached]:
            part.chosen[node] = part.towards[node]
        if reached == n:
            return
    for node in range(n):
        part.order[node] = node


@lean_kernel
def end_stage(
    problem: Problem, states: Array, part: Part, whole: Part, split: Split, stage: int
) -> None:
    """Note what the stage has found about each state."""
    for place, state in enumerate(states):
        node = split.labels[place]
        value, row = part.values[node], part.chosen[node]
        if stage == ESTIMATE:
            problem.values[state] = value
            if part.lengths[row] == 0 and part.size[NODES] < len(states):
                _stay(whole, place)
        elif stage == UPPER:
            problem.errors[state] = value - problem.values[state]
        else:
            problem.errors[state] = max(problem.errors[state], problem.values[state] - value)
            problem.policy[state] = part.actions[row]
    if stage == UPPER:
        keep_apart(len(states), split)


@lean_kernel
def _stay(whole: Part, node: int) -> None:
    """Make a state of an end component stay in it for ever, which is as good as an exit to 0."""
    action = np.uint32(NO_ROW)
    for row in outcomes_of(whole.firsts, node):
        action = whole.actions[row] if whole.allowed[row] else action
    if action == NO_ROW:  # it is alone, and stays by a row of its own
        return
    for row in outcomes_of(whole.firsts, node):
        whole.actions[row], whole.gains[row], whole.errors[row] = action, 0.0, 0.0
        for k in outcomes_of(whole.offsets, row):
            whole.successors[k] = whole.size[NODES]
