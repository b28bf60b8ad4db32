"""The default method, `auto`, and the tuned planners that it chooses between.

Begin with `choice`. A model that is like a map gets `gauss_seidel`, which sweeps the compact form
that `packing` makes. Any other gets `inexact_policy_iteration`, whose backups are in
`action_elimination`; or, at γ = 1, the planner in `agents.planning.components`.
"""
