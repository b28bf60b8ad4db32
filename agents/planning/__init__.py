"""Planners for finite MDPs. Each solution comes with a proven bound on its error."""

from agents.planning.evaluation import action_values, backward_induction, evaluate_policy
from agents.planning.solver import METHODS, Solution, solve

__all__ = ["METHODS", "Solution", "action_values", "backward_induction", "evaluate_policy", "solve"]
