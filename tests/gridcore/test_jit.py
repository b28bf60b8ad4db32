"""The compile cache serves current code, or none."""

import errno
import gc
import importlib
import itertools
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event

from gridcore.jit import brief_kernel, cache, kernel, lean_kernel
from gridcore.jit.cache import KernelCache

SOURCES = {
    "jit_sample/__init__.py": "",
    "jit_sample/constants.py": "import numpy as np\nSCALE = 2\nTABLE = np.array([0, 10])\n",
    "jit_sample/far/__init__.py": "",
    "jit_sample/far/rule.py": """
from gridcore.jit import lean_kernel

@lean_kernel
def shifted(x):
    return x + 100
""",
    "jit_sample/main.py": """
from gridcore.jit import kernel
from jit_sample import constants
from jit_sample.constants import TABLE
from jit_sample.far.rule import shifted

@kernel
def answer(x):
    return shifted(x) * constants.SCALE + TABLE[1]
""",
}
ANSWER = (1 + 100) * 2 + 10

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package with Windows line ends, and its cache."""
    for name, source in SOURCES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source, newline="\r\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PEAS_ALWAYS_COMPILE", "1")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    yield tmp_path
    forget_imports()


def forget_imports():
    for name in [name for name in sys.modules if name.startswith("jit_sample")]:
        del sys.modules[name]


def run_afresh():
    """(The kernel's result, whether it came from the cache), as in a new process."""
    forget_imports()
    answer = importlib.import_module("jit_sample.main").answer
    return answer(1), bool(answer.stats.cache_hits)


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("far/rule.py", b"100", b"200", (1 + 200) * 2 + 10),
        ("constants.py", b"SCALE = 2", b"SCALE = 3", (1 + 100) * 3 + 10),
        ("constants.py", b"10]", b"20]", (1 + 100) * 2 + 20),
        ("main.py", b"+ TABLE", b"- TABLE", (1 + 100) * 2 - 10),
    ],
)
def test_an_edit_to_anything_that_a_kernel_uses_recompiles_it(package, file, old, new, expected):
    assert [run_afresh(), run_afresh()] == [(ANSWER, False), (ANSWER, True)]
    path = package / "jit_sample" / file
    path.write_bytes(path.read_bytes().replace(old, new))
    assert [run_afresh(), run_afresh()] == [(expected, False), (expected, True)]


def test_numba_still_has_the_private_parts_that_the_cache_replaces():
    # Setting an attribute that numba has renamed would raise nothing, and do nothing.
    own = numba.njit(cache=True)(forget_imports)
    assert isinstance(kernel(forget_imports)._cache, KernelCache)
    assert type(own._cache) is KernelCache.__base__
    assert {"load", "save", "flush"} <= set(dir(own._cache._cache_file))


def test_the_cache_is_in_our_format_and_numba_can_empty_it(package):
    run_afresh()
    assert [path.suffix for path in package.glob("cache/*/*")] == [".nbc"] * 2  # and no index
    sys.modules["jit_sample.main"].answer._cache.flush()  # as `recompile` does
    assert not list(package.glob("cache/*/main.*"))


@pytest.mark.parametrize("decorator", [lean_kernel, brief_kernel])
def test_numbas_private_option_still_turns_reference_counts_off(decorator):
    with pytest.raises(numba.core.errors.NumbaError, match="NRT"):
        decorator(lambda: np.empty(1))()


def test_numba_still_announces_compiling_and_loading_which_time_limits_leave_out(package):
    for _ in ("compiled", "loaded"):
        with event.install_recorder("numba:compiler_lock") as recorder:
            run_afresh()
        assert recorder.buffer


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:200], lambda data: data.replace(b"\0", b"\1")]
)
def test_a_damaged_cache_is_replaced(package, damage):
    run_afresh()
    for path in package.glob("cache/*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run_afresh(), run_afresh()] == [(ANSWER, False), (ANSWER, True)]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_cache_stops_nothing(package, monkeypatch, code):
    def refuse(path, data):
        path.touch()
        raise OSError(code, "cannot write")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert [run_afresh(), run_afresh()] == [(ANSWER, False)] * 2
    assert not list(package.glob("cache/*/*"))


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """Makes a kernel of a function, as a new process would. The cache starts empty."""
    monkeypatch.delenv("PEAS_ALWAYS_COMPILE", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("gridcore.jit.deferred.Deferred._least_turns", 5000)
    return kernel


def count_up(counts, turns):
    while turns > 0:
        counts[0] += 1
        turns -= 1


def narrow(bytes_, flags):
    total = bytes_[0]
    total += bytes_[0] * bytes_[0]
    return total, flags[0] + flags[0], ~(flags[0] & flags[0]), bytes_[0] << 8


def wrapping(x):
    return x * x >> 60


def single_precision(x):
    return x[0] * 0.1


def summed(x):
    return x.sum()


def logarithms(x):
    for k in range(len(x)):
        x[k] = np.log1p(x[k]) + np.exp(x[k])
    return x[0]


def drawn():
    np.random.seed(1)  # noqa: NPY002 - numba's own generator, which is not numpy's
    return np.random.randint(0, 1000)  # noqa: NPY002


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (count_up, (np.zeros(1), 10), None),
        (narrow, (np.uint8([200]), np.array([True])), (40200, 2, False, 51200)),
        (logarithms, (np.array([-1.0]),), -np.inf),
    ],
)
def test_a_small_job_is_not_compiled(cold, function, arguments, expected):
    small = cold(function)
    assert small(*arguments) == expected
    assert not small.signatures


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (wrapping, (3 * 2**30,)),
        (single_precision, (np.float32([3]),)),
        (summed, (np.array([1e16, *[1.0] * 15]),)),
        (drawn, ()),
    ],
)
def test_what_python_would_calculate_otherwise_is_compiled(cold, function, arguments):
    inexact = cold(function)
    inexact(*arguments)
    assert inexact.signatures


def test_logarithms_agree_with_machine_code_to_the_last_bit(cold):
    ours, theirs = np.linspace(0, 3, 2000), np.linspace(0, 3, 2000)
    cold(logarithms)(ours)
    numba.njit(logarithms)(theirs)
    assert ours.tolist() == theirs.tolist()


def test_a_long_loop_on_small_arguments_is_undone_and_compiled(cold):
    counts, long = np.zeros(1), cold(count_up)
    long(counts, 10**6)
    assert counts[0] == 10**6 and long.signatures and gc.isenabled()
    later = cold(count_up)
    later(counts, 1)
    assert later.stats.cache_hits  # a full cache is used at once
    assert "cfunc." not in long.inspect_llvm(long.signatures[0])  # a private option has its effect


def test_small_jobs_add_up_over_processes(cold):
    compiled = []
    for _ in range(3):
        often = cold(count_up)
        often(np.zeros(1), 2200)
        compiled.append(bool(often.signatures))
    assert compiled == [False, False, True]


def test_nothing_is_interpreted_under_a_clock_that_stops_for_the_compiler(cold):
    timed = cold(count_up)
    with event.install_listener("numba:compiler_lock", event.TimingListener()):
        timed(np.zeros(1), 1)
    assert timed.signatures


def test_a_long_wait_is_announced_once(package, monkeypatch, caplog):
    monkeypatch.delenv("PEAS_QUIET_COMPILE")
    monkeypatch.setattr(cache, "_misses", itertools.count(2))
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    cache.announce.cache_clear()
    run_afresh()
    cache.announce()  # as for a worker
    assert [message.split(",")[0] for message in caplog.messages] == ["Compiling"]
