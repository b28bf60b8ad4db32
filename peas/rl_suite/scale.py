"""The scores that count as 0 and as 1 in a task, and the most that can be expected there."""

from dataclasses import dataclass, fields
from typing import Self

from peas.common.files import Row
from peas.scoring.comparison import compare
from peas.sweeps.work import Files, FindOptimum, Seeds, reporting
from peas.worlds import World

_BASELINES = ("noop", "random")


@dataclass(frozen=True)
class Scale:
    zero: float  # the better of doing nothing and acting at random
    zero_agent: str
    one: float  # the best built-in agent with the task's sensors
    one_agent: str
    ceiling: float  # a proven bound on the expected score with those sensors

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(*(row[field.name] for field in fields(cls)))

    def normalised(self, score: float) -> float:
        return (score - self.zero) / (self.one - self.zero)


@dataclass(frozen=True)
class FindScale(FindOptimum):
    """The job in which the built-in agents play the test episodes."""

    def identity(self) -> object:
        return "scale", self.episodes

    def run(self, world: World, seeds: Seeds) -> tuple[Row, Files]:
        rows = compare(world.task(), None, self.episodes, seeds.test, reporting)
        means = {row["agent"]: row["mean"] for row in rows}
        zero = max((name for name in _BASELINES if name in means), key=means.__getitem__)
        one = max(means, key=means.__getitem__)
        if means[one] == means[zero]:
            return {"error": f"no built-in agent beats {zero} in so few episodes"}, {}
        scale = Scale(means[zero], zero, means[one], one, rows[0]["attainable"]["high"])
        optimum = {name: rows[0][name] for name in ("optimum", "optimum_kind")}
        return vars(scale) | optimum | {"model": ""}, {}
