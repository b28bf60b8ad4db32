"""Who takes part in the suite, and the study that scores them."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gridcore.errors import InputError
from peas.common.worker import Worker
from peas.rl_suite.scale import FindScale
from peas.sweeps.jobs import Series
from peas.sweeps.reading import read_study
from peas.sweeps.study import Study
from peas.sweeps.work import Scoring, TrainLearner
from peas.worlds.arguments import Json
from peas.worlds.suite import TASKS, TEST_SEED
from peas.worlds.twins import twin_id

TASK = "{task}"  # in an agent's name, this stands for each task's id


@dataclass(frozen=True)
class Entrant:
    """An agent, or a learner with its settings."""

    label: str
    settings: dict[str, Json] | None = None

    @classmethod
    def learner(cls, given: str | Mapping[str, Json], steps: int) -> "Entrant":
        settings: dict[str, Json] = {"algo": given} if isinstance(given, str) else dict(given)
        return cls(_name_of(settings), {"steps": steps, **settings})

    def name_in(self, task: str) -> str:
        """The name of this entrant's jobs in one task."""
        return self.label.replace(TASK, task) if self.settings is None else _name_of(self.settings)


def _name_of(settings: Mapping[str, Json]) -> str:
    return TrainLearner.of(settings, episodes=1, returns=True).name


@dataclass(frozen=True)
class SuiteEntry:
    """Everything that the user asks of the suite."""

    entrants: list[Entrant]
    tasks: list[str]
    seeds: int
    episodes: int | None
    time_limit: float | None
    flat: bool  # whether the tasks are played as their `Flat/` twins

    def env_id(self, task: str) -> str:
        return twin_id(task) if self.flat else task

    def study(self, worker: Worker) -> Study:
        """The sweep to run. Raises `InputError` if an entrant is unknown or suits no task."""
        contents = {"envs": list(map(self._table, self.tasks)), "seeds": self.seeds}
        terms = {"test_seed": TEST_SEED, "returns": True, "time_limit": self.time_limit}
        study = read_study(contents | terms, worker, skip_unsuited=True)
        for entrant in self.entrants:
            reasons = [study.unsuited.get((self.env_id(t), entrant.name_in(t))) for t in self.tasks]
            if all(reasons):
                hint = "" if self.flat else ". An agent that reads flat vectors needs --flat"
                raise InputError(
                    f"{entrant.label} suits no task. In {self.tasks[0]}, {reasons[0]}{hint}"
                )
        parts = [dataclasses.replace(p, series=list(_with_scales(p.series))) for p in study.parts]
        return dataclasses.replace(study, parts=parts)

    def _table(self, task: str) -> dict[str, object]:
        return {
            "id": self.env_id(task),
            "episodes": TASKS[task].episodes if self.episodes is None else self.episodes,
            "agents": [one.name_in(task) for one in self.entrants if one.settings is None],
            "train": [one.settings for one in self.entrants if one.settings is not None],
        }


def _with_scales(pairs: Iterable[tuple[Series, Series]]) -> Iterable[tuple[Series, Series]]:
    """Each result stands beside its task's scale, in place of the optimum alone."""
    for series, optimum in pairs:
        assert isinstance(series.work, Scoring)
        finder = FindScale("the built-in agents", series.work.episodes)
        yield series, dataclasses.replace(optimum, work=finder)
