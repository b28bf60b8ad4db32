"""The `peas` command. Each subcommand has a module."""

import gc
import os
import sys
from collections.abc import Callable

import typer

from gridcore.errors import PeasError
from peas import startup
from peas.cli import (
    bench,
    compare,
    grade,
    listing,
    output,
    play,
    report,
    solve,
    suite,
    sweep,
    train,
)
from peas.common.failures import UserCodeError, describe, users_frame

app = typer.Typer(
    help="Vacuum worlds and maze MDPs, with every score beside the optimum.",
    epilog="Example: peas compare Vacuum2D-v0",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_DEBUG = "Add --debug to see the whole traceback of an error."
app.command("list", short_help="List the environments, agents and other parts.")(listing.list_all)
# `peas --help` cuts off a summary that does not fit on its line.
_SUMMARIES: dict[Callable[..., None], str] = {
    compare.compare: "Score agents, and compare them with the optimum.",
    play.play: "Play an episode by keyboard, or watch an agent.",
    solve.solve: "Solve a maze or another model, with a proven error bound.",
    bench.bench: "Time planners, and measure their errors.",
    report.report: "Answer the textbook's questions about rational agents.",
    train.train: "Train a learner, and score it.",
    sweep.sweep: "Run a study of many worlds, agents and seeds.",
    suite.suite: "Score agents and learners on the RL benchmark.",
    grade.grade: "Mark a class's submissions.",
}
for _command, _summary in _SUMMARIES.items():
    app.command(short_help=_summary, epilog=_DEBUG)(_command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit. An error ends with one line on standard error.

    The exit status is 2 for bad input, and 1 if the user's code or a job failed.
    """
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or an env's window would swallow `kill`
    if arguments is None:
        gc.freeze()  # what the imports have made lasts to the end, and scanning it slows the exit
    words = sys.argv[1:] if arguments is None else arguments
    output.begin(debug="--debug" in words, json="--json" in words, own_process=arguments is None)
    words = [word for word in words if word != "--debug"] or ["--help"]
    try:
        startup.restore_interrupts()
        status = app(words, prog_name="peas", standalone_mode=False) or 0
    except KeyboardInterrupt:  # before typer has begun to catch it
        status = 130
    except typer.TyperException as error:
        status = _fail(error, getattr(error, "format_message", error.__str__)(), 2)
    except (Exception, SystemExit) as error:
        if isinstance(error, UserCodeError) or users_frame(error) is not None:
            status = _fail(error, describe(error), 1)
        elif isinstance(error, OSError):
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            status = _fail(error, cause, 2)
        elif isinstance(error, PeasError | MemoryError):
            status = _fail(error, str(error) or "out of memory", 2)
        else:
            raise  # a bug of ours, whose traceback is what a report of it needs
    finally:
        output.end()
    sys.exit(status)


def _fail(error: BaseException, message: str, status: int) -> int:
    output.failure(error, message)
    return status
