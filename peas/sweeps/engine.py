"""Running jobs on this machine, each in one of a few long-lived worker processes."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial

from peas.common.worker import CallFailed, Died, Worker, side_by_side
from peas.sweeps.jobs import Job, Result, run_job

Results = Generator[tuple[Job, Result], None, None]
Note = Callable[[str], None]  # tells the user something, in one line
REMINDER_SECONDS = 30.0


def run_in(worker: Worker, job: Job) -> Result:
    """A job whose process dies gets a second try, since the cause may lie outside it."""
    call = partial(worker.call, partial(run_job, job), job.series.time_limit, job.series.owner)
    try:
        try:
            result = call()
        except Died:
            result = call()
    except CallFailed as error:
        return Result({"error": str(error)})
    if result.failed_on_data:
        # The user will supply or repair that file, so later results must not come to depend on it.
        worker.owner = object()  # the next job gets a new process
    return result


class Reminder:
    """Says what the sweep is waiting for, at longer and longer intervals, while nothing ends."""

    def __init__(self, note: Note) -> None:
        self._note = note
        self.reset()

    def reset(self) -> None:
        self._since, self._due = time.monotonic(), REMINDER_SECONDS

    def waiting_for(self, job: Job) -> None:
        if (waited := time.monotonic() - self._since) >= self._due:
            self._due *= 2
            advice = "" if job.series.time_limit else "; a time limit would bound it"
            self._note(f"no job has ended for {waited:.0f} s: waiting for {job}{advice}")


def local_results(jobs: Iterable[Job], workers: Sequence[Worker], note: Note) -> Results:
    """The results in the order in which they arrive. The workers are closed at the end."""
    reminder = Reminder(note)
    with closing(side_by_side(run_in, jobs, workers, reminder.waiting_for)) as results:
        for result in results:
            yield result
            reminder.reset()
