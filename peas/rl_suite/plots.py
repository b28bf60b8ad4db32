"""scores.png, and the learning curves in curves.png."""

import csv
import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from gridcore.jit import Array
from peas.common import charts
from peas.common.files import Row
from peas.rl_suite.scores import Results

LOWEST = -0.5  # scores below this are drawn at it, so that one failure cannot flatten the rest
_MARKERS = "osD^vP"


def _style(index: int) -> dict[str, str]:
    colours = len(charts.COLOURS)
    return {"color": charts.COLOURS[index % colours], "marker": _MARKERS[index % len(_MARKERS)]}


def draw_scores(path: Path, rows: list[Row]) -> None:
    """A line for each task with a mark for each seed, and on top the interquartile mean."""
    tasks, ceilings = list(rows[0]["tasks"]), rows[0]["ceilings"]
    axes = charts.new_chart(9, 1.6 + (len(tasks) + 1) * (0.2 + 0.07 * len(rows)))
    for index, row in enumerate(rows):
        shift, style = 0.7 * ((index + 0.5) / len(rows) - 0.5), _style(index)
        ends = np.maximum([row["iqm_low"], row["iqm"], row["iqm_high"]], LOWEST)
        label = charts.literal(row["agent"], 40)
        axes.plot(ends, [shift] * 3, markevery=[1], label=label, **style)  # type: ignore[arg-type]
        for line, task in enumerate(tasks, start=1):
            if task not in row["not_played"]:
                scores = np.maximum(row["by_seed"][task], LOWEST)
                axes.plot(scores, [line + shift] * len(scores), ls="", ms=4, **style)  # type: ignore[arg-type]
    lines = np.array([tasks.index(task) + 1 for task in ceilings])
    axes.vlines(list(ceilings.values()), lines - 0.4, lines + 0.4, "black", label="proven ceiling")
    for score in (0, 1):
        axes.axvline(score, c="grey", lw=0.8, ls="--")
    axes.set_yticks(range(len(tasks) + 1), ["interquartile mean, 95% interval", *tasks])
    axes.set_ylim(len(tasks) + 0.5, -0.5)
    axes.set_xlabel(
        f"0: idle or random; 1: the best built-in agent. Lower scores are drawn at {LOWEST}."
    )
    axes.figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    charts.save_png(axes, path)


def draw_curves(path: Path, results: Results) -> None:
    """For each task and learner: the mean over seeds while training, and the seeds' range."""
    tasks, entrants = list(results.scales), results.entry.entrants
    columns = min(5, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    panels = charts.new_panels(max(7, 2.7 * columns), 0.8 + 2.4 * rows, columns, False, rows)
    for axes, task in zip(panels, tasks, strict=False):
        scale = results.scales[task]
        for index, entrant in enumerate(entrants):
            runs = [row.get("run") for row in results.played.get((entrant.label, task), [])]
            curves = [_read_curve(path.parent / run / "curve.csv") for run in runs if run]
            if curves := [curve for curve in curves if len(curve)]:
                steps = curves[0][:, 0]
                scores = np.array([np.interp(steps, *curve.T) for curve in curves])
                scores = np.vectorize(scale.normalised)(scores)
                _draw_band(axes, steps, scores, entrant.label, _style(index)["color"])
        top = scale.normalised(scale.ceiling)
        axes.axhline(top, c="black", lw=1, label="proven ceiling")
        axes.axhline(1, c="grey", lw=0.8, ls="--", label="best built-in agent")
        axes.set_xlim(left=0)
        axes.set_ylim(LOWEST - 0.05, max(top, 1) + 0.1)
        axes.set_title(task, fontsize="medium")
        axes.ticklabel_format(axis="x", scilimits=(0, 3))
    for axes in panels[len(tasks) :]:
        axes.set_visible(False)
    figure = charts.figure_of(panels[0])
    figure.supxlabel(f"steps (a score below {LOWEST} is drawn at {LOWEST})", fontsize="medium")
    figure.supylabel("normalised score in training", fontsize="medium")
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    figure.legend(handles=lines.values(), loc="outside upper center", ncols=3, frameon=False)
    charts.save_png(panels[0], path)


def _draw_band(axes: Axes, steps: Array, scores: Array, label: str, colour: str) -> None:
    low, mean, high = np.maximum([scores.min(0), scores.mean(0), scores.max(0)], LOWEST)
    marker = "o" if len(steps) == 1 else ""  # a line of one point cannot be seen
    axes.plot(steps, mean, c=colour, marker=marker, label=charts.literal(label, 40))
    axes.fill_between(steps, low, high, color=colour, alpha=0.2, lw=0)


def _read_curve(path: Path) -> Array:
    """Rows of the steps and the mean score. A run that the user has deleted has none."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return np.array([(line["steps"], line["mean"]) for line in csv.DictReader(lines)], float)
