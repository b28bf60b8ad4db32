"""The inside of a worker process: it runs the calls that it is sent, and reports on its clock."""

import faulthandler
import os
import pickle
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal

import psutil
from numba.core import event

from gridcore.jit.cache import logger
from peas.common.failures import describe

Signal = Literal["began", "resumed", "paused", "compiling", "progress", "returned", "raised"]
STALL_LIMIT = 600.0  # seconds without progress, after which a call with no time limit is ended
EXIT_SECONDS = 2.0  # for an orderly exit, in which the user's open files are flushed


class _Parent(event.Listener):
    """The pipe to the parent. As numba's listener, it stops the clock while code is compiled."""

    def __init__(self) -> None:
        self.pipe: IO[bytes] | None = None
        self.hang_limit = STALL_LIMIT
        self.last_message = 0.0
        self.paused_cpu = self._paused_at = 0.0
        self._pauses = 0
        self._lock = threading.RLock()

    def send(self, signal: Signal, value: object = None) -> None:
        if self.pipe is None:
            return
        with self._lock:
            self.last_message = time.monotonic()
            # Should the parent be killed while compiled code hangs, this still ends the process.
            faulthandler.dump_traceback_later(self.hang_limit + 60, exit=True)
            try:
                self.pipe.write(pickle.dumps((signal, value)))
                self.pipe.flush()
            except OSError:  # the parent has been killed, so nobody waits for this call
                os._exit(1)

    def on_start(self, _: object = None) -> None:
        with self._lock:
            self._pauses += 1
            if self._pauses == 1:
                self._paused_at = time.process_time()
                self.send("paused")

    def on_end(self, _: object = None) -> None:
        with self._lock:
            self._pauses -= 1
            if self._pauses == 0:
                self.send("resumed")
                self.paused_cpu += time.process_time() - self._paused_at


_parent = _Parent()


def _leave_to_parent(_: object) -> bool:
    """The parent says once, for all its workers, that code is being compiled."""
    _parent.send("compiling")
    return False


def report_progress() -> None:
    """Tell the parent that the call is not hanging. This is cheap enough for every episode."""
    if time.monotonic() - _parent.last_message > 0.25:
        _parent.send("progress")


@contextmanager
def untimed() -> Iterator[None]:
    """Stop the clock of the time limit, for work that is done once in a process."""
    _parent.on_start()
    try:
        yield
    finally:
        _parent.on_end()


def cpu_time() -> float:
    """The seconds used by this process and its children that have ended, but not on compiling."""
    times = os.times()
    return time.process_time() - _parent.paused_cpu + times.children_user + times.children_system


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Answer each request in turn, until the parent closes the pipe or dies."""
    waiting: queue.SimpleQueue[tuple[bytes, float] | None] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:
            waiting.put(None)
            time.sleep(EXIT_SECONDS)
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    _parent.pipe, process = replies, psutil.Process()
    event.register("numba:compiler_lock", _parent)
    logger.addFilter(_leave_to_parent)
    while request := waiting.get():
        call, time_limit = request
        _parent.hang_limit = min(max(time_limit, STALL_LIMIT), 1e8)
        try:
            function = pickle.loads(call)
            _parent.send("began", (process.pid, process.memory_info().rss))
            began = time.process_time()
            value = function()
            _parent.send(
                "returned", (value, time.process_time() - began, process.memory_info().rss)
            )
        except BaseException as error:  # whatever the user's code raises costs only this call
            _parent.send("raised", describe(error))
        faulthandler.cancel_dump_traceback_later()


def in_worker() -> bool:
    return _parent.pipe is not None
