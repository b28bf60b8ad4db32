"""The inside of a student's process: it sets its limits, loads the program and runs it."""

import faulthandler
import functools
import importlib
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import numpy as np
import psutil
from numba.core import event

from gridcore.errors import InputError
from peas.common import plugins
from peas.common.failures import UserCodeError, describe
from peas.grading import sources
from peas.grading.flags import watch_for_flags
from peas.grading.isolation.connection import Connection, Entry, Run
from peas.grading.submissions import Program

MAX_FILE_BYTES = 100 * 2**20  # of each file that a program writes
STACK_SIGNAL = signal.SIGUSR1
COPY = "submission"  # the folder of the scratch folder that holds the student's files


@dataclass(frozen=True)
class StudentJob:
    """All that a student's process is told."""

    program: Program
    entry: str
    memory_limit: int  # in MB
    seed: int  # for the program's own random choices; the world has another
    prepare: Callable[[Connection], Run]  # called before the clock starts


class _Compiling(event.Listener):
    """Tells the grader when numba compiles, which is not charged to the student."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._depth = connection, 0

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._connection.send("compiling", True)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._connection.send("compiling", False)


class _OwnAgents:
    """Makes `import agents` find a student's package of that name, in place of ours."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)

    def install(self) -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] == "agents"]:
            del sys.modules[name]
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folder]) if name == "agents" else None


def main(descriptor: int, output: int, stack: int, scratch: Path) -> None:
    """Do one job, and then wait to be ended. `output` and `stack` are open files."""
    os.setsid()
    os.dup2(output, 1)
    os.dup2(output, 2)
    faulthandler.enable(stack)
    faulthandler.register(STACK_SIGNAL, stack, chain=True)
    connection, pid = Connection(descriptor), os.getpid()
    job: StudentJob = connection.receive()
    main_file = _copy_submission(job.program, scratch)
    run = job.prepare(connection)
    if any(main_file.parent.glob("agents/*.py")):  # `plugins` sees to a file of that name
        _OwnAgents(main_file.parent).install()
    random.seed(job.seed)
    np.random.seed(job.seed ^ 1)  # noqa: NPY002 - students use the global generator
    event.register("numba:compiler_lock", _Compiling(connection))
    report_once = functools.cache(functools.partial(connection.send, "flag"))
    watch_for_flags(str(scratch), job.program.module_names(), report_once)
    usual_memory = _set_limits(job.memory_limit)
    try:
        connection.ask("loading")
        entry = _import_entry(job, main_file, scratch / COPY)
        connection.ask("running")
        result = "answer", run(entry)
    except BaseException as error:
        resource.setrlimit(resource.RLIMIT_DATA, usual_memory)
        result = "error", _explain(error, scratch, job.memory_limit)
    with suppress(Exception):  # the program may have closed or replaced it
        sys.stdout.flush()
    if os.getpid() == pid:  # and not a copy that the program has forked
        connection.ask(*result)


def _copy_submission(program: Program, scratch: Path) -> Path:
    """Copy the files, and make things look as if the main one had been run from its folder."""
    for name, content in program.files.items():
        (scratch / COPY / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / COPY / name).write_bytes(content)
    main_file = scratch / COPY / program.main
    os.chdir(main_file.parent)
    sys.argv = [main_file.name]
    sys.path += [str(main_file.parent), str(scratch / COPY)]  # last, so that they hide no library
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    return main_file


def _import_entry(job: StudentJob, main_file: Path, root: Path) -> Entry:
    """The student's class. `root` is the folder of the whole submission."""
    if sources.has_relative_import(main_file.read_bytes()):  # it works only within a package
        sys.modules["_submission"] = package = ModuleType("_submission")
        package.__path__ = [str(root)]
        parts = main_file.relative_to(root).with_suffix("").parts
        module = importlib.import_module(".".join([package.__name__, *parts]))
    else:
        module = plugins.import_unrecorded(main_file.name)
    entry: Entry | None = getattr(module, job.entry, None)
    if entry is None or not (callable(entry) or hasattr(entry, "act")):
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        own = [one.__name__ for one in classes if one.__module__ == module.__name__]
        hint = f"; it defines {', '.join(own)}" if own else ""
        raise InputError(f"{main_file.name} has no class {job.entry}{hint}")
    return entry


def _set_limits(megabytes: int) -> tuple[int, int]:
    """Allow that much memory beyond what is in use. Returns the limit on memory as it was."""
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    limits = {resource.RLIMIT_FSIZE: MAX_FILE_BYTES, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":  # elsewhere it has no effect, and the grader's own check serves
        limits[resource.RLIMIT_DATA] = psutil.Process().memory_info().data + megabytes * 2**20
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (wanted if hard < 0 else min(wanted, hard), hard))
    return usual


def _explain(error: BaseException, scratch: Path, megabytes: int) -> tuple[str, str]:
    """One line with the student's file and line, and the traceback through the student's files."""
    error = error.__cause__ or error if isinstance(error, UserCodeError) else error
    words = describe(error)
    if isinstance(error, MemoryError):
        words += f"; the limit is {megabytes} MB"
    elif isinstance(error, EOFError):
        words += "; nobody is there to answer input()"
    frames = traceback.extract_tb(error.__traceback__)
    own = traceback.format_list([f for f in frames if f.filename.startswith(str(scratch))])
    whole = (
        "".join([*own, *traceback.format_exception_only(error)])
        if own or isinstance(error, SyntaxError)
        else ""
    )
    return words, whole[-5000:]
