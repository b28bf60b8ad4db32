"""Planners for finite MDPs and POMDPs. Each solution comes with a proven bound on its error.

`solve` is the way in. To read the code, begin with the Bellman equations in `bellman`, and then
`solver`, which runs a method until its values are proven. Each folder has one job:

- `auto`: the default method, and the tuned planners that it chooses between.
- `components`: its planner at γ = 1, which solves one strongly connected component at a time.
- `from_start`: heuristic search from the start state.
- `linear_algebra`: the equations of one policy's values.
- `point_based`: the planner for POMDPs.
- `precision`: policy iteration with more digits than a float has.
- `proofs`: the error bounds.
- `undiscounted`: what γ = 1 needs.
"""

from agents.planning.certificates import certify, greedy_policy
from agents.planning.evaluation import action_values, backward_induction, evaluate_policy
from agents.planning.from_start.solver import FROM_START
from agents.planning.planners import solve
from agents.planning.point_based import POMDPSolution, solve_pomdp
from agents.planning.solver import METHODS, Solution

__all__ = [
    "FROM_START",
    "METHODS",
    "POMDPSolution",
    "Solution",
    "action_values",
    "backward_induction",
    "certify",
    "evaluate_policy",
    "greedy_policy",
    "solve",
    "solve_pomdp",
]
