"""Talking to a student's process, and enforcing its limits. Nothing but JSON is read from it."""

import json
import os
import pickle
import re
import select
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import psutil
import pydantic

from peas.common.fingerprint import unobserved
from peas.common.serving import report_progress
from peas.grading.isolation import server
from peas.grading.isolation.child import COPY, NO_FAULT, StudentJob
from peas.grading.isolation.clock import Clock
from peas.grading.marks import Status

T = TypeVar("T")

MAX_MESSAGE_BYTES, MAX_FLAGS = 64 * 2**20, 10
SET_UP_SECONDS = 120.0  # for our own work in the student's process, which may have to compile
_SHORTEST_WAIT, _LONGEST_WAIT = 0.001, 0.016  # between looks at a silent process, in seconds
_LATE = 0.1  # a wait that overruns by more was the grader's own, as when it is suspended
_ERROR = pydantic.TypeAdapter(tuple[Literal["error", "review"], str, str, bool])
_FROM_OUTSIDE = {1, 2, 9, 15}  # SIGHUP, SIGINT, SIGKILL and SIGTERM
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")  # of `faulthandler`


class Failure(Exception):
    """The student's program gave no answer. Without `words`, its process has ended."""

    def __init__(
        self, status: Status, words: str = "", traceback: str = "", is_alive: bool = False
    ) -> None:
        self.status, self.words, self.traceback = status, words, traceback
        self.is_alive = is_alive  # whether the program has reported an error and gone on


class Started(NamedTuple):
    """A process that awaits its job."""

    connection: socket.socket
    pid: int
    scratch: Path


def _garbled() -> Failure:
    return Failure("error", "it sent the grader something that is no answer")


def validated(kind: pydantic.TypeAdapter[T], value: object) -> T:
    """What a student's process has sent, as that type. Raises `Failure` if it is not one."""
    try:
        return kind.validate_python(value)
    except pydantic.ValidationError:
        raise _garbled() from None


