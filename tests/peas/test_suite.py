import json
import math
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from studies import (
    processes,  # noqa: F401 - a fixture
    table,
    workers,  # noqa: F401 - a fixture
    write,
)

import peas as product
from gridcore.errors import InputError
from peas.rl_suite import reference, statistics
from peas.rl_suite.scale import VERSION, shipped_scales
from peas.rl_suite.scores import CHOICES, TRAINING
from peas.worlds import World
from peas.worlds.suite import FIRST_SUITE, TASKS, TEST_SEED

ROOM, MAZE = "VacuumMemorySmall-v0", "MazeRisk-v0"
STORED = Path(__file__).parents[1] / "stored"


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=30))
def test_the_interquartile_mean_is_a_trimmed_mean(scores):
    expected = stats.trim_mean(scores, 0.25)
    assert statistics.interquartile_mean(np.array([scores])) == pytest.approx(expected, abs=1e-12)


def test_the_interval_of_one_task_is_students_unless_the_seeds_may_hide_an_outcome():
    scores = np.array([0.2, 0.3, 0.25, 0.4])
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    assert statistics.mean_ci95(scores[None], trained=False) == pytest.approx((high - low) / 2)
    assert statistics.mean_ci95(scores[None], trained=True) == 3 / 4


def simulated(kind, shape, rng):
    """Scores of several tasks, whose seeds are normal or learn all or nothing."""
    levels = np.linspace(0.1, 0.9, shape[-2])[:, None]
    if kind == "normal":
        return rng.normal(levels, 0.3, shape)
    scores = (rng.random(shape) < (0.5 if kind == "one task" else kind)) + 0.0
    if kind == "one task":
        scores[..., 1:, :] = levels[1:]
    return scores + rng.normal(0, 0.01, shape)


@pytest.mark.parametrize("kind", ["normal", "one task", 0.5, 0.8, 0.9])
@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_the_intervals_cover_the_true_scores(kind, seeds):
    rng = np.random.default_rng(0)
    for tasks in (1, 6):
        everything = simulated(kind, (tasks, 50_000), rng)
        scores = simulated(kind, (4000, tasks, seeds), rng)
        mean_errors = abs(scores.mean((1, 2)) - everything.mean())
        iqm_errors = abs(
            statistics.interquartile_mean(scores) - stats.trim_mean(everything.ravel(), 0.25)
        )
        for trained in (True, False) if kind == "normal" else (True,):
            assert np.mean(mean_errors <= statistics.mean_ci95(scores, trained)) > 0.93
            assert np.mean(iqm_errors <= statistics.iqm_ci95(scores, trained)) > 0.93


def test_each_version_has_a_scale_for_each_of_its_ids():
    counts = {name: len(own["zero"]) for name, own in shipped_scales(VERSION).items()}
    assert counts == {name: task.episodes for name, task in TASKS.items()}
    assert tuple(shipped_scales(1)) == FIRST_SUITE


@pytest.mark.parametrize("name", TASKS)
def test_the_shipped_scale_is_true_and_the_test_seeds_are_kept_from_training(name):
    assert not isinstance(gym.make_vec(name, 2), gym.vector.SyncVectorEnv)
    task, scale = World.of(name).task(), shipped_scales(VERSION)[name]
    is_exact = scale["one_agent"] == "the exact optimum"
    ends = ["zero"] if is_exact else ["zero", "one"]
    rows = product.compare(task, [scale[f"{end}_agent"] for end in ends], 3, TEST_SEED)
    for end, row in zip(ends, rows, strict=True):
        assert row["returns"] == pytest.approx(scale[end][:3], abs=1e-8)
    attainable, ceiling = rows[0]["attainable"], np.mean(np.atleast_1d(scale["ceiling"])[:3])
    assert attainable["high"] <= ceiling + 1e-6  # a later release may prove more
    if is_exact:
        assert scale["one"] == scale["ceiling"]
        assert attainable["low"] == pytest.approx(ceiling, abs=1e-5)
    seeds = [start.seed for start in task.starts(TASKS[name].episodes, TEST_SEED)]
    assert 2**33 < min(seeds) <= max(seeds) < task.training_seed(TEST_SEED, 0)


def test_the_model_based_agent_takes_a_shortest_way_through_a_maze_that_is_all_in_view():
    (row,) = product.compare("MazeDetour-v0", ["model-based"], 50, TEST_SEED)
    assert row["returns"] == pytest.approx(shipped_scales(VERSION)["MazeDetour-v0"]["one"][:50])


