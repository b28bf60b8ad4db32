import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import (  # noqa: F401 - fixtures
    AGENTS,
    SMALL,
    SWEEP,
    counts,
    edit,
    processes,
    query,
    scores,
    stored,
    table,
    workers,
    write,
)

from peas.sweeps.jobs import Series
from peas.sweeps.work import TrainLearner
from peas.worlds import World

pytestmark = pytest.mark.usefixtures("rough_charts")


@pytest.fixture(autouse=True)
def study(folder):
    write(mine_py=AGENTS, study_toml=SMALL)
    return Path("study.toml")


def test_only_what_is_missing_is_run(peas):
    assert counts(peas) == (0, 6) and counts(peas) == (6, 0)
    edit("study.toml", "seeds = 3", "seeds = 5")
    assert counts(peas) == (6, 4)


READER = """
import pathlib
import early

def act(observation):
    import late
    with open("log.txt", "a") as log:
        log.write("a step")
    return early.ACTION + late.ACTION + int(pathlib.Path("action.txt").read_text())
"""


def test_every_change_by_the_user_is_refused_and_nothing_else_is(peas, folder, monkeypatch):
    write(reader_py=READER, early_py="ACTION = 0", late_py="ACTION = 0", action_txt="0")
    write(
        a_txt="..\n",
        b_txt="...\n",
        c_txt="....\n",
        study_toml="""
        agents = ["random", "reader:act"]
        seeds = 2
        episodes = 2
        envs = [
            { id = "Vacuum2D-v0", set.layout = ["a.txt", "b.txt"] },
            { id = "Vacuum2D-v0", maps = ["c.txt"] },
        ]
    """,
    )
    assert counts(peas) == (0, 8)
    before = table()
    copy = shutil.copytree(folder, folder / "copy")  # the copy's files count, not the originals
    monkeypatch.chdir(copy)
    for name, old, new in [
        ("study.toml", "episodes = 2", "episodes = 3"),
        ("study.toml", "seeds = 2", "seeds = 1"),
        ("b.txt", "...", "..#"),
        ("c.txt", "....", "...#"),
        ("reader.py", "a step", "one step"),
        ("early.py", "= 0", "= 0 + 1"),
        ("late.py", "= 0", "= 0 + 1"),
        ("action.txt", "0", "1"),
    ]:
        edit(name, old, new)
        assert "another study" in peas(SWEEP, status=2).err, name
        edit(name, new, old)
    write(log_txt="", mine_py="unrelated = True")
    assert counts(peas) == (8, 0) and table() == before


LOGGER = """
import sqlite3

log, database = open("log.txt", "a"), sqlite3.connect("log.db", isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS steps (action)")

def act(observation):
    log.write(".")
    database.execute("INSERT INTO steps VALUES (0)")
    return 0
"""


@pytest.mark.usefixtures("processes")
def test_an_agents_logs_are_flushed_and_are_no_change(peas, study):
    write(logger_py=LOGGER)
    study.write_text(SMALL.replace('"random", "model-based"', '"logger:act"') + "set.max_steps = 1")
    assert counts(peas) == (0, 3) and Path("log.txt").read_text() == "." * 3 * 4
    Path("log.db").unlink()
    assert counts(peas) == (3, 0)


def test_a_failed_agent_costs_no_optimum_and_mending_it_no_results(peas):
    write(faulty_py="def act(observation):\n    return 1 // 0")
    edit("study.toml", '"random", "model-based"', '"faulty.py:act", "mine:Slow"')
    error = peas(f"{SWEEP} --jobs 1 --debug", status=1).err
    assert "return 1 // 0" in error
    assert "3 jobs failed" in error and "faulty.py, line 2" in error
    assert [bool(row["error"]) for row in table()] == [True, False] * 3
    assert all(row["optimum"] for row in table())
    edit("faulty.py", "1 // 0", "0")
    assert counts(peas) == (3, 3)


@given(st.permutations([("algo", "sarsa"), ("steps", 9), ("gamma", 0.5)]), st.permutations("abc"))
def test_the_order_of_keys_is_no_change(settings, names):
    def identity(settings, names):
        world = World("Some-v0", {name: dict.fromkeys(names, name) for name in names})
        return Series(world, TrainLearner.of(dict(settings), 5, False)).identity

    assert identity(settings, names) == identity(sorted(settings), "abc")
    assert identity(settings, names) != identity(settings, "ab")


def test_retuned_defaults_run_again_and_the_old_run_is_kept(peas, study):
    study.write_text(
        'envs = ["VacuumTrivial-v0"]\nepisodes = 6\nagents = ["reflex"]\ntrain = ["sarsa"]'
    )
    assert counts(peas) == (0, 2)
    query("UPDATE results SET defaults = 'of an earlier release' WHERE row LIKE '%sarsa%'")
    result = peas(f"{SWEEP} --jobs 1 --json")
    assert (result.json["kept"], result.json["ran"]) == (1, 1) and "default settings" in result.err
    ((old,),) = query("SELECT row FROM set_aside")
    assert json.loads(old)["agent"] == "sarsa" and counts(peas) == (2, 0)


