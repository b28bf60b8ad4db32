"""The best expected score in a maze within a step limit, for an agent that sees its position.

Backward induction gives it where that is affordable. In a larger maze it follows from the optimal
values U without a limit. Let each step cost c ≥ 0 or more, and let the limit be H steps. Under any
policy, the rewards so far plus U of the present state form a supermartingale Y that starts at
U(start). An episode that ends in time scores the last Y, and one that is cut off scores at most
-cH, so no episode scores more than max(Y, -cH). The Azuma-Hoeffding inequality bounds how far Y
falls below -cH. It also bounds how often the policy that is optimal for U is cut off, which gives a
lower bound. Where the limit is generous the two bounds meet, and the value is exact. Where they do
not, or a step can pay, a longer induction gives the value or bounds of its own.
"""

import math
from dataclasses import dataclass

import numpy as np

from agents.planning import solve
from gridcore import GridMap
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array, kernel
from gridcore.maps.cells import WALL, Position
from gym_kuimaze import Maze
from gym_kuimaze.rules import TURNS
from peas.worlds.maze.horizon import TimedPolicy, induct
from peas.worlds.optima import BOUND, Optimum

MAX_BACKUPS = 5 * 10**7  # states × steps, up to which backward induction is the first choice
MAX_FALLBACK_BACKUPS = 3 * 10**8  # for the induction that follows if the other proof leaves a gap
TOLERANCE = 1e-6  # a value that is proven to within this is called exact


@dataclass(frozen=True)
class MazePlan:
    """For a start in each of the plan's states: it earns `low`, and no policy beats `high`."""

    low: Array
    high: Array
    plan: TimedPolicy

    def optimum(self, start: Position) -> Optimum:
        """The optimum from one of the maze's starts, or else a bound on it."""
        state = self.plan.numbers[start]
        low, high = float(self.low[state]), float(self.high[state])
        middle = (low + high) / 2
        return Optimum(middle, middle) if high - low <= TOLERANCE else Optimum(low, high, BOUND)


def plan_within(maze: Maze, steps: int) -> MazePlan:
    """The best plan that can be found. Raises `NoExactAnswer` if the maze has no start."""
    if len(maze.starts) == 0:
        raise NoExactAnswer("the map has no start")
    near = _part(maze, _within(maze.neighbours, maze.starts, steps))
    size = max(len(near.positions), 100)
    affordable = size * steps <= MAX_BACKUPS
    found = None if affordable else _from_unlimited(near, steps)
    if found is None or (found[1] - found[0])[near.starts].max() > TOLERANCE:
        tol = 0.0 if affordable else TOLERANCE / 10
        induced = induct(near, steps, MAX_FALLBACK_BACKUPS // size, tol)
        proofs = [induced] if found is None else [induced, found]
        low, _, plan = max(proofs, key=lambda proof: proof[0][near.starts].mean())
        found = low, np.min([proof[1] for proof in proofs], axis=0), plan
    return MazePlan(*found)


@kernel
def _within(neighbours: Array, sources: Array, steps: int) -> Array:
    """Whether each state is at most `steps` moves from one of `sources`."""
    distances, queue, tail = np.full(len(neighbours), -1), np.empty(len(neighbours), np.int32), 0
    for state in sources:
        if distances[state] < 0:
            distances[state], queue[tail] = 0, state
            tail += 1
    head = 0
    while head < tail and distances[queue[head]] < steps:
        for state in neighbours[queue[head]]:
            if distances[state] < 0:
                distances[state], queue[tail] = distances[queue[head]] + 1, state
                tail += 1
        head += 1
    return distances >= 0


def _part(maze: Maze, kept: Array) -> Maze:
    """The maze with walls in place of the states that are not `kept`, and the starts that are."""
    if kept.all():
        return maze
    cells = maze.grid.cells.copy()
    cells[tuple(maze.positions[~kept].T)] = WALL
    probabilities = dict(zip(TURNS, maze.turn_probabilities.tolist(), strict=True))
    own = {cell: reward for cell, reward in maze.cell_rewards.items() if cells[cell] != WALL}
    part = Maze(GridMap(cells), probabilities, maze.rewards, cell_rewards=own)
    part.starts = part.numbers[tuple(maze.positions[maze.starts[kept[maze.starts]]].T)]
    return part


def _from_unlimited(maze: Maze, steps: int) -> tuple[Array, Array, TimedPolicy] | None:
    """(low, high, plan) by this file's docstring; None if its argument does not apply."""
    can_end = _within(maze.neighbours, np.flatnonzero(maze.terminal).astype(np.int32), 2**31)
    rewards, policy = maze.state_rewards(), np.zeros(len(can_end), np.uint8)
    low, high = np.empty((2, len(can_end)))
    if not can_end.all():  # where no terminal can be reached, an episode takes all its steps
        low[~can_end], high[~can_end] = (f(rewards[~can_end]) * steps for f in (np.min, np.max))
    if can_end.any():
        if rewards[can_end & ~maze.terminal].max(initial=0) > 0:
            return None
        part = _part(maze, can_end)
        solution = solve(part, tol=TOLERANCE / 4)
        if not math.isfinite(solution.error_bound):
            return None
        low[can_end], high[can_end] = _bounds(part, solution.values, solution.error_bound, steps)
        policy[can_end] = solution.policy
    return low, high, TimedPolicy.stationary(policy, maze.numbers)


def _bounds(maze: Maze, values: Array, error: float, steps: int) -> tuple[Array, Array]:
    """The lower and the upper bound for a start in each state. `values` are within `error` of U."""
    from scipy.special import erfc

    rewards, walking = maze.state_rewards(), ~maze.terminal
    cut_off = float(rewards[walking].max()) * steps if walking.any() else 0.0
    # One step changes Y by an amount within an interval no longer than `spread`.
    spread = float(np.ptp(values[maze.neighbours[walking]], axis=1).max(initial=0))
    scale = (spread + 2 * error + 1e-100) * math.sqrt(steps)

    # Y falls by x or more with a probability of at most exp(-2 (x / scale)²). This integrates it.
    margin = values - error - cut_off
    overshoot = scale * math.sqrt(math.pi / 8) * erfc(math.sqrt(2) * margin.clip(0) / scale)
    best_ending = float(rewards[maze.terminal].max())
    high = np.minimum(values + error + (-margin).clip(0) + overshoot, max(best_ending, cut_off))

    # An episode that is cut off loses at most the largest value, and has Y ≤ -cH + that value.
    largest = max(float(values.max()) + error, 0)
    fall = ((margin - largest) / scale).clip(0, 100)
    return values - error - largest * np.exp(-2 * fall**2), high
