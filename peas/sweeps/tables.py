"""A sweep's results for people: results.csv, summary.csv and summary.png."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from peas.common.files import Row, write_csv
from peas.scoring.intervals import interval
from peas.worlds import BOUND

_WORLD = ("env", "map", "arguments")
_SCORE = ("mean", "ci95", "optimum", "optimum_kind", "regret")
_DETAILS = ("episodes", "success", "steps", "bumps", "seconds", "value_error", "backups", "peak_mb")
_NOTES = ("training_steps", "optimum_note", "test_seed")
RESULTS = (*_WORLD, "kind", "agent", "seed", *_SCORE, *_DETAILS, "run", "error", *_NOTES)
SUMMARY = (*_WORLD, "kind", "agent", "seeds", *_SCORE, "seconds", "optimum_note", "worlds_ci95")
RETURNS = (*_WORLD, "kind", "agent", "seed", "episode", "return")
MAX_PLOTTED = 80  # lines


def write_all(folder: Path, rows: Callable[[], Iterable[Row]], is_shared: bool) -> list[Row]:
    """`rows()` streams the results, world by world. Returns the summary.

    `is_shared` says whether all seeds were scored on the same episodes.
    """
    from peas.common import charts
    from peas.scoring.plot import draw_means

    write_csv(folder / "results.csv", RESULTS, rows())
    summary = list(summarise((row for row in rows() if "error" not in row), is_shared))
    write_csv(folder / "summary.csv", SUMMARY, summary)
    if shown := [row for row in summary if math.isfinite(row["mean"])][:MAX_PLOTTED]:
        axes = charts.new_chart(10, 1.4 + 0.3 * len(shown))
        draw_means(axes, shown, [f"{row['world']} · {row['agent']}" for row in shown])
        if len(shown) < len(summary):
            axes.set_xlabel(f"score ({len(shown)} of the {len(summary):,} rows of summary.csv)")
        charts.save_png(axes, folder / "summary.png")
    else:
        (folder / "summary.png").unlink(missing_ok=True)  # it would show results set aside
    return summary


def write_returns(folder: Path, rows: Iterable[Row]) -> None:
    """episodes.csv: each episode's score, for the results that have kept them."""
    lines = (
        row | {"episode": episode, "return": score}
        for row in rows
        for episode, score in enumerate(row.get("returns", ()))
    )
    write_csv(folder / "episodes.csv", RETURNS, lines)


def summarise(rows: Iterable[Row], is_shared: bool) -> Iterator[Row]:
    """Means over seeds, with 95% intervals.

    Where the seeds share their test worlds, `ci95` leaves out the sampling error of those worlds.
    `worlds_ci95` gives it, as the mean of the seeds' own intervals over the episodes.
    """
    for world, own in itertools.groupby(rows, lambda row: {name: row[name] for name in _WORLD}):
        groups: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(
            lambda: defaultdict(list)
        )
        kinds: dict[tuple[str, str], str] = {}
        notes: dict[tuple[str, str], str] = {}
        for row in own:
            key = row["kind"], row["agent"]
            for name in ("mean", "seconds", "optimum", "regret"):
                if name in row:
                    groups[key][name].append(row[name])
            if is_shared and "ci95" in row:
                groups[key]["worlds_ci95"].append(row["ci95"])
            if "optimum_note" in row:
                notes.setdefault(key, row["optimum_note"])
            if "optimum_kind" in row and kinds.get(key) != BOUND:
                kinds[key] = row["optimum_kind"]
        for key, columns in groups.items():
            seeds = len(columns["mean"])
            line = {"world": " ".join(filter(None, world.values()))} | world
            line |= {"kind": key[0], "agent": key[1], "seeds": seeds}
            line |= {name: float(np.mean(v)) for name, v in columns.items() if len(v) == seeds}
            line |= (
                {"optimum_kind": kinds[key]} if "optimum" in line else {"optimum_note": notes[key]}
            )
            yield line | interval(columns["mean"])
