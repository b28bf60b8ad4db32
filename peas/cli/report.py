"""`peas report`"""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from peas.cli import options, output
from peas.common.files import refuse_overwrite, require_writable, strict_json, write_text


def report(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder to write into. Default: report, or report-2 if that is in use.",
        ),
    ] = None,
    agents: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Your own agents to add: folders of training runs, or file.py:name."
        ),
    ] = None,
    map: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="A map of a room to add to question 3, on randomized agents."
        ),
    ] = None,
    episodes: Annotated[
        int,
        typer.Option(
            min=12, max=10**5, metavar="N", help="How many episodes each sampled score is based on."
        ),
    ] = 300,
    seed: options.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Answer the textbook's questions about rational agents.

    The answers are written as a web page, index.html, and their figures as results.json.

    Example: peas report --out report --agents runs/ppo
    """
    from peas.report.page import answer_all, render
    from peas.report.section import Brief

    if out is None:
        names = (Path(f"report-{n}" if n > 1 else "report") for n in itertools.count(1))
        out = next(name for name in names if force or not (name / "results.json").exists())
    page, data = out / "index.html", out / "results.json"
    refuse_overwrite(force, page, data)
    require_writable(out)
    with output.working() as meter:
        brief = Brief(
            seed, episodes, options.names(agents) if agents else [], map or [], meter.track
        )
        for note in brief.users.notes:
            output.note(note)
        results, sections = answer_all(brief)
        html = render(brief, results, sections)
    write_text(data, strict_json(results))
    write_text(page, html)
    if json:
        output.print_json(results)
    else:
        for number, section in enumerate(sections, start=1):
            print(f"{number}. {section.question}\n   {section.verdict}")
        print(f"\nOpen {page}")
    for note, error in brief.users.failures.items():
        output.failure(error, note)
    if brief.users.failures:
        raise typer.Exit(1)
