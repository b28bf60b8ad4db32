"""The fork server. It has done the imports, and it never learns a map, a seed or an optimum.

It runs one student's process at a time: it keeps what that prints, and clears up after it.
"""

import ctypes
import gc
import os
import pickle
import select
import signal
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from peas.grading.isolation import child

KEPT_BYTES = 10_000  # from each end of what a program prints
START, LOCATE, STOP = b"+", b"?", b"."  # LOCATE stops it too, after asking for its stack
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class ExitReport:
    """How a student's process ended, and what it printed."""

    exit_code: int  # negative for a signal
    output: str
    stack: str  # as `faulthandler` writes it, after a crash or LOCATE

    @classmethod
    def of(cls, exit_code: int, output: "Output", scratch: Path) -> Self:
        stack = b""
        with suppress(OSError), open(scratch / child.STACK, "rb") as file:
            stack = file.read(KEPT_BYTES)
        return cls(exit_code, str(output), stack.decode(errors="replace"))


class Output:
    """The start and the end of all that comes through a pipe."""

    def __init__(self, pipe: int) -> None:
        self._pipe, self._kept, self._dropped = pipe, bytearray(), 0

    def read(self) -> bool:
        """False once the pipe has closed."""
        self._kept += (data := os.read(self._pipe, 2**16))
        self._dropped += max(0, len(self._kept) - 2 * KEPT_BYTES)
        del self._kept[KEPT_BYTES:-KEPT_BYTES]
        return bool(data)

    def __str__(self) -> str:
        gap = f"\n[{self._dropped:,} bytes are left out]\n" if self._dropped else ""
        whole = self._kept[:KEPT_BYTES] + gap.encode() + self._kept[KEPT_BYTES:]
        return whole.decode(errors="replace")


def serve(descriptor: str) -> None:
    """Start a process for each socket that the grader sends, until the grader closes or dies."""
    if sys.platform == "linux":  # orphans become our children, even from a session of their own
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    gc.freeze()  # or each student would pay for the collector's walk over our objects
    with socket.socket(fileno=int(descriptor)) as grader, suppress(OSError, KeyboardInterrupt):
        while connections := socket.recv_fds(grader, len(START), 1)[1]:
            with tempfile.TemporaryDirectory(prefix="peas-", ignore_cleanup_errors=True) as name:
                report = _supervise(grader, connections[0], Path(name).resolve())
            grader.sendall(pickle.dumps(report))


def _supervise(grader: socket.socket, connection: int, scratch: Path) -> ExitReport:
    reading, writing = os.pipe()
    with open(reading, "rb"):
        if (pid := os.fork()) == 0:
            try:
                grader.close()
                os.setsid()
                os.dup2(writing, 1)
                os.dup2(writing, 2)
                child.main(socket.socket(fileno=connection), scratch)
            except BaseException:
                traceback.print_exc()  # a fault of ours, which the page of feedback then shows
            finally:
                os._exit(1)  # never back into the server's loop
        os.close(connection)
        os.close(writing)
        output, watched = Output(reading), [grader.fileno(), reading]
        try:
            grader.sendall(pickle.dumps((pid, scratch)))
            while grader.fileno() not in select.select(watched, [], [])[0]:
                if not output.read():
                    watched.remove(reading)
            if grader.recv(1) == LOCATE:
                _ask_for_stack(pid)
        finally:
            exit_code = _kill_with_descendants(pid)
        for _ in range(16):  # more than a pipe holds
            if select.select([reading], [], [], 0)[0]:
                output.read()
        return ExitReport.of(exit_code, output, scratch)


def _ask_for_stack(pid: int) -> None:
    """The signal writes the stack and then ends the process, unless the student has caught it."""
    os.kill(pid, signal.SIGUSR1)
    for _ in range(200):
        if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return
        select.select([], [], [], 0.005)


def _kill_with_descendants(pid: int) -> int:
    """End a process and all that it has started. Returns its exit code."""
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    os.kill(pid, signal.SIGKILL)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(ChildProcessError):  # raised once no child is left
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                kill_all(psutil.Process().children(recursive=True))
    return exit_code


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
