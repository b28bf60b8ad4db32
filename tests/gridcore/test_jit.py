"""The compile cache serves current code, or none."""

import errno
import importlib
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event

from gridcore.jit import brief_kernel, kernel, lean_kernel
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
