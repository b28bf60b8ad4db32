"""Running the suite on the sweep engine, and writing its tables and plots."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from gridcore import checks
from gridcore.errors import InputError
from peas.common import files
from peas.common.files import Row
from peas.common.progress import Report, unreported
from peas.rl_suite import plots
from peas.rl_suite.entrants import Entrant, SuiteEntry, Terms
from peas.rl_suite.reference import reference_scores
from peas.rl_suite.scores import Scores, read_scores
from peas.sweeps.jobs import this_release
from peas.sweeps.running import SweepReport, finished
from peas.worlds.arguments import Json
from peas.worlds.suite import TEST_SEED

FORMAT = 2  # of suite.json
_RUN = ("agent", "task", "seed")
_SCORES = (*_RUN, "normalised", "mean", "ci95", "episodes", "training_steps", "seconds", "run")
_EPISODES = (*_RUN, "episode", "return")


def entrants_of(
    agents: Iterable[str], train: Iterable[str | Mapping[str, Json]], steps: int
) -> list[Entrant]:
    return [*map(Entrant, agents), *(Entrant.learner(given, steps) for given in train)]


def run_suite(
    entry: SuiteEntry,
    folder: Path | None,
    workers: int | None,
    scheduler: str | None = None,
    wait: float = 60.0,
    new_bar: Callable[[str, int], Report] = lambda title, total: unreported,
) -> tuple[list[Scores], SweepReport]:
    """The scores of the entrants and then any of the reference, and what became of the jobs."""
    checks.integer("seeds", entry.seeds, least=1, most=1000)
    everyone = reference_scores(entry.terms) if entry.reference else []
    if not entry.entrants:
        if not entry.reference:
            raise InputError("there is nothing to score: name some agents, or learners to train")
        if folder is not None:
            files.refuse_used_folder(folder)
            _write_summary(folder, everyone, entry.terms)
        return everyone, SweepReport()
    if folder is None:
        raise InputError("name a folder for the results with --out")
    with finished(entry.study, folder, workers, scheduler, wait, new_bar) as (store, outcome):
        results = list(read_scores(entry, store))
        everyone = [scores for scores, _ in results] + everyone
        runs = [run for _, own in results for run in own]
        files.write_csv(folder / "scores.csv", _SCORES, runs)
        files.write_csv(folder / "episodes.csv", _EPISODES, _episodes(runs))
        _write_summary(folder, everyone, entry.terms)
    return everyone, outcome


def _write_summary(folder: Path, everyone: list[Scores], terms: Terms) -> None:
    rows = [scores.row(terms) for scores in everyone]
    record = {
        "format": FORMAT,
        "version": this_release(),
        "suite_version": terms.version,
        "whole_suite": terms.is_whole,
        "test_seed": TEST_SEED,
        "episodes": terms.episodes,
        "scales": {task: asdict(scale) for task, scale in terms.scales.items()},
        "agents": rows,
    }
    files.write_text(folder / "suite.json", files.strict_json(record))
    plots.draw_scores(folder / "scores.png", rows)
    if any(scores.curves for scores in everyone):
        plots.draw_curves(folder / "curves.png", everyone, rows)


def _episodes(runs: Iterable[Row]) -> Iterator[Row]:
    for run in runs:
        for episode, score in enumerate(run["returns"]):
            yield run | {"episode": episode, "return": score}
