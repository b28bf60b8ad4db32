"""The options that commands share, and the reading of `name=value`."""

import re
from pathlib import Path
from typing import Annotated, TypeAlias

import typer
import yaml

from gridcore.errors import InputError
from peas.worlds import BUILT_IN, arguments
from peas.worlds.starts import MAX_EPISODES, MAX_SEED

Env = Annotated[
    str,
    typer.Argument(
        metavar="ENV",
        help=f"The environment: {', '.join(BUILT_IN)}, another Gymnasium id, or file.py:name for "
        "a class or function of your own.",
    ),
]
Map = Annotated[
    str | None,
    typer.Option("--map", metavar="FILE", help="A map file, or a layout such as rooms or maze."),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Pass an argument to the environment. Repeat --set for each argument.",
    ),
]
Seed = Annotated[
    int,
    typer.Option(
        min=0,
        max=MAX_SEED,
        metavar="N",
        help="The random seed. The same seed gives the same results.",
    ),
]
Episodes = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=MAX_EPISODES,
        metavar="N",
        help="How many episodes each agent is scored on. Default: 300, or fewer if they are long.",
    ),
]
Gamma = Annotated[
    float | None,
    typer.Option(
        metavar="G", help="The discount factor, from 0 to 1. Default: the model's own, or else 1."
    ),
]
Tol = Annotated[
    float,
    typer.Option(
        metavar="T", help="The tolerance: the largest error to allow in any state's value."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1024,
        metavar="N",
        help="How many processes work at once. Default: one for each core.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the jobs on the Dask cluster at this address."),
]
Wait = Annotated[
    float,
    typer.Option(
        min=0, metavar="SECONDS", help="Give up if the cluster has no workers for this long."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, in place of text.")]
Details = Annotated[
    bool, typer.Option("--details", help="Print every figure, and both kinds of regret.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder in which to keep the results.")]
Record = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Record it step by step: .gif or .html.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]

_Texts: TypeAlias = "str | list[_Texts] | dict[str, _Texts]"  # as YAML's BaseLoader reads them
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def names(text: str) -> list[str]:
    """The distinct entries of a list with commas."""
    found = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
    if not found:
        raise InputError(f"expected names with commas between, not {text!r}")
    return found


def assignments(given: list[str] | None) -> dict[str, arguments.Json]:
    """`size=8,12`, `sensors=dirty,walls`, `rewards.normal=-0.1`, `rewards={goal: 5}` and so on."""
    found: dict[str, arguments.Json] = {}
    for assignment in given or []:
        path, equals, text = assignment.partition("=")
        if not equals or not text.strip():
            raise InputError(f"expected name=value, not {assignment!r}")
        name, _, key = path.strip().partition(".")
        place, last = (found.setdefault(name, {}), key) if key else (found, name)
        if not isinstance(place, dict) or last in place:
            raise InputError(f"{path} is given twice")
        # A name can look like a size, as in map_name=8x8.
        is_name = last.endswith("name") and re.fullmatch(r"\d+x\d+", text.strip())
        place[last] = text.strip() if is_name else value(text)
    return found


def value(text: str) -> arguments.Json:
    """A number, a word, or a list or dict of them, as Python or YAML would write it."""
    if quoted := re.fullmatch(r'"([^"]*)"', text.strip()):  # it stays text, whatever it holds
        return quoted[1]
    flow = re.sub(r"^(\d+)[x×](\d+)$", r"\1,\2", text.strip()).replace("(", "[").replace(")", "]")
    if not flow.startswith(("[", "{")) and "," not in flow:
        return _typed(text.strip(" "))
    try:
        return _typed(yaml.load(flow if flow[0] in "[{" else f"[{flow}]", yaml.BaseLoader))
    except yaml.YAMLError:
        raise InputError(f"cannot read {text!r} as a list or a dict") from None


def _typed(parsed: _Texts) -> arguments.Json:
    if isinstance(parsed, list):
        return [_typed(item) for item in parsed]
    if isinstance(parsed, dict):
        return {key: _typed(item) for key, item in parsed.items()}
    for number in (int, float):
        try:
            return number(parsed)
        except ValueError:
            continue
    return _WORDS.get(parsed.lower(), parsed)
