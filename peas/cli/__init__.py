"""The `peas` command. Each subcommand has a module."""

import io
import sys

import typer

from peas.cli import bench, compare, listing, play, report, solve, sweep, train

app = typer.Typer(
    help="Vacuum worlds and maze MDPs, with every score beside the optimum.",
    epilog="Example: peas compare Vacuum2D-v0",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(listing.list_all)
for _module in (compare, solve, bench, play, train, report, sweep):
    app.command()(getattr(_module, _module.__name__.rpartition(".")[2]))


def main(arguments: list[str] | None = None) -> None:
    """Bad input ends with one line on standard error, and the exit status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has arrows
    try:
        sys.exit(app(arguments or ["--help"], prog_name="peas", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)()
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, MemoryError) as error:
        message = str(error) or "out of memory"
    print(f"peas: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(2)
