"""Backward induction in a maze, which can stop early and still bound the optimum.

Let V_h be the optimal values with h steps left. A backup is monotone, and adding a constant to its
input adds at most that constant to its result. So if V_h - V_(h-1) lies between a ≤ 0 and b ≥ 0 in
every state, each later difference does too, and V_H lies between V_h + (H - h) a and
V_h + (H - h) b. Repeating the policy of step h until h steps are left earns the lower end.
"""

from dataclasses import dataclass

import numpy as np

from agents.base import Observation
from gridcore.jit import Array, kernel
from gym_kuimaze import Maze
from gym_kuimaze.rules import successor


@dataclass(frozen=True)
class TimedPolicy:
    """A policy for each number of steps left, up to `depth`. With more left, the last applies.

    A byte of `packed[:, state]` holds the actions of four steps, in two bits each.
    """

    packed: Array
    depth: int
    numbers: Array  # the state of each position

    @classmethod
    def stationary(cls, policy: Array, numbers: Array) -> "TimedPolicy":
        return cls(policy.astype(np.uint8)[None], 1, numbers)

    def action(self, row: int, column: int, steps_left: int) -> int:
        k = min(max(steps_left, 1), self.depth) - 1
        return self.packed.item(k // 4, self.numbers.item(row, column)) >> 2 * (k % 4) & 3


class PlanFollower:
    """The agent that follows a plan in episodes of `steps` steps. It needs the `position`."""

    def __init__(self, plan: TimedPolicy, steps: int) -> None:
        self._plan, self._steps = plan, steps
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._left = self._steps + 1

    def act(self, observation: Observation) -> int:
        self._left -= 1
        row, column = observation["position"]
        return self._plan.action(row, column, self._left)


def induct(maze: Maze, steps: int, max_sweeps: int, tol: float) -> tuple[Array, Array, TimedPolicy]:
    """(low, high, plan), after `max_sweeps` sweeps or once the two are within `tol` of each other.

    From each state and within `steps`, the plan earns `low`, and none beats `high`.
    """
    max_sweeps = min(max(max_sweeps, 1), steps)
    packed = np.zeros(((max_sweeps + 3) // 4, len(maze.positions)), np.uint8)
    model = maze.neighbours, maze.terminal, maze.state_rewards(), maze.turn_probabilities
    values, depth, fall, rise = _sweeps(*model, steps, max_sweeps, tol, packed)
    left = steps - depth
    return values + left * fall, values + left * rise, TimedPolicy(packed, depth, maze.numbers)


@kernel
def _sweeps(
    neighbours: Array,
    terminal: Array,
    rewards: Array,
    turns: Array,
    steps: int,
    max_sweeps: int,
    tol: float,
    packed: Array,
) -> tuple[Array, int, float, float]:
    """The last values, the number of sweeps, and the a and b of the last one."""
    values, earlier, q = np.zeros(len(rewards)), np.zeros(len(rewards)), np.zeros(4)
    depth, fall, rise = 0, 0.0, 0.0
    while depth < max_sweeps:
        values, earlier = earlier, values
        fall = rise = 0.0
        for state in range(len(rewards)):
            for action in range(4):
                ahead = 0.0
                for turn in range(4):
                    after = np.uint32(successor(neighbours, state, action, turn))
                    ahead += turns[turn] * earlier[after]
                q[action] = rewards[state] + (0.0 if terminal[state] else ahead)
            value = values[state] = max(max(q[0], q[1]), max(q[2], q[3]))
            # The first of the tied actions: rounding alone must not choose a detour.
            best, enough = 0, value - 1e-13 * abs(value)
            while best < 3 and q[best] < enough:
                best += 1
            packed[depth // 4, state] |= best << 2 * (depth % 4)
            fall, rise = min(fall, value - earlier[state]), max(rise, value - earlier[state])
        depth += 1
        if (steps - depth) * (rise - fall) <= tol:
            break
    return values, depth, fall, rise
