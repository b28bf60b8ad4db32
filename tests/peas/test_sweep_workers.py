import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from studies import AGENTS, COMMAND, SMALL, SWEEP, scores, stored, table, without_processes, write

from peas.common import serving
from peas.common.worker import CallFailed, Worker
from peas.sweeps import engine
from peas.sweeps.jobs import Job, Series
from peas.sweeps.work import ScoreAgent
from peas.worlds import World

pytestmark = pytest.mark.usefixtures("rough_charts")


@pytest.fixture(autouse=True)
def study(folder):
    write(mine_py=AGENTS, study_toml=SMALL)
    return Path("study.toml")


UNRULY = """
import os, re, signal, sys, time

os.write(1, b"noise at import")

def noisy(observation):
    print("noise"), os.write(1, b"noise"), sys.stdin.read()
    return 0

def exits(observation):
    sys.exit(0)

def vanishes(observation):
    os._exit(0)

def crashes(observation):
    signal.raise_signal(signal.SIGSEGV)

def hangs(observation):
    re.match("(a+)+$", "a" * 99 + "b")  # compiled code that holds the interpreter's lock

def sleeps(observation):
    open("asleep", "w").close()
    time.sleep(1000)

class Stillborn:
    def __init__(self):
        os._exit(3)
"""


def unruly_study(*names, more=""):
    agents = json.dumps([f"unruly.py:{name}" for name in names] + ["random"])
    write(
        unruly_py=UNRULY,
        study_toml=f'envs = ["Vacuum2D-v0"]\nepisodes = 2\nagents = {agents}\n{more}',
    )


def test_a_job_that_exits_crashes_or_prints_costs_only_itself(peas, capfd):
    unruly_study("exits", "vanishes", "crashes", "Stillborn", "noisy")
    done, of_workers = peas(f"{SWEEP} --jobs 2 --json", status=1), capfd.readouterr()
    assert done.json["failed"] == 4 and of_workers.out == ""
    assert "noise" in of_workers.err and "Traceback" not in done.err + of_workers.err
    crash = "status 3" if sys.platform == "win32" else "signal 11"
    causes = ["sys.exit(0)", "status 0", crash, "status 3"]
    errors = [row["error"] for row in table()]
    assert all(map(str.__contains__, errors, causes)) and errors[4:] == ["", ""]


def test_a_time_limit_ends_a_hang_in_compiled_code(peas):
    unruly_study("hangs", more="time_limit = 2")
    peas(f"{SWEEP} --jobs 1", status=1)
    assert [row["error"] for row in table()] == ["timed out: it ran over its time_limit of 2 s", ""]


def test_without_a_time_limit_a_stalled_job_is_announced_and_ended(monkeypatch, capsys):
    unruly_study("sleeps")
    job = Job(Series(World.of("Vacuum2D-v0"), ScoreAgent("unruly.py:sleeps", 2, False)), seed=0)
    monkeypatch.setattr(engine, "REMINDER_SECONDS", 0.5)
    monkeypatch.setattr(serving, "STALL_LIMIT", 3)
    notes = []
    ((_, result),) = engine.local_results([job], [Worker()], notes.append)
    assert "no progress" in result.row["error"] and "unruly.py:sleeps" in notes[0]


@pytest.mark.usefixtures("posix")
def test_ctrl_c_gives_one_line_and_leaves_no_process():
    unruly_study("sleeps")
    with psutil.Popen([*COMMAND, "--jobs", "2"], stderr=subprocess.PIPE, text=True) as sweep:
        while not Path("asleep").exists():
            assert sweep.poll() is None
            time.sleep(0.02)
        family = sweep.children(recursive=True)
        assert not any(process.net_connections() for process in (sweep, *family))
        sweep.send_signal(signal.SIGINT)
        error = sweep.stderr.read()
    assert sweep.returncode == 130 and "interrupted" in error and "Traceback" not in error
    assert not any(process.is_running() for process in family)


@pytest.mark.usefixtures("posix")
def test_killed_twice_and_with_a_worker_killed_the_scores_are_the_same(peas, study):
    study.write_text(SMALL.replace("random", "mine:Deadly").replace("= 3", "= 20"))
    with without_processes():
        peas("sweep study.toml --out calm --jobs 1")
    for jobs, enough in (("1", 3), ("2", 22)):
        with subprocess.Popen([*COMMAND, "--jobs", jobs]) as sweep:
            while stored() < enough and sweep.poll() is None:
                time.sleep(0.01)
            sweep.send_signal(signal.SIGSTOP)
            try:
                with without_processes():
                    assert "another peas command" in peas(SWEEP, status=2).err
            finally:
                sweep.kill()
        assert stored() < 40
    Path("armed").touch()
    peas(f"{SWEEP} --jobs 2")
    assert not Path("armed").exists() and scores() == scores("calm")


def test_a_worker_reports_what_a_call_took_and_what_it_raised():
    def work():
        block, until = b"x" * 50_000_000, time.process_time() + 0.05
        while time.process_time() < until:
            pass
        time.sleep(0.2)
        return len(block)

    with closing(Worker(benchmark=True)) as worker:
        assert worker.call(work) == 50_000_000
        assert 40e6 < worker.peak_bytes < 70e6 and worker.cpu_seconds >= 0.05
        with pytest.raises(CallFailed, match="ZeroDivisionError"):
            worker.call(lambda: 1 // 0)
