"""`solve_pomdp`: its arguments, when it stops, and the allowance for rounding."""

import dataclasses
import math

import numpy as np

from agents.planning.point_based import first_bounds
from agents.planning.point_based.belief_space import BeliefSpace
from agents.planning.point_based.budget import Budget
from agents.planning.point_based.controller import ControllerAgent
from agents.planning.point_based.search import Search, StartBounds
from agents.planning.solver import discount_of
from gridcore import TabularMDP, TabularPOMDP, checks
from gridcore.errors import LimitError

TOL, TIME_LIMIT = 1e-4, 30.0
MAX_BYTES = 1_000_000_000  # of alpha vectors and points


@dataclasses.dataclass(frozen=True)
class POMDPSolution:
    """The best expected return lies from `lower` to `upper`, and `agent` earns `lower` or more.

    Attributes:
        lower: the proven lower bound.
        upper: the proven upper bound.
        agent: a finite-state controller.
        gamma: the discount that was used.
        stopped_by: "tol", "time limit", "backups", "memory", "interrupt", or "rounding" if floats
            cannot prove a gap as small as `tol`.
        backups: how many times the upper bound was backed up at a belief.
        seconds: how long the search took.
    """

    lower: float
    upper: float
    agent: ControllerAgent
    gamma: float
    stopped_by: str
    backups: int
    seconds: float

    @property
    def gap(self) -> float:
        """How far apart the bounds are."""
        return self.upper - self.lower

    @property
    def converged(self) -> bool:
        """Whether the gap is within the tolerance."""
        return self.stopped_by == "tol"


def solve_pomdp(
    pomdp: object,
    gamma: float | None = None,
    tol: float = TOL,
    time_limit: float | None = TIME_LIMIT,
    *,
    max_backups: int | None = None,
) -> POMDPSolution:
    """Bound the best expected return of a POMDP from both sides, by point-based search.

    The bounds hold whenever it stops, and allow for rounding. Ctrl-C stops it with its result.
    However short the time limit, it first solves the fully observed problem, which caps `upper`.

    Args:
        pomdp: a `TabularPOMDP`, or an env with a `prior_model()`. Its step limit applies.
        gamma: the discount. By default it is the model's own, and otherwise 1.
        tol: stop once the bounds are this close.
        time_limit: stop after this many seconds, not counting compilation. None is no limit.
        max_backups: stop after this many backups. Unlike a time limit, this is repeatable.

    Returns:
        The bounds, and an agent that earns the lower one.

    Raises:
        InputError: if an argument is not valid, or gamma is 1 and episodes can go on for ever.
        NoExactAnswer: if an env has no model.
        LimitError: if steps × states × actions is over 10^8, or the values could overflow.
    """
    checks.positive("tol", tol)
    if time_limit not in (None, math.inf):
        checks.positive("time_limit", time_limit)
    most = math.inf if max_backups is None else checks.integer("max_backups", max_backups)
    model = TabularPOMDP.of(pomdp)
    gamma = discount_of(model.mdp, gamma)
    budget = Budget(time_limit or math.inf, most)
    with budget.running():
        space = BeliefSpace(model, gamma, budget.share(1))
        margin = _rounding_margin(space, model.mdp)
        best, backups, stopped_by = _search(space, model.horizon, tol, margin, budget)
        agent = ControllerAgent(model, best.plans)
    lower, upper = best.lower - margin, best.upper + margin
    if budget.interrupted_at is not None:
        stopped_by = "interrupt"
    elif upper - lower <= tol:
        stopped_by = "tol"
    return POMDPSolution(lower, upper, agent, gamma, stopped_by, backups, budget.elapsed())


def _search(
    space: BeliefSpace, horizon: int | None, tol: float, margin: float, budget: Budget
) -> tuple[StartBounds, int, str]:
    """The bounds before rounding is allowed for, the number of backups, and why it stopped."""
    lower, upper = first_bounds.trivial_bounds(space)
    if lower == upper:
        return StartBounds(lower, upper, {}), 0, "rounding"
    target = max(tol - 3 * margin, margin)
    if horizon is None:
        tables = first_bounds.stationary_bounds(space, target, margin, budget)
    else:
        tables = first_bounds.staged_bounds(space, horizon, budget)
    search, next_count = Search(space, *tables, budget.spent_by), 0
    while True:
        found = search.bracket()
        upper = min(upper, found.upper)
        gap = found.upper - found.lower
        reason = "rounding" if gap <= target else budget.spent_by(search.backups)
        if not reason and search.backups >= next_count:  # counting takes a pass over the blocks
            reason = "memory" if search.nbytes() > MAX_BYTES else ""
            next_count = int(1.1 * search.backups)
        if reason:
            return found._replace(upper=upper), search.backups, reason
        search.improve(gap)


def _rounding_margin(space: BeliefSpace, mdp: TabularMDP) -> float:
    """How far rounding can have moved either bound.

    A sum of n products errs by at most n ε times the sum of their sizes. A backup chains a few such
    sums, over a block's states or over percepts, of values no larger than `largest`. It averages
    the errors of the bounds that it reads and discounts them, so errors add up over `steps` steps.
    """
    terms = np.diff(space.firsts).max(initial=0) + np.diff(mdp.offsets).max() + space.n_percepts
    # A row of probabilities may sum to a little more than 1, which the first bounds do not expect.
    surplus = np.abs(np.add.reduceat(mdp.probabilities, mdp.offsets[:-1]) - 1).max()
    per_step = 8 * (terms + 8) * np.finfo(float).eps + 2 * surplus
    if not per_step * space.steps <= 0.01:
        raise LimitError("gamma is too close to 1, or the episodes too long, to bound the rounding")
    largest = float(np.abs(space.rewards).max(initial=0)) * space.steps
    if not largest < 1e290:
        raise LimitError("the rewards are so large that the values could overflow")
    return float(per_step * largest * (space.steps + 1))
