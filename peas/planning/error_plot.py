"""The errors of planners against time, as a picture."""

import itertools
import math
from pathlib import Path

from peas.common import charts
from peas.common.files import Row

FLOOR = 1e-16  # a smaller error is drawn here, since the axis is logarithmic


def draw_errors(rows: list[Row], tol: float, path: Path) -> None:
    """A panel for each problem, and in it a line for each row's `curve`."""
    by_problem = {name: list(own) for name, own in itertools.groupby(rows, lambda r: r["map"])}
    panels = charts.new_panels(2.5 + 4.5 * len(by_problem), 4, len(by_problem))
    for axes, (name, own) in zip(panels, by_problem.items(), strict=True):
        for number, row in enumerate(own):
            points = [(s, max(error, FLOOR)) for s, error in row["curve"] if math.isfinite(error)]
            method = row["method"] + (" (covered states)" if "covered" in row else "")
            label = charts.literal(method, 30) if axes is panels[0] else None
            seconds, errors = ([point[k] for point in points] for k in (0, 1))
            marker = "os^D"[number // len(charts.COLOURS) % 4]  # for when the colours repeat
            last = [-1] if points else []
            axes.plot(seconds, errors, marker=marker, markevery=last, label=label)
        axes.axhline(tol, c="black", lw=0.8, ls="--", label="tol" if axes is panels[0] else None)
        axes.set(title=charts.literal(name, 40), xlabel="CPU seconds", xscale="log", yscale="log")
        axes.tick_params(which="minor", labelbottom=False)
    panels[0].set_ylabel("largest error of any value")
    charts.figure_of(panels[0]).legend(loc="outside right center", frameon=False, fontsize="small")
    charts.save_png(panels[0], path)
