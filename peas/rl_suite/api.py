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
    out: str | os.PathLike[str] | None = None,
    seeds: int = 1,
    steps: int = STEPS,
    tasks: Iterable[str] | None = None,
    episodes: int | None = None,
    flat: bool = False,
    reference: bool = False,
    time_limit: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = 60.0,
) -> list[Row]:
    """Score agents and learners on the tasks of `peas.SUITE`, as `peas suite` does.

    Args:
        agents: built-in names, run folders and `file.py:name`. `{task}` stands for a task's id,
            and `{seed}` for a seed. A function with the parameters `task` and `seed` is called for
            each run's agent, with the id that `gym.make` takes.
        train: learners' names and `file.py:name`, or dicts of an `algo` and its settings.
        out: the folder where the results are kept. A second call does only what is missing.
            The reference results alone need none.
        seeds: how many times each learner is trained, and each agent plays.
        steps: a learner's budget for each task and seed.
        tasks: ids that `peas list` shows for the suite; by default those of `peas.SUITE`.
        episodes: plays only the first so many test episodes, for a quick trial.
        flat: whether your own agents and learners are given each observation as one vector, as
            the tasks' `Flat/` twins give it. The episodes and the scales stay the same.
        reference: whether to add the rows of the reference results.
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
    from peas.rl_suite.entrants import SuiteEntry, Terms
    from peas.rl_suite.running import entrants_of, run_suite

    names = _listed(agents)
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"workers cannot be sent {name!r:.60}; name it as file.py:name")
    folder = None if out is None else Path(out).expanduser()
    terms = Terms.of(None if tasks is None else _listed(tasks), episodes, folder)
    entrants = entrants_of(map(str, names), _listed(train), steps)
    entry = SuiteEntry(entrants, terms, seeds, time_limit, flat, reference)
    everyone, outcome = run_suite(entry, folder, jobs, scheduler, wait)
    if outcome.failed:
        warnings.warn(outcome.failures(), RuntimeWarning, stacklevel=2)
    return [scores.row(terms) for scores in everyone]


def _listed(given: Iterable[T]) -> list[T]:
    """One name or dict stands for a list of it."""
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)  # type: ignore[list-item]
