"""Marking submissions side by side.

The worlds use Python's global generators and hold its lock, so each one that is marked at a time
gets a process of the grader's: a `Worker`, with a fork server of its own.
"""

import functools
import pickle
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing

from gridcore.errors import PeasError
from peas.common.worker import CallFailed, Worker, side_by_side
from peas.grading.exam import Exam
from peas.grading.isolation.launcher import ForkServer
from peas.grading.kinds.programs import warm_up
from peas.grading.marks import Mark
from peas.grading.submissions import Submission

Due = tuple[Submission, str]  # with its digest


def mark_all(
    set_exam: Callable[[], Exam], due: Sequence[Due], jobs: int
) -> Generator[Mark, None, None]:
    """Each mark as soon as it is known. The exam is set while the processes start.

    Raises `PeasError` if the grader itself fails; no student is then given a mark for that.
    """
    if min(jobs, len(due)) == 1:
        with closing(ForkServer(warm_up)) as server:
            exam = set_exam()
            yield from (exam.mark(*one, server) for one in due)
        return
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker())) for _ in due[:jobs]]
        for worker in workers:
            worker.start()
        run = functools.partial(_mark_in, pickle.dumps(set_exam()))
        for _, mark in stack.enter_context(closing(side_by_side(run, due, workers))):
            yield mark


def _mark_in(exam: bytes, worker: Worker, one: Due) -> Mark:
    try:
        return worker.call(functools.partial(_mark, exam, one))
    except CallFailed as error:
        raise PeasError(f"the grader failed while it marked {one[0].name}: {error}") from None


@functools.cache
def _prepared(exam: bytes) -> tuple[Exam, ForkServer]:
    """The server ends when its worker does."""
    return pickle.loads(exam), ForkServer(warm_up)


def _mark(pickled: bytes, one: Due) -> Mark:
    exam, server = _prepared(pickled)
    return exam.mark(*one, server)
