"""Marking submissions side by side.

The worlds use Python's global generators and hold its lock, so each one that is marked at a time
gets a process of the grader's: a `Worker`, with a launcher of its own.
"""

import functools
import pickle
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing

from gridcore.errors import PeasError
from peas.common.worker import CallFailed, Died, Worker, side_by_side
from peas.grading.exam import Exam, Work
from peas.grading.isolation.launcher import Launcher, new_launcher
from peas.grading.kinds.programs import warm_up
from peas.grading.marks import Mark, Verdict

ATTEMPTS = 2  # at a submission whose worker dies


def mark_all(
    set_exam: Callable[[], Exam], due: Iterable[Work], jobs: int
) -> Generator[Mark, None, None]:
    """Each mark as soon as it is known. The exam is set while the processes start.

    Only a few items are drawn from `due` at a time. Raises `PeasError` if the grader itself raises;
    no student is then given a mark for that.
    """
    if jobs == 1:
        with closing(new_launcher(warm_up)) as launcher:
            exam = set_exam()
            yield from (exam.mark(work, launcher) for work in due)
        return
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker())) for _ in range(jobs)]
        for worker in workers:
            worker.start()
        run = functools.partial(_mark_in, pickle.dumps(set_exam()))
        for _, mark in stack.enter_context(closing(side_by_side(run, due, workers))):
            yield mark


def _mark_in(exam: bytes, worker: Worker, work: Work) -> Mark:
    for _ in range(ATTEMPTS):
        try:
            return worker.call(functools.partial(_mark, exam, work))
        except Died as error:
            reason = f"The grader could not finish: {error}."
        except CallFailed as error:
            raise PeasError(f"the grader failed while it marked {work.name}: {error}") from None
    verdicts = [Verdict(title="The submission", status="review", summary=reason)]
    return Mark(
        submission=work.name, id=work.id, digest=work.digest, exam=work.version, verdicts=verdicts
    )


@functools.cache
def _prepared(exam: bytes) -> tuple[Exam, Launcher]:
    """The launcher ends when its worker does."""
    return pickle.loads(exam), new_launcher(warm_up)


def _mark(pickled: bytes, work: Work) -> Mark:
    exam, launcher = _prepared(pickled)
    return exam.mark(work, launcher)
