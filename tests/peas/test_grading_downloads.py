"""What is a submission in a folder or a download, and what programs it holds. Nothing is run."""

import hashlib
import io
import json
import os
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridcore.errors import InputError
from peas.grading import archives
from peas.grading.sources import programs_in
from peas.grading.submissions import digest_of, find_submissions, student_of

RIGHT = b"class Agent: pass\n"
OTHER = b"def Agent(): pass\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            info = name if isinstance(name, zipfile.ZipInfo) else zipfile.ZipInfo(name)
            archive.writestr(info, data, method)
    return buffer.getvalue()


def notebook(*texts):
    cells = [{"cell_type": "code", "source": text.splitlines(keepends=True)} for text in texts]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "Hi"}, *cells]}).encode()


def write(files, root="class"):
    for name, data in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).mkdir() if name.endswith("/") else Path(root, name).write_bytes(data)
    return Path(root)


@pytest.fixture(params=["unpacked", "zipped", "in a top folder"])
def download(request, folder):
    def make(files):
        if request.param == "unpacked":
            return write(files)
        top = "" if request.param == "zipped" else "top\\"
        Path("all.ZIP").write_bytes(zipped({top + name: data for name, data in files.items()}))
        return Path("all.ZIP")

    return make


def rows(path, **arguments):
    found, _ = find_submissions(Path(path), "Agent", **arguments)
    with ThreadPoolExecutor(3) as pool:
        files = pool.map(lambda one: one.read(), found)
        return [(one.name, one.id, one.late, next(files)) for one in found]


def mains(files, file=None):
    return [program.main for program in programs_in(files, "Agent", file)]


def test_each_file_or_folder_is_a_submission_with_its_own_helpers(download):
    path = download(
        {
            "ann.py": b"import tools, bob, random\n'data.txt', 'model.zip', 'di.zip'\n" + RIGHT,
            "bob.py": RIGHT,
            "di.zip": zipped({"agent.py": RIGHT}),
            "model.zip": zipped({"weights": b""}),
            "eve.ipynb": notebook("!pip install x\nimport tools", "class Agent: pass"),
            **dict.fromkeys(["random.py", "tools.py", "data.txt", "Fay.PY", "gus.rar"], b""),
            **dict.fromkeys([".DS_Store", "__MACOSX/._ann.py", "marks/grading.json"], b""),
            **dict.fromkeys(["Cy/hw/agent.py", "Cy/kuimaze2/map.py", "Cy/.git/a.py"], RIGHT),
            **dict.fromkeys(["Cy/pyvenv.cfg", "Cy/Lib/a.py", "Cy/bin/python", "a.pdf"], b""),
        }
    )
    assert {name: sorted(files) for name, _, _, files in rows(path)} == {
        "ann.py": ["ann.py", "data.txt", "model.zip", "tools.py"],
        "Cy": ["hw/agent.py"],
        "eve.ipynb": ["eve.ipynb", "tools.py"],
        **{name: [name] for name in ("bob.py", "di.zip", "Fay.PY", "gus.rar", "random.py")},
    }
    assert find_submissions(path, "Agent")[1] == ["a.pdf", "data.txt", "model.zip", "tools.py"]


def test_links_are_followed_only_to_a_students_own_files(folder, posix):
    write({"bob.py": RIGHT, "Cy/agent.py": OTHER})
    os.symlink(folder / "class/bob.py", "class/Cy/borrowed.py")
    os.symlink(folder / "class/Cy", "class/Cy/loop")
    os.symlink("agent.py", "class/Cy/own.py")
    os.symlink("link.py", "class/link.py")
    _, cy, link = find_submissions(Path("class"), "Agent")[0]
    assert cy.read() == {"agent.py": OTHER, "own.py": OTHER}
    with pytest.raises(InputError, match="link to nothing"):
        link.read()
    (info := zipfile.ZipInfo("link.py")).external_attr = stat.S_IFLNK << 16
    [program] = programs_in({"a.zip": zipped({info: b"/etc", "a.py": RIGHT})}, "Agent", None)
    assert program.files == {"a.py": RIGHT}


def test_moodle_gives_one_submission_for_each_id(download):
    path = download(
        {
            "Zoë de_Vries_11_assignsubmission_file/hw/agent.py": RIGHT,
            "Zoë de_Vries_11_assignsubmission_onlinetext_/onlinetext.html": b"",
            "Al Li_12_assignsubmission_file_my_agent-1.py": RIGHT,
            "Al Li_12_assignsubmission_file__tools.py": b"",
            "Al Li_13_assignsubmission_file_/": b"",
            "Bo_14_assignsubmission_file_/grading.json": b"",
        }
    )
    assert rows(path) == [
        ("Al Li", "12", False, {"my_agent-1.py": RIGHT, "_tools.py": b""}),
        ("Al Li", "13", False, {}),
        ("Bo", "14", False, {"grading.json": b""}),
        ("Zoë de_Vries", "11", False, {"hw/agent.py": RIGHT, "onlinetext.html": b""}),
    ]


