import contextlib
import gc
import importlib.util
import io
import json
import os
import signal
import sys
from types import SimpleNamespace

import pytest
from forking import forked_workers
from hypothesis import HealthCheck, settings

from peas.cli import main

os.environ["SDL_VIDEODRIVER"] = "dummy"  # no test opens a window on the user's desktop
os.environ["PEAS_QUIET_COMPILE"] = "1"  # what a command prints must not depend on the cache
os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side, and torch's threads would fight
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # a full collection walks over all of torch and numba, so make it rare
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# What an installation may lack, and the product's words when it does. Windows has no `posix`.
OPTIONAL = {
    "stable_baselines3": 'run pip install ".[rl]"',
    "distributed": 'run pip install ".[cluster]"',
    **dict.fromkeys(["torch", "sb3_contrib", "tensorboard", "dask", "moviepy"]),
    **dict.fromkeys(["posix", "resource"]),
}
LACKING = [name for name in OPTIONAL if not importlib.util.find_spec(name)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test or a file that fails for want of an optional module is skipped.

    With the `dev` extra on Linux or macOS nothing is lacking, so no failure is hidden there.
    """
    report = yield
    for name in LACKING if report.failed else ():
        signs = filter(None, [f"No module named '{name}'", OPTIONAL[name]])
        if any(sign in report.longreprtext + report.capstderr for sign in signs):
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"it needs {name}")
            break
    return report


pytest_make_collect_report = pytest_runtest_makereport


@pytest.fixture(scope="session", autouse=True)
def quick_workers():
    """Worker processes start by a fork, on the system where that is safe."""
    with forked_workers() if sys.platform == "linux" else contextlib.nullcontext():
        yield


@pytest.fixture
def posix():
    """For a test that needs `fork`, POSIX signals or POSIX permissions."""
    importlib.import_module("posix")


@pytest.fixture
def rough_charts(monkeypatch):
    """Charts are drawn but not laid out, which halves their cost, for tests that never look."""
    from peas.common import charts

    save_png = charts.save_png

    def save_roughly(axes, path):
        charts.figure_of(axes).set_layout_engine(None)
        save_png(axes, path)

    monkeypatch.setattr(charts, "save_png", save_roughly)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, from which modules can be imported afresh."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def peas(folder):
    """Runs the command line in this process: `peas("solve --json").json`."""

    def run(line, *more, status=0):
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as stop,
        ):
            main([*line.split(), *map(str, more)])
        result = SimpleNamespace(out=out.getvalue(), err=err.getvalue())
        assert stop.value.code == status, result.err
        if status == 2:
            assert result.out == "" and result.err.count("\n") == 1
        elif "--json" in line:
            result.json = json.loads(result.out, parse_constant=pytest.fail)
        return result

    return run
