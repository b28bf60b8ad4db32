"""Who takes part in the suite, on which terms, and the study that scores them."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gridcore import checks
from gridcore.errors import InputError
from peas.common.worker import Worker
from peas.rl_suite.scale import VERSION, Scale, episode_count, recorded_scales, shipped_scales
from peas.scoring.roster import AGENTS
from peas.sweeps.reading import read_study
from peas.sweeps.study import Study
from peas.sweeps.work import TrainLearner
from peas.worlds.arguments import Json
from peas.worlds.suite import FIRST_SUITE, SUITE, TEST_SEED
from peas.worlds.twins import named_id, twin_id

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
class Terms:
    """The suite's version, and each chosen task's number of test episodes and scale."""

    version: int
    episodes: dict[str, int]
    scales: dict[str, Scale]

    @classmethod
    def of(cls, tasks: Iterable[str] | None, episodes: int | None, folder: Path | None) -> "Terms":
        """A folder keeps the version with which it was begun. Raises `InputError`."""
        recorded = recorded_scales(folder) if folder else {}
        version = 1 if recorded else VERSION
        chosen = list(_whole(version) if tasks is None else tasks)
        if not chosen:
            raise InputError("there is no task to score: name some, or leave out tasks to use all")
        if any(named_id(str(task)) != str(task) for task in chosen):
            raise InputError(
                "name the tasks without Flat/, and add --flat to play their flat twins"
            )
        known = list(dict.fromkeys([*_whole(version), *shipped_scales(version)]))
        checks.known(
            f"task of version 1 (which {folder} has)" if recorded else "task", chosen, known
        )
        if episodes is not None:
            episodes = checks.integer("episodes", episodes, least=1)
        counts = {t: episodes or episode_count(version, t) for t in known if t in chosen}
        scales = {t: recorded.get(t) or Scale.shipped(version, t, n) for t, n in counts.items()}
        return cls(version, counts, scales)

    @property
    def has_all_episodes(self) -> bool:
        return all(n == episode_count(self.version, task) for task, n in self.episodes.items())

    @property
    def is_whole(self) -> bool:
        return self.has_all_episodes and set(self.scales) == set(_whole(self.version))


def _whole(version: int) -> tuple[str, ...]:
    return SUITE if version == VERSION else FIRST_SUITE


@dataclass(frozen=True)
class SuiteEntry:
    """Everything that the user asks of the suite."""

    entrants: list[Entrant]
    terms: Terms
    seeds: int
    time_limit: float | None = None
    flat: bool = False  # whether the tasks are played as their `Flat/` twins
    reference: bool = False  # whether the reference results are shown too

    def env_id(self, task: str) -> str:
        return twin_id(task) if self.flat else task

    def study(self, worker: Worker) -> Study:
        """The sweep to run. Raises `InputError` if an entrant is unknown or suits no task."""
        tasks = list(self.terms.scales)
        contents = {"envs": list(map(self._table, tasks)), "seeds": self.seeds}
        terms = {"test_seed": TEST_SEED, "returns": True, "time_limit": self.time_limit}
        study = read_study(contents | terms, worker, skip_unsuited=True)
        for entrant in self.entrants:
            reasons = [study.unsuited.get((self.env_id(t), entrant.name_in(t))) for t in tasks]
            if all(reasons):
                could_be_flat = not self.flat and entrant.label not in AGENTS
                hint = ". An agent that reads flat vectors needs --flat" if could_be_flat else ""
                raise InputError(
                    f"{entrant.label} suits no task. In {tasks[0]}, {reasons[0]}{hint}"
                )
        # The scale takes the place of the optimum, so no series has another job beside it.
        parts = [dataclasses.replace(p, series=[(s, s) for s, _ in p.series]) for p in study.parts]
        return dataclasses.replace(study, parts=parts)

    def _table(self, task: str) -> dict[str, object]:
        return {
            "id": self.env_id(task),
            "episodes": self.terms.episodes[task],
            "agents": [one.name_in(task) for one in self.entrants if one.settings is None],
            "train": [one.settings for one in self.entrants if one.settings is not None],
        }
