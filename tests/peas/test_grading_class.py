"""`peas grade` on a class's folder: what is stored, what a rerun does, and how marks go back."""

import csv
import html
import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

import peas as package
from gridcore.errors import FileError
from peas.common.worker import Died
from peas.grading import workers
from peas.grading.corrections import read_corrections
from peas.grading.marks import Mark, Verdict
from peas.grading.store import file_stem

pytestmark = pytest.mark.usefixtures("posix")
STORED = Path(__file__).parents[1] / "stored" / "grading-1"
ASSIGNMENT = 'kind = "search"\nentry = "Agent"\nmaps = ["map.txt"]\ngamma = 0.9\ntime_limit = 30\n'
ANN, BOB = "Ann Žák_11_assignsubmission_file", "Bob Ng_22_assignsubmission_file"
GRADE = "grade a.toml class --out out"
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
    with open("out/grades.csv", encoding="utf-8-sig", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}


@pytest.fixture
def course(folder):
    write({"a.toml": ASSIGNMENT, "map.txt": "SG"})


@pytest.fixture
def unmarked(monkeypatch):
    """Marking anything raises ZeroDivisionError."""
    monkeypatch.setattr("peas.grading.workers.new_launcher", lambda _: 1 / 0)


@pytest.fixture
def claimed(course, monkeypatch):
    """No program is run. Each gets the verdicts that `claimed` holds under its name, or else 1."""
    claims = {}

    def mark(exam, work, launcher):
        given = claims.get(work.name, [{"score": 1.0}])
        verdicts = [Verdict(**{"title": "map", "summary": "Why."} | one) for one in given]
        facts = {"id": work.id, "digest": work.digest, "exam": work.version}
        return Mark(submission=work.name, verdicts=verdicts, **facts)

    monkeypatch.setattr("peas.grading.exam.Exam.mark", mark)
    monkeypatch.setattr("peas.grading.workers.new_launcher", lambda _: io.StringIO())
    monkeypatch.setattr("peas.grading.running.core_count", lambda: 1)
    write({f"class/{ANN}/a.py": RIGHT, f"class/{BOB}/a.py": RIGHT})
    return claims


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def page(row):
    return " ".join(Path("out", row["feedback"]).read_text(encoding="utf-8").split())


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
        name: "review" if name in failed else "ok"
        for name in ("'=1+1.py", "José Ñ.py", "bom.py", "random.py", "dir", *failed)
    }
    assert all(row["score"] == ("" if name in failed else "1.0") for name, row in rows.items())
    assert not any(row["flags"] for row in rows.values())
    text = page(rows["'=1+1.py"])
    assert "&lt;script&gt;" in text and "<script>" not in text and "<img" in text
    assert peas(command).json == first | {"marked": len(failed)}
    assert not Path("out/earlier").exists()

    Path("class/bom.py").unlink()
    write({"class/dir/hw/agents/search.py": RIGHT.replace("(0, 1)", "(0, 0)")})
    second = peas(command).json
    assert (second["marked"], second["seed"]) == (1 + len(failed), first["seed"])
    assert table()["bom.py"] == rows["bom.py"] and page(rows["bom.py"])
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


def test_stored_marks_open_and_go_stale_with_the_assignment_or_a_map(folder, unmarked):
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    rows = package.grade("assignment.toml", "class", "out")
    assert [(row["submission"], row["status"], row["score"]) for row in rows] == [
        ("broken.py", "error", 0),
        ("straight.py", "ok", 0.3636),  # it costs 11, and the way round the danger 4
    ]
    assert "ZeroDivisionError" in page(rows[0]) and "credit in between" in page(rows[1])
    assert not any(row["flags"] for row in rows) and not Path("out/earlier").exists()
    for name, more in [("map.txt", "...\n"), ("assignment.toml", "time_limit = 3\n")]:
        write({name: (STORED / name).read_text() + more})
        with pytest.raises(ZeroDivisionError):
            package.grade("assignment.toml", "class", "out", jobs=1)
        shutil.copy(STORED / name, name)


def test_a_folder_of_format_3_opens_whole(folder, monkeypatch, peas):
    shutil.copytree(STORED.with_name("grading-3"), folder, dirs_exist_ok=True)
    monkeypatch.setattr("peas.grading.workers.new_launcher", lambda _: io.StringIO())  # runs nobody
    result = peas("grade assignment.toml class --out out --jobs 1 --json")
    rows = result.json["grades"]
    assert [(row["id"], row["status"], row["score"], row["flags"]) for row in rows] == [
        ("11", "ok", 0.5, ""),  # its one path is right on the shown map, and not on the hidden one
        ("22", "corrected", 0.25, "our score is 0"),
        ("33", "review", None, ""),
    ]
    assert "Hidden maps" in page(rows[0]) and "credit in between" not in page(rows[0])
    assert result.json["marked"] == 1 and not result.err


