"""Choosing the cheapest proof that shows a method's values to be close enough."""

from typing import NamedTuple

from agents.planning.bellman import distance_bound
from agents.planning.linear_algebra.policy_system import PolicySystem
from agents.planning.precision.refinement import PolicyBracket, evaluate
from agents.planning.proofs.arrival import quickest_policy
from agents.planning.proofs.bracketing import bracket
from agents.planning.proofs.error_bounds import prove
from agents.planning.undiscounted.reduction import Reduction
from gridcore.jit import Array

_QUICK_TO_BRACKET = 50_000  # states; a larger run that is cut short may get an infinite bound


class Proof(NamedTuple):
    policy: Array
    error_bound: float  # on the values against both the optimum and what `policy` earns


class Prover:
    """Bounds the error of estimates for a reduced MDP. It brackets the optimum at most once."""

    def __init__(self, reduction: Reduction, gamma: float, tol: float) -> None:
        self.reduction, self.graph, self.gamma, self.tol = reduction, reduction.graph, gamma, tol
        self._bracket: PolicyBracket | None = None

    def by_residual(self, values: Array) -> Proof:
        """The proof that takes one backup of each state."""
        return Proof(*prove(self.graph, values, self.gamma, self.tol))

    def optimum(self, guess: Array) -> PolicyBracket:
        """The optimal values, with bounds on both sides. Only the first call uses its `guess`."""
        if self._bracket is None:
            self._bracket = bracket(self.graph, self.gamma, self.tol, guess)
        return self._bracket

    def by_distance(self, values: Array) -> Proof:
        """The proof that measures `values` against the bracketed optimum."""
        optimum = self.optimum(values)
        return Proof(optimum.policy, distance_bound(values, optimum.values, optimum.error_bound))

    def of_converging(self, values: Array) -> Proof:
        """The proof for values that have almost stopped changing."""
        proof = self.by_residual(values)
        if self.gamma < 1 or proof.error_bound <= 1e3 * self.tol:
            return proof
        return min(proof, self.by_distance(values), key=lambda each: each.error_bound)

    def of_cut_short(self, values: Array) -> Proof:
        """The proof for the values at the iteration limit, and a policy that is greedy for them."""
        proof = self.by_residual(values)
        if self.gamma < 1 or proof.error_bound <= self.tol or len(values) > _QUICK_TO_BRACKET:
            return proof
        measured = self.by_distance(values)
        if measured.error_bound <= self.tol:
            return measured
        system = PolicySystem(self.graph.mdp, self.gamma)
        system.follow(proof.policy)
        earned = evaluate(system)
        bound = max(measured.error_bound, distance_bound(values, earned.values, earned.below))
        return Proof(proof.policy, min(bound, proof.error_bound))

    def for_original(self, values: Array, proof: Proof) -> tuple[Array, Proof]:
        """The values and the proof, mapped back to the MDP as it was given."""
        values, policy = self.reduction.values(values), self.reduction.policy(proof.policy)
        has_free_steps = self.gamma == 1 and self.graph.least_step_cost < self.tol
        is_affordable = proof.error_bound <= self.tol or len(values) <= _QUICK_TO_BRACKET
        if is_affordable and (has_free_steps or self.reduction.has_end_components):
            quickest = quickest_policy(self.reduction, values, policy, proof.error_bound, self.tol)
            return values, Proof(*quickest)
        return values, Proof(policy, proof.error_bound)