def test_canvas_gives_each_students_latest_files(download):
    path = download(
        {
            "lial_late_11_501_agent.py": OTHER,
            "lial_LATE_11_502_agent-2.py": OTHER,
            "lial_LATE_11_503_agent-10.py": RIGHT,
            "lial_LATE_11_504_helper-1.py": b"",
            "lial_12_505_a.py": RIGHT,
            "lial_12_506_hw_2_3_b.py": OTHER,
            "o_neilbo_13_text.html": b"",
        }
    )
    assert rows(path) == [
        ("lial", "11", True, {"agent.py": RIGHT, "helper.py": b""}),
        ("lial", "12", False, {"a.py": RIGHT, "hw_2_3_b.py": OTHER}),
        ("o_neilbo", "13", False, {"text.html": b""}),
    ]
    assert student_of("o_neilbo_LATE_13_7_a.py") == ("o_neilbo", "13")
    assert student_of("ann.py") == ("ann.py", "")


def test_canvas_files_that_may_be_two_works_are_both_kept(folder):
    files = {"al_7_1_hw-1.py": RIGHT, "al_7_2_hw-2.py": OTHER}
    files |= {"bo_8_3_hw-1.py": OTHER, "bo_8_4_hw.py": RIGHT}
    (*_, parts), (*_, reordered) = rows(write(files))
    assert mains(parts) == ["hw-1.py", "hw-2.py"] and mains(reordered) == ["hw-1.py", "hw.py"]


@pytest.mark.parametrize(
    "names",
    [
        ["hw_2024_01_ann.py", "hw_2024_01_bob.py"],
        ["hw_2024_10_ann.py", "hw_2024_10_bob.py"],
        ["hw_2024_10_ann.py", "hw_2024_11_bob.zip"],
        ["ann_2024_10_hw.py", "bob_2024_10_hw.py"],
    ],
)
def test_plain_files_with_numbers_are_not_one_student(folder, names):
    files = {name: zipped({"a.py": RIGHT}) if "zip" in name else RIGHT for name in names}
    assert rows(write(files)) == [(name, "", False, {name: files[name]}) for name in names]


def test_a_path_can_be_one_submission(folder):
    main, moodle = b"import tools\n" + RIGHT, "Al_5_assignsubmission_file"
    write({"a.py": main, "tools.py": b"", "a.toml": b"", "out/x": b""}, "mine")
    write({"al_7_1_a-1.py": main, "al_7_2_tools.py": b"", "bo_8_3_tools.py": OTHER})
    write({"a.py": main, "tools.py": b""}, moodle)
    files, besides = {"a.py": main, "tools.py": b""}, [Path("mine/a.toml"), Path("mine/out")]
    assert rows("mine", one=True, besides=besides) == [("mine", "", False, files)]
    assert rows("mine", besides=besides) == rows("mine/a.py") == [("a.py", "", False, files)]
    assert rows("class/al_7_1_a-1.py") == [("al", "7", False, files)]
    assert rows(moodle) == rows(f"{moodle}/a.py") == [("Al", "5", False, files)]
    with pytest.raises(InputError, match="is not a folder"):
        rows("mine/a.toml")


def test_the_digest_is_that_of_stored_marks():
    listing = ascii([("a.py", hashlib.sha256(RIGHT).digest())])
    assert digest_of({"a.py": RIGHT}) == hashlib.sha256(listing.encode()).hexdigest()


def test_every_file_that_could_have_been_meant_is_a_program():
    importing = b"from lib import (\n    Agent,\n)\n"
    assert mains({"a.py": RIGHT, "x/y/long.PY": OTHER, "t.py": importing}) == [
        "a.py",
        "x/y/long.py",
    ]
    assert mains({"a.py": RIGHT, "x/Agent.py": OTHER}, "agent.py") == ["x/Agent.py"]
    assert mains({"t.py": importing, "u.py": b"f(\n  Agent=1)\ndef g():\n  Agent = 2"}) == ["t.py"]
    assert mains({"a.py": b"class Agent:\n  def (", "b.py": b"\xff"}) == ["a.py"]
    assert mains({"a.py": RIGHT, "copy.py": RIGHT}) == ["a.py"]
    assert len(mains({"1/a.py": RIGHT, "1/t.py": b"1", "2/a.py": RIGHT, "2/t.py": b"2"})) == 2


def test_a_zips_programs_hold_only_its_own_files():
    inner = zipped({"b.zip": zipped({"c.zip": zipped({"hw\\c.py": OTHER, "./d": b""})})})
    files = {"a.py": RIGHT, "a.zip": inner, "model.zip": b"not a zip"}
    programs = programs_in(files, "Agent", None)
    assert [one.files for one in programs] == [files, {"hw/c.py": OTHER, "d": b""}]


