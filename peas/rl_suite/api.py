"""`peas.suite`. Importing this is cheap: the machinery is loaded by the first call."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from gridcore.errors import InputError
from peas.common.files import Row
from peas.worlds.arguments import Json
from peas.worlds.suite import STEPS

T = TypeVar("T")


def suite(
    agents: Iterable[str | os.PathLike[str]] = (),
    train: Iterable[str | Mapping[str, Json]] = (),
    *,
    out: str | os.PathLike[str],
    seeds: int = 1,
    steps: int = STEPS,
    tasks: Iterable[str] | None = None,
    episodes: int | None = None,
    flat: bool = False,
    time_limit: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = 60.0,
) -> list[Row]:
    """Score agents and learners on the tasks of `peas.SUITE`, as `peas suite` does.

    Args:
        agents: built-in names, run folders and `file.py:name`. `{task}` stands for a task's id.
        train: learners' names and `file.py:name`, or dicts of an `algo` and its settings.
        out: the folder where the results are kept. A second call does only what is missing.
        seeds: how many times each learner is trained, and each agent plays.
        steps: a learner's budget for each task and seed.
        tasks: some of the suite's ids; by default all.
        episodes: replaces each task's number of test episodes, for a quick trial.
        flat: whether your own agents and learners are given each observation as one vector, as
            the tasks' `Flat/` twins give it. The episodes and the scales stay the same.
        time_limit: the most seconds that each job may take.
        jobs: the number of local worker processes; by default one for each core.
        scheduler: the address of a running Dask cluster, to be used in their place.
        wait: for how many seconds the cluster may have no workers.

    Returns:
        A row for each agent and learner, as `peas suite --json` prints it. Failed jobs also give a
        warning.

    Raises:
        InputError: a name is unknown, an agent suits no task, or `out` holds other results.
        FileError: `out` cannot be written, or its database is damaged.
    """
    from peas.rl_suite.running import entry_of, run_suite

    names = _listed(agents)
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"workers cannot be sent {name!r:.60}; name it as file.py:name")
    chosen = None if tasks is None else _listed(tasks)
    entry = entry_of(
        map(str, names), _listed(train), seeds, steps, chosen, episodes, time_limit, flat
    )
    rows, outcome = run_suite(entry, Path(out).expanduser(), jobs, scheduler, wait)
    if outcome.failed:
        warnings.warn(outcome.failures(), RuntimeWarning, stacklevel=2)
    return rows


def _listed(given: Iterable[T]) -> list[T]:
    """One name or dict stands for a list of it."""
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)  # type: ignore[list-item]
