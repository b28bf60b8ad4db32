"""A study that has been checked, and the jobs that it consists of."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from peas.sweeps.jobs import Job, Series
from peas.sweeps.studyfile import EACH
from peas.worlds import World
from peas.worlds.arguments import Json


@dataclass(frozen=True)
class StudyPart:
    """One world of a study, with its work. Beside each series is the one that finds its optimum."""

    world: World
    arguments: dict[str, Json]  # as the study gives them
    series: list[tuple[Series, Series]]


@dataclass(frozen=True)
class Study:
    """Iterating over it gives its jobs, world by world, each beside the job for its optimum."""

    parts: list[StudyPart]
    seeds: Sequence[int]
    folder: Path
    test_seed: int | str | None = None  # if the study names none, its stored results decide
    unsuited: Mapping[tuple[str, str], str] = dataclasses.field(default_factory=dict)

    def job(self, series: Series, seed: int) -> Job:
        if self.test_seed == EACH:
            return Job(series, seed)
        test_seed = int(self.test_seed or 0)
        return Job(series, test_seed) if series.is_optimum else Job(series, seed, test_seed)

    def __iter__(self) -> Iterator[tuple[Job, Job]]:
        for part in self.parts:
            for seed in self.seeds:
                for series, optimum in part.series:
                    if series.work.is_seeded or seed == self.seeds[0]:
                        yield self.job(series, seed), self.job(optimum, seed)

    def __len__(self) -> int:
        """The number of jobs, without those that find an optimum."""
        return sum(len(self.seeds_of(series)) for part in self.parts for series, _ in part.series)

    def seeds_of(self, series: Series) -> Sequence[int]:
        is_shared = series.is_optimum and self.test_seed != EACH
        return self.seeds if series.work.is_seeded and not is_shared else self.seeds[:1]

    def all_jobs(self) -> Iterator[Job]:
        """Those for the optima too. Jobs that run the same code of the user's come together."""
        groups: dict[Hashable, dict[str, Series]] = defaultdict(dict, {(): {}})
        for part in self.parts:
            for series in itertools.chain.from_iterable(part.series):
                groups[series.owner].setdefault(series.identity, series)
        for group in groups.values():
            for series in group.values():
                yield from (self.job(series, seed) for seed in self.seeds_of(series))
