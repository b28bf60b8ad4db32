"""What `peas solve` does with a POMDP."""

import dataclasses
from pathlib import Path

from agents.planning import solve_pomdp
from agents.planning.point_based.solver import TIME_LIMIT
from gridcore import TabularPOMDP, save_model
from gridcore.errors import InputError
from peas.common.files import Row
from peas.planning.problems import PlanningProblem

POINT_BASED = "point-based"


def is_partly_observed(problem: PlanningProblem, method: str, export: Path | None) -> bool:
    """Whether to solve a POMDP. An env is one only if the method or the exported file says so."""
    is_exported = export is not None and export.suffix.lower() == ".pomdp"
    return isinstance(problem.source, TabularPOMDP) or method == POINT_BASED or is_exported


def bound_value(
    problem: PlanningProblem,
    gamma: float | None,
    tol: float,
    time_limit: float | None,
    export: Path | None,
) -> Row:
    """The facts that `peas solve` prints. Raises `InputError` if the problem has no POMDP."""
    if problem.source is None:
        raise InputError(f"{problem.name} is an MDP: it has no observations")
    pomdp = TabularPOMDP.of(problem.source)
    if gamma is not None:
        pomdp = dataclasses.replace(pomdp, mdp=dataclasses.replace(pomdp.mdp, discount=gamma))
    if export is not None:
        save_model(pomdp, export)
    found = solve_pomdp(pomdp, tol=tol, time_limit=time_limit or TIME_LIMIT)
    facts: Row = {"method": POINT_BASED, "gamma": found.gamma, "states": pomdp.mdp.n_states}
    if pomdp.horizon is not None:
        facts["horizon"] = pomdp.horizon
    facts |= {"lower": found.lower, "upper": found.upper}
    if pomdp.mdp.from_costs:
        facts |= {"cost_lower": 0 - found.upper, "cost_upper": 0 - found.lower}
    facts |= {"converged": found.converged, "stopped_by": found.stopped_by}
    return facts | {"backups": found.backups, "seconds": found.seconds}
