"""What a search may spend: time, backups, and the user's patience."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator

from numba.core import event

PATIENCE = 1.0  # seconds after Ctrl-C, from which another one ends the search without a result


class Budget:
    """A limit on the seconds and on the backups. Ctrl-C uses up both."""

    def __init__(self, seconds: float, backups: float) -> None:
        self._began, self._seconds, self._backups = time.perf_counter(), seconds, backups
        self._compiling = event.TimingListener()
        self.interrupted_at: float | None = None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Inside this, the clock stops for compilation, and Ctrl-C is noted and raises nothing.

        numba turns a `KeyboardInterrupt` into a `SystemError` if it comes as a kernel returns.
        """
        with contextlib.ExitStack() as stack:
            stack.enter_context(event.install_listener("numba:compiler_lock", self._compiling))
            is_main = threading.current_thread() is threading.main_thread()
            if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                stack.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
                signal.signal(signal.SIGINT, self._interrupt)
            yield

    def elapsed(self) -> float:
        compiling = self._compiling.duration if self._compiling.done else 0
        return time.perf_counter() - self._began - compiling

    def share(self, share: float) -> Callable[[], bool]:
        """A test of whether this share of the time that is left now has passed."""
        deadline = share * self._seconds + (1 - share) * self.elapsed()
        return lambda: self.interrupted_at is not None or self.elapsed() > deadline

    def spent_by(self, backups: int) -> str:
        """What has run out after this many backups, or "" if nothing has."""
        if self.interrupted_at is not None:
            return "interrupt"
        if self.elapsed() > self._seconds:
            return "time limit"
        return "backups" if backups >= self._backups else ""

    def _interrupt(self, *_: object) -> None:
        if self.interrupted_at is None:
            self.interrupted_at = time.perf_counter()
        elif time.perf_counter() > self.interrupted_at + PATIENCE:
            raise KeyboardInterrupt
