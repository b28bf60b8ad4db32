"""Where agents meet worlds: comparisons, training runs, the report, sweeps and the command line.

Importing this package registers all the envs.
"""

import importlib
from typing import TYPE_CHECKING

from peas import startup  # noqa: F401 - this must precede the slow imports
from peas.planning.benchmark import bench
from peas.rl_suite.api import suite
from peas.scoring.comparison import compare
from peas.scoring.roster import make_agent
from peas.sweeps.api import sweep
from peas.worlds import Attainable, Optimum, Task, register_task
from peas.worlds.suite import SUITE
from peas.worlds.vacuum import clairvoyant

if TYPE_CHECKING:
    from peas.grading.running import grade
    from peas.recording.learners import record_training
    from peas.recording.planners import record_solve
    from peas.recording.searches import record_search
    from peas.train_and_score import train

__all__ = [
    "SUITE",
    "Attainable",
    "Optimum",
    "Task",
    "bench",
    "clairvoyant",
    "compare",
    "grade",
    "make_agent",
    "record_search",
    "record_solve",
    "record_training",
    "register_task",
    "suite",
    "sweep",
    "train",
]

# These modules are slow to import.
_ON_USE = {
    "grade": "peas.grading.running",
    "record_search": "peas.recording.searches",
    "record_solve": "peas.recording.planners",
    "record_training": "peas.recording.learners",
    "train": "peas.train_and_score",
}


def __getattr__(name: str) -> object:
    if name not in _ON_USE:
        raise AttributeError(f"module 'peas' has no attribute {name!r}")
    return getattr(importlib.import_module(_ON_USE[name]), name)
