"""What the tests of sweeps share: a small study, some agents, and readers of the results."""

import csv
import sqlite3
import sys
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from unittest import mock

import pytest

from peas.common.worker import Worker
from peas.sweeps import jobs

SMALL = 'envs = ["Vacuum2D-v0"]\nagents = ["random", "model-based"]\nseeds = 3\nepisodes = 4\n'
SWEEP = "sweep study.toml --out out"
COMMAND = [sys.executable, "-m", "peas", *SWEEP.split()]
AGENTS = """
import os, pathlib, time
from agents import RandomAgent

class Slow(RandomAgent):
    def reset(self, seed=None):
        time.sleep(0.03)
        super().reset(seed)

class Deadly(Slow):
    def act(self, observation):
        if pathlib.Path("armed").exists():
            pathlib.Path("armed").unlink()
            os.kill(os.getpid(), 9)
        return super().act(observation)

class Faulty(RandomAgent):
    def act(self, observation):
        if not pathlib.Path("mended").exists():
            raise RuntimeError("=cmd|oops")
        return 0
"""


@pytest.fixture(autouse=True)
def workers(request):
    """Calls run in this process, since starting one is slow, unless a test asks for `processes`."""
    with nullcontext() if "processes" in request.fixturenames else without_processes():
        yield


def without_processes():
    def call(worker, function, time_limit=None, owner=None):
        if owner != worker.owner:
            jobs._inputs_so_far.cache_clear()  # as a new process would begin
        worker.owner = owner
        return function()

    return mock.patch.object(Worker, "call", call)


@pytest.fixture
def processes():
    """Asking for this gives a test real worker processes."""


def write(**files):
    """`write(mine_py="...")` writes mine.py."""
    for name, text in files.items():
        path = Path(".".join(name.replace("__", "/").rsplit("_", 1)))
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")


def edit(name, old, new):
    assert old in Path(name).read_text("utf-8")
    Path(name).write_text(Path(name).read_text("utf-8").replace(old, new), "utf-8", newline="\n")


def counts(peas, line=SWEEP):
    outcome = peas(f"{line} --jobs 1 --json").json
    return outcome["kept"], outcome["ran"]


def query(sql, *values, folder="out"):
    with closing(sqlite3.connect(f"{folder}/results.sqlite")) as database, database:
        return database.execute(sql, values).fetchall()


def table(folder="out", name="results.csv"):
    return list(csv.DictReader(Path(folder, name).read_text("utf-8").splitlines()))


def scores(folder="out"):
    return [(row["agent"], row["seed"], row["mean"], row["error"]) for row in table(folder)]


def stored():
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:out/results.sqlite?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM results WHERE row LIKE '%\"mean\"%'").fetchone()[0]
    return 0