def test_ipythons_commands_are_passed_over():
    cells = ["if x:\n  !pip install \\\n y\n%cd z", "%%bash\nls -l"]
    cells += ["%%time\nAgent = '''\n!'''", "y = (1\n%x)\n# %%"]
    [program] = programs_in({"a.ipynb": notebook(*cells)}, "Agent", None)
    assert program.files["a.ipynb"].decode().split("\n# %%\n") == [
        "if x:\n  pass\n\npass",
        "pass",
        "pass\nAgent = '''\n!'''",
        "y = (1\n%x)\n#\n",
    ]
    [program] = programs_in({"a.py": b"!pip install y\r\n" + RIGHT}, "Agent", None)
    assert program.files == {"a.py": b"pass\r\n" + RIGHT}
    [program] = programs_in({"a.py": b"get_ipython().system('ls')\r\n" + RIGHT}, "Agent", None)
    assert program.files == {"a.py": b"pass\r\n" + RIGHT}


def encrypted():
    data = bytearray(zipped({"a.py": RIGHT}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth > 1 else {"a.py": RIGHT})


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "it holds nothing"),
        ({"a.zip": zipped({"b.py": b""}), "c.pdf": b""}, r"holds a.zip, c.pdf, a.zip/b.py"),
        ({"a.py": RIGHT.decode().encode("utf-16")}, "cannot decode a.py"),
        ({"a.ipynb": b"[]"}, "a.ipynb is a damaged notebook"),
        ({"a.zip": nested(1)[:-9]}, "a.zip is damaged"),
        ({"a.zip": encrypted()}, "in a.zip, a.py is encrypted"),
        ({"a.zip": zipped({"a.py": RIGHT}, zipfile.ZIP_BZIP2)}, "other than deflate"),
        ({"a.rar": b""}, "a.rar is not opened"),
        ({"a.zip": nested(4)}, "within 3 zips"),
        ({f"{n}.py": RIGHT + b"#" * n for n in range(6)}, "over 5 files"),
    ],
)
def test_work_without_a_program_has_a_reason(files, reason):
    with pytest.raises(InputError, match=reason):
        mains(files)


@pytest.mark.parametrize(
    "name",
    ["/x", "../x", "y/../../x", "..\\x", "C:x", "y/C:/x", "x" * 256, "y/" * 999 + "x", "a.py/x"],
)
def test_a_bad_name_makes_only_that_work_unreadable(folder, name):
    with pytest.raises(InputError, match=r"leads out|too long|also a file"):
        mains({"a.py": RIGHT, "a.zip": zipped({"a.py": RIGHT, name: b""})})
    bad = f"/al{name}" if name.startswith("/") else f"al/{name}"
    Path("all.zip").write_bytes(zipped({"al/a.py": RIGHT, bad: b"", "bo.py": RIGHT}))
    al, bo = find_submissions(Path("all.zip"), "Agent")[0]
    assert bo.read() == {"bo.py": RIGHT}
    with pytest.raises(InputError):
        al.read()


def test_the_limits_are_for_all_zips_together_and_not_for_clutter(folder, monkeypatch):
    monkeypatch.setattr(archives, "MAX_FILES", 4)
    monkeypatch.setattr(archives, "MAX_BYTES", 5000)
    large = zipped({"a.py": RIGHT, "x": bytes(3000), ".git/x": bytes(9000)})
    many = zipped({"a.py": RIGHT, "b": b"", "c": b"", "__MACOSX/a": b"", "__MACOSX/b": b""})
    for data in (large, many):
        assert mains({"1.zip": data}) == ["a.py"]
        with pytest.raises(InputError, match="over the limit"):
            mains({"1.zip": data, "2.zip": data})
    with pytest.raises(InputError, match="over the limit"):
        rows(write({"al/x": bytes(5001)}))
    monkeypatch.setattr(archives, "MAX_ENTRIES", 4)
    with pytest.raises(InputError, match="4 entries"):
        rows(write({"all.zip": many}) / "all.zip")


NOTEBOOK = notebook("!ls\nclass Agent: pass")
SAMPLES = {
    "a.ipynb": NOTEBOOK,
    "a.zip": zipped({"é/a.py": RIGHT, "b.ipynb": NOTEBOOK}),
    "b.zip": zipped({"a.zip": nested(1), "b.ipynb": NOTEBOOK}, zipfile.ZIP_STORED),
}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(name=st.sampled_from(list(SAMPLES)), random=st.randoms(use_true_random=True))
def test_damage_raises_nothing_but_an_input_error(name, random):
    data = bytearray(SAMPLES[name])
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data))
        data[at : at + random.choice([1, 1, 1, 9])] = random.randbytes(1)
    with suppress(InputError):
        for program in programs_in({name: bytes(data)}, "Agent", None):
            assert program.main in program.files
            assert not any(
                path.startswith("/") or ".." in path.split("/") for path in program.files
            )
