"""The suite's rows in words, for tables and plots."""

from collections.abc import Iterator

from gridcore.wording import counted
from peas.common.files import Row
from peas.rl_suite.scores import NOTHING, TRAINING
from peas.scoring.intervals import plus_minus

OVERALL = {"iqm": "interquartile mean", "mean": "mean"}


def title(row: Row) -> str:
    extent = "" if row["whole_suite"] else ", but not the whole suite (other tasks or episodes)"
    return f"Suite version {row['suite_version']}{extent}"


def name_of(row: Row) -> str:
    return f"{row['agent']} (reference)" if row["reference"] else str(row["agent"])


def what_varied(row: Row) -> str:
    if row["varied"] == NOTHING:
        return "no run"
    if row["varied"] == TRAINING:
        return counted(row["seeds"], "training seed")
    return "one agent" if row["seeds"] == 1 else f"one agent, {row['seeds']} plays"


def lines(rows: list[Row]) -> Iterator[list[str]]:
    """A table's body: a column of names, one for each row, and one of ceilings."""
    for task, ceiling in rows[0]["ceilings"].items():
        yield [task, *(_in_task(row, task) for row in rows), f"{ceiling:.2f}"]
    for key, name in OVERALL.items():
        yield [name, *(_overall(row, key) for row in rows), ""]
    yield ["over", *map(what_varied, rows), ""]
    if any(row["steps"] for row in rows):
        yield ["training steps", *(f"{row['steps']:,}" if row["steps"] else "" for row in rows), ""]


def _in_task(row: Row, task: str) -> str:
    """The mean, with the range of the seeds if they differ."""
    if task in row["not_played"]:
        return "–"
    low, high = (f"{end(row['by_seed'][task]):z.2f}" for end in (min, max))
    mean, to = f"{row['tasks'][task]:z.2f}", " to " if low.startswith("-") else "–"
    return mean if low == high else f"{mean} ({low}{to}{high})"


def _overall(row: Row, key: str) -> str:
    if row[key] is None:
        return "–"
    if row["seeds"] == 1 or row["varied"] == NOTHING:
        return f"{row[key]:z.2f}"
    return plus_minus(row[key], row[f"{key}_high"] - row[key], 2)
