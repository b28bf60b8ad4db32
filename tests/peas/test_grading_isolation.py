"""A student's process: whose fault a failure is, what time is charged, and both launchers."""

import functools
import os
import sys
import textwrap
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from peas.common.fingerprint import Inputs, recording
from peas.grading.isolation import clock
from peas.grading.isolation.child import NO_FAULT, StudentJob
from peas.grading.isolation.launcher import FreshPython, new_launcher
from peas.grading.isolation.student import Failure
from peas.grading.sources import CELL, Program

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs the states of threads")
IMPORTS = "import datetime, errno, multiprocessing, os, signal, threading, time, timeit"


class Source:
    """Pickled, it becomes the value of an expression, so that no process imports this file."""

    def __init__(self, expression):
        self.expression = expression

    def __reduce__(self):
        return eval, (self.expression, {})


CALL = Source("lambda connection: lambda entry: entry()")


@pytest.fixture(scope="module")
def launcher():
    with closing(new_launcher(os.getcwd)) as running:
        yield running


def run_files(launcher, files, limit=5, prepare=CALL, secret=False):
    program = Program({name: text.encode() for name, text in files.items()}, next(iter(files)))
    result = SimpleNamespace(status="ok", words="", traceback="")
    try:
        with launcher.running(StudentJob(program, "f", 256, 0, prepare, secret)) as student:
            student.load(limit)
            result.answer = student.expect("answer")
    except Failure as failure:
        result = failure
    result.seconds, result.output = student.seconds, student.output
    return result


def run_body(launcher, body, **options):
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return run_files(launcher, {"é.py": f"{IMPORTS}\ndef f():\n{body}"}, **options)


@pytest.fixture
def run(launcher):
    return functools.partial(run_body, launcher)


@pytest.mark.parametrize(
    "body",
    [
        *(f"os.kill(os.getpid(), signal.SIG{name})" for name in ["KILL", "TERM", "INT"]),
        "raise ValueError from OSError(errno.ENOSPC, 'No space left on device')",
        "try: raise OSError(errno.EDQUOT, 'Quota')\nexcept OSError: 1 / 0",
    ],
)
def test_what_the_machine_does_to_a_program_is_left_for_review(run, posix, body):
    result = run(body)
    assert result.status == "review" and NO_FAULT in result.words


def test_a_failure_to_set_up_is_left_for_review(launcher, run):
    clash = run_files(launcher, {"a.py": "", "a.py/b.py": ""})
    assert clash.status == "review" and NO_FAULT in clash.words
    assert run("pass", prepare=Source("__import__('os').abort")).status == "review"
    assert run("os.abort()").status == "error"


def test_a_fork_server_that_is_killed_is_started_again(run, posix):
    assert run("os.kill(os.getppid(), signal.SIGKILL)").status == "review"
    assert run("return os.environ['PEAS_GRADING']").answer == "1"


@on_linux
def test_a_stopped_process_is_not_charged(run, monkeypatch):
    monkeypatch.setattr(clock.Clock, "is_stuck", lambda self: self._waited > 2 * self.limit)
    assert run("os.kill(os.getpid(), signal.SIGSTOP)", limit=0.2).status == "review"


@on_linux
@pytest.mark.parametrize(
    "start", ["threading.Thread", "multiprocessing.get_context('fork').Process"]
)
def test_work_is_charged_wherever_it_is_done(run, start):
    result = run(
        f"""
        def work():
            while time.thread_time() < 0.1: pass
        began = time.time()
        (worker := {start}(target=work)).start()
        worker.join()
        time.sleep(0.05)
        return time.time() - began
        """
    )
    assert result.seconds > 0.09 and result.answer == pytest.approx(result.seconds, abs=0.06)


@on_linux
def test_the_clocks_of_a_program_stand_still_while_it_is_not_charged(run):
    result = run(
        """
        import pickle, subprocess, sys
        def read():
            now = datetime.datetime.now()
            assert isinstance(pickle.loads(pickle.dumps(now)), datetime.datetime)
            own = [time.time(), time.monotonic_ns() / 1e9, timeit.default_timer(), now.timestamp()]
            return [sys.modules["time"].time(), *own]
        before = read()
        subprocess.run("kill -STOP $PPID; sleep 0.4; kill -CONT $PPID", shell=True)
        return [b - a for a, b in zip(before, read())]
        """
    )
    real, *own = result.answer
    assert all(0 <= seconds < real - 0.25 for seconds in own)


def test_a_secret_job_tells_where_an_error_is_but_not_what_it_says(run):
    body = "raise ValueError('S' + '.G')"
    assert "S.G" in run(body).words
    hidden = run(body, secret=True)
    assert hidden.words == "ValueError (é.py, line 3, in f)"
    assert "line 3" in hidden.traceback and "S.G" not in hidden.traceback


def test_a_program_goes_on_after_an_error_that_is_reported(launcher):
    prepare = Source("lambda connection: lambda entry: [connection.report(KeyError(1)), entry()]")
    job = StudentJob(Program({"a.py": b"def f(): 1 / 0"}, "a.py"), "f", 256, 0, prepare)
    with launcher.running(job) as student:
        student.load(5)
        for words, is_alive in [("KeyError", True), ("ZeroDivisionError", False)]:
            with pytest.raises(Failure) as caught:
                student.expect("answer")
            assert words in caught.value.words and caught.value.is_alive == is_alive


@pytest.mark.parametrize(
    ("cells", "status", "words"),
    [
        (["x = 1", "1 / 0", "(", "def f(): assert x and __name__ != '__main__'"], "ok", ""),
        (["1 / 0", "def f():\n    [][0]"], "error", "(n.ipynb, line 4, in f)"),
        (["1 / 0", "def f(:"], "error", "SyntaxError"),
        (["1 / 0", "[][0]"], "error", "ZeroDivisionError: division by zero (n.ipynb, line 1"),
        (["def f(): pass", "def f(:"], "review", "the last cell that defines f fails: SyntaxError"),
        (["def f(:", "def f():\n    [][0]\nint(None)"], "error", "IndexError"),
        (["class G: pass"], "review", "n.ipynb has no class f; it defines G"),
    ],
)
def test_a_notebook_is_run_cell_by_cell(launcher, cells, status, words):
    result = run_files(launcher, {"n.ipynb": f"\n{CELL}\n".join(cells)})
    assert result.status == status and words in result.words
    assert ("ZeroDivisionError" in result.output) == ("1 / 0" in cells)


def test_a_fresh_python_is_timed_located_and_cleared_up():
    body = """
        import subprocess, sys
        other = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
        print(os.getpid(), other.pid, os.getcwd(), sep="\\n")
        time.sleep(60)
    """
    with closing(FreshPython(os.getcwd)) as fresh, recording(Inputs()) as inputs:
        result = run_body(fresh, body, limit=0.5)
    assert result.words == "it ran over the limit of 0.5 s (é.py, line 6, in f)"
    assert not inputs.listings and not inputs.databases
    *pids, scratch = result.output.splitlines()
    assert not os.path.exists(scratch)
    for process in psutil.process_iter(["status"]):
        assert str(process.pid) not in pids or process.info["status"] == psutil.STATUS_ZOMBIE
