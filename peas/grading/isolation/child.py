"""The inside of a student's process: it sets its limits, loads the program and runs it."""

import builtins
import errno
import faulthandler
import functools
import importlib
import os
import re
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

import psutil
from numba.core import event

from gridcore.errors import InputError, PeasError
from peas.common import plugins
from peas.common.failures import UserCodeError, describe
from peas.grading import sources
from peas.grading.flags import watch_for_flags
from peas.grading.isolation import own_clock
from peas.grading.isolation.connection import Connection, Entry, Run
from peas.grading.sources import Program
from peas.worlds.seeding import seed_generators

if sys.platform != "win32":
    import resource

MAX_FILE_BYTES = 100 * 2**20  # of each file that a program writes
NO_FAULT = "this is no fault of the program's, and a rerun marks it again"
STACK = "stack"  # the file of the scratch folder to which `faulthandler` writes
COPY = "submission"  # the folder of the scratch folder that holds the student's files


@dataclass(frozen=True)
class StudentJob:
    """All that a student's process is told."""

    program: Program
    entry: str
    memory_limit: int  # in MB
    seed: int  # for the program's own random choices; the world has another
    prepare: Callable[[Connection], Run]  # called before the clock starts
    secret: bool = False  # whether to leave out an error's message, which could show the map


class _NoEntry(InputError):
    """The program was imported, but a teacher must find what is to be marked in it."""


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


def main(grader: socket.socket, scratch: Path) -> None:
    """Do one job, and then wait to be ended."""
    connection, pid = Connection(grader), os.getpid()
    job: StudentJob = connection.receive()
    connection.explain = functools.partial(_explain, job, scratch)
    try:
        run = _set_up(job, connection, scratch)
        connection.ask("loading")
        entry = _import_entry(job, scratch / COPY)
        connection.ask("running")
        result = "answer", run(entry)
    except BaseException as error:
        result = "error", (*connection.explain(error), False)
    with suppress(Exception):  # the program may have closed or replaced it
        sys.stdout.flush()
    if os.getpid() == pid:  # and not a copy that the program has forked
        connection.ask(*result)


def _set_up(job: StudentJob, connection: Connection, scratch: Path) -> Run:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # it comes from outside, and is no error
    faulthandler.enable(stack := os.open(scratch / STACK, os.O_WRONLY | os.O_CREAT | os.O_APPEND))
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, stack, chain=True)
    main_file = _copy_submission(job.program, scratch)
    run = job.prepare(connection)
    # `plugins` sees to an `agents.py` beside a Python file.
    patterns = ["agents/*.py", "agents.py"] if main_file.suffix == ".ipynb" else ["agents/*.py"]
    if any(any(main_file.parent.glob(pattern)) for pattern in patterns):
        _OwnAgents(main_file.parent).install()
    seed_generators(job.seed)
    event.register("numba:compiler_lock", _Compiling(connection))
    report_once = functools.cache(functools.partial(connection.send, "flag"))
    stand_ins = own_clock.stand_ins(scratch) | {"google.colab": MagicMock()}  # it does nothing
    watch_for_flags(str(scratch), job.program.module_names(), report_once, stand_ins)
    _set_limits(job.memory_limit)
    return run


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


def _import_entry(job: StudentJob, root: Path) -> Entry:
    """The student's class. `root` is the folder of the whole submission."""
    main_file = root / job.program.main
    if main_file.suffix == ".ipynb":
        module = _run_notebook(main_file, job.entry)
    elif sources.has_relative_import(main_file.read_bytes()):  # it works only within a package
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
        raise _NoEntry(f"{main_file.name} has no class {job.entry}{hint}")
    return entry


def _run_notebook(path: Path, entry: str) -> ModuleType:
    """Run each cell, going on after one that fails, as its author could have."""
    sys.modules["_notebook"] = module = ModuleType("_notebook")
    module.__file__ = str(path)
    errors: list[tuple[bool, BaseException]] = []
    last_attempt: BaseException | None = None  # why the latest definition of the entry failed
    padding = ""  # so that a cell's lines have their numbers in the file
    for cell in re.split(f"(?m)^{re.escape(sources.CELL)}$", path.read_text("utf-8")):
        before = getattr(module, entry, None)
        try:
            exec(compile(padding + cell, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            if _is_disk_full(error):
                raise
            print(f"A cell was skipped: {describe(error)}")
            errors.append((re.search(rf"\b{re.escape(entry)}\b", cell) is not None, error))
            last_attempt = error if sources.defines(cell.encode(), entry) else last_attempt
        if getattr(module, entry, None) is not before:
            last_attempt = None
        padding += "\n" * cell.count("\n")
    if errors and not hasattr(module, entry):
        raise max(errors, key=lambda one: one[0])[1]
    if last_attempt:  # the definition that stands may be the starter's, or the real work
        raise _NoEntry(f"the last cell that defines {entry} fails: {describe(last_attempt)}")
    return module


def _set_limits(megabytes: int) -> None:
    """Allow that much memory beyond what is in use. Except on Linux, only the grader checks it."""
    if sys.platform == "win32":
        return
    limits = {resource.RLIMIT_FSIZE: MAX_FILE_BYTES, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":
        limits[resource.RLIMIT_DATA] = psutil.Process().memory_info().data + megabytes * 2**20
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (wanted if hard < 0 else min(wanted, hard), hard))


def _is_disk_full(error: BaseException | None) -> bool:
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def _explain(job: StudentJob, scratch: Path, error: BaseException) -> tuple[str, str, str]:
    """A status, one line with the student's file and line, and the traceback through the files."""
    while isinstance(error, UserCodeError) and error.__cause__:
        error = error.__cause__
    if sys.platform == "linux" and isinstance(error, MemoryError):  # explaining takes memory too
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))  # the grader's own check remains
    if _is_disk_full(error):
        return "review", f"the disk was full; {NO_FAULT}", ""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(str(scratch))]
    words, ending = describe(error), traceback.format_exception_only(error)
    is_ours = isinstance(error, PeasError) and not (own and own[-1] is frames[-1])
    if job.secret and not is_ours:
        place = f" ({own[-1].filename}, line {own[-1].lineno}, in {own[-1].name})" if own else ""
        kind = next(one for one in type(error).__mro__ if one in vars(builtins).values())
        words, ending = kind.__name__ + place, [kind.__name__]
    if isinstance(error, MemoryError):
        words += f"; the limit is {job.memory_limit} MB"
    elif isinstance(error, EOFError):
        words += "; nobody is there to answer input()"
    whole = [*traceback.format_list(own), *ending] if own or isinstance(error, SyntaxError) else []
    return "review" if isinstance(error, _NoEntry) else "error", words, "".join(whole)[-5000:]
