"""`peas train`"""

import dataclasses
import warnings
from pathlib import Path
from typing import Annotated

import typer

from agents.learning.registry import LEARNERS
from peas.cli import options, output
from peas.cli.compare import exit_if_failed, print_comparison
from peas.common.files import check_output
from peas.worlds import World
from peas.worlds.starts import MAX_SEED


def train(
    env: options.Env,
    algo: Annotated[
        str, typer.Option(metavar="A", help=f"{', '.join(LEARNERS)}, or file.py:name.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run's folder.")],
    memory: Annotated[
        bool, typer.Option("--memory", help="Add a map that the agent draws from its bumps.")
    ] = False,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="In all. Default: tuned to the world.")
    ] = None,
    tune: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A setting of the learner; repeatable."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in DIR.")] = False,
    episodes: options.Episodes = None,
    map: options.Map = None,
    set: options.Set = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=MAX_SEED, metavar="N", help="Default: 0.")
    ] = None,
    record: options.Record = None,
    force: options.Force = False,
    details: options.Details = False,
    json: options.Json = False,
) -> None:
    """Train a learner, and score it beside the built-in agents, from seeds that it never used.

    Example: peas train Vacuum2D-v0 --algo ppo --memory --out runs/ppo
    """
    failures: dict[str, BaseException] = {}
    try:
        from peas import training
        from peas.train_and_score import judge, planned_run, result_of
        from peas.training.checkpoint import Checkpoint

        with output.working() as meter, warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: output.note(f"Warning: {message}")
            world = World.of(env, options.assignments(set), map)
            changes = options.assignments(tune)
            run = planned_run(world, algo, out, changes, steps, memory, seed, resume)
            report = meter.bar(algo, run.settings.steps)
            if record is None:
                spent = training.train(run, out, resume, report)
            else:
                from peas.recording.learners import TableRecorder, with_few_envs

                check_output(record, force, ".gif", ".html")
                if not resume and "envs" not in changes:
                    run = dataclasses.replace(run, settings=with_few_envs(run.settings))
                spent = training.train(run, out, resume, report, recorder := TableRecorder(run))
                recorder.recording().save(record)
            rows = judge(run, out, episodes, meter.track, failures.__setitem__)
    except KeyboardInterrupt:
        from peas.training.formats import CHECKPOINT

        if (out / CHECKPOINT).exists():
            output.note("Stopped. The same command with --resume goes on from the last checkpoint.")
        else:
            output.note("Stopped before the first checkpoint. The same command starts again.")
        raise
    if json:
        output.print_json(result_of(rows, spent))
    else:
        print_comparison(run.world, run.task, rows, details)
        print(f"Trained for {spent['steps']:,} steps in {spent['seconds']:.0f} s; see {out}.")
        if (greedy := Checkpoint.read(out).greedy) is not None:
            way = "always takes its best action" if greedy else "samples its actions"
            print(f"The agent {way}, as chosen on training episodes.")
    exit_if_failed(rows, failures)
