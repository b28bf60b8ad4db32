"""The time that is charged to a student, which a busy machine does not add to."""

from contextlib import suppress
from pathlib import Path

import psutil

from peas.grading.isolation import own_clock

PATIENCE = 10  # times the limit: how long the grader waits in all, whatever the clock says
COMPILING_SECONDS = 300.0  # the most that is allowed for numba's compiler


class Clock:
    """The CPU time of a process and its descendants, and the time in which all of them sleep.

    Waiting for a free core or for the grader is not charged. Except on Linux, sleep cannot be told
    from waiting for a core, so there the time for which the grader waits is charged instead.
    """

    def __init__(self, process: psutil.Process, limit: float) -> None:
        self._process = process
        self._descendants: list[psutil.Process] = []
        self._remainder = memoryview(bytearray(8)).cast("d")
        self._asleep = self._their_cpu = self._waited = self._compiled = 0.0
        self.restart(limit)

    def share(self, scratch: Path) -> None:
        """From now on, keep the program's own clocks in step with this one."""
        if own_clock.IS_KEPT:
            self._remainder = own_clock.remainder_in(scratch)
            (scratch / own_clock.FILE).unlink()  # if it were cut short, the grader would crash

    def restart(self, limit: float) -> None:
        self.limit, self._waited = limit, 0.0
        self._zero = self._total()
        self._stopped_at: float | None = None

    def seconds(self) -> float:
        return self._total() - self._zero if self._stopped_at is None else self._stopped_at

    def _total(self) -> float:
        if not own_clock.IS_KEPT:
            return self._waited
        own = self._process.cpu_times()
        theirs = own.children_user + own.children_system  # of those that have ended
        for descendant in self._descendants:
            with suppress(psutil.Error):
                theirs += sum(descendant.cpu_times()[:4])
        self._their_cpu = max(self._their_cpu, theirs)
        self._remainder[0] = remainder = self._their_cpu + self._asleep
        return own.user + own.system + remainder

    def is_stuck(self) -> bool:
        return self._waited > PATIENCE * self.limit + 1 or self._compiled > COMPILING_SECONDS

    def is_asleep(self) -> bool:
        """Whether every thread of the process and of its descendants sleeps of its own accord."""
        if not (own_clock.IS_KEPT and _sleeps(self._process)):
            return False
        self._descendants = self._process.children(recursive=True)
        return all(map(_sleeps, [*self._descendants, self._process]))

    def waited(self, seconds: float, asleep: bool = False) -> None:
        """The grader waited so long for the process, and then heard from it or looked at it."""
        if self._stopped_at is not None:
            self._compiled += seconds
        else:
            self._waited += seconds
            self._asleep += seconds * asleep

    def set_compiling(self, compiling: bool) -> None:
        """The clock stands still while numba compiles."""
        seconds = self.seconds()
        self._zero, self._stopped_at = self._total() - seconds, seconds if compiling else None


def _sleeps(process: psutil.Process) -> bool:
    try:
        states = (psutil.Process(thread.id).status() for thread in process.threads())
        return all(state in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE) for state in states)
    except psutil.Error as error:  # a thread that has just ended was not asleep
        return isinstance(error, psutil.ZombieProcess)
