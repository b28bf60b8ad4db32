"""`peas bench`"""

from pathlib import Path
from typing import Annotated

import typer

from peas.cli import options, output
from peas.common.files import Row, check_output
from peas.planning import benchmark, solutions

_COLUMNS = {
    "states": ("states", ","),
    "seconds": ("CPU seconds", ".4f"),
    "error": ("largest error", ".1e"),
    "start_error": ("start error", ".1e"),
    "policy_loss": ("policy loss", ".1e"),
    "backups": ("backups", ","),
    "peak_mb": ("peak MB", ".0f"),
}


def bench(
    problems: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PROBLEM",
            help="The problems to solve, named as for `peas solve`. "
            f"Default: {' '.join(benchmark.DEFAULT_PROBLEMS)}.",
        ),
    ] = None,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The planners to time: built-in names, or file.py:name for your own. "
            "Default: those that solve every state.",
        ),
    ] = None,
    gamma: options.Gamma = None,
    tol: options.Tol = 1e-6,
    time_limit: Annotated[
        float, typer.Option(metavar="S", help="Stop a run after this many seconds.")
    ] = 30,
    repeats: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="How often to run each planner. The least CPU time counts."
        ),
    ] = 3,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.png", help="Plot each planner's error against time in this file."
        ),
    ] = None,
    set: options.Set = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Time planners, and measure their values and policies against the proven solution.

    Example: peas bench maze:201 Taxi-v4 --methods auto,vi,my_planner.py:plan --gamma 0.99
    """
    check_output(plot, force, ".png")
    with output.working() as meter:
        rows = benchmark.bench(
            problems or benchmark.DEFAULT_PROBLEMS,
            None if methods is None else options.names(methods),
            gamma,
            tol,
            time_limit,
            repeats,
            options.assignments(set),
            seed,
            curves=plot is not None,
            track=meter.track,
        )
    if json:
        output.print_json(rows)
    else:
        _print(rows)
    if plot is not None:
        from peas.planning.error_plot import draw_errors

        draw_errors(rows, tol, plot)
    if any(row["status"].startswith("failed") for row in rows):
        raise typer.Exit(1)


def _print(rows: list[Row]) -> None:
    def cell(row: Row, key: str) -> str:
        return "–" if row[key] is None else format(row[key], _COLUMNS[key][1])

    output.print_table(
        ["problem", "method", *(title for title, _ in _COLUMNS.values())],
        ([row["map"], row["method"], *(cell(row, key) for key in _COLUMNS)] for row in rows),
        left=2,
    )
    print()
    for row in rows:
        if row["status"] != "ok":
            print(f"{row['method']} on {row['map']}: {row['status']}")
        if row.get("covered", row["states"]) < row["states"]:
            share = f"{row['covered']:,} of {row['states']:,} states"
            print(
                f"{row['method']} on {row['map']}: its errors are measured in the {share} it solved"
            )
    bound = solutions.bound_as_text(max(row["reference_bound"] for row in rows))
    gammas = ", ".join(dict.fromkeys(f"{row['gamma']:g}" for row in rows))
    print(f"γ = {gammas}. Errors are measured from solutions that are proven to within {bound}.")
