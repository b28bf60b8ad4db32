"""What Windows does differently, imitated so that it is tested on every system."""

import errno
import io
import os
import pickle
import pickletools
import sys
import tempfile
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from peas.cli import main
from peas.common import files
from peas.common.fingerprint import Inputs, recording
from peas.common.worker import Worker
from peas.sweeps import cluster
from peas.sweeps.jobs import Job, Series
from peas.sweeps.work import ScoreAgent
from peas.worlds import World
from peas.worlds.arguments import plain


def refuse(*_):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_redirected_output_keeps_its_arrows(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit):
        main(["solve"])
    sys.stdout.flush()
    assert "→" in file.getvalue().decode("utf-8")


def test_users_code_may_print_any_letter_in_a_worker(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    with closing(Worker()) as worker:
        assert worker.call(lambda: print("→")) is None


def test_a_file_that_is_open_elsewhere_stays_and_so_does_the_new_content(folder, monkeypatch):
    table, replace = folder / "results.csv", Path.replace
    table.write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", lambda a, b: refuse() if b == table else replace(a, b))
    with pytest.raises(PermissionError, match="Excel") as error:
        files.write_text(table, "new")
    (kept,) = set(folder.iterdir()) - {table}
    assert (table.read_bytes(), kept.read_bytes(), kept.suffix) == (b"old", b"new", ".csv")
    assert error.value.filename == str(table) and str(kept) in error.value.strerror


def test_a_folder_that_refuses_every_name_is_given_up(folder, monkeypatch):
    tries = []

    def taken(*_, **__):
        tries.append(None)
        assert len(tries) < 100
        raise FileExistsError  # Windows' tempfile takes a refusal for this

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "open", taken)
        tempfile.mkstemp(dir=folder)  # as numba does for its cache


def test_a_temporary_file_joins_no_fingerprint(folder):
    with recording(Inputs()) as inputs:
        tempfile.NamedTemporaryFile(dir=folder).close()  # as numba tests a folder
    assert [name for name in inputs.fingerprint(folder) if name.startswith("tmp")] == []


def test_a_job_for_another_machine_holds_no_path_class_of_this_system(folder):
    job = Job(Series(World.of("Vacuum2D-v0"), ScoreAgent("random", 2, False)), seed=0)
    sent = cluster._Call(job, "sweep").job
    names = {argument for _, argument, _ in pickletools.genops(sent) if isinstance(argument, str)}
    assert not names & {"PosixPath", "WindowsPath"}
    assert pickle.loads(sent).series.world.folder == folder


def test_a_stored_path_has_forward_slashes():
    assert plain([PureWindowsPath(r"maps\room.txt")]) == ["maps/room.txt"]
