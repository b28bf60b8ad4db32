"""Matching the results of format 1 with a study's jobs.

Format 1 knew less about what a result depended on. A result is kept if it is known to be right
still. One that may be outdated is set aside, and its job runs again.
"""

import ast
import json
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gridcore import LAYOUTS, load_map
from gridcore.maps.files import is_path
from peas.common.files import Row
from peas.common.fingerprint import digest
from peas.common.origins import is_users
from peas.common.plugins import locate
from peas.sweeps.jobs import Job, Series
from peas.sweeps.planners import TimePlanner
from peas.sweeps.rows import DAMAGED, RETUNED, parse_row
from peas.sweeps.study import Study, StudyPart
from peas.sweeps.work import ScoreAgent, TrainLearner, Work
from peas.training.checkpoint import Checkpoint
from peas.training.formats import CHECKPOINT, RECORD
from peas.worlds import from_format_1

_MAP_ARGUMENTS = ("layout", "map")
_NAMES = ("env", "map", "kind", "agent", "seed")
_FOUND_AFRESH = ("optimum", "optimum_kind", "best_tour", "regret", "regret_ci95")
_MAY_READ_A_FILE = re.compile(r"open|load|read|import|from_?(file|txt|pretrained)|exec|connect")


@dataclass(frozen=True)
class OldResult:
    key: str
    text: str
    row: Row
    job: Job | None  # None if the study does not ask for it
    outdated: str = ""  # the reason, if it must not be used


def match(database: sqlite3.Connection, study: Study, folder: Path) -> Iterator[OldResult]:
    """Each row of the table `format_1`, but for failures. `folder` holds the runs."""
    query = "SELECT key, row FROM format_1 WHERE failed IS NOT 1"
    rows = (parse_row(text) for _, text in database.execute(query))
    learners = sorted({row["agent"] for row in rows if row and row["kind"] == "train"})
    by_key: dict[str, tuple[Job, str]] = {}
    by_names: dict[tuple[object, ...], str] = {}
    for part in study.parts:
        arguments = _old_arguments(part, study.folder)
        for series, _ in part.series:
            name = _old_name(series.work, learners)
            unrecorded = _why_unrecorded(series)
            outdated = unrecorded or _why_outdated(arguments, series)
            unknown = unrecorded or _why_the_map_may_differ(part)
            facts = [part.world.env, arguments, series.work.kind, _old_identity(series, name)]
            for seed in study.seeds_of(series):
                job = study.job(series, seed)
                text = json.dumps([*facts, seed if series.work.is_seeded else None], sort_keys=True)
                by_key[digest(text.encode())] = job, outdated
                if unknown:
                    by_names[tuple((job.names | {"agent": name})[n] for n in _NAMES)] = unknown
    for key, text in database.execute(query):
        if (row := parse_row(text)) is None or "error" in row:
            yield OldResult(key, text, {}, None, DAMAGED)
        elif key not in by_key:
            outdated = by_names.get(tuple(map(row.get, _NAMES)), "")
            if "dirt=0.0" in str(row.get("arguments")).split(" "):  # no study can ask for it now
                outdated = "a dirt of 0.0 gave one dirty cell"
            yield OldResult(key, text, row, None, outdated)
        else:
            job, outdated = by_key[key]
            row = {name: value for name, value in row.items() if name not in _FOUND_AFRESH}
            if isinstance(work := job.series.work, TrainLearner) and not outdated:
                outdated, steps = _review_run(work, folder / "runs" / key)
                row |= steps
            yield OldResult(key, text, row, job, outdated)


def _old_name(work: Work, learners: list[str]) -> str:
    """A learner's name listed its settings in the file's order, even those that it ignored."""
    if not isinstance(work, TrainLearner) or work.name in learners:
        return work.name
    for name in learners:
        algo, *words = name.split(" ")
        used = [word for word in words if word.partition("=")[0] in (work.settings or {})]
        if sorted([algo, *used]) == sorted(work.name.split(" ")):
            return name
    return work.name


def _is_file(source: object) -> bool:
    return isinstance(source, str) and source not in LAYOUTS and is_path(source)


def _old_arguments(part: StudyPart, folder: Path) -> Row:
    """A single map file was held as text, and a list of them by their names."""
    arguments: Row = dict(part.arguments)
    for key in set(_MAP_ARGUMENTS) & part.world.arguments.keys():
        source = arguments.setdefault(key, part.world.map_name or part.world.arguments[key])
        if _is_file(source) and not part.world.code and "legend" not in arguments:
            grid = load_map(
                folder / Path(str(source)).expanduser(), arguments.pop("cell_size", None)
            )
            arguments[key] = f"{grid}\n"
    return arguments


def _old_identity(series: Series, name: str) -> list[object]:
    work = series.work
    code = series.code[work.code()[-1]] if work.code() else ""
    if isinstance(work, ScoreAgent):
        weights = work.files.get(CHECKPOINT)
        return [work.name, work.episodes, digest(weights) if weights else code]
    if isinstance(work, TrainLearner):
        return [name, work.episodes]
    assert isinstance(work, TimePlanner)
    return [work.name, code, work.gamma, work.tol]


def _why_the_map_may_differ(part: StudyPart) -> str:
    if part.world.map_name.lower().endswith((".yaml", ".yml", ".tif", ".tiff")):
        return "ROS maps and TIFF images are now read differently"
    return ""


def _why_unrecorded(series: Series) -> str:
    if not all(_stands_alone(locate(name, series.world.folder)) for name in series.code):
        return "format 1 did not record the files that your code imports or reads"
    return ""


def _why_outdated(arguments: Row, series: Series) -> str:
    if isinstance(maps := arguments.get("layout"), list) and any(map(_is_file, maps)):
        return "format 1 did not record the maps in a list of files"
    if from_format_1(series.world.env, arguments) != arguments:
        return "the rules of their world have changed: the named measures charge for dropped dirt"
    return ""


def _stands_alone(file: Path | None) -> bool:
    """Whether the file imports no other of the user's, and names nothing that may read one."""
    if file is None:
        return False
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return False
    for node in ast.walk(tree):
        modules = []
        if isinstance(node, ast.ImportFrom):
            if node.level:
                return False
            modules = [node.module or ""]
        elif isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.Call):
            called = getattr(node.func, "id", getattr(node.func, "attr", ""))
            if _MAY_READ_A_FILE.search(called):
                return False
        found = (locate(f"{module}:_", file.parent) for module in modules)
        if any(path and is_users(str(path)) for path in found):
            return False
    return True


def _review_run(work: TrainLearner, run: Path) -> tuple[str, Row]:
    """Why the run is outdated, if it is; and the steps it took, if its files are there."""
    try:
        then, steps = (
            json.loads((run / RECORD).read_bytes())["settings"],
            Checkpoint.read(run).steps,
        )
        # A setting that is left open today, as `greedy` is, allows the value that it had then.
        now = {name: value for name, value in (work.settings or {}).items() if value is not None}
        retuned = any(then.get(name, value) != value for name, value in now.items())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return "", {}
    return RETUNED if retuned else "", {"training_steps": steps}
