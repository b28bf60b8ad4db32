"""Running jobs on a Dask cluster. Each of its threads keeps a worker process of ours."""

import io
import itertools
import logging
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cloudpickle

from gridcore.errors import InputError
from peas.common.worker import Worker
from peas.sweeps.engine import Note, Reminder, Results, run_in
from peas.sweeps.jobs import Job, Result, this_release

if TYPE_CHECKING:
    from distributed import Client, Future

_AGAIN = "finished jobs are stored, so run the same command again"
_this_thread = threading.local()


def cluster_results(jobs: Iterable[Job], address: str, wait: float, note: Note) -> Results:
    """The results in the order in which they arrive.

    Raises InputError if the scheduler cannot be reached or is lost, if a machine lacks this
    release of peas-gym, or if there is no worker for `wait` seconds.
    """
    from distributed import Client
    from distributed.client import FutureCancelledError

    with _without_dasks_logs():
        try:
            client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        with client:
            try:
                yield from _Cluster(client, address, wait, note).results(iter(jobs))
            except (FutureCancelledError, OSError) as error:
                raise InputError(f"the scheduler was lost; {_AGAIN}") from error


@contextmanager
def _without_dasks_logs() -> Iterator[None]:
    """Dask logs tracebacks for the faults that are reported here in one line."""
    logger = logging.getLogger("distributed.client")
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


class _Cluster:
    def __init__(self, client: "Client", address: str, wait: float, note: Note) -> None:
        self._client, self._address, self._wait, self._note = client, address, wait, note
        self._sweep = uuid.uuid4().hex
        self._checked: set[str] = set()
        self._threads, self._counted = 0, 0.0
        self._check_release(None)

    def results(self, jobs: Iterator[Job]) -> Results:
        # Dask blames every job that was assigned to a worker that died, not only the running one.
        # So each job that it gives up on is run again alone.
        suspects = []
        for job, result in self._run(jobs, alone=False):
            if result is None:
                suspects.append(job)
            else:
                yield job, result
        for job, result in self._run(iter(suspects), alone=True):
            yield job, result or Result({"error": "each Dask worker that ran it died"})

    def _run(self, jobs: Iterator[Job], alone: bool) -> Iterator[tuple[Job, Result | None]]:
        from distributed import KilledWorker

        running: dict[Future, Job] = {}
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        reminder = Reminder(self._note)
        while True:
            # Only a few jobs are handed out at a time, which keeps memory flat.
            window = 1 if alone else 8 + 4 * self._threads
            for job in itertools.islice(jobs, max(0, window - len(running))):
                self._await_workers()
                future = self._client.submit(_Call(job, self._sweep), key=f"job-{uuid.uuid4().hex}")
                running[future] = job
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=1)
            except queue.Empty:
                self._await_workers()
                reminder.waiting_for(next(iter(running.values())))
                continue
            try:
                result = future.result()
            except KilledWorker:
                result = None
            yield running.pop(future), result
            future.release()
            reminder.reset()

    def _await_workers(self) -> None:
        """Workers come and go, so they are counted each second, and each new one is checked."""
        began = time.monotonic()
        if began - self._counted < 1:
            return
        if not (threads := self._client.nthreads()):
            self._note(
                f"the scheduler at {self._address} has no workers; "
                f"waiting up to {self._wait:g} s for one"
            )
        while not threads:
            if time.monotonic() - began > self._wait:
                raise InputError(
                    f"the scheduler had no workers for {self._wait:g} s: start one with "
                    f"`dask worker {self._address}`, or allow longer with --wait"
                )
            time.sleep(0.25)
            threads = self._client.nthreads()
        for worker in threads.keys() - self._checked:
            self._check_release(worker)
            self._checked.add(worker)
        self._threads, self._counted = sum(threads.values()), time.monotonic()

    def _check_release(self, worker: str | None) -> None:
        """Of a worker, or else of the scheduler, which unpickles the jobs that pass through it."""
        who = f"the worker at {worker}" if worker else f"the scheduler at {self._address}"
        try:
            if worker is None:
                found = self._client.run_on_scheduler(this_release)
            else:
                found = self._client.run(this_release, workers=[worker]).get(worker, this_release())
        except OSError:
            if worker is None:
                raise
            return  # the worker has left
        except Exception as error:  # Dask passes on whatever the import raised, or wraps it
            found = f"{type(error).__name__}: {error}".splitlines()[0]
        if found != this_release():
            raise InputError(
                f"{who} needs peas-gym {this_release()} (it answered {found}); "
                "install that there, and restart it"
            )


class _PortablePickler(cloudpickle.Pickler):
    """Linux cannot unpickle a `WindowsPath`, nor Windows a `PosixPath`."""

    def reducer_override(self, value: object) -> object:
        if isinstance(value, Path):
            return Path, (value.as_posix(),)
        return super().reducer_override(value)


class _Call:
    """Hides the job from Dask, which would search a dataclass for futures."""

    def __init__(self, job: Job, sweep: str) -> None:
        _PortablePickler(file := io.BytesIO()).dump(job)
        self.job, self.sweep = file.getvalue(), sweep

    def __call__(self) -> Result:
        # The user's files may have changed since the last sweep, so its process is not used again.
        if getattr(_this_thread, "sweep", None) != self.sweep:
            if hasattr(_this_thread, "worker"):
                _this_thread.worker.close()
            _this_thread.worker, _this_thread.sweep = Worker(), self.sweep
        return run_in(_this_thread.worker, pickle.loads(self.job))
