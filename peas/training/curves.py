"""The learning curve: as CSV, as a picture and as TensorBoard logs."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import accumulate
from pathlib import Path

from peas.common.files import Row, write_csv
from peas.training.checkpoint import CURVE

Curve = Sequence[tuple[float, ...]]
Log = Callable[[int, Mapping[str, float]], None]  # it takes the steps so far, and named numbers


def write_table(folder: Path, curve: Curve) -> None:
    points = ((int(steps), round(seconds, 3), mean, int(n)) for steps, seconds, mean, n in curve)
    write_csv(folder / "curve.csv", CURVE, (dict(zip(CURVE, p, strict=True)) for p in points))


def draw(folder: Path, curve: Curve, rows: list[Row], title: str) -> None:
    """`rows` are of a comparison whose last agent is the trained one."""
    from peas.common import charts

    axes, (*classics, trained) = charts.new_chart(9, 4.5), rows
    by_episode = len(curve) > 1 and curve[0][3] == curve[1][3] == 1
    steps = list(accumulate(p[3] for p in curve)) if by_episode else [p[0] for p in curve]
    axes.plot(steps, [point[2] for point in curve], label="in training, exploring")
    if "mean" in trained:  # an agent that failed has none
        label = f"{charts.literal(trained['agent'])}, trained: {trained['mean']:.4g}"
        axes.plot(steps[-1] if steps else 0, trained["mean"], "o", c=charts.COLOURS[0], label=label)
    if "optimum" in trained:
        label = f"optimum ({trained['optimum_kind']}): {trained['optimum']:.4g}"
        axes.axhline(trained["optimum"], c="black", lw=1, label=label)
    others = [row for row in classics if "mean" in row and row["agent"] != "optimal"]
    ranked = sorted(others, key=lambda row: -row["mean"])
    for row, colour in zip(ranked, charts.COLOURS[1:], strict=False):
        axes.axhline(row["mean"], ls="--", c=colour, label=f"{row['agent']}: {row['mean']:.4g}")
    axes.set(title=charts.literal(title), ylabel="mean score")
    axes.set_xlabel("episodes" if by_episode else "steps")
    axes.figure.legend(loc="outside right center", frameon=False, fontsize="small")
    charts.save_png(axes, folder / "curve.png")


@contextmanager
def tensorboard(folder: Path) -> Iterator[Log]:
    """A function to log numbers with. Tabular learners run without the `rl` extra, and its logs."""
    if importlib.util.find_spec("tensorboard") is None:
        yield lambda steps, numbers: None
        return
    from tensorboard.summary import Writer

    with closing(Writer(str(folder / "tensorboard"))) as writer:

        def log(steps: int, numbers: Mapping[str, float]) -> None:
            for name, number in numbers.items():
                writer.add_scalar(name, number, steps)
            if numbers:
                writer.flush()

        yield log
