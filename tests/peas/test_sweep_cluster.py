import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from studies import AGENTS, SMALL, SWEEP, edit, scores, table, without_processes, write

import peas as package
from gridcore.errors import InputError

pytestmark = pytest.mark.usefixtures("rough_charts")


@pytest.fixture(autouse=True)
def study(folder):
    write(mine_py=AGENTS, study_toml=SMALL)
    return Path("study.toml")


@contextmanager
def cluster(folder, *workers):
    """A scheduler, and a worker for each string of options. All of them run in `folder`."""
    card = folder / "scheduler.json"
    shared = (
        f"--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard --scheduler-file {card}"
    )
    lines = ["scheduler --port 0", *(f"worker --nthreads 1 {options}" for options in workers)]
    processes = [
        psutil.Popen([sys.executable, "-m", "dask", *f"{line} {shared}".split()], cwd=folder)
        for line in lines
    ]
    try:
        while not (card.exists() and card.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        yield json.loads(card.read_text())["address"]
    finally:
        for process in processes:
            for member in [process, *process.children(recursive=True)]:
                member.kill()
            process.wait()


def test_a_separate_cluster_needs_no_shared_disk(peas, study, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("cluster")
    write(
        room_txt="...\n.#.\n", own_py="from helper import act", helper_py="def act(seen): return 0"
    )
    study.write_text(
        SMALL.replace("random", "own.py:act")
        + 'maps = ["room.txt"]\ntrain = [{algo = "sarsa", steps = 9000}]'
    )
    with without_processes():
        peas("sweep study.toml --out calm --jobs 1")
    with cluster(elsewhere, "--no-nanny") as address, without_processes():
        peas(f"{SWEEP} --scheduler {address}")
    assert scores() == scores("calm") and len(list(Path("out/runs").iterdir())) == 3
    edit("helper.py", "0", "0 + 1")
    with without_processes():
        assert "helper.py has changed" in peas(SWEEP, status=2).err


def test_jobs_that_kill_dasks_workers_get_no_healthy_job_blamed(peas, monkeypatch, folder):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    write(killer_py="import os, time\ndef act(seen):\n    os.kill(os.getppid(), 9), time.sleep(9)")
    write(healthy_py="def act(seen): return 0")
    edit("study.toml", '"random", "model-based"', '"killer.py:act", "healthy.py:act"')
    edit("study.toml", "seeds = 3", "seeds = 2")
    with cluster(folder, "--nanny") as address:
        peas(f"{SWEEP} --scheduler {address}", status=1)
    assert [bool(row["error"]) for row in table()] == [True, False] * 2


@without_processes()
def test_a_cluster_without_workers_says_so_and_gives_up(folder, capsys):
    with cluster(folder) as address, pytest.raises(InputError, match="no workers for 1 s"):
        package.sweep("study.toml", "out", scheduler=address, wait=1)
    assert "has no workers" in capsys.readouterr().err


@without_processes()
def test_a_cluster_without_the_package_gives_one_line(peas, monkeypatch, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("cluster")
    (elsewhere / "peas.py").write_text("raise ModuleNotFoundError(\"No module named 'peas'\")")
    with cluster(elsewhere) as address:
        assert "needs peas-gym" in peas(f"{SWEEP} --scheduler {address}", status=2).err
