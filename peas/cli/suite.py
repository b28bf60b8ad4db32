"""`peas suite`"""

import re
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from gridcore.wording import counted
from peas.cli import options, output
from peas.cli.sweep import exit_if_jobs_failed, print_job_counts, resumable
from peas.common.files import Row
from peas.worlds.arguments import Json
from peas.worlds.suite import STEPS

_COLUMNS = 5  # of entrants in one table, which then fits in 100 characters


def suite(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder in which to keep the results.")
    ] = None,
    agents: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The agents to score: built-in names, folders of training runs, or file.py:name. "
            "In a name, {task} stands for each task's id, and {seed} for each seed. "
            "A function make(task, seed) gives the agent of each run.",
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
            help="Play only the first N test episodes, for a quick trial. Default: all.",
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
    reference: Annotated[
        bool, typer.Option("--reference", help="Show the reference results too, or alone.")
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
    1 is the exact optimum with the same sensors, or else the best built-in agent. `peas list` shows
    the tasks. If you run the command again, it does only what is missing.

    Example: peas suite --agents random,belief --train ppo --seeds 3 --out suite
    """
    from peas.rl_suite.entrants import SuiteEntry, Terms
    from peas.rl_suite.running import entrants_of, run_suite

    names, learners = (options.names(text) if text else [] for text in (agents, train))
    terms = Terms.of(None if tasks is None else options.names(tasks), episodes, out)
    entrants = entrants_of(names, map(_learner, learners), steps)
    entry = SuiteEntry(entrants, terms, seeds, time_limit, flat, reference)
    with resumable(), output.working() as meter:
        everyone, outcome = run_suite(entry, out, jobs, scheduler, wait, meter.bar)
    rows = [scores.row(terms) for scores in everyone]
    if json:
        output.print_json(rows)
    else:
        _print(rows)
    if out is not None and entrants:
        if not json:
            print_job_counts(outcome, out)
        exit_if_jobs_failed(outcome, out / "suite.json")


def _learner(text: str) -> dict[str, Json]:
    """A name, which may hold blanks, and then any number of `setting=value`."""
    algo, *settings = re.split(r"\s+(?=\w+=)", text)
    return {"algo": algo} | options.assignments(settings)


def _print(rows: list[Row]) -> None:
    from peas.rl_suite import tables
    from peas.rl_suite.scores import CHOICES

    print(tables.title(rows[0]), end="\n\n")
    for is_built_in, heading in ((False, "task"), (True, "built-in agents")):
        group = [row for row in rows if row["built_in"] == is_built_in]
        for first in range(0, len(group), _COLUMNS):
            some = group[first : first + _COLUMNS]
            names = [_folded(tables.name_of(row)) for row in some]
            body = ([name, *map(_folded, cells)] for name, *cells in tables.lines(some))
            output.print_table([heading, *names, "ceiling"], body)
            print()
    print(
        "0 is the better of doing nothing and acting at random. 1 is the exact optimum, or else the"
        "\nbest built-in agent. No agent can expect more than the ceiling."
        "\nBrackets hold the range of the seeds, and ± is a 95% interval. One seed gives neither."
    )
    if any(row["varied"] == CHOICES and row["seeds"] > 1 for row in rows):
        print("Over one agent's plays, only its own random choices vary, and not its training.")
    for row in (row for row in rows if not row["reference"]):
        for task, reason in list(row["not_played"].items())[:1]:
            count = counted(len(row["not_played"]), "task")
            print(f"{row['agent']} counts as 0 in the {count} marked –. In {task}, {reason}")


def _folded(words: str) -> str:
    """In lines about as wide as a score with its interval. A range begins a new line."""
    if re.fullmatch(r"[-\d.]+ \(.*\)", words):
        return words.replace(" (", "\n(").replace(" to ", " to\n")
    breakable = re.sub(r"(\w{8,}=)(?=\w{4})", r"\1 ", words)
    return textwrap.fill(breakable, 12, break_long_words=False)
