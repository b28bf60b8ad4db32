"""The tuned planner for a discount below 1: policy iteration with inexact evaluation.

Policy iteration is Newton's method on the Bellman equations. As in an inexact Newton method, each
policy is evaluated only until its residual is a fraction of the Bellman residual, the *forcing
term*. Backups skip the actions that cannot be best. Where the chains mix slowly they are
Gauss-Seidel sweeps, in alternating directions, which carry an improvement across many states.
"""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from agents.planning.auto.action_elimination import back_up, greedy_for_zero, largest_rise
from agents.planning.basic_methods import Estimates, LazyValues, ProvenValues
from agents.planning.bellman import EPSILON
from agents.planning.linear_algebra.iterative import JACOBI, KRYLOV, PRECONDITIONED, LinearSolver
from agents.planning.linear_algebra.sparse_rows import Rows, discounted_chain, update_chain
from agents.planning.proofs.error_bounds import advantages, bound_residuals
from gridcore.jit import Array
from gridcore.models.graph import Graph
from gridcore.models.mdp_checks import ROW_SUM_TOLERANCE

MOST_PRODUCTS = 300  # in one evaluation
MOST_FAILURES = 10  # evaluations in a row that do not even halve the residual
MOST_STALLS = 2  # iterations that make no progress, once rounding can explain the residual
# The iteration after which backups are made in place. The more elaborate the linear solver has had
# to become, the more slowly the chains mix, and the sooner sweeps repay their cost.
IN_PLACE_AFTER = {JACOBI: 8, KRYLOV: 3, PRECONDITIONED: 1}
# With more actions than this, a backup costs so many products that closer evaluation is cheaper.
MANY_ACTIONS = 16
# The order outwards from the best states costs a search, so only a run this long looks for it.
REORDER_AT = 12
SHALLOW = 40  # if every state is within this many steps of the best ones, any order will do


def inexact_policy_iteration(
    graph: Graph, gamma: float, tol: float, guess: Array | None = None
) -> Estimates:
    """Yields `LazyValues` after each policy, and last `ProvenValues` or, if it fails, an array."""
    planner = _Planner(graph, gamma, tol, guess)
    for is_refining in (False, True):
        if is_refining:
            planner.refine()
        residual = yield from planner.converge()
        if not residual < math.inf:  # the solver's own refinement takes over
            yield planner.estimate(), 0
            return
        if residual <= planner.target_residual or is_refining:
            proven = planner.prove(residual)
            if proven.error_bound <= tol or is_refining:
                yield proven, planner.n_states
                return


def _forcing_term(share_switched: float, n_actions: int, scale: float) -> float:
    """The share of the Bellman residual that an evaluation may leave.

    The fewer states have switched action, the likelier the policy is to last, and the closer an
    evaluation it deserves. One that has not changed at all is evaluated in full.
    """
    if share_switched == 0:
        return 0.0
    forcing = scale * min(0.1, share_switched**0.5 + 0.03)
    return forcing * 0.1 if n_actions > MANY_ACTIONS else forcing


def _sweeps_to_make(iteration: int, products: int, n_actions: int) -> int:
    """The longer the policy goes on changing, the more of the time goes to sweeps.

    By iteration 24 they get as much as the last evaluation took, and in the end twice as much. A
    sweep costs one product for each action, and setting up an evaluation is counted as 8.
    """
    return max(1, int(min(iteration / 24, 2) * (products + 8) / n_actions))


class _Chain(NamedTuple):
    """The Markov chain of the policy that was last evaluated."""

    rows: Rows
    can_end: bool
    policy: Array


