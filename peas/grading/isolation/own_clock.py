"""The clocks that a student's modules see on Linux. They show the time that is charged.

That is the process's CPU time, and a remainder that the grader keeps up to date in shared memory.
"""

import ctypes
import datetime
import mmap
import os
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

IS_KEPT = sys.platform == "linux"  # other systems do not tell whether a thread is asleep
FILE = "clock"  # in the scratch folder


def remainder_in(scratch: Path) -> "memoryview[float]":
    """One number, which the grader and the student's process share."""
    with open(scratch / FILE, "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("d")


def stand_ins(scratch: Path) -> dict[str, ModuleType]:
    """Copies of `time`, `timeit` and `datetime`, by name, that run on the charged time."""
    if not IS_KEPT:
        return {}
    (scratch / FILE).write_bytes(bytes(8))
    remainder, cpu = remainder_in(scratch), ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(os.getpid(), ctypes.byref(cpu))  # its forks read it too

    def charged(real: Callable[[], float]) -> Callable[[], float]:
        zero = real() - time.clock_gettime(cpu.value)
        # A class that stores a clock passes `self`, as it would not to a built-in function.
        return lambda *_: zero + time.clock_gettime(cpu.value) + remainder[0]

    def in_nanoseconds(clock: Callable[[], float]) -> Callable[[], int]:
        return lambda *_: int(clock() * 1e9)

    clocks = {name: charged(getattr(time, name)) for name in ("time", "monotonic", "perf_counter")}
    whole = {f"{name}_ns": in_nanoseconds(clock) for name, clock in clocks.items()}

    class AnyDatetime(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, datetime.datetime)

    def now(tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(clocks["time"](), tz)

    members = {"now": staticmethod(now), "__new__": lambda _, *a, **k: datetime.datetime(*a, **k)}
    return {
        "time": _copy(time, **clocks, **whole),
        "timeit": _copy(timeit, default_timer=clocks["perf_counter"]),
        "datetime": _copy(
            datetime, datetime=AnyDatetime("datetime", (datetime.datetime,), members)
        ),
    }


def _copy(module: ModuleType, **changes: object) -> ModuleType:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module), **changes)
    return copy
