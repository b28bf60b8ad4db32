"""Talking to a student's process, and enforcing its limits. Nothing but JSON is read from it."""

import json
import pickle
import re
import select
import signal
import socket
import time
from pathlib import Path
from typing import TypeVar

import psutil
import pydantic

from peas.common.serving import report_progress
from peas.grading.isolation import server
from peas.grading.isolation.child import COPY, StudentJob
from peas.grading.isolation.clock import Clock
from peas.grading.marks import Status

T = TypeVar("T")

MAX_MESSAGE_BYTES, MAX_FLAGS = 64 * 2**20, 10
SET_UP_SECONDS = 120.0  # for our own work in the student's process, which may have to compile
_SHORTEST_WAIT, _LONGEST_WAIT = 0.001, 0.032  # between looks at a silent process, in seconds
_ERROR = pydantic.TypeAdapter(tuple[str, str])


class Failure(Exception):
    """The student's program gave no answer. Without `words`, its process has ended."""

    def __init__(self, status: Status, words: str = "", traceback: str = "") -> None:
        self.status, self.words, self.traceback = status, words, traceback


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

    def __init__(self, connection: socket.socket, pid: int, scratch: Path, job: StudentJob) -> None:
        self._connection, self._process, self._job = connection, psutil.Process(pid), job
        connection.settimeout(_SHORTEST_WAIT)
        self._folder = f"{scratch / COPY}/"
        self._buffer, self._last_check = bytearray(), time.monotonic()
        self._clock = Clock(self._process, SET_UP_SECONDS)
        self._most_memory = float("inf")
        self.flags: set[str] = set()
        self.is_loaded = False
        self.seconds, self.output = 0.0, ""

    def load(self, time_limit: float) -> None:
        """Import the program and let it begin. Each of the two has the time limit."""
        self.send(self._job)
        self.expect("loading")
        self._most_memory = self._process.memory_info().rss + self._job.memory_limit * 2**20
        self._clock = Clock(self._process, time_limit)
        self.send(None)
        self.expect("running")
        self._clock, self.is_loaded = Clock(self._process, time_limit), True
        self.send(None)

    def send(self, message: object) -> None:
        unsent = memoryview(pickle.dumps(message))
        while unsent:
            try:
                unsent = unsent[self._connection.send(unsent) :]
            except TimeoutError:
                self._check_after_silence()
            except ConnectionError:
                raise Failure("error") from None

    def receive(self, *kinds: str) -> tuple[str, object]:
        """The next message and its value. It must be of one of these kinds."""
        while True:
            try:
                kind, value = json.loads(self._read_line())
            except (ValueError, TypeError, RecursionError):
                raise _garbled() from None
            if kind == "answer" or time.monotonic() - self._last_check > _LONGEST_WAIT:
                self._check_limits()
            if kind in kinds:
                return kind, value
            if kind == "compiling":
                self._clock.set_compiling(value is True)
            elif kind == "flag" and isinstance(value, str):
                if len(self.flags) < MAX_FLAGS:
                    self.flags.add(self._readable(value)[:100])
            elif kind == "error":
                words, traceback = map(self._readable, validated(_ERROR, value))
                raise Failure("error", words[:1000], traceback[:5000])
            else:
                raise _garbled()

    def expect(self, kind: str) -> object:
        return self.receive(kind)[1]

    def _read_line(self) -> bytearray:
        wait, searched = _SHORTEST_WAIT, 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched, began = len(self._buffer), time.monotonic()
            if self._connection.gettimeout() != wait:
                self._connection.settimeout(wait)
            try:
                data = self._connection.recv(2**16)
            except TimeoutError:
                self._check_after_silence()
                wait = min(2 * wait, _LONGEST_WAIT)
                continue
            except ConnectionError:
                data = b""
            self._clock.waited(min(time.monotonic() - began, wait))
            if not data:
                raise Failure("error")
            self._buffer += data
            if searched > MAX_MESSAGE_BYTES:
                raise Failure("error", f"its answer is over {MAX_MESSAGE_BYTES >> 20} MB")
        message = self._buffer[:end]
        del self._buffer[: end + 1]
        return message

    def _check_after_silence(self) -> None:
        silence, status = self._connection.gettimeout() or 0.0, self._process.status()
        self._clock.waited(silence)
        if select.select([self._connection], [], [], 0)[0]:
            pass  # it may be asleep only because it awaits the grader's reply
        elif status == psutil.STATUS_ZOMBIE:  # a child of its own keeps the connection open
            raise Failure("error")
        elif status in (psutil.STATUS_SLEEPING, psutil.STATUS_STOPPED):
            self._clock.slept(silence)
        self._check_limits()

    def _check_limits(self) -> None:
        report_progress()
        self._last_check, self.seconds = time.monotonic(), self._clock.seconds()
        if self._clock.is_up():
            when = "" if self.is_loaded else " while it was imported"
            raise Failure("timeout", f"it ran over the limit of {self._clock.limit:g} s{when}")
        if self._process.memory_info().rss > self._most_memory:
            raise Failure("error", f"it used over {self._job.memory_limit} MB of memory")

    def note_exit(self, report: server.ExitReport, failure: Failure | None) -> None:
        """Keep the output, and add to a failure how the process ended and where."""
        self.output = self._readable(report.output)
        if failure is None:
            return
        if not failure.words and report.exit_code < 0:
            failure.words = f"its process crashed: {signal.strsignal(-report.exit_code)}"
        elif not failure.words:
            failure.words = f"its process exited with the status {report.exit_code}"
        stack = report.stack.encode("ascii", "replace").decode("unicode_escape", "replace")
        place = rf'File "{re.escape(self._folder)}(.*)", line (\d+) in (.*)'
        if found := re.search(place, stack):
            failure.words += self._readable(" ({}, line {}, in {})".format(*found.groups()))

    def _readable(self, text: str) -> str:
        """Without the scratch folder's path, and without what UTF-8 cannot hold."""
        return text.replace(self._folder, "").encode(errors="replace").decode()
