"""`peas suite`"""

import re
from typing import Annotated

import typer

from gridcore.wording import counted
from peas.cli import options, output
from peas.cli.sweep import exit_if_jobs_failed, print_job_counts, resumable
from peas.common.files import Row
from peas.scoring.intervals import plus_minus
from peas.worlds.arguments import Json
from peas.worlds.suite import STEPS


def suite(
    out: options.Out,
    agents: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The agents to score: built-in names, folders of training runs, or file.py:name. "
            "In a name, {task} stands for each task's id.",
        ),
    ] = None,
    train: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help='The learners to train and score. Settings may follow a name: "ppo,ppo frames=4".',
        ),
    ] = None,
    seeds: Annotated[
        int,
        typer.Option(metavar="N", help="How many times each agent and learner runs in each task."),
    ] = 1,
    steps: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many steps each training run takes.")
    ] = STEPS,
    tasks: Annotated[
        str | None, typer.Option(metavar="A,B", help="The ids of the tasks to use. Default: all.")
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="How many test episodes to play, for a quick trial. "
            "Default: each task's own number, from 50 to 500.",
        ),
    ] = None,
    flat: Annotated[
        bool,
        typer.Option(
            "--flat",
            help="Give your own agents and learners each observation as one vector, "
            "as the Flat/ ids do.",
        ),
    ] = False,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Stop a run after this long. Default: no limit."),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    wait: options.Wait = 60.0,
    json: options.Json = False,
) -> None:
    """Score agents and learners on the benchmark's tasks.

    Scores are normalised: in each task, 0 is the better of doing nothing and acting at random, and
    1 is the best built-in agent with the same sensors. `peas list` shows the tasks. If you run the
    command again, it does only what is missing.

    Example: peas suite --agents random,belief --train ppo --seeds 3 --out suite
    """
    from peas.rl_suite.running import entry_of, run_suite

    names, learners = (options.names(text) if text else [] for text in (agents, train))
    chosen = None if tasks is None else options.names(tasks)
    entry = entry_of(
        names, map(_learner, learners), seeds, steps, chosen, episodes, time_limit, flat
    )
    with resumable(), output.working() as meter:
        rows, outcome = run_suite(entry, out, jobs, scheduler, wait, meter.bar)
    if json:
        output.print_json(rows)
    else:
        _print(rows, seeds)
        print_job_counts(outcome, out)
    exit_if_jobs_failed(outcome, out / "suite.json")


def _learner(text: str) -> dict[str, Json]:
    """A name, which may hold blanks, and then any number of `setting=value`."""
    algo, *settings = re.split(r"\s+(?=\w+=)", text)
    return {"algo": algo} | options.assignments(settings)


def _print(rows: list[Row], seeds: int) -> None:
    def cell(row: Row, task: str) -> str:
        if task in row["not_played"]:
            return "–"
        return plus_minus(row["tasks"][task], row["tasks_ci95"][task], 2).removesuffix(" ± inf")

    def overall(row: Row) -> str:
        span = f" ({row['iqm_low']:z.2f} to {row['iqm_high']:z.2f})"
        return f"{row['iqm']:z.2f}{span * (seeds > 1)}"

    ceilings = {task: f"{top:.2f}" for task, top in rows[0]["ceilings"].items()}
    lines = [[t, *(cell(row, t) for row in rows), ceilings.get(t, "")] for t in rows[0]["tasks"]]
    lines.append(["interquartile mean", *map(overall, rows), ""])
    output.print_table(["task", *(row["agent"] for row in rows), "ceiling"], lines)
    print(
        "\n0 is the better of doing nothing and acting at random, and 1 is the best built-in agent."
        "\nNo agent can expect more than the ceiling."
    )
    print(f"Intervals are 95%, over {seeds} seeds." if seeds > 1 else "One seed gives no interval.")
    for row in rows:
        for task, reason in list(row["not_played"].items())[:1]:
            count = counted(len(row["not_played"]), "task")
            print(f"{row['agent']} counts as 0 in the {count} marked –. In {task}, {reason}")
