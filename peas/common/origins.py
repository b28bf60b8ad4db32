"""Whose a file is: the user's, peas-gym's, or part of Python, a library or the system."""

import functools
import os
import site
import sys
import sysconfig
from pathlib import Path

PACKAGES = ("gridcore", "gym_vacuum", "gym_kuimaze", "agents", "kuimaze2", "peas")
ROOT = Path(__file__).parents[2]
# In a checkout, people put their own agents beside ours, which are these.
OUR_AGENTS = {
    *("__init__", "base", "classic", "episodes", "exercises", "exploring", "filtering", "learning"),
    *("model_based", "planned", "planning", "programs", "py", "qmdp", "rational", "search"),
    *("textbook", "uct", "wanderer"),
}
_UNIX = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/System", "/Library")
_SYSTEM = (os.environ["SYSTEMROOT"],) if os.name == "nt" else _UNIX  # C:\dev is the user's
_LIBRARY_PARTS = ("site-packages", "dist-packages", ".dist-info", ".egg-info", "__pycache__")


@functools.lru_cache(maxsize=4096)
def is_users(path: str) -> bool:
    """Whether a file is no part of peas-gym, Python, an installed library or the system."""
    if path.startswith("<") or is_installed(path):
        return False
    if not is_in_our_packages(path):
        return True
    package, *inside = Path(path).relative_to(ROOT).parts
    return package == "agents" and bool(inside) and Path(inside[0]).stem not in OUR_AGENTS


def is_in_our_packages(path: str | Path) -> bool:
    return any(Path(path).is_relative_to(ROOT / package) for package in PACKAGES)


def is_installed(path: str) -> bool:
    """Whether a file is part of Python, a library, the system or a cache of compiled code."""
    return (
        os.path.join(os.path.realpath(path), "").startswith(_installed_folders())
        or path.endswith((".nbi", ".nbc"))
        or any(part.endswith(_LIBRARY_PARTS) for part in Path(path).parts)
    )


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    """Under Homebrew, the standard library is loaded from outside the folders that Python names."""
    folders = (
        os.path.dirname(os.__file__),
        os.path.join(sys.base_prefix, "DLLs"),
        *(entry for entry in sys.path if Path(entry).match("python3*.zip")),
        *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
        *(*site.getsitepackages(), site.getusersitepackages(), *_SYSTEM),
    )
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
