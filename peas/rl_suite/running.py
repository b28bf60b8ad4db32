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
from peas.rl_suite.entrants import Entrant, SuiteEntry
from peas.rl_suite.scores import Results
from peas.sweeps.jobs import this_release
from peas.sweeps.running import SweepReport, finished
from peas.worlds.arguments import Json
from peas.worlds.suite import SUITE, TEST_SEED
from peas.worlds.twins import named_id

FORMAT = 1  # of suite.json
_RUN = ("agent", "task", "seed")
_SCORES = (*_RUN, "normalised", "mean", "ci95", "episodes", "training_steps", "seconds", "run")
_EPISODES = (*_RUN, "episode", "return")


def entry_of(
    agents: Iterable[str],
    train: Iterable[str | Mapping[str, Json]],
    seeds: int,
    steps: int,
    tasks: Iterable[str] | None,
    episodes: int | None,
    time_limit: float | None,
    flat: bool,
) -> SuiteEntry:
    """Check the arguments of `peas.suite`. Raises `InputError` if one is not valid."""
    entrants = [*map(Entrant, agents), *(Entrant.learner(given, steps) for given in train)]
    if not entrants:
        raise InputError("there is nothing to score: name some agents, or learners to train")
    chosen = list(SUITE if tasks is None else tasks)
    if not chosen:
        raise InputError("there is no task to score: name some, or leave out tasks to use all")
    if any(named_id(str(task)) != str(task) for task in chosen):
        raise InputError("name the tasks without Flat/, and add --flat to play their flat twins")
    checks.known("task", chosen, SUITE)
    seeds = checks.integer("seeds", seeds, least=1, most=1000)
    in_order = [task for task in SUITE if task in chosen]
    return SuiteEntry(entrants, in_order, seeds, episodes, time_limit, flat)


def run_suite(
    entry: SuiteEntry,
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    wait: float,
    new_bar: Callable[[str, int], Report] = lambda title, total: unreported,
) -> tuple[list[Row], SweepReport]:
    """A row for each entrant, and what became of the jobs."""
    with finished(entry.study, folder, workers, scheduler, wait, new_bar) as (store, outcome):
        results = Results.read(entry, store)
        rows = list(map(results.row, entry.entrants))
        record = {"format": FORMAT, "version": this_release(), "test_seed": TEST_SEED}
        scales = {task: asdict(scale) for task, scale in results.scales.items()}
        text = files.strict_json(record | {"scales": scales, "agents": rows})
        files.write_text(folder / "suite.json", text)
        files.write_csv(folder / "scores.csv", _SCORES, _runs(results))
        files.write_csv(folder / "episodes.csv", _EPISODES, _episodes(results))
        plots.draw_scores(folder / "scores.png", rows)
        if any(entrant.settings for entrant in entry.entrants) and results.played:
            plots.draw_curves(folder / "curves.png", results)
    return rows, outcome


def _runs(results: Results) -> Iterator[Row]:
    for (label, task), rows in results.played.items():
        for row, score in zip(rows, results.normalised(label, task), strict=True):
            yield row | {"agent": label, "task": task, "normalised": score}


def _episodes(results: Results) -> Iterator[Row]:
    for run in _runs(results):
        for episode, score in enumerate(run["returns"]):
            yield run | {"episode": episode, "return": score}
