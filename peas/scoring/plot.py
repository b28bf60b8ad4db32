"""A chart of mean scores beside their optima."""

from matplotlib.axes import Axes

from peas.common.charts import COLOURS, literal
from peas.common.files import Row


def draw_means(axes: Axes, rows: list[Row], names: list[str]) -> None:
    """A line for each row: its mean with the 95% interval, and a mark for its optimum."""
    places = range(len(rows))
    errors = [row["ci95"] if row["ci95"] < float("inf") else 0 for row in rows]
    axes.errorbar(
        [r["mean"] for r in rows], places, xerr=errors, fmt="o", label="mean, 95% interval"
    )
    kinds = {row["optimum_kind"] for row in rows if "optimum_kind" in row}
    for kind, colour in zip(sorted(kinds), COLOURS[1:], strict=False):
        marks = [(r["optimum"], y) for y, r in enumerate(rows) if r.get("optimum_kind") == kind]
        axes.plot(*zip(*marks, strict=True), "|", ms=14, mew=2, c=colour, label=f"optimum ({kind})")
    axes.set_yticks(places, map(literal, names))
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="score")
    axes.figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
