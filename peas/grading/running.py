"""Marking what has changed in a class's submissions."""

import functools
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from gridcore import checks
from gridcore.errors import InputError
from peas.common import files
from peas.common.files import Row
from peas.common.fingerprint import first_change
from peas.common.progress import Track, untracked
from peas.common.worker import core_count
from peas.grading.exam import Materials
from peas.grading.feedback import Grades
from peas.grading.marks import FORMAT, Mark
from peas.grading.store import MarkStore, key_of
from peas.grading.submissions import RECORD, Submission, find_submissions
from peas.grading.workers import mark_all
from peas.worlds.starts import MAX_SEED

TABLE_UPDATES = 20  # in one run; one after each mark would take quadratic time


@dataclass(frozen=True)
class GradingReport:
    table: Grades  # every row in the folder of marks
    grades: list[Row]  # those of this run's submissions
    marked: int  # the others were kept from an earlier run
    seed: int
    left_out: list[str]  # files of the folder that have no mark of their own
    only: Mark | None  # if this run had just one submission


def grade(
    assignment: str | os.PathLike[str],
    submissions: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    seed: int | None = None,
) -> Grades:
    """Mark submissions, as `peas grade` does. Only what has changed is marked again.

    This runs the students' code, and is no sandbox against malice.

    Args:
        assignment: the path of an assignment file.
        submissions: a download from Moodle or Canvas, a folder of submissions, or one file.
        out: the folder for `grades.csv`, the pages of feedback and the stored marks. It may be left
            out for one submission, and then nothing is kept.
        jobs: how many are marked at a time; by default one for each core.
        seed: chooses the hidden maps, the episodes and the slips; by default the one in `out`, or
            else a new one.

    Returns:
        All the rows of `grades.csv`, each a dict with `id`, `submission`, `status`, `score`,
        `flags`, `note`, `seconds` and `feedback`. A submission that fails is a row, and raises
        nothing; one that is left for review has the score `None`. A notebook shows the list as a
        table, or as the page of feedback if there was one submission.

    Raises:
        FileError: the assignment, one of its maps or `corrections.csv` has a fault, or `out` cannot
            be written.
        InputError: there is no submission, or `out` is in use, or holds other files or the marks of
            another assignment.
    """
    if os.environ.get("PEAS_GRADING"):  # a student has left their own check in the program
        return Grades()
    paths = (Path(path).expanduser() for path in (assignment, submissions))
    folder = None if out is None else Path(out).expanduser()
    return run_grading(*paths, out=folder, jobs=jobs, seed=seed).table


def run_grading(
    assignment: Path,
    path: Path,
    *,
    out: Path | None,
    jobs: int | None,
    seed: int | None,
    one: bool = False,
    track: Track = untracked,
) -> GradingReport:
    """As `grade`, with what the command prints. With `one`, all of `path` is one submission."""
    jobs = core_count() if jobs is None else checks.integer("jobs", jobs, least=1)
    seed = None if seed is None else checks.integer("seed", seed, most=MAX_SEED)
    materials = Materials(assignment)
    besides = [ours.absolute() for ours in (assignment, out) if ours]
    entry = materials.assignment.entry
    found, left_out = find_submissions(path.absolute(), entry, one=one, besides=besides)
    if not found and not (out and (out / RECORD).exists()):
        raise InputError(f"{path} holds no submission")
    if len(found) > 1 and not out:
        if path.is_dir() or any(submission.id for submission in found):
            raise InputError(
                f"{path} holds {len(found)} submissions; name one, or a folder for the marks with "
                "--out"
            )
        found, left_out = find_submissions(path.absolute(), entry, one=True)  # a student's own zip
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files.require_writable(folder)
        stack.enter_context(files.locked(folder))
        store = MarkStore(folder, materials, seed, found)
        try:
            marked = _mark_changes(materials, found, store, jobs, track)
        finally:
            table = store.write_table()
            for note in store.notes:
                print(f"peas: {note}", file=sys.stderr)
        keys = [key_of(submission.name, submission.id) for submission in found]
        rows, only, page = [store.rows[key] for key in keys], None, ""
        if len(rows) == 1:
            only = store.find(keys[0])
            page = (folder / rows[0]["feedback"]).read_text(encoding="utf-8")
        if not out:
            rows[0]["feedback"] = None
        return GradingReport(Grades(table, page), rows, marked, store.seed, left_out, only)


def _mark_changes(
    materials: Materials, found: Sequence[Submission], store: MarkStore, jobs: int, track: Track
) -> int:
    """Mark each submission whose stored mark does not hold, and return how many those are."""
    exam = functools.cache(lambda: materials.exam(store.seed, first_scale=store.scale == 1))
    due = []
    for submission in found:
        mark = store.find(key_of(submission.name, submission.id))
        if (
            mark is None
            or mark.status == "review"
            or mark.digest != materials.work(submission, store.seed).digest
            or first_change(mark.code, materials.path.parent)
        ):
            due.append(submission)
        elif mark.format < FORMAT:  # format 1 has no fingerprint, and takes today's
            code = exam().fingerprint() if mark.format == 1 else mark.code
            stamp = {"format": FORMAT, "exam": materials.version(store.seed), "code": code}
            store.save(mark.model_copy(update=stamp))
    works = (materials.work(submission, store.seed) for submission in due)
    with closing(mark_all(exam, works, min(jobs, len(due)))) as marks:
        for count, _ in enumerate(track(due, "marking")):
            store.save(next(marks))
            if count % (len(due) // TABLE_UPDATES + 1) == 0:
                store.write_table()
    return len(due)
