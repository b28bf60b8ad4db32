import copy
import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import typer
from PIL import Image, ImageSequence

import peas as product
from peas.cli import app, options, sweep
from peas.cli.compare import describe_attainable
from peas.recording import episodes as recording
from peas.scoring.intervals import interval
from peas.scoring.summary import BestScore, Comparison

COMMANDS = ["list", "compare", "solve", "bench", "play", "train", "report", "sweep"]
SUCKER = """
class Sucker:
    def __init__(self, action_names):
        self.suck = action_names.index("Suck")
    def reset(self, seed): print("chatter")
    def act(self, observation): return self.suck
"""
PLANNERS = """
import numpy as np
def zeros(mdp, gamma): return np.zeros(mdp.n_states)
def stuck(mdp, gamma):
    while True: pass
def broken(mdp, gamma): raise RuntimeError("no idea")
"""


def by(key, rows):
    return {row[key]: row for row in rows}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(peas, command):
    assert f"Example: peas {command}" in peas(f"{command} --help").out


def test_list(peas):
    listed = peas("list --json").json
    assert (
        len(listed["envs"]) == 6 and "reflex" in listed["agents"] and "auto" in listed["planners"]
    )
    assert "model-based" in peas("list").out


def test_compare_in_two_cells(peas):
    rows = by("agent", peas("compare VacuumTrivial-v0 --json --episodes 120").json)
    reflex, random = rows["reflex"], rows["random"]
    assert len(rows) == 8
    assert [score["mean"] for score in reflex["by_start"].values()] == [19, 10, 9]
    assert reflex["mean"] == reflex["optimum"] == pytest.approx(38 / 3) and reflex["regret"] == 0
    assert abs(random["mean"] - 22 / 3) < 1.5 * random["ci95"]
    assert reflex["versus"]["random"]["mean"] == pytest.approx(reflex["mean"] - random["mean"])
    assert gym.spec("VacuumTrivial-v0").reward_threshold == int(0.95 * reflex["optimum"])


def test_compare_in_the_maze(peas):
    rows = by("agent", peas("compare KuiMaze-v0 --json").json)
    assert list(rows) == ["random", "optimal"]
    assert abs(rows["optimal"]["regret"]) < 1.5 * rows["optimal"]["ci95"]
    assert gym.spec("KuiMaze-v0").reward_threshold == int(95 * rows["random"]["optimum"]) / 100
    assert "0.7053 (exact)" in peas("compare KuiMaze-v0 --details").out


def test_the_optimum_obeys_the_step_limit():
    for limit in ({"max_steps": 3}, {"max_episode_steps": 3}):
        env = gym.make("KuiMaze-v0", map="S....G", **limit)
        assert product.compare(env, ["optimal"], 5)[0]["optimum"] == pytest.approx(-0.12)
    walled_off = product.compare(gym.make("KuiMaze-v0", map="S#G"), ["optimal"], 5)[0]
    assert walled_off["optimum"] == pytest.approx(-0.04 * 200) == walled_off["mean"]


def test_a_bound_is_called_a_bound(peas):
    line = "compare Vacuum2D-v0 --agents model-based --episodes 20 --details"
    assert "a proven bound" in peas(line).out and "regret at most" in peas(line).out
    (row,) = peas(f"{line} --json").json
    assert row["optimum_kind"] == "upper bound" and row["mean"] < row["best_tour"] < row["optimum"]
    assert peas(f"{line} --json").json == [row] != peas(f"{line} --json --seed 1").json
    (row,) = peas(f"{line} --json --set dirt_return=0.01").json
    assert row["optimum_kind"] == "upper bound" and "best_tour" not in row
    assert peas(line).out.index("with these sensors") < peas(line).out.index("regret")


def test_a_printed_bracket_claims_no_more_than_is_proven():
    def words(low, high, agent, ci95=0.0):
        ends = dict(low=low, high=high, low_ci95=ci95, high_ci95=ci95, low_agent=agent)
        return describe_attainable({"attainable": ends, "optimum": 20.0}, 2)

    assert "between 15.81 and 15.82" in words(15.8101, 15.8102, "optimal")
    assert "between 0.07 and 1.10" in words(0.079, 1.1, "optimal")  # 1.1 * 100 is over 110
    assert "15.81, which the agent optimal earns" in words(15.81, 15.81, "optimal")
    assert "perhaps by luck" in words(0.62, 0.62, "belief", ci95=0.2)


