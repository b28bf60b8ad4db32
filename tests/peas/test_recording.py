"""Recordings of planners, searches and learners, and stopping early."""

import csv
import html
import os
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agents import textbook
from agents.learning.tabular import QLearning
from agents.planning import action_values
from agents.search import astar
from agents.textbook.search_problem import ToyTextSearch
from gridcore.errors import InputError
from kuimaze2 import SearchProblem
from peas import record_search, record_solve, record_training
from peas.recording.episodes import keys_in_words
from peas.recording.snapshots import MAX_SNAPSHOTS, Snapshot, Snapshots
from peas.worlds import World, floor_plan_of, task_of


def captions(path):
    page = Path(path).read_text(encoding="utf-8")
    return [html.unescape(text) for text in re.findall('<img alt="(.*?)"', page)]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("KuiMaze-v0", {}), ("FrozenLake-v1", {}), ("KuiMaze-v0", {"rewards": {"normal": 0.1}})],
)
def test_k_iterations_give_the_books_values_and_say_that_they_are_not_done(peas, name, arguments):
    setting = " --set rewards.normal=0.1" * bool(arguments)
    result = peas(f"solve {name} --iterations 3 --save v.npz --record v.html --json{setting}")
    expected = textbook.value_iteration(gym.make(name, **arguments), max_iterations=3).values
    assert np.load("v.npz")["values"] == pytest.approx(list(expected.values()))
    assert not result.json["converged"] and "not converged" in result.err
    assert [text.split()[1] for text in captions("v.html")] == ["0", "1", "2", "3"]


def test_the_policy_of_a_run_that_was_stopped_is_greedy(peas):
    peas("solve --iterations 4 --save v.npz")
    saved = np.load("v.npz")
    q = action_values(gym.make("KuiMaze-v0"), saved["values"])
    assert q[range(11), saved["policy"]] == pytest.approx(q.max(axis=1))


def test_a_search_is_recorded_by_expansion_and_can_stop_early(peas):
    name = "&amp.txt" if os.name == "nt" else "<b>.txt"  # Windows allows no < in a file's name
    Path(name).write_text("S..G\n")
    peas(f"solve {name} --method breadth-first --record s.html")
    assert captions("s.html")[-1] == "3 expanded · 1 on the frontier · a path of 3 steps, cost 3"
    assert name not in Path("s.html").read_text(encoding="utf-8")
    line = "solve CliffWalking-v1 --method astar --iterations 2 --record s.gif --json"
    assert peas(line).json["path"] is None and Image.open("s.gif").n_frames == 3
    assert "exists" in peas(line, status=2).err
    peas("solve --record s.png", status=2)


def test_a_students_search_is_recorded_and_shows_in_a_notebook():
    def step_right(problem):
        start = problem.get_start()
        return [start, problem.get_transition_result(start, problem.get_actions(start)[1])[0]]

    recording = record_search(SearchProblem.from_string("SG"), step_right)
    assert len(recording.captions) == 2 and recording._repr_html_().count("<") == 2


def test_a_model_without_a_map_is_drawn_as_a_table():
    for problem in ("garnet:5", "garnet:200"):
        recording = record_solve(problem, iterations=2)
        assert (recording.frame(0)[:-40] != recording.frame(2)[:-40]).any()


def test_toy_text_grids_keep_their_own_order_of_actions():
    lake, cliff = (
        floor_plan_of(task_of(gym.make(n))) for n in ("FrozenLake-v1", "CliffWalking-v1")
    )
    assert (lake.actions.tolist(), cliff.actions.tolist()) == ([3, 2, 1, 0], [0, 1, 2, 3])
    assert str(lake.grid).split() == ["S...", ".D.D", "...D", "D..G"]
    assert floor_plan_of(task_of(gym.make("Taxi-v4"))) is None


def test_training_on_one_env_has_a_frame_and_a_point_for_each_episode(peas):
    peas("train FrozenLake-v1 --algo sarsa --tune envs=1 --steps 50 --out r --record q.html")
    points = list(csv.DictReader(Path("r/curve.csv").read_text().splitlines()))
    expected = [f"episode {n} · {point['steps']} steps" for n, point in enumerate(points, 1)]
    assert len(points) > 1 and captions("q.html")[1 : len(points) + 1] == expected
    with pytest.raises(InputError, match="steps"):
        record_training("FrozenLake-v1", steps=0)


@given(st.integers(1, 3000))
def test_a_long_run_is_thinned_and_keeps_both_ends(count):
    snapshots = Snapshots()
    for step in range(count):
        snapshots.offer(lambda step=step: Snapshot("", np.array(step)))
    kept = [s.data.item() for s in snapshots.ending_with(Snapshot("", np.array(count - 1)))]
    assert kept == sorted(set(kept)) and kept[:10] == list(range(count))[:10]
    assert min(count, MAX_SNAPSHOTS // 2) <= len(kept) <= MAX_SNAPSHOTS + 1


def test_recording_a_learner_that_takes_no_steps_is_an_error_and_no_hang():
    class Idle(QLearning):
        def learn(self):
            return []

    with pytest.raises(InputError, match="takes no steps"):
        record_training("FrozenLake-v1", Idle, steps=10)


def test_a_hole_is_drawn_as_worth_nothing_whatever_the_table_starts_with(monkeypatch):
    drawn = []

    def value_frame(plan, values, *rest):
        drawn.append(values)
        return np.zeros((1, 1, 3), np.uint8)

    monkeypatch.setattr("peas.recording.learners.value_frame", value_frame)
    record_training("FrozenLake-v1", steps=50, tune={"initial_value": 2.0})
    assert all(values[0] > 0 and not values[[5, 7, 11, 12, 15]].any() for values in drawn)


def test_value_iteration_shows_the_action_values_that_gave_its_values(monkeypatch):
    drawn = {}

    def note(plan, values, policy, q, scale, caption):
        drawn[int(caption.split()[1])] = values, policy, q
        return np.zeros((2, 2, 3), np.uint8)

    monkeypatch.setattr("peas.recording.planners.value_frame", note)
    record_solve(iterations=3)
    for values, _, q in drawn.values():
        assert q.max(axis=1) == pytest.approx(values)
    # Only the three cells beside an exit can tell their actions apart after two steps.
    assert [int((drawn[k][1] >= 0).sum()) for k in range(3)] == [0, 0, 3]


def test_a_short_training_run_is_recorded_by_episode(peas):
    peas("train KuiMaze-v0 --algo sarsa --steps 200 --episodes 1 --out r --record q.html")
    assert 'alt="episode 1 ' in Path("q.html").read_text(encoding="utf-8")


def test_astar_has_an_admissible_heuristic_on_a_toy_text_grid():
    assert astar(gym.make("CliffWalking-v1")).expanded == 13  # only the cells of the best path
    # Each step leads one cell along a row, and from cell 1 a jump reaches the goal.
    table = {s: {0: [(1.0, min(s + 1, 5), -1, s >= 4)]} for s in range(6)}
    table[1][1] = [(1.0, 5, -1, True)]
    heuristic = ToyTextSearch(table, [0], (1, 6)).heuristic
    assert all(heuristic(s) <= cost for s, cost in enumerate([2, 1, 3, 2, 1, 0]))
    assert "no heuristic" in record_search(ToyTextSearch(table, [0]), "astar").title


def test_play_says_what_the_keys_do():
    words = keys_in_words(World.of("Vacuum2D-v0").task())
    assert words == "arrow keys: move · space or s: Suck · n: NoOp"
