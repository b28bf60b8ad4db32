"""Converting a database of format 2, which held this machine's paths."""

import dataclasses
import json
import sqlite3
from contextlib import suppress

from peas.common import plugins
from peas.common.fingerprint import ABSENT, Fingerprint, digest, file_digest, look_up, name_from
from peas.common.origins import is_installed
from peas.sweeps.jobs import Series
from peas.sweeps.study import Study
from peas.sweeps.work import TrainLearner


def migrate(database: sqlite3.Connection, study: Study) -> None:
    """Give each result a fingerprint. What is damaged stays so, and is set aside later."""
    converted: dict[str, Fingerprint] = {}
    for name, text in database.execute("SELECT * FROM sources").fetchall():
        with suppress(ValueError, TypeError, AttributeError):
            converted[name] = _fingerprint(json.loads(text), study)
    database.execute("DELETE FROM sources")
    database.executemany(
        "INSERT INTO sources VALUES (?, ?)", ((k, json.dumps(v)) for k, v in converted.items())
    )
    for job in study.all_jobs():
        series, query = job.series, "SELECT defaults, sources FROM results WHERE key = ?"
        defaults, name = database.execute(query, [job.key]).fetchone() or (None, None)
        if name in converted:
            listed = json.dumps(_in_checkout(series) | converted[name])
            name = digest(listed.encode())
            defaults = series.defaults if defaults in _with_greedy_fixed(series) else defaults
            database.execute("REPLACE INTO sources VALUES (?, ?)", (name, listed))
            database.execute(
                "UPDATE results SET defaults = ?, sources = ? WHERE key = ?",
                (defaults, name, job.key),
            )


def _fingerprint(listed: list[tuple[str, str, str]], study: Study) -> Fingerprint:
    """Each file had a path from the study's folder, an absolute path and a digest."""
    found = {}
    for relative, absolute, stored in listed:
        name = relative.replace("\\", "/")
        if look_up(name, study.folder) == ABSENT and file_digest(absolute) == stored != ABSENT:
            name = name_from(study.folder, absolute)  # the study has moved without it
        if not is_installed(absolute):
            found[name] = stored
    return found


def _in_checkout(series: Series) -> Fingerprint:
    """Format 2 overlooked a user's file among our packages, so it counts from now on."""
    folder = series.world.folder
    names = (name for name, version in series.code.items() if not version)
    paths = filter(None, (plugins.find_file(name.rpartition(":")[0], folder) for name in names))
    return {name_from(folder, str(path)): file_digest(path) for path in paths}


def _with_greedy_fixed(series: Series) -> list[str]:
    """The digests that a learner's defaults had while `greedy` was not left to a trial."""
    work = series.work
    if not isinstance(work, TrainLearner) or (work.settings or {}).get("greedy", 0) is not None:
        return []
    fixed = ((work.settings or {}) | {"greedy": greedy} for greedy in (True, False))
    works = (dataclasses.replace(work, settings=settings) for settings in fixed)
    return [dataclasses.replace(series, work=one).defaults for one in works]
