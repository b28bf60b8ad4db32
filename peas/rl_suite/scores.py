"""From a sweep's results to normalised scores."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from gridcore.errors import InputError
from peas.common.files import Row
from peas.rl_suite.entrants import Entrant, SuiteEntry
from peas.rl_suite.scale import Scale
from peas.rl_suite.statistics import interquartile_mean, iqm_interval
from peas.scoring.intervals import interval
from peas.sweeps.store import ResultStore
from peas.worlds.twins import named_id


@dataclass
class Results:
    """`played[label, task]` has the sweep's row for each seed. `missing` says why there is none."""

    entry: SuiteEntry
    scales: dict[str, Scale] = field(default_factory=dict)
    played: dict[tuple[str, str], list[Row]] = field(default_factory=dict)
    missing: dict[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def read(cls, entry: SuiteEntry, store: ResultStore) -> "Results":
        results, found = cls(entry), defaultdict(list)
        for job, scale_job in store.study:
            env_id, scale = job.series.world.env, store.get(scale_job) or {}
            task = named_id(env_id)
            if "error" in scale:
                raise InputError(f"{task} cannot be normalised: {scale['error']}")
            results.scales[task] = Scale.of(scale)
            found[env_id, job.series.work.name].append(store.get(job) or {})
        for entrant in entry.entrants:
            for task in entry.tasks:
                key = entry.env_id(task), entrant.name_in(task)
                failures = (f"it failed: {row['error']}" for row in found[key] if "error" in row)
                if reason := store.study.unsuited.get(key) or next(failures, ""):
                    results.missing[entrant.label, task] = reason
                else:
                    results.played[entrant.label, task] = found[key]
        return results

    def normalised(self, label: str, task: str) -> list[float]:
        """The score with each seed. A task that was not played counts as 0, as idling would."""
        if (label, task) in self.missing:
            return [0.0] * self.entry.seeds
        return [self.scales[task].normalised(row["mean"]) for row in self.played[label, task]]

    def row(self, entrant: Entrant) -> Row:
        """As `peas suite --json` prints it."""
        label, tasks = entrant.label, self.entry.tasks
        by_seed = {task: self.normalised(label, task) for task in tasks}
        scores = np.transpose(list(by_seed.values()))
        low, high = iqm_interval(scores)
        means = {task: interval(own) for task, own in by_seed.items()}
        return {
            "agent": label,
            "iqm": float(interquartile_mean(scores.ravel())),
            "iqm_low": low,
            "iqm_high": high,
            "tasks": {task: mean["mean"] for task, mean in means.items()},
            "tasks_ci95": {task: mean["ci95"] for task, mean in means.items()},
            "by_seed": by_seed,
            "ceilings": {task: s.normalised(s.ceiling) for task, s in self.scales.items()},
            "not_played": {t: reason for (who, t), reason in self.missing.items() if who == label},
        }
