"""Running a built-in method until its values are proven close enough."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from agents.planning import basic_methods
from agents.planning.auto.choice import auto, is_a_maze
from agents.planning.bellman import EPSILON, available_actions, q_values
from agents.planning.components.settling import Unproven
from agents.planning.components.solver import ComponentSolver
from agents.planning.proofs.arrival import quickest_policy
from agents.planning.proofs.prover import Proof, Prover
from agents.planning.undiscounted.reduction import Reduction
from gridcore import TabularMDP, checks
from gridcore.jit import Array
from gridcore.models.files.until_goal import UntilGoal, require_plain
from gridcore.models.graph import Graph

_Method = Callable[[Graph, float, float, Array | None], basic_methods.Estimates]
METHODS: dict[str, _Method] = {
    "auto": auto,
    "value-iteration": basic_methods.value_iteration,
    "policy-iteration": basic_methods.policy_iteration,
    "modified-policy-iteration": basic_methods.modified_policy_iteration,
    "linear-programming": basic_methods.linear_programming,
}
"""The methods of `solve` that find every state's value, by name."""

SHORT_NAMES = {
    "vi": "value-iteration",
    "pi": "policy-iteration",
    "mpi": "modified-policy-iteration",
    "lp": "linear-programming",
}

MOST_STALLS = 20  # iterations that change the values by no more than rounding, before giving up


@dataclass(frozen=True, eq=False)
class Solution:
    """What `solve` found, and how good it is proven to be.

    Attributes:
        values: the value of each state, by its number. A dead end has -inf.
        policy: the action for each state.
        error_bound: how far `values` can be from the optimum, and from what `policy` earns. It is
            infinite if nothing could be proven.
        converged: whether that bound is within the tolerance.
        iterations: how many iterations the method made.
        backups: how many times a state's value was worked out from its successors.
        covered: after a search from the start, a mask of the states that the bound holds for. Any
            other state's value is NaN. It is None if the bound holds for every state.
    """

    values: Array
    policy: Array
    error_bound: float
    converged: bool
    iterations: int
    backups: int
    covered: Array | None = None


