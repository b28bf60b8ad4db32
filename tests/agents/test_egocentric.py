"""PPO with memory: its summary of the map, its masks and its network."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from strategies import seeds

from agents import run_episode
from agents.learning import summary
from agents.learning.remembering import OneMemory
from agents.learning.summary import Survey
from gridcore.errors import InputError
from gridcore.maps.cells import DIRECTIONS, STEPS
from peas.scoring.comparison import run_episodes
from peas.train_and_score import planned_run
from peas.training import Run, load_agent, new_learner, train, tuned_settings
from peas.worlds import World

NAMES = (*DIRECTIONS, "Suck", "NoOp")
SENSORS = gym.spaces.Dict(bump=gym.spaces.Discrete(2), dirty=gym.spaces.Discrete(2))
PPO = {"algo": "ppo", "memory": True}


def walk(size, seed):
    """The env after a random walk, its first observation, and each action with its observation."""
    layout = "open" if 60 in size else "random"
    env = gym.make("Vacuum2D-v0", layout=layout, size=size, max_steps=999, dirt_return=1e-9)
    first, rng = env.reset(seed=seed)[0], np.random.default_rng(seed)
    actions = rng.choice(6, 120, p=rng.dirichlet([1] * 6))
    return env, first, [(action, env.step(action)[0]) for action in actions]


def memory_after(first, steps):
    memory = OneMemory(Survey(1, SENSORS, NAMES, mask_walls=True, mask_suck=True))
    memory.begin(first), memory.step(1, 0.0, first)  # an earlier episode leaves no trace
    known = memory.begin(first)
    for action, observation in steps:
        known = memory.step(action, 0.0, observation)
    return known["memory"]


@settings(max_examples=15)
@given(st.sampled_from([(6, 7), (1, 60), (60, 2)]), seeds, st.integers(1, 3))
def test_turning_the_room_permutes_the_summary(size, seed, facing):
    _, first, steps = walk(size, seed)
    turned = [((action - facing) % 4 if action < 4 else action, seen) for action, seen in steps]
    expected = memory_after(first, steps)[summary.quarter_turns()[facing]]
    assert memory_after(first, turned)[: summary.SIZE] == pytest.approx(expected, abs=1e-5)


@settings(max_examples=15)
@given(st.sampled_from([(6, 7), (60, 2)]), seeds)
def test_routes_and_masks_agree_with_the_walk(size, seed):
    _, first, steps = walk(size, seed)
    here, visited, walls = (0, 0), {(0, 0)}, set()
    for action, seen in steps:
        target = tuple(np.add(here, STEPS[action])) if action < 4 else here
        (walls if seen["bump"] else visited).add(target)
        here = here if seen["bump"] else target
    frontier = {(r + dr, c + dc) for r, c in visited for dr, dc in STEPS} - visited - walls
    cells = [*visited, *frontier]
    adjacent = np.abs(np.array(cells)[:, None] - cells).sum(axis=2) == 1
    adjacent[len(visited) :] = False  # a route ends at the frontier
    distances = dict(zip(cells, shortest_path(adjacent)[:, len(visited) :], strict=True))
    memory = memory_after(first, steps)
    for direction, step in enumerate(STEPS):
        beside = tuple(np.add(here, step))
        assert memory[summary.SIZE + direction] == (beside in walls)
        onward = distances.get(beside, np.full(len(frontier), np.inf))
        nearest = onward[onward < distances[here]].min(initial=np.inf)
        entry = summary.DIRECTED + direction * summary.PER_DIRECTION + summary.TO_FRONTIER
        assert memory[entry] == pytest.approx(0.85**nearest, abs=1e-6)
    assert memory[-2:].tolist() == [not steps[-1][1]["dirty"], 0]


@pytest.mark.parametrize(
    ("arguments", "walls", "suck"),
    [
        ({}, True, True),
        ({"performance": "aima", "dirt_return": 0.1, "actuators": {"suck_fails": 0.5}}, True, True),
        ({"actuators": {"slip": 0.1}}, False, True),
        ({"performance": {"bump": 1}}, False, True),
        ({"sensors": ["dirty:0.1", "bump"]}, True, False),
        ({"actuators": {"suck_drops": 0.1}}, True, False),
        ({"performance": {"noop": -2, "suck": -1, "move": -3}}, True, False),
        ({"performance": lambda room: 0.0}, False, False),
    ],
)
def test_only_actions_that_are_surely_useless_are_masked(arguments, walls, suck):
    values = tuned_settings(World.of(gym.make("Vacuum2D-v0", **arguments)), PPO).values
    assert (values["mask_walls"], values["mask_suck"]) == (walls, suck)


def test_nothing_is_masked_under_a_wrapper_that_changes_percepts():
    env = gym.wrappers.TransformObservation(
        gym.make("Vacuum2D-v0"), lambda o: o | {"dirty": 0}, None
    )
    values = tuned_settings(World.of(env), PPO).values
    assert values["egocentric"] and not values["mask_walls"] and not values["mask_suck"]
    with pytest.raises(InputError, match="needs memory"):
        tuned_settings(World.of(env), {"algo": "ppo", "egocentric": True})


@pytest.mark.parametrize(
    ("name", "arguments", "changes"),
    [
        ("Vacuum2D-v0", {"size": [3, 4], "sensors": ["location", "dirty", "bump", "walls"]}, {}),
        ("Vacuum2D-v0", {"size": [3, 4]}, {"frames": 3, "feedback": True}),
        ("VacuumTrivial-v0", {"sensors": ["dirty", "bump"], "max_steps": 20}, {}),
    ],
)
def test_an_untrained_agent_takes_no_masked_action(name, arguments, changes):
    world, masks = World(name, arguments), {"mask_walls": True, "mask_suck": True}
    own = tuned_settings(
        world, PPO | masks | changes | {"egocentric": True, "envs": 2, "greedy": False}
    )
    learner, env = new_learner(Run(world, own)), world.make()
    learner.learn()
    agent, names = learner.agent(env, own.own(), learner.state()), env.unwrapped.action_names
    chosen = []
    for seed in range(5):
        tried = set()

        def check(steps, score, tried=tried):
            room, action = env.unwrapped.room(), names[agent._last_action]
            assert action != "Suck" or room.dirt[room.position]
            if action in DIRECTIONS:
                target = tuple(np.add(room.position, STEPS[DIRECTIONS.index(action)]))
                is_wall = np.pad(room.walls, 1, constant_values=True)[target[0] + 1, target[1] + 1]
                assert not (is_wall and target in tried)
                tried.add(target)
            chosen.append(action)

        run_episode(env, agent, seed, before_step=check)
    assert {"Left", "Right", "Suck"} <= set(chosen)


@pytest.mark.parametrize(
    ("name", "mean"),  # The means are those that the release which stored each run printed.
    [("1-memory", 4.4), ("1-recurrent", 5.4), ("2-egocentric", 10.633333333333333)],
)
def test_stored_runs_with_memory_keep_their_scores_and_resume(tmp_path, name, mean):
    shutil.copytree(Path(__file__).parents[1] / "stored" / f"run-{name}", tmp_path / "run")
    folder, world = tmp_path / "run", World("Vacuum2D-v0", {"size": [3, 3]})
    task, algo = world.task(), Run.read(folder).settings.algo
    scores, _ = run_episodes(task, load_agent(folder, task), task.starts(30, 0))
    assert scores.mean() == pytest.approx(mean)
    run = planned_run(world, algo, folder, {}, steps=8200, memory=True, seed=None, resume=True)
    assert train(run, folder, resume=True)["steps"] >= 8200