def test_the_suite_normalises_resumes_and_keeps_each_return(peas):
    write(mine_py="def idle(observation):\n    return 5 + 0 * observation['dirty']\n")
    line = f"suite --tasks {MAZE},{ROOM} --episodes 12 --steps 20000 --jobs 1 --out out --seeds 2"
    entrants = "--agents", "model-based,optimal,mine.py:idle", "--train", "sarsa gamma=0.99"
    result = peas(f"{line} --json", *entrants, status=1)  # the user's agent fails in the maze
    mapper, optimal, idle, sarsa = result.json
    room = {r["agent"]: r for r in product.compare(ROOM, None, 12, TEST_SEED)}
    share = room["model-based"]["mean"] / room["belief"]["mean"]
    assert mapper["tasks"] == {ROOM: pytest.approx(share), MAZE: 0}
    assert mapper["iqm_low"] == mapper["mean"] == mapper["iqm_high"] == mapper["tasks"][ROOM] / 2
    chance, best = product.compare(MAZE, ["random", "optimal"], 12, TEST_SEED)
    luck = (best["mean"] - chance["mean"]) / (best["optimum"] - chance["mean"])
    assert optimal["tasks"] == {ROOM: 0, MAZE: pytest.approx(luck)}
    assert list(optimal["not_played"]) == [ROOM] and optimal["ceilings"][MAZE] == 1
    assert (mapper["varied"], sarsa["varied"]) == (CHOICES, TRAINING)
    assert sarsa["suite_version"] == 2 and not sarsa["whole_suite"]
    assert idle["iqm"] == 0 and "mine.py" in idle["not_played"][MAZE]
    assert sarsa["agent"] == "sarsa gamma=0.99" and len(set(sarsa["by_seed"][ROOM])) == 2

    returns = [float(row["return"]) for row in table(name="episodes.csv")]
    assert returns[:12] == room["model-based"]["returns"] and len(returns) == 5 * 2 * 12
    assert all(Path("out", name).stat().st_size > 10_000 for name in ("scores.png", "curves.png"))

    again = peas(line, *entrants, status=1).out
    assert "2 jobs ran, and 10 had been done before" in again
    assert "version 2, but not the whole suite" in again and "only its own random choices" in again


def test_a_function_gives_each_runs_agent_and_its_checkpoints_count(peas, processes):  # noqa: F811
    make = "def make(seed, task):\n    return open(f'{task}-{seed}.txt').read()\n"
    write(mine_py=make)
    Path("Flat").mkdir()
    Path(f"Flat/{ROOM}-1.txt").write_text("belief")
    line = f"suite --agents mine.py:make --tasks {ROOM} --flat --episodes 3 --seeds 2 --jobs 1"
    line += " --out out --json"
    assert f"{ROOM}-0.txt" in peas(line, status=1).json[0]["not_played"][ROOM]
    Path(f"Flat/{ROOM}-0.txt").write_text("noop")
    (row,) = peas(line).json
    assert row["by_seed"] == {ROOM: [0, pytest.approx(1)]} and row["varied"] == TRAINING
    Path(f"Flat/{ROOM}-1.txt").write_text("random")
    assert f"{ROOM}-1.txt has changed" in peas(line, status=2).err


def test_the_reference_is_shown_only_on_its_own_terms(peas, monkeypatch):
    first, *others = product.SUITE
    common = {"seeds": 2, "varied": TRAINING, "reference": True}
    learner = {"agent": "ppo", "by_seed": {task: [0.25, 0.75] for task in product.SUITE}}
    learner["curves"] = {first: [[(10, 0.0), (20, 0.5)]] * 2}
    mapper = {"agent": "mapper", "by_seed": {first: [1, 1]}, "built_in": True}
    mapper["not_played"] = dict.fromkeys(others, "it does not suit")
    agents = [common | learner, common | mapper]
    record = {"suite_version": VERSION, "tasks": product.SUITE, "agents": agents}
    monkeypatch.setattr(reference, "PATH", Path("reference.json"))
    reference.PATH.write_text(json.dumps(record))

    ppo, built_in = product.suite(reference=True)
    assert ppo["mean"] == ppo["iqm"] == 0.5 and ppo["whole_suite"] and built_in["iqm"] is None
    assert "(reference)" in peas("suite --reference").out
    rows = product.suite("noop", tasks=first, reference=True, out="out", jobs=1)
    assert [row["reference"] for row in rows] == [False, True, True] and rows[2]["iqm"] == 1
    assert len(json.loads(Path("out/suite.json").read_text())["agents"]) == 3
    assert Path("out/curves.png").exists()
    assert "--episodes" in peas("suite --reference --episodes 20", status=2).err
    assert "outside" in peas("suite --reference --tasks VacuumSeen-v0", status=2).err
    peas("suite --reference --out out", status=2)  # it would replace the results there
    shutil.copytree(STORED / "suite-1", "old")
    assert "version 1" in peas("suite --reference --agents random --out old", status=2).err


