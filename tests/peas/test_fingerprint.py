"""One fingerprint of the user's code serves sweeps, marks and resumed runs."""

import json
import os
import shutil
import sysconfig
import time
from pathlib import Path

import pytest
from studies import SWEEP, counts, edit, workers, write  # noqa: F401 - `workers` is a fixture

import agents
import peas as package
from gridcore.errors import InputError
from peas.common import fingerprint, origins, plugins
from peas.common.fingerprint import Inputs, first_change, recording

pytestmark = pytest.mark.usefixtures("rough_charts")

STORED = Path(__file__).parents[1] / "stored"
STUDY = 'envs = ["VacuumTrivial-v0"]\nepisodes = 2\nagents = ["{}"]'
LEARNER = """
from agents.learning.tabular import QLearning

class Mine(QLearning):
    edition = 1
"""


@pytest.fixture
def lever(folder):
    """An env in which action 1 pays the 3 of `prizes.py`, with an assignment and one student."""
    ignored = shutil.ignore_patterns("out")
    shutil.copytree(STORED / "grading-1-own", folder, ignore=ignored, dirs_exist_ok=True)


@pytest.fixture
def fresh_origins():
    def forget():
        origins.is_users.cache_clear()
        origins._installed_folders.cache_clear()

    forget()
    yield
    forget()


def test_an_agent_among_ours_in_a_checkout_is_the_users(peas, folder, monkeypatch, fresh_origins):
    # The folder poses as the checkout, so the real one must not pass for the user's code.
    monkeypatch.setattr(origins, "_SYSTEM", (*origins._SYSTEM, str(origins.ROOT)))
    monkeypatch.setattr(origins, "ROOT", folder)
    monkeypatch.setattr(agents, "__path__", [*agents.__path__, str(folder / "agents")])
    write(agents__mine_py="from agents.aid import A\ndef act(seen): return A", agents__aid_py="A=0")
    write(study_toml=STUDY.format("agents/mine.py:act"))
    assert counts(peas) == (0, 1) and counts(peas) == (1, 0)
    for name in ("agents/mine.py", "agents/aid.py"):
        edit(name, "A", "B")
        with pytest.raises(InputError, match=f"{name} has changed"):
            package.sweep("study.toml", "out")
        edit(name, "B", "A")


def test_none_of_the_agents_that_we_ship_is_the_users():
    ours = [*(origins.ROOT / "agents").glob("*/__init__.py"), Path(agents.classic.__file__)]
    assert not any(origins.is_users(str(path)) for path in ours)
    assert {
        value.__module__.split(".")[1]
        for value in vars(agents).values()
        if callable(value) and value.__module__.startswith("agents.")
    } <= origins.OUR_AGENTS


def test_the_standard_library_is_known_by_where_it_really_is(folder, monkeypatch, fresh_origins):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(folder / "opt" / name))
    monkeypatch.setattr(os, "__file__", str(folder / "Cellar/lib/os.py"))
    assert not origins.is_users(str(folder / "Cellar/lib/json/decoder.py"))
    assert origins.is_users(str(folder / "Cellar/library.py"))


@pytest.mark.parametrize(
    "listing",
    ["glob.glob('step_*.txt')", "Path().glob('step_*.txt')", "Path().rglob('step_*.txt')"],
)
def test_a_newer_checkpoint_is_a_change_and_another_file_is_none(peas, listing):
    write(
        step_1_txt="0",
        study_toml=STUDY.format("newest.py:act"),
        newest_py="import glob\nfrom pathlib import Path\n"
        f"def act(seen): return int(Path(max({listing})).read_text())",
    )
    assert counts(peas) == (0, 1)
    write(notes_txt="")
    assert counts(peas) == (1, 0)
    write(step_2_txt="1")
    assert "step_*.txt/ has changed" in peas(SWEEP, status=2).err


def test_a_project_can_move_without_the_data_outside_it(folder):
    write(project__a_txt="", data__w_txt="1")
    with recording(Inputs()) as inputs:
        Path("project/a.txt").read_text(), os.listdir(folder / "data")
        (folder / "data/w.txt").read_text()
    found = inputs.fingerprint(folder / "project")
    assert list(found) == ["../data/*/", "../data/w.txt", "a.txt"]
    moved = Path(shutil.move("project", folder / "far" / "away"))
    assert first_change(found, moved) is None
    write(data__w_txt="2")
    assert first_change(found, moved) == "../data/w.txt"
    write(data__x_txt="")
    assert first_change(found, moved) == "../data/*/"


def test_compare_runs_the_code_as_it_is_now(lever):
    def score():
        return package.compare("lever.py:Lever", ["lever.py:pull"], 1)[0]["mean"]

    assert score() == 3
    edit("prizes.py", "3", "5")
    assert score() == 5
    edit("lever.py", "return 1", "return 0")
    assert score() == 0


