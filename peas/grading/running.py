"""Marking what has changed in a folder of submissions."""

import functools
import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gridcore import checks
from gridcore.errors import InputError
from peas.common import files
from peas.common.files import Row
from peas.common.fingerprint import first_change
from peas.common.progress import Track, untracked
from peas.common.worker import core_count
from peas.grading.marks import FORMAT
from peas.grading.store import MarkStore
from peas.grading.submissions import find_submissions
from peas.worlds.starts import MAX_SEED


@dataclass(frozen=True)
class GradingReport:
    grades: list[Row]
    marked: int  # the others were kept from an earlier run
    seed: int
    left_out: list[str]  # files of the folder that have no mark of their own


def grade(
    assignment: str | os.PathLike[str],
    submissions: str | os.PathLike[str],
    out: str | os.PathLike[str],
    jobs: int | None = None,
    seed: int | None = None,
) -> list[Row]:
    """Mark submissions, as `peas grade` does. Only what has changed is marked again.

    This runs the students' code, and is no sandbox against malice.

    Args:
        assignment: the path of an assignment file.
        submissions: a folder of files or of one folder a student, or one `.py` file.
        out: the folder for `grades.csv`, the pages of feedback and the stored marks.
        jobs: how many are marked at a time; by default one for each core.
        seed: chooses the episodes and the slips; by default the one in `out`, or else a new one.

    Returns:
        The rows of `grades.csv`, each a dict with `submission`, `status`, `score`, `flags`, `note`,
        `seconds` and `feedback`. A submission that fails is a row, and raises nothing.

    Raises:
        FileError: the assignment or one of its maps has a fault, or `out` cannot be written.
        InputError: there is no submission, or `out` holds other files or is in use.
    """
    paths = (Path(path).expanduser() for path in (assignment, submissions, out))
    return run_grading(*paths, jobs=jobs, seed=seed).grades


def run_grading(
    assignment: Path,
    folder: Path,
    out: Path,
    *,
    jobs: int | None,
    seed: int | None,
    track: Track = untracked,
) -> GradingReport:
    """As `grade`, with the counts that the command prints."""
    if not hasattr(os, "fork"):
        raise InputError("marking needs Linux or macOS; on Windows, use WSL or a container")
    from peas.grading.exam import Materials
    from peas.grading.workers import mark_all

    jobs = core_count() if jobs is None else checks.integer("jobs", jobs, least=1)
    seed = None if seed is None else checks.integer("seed", seed, most=MAX_SEED)
    materials = Materials(assignment)
    found, left_out = find_submissions(folder.absolute(), materials.assignment.entry)
    found = [one for one in found if os.path.realpath(one.path) != os.path.realpath(out)]
    if not found and not (out / "grades.csv").exists():
        raise InputError(f"{folder} holds no .py file and no student's folder")
    files.require_writable(out)
    with files.locked(out):
        store, due = MarkStore(out, seed), []
        rows: dict[str, Row] = {}
        exam = functools.cache(functools.partial(materials.exam, store.seed))
        for submission in found:
            digest = materials.digest(submission, store.seed)
            mark = store.find(submission.name, digest)
            if mark and mark.format == 1:  # it has no fingerprint, and takes today's
                mark = mark.model_copy(update={"format": FORMAT, "code": exam().fingerprint()})
                store.save(mark)
            if mark and not first_change(mark.code, assignment.parent):
                rows[submission.name] = store.publish(mark)
            else:
                due.append((submission, digest))

        def write_table() -> list[Row]:
            store.write_table(table := [rows[one.name] for one in found if one.name in rows])
            return table

        with closing(mark_all(exam, due, jobs)) as marks:
            for _ in track(due, "marking"):
                mark = next(marks)
                store.save(mark)
                rows[mark.submission] = store.publish(mark)
                write_table()
        store.keep_only_pages_of(list(rows))
        names = [path.name for path in left_out if path != assignment.absolute()]
        return GradingReport(write_table(), len(due), store.seed, names)