def test_the_shipped_reference_shows_that_each_task_is_hard_but_not_hopeless():
    assert reference.PATH.stat().st_size < 100_000
    generic = [row for row in product.suite(reference=True) if not row["built_in"]]
    assert len(generic) == 4 and not any(row["not_played"] for row in generic)
    for task in product.SUITE:
        seeds = np.array([row["by_seed"][task] for row in generic])
        assert seeds.shape == (4, 5) and seeds.mean(axis=1).max() <= 0.9
        errors = seeds.std(axis=1, ddof=1) / math.sqrt(5)
        assert (seeds.mean(axis=1) - 2 * errors).max() > 0.05


def test_a_make_that_gives_no_agent_is_told_so_and_claims_no_variation(peas):
    write(mine_py="def make(task, seed):\n    pass\n")
    line = f"suite --agents mine.py:make --tasks {ROOM} --episodes 4 --seeds 2 --jobs 1 --out out"
    (row,) = peas(f"{line} --json", status=1).json
    assert row["varied"] == "nothing" and "None is no agent" in row["not_played"][ROOM]


def test_a_make_may_be_any_callable_and_a_failed_seed_hides_no_other(peas):
    source = "import functools\n@functools.cache\ndef make(task, seed):\n"
    write(mine_py=f"{source}    return ['random', 'runs/none'][seed]\n")
    line = f"suite --agents mine.py:make --tasks {ROOM} --episodes 4 --seeds 2 --jobs 1 --out out"
    assert "there is no run's folder runs/none" in peas(line, status=1).out
    assert f"mine.py:make,{ROOM},0," in Path("out/scores.csv").read_text()


def test_a_policy_that_compiled_code_loads_belongs_to_the_results(peas):
    """`os.open` stands in for compiled code: the fingerprint does not see it either."""
    write(
        mine_py="import os, pathlib\n"
        "def load(path):\n    return int(os.read(os.open(pathlib.Path(path), 0), 1))\n"
        "def make(task, seed):\n    action = load(f'{seed}.bin')\n    return lambda _: action\n"
    )
    line = f"suite --agents mine.py:make --tasks {ROOM} --episodes 4 --jobs 1 --out out"
    Path("0.bin").write_text("0")
    peas(line)
    Path("0.bin").write_text("1")
    assert "0.bin has changed" in peas(line, status=2).err


def test_an_agent_for_flat_vectors_plays_the_same_episodes_on_the_same_scale(peas):
    write(mine_py="def walker(vector):\n    return int(vector.argmax()) % 4\n")
    line = "suite --agents mine.py:walker,model-based --episodes 4 --jobs 1 --out out --tasks"
    assert "--flat" in peas(f"{line} Flat/{ROOM}", status=2).err
    walker, mapper = peas(f"{line} {ROOM},{MAZE} --flat --json").json
    room = {r["agent"]: r["mean"] for r in product.compare(ROOM, None, 4, TEST_SEED)}
    assert mapper["tasks"][ROOM] == pytest.approx(room["model-based"] / room["belief"])
    assert list(mapper["not_played"]) == [MAZE] and ROOM not in walker["not_played"]


@pytest.mark.parametrize(
    ("version", "entrants"), [(1, "--agents random"), (2, "--seeds 2 --agents random")]
)
def test_stored_results_keep_their_version_and_scores_and_can_grow(peas, version, entrants):
    sample = shutil.copytree(STORED / f"suite-{version}", "old")
    stored = json.loads(Path(sample, "suite.json").read_text())
    line = f"suite --episodes 12 --jobs 1 --out old {entrants}"
    assert "0 jobs ran" in peas(f"{line} --tasks {MAZE}").out
    now = json.loads(Path(sample, "suite.json").read_text())
    assert now["scales"] == stored["scales"] and now["suite_version"] == version
    assert now["agents"][0].items() >= stored["agents"][0].items()
    if version == 1:  # there, 1 is what the best agent earned, and not what it can expect
        _, optimal = peas(f"{line},optimal --tasks {MAZE},{ROOM} --json").json
        assert optimal["tasks"][MAZE] == 1 and optimal["suite_version"] == 1
        assert "version 1" in peas(f"{line} --tasks {product.SUITE[-1]}", status=2).err


def test_a_run_for_each_task_and_mistakes(peas):
    peas(f"train {MAZE} --algo q-learning --steps 300000 --episodes 1 --out runs/{MAZE}-0")
    (row,) = product.suite("runs/{task}-{seed}", tasks=MAZE, episodes=50, out="out", jobs=1)
    assert row["iqm"] > 0.7 and row["varied"] == TRAINING
    assert "--out" in peas("suite --agents random", status=2).err
    assert "has only" in peas("suite --agents random --episodes 9999 --out other", status=2).err
    assert "nothing to score" in peas("suite --out other", status=2).err
    assert MAZE in peas("suite --agents random --tasks MazeRisc-v0 --out other", status=2).err
    assert "no task" in peas(f"suite --agents noop --tasks {MAZE} --out other", status=2).err
    with pytest.raises(InputError, match=r"file\.py:name"):
        product.suite([lambda observation: 0], out="other")
    assert not Path("other").exists()