def test_a_file_is_run_once_and_gets_its_own_neighbours(folder):
    for name in "ab":
        write(**{f"{name}__main_py": "from aid import NAME", f"{name}__aid_py": f"NAME = {name!r}"})
    first = plugins.load_module("a/main.py")
    assert (first.NAME, plugins.load_module("b/main.py").NAME) == ("a", "b")
    assert plugins.load_module("a/main.py") is first


def test_identical_programs_get_one_mark_after_an_edit_to_what_the_env_imports(lever):
    def marks():
        return [row["score"] for row in package.grade("assignment.toml", "class", "out", jobs=1)]

    assert marks() == [1]
    edit("prizes.py", "3", "2")
    shutil.copy("class/pull.py", "class/twin.py")
    first, second = marks()
    assert first == second < 1


@pytest.mark.parametrize("name", ["grading-1-own", "grading-2"])
def test_stored_marks_are_kept_until_the_env_is_edited(folder, monkeypatch, name):
    shutil.copytree(STORED / name, folder, dirs_exist_ok=True)
    monkeypatch.setattr("peas.grading.workers.new_launcher", lambda _: 1 / 0)  # nobody may run
    assert package.grade("assignment.toml", "class", "out")[0]["score"] == 1
    edit("prizes.py", "3", "2")
    with pytest.raises(ZeroDivisionError):
        package.grade("assignment.toml", "class", "out")


def train(algo, steps, resume=True):
    return package.train("lever.py:Lever", algo, "out", steps=steps, episodes=1, resume=resume)


def test_a_run_resumes_in_a_copy_of_its_project_but_not_after_an_edit(lever, folder, monkeypatch):
    write(learner_py=LEARNER)
    before = train("learner.py:Mine", 10, resume=False)["steps"]
    assert str(folder) not in Path("out/run.json").read_text()
    write(other__learner_py=LEARNER.replace("1", "2"))
    with pytest.raises(InputError, match=r"learner\.py has changed"):
        train("other/learner.py:Mine", before + 1)
    for name, old, new in [("prizes", "3", "4"), ("lever", "True", "1"), ("learner", "1", "2")]:
        edit(f"{name}.py", old, f"{new}  ")
        with pytest.raises(InputError, match=f"{name}.py has changed"):
            train("learner.py:Mine", before + 1)
        edit(f"{name}.py", f"{new}  ", old)
    monkeypatch.chdir(shutil.copytree(folder, folder / "copy"))
    assert train("learner.py:Mine", before + 1)["steps"] > before


@pytest.mark.parametrize("name", ["run-2-own", "run-4-own"])
def test_a_stored_run_of_the_users_env_resumes_until_that_is_edited(folder, name):
    shutil.copytree(STORED / name, folder, dirs_exist_ok=True)
    before = json.loads(Path("out/run.json").read_text())["steps_run"]
    assert train("q-learning", before + 1)["mean"] == 3
    edit("prizes.py", "3", "4")
    with pytest.raises(InputError, match=r"prizes\.py has changed"):
        train("q-learning", 3 * before)


def test_a_file_that_could_be_written_but_is_not_is_an_input(folder):
    Path("data").write_text("1")
    with recording(Inputs()) as inputs, open("data", "r+") as file:
        file.read()
    assert list(inputs.fingerprint(folder)) == ["data"]


def test_data_that_a_module_has_cached_is_part_of_it(folder):
    Path("choice").write_text("Suck")
    Path("cached.py").write_text(
        "import functools\nfrom pathlib import Path\n"
        "@functools.cache\ndef choice(): return Path('choice').read_text()\n"
        "def act(seen): return choice()\n"
    )
    assert plugins.load("cached.py:act")(None) == "Suck"
    with recording(Inputs()) as inputs:
        plugins.load("cached.py:act")(None)
    found = inputs.fingerprint(folder)
    Path("choice").write_text("Left")
    assert first_change(found, folder) == "choice" and plugins.load("cached.py:act")(None) == "Left"


def test_a_module_that_was_edited_before_the_first_recording_is_imported_again(folder, monkeypatch):
    Path("early.py").write_text("value = 1\n")
    monkeypatch.syspath_prepend(folder)
    with fingerprint.unobserved():
        assert __import__("early").value == 1
    Path("early.py").write_text("value = 2\n")
    os.utime("early.py", (time.time() + 5,) * 2)
    monkeypatch.setattr("sys.addaudithook", lambda hook: None)
    fingerprint._listen.__wrapped__()
    assert plugins.load("early.py:value") == 2
