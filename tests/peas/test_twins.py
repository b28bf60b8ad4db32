"""A `Flat/` twin keeps all that `peas` knows of its env."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import peas as library
from agents.planning import solve
from gridcore.flat import FlatVector
from peas.worlds import World, task_of

pytestmark = pytest.mark.usefixtures("rough_charts")


def untimed(rows):
    return [{k: v for k, v in row.items() if "second" not in k and k != "env"} for row in rows]


@pytest.mark.parametrize(
    "world",
    [
        "VacuumTrivial-v0",
        "Vacuum2D-v0 --set size=[3,4] --set sensors=[dirty,bump,location,view:1]",
        "KuiMaze-v0 --map rooms --set size=[3,4] --agents random,optimal",
        "KuiMaze-v0 --set sensors=walls --set max_steps=6 --agents belief",
    ],
)
def test_a_comparison_is_the_same(peas, world):
    named, flat = (peas(f"compare {p}{world} --episodes 6 --json").json for p in ("", "Flat/"))
    assert untimed(flat) == untimed(named) and flat[0]["optimum"] is not None


def test_a_users_agent_and_vector_env_see_vectors():
    seen = []
    library.compare("Flat/KuiMaze-v0", [lambda observation: seen.append(observation) or 0], 1)
    np.testing.assert_equal(seen[0], [0, 0, 1, 1, 0, 0, 0])  # row 2 of 3, column 0 of 4
    assert isinstance(task_of(gym.make("Flat/KuiMaze-v0")).make_vec(2), FlatVector)


def test_a_twin_is_known_by_its_id_and_its_inside_is_not_flat():
    env = gym.make("Flat/KuiMaze-v0")
    assert World.of(env) == World("Flat/KuiMaze-v0", {})
    assert World.of(env.unwrapped) == World("KuiMaze-v0", {})


def test_a_built_in_learner_learns_the_same_and_its_run_fits_both(peas):
    world = "VacuumTrivial-v0 --episodes 12"  # two from each start
    for prefix, out in (("", "named"), ("Flat/", "flat")):
        peas(f"train {prefix}{world} --algo q-learning --steps 2000 --out {out}")
    means = {
        row["mean"]
        for prefix in ("", "Flat/")
        for row in peas(f"compare {prefix}{world} --agents named,flat --json").json
    }
    assert len(means) == 1 and means.pop() > 10


def test_solving_and_playing_are_the_same(peas):
    named, flat = (solve(gym.make(f"{p}KuiMaze-v0")).values for p in ("", "Flat/"))
    np.testing.assert_equal(flat, named)
    for prefix, out in (("", "named.gif"), ("Flat/", "flat.gif")):
        peas(
            f"play {prefix}Vacuum2D-v0 --set size=[2,2] --agent model-based --seed 1 --record {out}"
        )
    assert Path("flat.gif").read_bytes() == Path("named.gif").read_bytes()


def test_a_sweep_scores_both_alike(folder):
    study = {"envs": ["KuiMaze-v0", "Flat/KuiMaze-v0"], "agents": ["optimal"], "episodes": 5}
    named, flat = library.sweep(study, "out", jobs=1)["summary"]
    assert (flat["mean"], flat["optimum"]) == (named["mean"], named["optimum"])
