"""From a sweep's results to normalised scores."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gridcore import checks
from peas.common.files import Row
from peas.rl_suite.entrants import SuiteEntry, Terms
from peas.rl_suite.scale import Scale
from peas.rl_suite.statistics import interquartile_mean, iqm_ci95, mean_ci95
from peas.sweeps.store import ResultStore

# What differs from one seed to the next.
TRAINING, CHOICES, NOTHING = "training seeds", "own random choices", "nothing"

Curve = list[tuple[float, float]]  # the steps so far, and the normalised score in training


@dataclass
class Scores:
    """An entrant's normalised score and learning curve for each task and seed."""

    agent: str
    seeds: int
    varied: str = CHOICES
    steps: int | None = None  # the budget of each training run, if the suite did the training
    by_seed: dict[str, list[float]] = field(default_factory=dict)
    curves: dict[str, list[Curve]] = field(default_factory=dict)
    not_played: dict[str, str] = field(default_factory=dict)  # with the reason
    reference: bool = False
    built_in: bool = False  # a reference agent that was made for some of the worlds

    def row(self, terms: Terms) -> Row:
        """As `peas suite --json` prints it. A task that was not played counts as 0."""
        by_seed = {task: self.by_seed.get(task, [0.0] * self.seeds) for task in terms.scales}
        not_played = {task: why for task, why in self.not_played.items() if task in by_seed}
        scores = np.array(list(by_seed.values()))
        overall: dict[str, float] = {}
        trained, has_spread = self.varied == TRAINING, self.seeds > 1
        for name, score, ci95 in (
            ("iqm", float(interquartile_mean(scores)), iqm_ci95),
            ("mean", float(scores.mean()), mean_ci95),
        ):
            half = float(ci95(scores, trained)) if has_spread else 0.0
            overall |= {name: score, f"{name}_low": score - half, f"{name}_high": score + half}
        return {
            "agent": self.agent,
            **(dict.fromkeys(overall) if self.built_in and not_played else overall),
            "seeds": self.seeds,
            "varied": self.varied,
            "steps": self.steps,
            "tasks": {task: float(np.mean(own)) for task, own in by_seed.items()},
            "tasks_ci95": {
                task: float(mean_ci95(np.array([own]), trained)) if has_spread else math.inf
                for task, own in by_seed.items()
            },
            "by_seed": by_seed,
            "ceilings": {task: s.normalised(s.ceiling) for task, s in terms.scales.items()},
            "not_played": not_played,
            "reference": self.reference,
            "built_in": self.built_in,
            "suite_version": terms.version,
            "whole_suite": terms.is_whole,
        }


def read_scores(entry: SuiteEntry, store: ResultStore) -> Iterator[tuple[Scores, list[Row]]]:
    """Each entrant's scores, with the sweep's row for each of its runs that has a score."""
    found = defaultdict(list)
    for job, _ in store.study:
        found[job.series.world.env, job.series.work.name].append(store.get(job) or {})
    for entrant in entry.entrants:
        scores, runs = Scores(entrant.label, entry.seeds), []
        if entrant.settings:
            scores.steps = checks.integer("steps", entrant.settings["steps"])
        for task, scale in entry.terms.scales.items():
            key = entry.env_id(task), entrant.name_in(task)
            rows = found[key]
            if entrant.settings or any(row.get("per_seed") for row in rows):
                scores.varied = TRAINING
            names = {"agent": entrant.label, "task": task}
            scored = (row for row in rows if "mean" in row)
            runs += [row | names | {"normalised": scale.normalised(row["mean"])} for row in scored]
            failures = (f"it failed: {row['error']}" for row in rows if "error" in row)
            if reason := store.study.unsuited.get(key) or next(failures, ""):
                scores.not_played[task] = reason
                continue
            scores.by_seed[task] = [scale.normalised(row["mean"]) for row in rows]
            paths = (store.folder / row["run"] / "curve.csv" for row in rows if "run" in row)
            if curves := list(filter(None, _read_curves(paths, scale))):
                scores.curves[task] = curves
        if not scores.by_seed:
            scores.varied = NOTHING
        yield scores, runs


def _read_curves(paths: Iterable[Path], scale: Scale) -> Iterator[Curve]:
    for path in filter(Path.exists, paths):  # the user may have deleted a run
        lines = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
        yield [(float(line["steps"]), scale.normalised(float(line["mean"]))) for line in lines]
