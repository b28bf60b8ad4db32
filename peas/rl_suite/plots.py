"""scores.png, and the learning curves in curves.png."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from peas.common import charts
from peas.common.files import Row
from peas.rl_suite.scores import Curve, Scores
from peas.rl_suite.tables import OVERALL, name_of, title, what_varied

LOWEST = -0.5  # scores below this are drawn at it, so that one failure cannot flatten the rest
_MARKERS = "osD^vP"


def _style(index: int) -> dict[str, str]:
    colours = len(charts.COLOURS)
    return {"color": charts.COLOURS[index % colours], "marker": _MARKERS[index % len(_MARKERS)]}


def _label(row: Row) -> str:
    return f"{charts.literal(name_of(row), 44)}: {what_varied(row)}"


def draw_scores(path: Path, rows: list[Row]) -> None:
    """A line for each task with a mark for each seed, and on top the scores over all tasks."""
    ceilings = rows[0]["ceilings"]
    names = [*(f"{name}, 95% interval" for name in OVERALL.values()), *ceilings]
    axes = charts.new_chart(9, 2 + len(names) * (0.2 + 0.07 * len(rows)))
    for index, row in enumerate(rows):
        shift, style = 0.7 * ((index + 0.5) / len(rows) - 0.5), _style(index)
        axes.plot([], [], label=_label(row), **style)  # type: ignore[arg-type]
        for line, key in enumerate(OVERALL if row["iqm"] is not None else ()):
            ends = np.maximum([row[f"{key}_low"], row[key], row[f"{key}_high"]], LOWEST)
            axes.plot(ends, [line + shift] * 3, markevery=[1], **style)  # type: ignore[arg-type]
        for line, task in enumerate(ceilings, start=len(OVERALL)):
            if task not in row["not_played"]:
                scores = np.maximum(row["by_seed"][task], LOWEST)
                axes.plot(scores, [line + shift] * len(scores), ls="", ms=4, **style)  # type: ignore[arg-type]
    lines = np.arange(len(OVERALL), len(names))
    axes.vlines(list(ceilings.values()), lines - 0.4, lines + 0.4, "black", label="proven ceiling")
    for score in (0, 1):
        axes.axvline(score, c="grey", lw=0.8, ls="--")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_title(title(rows[0]), fontsize="medium")
    axes.set_xlabel(f"normalised score (scores and intervals are cut off at {LOWEST})")
    axes.figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize="small")
    charts.save_png(axes, path)


def draw_curves(path: Path, everyone: list[Scores], rows: list[Row]) -> None:
    """For each task and learner: the mean over seeds while training, and the seeds' range."""
    ceilings = rows[0]["ceilings"]
    columns = min(4, len(ceilings))
    height = math.ceil(len(ceilings) / columns)
    panels = charts.new_panels(max(9, 2.7 * columns), 1.2 + 2.4 * height, columns, False, height)
    for axes, (task, top) in zip(panels, ceilings.items(), strict=False):
        for index, (scores, row) in enumerate(zip(everyone, rows, strict=True)):
            if task in scores.curves:
                _draw_band(axes, scores.curves[task], _label(row), _style(index)["color"])
        axes.axhline(top, c="black", lw=1, label="proven ceiling")
        axes.axhline(1, c="grey", lw=0.8, ls="--")
        axes.set_xlim(left=0)
        axes.set_ylim(LOWEST - 0.05, max(top, 1) + 0.1)
        axes.set_title(task, fontsize="medium")
        axes.ticklabel_format(axis="x", scilimits=(0, 3))
    for axes in panels[len(ceilings) :]:
        axes.set_visible(False)
    figure = charts.figure_of(panels[0])
    figure.supxlabel(
        f"steps\n{title(rows[0])}. A band spans the seeds; lower scores are drawn at {LOWEST}.",
        fontsize="small",
    )
    figure.supylabel("normalised score in training", fontsize="medium")
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    handles = [line for label, line in lines.items() if not str(label).startswith("_child")]
    figure.legend(
        handles=handles, loc="outside upper center", ncols=2, frameon=False, fontsize="small"
    )
    charts.save_png(panels[0], path)


def _draw_band(axes: Axes, curves: list[Curve], label: str, colour: str) -> None:
    steps = np.array(curves[0])[:, 0]
    scores = np.array([np.interp(steps, *np.transpose(curve)) for curve in curves])
    low, mean, high = np.maximum([scores.min(0), scores.mean(0), scores.max(0)], LOWEST)
    marker = "o" if len(steps) == 1 else ""  # a line of one point cannot be seen
    axes.plot(steps, mean, c=colour, marker=marker, label=label)
    axes.fill_between(steps, low, high, color=colour, alpha=0.2, lw=0)
