"""Planners by name."""

import functools
from pathlib import Path

from agents.planning import solve
from agents.planning.answers import Planner
from agents.planning.planners import method_name
from gridcore.errors import InputError
from peas.common import plugins


def planner_name(method: str | Planner, folder: Path = Path()) -> str:
    """A built-in method's full name; or `file.py:name`, once it is known to load."""
    if not isinstance(method, str):
        return getattr(method, "__name__", type(method).__name__).strip("<>")
    if ":" not in method:
        return method_name(method)
    if not callable(plugins.load(method, folder)):
        raise InputError(f"{method} is no planner: write def plan(mdp, gamma)")
    return method


def load_planner(method: str | Planner, folder: Path = Path()) -> Planner:
    """Ours and the user's alike, as a function of a model and a discount."""
    if not isinstance(method, str):
        return method
    if ":" in method:
        return plugins.load(method, folder)
    return functools.partial(solve, method=method)
