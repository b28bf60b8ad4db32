"""Solving an undiscounted MDP one strongly connected component at a time.

Each component comes after those that it leads to, so their values and errors are known by then.

- A single state takes one backup, in `single_states`.
- A larger component is reduced by `structure`, and then goes through the stages of `sweeps`.
  Where there are many, the small ones do so in compiled code alone. Others go through `settling`.

It works in floats, and gives up where they are not enough, or if a reward may have no limit.
"""

from contextlib import suppress

import numpy as np

from agents.planning.bellman import SLACK
from agents.planning.components.part import LARGEST, ROWS, Part, Problem
from agents.planning.components.settling import Backups, Settler, Unproven
from agents.planning.components.single_states import solve_states
from agents.planning.components.splitting import Split, split_states
from agents.planning.components.structure import (
    ESTIMATE,
    FAILED,
    LOWER,
    SOLVED,
    Preparation,
    prepare,
    settle_certain,
)
from agents.planning.components.sweeps import SETTLED, begin_stage, end_stage, greedy_sweep
from gridcore import TabularMDP
from gridcore.jit import Array, lean_kernel

SMALL = 200  # states
FEW_COMPONENTS = 20  # with no more, the code for small ones would not repay its compiling
SMALL_WORK = 100_000  # outcomes that a small component's stage may sweep: what `settling` costs
SAMPLE = 64  # states that show whether each step of a component has a cost
LEAST_MEAN_SIZE = 20  # states for each component that goes through `settling`
SWEEPS_TO_JUDGE = 12  # how fast the changes shrink