def test_damaged_rows_run_again(peas):
    counts(peas)
    before = scores()
    keys = query("SELECT key FROM results WHERE row LIKE '%\"mean\"%'")
    damage = ['{"env": ', "[]", None, b"\xff\x00", '{"mean": "high"}']
    for (key,), text in zip(keys, damage, strict=False):
        query("UPDATE results SET row = ? WHERE key = ?", text, key)
    result = peas(f"{SWEEP} --jobs 1 --json")
    assert result.json["ran"] == 5 and "damaged" in result.err and scores() == before


def test_a_folder_that_cannot_be_written_is_noticed_first(peas):
    assert "cannot write into" in peas("sweep absent.toml --out mine.py/out", status=2).err


def test_a_full_disk_is_a_clear_error_and_damages_nothing(peas, study):
    import resource

    study.write_text(SMALL.replace("= 3", "= 40"))
    peas("sweep study.toml --out calm --jobs 1")
    full = subprocess.run(
        [sys.executable, "-m", "peas", *SWEEP.split(), "--jobs", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert full.returncode == 2 and "free space" in full.stderr and 0 < stored() < 80
    peas(f"{SWEEP} --jobs 1")
    assert scores() == scores("calm")


def open_sample(peas, name):
    shutil.copytree(Path(__file__).parents[1] / "stored" / name, "old")
    return "sweep old/study.toml --out old"


def test_results_of_format_1_still_open(peas):
    line = open_sample(peas, "sweep-1")
    assert counts(peas, line) == counts(peas, line) == (5, 0)
    assert float(table("old")[0]["mean"]) == pytest.approx(38 / 3)
    assert all(row["optimum_kind"] == "exact" for row in table("old"))


def test_format_1_keeps_a_run_whatever_the_order_of_its_keys(peas):
    line = open_sample(peas, "sweep-1-train")
    edit(
        "old/study.toml",
        'steps = 4000, algo = "q-learning", epsilon = 0.1',
        'epsilon = 0.1, algo = "q-learning", steps = 4000',
    )
    assert counts(peas, line) == (1, 0)
    (row,) = table("old")
    # 16 envs take 8 steps between updates, and 4,096 is the first multiple of that past 4,000.
    assert row["training_steps"] == "4096" and Path("old", row["run"], "policy.npz").exists()


def test_format_1_trains_again_if_the_defaults_were_others(peas):
    line = open_sample(peas, "sweep-1-train")
    (record,) = Path("old/runs").glob("*/run.json")
    edit(record, '"gamma": 0.9,', '"gamma": 0.8,')
    assert counts(peas, line) == (0, 1) and record.exists()
    assert table("old")[0]["training_steps"] == "4096"


def test_format_1_keeps_the_users_agent_but_not_maps_that_it_did_not_record(peas):
    line = open_sample(peas, "sweep-1-own")
    before = Path("old/results.sqlite").read_bytes()
    edit("old/stored_agent.py", "return 0", "return 0 + 1")
    assert "another study" in peas(line, status=2).err
    assert Path("old/results.sqlite").read_bytes() == before
    edit("old/stored_agent.py", "return 0 + 1", "return 0")
    assert counts(peas, line) == (2, 2)
    aside = [json.loads(row)["mean"] for (row,) in query("SELECT row FROM set_aside", folder="old")]
    assert sorted(aside) == sorted(float(row["mean"]) for row in table("old")[:2]) == [-18, 18]


def test_format_1_scores_dropped_dirt_again_and_shows_no_false_optimum(peas):
    assert counts(peas, open_sample(peas, "sweep-1-drops")) == (2, 1)
    drops, _, maze = table("old")
    assert float(drops["optimum"]) <= 20  # two cells hold no more than that
    assert maze["optimum_kind"] in ("exact", "upper bound")


@pytest.mark.parametrize("name", ["sweep-2", "sweep-3"])
def test_stored_sweeps_of_the_users_code_and_of_learners_are_kept_until_an_edit(peas, name):
    line = open_sample(peas, name)
    assert counts(peas, line) == (5, 0)
    assert [float(row["mean"]) for row in table("old")[:2]] == [3, 3]
    assert query("PRAGMA user_version", folder="old") == [(3,)]
    sources = query("SELECT files FROM sources", folder="old")
    names = {name for (files,) in sources for name in json.loads(files)}
    # Only the machine that made the sample can tell that its python311.zip is part of Python.
    assert not [name for name in names if "/" in name and not name.endswith("/python311.zip")]
    edit("old/prizes.py", "3", "4")
    assert "prizes.py has changed" in peas(line, status=2).err