def test_late_work_in_a_folder_of_format_1_is_on_its_scale(folder):
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    write({"late.py": (STORED / "class/straight.py").read_text()})
    rows = package.grade("assignment.toml", "late.py", "out")
    assert [row["score"] for row in rows] == [0, 0.3636, 0.3636]
    assert ["earlier release" in row["flags"] for row in rows] == [True, False, True]


def test_old_marks_of_one_students_files_become_one_row(claimed, peas):
    write({"out/grading.json": '{"format": 2, "seed": 0}', "late.py": RIGHT})
    for name, score in [("agent", 0.5), ("tools", 0.0)]:
        verdicts = [{"title": "map", "summary": "", "score": score}]
        old = {"format": 2, "submission": f"ngbob_22_9_{name}.py", "digest": ""}
        write({f"out/marks/{name}.json": json.dumps(old | {"verdicts": verdicts})})
    assert "tools.json" in peas("grade a.toml late.py --out out").err
    assert [(row["id"], row["score"]) for row in table().values()] == [("", "1.0"), ("22", "0.5")]
    assert len(contents("out/earlier")) == 1


def test_a_later_download_adds_and_replaces_rows_and_removes_none(claimed, peas):
    peas(GRADE)
    before = contents("out/marks")
    claimed["Bob Ng-Li"] = [{"score": 0.0}]
    write({f"late/{BOB.replace('Ng', 'Ng-Li')}/a.py": f"{RIGHT}#", "cy.py": RIGHT})
    said = peas("grade a.toml late --out out")
    assert "Ann" not in said.out and "other work of 'Bob Ng-Li' had earned 1" in said.err
    rows = package.grade("a.toml", "cy.py", "out")
    assert [(row["id"], row["score"]) for row in rows] == [("11", 1), ("22", 0), ("", 1)]
    assert all(map(page, rows)) and Path("out/grades.csv").read_bytes()[:6] == b"\xef\xbb\xbfid,"
    (earlier,) = contents("out/earlier").values()
    assert earlier in before.values() and b"Bob" in earlier

    next(Path("out/marks").glob("Bob*")).unlink()
    rows = package.grade("a.toml", "cy.py", "out", seed=1)
    assert [(row["id"], "seed" in row["flags"]) for row in rows] == [("11", True), ("", False)]


def test_another_assignment_is_refused_but_not_one_that_is_moved_or_edited(claimed, peas):
    peas(GRADE)
    before = contents("out")
    write({"b.toml": ASSIGNMENT.replace("30", "20"), "a.toml": ASSIGNMENT.replace("search", "mdp")})
    for name in "ab":
        refusal = peas(f"grade {name}.toml class --out out --seed 1", status=2).err
        assert "another assignment" in refusal and contents("out") == before
    for limit, marked in [("30", 0), ("20", 2)]:
        write({"b.toml": ASSIGNMENT.replace("30", limit)})
        assert peas("grade b.toml class --out out --json").json["marked"] == marked


def test_a_mistyped_entry_can_be_put_right(course, peas):
    write({"a.toml": ASSIGNMENT.replace("Agent", "Agnet"), "class/ann/a.py": RIGHT})
    assert "1 left for review" in peas(GRADE).out
    write({"a.toml": ASSIGNMENT})
    assert peas(f"{GRADE} --json").json["grades"][0]["score"] == 1


def test_a_teachers_corrections_and_edits_last(claimed, peas):
    claimed["Bob Ng"] = [{"status": "review"}]
    peas(f"{GRADE} --fail-under 0", status=1)
    assert "Score" not in page(table()["Bob Ng"]) and "Why." in page(table()["Bob Ng"])
    corrections = "student,score,note\n11,0.5,Copied <b>\nbob ng,0.75,\n"
    write({"out/corrections.csv": corrections, "out/grades.csv": "mine"})
    assert "earlier" in peas(f"{GRADE} --fail-under 0.5").err
    assert not peas(f"{GRADE} --seed 1 --fail-under 0.51", status=1).err
    assert b"mine" in contents("out/earlier").values()
    ann, bob = table().values()
    assert (ann["status"], ann["score"], ann["flags"]) == ("corrected", "0.5", "our score is 1")
    assert bob["score"] == "0.75" and "Copied &lt;b&gt;" in page(ann)
    assert Path("out/corrections.csv").read_text() == corrections