class ComponentSolver:
    """Once `run` has succeeded, `values()`, `policy` and `error_bound` are the solution."""

    def __init__(self, mdp: TabularMDP, tol: float, guess: Array | None = None) -> None:
        n, self._tol, self._has_guess = mdp.n_states, tol, guess is not None
        available = np.ones(mdp.rewards.shape, bool) if mdp.available is None else mdp.available
        available.flags.writeable = False  # numba compiles anew for each kind of array
        values = np.zeros(n + 1) if guess is None else np.append(guess, 0.0)
        self.policy, nodes = np.zeros(n, np.int64), np.full(n + 1, -1, np.int32)
        self._problem = Problem(*mdp.arrays, available, values, np.zeros(n + 1), self.policy, nodes)
        self._unfinished: tuple[Array, Part] | None = None  # the states whose estimate it seeks
        self.may_be_slow = False  # whether some of the policy was chosen with no regard to speed

    @property
    def error_bound(self) -> float:
        return float(self._problem.errors.max() * SLACK)

    def values(self) -> Array:
        """The values so far. Those of the components that are still to come are the guess, or 0."""
        self._keep_estimate()
        return self._problem.values[:-1].copy()

    def _keep_estimate(self) -> None:
        if self._unfinished:
            states, part = self._unfinished
            self._problem.values[states] = part.values[self._split.labels[: len(states)]]

    def run(self) -> Backups:
        """Raises `Unproven` unless it proves every value to within the tolerance."""
        problem, n = self._problem, len(self.policy)
        if not max(problem.rewards.max(), -problem.rewards.min()) < LARGEST:
            raise Unproven
        components = Split.for_nodes(n)
        count = split_states(problem.offsets, problem.successors, problem.available, components)
        members, bounds = components.members, components.bounds[: count + 1]
        del components
        sizes = np.diff(bounds)
        largest, has_many = int(sizes.max()), np.count_nonzero(sizes > 1) > FEW_COMPONENTS
        n_actions = problem.rewards.shape[1]
        n_outcomes = largest * int(np.diff(problem.offsets[::n_actions]).max())
        room = largest, largest * n_actions, min(n_outcomes, len(problem.successors))
        self._whole, self._merged = Part.with_room(*room), Part.with_room(*room)
        self._split = Split.for_nodes(largest)
        for_small = self._whole, self._merged, self._split, self._tol, self._has_guess
        index = 0
        for _ in range(SMALL + n // LEAST_MEAN_SIZE):  # or Python's overhead would dominate
            if has_many:
                index, backups = _solve_small(problem, members, bounds, index, *for_small)
            else:
                index, backups = solve_states(problem, members, bounds, index)
            yield backups
            if index == count and self.error_bound <= self._tol:
                return
            if index == count or len(states := members[bounds[index] : bounds[index + 1]]) == 1:
                break
            yield from self._solve(states)
            index += 1
        raise Unproven

    def _solve(self, states: Array) -> Backups:
        """If episodes are too long for the stages to prove a component, its graph settles more."""
        problem, whole, split = self._problem, self._whole, self._split
        if problem.rewards[states[:: len(states) // SAMPLE + 1]].max() < 0:
            # With costs, evaluation goes outwards from the exit, and the other sweeps can take the
            # order that suits the cache. Models tend to number the start first and the goal last.
            states[::-1].sort()
        found = prepare(problem, states, whole, self._merged, split)
        states, is_finished = states[: found.n_alive], False
        with suppress(Unproven):
            yield from self._stages(states, found)
            is_finished = True
        if is_finished and problem.errors[states].max(initial=0) <= self._tol:
            return
        self._keep_estimate()
        self._unfinished = None
        rest = settle_certain(problem, states, whole, split, found.is_merged, self._tol)
        if len(rest) < len(states):
            self.may_be_slow = True
            if len(rest):
                found = prepare(problem, rest, whole, self._merged, split)
                yield from self._stages(rest[: found.n_alive], found)
        elif not is_finished:
            raise Unproven

    def _stages(self, states: Array, found: Preparation) -> Backups:
        problem, whole, split = self._problem, self._whole, self._split
        settler = Settler(found, self._tol)
        for stage in range(found.stage, SOLVED):
            part = self._merged if found.is_merged and stage != LOWER else whole
            begin_stage(problem, states, part, split, found, stage, self._tol, self._has_guess)
            self._unfinished = (states, part) if stage == ESTIMATE else None
            for backups in settler.settle(part, stage):
                yield backups if stage == ESTIMATE else 0  # a proof does not count
            end_stage(problem, states, part, whole, split, stage)
        if found.stage == FAILED:
            raise Unproven


@lean_kernel
def _solve_small(
    problem: Problem,
    members: Array,
    bounds: Array,
    index: int,
    whole: Part,
    merged: Part,
    split: Split,
    tol: float,
    has_guess: bool,
) -> tuple[int, int]:
    """As `solve_states`, but it goes on up to a component that is large or slow."""
    backups = 0
    while True:
        index, more = solve_states(problem, members, bounds, index)
        backups += more
        if index == len(bounds) - 1 or not 1 < bounds[index + 1] - bounds[index] <= SMALL:
            return index, backups
        begin, end = bounds[index], bounds[index + 1]
        found = prepare(problem, members[begin:end], whole, merged, split)
        if found.stage == FAILED:
            return index, backups
        states = members[begin : begin + found.n_alive]
        for stage in range(found.stage, SOLVED):
            part = merged if found.is_merged and stage != LOWER else whole
            begin_stage(problem, states, part, split, found, stage, tol, has_guess)
            sweeps = _settle_small(part, stage, tol)
            if sweeps == 0:
                return index, backups
            backups += sweeps * len(states) if stage == ESTIMATE else 0
            end_stage(problem, states, part, whole, split, stage)
        index += 1


@lean_kernel
def _settle_small(part: Part, stage: int, tol: float) -> int:
    """Sweep until the values settle, and count the sweeps. Returns 0 once that looks slow."""
    most, earlier = SMALL_WORK // part.offsets[part.size[ROWS]], np.inf
    for sweeps in range(1, most + 1):
        change = greedy_sweep(part, stage, tol, True)[0]
        if change <= SETTLED:
            return sweeps
        if sweeps % SWEEPS_TO_JUDGE == 0:
            if not np.log(change / SETTLED) <= np.log(earlier / change) * most / SWEEPS_TO_JUDGE:
                break
            earlier = change
    return 0