def run_method(
    mdp: TabularMDP,
    gamma: float,
    method: str,
    tol: float,
    max_iterations: int = 100_000,
    callback: Callable[[int, Array], None] | None = None,
    start_values: Array | None = None,
) -> Solution:
    """As `solve`, for one of the built-in `METHODS`, with arguments that are already checked."""
    if isinstance(mdp, UntilGoal):
        found = run_method(mdp.simpler, gamma, method, tol, max_iterations, callback, start_values)
        values, policy = mdp.restored(
            found.values, found.policy, lambda steps: run_method(steps, 1.0, "auto", 1e-6).policy
        )
        return replace(found, values=values, policy=available_actions(mdp, policy))
    # A number that overflows or is NaN fails the proof, so a warning would add nothing.
    with np.errstate(all="ignore"):
        iterations = backups = 0
        if method == "auto" and gamma == 1 and not is_a_maze(mdp):
            found = _by_components(mdp, tol, max_iterations, callback, start_values)
            if found.converged:
                return found
            iterations, backups, start_values = found.iterations, found.backups, found.values
        reduction = Reduction(mdp, gamma)
        run = _Run(Prover(reduction, gamma, tol), METHODS[method], callback)
        run.iterations, run.backups = iterations, backups
        guess = None if start_values is None else reduction.guess(start_values)
        if guess is not None and _is_plausible(reduction.graph.mdp, guess, gamma):
            # A guess that has not led to a proof in half of a long run is dropped.
            patience = max(1000, max_iterations // 2)
            proof = run.iterate(guess, min(max_iterations, iterations + patience))
            if proof.error_bound > tol and run.iterations < max_iterations:
                proof = run.iterate(None, max_iterations)
        else:
            proof = run.iterate(None, max_iterations)
        values, (policy, bound) = run.prover.for_original(run.values, proof)
    policy = available_actions(mdp, policy)
    return Solution(values, policy, bound, bound <= tol, run.iterations, run.backups)


def _by_components(
    mdp: TabularMDP,
    tol: float,
    limit: int,
    callback: Callable[[int, Array], None] | None,
    guess: Array | None,
) -> Solution:
    """The solution at γ = 1 or, if that fails, the values so far. Then it has left an iteration.

    An iteration ends after each step that has backed up as many states as there are.
    """
    guess = None if guess is None else np.where(np.isinf(guess), 0.0, guess)
    is_of_use = guess is not None and _is_plausible(mdp, guess, 1.0)
    solver = ComponentSolver(mdp, tol, guess if is_of_use else None)
    iterations = backups = counted = 0
    try:
        for work in solver.run():
            if backups - counted >= mdp.n_states:
                if iterations + 1 == limit:
                    raise Unproven
                iterations, counted = iterations + 1, backups
                if callback is not None:
                    callback(iterations, solver.values())
            backups += work
    except Unproven:
        return Solution(solver.values(), solver.policy, np.inf, False, iterations, backups)
    if callback is not None:
        callback(iterations + 1, solver.values())
    values, policy, bound = solver.values(), solver.policy, solver.error_bound
    if solver.may_be_slow:
        policy, bound = quickest_policy(Reduction(mdp, 1.0), values, policy, bound, tol)
    return Solution(values, available_actions(mdp, policy), bound, True, iterations + 1, backups)


def _is_plausible(mdp: TabularMDP, guess: Array, gamma: float) -> bool:
    """Whether the Bellman residual of `guess` is at most 100 times the largest reward."""
    residual = np.abs(q_values(mdp, guess, gamma).max(axis=1) - guess).max()
    return bool(residual / 100 <= np.abs(mdp.rewards).max())


class _Run:
    """A method's latest values for the reduced MDP, and the work that it has done."""

    def __init__(
        self, prover: Prover, method: _Method, callback: Callable[[int, Array], None] | None
    ) -> None:
        self.prover, self.method, self.callback = prover, method, callback
        self.values = np.zeros(prover.graph.mdp.n_states)
        self.iterations = self.backups = 0

    def iterate(self, guess: Array | None, limit: int) -> Proof:
        """Run the method until its values are proven, it gets no further, or `limit` is reached."""
        prover, is_auto = self.prover, self.method is auto
        gamma, tol = prover.gamma, prover.tol
        # Proving a bound is costly, so it waits until an iteration changes the values this little.
        threshold = tol * (1 - gamma if gamma < 1 else 1)
        proof, stalls = None, 0
        for estimate, work in self.method(prover.graph, gamma, tol, guess):
            self.iterations += 1
            self.backups += work
            if isinstance(estimate, basic_methods.ProvenValues):
                self._accept(estimate.values)
                proof = Proof(estimate.policy, estimate.error_bound)
                break
            is_lazy = isinstance(estimate, basic_methods.LazyValues)
            if is_lazy and self.callback is None and self.iterations < limit:
                continue
            values = (
                estimate.gather() if isinstance(estimate, basic_methods.LazyValues) else estimate
            )
            change, scale = np.abs(values - self.values).max(), np.abs(values).max()
            if not np.isfinite(scale):
                self._accept(self.values)
                break
            self._accept(values)
            proof = None
            if not is_lazy and (change <= threshold or is_auto):
                proof = prover.by_residual(values) if is_auto else prover.of_converging(values)
                if proof.error_bound <= tol:
                    break
                threshold = min(threshold, change * np.clip(tol / proof.error_bound, 0.01, 0.5))
            stalls += not is_lazy and change <= 8 * EPSILON * scale  # only rounding is left
            if stalls > MOST_STALLS or self.iterations == limit:
                break
        if proof is not None and proof.error_bound <= tol:
            return proof
        if self.iterations == limit:
            return prover.of_cut_short(self.values)
        return self._finish(proof or prover.by_residual(self.values), keep_values=not is_auto)

    def _finish(self, proof: Proof, keep_values: bool) -> Proof:
        """The method has got as far as floats let it. One more iteration refines its values."""
        if proof.error_bound <= self.prover.tol:
            return proof
        measured, optimum = self.prover.by_distance(self.values), self.prover.optimum(self.values)
        if keep_values and measured.error_bound <= self.prover.tol:
            return measured
        if optimum.error_bound > proof.error_bound or not np.isfinite(optimum.values).all():
            return proof
        self.iterations += 1
        self.backups += optimum.evaluations * len(self.values)
        self._accept(optimum.values)
        return Proof(optimum.policy, optimum.error_bound)

    def _accept(self, values: Array) -> None:
        self.values = values
        if self.callback is not None:
            self.callback(self.iterations, self.prover.reduction.values(values))


def discount_of(mdp: TabularMDP, gamma: float | None) -> float:
    """`gamma`, checked. If it is None, the model's own discount, or else 1."""
    gamma = mdp.discount if gamma is None else gamma
    gamma = 1.0 if gamma is None else checks.probability("gamma", gamma)
    if gamma < 1:
        require_plain(mdp, "a gamma below 1")
    return gamma
