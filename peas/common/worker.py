"""A long-lived child process that runs calls, so that a crash or a hang costs only that call."""

import itertools
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import IO, TypeVar, cast

import cloudpickle
import psutil

from gridcore.errors import PeasError
from gridcore.jit.cache import announce
from peas.common import serving
from peas.common.origins import ROOT

T = TypeVar("T")
Item = TypeVar("Item")
_Message = tuple[serving.Signal, object] | None  # None says that the pipe has closed

# The pipes are moved aside before anything is imported. From then on, whatever the process
# prints goes to standard error, and whatever it reads is empty. The imports make many objects that
# last as long as the process, so the garbage collector is told to skip them, above all at exit.
_BOOTSTRAP = """
import gc, json, os, sys
requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr
sys.path[:] = json.loads(sys.argv.pop())
gc.disable()
from peas.common.serving import serve
gc.freeze()
gc.enable()
del sys.path[0]
serve(requests, replies)
"""
# Workers run side by side, and a score must not depend on how many there are.
_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ENVIRONMENT["PYTHONHASHSEED"] = "0"


class CallFailed(PeasError):
    """The call gave no answer. The message says what happened."""


class TimedOut(CallFailed):
    """The call ran out of time, and its process was ended."""


class Died(CallFailed):
    """The process ended during the call."""


class Worker:
    """One thread may `call`, and any thread may `close`. The process starts on demand.

    After a call, `cpu_seconds` is the CPU time that it took, and `peak_bytes` the most memory that
    it added. A worker for a `benchmark` has its memory sampled often, and may use all the cores.
    """

    def __init__(self, benchmark: bool = False) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._messages: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        self._environment = {} if benchmark else _ENVIRONMENT
        self._poll_seconds = 0.004 if benchmark else 0.1
        self._closed = self._busy = False
        self._lock = threading.RLock()
        self.owner: Hashable = None
        self.cpu_seconds, self.peak_bytes = 0.0, 0

    def call(
        self, function: Callable[[], T], time_limit: float | None = None, owner: Hashable = None
    ) -> T:
        """Run a function in the process, and return its result.

        `owner` stands for the user's code that the call runs. A process that has run one owner's
        code is not given to another. Without a `time_limit`, the call may go on for as long as it
        reports progress. Raises `CallFailed` if the function raises, runs out of time or crashes.
        """
        request = cloudpickle.dumps(function), time_limit or 0
        with self._lock:
            if self.owner and owner != self.owner:
                self._stop()
            process = self.start()
            self.owner, self._busy = owner, True
        try:
            with suppress(OSError, ValueError):  # if it has died, the wait below finds that out
                requests = cast(IO[bytes], process.stdin)
                pickle.dump(request, requests)
                requests.flush()
            result = cast(T, self._wait(process, time_limit))
        except BaseException:
            self._stop()
            raise
        self._busy = False
        return result

    def start(self) -> subprocess.Popen[bytes]:
        """Start the process, unless it is running. This does not wait for its imports."""
        if self._closed:
            raise CallFailed("the work was stopped")
        if self._process is None:
            paths = [str(ROOT), *map(os.path.abspath, sys.path)]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _BOOTSTRAP, json.dumps(paths)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment | {"PYTHONIOENCODING": "utf-8"} | dict(os.environ),
                start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # so on Windows
            )
            self._messages = queue.SimpleQueue()
            pipes = self._process.stdout, self._messages
            threading.Thread(target=_relay, args=pipes, daemon=True).start()
        return self._process

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _wait(self, process: subprocess.Popen[bytes], time_limit: float | None) -> object:
        spent = silent = 0.0
        timed, then = False, time.monotonic()
        pid, usual, peak = process.pid, 0, 0
        while True:
            now = time.monotonic()
            passed, then = min(now - then, 1.0), now  # a suspended computer does not count
            spent, silent = spent + passed * timed, silent + passed
            if time_limit is not None and spent > time_limit:
                raise TimedOut(f"timed out: it ran over its time_limit of {time_limit:g} s")
            if silent > serving.STALL_LIMIT and (time_limit is None or not timed):
                raise TimedOut(
                    f"timed out: it made no progress for {serving.STALL_LIMIT:g} s; "
                    "if it needs longer, set time_limit"
                )
            try:
                message = self._messages.get(timeout=self._poll_seconds)
            except queue.Empty:
                with suppress(psutil.Error):
                    peak = max(peak, psutil.Process(pid).memory_info().rss)
                if process.poll() is None:
                    continue
                message = None  # a process that it has forked holds the pipe open
            silent = 0.0
            match message:
                case None:
                    raise Died(_cause_of_death(process))
                case "began", (int(pid), int(usual)):  # on Windows, `process` is only a launcher
                    timed, peak = True, usual
                case "paused" | "resumed" as signalled, _:
                    timed = signalled == "resumed"
                case "compiling", _:
                    announce()
                case "raised", words:
                    raise CallFailed(words)
                case "returned", (value, float(seconds), int(last)):
                    self.cpu_seconds, self.peak_bytes = seconds, max(peak, last) - usual
                    return value

    def _stop(self) -> None:
        with self._lock:
            process, self._process, self.owner = self._process, None, None
            if process is None:
                return
            descendants: list[psutil.Process] = []
            with suppress(psutil.Error):
                if process.poll() is None:
                    descendants = psutil.Process(process.pid).children(recursive=True)
            if self._busy:
                process.kill()
            with suppress(OSError):
                cast(IO[bytes], process.stdin).close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(serving.EXIT_SECONDS)
            process.kill()
            for descendant in descendants:
                with suppress(psutil.Error):
                    descendant.kill()
            process.wait()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(
    run: Callable[[Worker, Item], T],
    items: Iterable[Item],
    workers: Sequence[Worker],
    waiting_for: Callable[[Item], None] = lambda item: None,
) -> Generator[tuple[Item, T], None, None]:
    """Each item with `run(worker, item)`, as soon as that is known. It closes the workers.

    `waiting_for` is told the oldest unfinished item after each second in which none ends.
    """
    idle: queue.LifoQueue[Worker] = queue.LifoQueue()
    for worker in reversed(workers):
        idle.put(worker)

    def run_when_idle(item: Item) -> T:
        worker = idle.get()
        try:
            return run(worker, item)
        finally:
            idle.put(worker)

    waiting = iter(items)
    running: dict[Future[T], Item] = {}
    with ThreadPoolExecutor(len(workers)) as threads:
        try:
            while True:
                # Only a few items are handed out at a time, which keeps memory flat.
                for item in itertools.islice(waiting, 2 * len(workers) - len(running)):
                    running[threads.submit(run_when_idle, item)] = item
                if not running:
                    return
                if not (done := wait(running, timeout=1, return_when=FIRST_COMPLETED).done):
                    waiting_for(next(iter(running.values())))
                for future in done:
                    yield running.pop(future), future.result()
        finally:
            for worker in workers:
                worker.close()


def _relay(pipe: IO[bytes], messages: queue.SimpleQueue[_Message]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(None)


def _cause_of_death(process: subprocess.Popen[bytes]) -> str:
    try:
        status = process.wait(timeout=5)
    except subprocess.TimeoutExpired:
        return "its process closed the pipe to its parent"
    if status < 0:
        return f"its process was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"its process exited with status {status}"
