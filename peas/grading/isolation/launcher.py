"""Starting the fork server, and asking it for students' processes."""

import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from gridcore.errors import PeasError
from peas.grading.isolation import server
from peas.grading.isolation.child import StudentJob
from peas.grading.isolation.student import Failure, Student

_PROGRAM = f"""
import pkgutil, sys
sys.path[:] = sys.argv[3:]
from {server.__name__} import serve
serve(int(sys.argv[1]), pkgutil.resolve_name(sys.argv[2]))
"""
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    **dict(PYTHONHASHSEED="0", PYTHONUTF8="1", PYTHONIOENCODING="utf-8:backslashreplace"),
    **dict(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy", MPLBACKEND="agg"),
    **dict(DISPLAY="", WAYLAND_DISPLAY="", PYGAME_HIDE_SUPPORT_PROMPT="1", PYTHONUNBUFFERED=""),
    **dict(PEAS_ALWAYS_COMPILE="1", PEAS_QUIET_COMPILE="1"),
}


class ForkServer:
    """Starts each student's process in milliseconds, from one that has done the imports.

    `warm_up` is a function of a module, which the server imports and calls before all else.
    """

    def __init__(self, warm_up: Callable[[], None]) -> None:
        self._warm_up = f"{warm_up.__module__}:{warm_up.__name__}"
        self._launch()

    def _launch(self) -> None:
        self._control, theirs = socket.socketpair()
        self._replies = self._control.makefile("rb")
        # The current folder may be the class's, whose files no other student may import.
        paths = [path for path in map(os.path.abspath, sys.path) if path != os.getcwd()]
        arguments = [str(theirs.fileno()), self._warm_up, str(Path(__file__).parents[3]), *paths]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,  # after Ctrl-C it must live to clear up
            )

    def close(self) -> None:
        self._replies.close()
        self._control.close()
        self._process.wait()

    @contextmanager
    def running(self, job: StudentJob) -> Iterator[Student]:
        """A new process for the job. Afterwards it is gone, with all that it has started.

        Raises `PeasError` if the server cannot start one, which is no fault of the student's.
        """
        connection, theirs = socket.socketpair()
        with connection:
            try:
                with theirs:
                    socket.send_fds(self._control, [server.START], [theirs.fileno()])
                pid, scratch = pickle.load(self._replies)
            except (EOFError, ConnectionError) as error:
                raise PeasError("the process that starts students' programs has ended") from error
            student, failure = Student(connection, pid, scratch, job), None
            try:
                yield student
            except Failure as caught:
                failure = caught
                raise
            except psutil.NoSuchProcess:  # the server, which keeps it from vanishing, has gone
                raise (failure := Failure("error")) from None
            finally:
                is_late = failure is not None and failure.status == "timeout"
                report = self._stop(server.LOCATE if is_late else server.STOP, pid, scratch)
                student.note_exit(report, failure)

    def _stop(self, order: bytes, pid: int, scratch: Path) -> server.ExitReport:
        try:
            self._control.sendall(order)
            report: server.ExitReport = pickle.load(self._replies)
        except (EOFError, ConnectionError):  # the program has killed its parent
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            shutil.rmtree(scratch, ignore_errors=True)
            self.close()
            self._launch()
            return server.ExitReport(-signal.SIGKILL, "", "")
        return report
