"""`peas sweep`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridcore.wording import counted
from peas.cli import options, output
from peas.common.failures import UserCodeError
from peas.common.files import Row
from peas.scoring.intervals import plus_minus
from peas.scoring.summary import digits_for
from peas.worlds import BOUND

if TYPE_CHECKING:
    from peas.sweeps.running import SweepReport


def sweep(
    study: Annotated[
        Path, typer.Argument(metavar="STUDY.toml", help="The file that says what to run.")
    ],
    out: options.Out,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    wait: options.Wait = 60.0,
    json: options.Json = False,
) -> None:
    """Run a study: every agent in every world, with every seed.

    The smallest study file has two lines, such as envs = ["Vacuum2D-v0"] and agents = ["reflex"].
    A study of learners gives train and seeds too. All seeds are scored on the same test episodes.
    If you run the command again, it does only what is missing.

    Example: peas sweep study.toml --out sweeps/first --jobs 4
    """
    from peas.sweeps.running import run_sweep

    with resumable(), output.working() as meter:
        outcome = run_sweep(study, out, jobs, scheduler, wait, meter.bar)
    if json:
        output.print_json(outcome.as_json())
    else:
        _print(outcome.summary)
        print_job_counts(outcome, out)
    exit_if_jobs_failed(outcome, out / "results.csv")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        output.note("peas: interrupted; the same command will do the jobs that have not finished")
        raise typer.Exit(130) from None


def print_job_counts(outcome: "SweepReport", out: Path) -> None:
    ran = counted(outcome.ran, "job")
    print(f"\n{ran} ran, and {outcome.kept:,} had been done before. The results are in {out}.")


def exit_if_jobs_failed(outcome: "SweepReport", errors: Path) -> None:
    if outcome.failed:
        output.failure(
            UserCodeError(f"in a worker process:\n{outcome.first_traceback}"),
            f"{counted(outcome.failed, 'job')} failed, and will run again next time; see {errors}. "
            f"The first failure: {outcome.first_failure}",
        )
        raise typer.Exit(1)


def _print(summary: list[Row]) -> None:
    def cells(row: Row) -> list[str]:
        digits = digits_for([row["mean"], row.get("optimum", 0)])
        mean = plus_minus(row["mean"], row["ci95"], digits).removesuffix(" ± inf")
        bound = "≤ " if row.get("optimum_kind") == BOUND else ""
        optimum = f"{bound}{row['optimum']:.{digits}f}" if "optimum" in row else ""
        return [
            row["world"],
            row["agent"],
            str(row["seeds"]),
            mean,
            f"± {row['worlds_ci95']:.{digits}f}" if "worlds_ci95" in row else "",
            optimum,
            f"{row['seconds']:.3g}",
        ]

    columns = ["world", "agent", "seeds", "mean over seeds", "test worlds", "optimum", "seconds"]
    output.print_table(columns, map(cells, summary), left=2)
    unknown = ((row["world"], row["optimum_note"]) for row in summary if "optimum_note" in row)
    for world, reason in dict.fromkeys(unknown):
        print(f"{world} has no optimum: {reason}")