@pytest.mark.parametrize(("width", "tables"), [(110, 1), (100, 2)])
def test_a_comparison_fits_the_page(peas, monkeypatch, width, tables):
    monkeypatch.setenv("COLUMNS", str(width))
    line = "compare Vacuum2D-v0 --agents randomized-reflex,model-based --episodes 20 --details"
    out = peas(line).out
    assert max(map(len, out.splitlines())) <= width and out.count("\nmodel-based ") == tables


@pytest.mark.parametrize(
    ("world", "ending"),
    [
        ("VacuumTrivial-v0", "can expect is 12.67."),  # (19 + 10 + 9) / 3
        ("KuiMaze-v0", "can expect in these episodes is 0.7053."),
        (
            "Vacuum2D-v0 --map open --set size=1,5 --set max_steps=12",
            "in these episodes is at most",
        ),
    ],
)
def test_the_best_possible_does_not_depend_on_who_plays(peas, world, ending):
    said = set()
    for agents in ("random", "optimal,random", "random,optimal"):
        out = peas(f"compare {world} --agents {agents} --episodes 6").out
        assert out.count("\nrandom ") == 1 and ("regret at most" in out) == ("at most" in ending)
        said.add(re.search(r"The best score .*?\d\.(?!\d)", " ".join(out.split()))[0])
    assert len(said) == 1 and ending in said.pop()


def test_a_notebook_shows_the_rows_as_a_table():
    agents = {"<b>": "noop", "broken": lambda observation: int("<i>")}
    rows = product.compare("VacuumTrivial-v0", agents, 6, on_failure=lambda *_: None)
    page = rows._repr_html_()
    cells = re.findall("<td[^>]*>(.*?)</td>", page)
    assert cells == ["&lt;b&gt;", "0.00 ± 0.00", "12.67", "0.0%"]
    assert "broken failed" in page and "<i>" not in page
    assert copy.deepcopy(rows) == list(rows) and copy.deepcopy(rows)._repr_html_() == page


def test_each_regret_is_against_a_bound_that_holds_for_that_agent():
    rows = [{"agent": name, "mean": 7.0, "ci95": 0.0, "episodes": 2} for name in "ab"]
    bound = BestScore(8.001, False, True, with_rewards=False)
    told = Comparison(rows, best={"a": bound, "b": bound}, told_rewards=["b"])
    assert [line[2] for line in told.table()] == ["regret at most", "1.01", ""]
    assert "at most 8.01." in told.sentences()[0] and "b is also told" in told.sentences()[1]
    apart = Comparison(rows, best={"a": bound, "b": bound._replace(high=6.0)})
    assert [line[2] for line in apart.table()[1:]] == ["1.01", "-1.00"]
    assert "own starts" in apart.sentences()[0] and "lucky" in apart.sentences()[1]


def test_the_users_agent_and_map(peas):
    Path("mine.py").write_text(SUCKER)
    Path("[red]room.txt").write_text("*\n")
    line = "compare Vacuum2D-v0 --agents mine:Sucker --map [red]room.txt --episodes 1"
    (row,) = peas(f"{line} --json").json
    assert (row["mean"], row["ci95"]) == (10, "inf")
    assert "[red]room.txt" in peas(line).out


def test_the_interval_is_students():
    assert interval([1, 2, 3]) == {"mean": 2, "ci95": pytest.approx(4.3027 / 3**0.5, abs=1e-4)}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((size, [8, 12]) for size in ("8,12", "(8, 12)", "[8,12]", "8x12")),
        ("dirty:0.1,view:3", ["dirty:0.1", "view:3"]),
        ("('dirty',)", ["dirty"]),
        ("[(0,1),(2,3)]", [[0, 1], [2, 3]]),
        ("{'slip': 1e-1, lifetime: True}", {"slip": 0.1, "lifetime": True}),
        ("#S.G", "#S.G"),
    ],
)
def test_values_as_users_type_them(typed, meant):
    assert options.assignments([f"a={typed}", f"b.c={typed}"]) == {"a": meant, "b": {"c": meant}}


