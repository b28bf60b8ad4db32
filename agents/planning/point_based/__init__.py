"""Point-based search for POMDPs, between a proven lower and a proven upper bound.

Begin with `search`. It starts from `first_bounds`, raises `lower_bound` and lowers `upper_bound`,
at beliefs that `belief_space` works out. `solver` runs it within a `budget`, and `controller` turns
the lower bound into an agent.
"""

from agents.planning.point_based.controller import ControllerAgent
from agents.planning.point_based.solver import POMDPSolution, solve_pomdp

__all__ = ["ControllerAgent", "POMDPSolution", "solve_pomdp"]