class _Planner:
    """The estimate is `base + values`, and `rewards` are those of the MDP shaped by `base`."""

    def __init__(self, graph: Graph, gamma: float, tol: float, guess: Array | None) -> None:
        self.graph, self.gamma = graph, gamma
        offsets, successors, probabilities, self.rewards = graph.mdp.arrays
        self.transitions = Rows(offsets, successors, probabilities)
        self.least_rewards, self.n_states = self.rewards, len(self.rewards)
        self.can_end = graph.can_end
        # The residual that proves `tol`. A tied action's may be a few times the best one's.
        self.target_residual = tol * (1 - gamma) * (0.25 if self.can_end else 0.9)
        # The most by which a computed action value is off, as a share of the largest value.
        self.rounding = 4 * ROW_SUM_TOLERANCE + (len(successors) + 8) * EPSILON
        # Its usual error, which grows with the square root of the number of outcomes.
        self.noise = max(8, 2 * math.sqrt(len(successors) / self.rewards.size)) * EPSILON
        self.solver = LinearSolver(gamma)
        self.forwards = np.arange(self.n_states, dtype=np.uint32)
        self.orders = [self.forwards]
        self.n_sweeps = 0
        self.in_place = False
        self.chain: _Chain | None = None
        self.base: Array | None = None
        self._start_from_zero()
        if guess is not None:
            self.values[:-1] = guess
            self._track_drift()

    def _start_from_zero(self) -> None:
        self.values = np.zeros(self.n_states + 1)  # the last is that of the end
        self.previous = np.zeros(self.n_states)
        self.scale = 0.0
        n_outcomes = len(self.transitions.columns)
        # Backups of few actions with few outcomes cost less than the bookkeeping of elimination.
        is_cheap = n_outcomes < 4 * self.rewards.size and self.rewards.shape[1] < MANY_ACTIONS
        self.drift = math.inf if is_cheap else 0.0
        available = self.graph.mdp.available
        self.ceilings = (
            self.rewards.copy() if available is None else np.where(available, self.rewards, -np.inf)
        )
        self.policy, self.policy_rewards = greedy_for_zero(self.ceilings)

    def estimate(self) -> Array:
        return self.values[:-1].copy() if self.base is None else self.base + self.values[:-1]

    def refine(self) -> None:
        """Go on to solve for the error that is left, which rounding hides in large values.

        With its advantages for rewards, an MDP has the same best policies, and each policy's values
        are less by `base` (Ng, Harada and Russell, 1999).
        """
        self.base = self.values[:-1].copy()
        self.least_rewards, self.rewards = advantages(
            self.transitions, self.rewards, self.gamma, self.values
        )
        self.rewards.flags.writeable = self.least_rewards.flags.writeable = False
        self._start_from_zero()

    def converge(self) -> Generator[tuple[LazyValues, int], None, float]:
        """Iterate until the residual is small, or only rounding is left. Returns the residual.

        That is infinite if the values overflow, or evaluation keeps failing.
        """
        if self.gamma == 0:
            self.values[:-1] = self.policy_rewards
            self._track_drift()
            return 0.0
        n, solver, lazy = self.n_states, self.solver, LazyValues(self.estimate)
        n_actions = self.rewards.shape[1]
        forcing_scale, least, stalls, n_sweeps, iteration = 1.0, math.inf, 0, 1, 0
        failures = 0
        pause, resume_at = 2, 0  # of sweeps in place, in iterations
        earlier_residual = math.inf
        while failures < MOST_FAILURES:
            iteration += 1
            enough = max(self.target_residual, self.noise * self.scale)
            low, high, switches = self._back_up(enough, n_sweeps)
            middle = 0.0 if self.can_end or self.in_place else (low + high) / 2
            residual = max(high - middle, middle - low)
            # Within reach of rounding, a residual that has stopped falling will not fall again.
            stalls += least <= residual <= self.rounding * self.scale
            least = min(least, residual)
            if residual <= enough or stalls > MOST_STALLS or not residual + self.scale < math.inf:
                self.values[:-1] += middle / (1 - self.gamma)
                self._track_drift()
                return residual if self.scale < math.inf else math.inf

            forcing = _forcing_term(switches / n, n_actions, forcing_scale)
            chain, can_end = self._policy_chain()
            target, before = max(enough / 2, forcing * residual), solver.products
            left = solver.solve(
                chain, can_end, self.policy_rewards, self.values[:-1], target, MOST_PRODUCTS
            )
            products = solver.products - before
            failures = 0 if left <= max(target, residual / 2) else failures + 1
            # Exact policy iteration lowers no value, so a fall calls for closer evaluation.
            if (rise := self._track_drift()) < -n * residual and iteration > 2:
                forcing_scale *= 0.5
            yield lazy, (n_sweeps + products) * n
            # A sweep in place adds up its rises along a path. That can make its residual so large
            # that evaluation has nothing to do, and draw the policy to the states just swept.
            if self.in_place and rise == 0 and residual > earlier_residual / 2:
                pause, resume_at = 2 * pause, iteration + 2 * pause
            self.in_place = iteration >= max(IN_PLACE_AFTER[solver.method], resume_at)
            earlier_residual = residual
            n_sweeps = 1
            if self.in_place and (switches or left > target):
                n_sweeps = _sweeps_to_make(iteration, products, n_actions)
                if iteration == REORDER_AT and n_actions <= MANY_ACTIONS:
                    self._add_order_from_best_states()
        return math.inf

    def _policy_chain(self) -> tuple[Rows, bool]:
        """As `discounted_chain`, but it copies only the rows that have changed, if it can."""
        arguments, chain = (self.transitions, self.policy, self.gamma), self.chain
        if chain is None or not update_chain(*arguments, chain.rows, chain.policy):
            self.chain = chain = _Chain(*discounted_chain(*arguments), self.policy.copy())
        return chain.rows, chain.can_end

    def _back_up(self, negligible: float, n_sweeps: int) -> tuple[float, float, int]:
        """As `back_up`, for the last of these sweeps, but with the switches in all of them."""
        if self.scale == 0:  # every value is 0, so each action's is its reward
            return self.policy_rewards.min(), self.policy_rewards.max(), self.n_states
        in_place, all_switches = self.in_place, 0
        if in_place and len(self.orders) == 1:
            self.orders.append(self.forwards[::-1].copy())
        for _ in range(n_sweeps):
            self.n_sweeps += 1
            low, high, switches = back_up(
                self.transitions,
                self.rewards,
                self.gamma,
                self.ceilings,
                self.drift,
                self.orders[self.n_sweeps % len(self.orders)],
                in_place,
                self.values,
                self.policy,
                self.policy_rewards,
                negligible,
            )
            all_switches += switches
            if in_place:
                self._track_drift(includes_zero=True)
            if not switches:
                break
        return low, high, all_switches

    def _add_order_from_best_states(self) -> None:
        """Improvements spread backwards from the best states, whatever the states' numbers."""
        values = self.values[:-1]
        best = np.append(self.graph.mdp.end, np.flatnonzero(values == values.max()))
        distances, order = self.graph.distances(self.graph.every_action, best)
        if distances[order[-1]] < SHALLOW:  # the states' own order suits the cache
            return
        order = order[1:]
        is_left = np.ones(self.n_states, bool)
        is_left[order] = False
        order = np.concatenate([order, self.forwards[is_left]])
        self.orders = [order, *self.orders[-2:]]

    def _track_drift(self, includes_zero: bool = False) -> float:
        """Account for the change of the values, as `ceilings` require. Returns its sum."""
        rise, total, scale = largest_rise(self.values, self.previous)
        if includes_zero or self.can_end:
            rise = max(rise, 0.0)
        self.drift += self.gamma * rise + self.rounding * (scale + self.scale + abs(self.drift))
        self.scale = scale
        return total

    def prove(self, residual: float) -> ProvenValues:
        """The estimate with its policy and its bound, where `residual` is about its residual."""
        tied = np.zeros(self.rewards.shape, bool)
        margin = 3 * residual + 4 * EPSILON * self.scale if self.can_end else 0.0
        proven, with_ties, has_ties = bound_residuals(
            self.transitions,
            self.least_rewards,
            self.rewards,
            self.gamma,
            self.ceilings,
            self.drift,
            self.values,
            self.policy,
            margin,
            tied,
        )
        policy, estimate = self.policy.copy(), self.estimate()
        if has_ties and self.can_end:  # far from a goal, values are flat and would let it wander
            towards_end = self.graph.policy_towards_end(tied)
            policy, proven = np.where(towards_end >= 0, towards_end, policy), with_ties
        bound = proven / (1 - self.gamma)
        if self.base is not None:
            bound += EPSILON * np.abs(estimate).max()
        return ProvenValues(estimate, policy, float(bound * (1 + 1e-9)))