class Student:
    """A running program. Each method raises `Failure` if it fails, ends or passes a limit."""

    def __init__(self, job: StudentJob, start: Callable[[], Started]) -> None:
        self._job, self._start = job, start
        self._buffer, self._last_check = bytearray(), time.perf_counter()
        self._most_memory = float("inf")
        self.started: Started | None = None
        self.flags: set[str] = set()
        self.is_loaded = False
        self.seconds, self.output = 0.0, ""

    def load(self, time_limit: float) -> None:
        """Import the program and let it begin. Each of the two has the time limit."""
        try:
            with unobserved():  # the scratch folder is no input of the teacher's env
                self._set_up()
        except (Failure, OSError, EOFError, psutil.Error) as error:
            cause = error.words if isinstance(error, Failure) else str(error)
            cause = cause.removesuffix(f"; {NO_FAULT}") or "its process ended"
            raise Failure("review", f"it could not be started: {cause}; {NO_FAULT}") from None
        self._restart_clock(time_limit)
        self.expect("running")
        self.is_loaded = True
        self._restart_clock(time_limit)

    def _set_up(self) -> None:
        """Start the process, and wait until it is about to run the student's code."""
        self.started = self._connection, pid, scratch = self._start()
        self._folder = f"{scratch / COPY}{os.sep}"
        self._connection.settimeout(_SHORTEST_WAIT)
        self._process = psutil.Process(pid)
        self._clock = Clock(self._process, SET_UP_SECONDS)
        self.send(self._job)
        self.expect("loading")
        self._clock.share(scratch)
        self._most_memory = self._process.memory_info().rss + self._job.memory_limit * 2**20

    def _restart_clock(self, time_limit: float) -> None:
        self._clock.restart(time_limit)
        self.seconds = 0.0
        self.send(None)

    def send(self, message: object) -> None:
        unsent = memoryview(pickle.dumps(message))
        while unsent:
            began = time.perf_counter()
            try:
                unsent = unsent[self._connection.send(unsent) :]
            except TimeoutError:
                self._check_after_silence(began)
            except ConnectionError:
                raise Failure("error") from None

    def receive(self, *kinds: str) -> tuple[str, object]:
        """The next message and its value. It must be of one of these kinds."""
        while True:
            try:
                kind, value = json.loads(self._read_line())
            except (ValueError, TypeError, RecursionError):
                raise _garbled() from None
            if kind == "answer" or time.perf_counter() - self._last_check > _LONGEST_WAIT:
                self._check_limits()
            if kind in kinds:
                return kind, value
            if kind == "compiling":
                self._clock.set_compiling(value is True)
            elif kind == "flag" and isinstance(value, str):
                if len(self.flags) < MAX_FLAGS:
                    self.flags.add(self._readable(value)[:100])
            elif kind == "error":
                status, words, traceback, is_alive = validated(_ERROR, value)
                words, traceback = self._readable(words)[:1000], self._readable(traceback)[:5000]
                raise Failure(status, words, traceback, is_alive)
            else:
                raise _garbled()

    def expect(self, kind: str) -> object:
        return self.receive(kind)[1]

    def _read_line(self) -> bytearray:
        wait, searched = _SHORTEST_WAIT, 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched, began = len(self._buffer), time.perf_counter()
            if self._connection.gettimeout() != wait:
                self._connection.settimeout(wait)
            try:
                data = self._connection.recv(2**16)
            except TimeoutError:
                self._check_after_silence(began)
                wait = min(2 * wait, _LONGEST_WAIT)
                continue
            except ConnectionError:
                data = b""
            self._clock.waited(min(time.perf_counter() - began, _LATE))
            if not data:
                raise Failure("error")
            self._buffer += data
            if searched > MAX_MESSAGE_BYTES:
                raise Failure("error", f"its answer is over {MAX_MESSAGE_BYTES >> 20} MB")
        message = self._buffer[:end]
        del self._buffer[: end + 1]
        return message

    def _check_after_silence(self, began: float) -> None:
        has_ended = self._process.status() == psutil.STATUS_ZOMBIE
        is_asleep = self._clock.is_asleep()
        # If it has spoken by now, it may be asleep only because it awaits the grader's reply.
        is_silent = not select.select([self._connection], [], [], 0)[0]
        if has_ended and is_silent:  # a child of its own keeps the connection open
            raise Failure("error")
        self._clock.waited(min(time.perf_counter() - began, _LATE), is_asleep and is_silent)
        self._check_limits()

    def _check_limits(self) -> None:
        report_progress()
        self._last_check, self.seconds = time.perf_counter(), self._clock.seconds()
        if self.seconds > self._clock.limit:
            when = "" if self.is_loaded else " while it was imported"
            raise Failure("timeout", f"it ran over the limit of {self._clock.limit:g} s{when}")
        if self._clock.is_stuck():
            raise Failure("review", f"it was stopped, or the machine was too busy; {NO_FAULT}")
        if self._process.memory_info().rss > self._most_memory:
            raise Failure("error", f"it used over {self._job.memory_limit} MB of memory")

    def note_exit(self, report: server.ExitReport, failure: Failure | None) -> None:
        """Keep the output, and add to a failure how the process ended and where."""
        self.output = self._readable(report.output)
        if failure is None:
            return
        if not failure.words and -report.exit_code in _FROM_OUTSIDE:
            name = signal.Signals(-report.exit_code).name
            failure.status, failure.words = "review", f"it was ended by {name}; {NO_FAULT}"
            return
        if not failure.words and report.exit_code < 0:
            failure.words = f"its process crashed: {signal.strsignal(-report.exit_code)}"
        elif not failure.words:
            failure.words = f"its process exited with the status {report.exit_code}"
        folder = self._folder.encode("ascii", "backslashreplace").decode()
        if found := re.search(rf'File "{re.escape(folder)}(.*)", line (\d+) in (.*)', report.stack):
            place = " ({}, line {}, in {})".format(*found.groups())
            failure.words += self._readable(_ESCAPE.sub(lambda c: chr(int(c[0][2:], 16)), place))

    def _readable(self, text: str) -> str:
        """Without the scratch folder's path, and without what UTF-8 cannot hold."""
        return text.replace(self._folder, "").encode(errors="replace").decode()