def test_solve_prints_saves_and_draws(peas):
    assert "↑ ← ← ←     0.7053" in peas("solve").out
    result = peas("solve --json --save v.npz --plot v.png").json
    assert result["states"] == 11 and result["converged"]
    stored = np.load("v.npz")
    assert stored["values"][7] == result["start_value"] and stored["format"] == 1
    for name, array in np.load(Path(__file__).parents[1] / "stored/solution-1/maze.npz").items():
        np.testing.assert_allclose(stored[name], array, atol=1e-6)
    assert Image.open("v.png").width > 900
    peas("solve --save v.csv")
    row = list(csv.DictReader(Path("v.csv").read_text().splitlines()))[6]
    assert (row["row"], row["column"], float(row["value"])) == ("1", "3", -1)


def test_solve_marks_a_map_and_searches(peas):
    Path("m.map").write_text("type octile\nheight 1\nwidth 5\nmap\n...@.\n")
    Path("m.scen").write_text("version 1\n0 m.map 5 1 0 0 2 0 2\n0 m.map 5 1 4 0 2 0 2\n")
    assert peas("solve m.map --start 0,0 --goal 0,2 --method astar --json").json["cost"] == 2
    for line in ("solve m.map --scen m.scen", "solve m.scen"):
        assert peas(f"{line} --json").json["start_value"] == pytest.approx(0.9)
        assert peas(f"{line} --problem 1 --json").json["start_value"] == "-inf"


def test_solve_fails_if_it_cannot_prove_its_answer(peas):
    assert peas("solve --tol 1e-30 --json", status=1).json["converged"] is False


def test_bench_enters_users_planners_and_survives_them(peas):
    Path("mine.py").write_text(PLANNERS)
    line = "bench open:1x5 --methods vi,mine:zeros,mine:stuck,mine:broken --time-limit 1 --json"
    rows = by("method", peas(line, status=1).json)
    assert rows["value-iteration"]["error"] < 1e-6 and rows["value-iteration"]["backups"] > 0
    assert rows["mine:zeros"]["error"] == pytest.approx(1)  # the goal's value
    assert rows["mine:stuck"]["status"] == "over 1 s"
    assert rows["mine:broken"]["status"].startswith("failed: RuntimeError: no idea (mine.py")


def test_play_records_the_episode_that_compare_scores(peas):
    result = peas("play Vacuum2D-v0 --set size=3,3 --agent model-based --record r.gif --json").json
    (row,) = peas(
        "compare Vacuum2D-v0 --set size=3,3 --agents model-based --episodes 1 --json"
    ).json
    assert result["score"] == row["mean"]
    assert Image.open("r.gif").n_frames == result["steps"] + 1


class Keyboard:
    takes_keys = True

    def __init__(self, keys):
        self.keys = keys.split()

    def show(self, frame):
        pass

    def key(self, seconds=None):
        return self.keys.pop(0)

    def close(self):
        self.takes_keys = False


@pytest.mark.parametrize(
    ("more", "keys", "score", "steps"),
    [
        ("", "x up right space q", 8, 3),
        ("--record r.gif", "right right q", -2, 2),
        ("--agent reflex", "space x n n q", 9, 2),
    ],
)
def test_play_by_keyboard(peas, monkeypatch, more, keys, score, steps):
    monkeypatch.setattr("gridcore.drawing.open_screen", lambda title: Keyboard(keys))
    result = peas(f"play Vacuum2D-v0 --map S*. --json {more}").json
    assert (result["score"], result["steps"]) == (score, steps)


def test_watching_a_planner_shows_each_iteration_and_then_the_result(peas, monkeypatch):
    screen, frames = Keyboard("n n n q"), []
    screen.show = frames.append
    monkeypatch.setattr("peas.recording.planners.open_screen", lambda title: screen)
    assert peas("solve --iterations 3 --watch --json").json["iterations"] == 3
    assert len(frames) == 4 and not screen.takes_keys


