"""A seed gives the same episodes in every release, for as long as an id keeps its version.

The digests in `trajectories.json` come from each id's first release. Never regenerate them. To pin
a new case, run this file as a program and add its line.
"""

import hashlib
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from gym_kuimaze.suite import MAZES
from gym_vacuum.suite import ROOMS

FROM_RULES = [
    *("VacuumBattery-v0", "MazeKeys-v0", "TMaze-v0"),
    *("VacuumBatteryRoom-v0", "MazeKeysChain-v0", "TMazeChain-v0"),
]
ROOM = {"size": (5, 8), "max_steps": 15}
CASES = {
    "two cells": ("VacuumTrivial-v0", {}),
    "two cells, aima": (
        "VacuumTrivial-v0",
        {"performance": "aima", "dirt": 1, "actuators": {"suck_fails": 0.25}},
    ),
    "two cells, dirt returns": (
        "VacuumTrivial-v0",
        {"performance": "clean-squares", "max_steps": 9, "dirt_return": 0.2},
    ),
    "room": ("Vacuum2D-v0", {}),
    "room, every sensor": (
        "Vacuum2D-v0",
        ROOM | {"sensors": ["dirty:0.2", "bump", "location", "walls", "view:2", "map"]},
    ),
    "room, faulty actuators": (
        "Vacuum2D-v0",
        ROOM
        | {
            "actuators": {"slip": 0.3, "suck_fails": 0.2, "suck_drops": 0.2},
            "performance": {"cleaned": 7, "dropped": -3, "bump": -2, "move": -0.5, "noop": 0.25},
        },
    ),
    **{
        f"room, {layout}": ("Vacuum2D-v0", ROOM | {"layout": layout, "dirt": 3, "sensors": ["map"]})
        for layout in ("open", "rooms", "maze", "corridor")
    },
    "room, a map": ("Vacuum2D-v0", {"layout": "S*.\n.#*", "dirt_return": 1.0}),
    "room, fixed dirt": ("Vacuum2D-v0", ROOM | {"dirt": [(0, 1), (4, 7)], "sensors": ["map"]}),
    "room, two maps": ("Vacuum2D-v0", {"layout": ["..\n.#", "...\n"], "sensors": ["map"]}),
    "maze": ("KuiMaze-v0", {}),
    "maze, generated": (
        "KuiMaze-v0",
        {"map": "maze", "size": (7, 9), "map_seed": 3, "max_steps": 25},
    ),
    "maze, slippery": (
        "KuiMaze-v0",
        {
            "map": "S.D\n..G",
            "action_probs": {"forward": 0.4, "left": 0.3, "right": 0.2, "backward": 0.1},
            "rewards": {"goal": 5, "danger": -7, "normal": -0.5},
        },
    ),
    **{name: (name, {}) for name in [*ROOMS, *MAZES, *FROM_RULES]},
}
STEPS = 100


def single_steps(name, arguments, rng):
    env = gym.make(name, **arguments)
    for seed in (0, 2**64 + 5):
        yield env.reset(seed=seed)[:1]
        for _ in range(STEPS):
            step = env.step(int(rng.random() * env.action_space.n))[:4]
            yield step
            if step[2] or step[3]:
                yield env.reset()[:1]


def vector_steps(name, arguments, rng):
    for mode, seed in (("NextStep", 2**64 - 2), ("SameStep", [7, 3, 11])):
        envs = gym.make_vec(name, 3, autoreset_mode=mode, **arguments)
        yield envs.reset(seed=seed)[:1]
        for _ in range(STEPS // 2):
            yield envs.step([int(rng.random() * envs.single_action_space.n) for _ in range(3)])[:4]


def digest(case):
    """Of the observations, rewards and ends of a single env and of vector envs."""
    rng, hashed = random.Random(0), hashlib.sha256()
    for play in (single_steps, vector_steps):
        for observation, *rest in play(*CASES[case], rng):
            values = [*(observation[key] for key in sorted(observation)), *rest]
            hashed.update(json.dumps([np.asarray(value).tolist() for value in values]).encode())
    return hashed.hexdigest()[:16]


def pinned():
    return json.loads(Path(__file__).with_name("trajectories.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_seeded_trajectories_have_not_changed(case, monkeypatch):
    monkeypatch.setenv("PEAS_ALWAYS_COMPILE", "1")
    assert digest(case) == pinned()[case]


def test_every_id_is_pinned():
    ours = ("gym_vacuum:", "gym_kuimaze:")
    ids = {name for name, spec in gym.registry.items() if str(spec.entry_point).startswith(ours)}
    assert ids | set(FROM_RULES) == {name for name, _ in CASES.values()}


# Without limits of work or size, all the cases are interpreted, as the first small ones would be.
UNHURRIED = f"""
import runpy
from gridcore.jit import deferred
deferred.Deferred._least_turns = deferred.MAX_BYTES = 10**9
runpy.run_path({__file__!r}, run_name="__main__")
"""


@pytest.mark.parametrize("disabled", ["0", "1"], ids=["empty cache", "plain Python"])
def test_kernels_give_the_same_trajectories_uncompiled_and_no_warning(disabled, tmp_path):
    settings = {"NUMBA_DISABLE_JIT": disabled, "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", UNHURRIED],
        env=os.environ | settings | {"PEAS_ALWAYS_COMPILE": ""},
        capture_output=True,
        text=True,
    )
    assert result.stderr == ""
    assert json.loads(result.stdout) == pinned()
    assert not list(tmp_path.rglob("*.nbc"))


if __name__ == "__main__":
    print(json.dumps({case: digest(case) for case in CASES}, indent=2))
