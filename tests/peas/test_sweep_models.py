"""Studies of planners on models that are no envs."""

from pathlib import Path

import pytest
from studies import workers  # noqa: F401 - a fixture

import peas

FILE = "discount: 0.5\nvalues: reward\nstates: 1\nactions: 1\nT: 0 : 0 : 0 1\nR: 0 : 0 : * : * 3\n"


def test_files_families_and_functions_each_with_their_own_discount(folder):
    Path("loop.mdp").write_text(FILE)
    Path("mine.py").write_text(
        "from gridcore import TabularMDP\n"
        "def once(pay): return TabularMDP.from_arrays([[[1]]], [pay], [True], 0, order='sas')\n"
    )
    envs = ["loop.mdp", {"id": "mine.py:once", "set": {"pay": 7}}, "forest:3"]
    study = {"envs": envs, "planners": ["pi"]}
    loop, once, forest = peas.sweep(study, "out", jobs=1)["summary"]
    assert (loop["mean"], once["mean"]) == pytest.approx((3 / (1 - 0.5), 7))
    assert forest["mean"] == pytest.approx(forest["optimum"]) and loop["optimum_kind"] == "exact"
    Path("loop.mdp").write_text(FILE.replace("* 3", "* 4"))
    with pytest.raises(ValueError, match="another study"):
        peas.sweep(study, "out", jobs=1)


def test_agents_play_in_a_model_beside_its_planners(folder):
    Path("loop.mdp").write_text(FILE)
    study = {"envs": ["loop.mdp"], "agents": ["optimal"], "planners": ["pi"], "episodes": 2}
    study |= {"train": [{"algo": "sarsa", "steps": 1000}], "set": {"max_steps": 5}}
    rows = peas.sweep(study, "out", jobs=1)["summary"]
    assert [(row["mean"], row["optimum"]) for row in rows] == [(15, 15)] * 2 + [
        pytest.approx((6, 6))
    ]
    beside = study | {"envs": ["loop.mdp", "KuiMaze-v0"], "train": []}
    rows = peas.sweep(beside, "beside", jobs=1)["summary"]
    assert [row["agent"] for row in rows if row["env"] == "loop.mdp"] == ["policy-iteration"]