STUDENTS = {"a": ("Žofie Ng", "11"), "b": ("Bo", "22"), "c": ("Bo", "33"), "d": ("=1.py", "")}


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffStudent;Score;Note\r\n;;\r\nžofie ng;0,5;"Late; sorry"\r\n\'=1.py;1\r\n',
        'note,score,student,by\nLate; sorry,"0,5",11,me\n\n,100%,=1.py\n',
        "Week 3, by hand\nstudent\tscore\tnote\n11\t0.5\tLate; sorry\n=1.py\t1\n",
    ],
)
def test_corrections_are_read_as_a_spreadsheet_saves_them(folder, text):
    write({"c.csv": text})
    assert read_corrections(Path("c.csv"), STUDENTS) == {"a": (0.5, "Late; sorry"), "d": (1, "")}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("44,1,", "line 2: no submission"),
        ("Bo,1,", "several"),
        ("22,1,\n22,0,", "line 3: .* already"),
        ("22,80,", "from 0 to 1"),
        ("22,nan,", "from 0 to 1"),
        ("22,0,5", "quotes"),
        ('22,1,"open\n33,1,', "quotes"),
        ("Žofie Ng,1,", "UTF-8"),
    ],
)
def test_a_doubtful_correction_is_refused(folder, lines, words):
    write({"c.csv": f"student,score,note\n{lines}".encode("cp1250")})
    with pytest.raises(FileError, match=words):
        read_corrections(Path("c.csv"), STUDENTS)


def test_a_correction_that_was_sorted_above_the_header_is_not_lost(folder):
    write({"c.csv": "22,1,\nstudent,score,note\n"})
    with pytest.raises(FileError, match="must begin by naming"):
        read_corrections(Path("c.csv"), STUDENTS)


def test_one_submission_needs_no_folder_and_can_go_to_gradescope(claimed, peas):
    write({"mine/a.py": RIGHT, "mine/b.py": RIGHT})
    passed = {"score": 1.0, "matches": ["It ignores <costs>."]}
    claimed["mine"] = claimed["a.py"] = [passed, *[passed | {"score": 0.0, "hidden": True}] * 3]
    before = contents(".")
    said = peas("grade a.toml mine/a.py").out
    assert said.count("map: failed. Why.") == 3 and "It ignores <costs>." in said
    shown = html.unescape(package.grade("a.toml", "mine/a.py")._repr_html_())
    assert "It passed 1 of 4 maps." in shown and "It ignores &lt;costs&gt;." in shown
    assert "--out" in peas("grade a.toml mine", status=2).err and contents(".") == before

    peas("grade a.toml mine --gradescope results.json")
    results = json.loads(Path("results.json").read_text())
    assert (results["score"], results["output"]) == (0.25, "It ignores <costs>.")
    shares = [(test["score"], test["max_score"]) for test in results["tests"]]
    assert shares == [(0.25, 0.25), (0, 0.25), (0, 0.25), (0, 0.25)]
    claimed["mine"] = [{"status": "review"}]
    peas("grade a.toml mine --gradescope results.json")
    assert list(json.loads(Path("results.json").read_text())) == ["output"]


def test_a_students_own_check_in_the_program_does_nothing(course):
    write({"a.py": f"{RIGHT}\nimport peas\npeas.grade('a.toml', 'a.py')"})
    assert package.grade("a.toml", "a.py")[0]["score"] == 1


def test_a_student_can_check_a_zip_that_holds_more_than_the_program(claimed):
    write({"mine/a.py": RIGHT, "mine/tests/check.py": "", "mine/notes.py": ""})
    (row,) = package.grade("a.toml", shutil.make_archive("mine", "zip", "mine"))
    assert (row["submission"], row["score"]) == ("mine.zip", 1)


@pytest.mark.parametrize(("deaths", "status"), [(1, "ok"), (2, "review")])
def test_a_student_whose_worker_dies_is_tried_again_and_then_left_for_review(deaths, status):
    answers = [Died("killed")] * deaths + [SimpleNamespace(status="ok")]
    work = SimpleNamespace(name="a.py", id="", digest="", version="")
    assert workers._mark_in(b"", Mock(**{"call.side_effect": answers}), work).status == status


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.toml": ASSIGNMENT.replace("search", "serch")}, "unknown kind"),
        ({"a.toml": ASSIGNMENT.replace("time_limit", "timelimit")}, "did you mean 'time_limit'"),
        ({"a.toml": ASSIGNMENT.replace("map.txt", "lost.txt")}, "lost.txt"),
        ({"a.toml": ASSIGNMENT + "format = 2"}, "upgrade"),
        ({"out/notes.txt": ""}, "holds other files"),
        ({"out/grading.json": json.dumps({"format": 4})}, "upgrade"),
        ({"out/grading.json": "{"}, "grading.json"),
    ],
)
def test_a_fault_of_the_teachers_is_one_line(course, peas, files, words):
    write({"class/a.py": RIGHT} | files)
    assert words in peas("grade a.toml class --out out", status=2).err
