"""Running what a study still lacks, and writing its tables."""

import dataclasses
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gridcore import checks
from gridcore.errors import InputError
from gridcore.wording import counted
from peas.common import extras, files, serving
from peas.common.files import Row
from peas.common.fingerprint import ABSENT, LISTING
from peas.common.progress import Report, unreported
from peas.common.worker import Worker, core_count
from peas.sweeps import cluster, engine, tables
from peas.sweeps.jobs import Result, another_version
from peas.sweeps.reading import read_study
from peas.sweeps.store import ResultStore, open_store
from peas.sweeps.study import Study
from peas.sweeps.studyfile import EACH
from peas.sweeps.work import Scoring

MAX_WORKERS = 1024


@dataclass
class SweepReport:
    kept: int = 0  # jobs that were done before
    ran: int = 0
    failed: int = 0
    first_failure: str = ""
    summary: list[Row] = field(default_factory=list)
    first_traceback: str = ""

    def failures(self) -> str:
        return f"{counted(self.failed, 'job')} failed. The first failure: {self.first_failure}"

    def as_json(self) -> Row:
        return {name: value for name, value in vars(self).items() if name != "first_traceback"}


def run_sweep(
    given: str | os.PathLike[str] | Mapping[str, object],
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    wait: float,
    new_bar: Callable[[str, int], Report] = lambda title, total: unreported,
) -> SweepReport:
    """As `peas.sweep`. `new_bar` is given the number of jobs, and returns what shows progress."""
    if not isinstance(given, str | os.PathLike | Mapping):
        raise InputError(f"a study is a file's path or a dict, not {given!r:.80}")
    read = partial(read_study, given if isinstance(given, Mapping) else Path(given).expanduser())
    with finished(read, folder, workers, scheduler, wait, new_bar) as (store, outcome):
        is_shared = store.study.test_seed != EACH
        outcome.summary = tables.write_all(folder, lambda: rows_of(store), is_shared)
        works = (series.work for part in store.study.parts for series, _ in part.series)
        if any(isinstance(work, Scoring) and work.returns for work in works):
            tables.write_returns(folder, rows_of(store))
    return outcome


@contextmanager
def finished(
    read: Callable[[Worker], Study],
    folder: Path,
    workers: int | None,
    scheduler: str | None,
    wait: float,
    new_bar: Callable[[str, int], Report],
) -> Iterator[tuple[ResultStore, SweepReport]]:
    """Read a study with a worker's help, run the jobs that `folder` lacks, and keep it open."""
    if serving.in_worker():
        raise InputError(
            "a file that the study names starts a sweep when it is imported; move the code to a "
            'file of its own, or put the call under if __name__ == "__main__"'
        )
    if workers is not None:
        checks.integer("jobs", workers, least=1, most=MAX_WORKERS)
        if scheduler is not None:
            raise InputError("--jobs starts local workers and --scheduler uses others: give one")
    if scheduler is not None:
        extras.require("cluster")
        checks.number("wait", wait)
    files.require_writable(folder)
    if (folder / "runs").exists():
        files.require_writable(folder / "runs")
    with closing(Worker()) as first, open_store(folder, read(first)) as store:
        study = store.study
        for reason, count in store.set_aside.items():
            _note(f"setting aside {counted(count, 'stored result')} to run again, since {reason}")
        outcome = SweepReport(kept=sum(store.is_done(job) for job, _ in study))
        if not all(map(store.is_done, study.all_jobs())):
            jobs = (job for job in study.all_jobs() if not store.is_done(job))
            if scheduler is None:
                count = min(workers or core_count(), max(1, len(study) - outcome.kept))
                pool = [first, *(Worker() for _ in range(count - 1))]
                results = engine.local_results(jobs, pool, _note)
            else:
                first.close()
                results = cluster.cluster_results(jobs, scheduler, wait, _note)
            with closing(results):
                _collect(results, store, outcome, new_bar("jobs", len(study)))
        yield store, outcome


def _collect(
    results: engine.Results, store: ResultStore, outcome: SweepReport, report: Report
) -> None:
    for job, result in results:
        result = _as_seen_here(result, store.look_up)
        store.put(job, result)
        if job.series.is_optimum:
            continue
        outcome.ran += 1
        if "error" in result.row:
            outcome.failed += 1
            if outcome.failed == 1:
                outcome.first_failure = f"{job}: {result.row['error']}"
                outcome.first_traceback = result.row.get("traceback", "")
        report(outcome.kept + outcome.ran, f"· {outcome.failed} failed" if outcome.failed else "")


def _as_seen_here(result: Result, look_up: Callable[[str], str]) -> Result:
    """The result without the files that only its worker has; a failure, if one differs here."""
    fingerprint = {}
    for name, found in result.fingerprint.items():
        if look_up(name) == ABSENT and found != ABSENT:
            continue
        if look_up(name) != found and not name.endswith(LISTING):  # jobs may add to a folder
            return Result({"error": another_version(name)})
        fingerprint[name] = found
    return dataclasses.replace(result, fingerprint=fingerprint)


def rows_of(store: ResultStore) -> Iterator[Row]:
    """The stored results, each beside its optimum or the reason why it has none."""
    # A job that checks its steps has an optimum of its own, or has refuted the world's model.
    refuted = {
        str(job.series.world): row
        for job, _ in store.study
        if "optimum_note" in (row := store.get(job) or {})
    }
    for job, optimum_job in store.study:
        if not (row := store.get(job) or {}):
            continue
        best = dict(row) if "optimum" in row else store.get(optimum_job) or {}
        best = refuted.get(str(job.series.world), best) if refuted else best
        if "optimum" in best and row.get("model", best.get("model")) != best.get("model"):
            best = {
                "optimum_note": "the env has another model each time it is made; give it a seed"
            }
        if "optimum" not in best:
            for unproven in ("optimum", "optimum_kind", "value_error"):
                row.pop(unproven, None)
            row["optimum_note"] = best.get("optimum_note") or f"it failed: {best.get('error')}"
        else:
            row |= {name: best[name] for name in ("optimum", "optimum_kind")}
            if "mean" in row and row["kind"] != "plan":
                row["regret"] = row["optimum"] - row["mean"]
        yield row


def _note(text: str) -> None:
    print(f"peas: {text}", file=sys.stderr)
