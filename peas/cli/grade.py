"""`peas grade`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peas.cli import options, output
from peas.common import files
from peas.worlds.starts import MAX_SEED

if TYPE_CHECKING:
    from peas.grading.marks import Mark
    from peas.grading.running import GradingReport


def grade(
    assignment: Annotated[Path, typer.Argument(metavar="ASSIGNMENT.toml", help="What was set.")],
    submissions: Annotated[
        Path,
        typer.Argument(
            metavar="SUBMISSIONS", help="A zip from Moodle or Canvas, a folder, or one file."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the marks are kept. One submission needs none."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, metavar="N", help="Marked at a time. Default: one for each core."
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=MAX_SEED, metavar="N", help="Default: the one in DIR, or else a new one."
        ),
    ] = None,
    gradescope: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.json", help="Mark SUBMISSIONS as one, and write Gradescope's results."
        ),
    ] = None,
    fail_under: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="X", help="Exit with 1 if any is below X, or left for review."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Mark a class's agents, searches, MDP solvers or learners against the optimum.

    It writes DIR/grades.csv and a page of feedback for each student. Run it again, and it marks
    only what has changed; your own scores go in DIR/corrections.csv. Each program runs in a process
    of its own, with limits, but this is no sandbox against malice: for that, run it in a container.

    Example: peas grade examples/grading/mdp/assignment.toml submissions --out marks
    """
    from peas.grading.gradescope import results
    from peas.grading.running import run_grading

    files.check_output(gradescope, True, ".json")
    try:
        with output.working() as meter:
            report = run_grading(
                assignment,
                submissions,
                out=out,
                jobs=jobs,
                seed=seed,
                one=gradescope is not None,
                track=meter.track,
            )
    except KeyboardInterrupt:
        output.note("peas: interrupted; the same command will mark the rest")
        raise typer.Exit(130) from None
    if gradescope and report.only:
        files.write_text(gradescope, files.strict_json(results(report.only, report.grades[0])))
    if report.left_out:
        names = _printable(", ".join(report.left_out))
        output.note(f"peas: these are helper modules or data, and have no mark: {names}")
    if json:
        keys = "grades", "marked", "seed", "left_out"
        output.print_json({key: getattr(report, key) for key in keys})
    else:
        _print_report(report, out)
    scores = [row["score"] for row in report.grades]
    if fail_under is not None and not all(s is not None and s >= fail_under for s in scores):
        raise typer.Exit(1)


def _print_report(report: "GradingReport", out: Path | None) -> None:
    columns = ["id"] if any(row["id"] for row in report.grades) else []
    columns += ["submission", "status", "flags"]
    lines = (
        [
            *(_printable(row[name]) for name in columns),
            "" if row["score"] is None else f"{row['score']:.4f}",
        ]
        for row in report.grades
    )
    output.print_table([*columns, "score"], lines, left=len(columns))
    if waiting := [row for row in report.grades if row["score"] is None]:
        print(f"\n{len(waiting)} left for review, with no score:")
        for row in waiting:
            print(_printable(f"  {row['submission']}: {row['note']}"))
    elif report.only and out:
        row = report.grades[0]
        print(f"\n{_printable(row['note'] or ('Full marks.' if row['score'] == 1 else ''))}")
    elif report.only:
        _print_maps(report.only)
    if not out:
        print(f"\nThe seed was {report.seed}. For a page of feedback with pictures, add --out DIR.")
        return
    page = out / (report.grades[0]["feedback"] if report.only else "feedback")
    kept, others = len(report.grades) - report.marked, len(report.table) - len(report.grades)
    print(
        f"\n{report.marked} marked and {kept} kept from before, with the seed {report.seed}; "
        f"see {out / 'grades.csv'} and {page}."
        + (f" The table has {others} more from earlier runs." if others else "")
    )


def _print_maps(mark: "Mark") -> None:
    """A line for each map, the first traceback, and the diagnosis."""
    from peas.grading.feedback import outcome

    print()
    for verdict in mark.verdicts:
        print(_printable(f"{verdict.title}: {outcome(verdict)}. {verdict.summary}"))
    for line in next((v.traceback for v in mark.verdicts if v.traceback), "").splitlines():
        print(_printable(line))
    if mark.diagnosis:
        print("\nYour answers match a known mistake.", *mark.diagnosis)


def _printable(text: str) -> str:
    """A student's text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
