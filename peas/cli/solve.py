"""`peas solve`"""

import dataclasses
import decimal
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from agents import planning
from agents.planning.solver import SHORT_NAMES, discount_of
from agents.search import SEARCHES
from gridcore import TabularPOMDP, checks, load_scenario, save_model
from gridcore.errors import InputError
from gridcore.models.files import require_model_name
from peas.cli import options, output
from peas.cli.solving import POINT_BASED, Request, run_planner, run_pomdp, run_search
from peas.common.files import Row, check_output
from peas.common.worker import TimedOut
from peas.planning import solutions
from peas.planning.planners import planner_name
from peas.planning.problems import PlanningProblem, problem_of

Cell = typer.Option(metavar="ROW,COLUMN", help="For a map that marks none.")
File = Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw values and policy.")]


def solve(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[PROBLEM]",
            help="A map, a generator as in rooms:20x30, a model file, a family as in garnet:5000, "
            "an env's id, or file.py:function. Default: the textbook's 4×3 maze.",
        ),
    ] = None,
    gamma: options.Gamma = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="A planner of `peas list`, or file.py:name. Default: auto; "
            "with --iterations or --record, value-iteration.",
        ),
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Stop after that many, and show them.")
    ] = None,
    tol: options.Tol = 1e-6,
    time_limit: Annotated[
        float | None, typer.Option(metavar="S", help="Stop the method after that many seconds.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="ROW,COLUMN", help="Or a state of a model.")
    ] = None,
    goal: Annotated[list[str] | None, Cell] = None,
    scen: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start and goal from a Moving AI .scen.")
    ] = None,
    problem: Annotated[int, typer.Option(metavar="N", help="Of the .scen, from 0.")] = 0,
    set: options.Set = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write values and policy: .csv or .npz.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the model: .mdp, .pomdp or .npz.")
    ] = None,
    plot: File = None,
    watch: Annotated[bool, typer.Option("--watch", help="Animate the iterations.")] = False,
    record: options.Record = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Solve a maze, another MDP or a POMDP, with a proven bound on the error.

    Example: peas solve rooms --set size=9,15 --gamma 0.99 --plot rooms.png
    """
    method = method or ("value-iteration" if iterations or record else "auto")
    if ":" not in method:
        method = method.replace("_", "-")
        planners = [*planning.METHODS, *SHORT_NAMES, *planning.FROM_START]
        checks.known("method", [method], [*planners, *SEARCHES, POINT_BASED])
    if export is not None:
        require_model_name(export)
        if save is not None and save.resolve() == export.resolve():
            raise InputError("--save and --export need different files")
    if time_limit is not None and (watch or not checks.number("the time limit", time_limit) > 0):
        raise InputError("--time-limit must be above 0, and cannot be used with --watch")
    check_output(save, force, ".csv", ".npz")
    check_output(plot, force, ".png")
    check_output(record, force, ".gif", ".html")
    check_output(export, force)
    if method in SEARCHES and (save or watch):
        raise InputError("--save and --watch are for values, and a search finds only a path")
    arguments = options.assignments(set)
    if start is not None:
        arguments["start"] = options.value(start)
    if goal:
        arguments["goals"] = [options.value(cell) for cell in goal]
    with output.working():
        given = _problem(source, arguments, seed, scen, problem)
    request = Request(tol, iterations, time_limit, save, plot, record, watch)
    # An env is solved as a POMDP only if the method or the exported file says so.
    exports_pomdp = export is not None and export.suffix.lower() == ".pomdp"
    if isinstance(given.source, TabularPOMDP) or method == POINT_BASED or exports_pomdp:
        if iterations or record:
            raise InputError("--iterations and --record are for MDPs, and this is a POMDP")
        if method not in ("auto", POINT_BASED):
            raise InputError(f"the method for a POMDP is {POINT_BASED}, and {method} is for MDPs")
        if save or plot or watch:
            raise InputError("--save, --plot and --watch are for MDPs, and this is a POMDP")
        with output.working() as meter:
            meter.bar("solving")
            facts = run_pomdp(given, gamma, request, export)
        _print(facts, "", json)
        return
    with output.working() as meter:
        plan = given.map
        if plan is None and (plot or watch):
            raise InputError("--plot and --watch are for mazes")
        if plan is not None and not (
            plan.grid.goals if method in SEARCHES else plan.terminal.any()
        ):
            raise InputError("the map has no goal: give --goal ROW,COLUMN, or --scen FILE")
        if export is not None:
            own = given.mdp.discount if gamma is None else discount_of(given.mdp, gamma)
            save_model(dataclasses.replace(given.mdp, discount=own), export)
        meter.bar("solving")
        try:
            if method in SEARCHES:
                facts, picture = run_search(given, method, request)
            else:
                gamma, method = discount_of(given.mdp, gamma), planner_name(method)
                facts, picture = run_planner(given, gamma, method, request)
        except TimedOut:
            facts = {"method": method, "states": given.mdp.n_states, "converged": False}
            facts, picture = facts | {"status": f"over {time_limit:g} s"}, ""
    _print(facts, picture, json)
    if not given.fully_observed:
        output.note(
            f"This is for an agent that sees the state; --method {POINT_BASED} uses its sensors."
        )
    if iterations and facts.get("converged") is False and "status" not in facts:
        output.note(f"It has not converged: it was stopped by --iterations {iterations}.")
    elif not facts.get("converged", True):
        unproven = f"the error could not be proven to be within {tol:g}"
        output.note(f"peas: {'time ran out with no solution' if 'status' in facts else unproven}")
        raise typer.Exit(1)


def _print(facts: Row, picture: str, json: bool) -> None:
    if json:
        output.print_json(facts)
        return
    if picture:
        print(picture, end="\n\n")
    for name, value in facts.items():
        if name != "path" and not (name == "start_value" and "start_cost" in facts):
            print(f"{name.replace('_', ' '):13}{_readable(name, value)}")


def _problem(
    source: str | None, arguments: Mapping[str, object], seed: int, scen: Path | None, index: int
) -> PlanningProblem:
    if scen is None and source is not None and source.lower().endswith(".scen"):
        scen, source = Path(source), None
    if scen is None:
        if index:
            raise InputError("--problem needs a .scen file")
        return problem_of(source, arguments, seed)
    plan = None if source is None else problem_of(source, arguments, seed).map
    reading = ("legend", "cell_size", "size", "map_seed")
    legend = arguments.get("legend") if plan is None else None
    grid = load_scenario(scen, index, plan and plan.grid, legend)  # type: ignore[arg-type]
    rest = {name: value for name, value in arguments.items() if name not in reading}
    return dataclasses.replace(
        problem_of(f"{grid}\n", {"start": grid.start} | rest), name=str(scen)
    )


def _readable(name: str, value: object) -> str:
    if value is None or isinstance(value, bool):
        missing = "not found yet" if name == "cost" else "there is no start"
        return {None: missing, True: "yes", False: "no"}[value]
    if isinstance(value, float):
        if name == "error_bound":
            return solutions.bound_as_text(value)
        if name.endswith(("lower", "upper")):  # rounded outwards, so that it is still a bound
            rounding = decimal.ROUND_FLOOR if name.endswith("lower") else decimal.ROUND_CEILING
            return f"{decimal.Context(9, rounding).create_decimal(value):g}"
        return f"{round(value, 3 if name == 'seconds' else 7):z.15g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
