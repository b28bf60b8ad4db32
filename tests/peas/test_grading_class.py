"""`peas grade` on a class's folder: what is a submission, what is stored, and what a rerun does."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import peas as package
from peas.grading.assignment import Assignment
from peas.grading.store import file_stem
from peas.grading.submissions import find_submissions

pytestmark = pytest.mark.usefixtures("posix")
STORED = Path(__file__).parents[1] / "stored" / "grading-1"
ASSIGNMENT = 'kind = "search"\nentry = "Agent"\nmaps = ["map.txt"]\ngamma = 0.9\ntime_limit = 30\n'
RIGHT = """
class Agent:
    def __init__(self, env): pass
    def find_path(self): return [(0, 0), (0, 1)]
"""


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def table():
    with open("out/grades.csv", encoding="utf-8", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}


@pytest.fixture
def course(folder):
    write({"a.toml": ASSIGNMENT, "map.txt": "SG"})


def test_each_file_or_folder_is_a_submission_with_its_own_helpers(folder):
    write(
        {
            "class/ann.py": f"import tools, bob, random\nopen('data.txt')\n{RIGHT}",
            "class/bob.py": RIGHT,
            "class/random.py": "",
            "class/tools.py": "",
            "class/data.txt": "",
            "class/late.zip": "",
            "class/.DS_Store": "",
            "class/__MACOSX/._ann.py": "",
            "class/Cy/hw/agent.py": RIGHT,
            "class/Cy/hw/agent_old.py": RIGHT,
            "class/Cy/hw/try.py": "from agent import Agent",
            "class/Cy/hw/kuimaze2/__init__.py": "",
            "class/Cy/__MACOSX/agent.py": RIGHT,
        }
    )
    os.symlink(folder / "class/bob.py", "class/Cy/borrowed.py")
    os.symlink(folder / "class/Cy", "class/Cy/loop")
    found, left_out = find_submissions(folder / "class", "Agent")
    programs = {one.name: one.read(Assignment(kind="search", entry="Agent")) for one in found}
    assert {name: sorted(program.files) for name, program in programs.items()} == {
        "ann.py": ["ann.py", "data.txt", "tools.py"],
        "bob.py": ["bob.py"],
        "Cy": ["hw/agent.py", "hw/agent_old.py", "hw/try.py"],
        "random.py": ["random.py"],
    }
    assert (programs["Cy"].main, programs["Cy"].alternatives) == (
        "hw/agent.py",
        ("hw/agent_old.py",),
    )
    assert [path.name for path in left_out] == ["data.txt", "late.zip", "tools.py"]


def test_names_that_differ_only_in_case_or_accents_have_pages_of_their_own():
    assert len({file_stem(name).lower() for name in ("eva.py", "Eva.py", "Éva.py", "eva")}) == 4


def test_a_class_is_marked_once_and_then_only_what_changes(course, peas):
    write(
        {
            "class/=1+1.py": f"print('<script>alert(1)</script>'){RIGHT}",
            "class/José Ñ.py": f"# coding: latin-1\n# é{RIGHT}".encode("latin-1"),
            "class/bom.py": RIGHT.encode("utf-8-sig"),
            "class/random.py": f"import random\nrandom.choice{RIGHT}",
            "class/dir/hw/main.py": "from agents.search import Agent",
            "class/dir/hw/agents/search.py": RIGHT,
            "class/essay/essay.pdf": "",
        }
    )
    os.symlink("link.py", "class/link.py")
    command = "grade a.toml class --out out --jobs 1 --json"
    first = peas(command).json
    rows = table()
    failed = {"essay", "link.py"}
    assert {name: row["status"] for name, row in rows.items()} == {
        name: "error" if name in failed else "ok"
        for name in ("'=1+1.py", "José Ñ.py", "bom.py", "random.py", "dir", *failed)
    }
    assert all(float(row["score"]) == (name not in failed) for name, row in rows.items())
    assert not any(row["flags"] for row in rows.values())
    page = Path("out", rows["'=1+1.py"]["feedback"]).read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page and "<img" in page
    assert peas(command).json == first | {"marked": 0}

    Path("class/bom.py").unlink()
    write({"class/dir/hw/agents/search.py": RIGHT.replace("(0, 1)", "(0, 0)")})
    second = peas(command).json
    assert (second["marked"], second["seed"]) == (1, first["seed"])
    assert "bom.py" not in table() and not Path("out", rows["bom.py"]["feedback"]).exists()
    assert table()["dir"]["score"] == "0.0"


def test_a_kill_loses_no_mark_and_leaves_no_process(course, folder, peas):
    stuck = f"""
import os, time
if not os.path.islink({str(folder / "pid")!r}):
    os.symlink(str(os.getpid()), {str(folder / "pid")!r})
    time.sleep(60)
"""
    write({"class/a.py": RIGHT, "class/b.py": stuck + RIGHT})
    command = "grade a.toml class --out out --jobs 2"
    grader = subprocess.Popen([sys.executable, "-m", "peas", *command.split()])
    while not (os.path.islink("pid") and os.path.exists("out/grades.csv") and table()):
        assert grader.poll() is None
        time.sleep(0.05)
    family = psutil.Process(grader.pid).children(recursive=True)
    assert int(os.readlink("pid")) in [process.pid for process in family]
    grader.kill()
    grader.wait()
    for _ in range(400):
        if not psutil.pid_exists(int(os.readlink("pid"))):
            break
        time.sleep(0.05)
    else:
        pytest.fail("the student's process outlived the grader")
    resumed = peas(f"{command} --json").json
    assert resumed["marked"] == 1 and [row["score"] for row in resumed["grades"]] == [1, 1]


def test_stored_marks_open_and_go_stale_with_the_assignment_or_a_map(folder, monkeypatch):
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    monkeypatch.setattr("peas.grading.workers.ForkServer", lambda _: 1 / 0)  # nothing may run
    rows = package.grade("assignment.toml", "class", "out")
    assert [(row["submission"], row["status"], row["score"]) for row in rows] == [
        ("broken.py", "error", 0),
        ("straight.py", "ok", 0.3636),  # it costs 11, and the way round the danger 4
    ]
    assert "ZeroDivisionError" in Path("out", rows[0]["feedback"]).read_text(encoding="utf-8")
    for name, more in [("map.txt", "...\n"), ("assignment.toml", "time_limit = 3\n")]:
        write({name: (STORED / name).read_text() + more})
        with pytest.raises(ZeroDivisionError):
            package.grade("assignment.toml", "class", "out", jobs=1)
        shutil.copy(STORED / name, name)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.toml": ASSIGNMENT.replace("search", "serch")}, "unknown kind"),
        ({"a.toml": ASSIGNMENT.replace("time_limit", "timelimit")}, "did you mean 'time_limit'"),
        ({"a.toml": ASSIGNMENT.replace("map.txt", "lost.txt")}, "lost.txt"),
        ({"a.toml": ASSIGNMENT + "format = 2"}, "upgrade"),
        ({"out/notes.txt": ""}, "holds other files"),
        ({"out/grading.json": json.dumps({"format": 3})}, "upgrade"),
        ({"out/grading.json": "{"}, "grading.json"),
    ],
)
def test_a_fault_of_the_teachers_is_one_line(course, peas, files, words):
    write({"class/a.py": RIGHT} | files)
    assert words in peas("grade a.toml class --out out", status=2).err
