"""Starting students' processes: by a fork server, or afresh where there is no fork."""

import os
import pickle
import secrets
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from peas.common.fingerprint import unobserved
from peas.common.serving import report_progress
from peas.grading.isolation import fresh, server
from peas.grading.isolation.child import NO_FAULT, StudentJob
from peas.grading.isolation.server import ExitReport
from peas.grading.isolation.student import SET_UP_SECONDS, Failure, Started, Student

_PROGRAM = """
import pkgutil, sys
sys.path[:] = {paths!a}
serve = pkgutil.resolve_name("{module}:serve")
pkgutil.resolve_name({warm_up!a})()
serve(*sys.argv[1:])
"""
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    **dict(PYTHONHASHSEED="0", PYTHONUTF8="1", PYTHONIOENCODING="utf-8:backslashreplace"),
    **dict(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy", MPLBACKEND="agg"),
    **dict(DISPLAY="", WAYLAND_DISPLAY="", PYGAME_HIDE_SUPPORT_PROMPT="1", PYTHONUNBUFFERED=""),
    **dict(PEAS_ALWAYS_COMPILE="1", PEAS_QUIET_COMPILE="1", PEAS_GRADING="1"),
}


class Launcher(ABC):
    """Runs one student's process at a time.

    `warm_up` is a function of a module, which is imported and called before a process gets its job.
    """

    def __init__(self, warm_up: Callable[[], None]) -> None:
        self._warm_up = f"{warm_up.__module__}:{warm_up.__name__}"
        self._resources = ExitStack()

    @contextmanager
    def running(self, job: StudentJob) -> Iterator[Student]:
        """A new process for the job. Afterwards it is gone, with all that it has started."""
        student, failure = Student(job, self._start), None
        try:
            yield student
        except Failure as caught:
            failure = caught
            raise
        except psutil.NoSuchProcess:  # it ended while the grader looked at it
            raise (failure := Failure("error")) from None
        finally:
            if student.started:
                locate = failure is not None and (failure.status == "timeout" or not failure.words)
                with student.started.connection, unobserved():
                    student.note_exit(self._stop(student.started, locate), failure)

    def close(self) -> None:
        self._resources.close()

    @abstractmethod
    def _start(self) -> Started:
        """Raises `OSError` or `EOFError` if no process can be started."""

    @abstractmethod
    def _stop(self, started: Started, locate: bool) -> ExitReport:
        """End the process and its descendants. With `locate`, first ask where it is."""

    def _python(
        self, module: str, arguments: list[str], fds: Sequence[int] = (), token: str = ""
    ) -> "subprocess.Popen[bytes]":
        """A Python that calls the module's `serve`. If it has a token, its output is piped."""
        # The current folder may be the class's, whose files no other student may import.
        paths = [path for path in map(os.path.abspath, sys.path) if path != os.getcwd()]
        paths.insert(0, str(Path(__file__).parents[3]))
        program = _PROGRAM.format(paths=paths, module=module, warm_up=self._warm_up)
        return subprocess.Popen(
            [sys.executable, "-P", "-c", program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if token else subprocess.DEVNULL,
            stderr=subprocess.STDOUT if token else None,
            pass_fds=fds,
            env=os.environ | _ENVIRONMENT | {fresh.TOKEN: token},
            start_new_session=True,  # after Ctrl-C it must live to clear up
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


class ForkServer(Launcher):
    """Starts each student's process in milliseconds, from one that has done the imports."""

    def __init__(self, warm_up: Callable[[], None]) -> None:
        super().__init__(warm_up)
        self._launch()

    def _launch(self) -> None:
        self.close()
        control, theirs = socket.socketpair()
        with theirs:
            process = self._python(server.__name__, [str(theirs.fileno())], [theirs.fileno()])
        self._resources.enter_context(process)
        self._control = self._resources.enter_context(control)
        self._replies = self._resources.enter_context(control.makefile("rb"))

    def _start(self) -> Started:
        with suppress(EOFError, OSError):
            return self._fork()
        self._launch()  # the server has ended since the last job
        return self._fork()

    def _fork(self) -> Started:
        connection, theirs = socket.socketpair()
        with connection, theirs:
            socket.send_fds(self._control, [server.START], [theirs.fileno()])
            pid, scratch = pickle.load(self._replies)
            return Started(connection.dup(), pid, scratch)

    def _stop(self, started: Started, locate: bool) -> ExitReport:
        try:
            self._control.sendall(server.LOCATE if locate else server.STOP)
            report: ExitReport = pickle.load(self._replies)
        except (EOFError, ConnectionError):
            with suppress(OSError):
                os.killpg(started.pid, signal.SIGKILL)
            shutil.rmtree(started.scratch, ignore_errors=True)
            raise Failure("review", f"the process that started it was ended; {NO_FAULT}") from None
        return report


class FreshPython(Launcher):
    """Starts a new Python for each job, which takes seconds but needs nothing of POSIX."""

    def _start(self) -> Started:
        with ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as listener:
            folder = tempfile.TemporaryDirectory(prefix="peas-", ignore_cleanup_errors=True)
            scratch, token = Path(stack.enter_context(folder)).resolve(), secrets.token_hex()
            arguments = [str(listener.getsockname()[1]), str(scratch)]
            self._process = process = self._python(fresh.__name__, arguments, token=token)
            stack.callback(process.wait)
            stack.callback(process.kill)
            self._output = server.Output(process.stdout.fileno())  # type: ignore[union-attr]
            self._reader = threading.Thread(target=_keep, args=[process, self._output], daemon=True)
            self._reader.start()
            connection, pid = self._accept(listener, token, stack)
            self._control, _ = self._accept(listener, token, stack)
            self._resources = stack.pop_all()
        return Started(connection, pid, scratch)

    def _accept(
        self, listener: socket.socket, token: str, stack: ExitStack
    ) -> tuple[socket.socket, int]:
        """A connection and its process's id. In a venv on Windows, we have started its parent."""
        deadline = time.monotonic() + SET_UP_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            report_progress()
            if select.select([listener], [], [], 0.1)[0]:
                connection = stack.enter_context(listener.accept()[0])
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.settimeout(10)
                with suppress(OSError), connection.makefile("rb") as lines:
                    given, _, pid = lines.readline(100).partition(b" ")
                    if secrets.compare_digest(given, token.encode()):
                        return connection, int(pid)
        raise EOFError(str(self._output).strip().rpartition("\n")[2])

    def _stop(self, started: Started, locate: bool) -> ExitReport:
        with self._resources:
            descendants = []
            with suppress(psutil.Error):
                descendants = psutil.Process(self._process.pid).children(recursive=True)
            if locate:
                self._control.close()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)
            self._process.kill()
            server.kill_all(descendants)
            self._reader.join(1)  # an orphan may hold the pipe open
            return ExitReport.of(self._process.wait(), self._output, started.scratch)


def _keep(process: "subprocess.Popen[bytes]", output: server.Output) -> None:
    with process.stdout or ExitStack():
        while output.read():
            pass


def new_launcher(warm_up: Callable[[], None]) -> Launcher:
    """The quickest launcher that this system has."""
    return ForkServer(warm_up) if os.name == "posix" else FreshPython(warm_up)