def test_a_long_episode_is_thinned(peas, monkeypatch):
    monkeypatch.setattr(recording, "MAX_FRAMES", 10)
    peas("play VacuumTrivial-v0 --agent noop --record r.gif")
    assert Image.open("r.gif").n_frames == 11


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare Vacuum2d", "did you mean 'Vacuum2D-v0'"),
        ("compare os:Env-v0", "unknown env"),
        ("compare Vacuum2D-v0 --agents reflx", "did you mean 'reflex'"),
        ("compare Vacuum2D-v0 --agents table-driven", "does not suit"),
        ("compare Vacuum2D-v0 --agents optimal", "at most 9 cells"),
        ("compare Vacuum2D-v0 --agents nowhere:Agent", "cannot load"),
        ("compare Vacuum2D-v0 --episodes 0", "--episodes"),
        ("compare Vacuum2D-v0 --set size", "name=value"),
        ("compare Vacuum2D-v0 --set dirt=1 --set dirt=2", "twice"),
        ("compare Vacuum2D-v0 --set render_mode=human", "unknown argument"),
        ("compare VacuumTrivial-v0 --map rooms", "takes no map"),
        ("compare KuiMaze-v0 --map missing.png", "missing.png"),
        ("solve S..", "no goal"),
        ("solve --gamma 2", "gamma"),
        ("solve --set rewards.normal=1", "for ever"),
        ("solve --plot kept.png", "exists"),
        ("solve --watch", "needs a display"),
        ("play KuiMaze-v0", "needs a display"),
        ("play KuiMaze-v0 --record kept.png", ".gif"),
        ("bench --methods best", "unknown method"),
        ("fly", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(peas, line, message):
    Path("kept.png").write_text("mine")
    assert message in peas(line, status=2).err
    assert Path("kept.png").read_text() == "mine"


@pytest.mark.parametrize("env", ["FrozenLake-v1", "CartPole-v1"])
def test_play_records_any_env(peas, env):
    result = peas(f"play {env} --agent random --record r.gif --json").json
    (row,) = peas(f"compare {env} --agents random --episodes 1 --json").json
    assert result["score"] == row["mean"] and Image.open("r.gif").n_frames == row["steps"] + 1


def test_a_gif_holds_the_frames_that_it_was_given(folder):
    frames = np.zeros((3, 9, 12, 3), np.uint8)
    frames[1:, 2:4, 5:7], frames[2, 8, 0] = (255, 0, 0), (0, 255, 0)
    with Path("r.gif").open("wb") as file:
        gif = recording.GifWriter(file)
        for frame in frames:
            gif.add(frame, 50)
        gif.close()
    read = [np.asarray(f.convert("RGB")) for f in ImageSequence.Iterator(Image.open("r.gif"))]
    np.testing.assert_equal(read, frames)


def test_the_report_checks_its_folder_and_its_maps_first(peas, monkeypatch):
    Path("file").touch()
    assert "cannot write" in peas("report --out file/report", status=2).err
    monkeypatch.setattr("peas.report.section.MAX_ENVS", 10**15)
    assert "GB of memory" in peas("report --map S..", status=2).err
    assert not Path("report").exists()


def test_a_sweep_names_every_world_that_has_no_optimum(capsys):
    row = dict(agent="random", seeds=1, mean=1.0, ci95=0.0, seconds=1.0, optimum_note="no model")
    sweep._print([row | {"world": name} for name in ("short", "short", "long")])
    last_lines = capsys.readouterr().out.splitlines()[-2:]
    assert last_lines == ["short has no optimum: no model", "long has no optimum: no model"]


def interrupted(folder, command, module):
    """Runs Python with these arguments, and presses Ctrl-C as it imports `module`."""
    (folder / "sitecustomize.py").write_text(
        "import signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def press(event, arguments):\n"
        f"    if event == 'import' and arguments[0] == {module!r}:\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(press)\n"
    )
    for name in ("peas", "program.py"):  # the first is like the script that pip installs
        (folder / name).write_text("from peas.cli import main\nmain()\n")
    paths = os.pathsep.join([str(folder), str(Path(product.__file__).parents[1])])
    env = os.environ | {"PYTHONPATH": paths}
    return subprocess.run([sys.executable, *command.split()], env=env, capture_output=True)


@pytest.mark.parametrize("command", ["-m peas list", "peas list"])
@pytest.mark.usefixtures("posix")
def test_ctrl_c_while_the_command_is_importing_prints_nothing(folder, command):
    done = interrupted(folder, command, "numpy")
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


def test_a_program_that_imports_peas_keeps_its_keyboard_interrupt(folder):
    assert b"KeyboardInterrupt" in interrupted(folder, "program.py", "numpy").stderr


def test_a_command_that_has_begun_catches_ctrl_c_itself(folder):
    done = interrupted(folder, "peas sweep study.toml --out out", "peas.sweeps.running")
    assert done.returncode == 130 and b"Traceback" not in done.stderr


def test_the_help_and_the_manual_sum_up_every_command(peas):
    summaries = peas("--help").out.partition("Commands:")[2]
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
    assert "..." not in summaries
    for name in typer.main.get_command(app).commands:
        assert f"\n  {name} " in summaries and f"[`peas {name}`]" in manual
