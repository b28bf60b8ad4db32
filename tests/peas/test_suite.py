import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from studies import (
    table,
    workers,  # noqa: F401 - a fixture
    write,
)

import peas as product
from gridcore.errors import InputError
from peas.rl_suite import statistics
from peas.worlds import World
from peas.worlds.suite import TASKS, TEST_SEED

ROOM, MAZE = "VacuumMemorySmall-v0", "MazeRisk-v0"
STORED = Path(__file__).parents[1] / "stored/suite-1"


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=30))
def test_the_interquartile_mean_is_a_trimmed_mean(scores):
    expected = stats.trim_mean(scores, 0.25)
    assert statistics.interquartile_mean(np.array(scores)) == pytest.approx(expected, abs=1e-12)


def test_the_bootstrap_resamples_seeds_within_each_task():
    assert statistics.iqm_interval(np.tile([0.0, 0.2, 0.6, 9.0], (5, 1))) == (0.4, 0.4)
    scores = np.random.default_rng(0).normal(np.arange(8) / 8, 0.2, (6, 8))
    expected = stats.bootstrap(
        tuple(scores.T),
        lambda *tasks, axis: stats.trim_mean(np.concatenate(tasks, axis), 0.25, axis),
        method="percentile",
        rng=1,
    )
    assert statistics.iqm_interval(scores) == pytest.approx(expected.confidence_interval, abs=0.005)


@pytest.mark.parametrize("name", product.SUITE)
def test_each_task_is_compiled_has_a_scale_and_keeps_its_test_seeds_from_training(name):
    assert not isinstance(gym.make_vec(name, 2), gym.vector.SyncVectorEnv)
    task = World.of(name).task()
    rows = product.compare(task, episodes=12, seed=TEST_SEED)
    chance = max(row["mean"] for row in rows if row["agent"] in ("noop", "random"))
    best = max(rows, key=lambda row: row["mean"])
    assert chance < best["mean"] <= best["optimum"] + best["ci95"]
    seeds = [start.seed for start in task.starts(TASKS[name].episodes, TEST_SEED)]
    assert 2**33 < min(seeds) <= max(seeds) < task.training_seed(TEST_SEED, 0)


def test_the_suite_normalises_resumes_and_keeps_each_return(peas):
    write(mine_py="def idle(observation):\n    return 5 + 0 * observation['dirty']\n")
    line = f"suite --tasks {MAZE},{ROOM} --episodes 12 --steps 20000 --jobs 1 --out out --seeds 2"
    entrants = "--agents", "model-based,optimal,mine.py:idle", "--train", "sarsa gamma=0.99"
    result = peas(f"{line} --json", *entrants, status=1)  # the user's agent fails in the maze
    mapper, optimal, idle, sarsa = result.json
    room = {r["agent"]: r for r in product.compare(ROOM, None, 12, TEST_SEED)}
    assert mapper["tasks"] == {ROOM: room["model-based"]["mean"] / room["belief"]["mean"], MAZE: 0}
    assert mapper["iqm_low"] == mapper["iqm"] == mapper["iqm_high"] == mapper["tasks"][ROOM] / 2
    assert optimal["tasks"] == {ROOM: 0, MAZE: 1} and list(optimal["not_played"]) == [ROOM]
    assert idle["iqm"] == 0 and "mine.py" in idle["not_played"][MAZE]
    assert sarsa["agent"] == "sarsa gamma=0.99" and len(set(sarsa["by_seed"][ROOM])) == 2
    assert min(sarsa["ceilings"].values()) > 0.9  # the best agent may be lucky in so few episodes

    returns = [float(row["return"]) for row in table(name="episodes.csv")]
    assert returns[:12] == room["model-based"]["returns"] and len(returns) == 5 * 2 * 12
    assert all(Path("out", name).stat().st_size > 10_000 for name in ("scores.png", "curves.png"))

    assert "2 jobs ran, and 10 had been done before" in peas(line, *entrants, status=1).out


def test_an_agent_for_flat_vectors_plays_the_same_episodes_on_the_same_scale(peas):
    write(mine_py="def walker(vector):\n    return int(vector.argmax()) % 4\n")
    line = "suite --agents mine.py:walker,model-based --episodes 4 --jobs 1 --out out --tasks"
    assert "--flat" in peas(f"{line} Flat/{ROOM}", status=2).err
    walker, mapper = peas(f"{line} {ROOM},{MAZE} --flat --json").json
    room = {r["agent"]: r["mean"] for r in product.compare(ROOM, None, 4, TEST_SEED)}
    zero = max(room["noop"], room["random"])
    assert mapper["tasks"][ROOM] == (room["model-based"] - zero) / (room["belief"] - zero)
    assert list(mapper["not_played"]) == [MAZE] and ROOM not in walker["not_played"]


def test_stored_results_of_the_suite_and_so_of_sweep_format_2_are_kept(peas):
    shutil.copytree(STORED, "old")
    line = f"suite --tasks {MAZE} --episodes 12 --agents random --jobs 1 --out old"
    assert "0 jobs ran, and 1 had been done before" in peas(line).out
    stored, now = (json.loads(Path(place, "suite.json").read_text()) for place in (STORED, "old"))
    # A later release finds the scale again, and may prove a lower ceiling.
    assert now["scales"][MAZE].pop("ceiling") <= stored["scales"][MAZE].pop("ceiling")
    assert now["scales"][MAZE] == pytest.approx(stored["scales"][MAZE])
    del stored["agents"][0]["ceilings"]
    assert now["agents"][0].items() >= stored["agents"][0].items()


def test_a_run_for_each_task_and_mistakes(peas):
    peas(f"train {MAZE} --algo q-learning --steps 300000 --episodes 1 --out runs/{MAZE}")
    (row,) = product.suite("runs/{task}", tasks=MAZE, episodes=50, out="out", jobs=1)
    assert row["iqm"] > 0.7
    assert "nothing to score" in peas("suite --out other", status=2).err
    assert MAZE in peas("suite --agents random --tasks MazeRisc-v0 --out other", status=2).err
    assert "no task" in peas(f"suite --agents noop --tasks {MAZE} --out other", status=2).err
    with pytest.raises(InputError, match=r"file\.py:name"):
        product.suite([lambda observation: 0], out="other")
    assert not Path("other").exists()
