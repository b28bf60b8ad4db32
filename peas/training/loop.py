"""Training a run, with checkpoints."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Never

import numpy as np

from agents import Unsuitable
from agents.learning import Learner
from agents.learning.tabular import TabularLearner
from gridcore import checks
from gridcore.errors import InputError
from peas.common import files
from peas.common.fingerprint import recording, unobserved
from peas.common.progress import Report, unreported
from peas.training import curves
from peas.training.acting import greedy_is_better
from peas.training.checkpoint import Checkpoint, naming_damage, storable
from peas.training.formats import CHECKPOINT, RECORD
from peas.training.run import Run
from peas.worlds.seeding import globals_restored, seed_globals
from peas.worlds.starts import MAX_SEED
from peas.worlds.task import interface_of

CHECKPOINT_SECONDS = 5
CURVE_POINTS = 100
EPISODE_POINTS = 5000  # a table on one env gets a point for each of that many first episodes
_PATIENCE = 1000  # the calls of `learn` in a row that may take no step, as while it plans

# `Learner[Never]` stands for a learner with any type of settings.
Watch = Callable[[Learner[Never], int], None]


@dataclass(frozen=True)
class CurvePoint:
    """A point of the learning curve, as a callback is given it.

    Attributes:
        steps: the env steps taken so far, with those before a resume.
        mean: the mean score of the training episodes that ended since the last point.
        episodes: how many those were.
        folder: the run's folder, whose checkpoint is of this point.
    """

    steps: int
    mean: float
    episodes: int
    folder: Path


Callback = Callable[[CurvePoint], object]


def new_learner(run: Run) -> Learner[Never]:
    """The run's learner, untrained. Raises `Unsuitable` if it does not suit the world."""
    task = run.as_learned(run.task)
    task.env.reset(seed=0)  # a world that cannot start says so before any work
    seed = checks.integer("seed", run.seed, most=MAX_SEED)
    learner = run.settings.learner()(task, run.settings.own(), seed)
    if not hasattr(learner, "steps"):
        raise InputError("the learner must count its steps: write self.steps = 0 in __init__")
    storable(learner.state())
    return learner


def train(
    run: Run,
    folder: Path,
    resume: bool = False,
    report: Report = unreported,
    watch: Watch = lambda learner, episodes: None,
    callback: Callback | None = None,
) -> dict[str, float]:
    """Train up to the run's steps, in `folder`; then choose `greedy`, if the settings do not.

    Returns the `steps` that really ran and the `seconds` that they took, counting those before a
    resume. Raises `InputError` if the folder is in use, unless `resume` goes on with its run.
    `watch` is given the learner and the count of its episodes, at first and after each round.
    `callback` is given each point of the curve, and stops training by returning `True`.
    """
    files.require_writable(folder)
    with recording(run.inputs), globals_restored():
        task = run.task
        run.require_same_code(folder)
        try:
            run.require_fit(task)
        except Unsuitable as error:
            raise InputError(f"the run cannot go on: {error}") from error
        seed_globals(task.env, run.seed)  # a user's env or learner may draw on them
        learner = new_learner(run)  # bad arguments must leave no folder behind
        with files.locked(folder):
            saved = _opened(folder, resume)
            if saved.steps:
                with naming_damage(folder):
                    learner.restore(saved.state, saved.steps)
                learner.steps = saved.steps
            watch(learner, _episodes(saved))
            fits = interface_of(run.as_learned(task))

            def save() -> None:
                saved.write(folder)
                run.write(folder, fits, saved)
                curves.write_table(folder, saved.curve)

            def stops(callback: Callback) -> bool:
                """What the callback reads or draws at random is no part of the run."""
                steps, _, mean, episodes = saved.curve[-1]
                with unobserved(), globals_restored():
                    point = CurvePoint(int(steps), mean, int(episodes), folder)
                    answer = callback(point)
                return answer is True or answer is np.True_

            if saved.steps < run.settings.steps:
                saved.greedy = None
                run.write(folder, fits, saved)
                with curves.tensorboard(folder) as log:
                    ask = None if callback is None else functools.partial(stops, callback)
                    _learn(learner, run.settings.steps, saved, save, log, report, watch, ask)
            if run.settings.leaves_greedy_open and saved.greedy is None:
                saved.greedy = greedy_is_better(run, saved.state, saved.steps)
                save()
    return {"steps": saved.steps, "seconds": saved.seconds}


def _opened(folder: Path, resume: bool) -> Checkpoint:
    """The checkpoint to go on from. A run that ended before its first one has nothing to lose."""
    if (folder / RECORD).exists() and (folder / CHECKPOINT).exists():
        if not resume:
            raise InputError(f"{folder} already holds a run: pass --resume, or another --out")
        return Checkpoint.read(folder)
    if (folder / RECORD).exists():
        Run.read(folder)  # another program's file of that name must stay
    else:
        files.refuse_used_folder(folder)
    return Checkpoint({}, [])


def _episodes(saved: Checkpoint) -> int:
    return int(sum(count for *_, count in saved.curve))


def _learn(
    learner: Learner[Never],
    steps: int,
    saved: Checkpoint,
    save: Callable[[], None],
    log: curves.Log,
    report: Report,
    watch: Watch,
    stops: Callable[[], bool] | None,
) -> None:
    last_saved, taken, idle = time.monotonic(), saved.steps, 0
    began, last_point, words = last_saved - saved.seconds, taken, ""
    scores: list[float] = []
    episodes = _episodes(saved)
    by_episode = isinstance(learner, TabularLearner) and learner.settings.envs == 1
    while taken < steps:
        ended = learner.learn()
        if not np.iterable(ended):
            raise InputError(f"learn() gave {ended!r:.60}; return a list of episodes' scores")
        scores.extend(ended := list(ended))
        episodes += len(ended)
        watch(learner, episodes)
        idle = 0 if learner.steps > taken else idle + 1
        if idle > _PATIENCE:
            raise InputError("learn() takes no steps; add the steps that it takes to self.steps")
        taken, now = int(learner.steps), time.monotonic()
        done, due = taken >= steps, taken - last_point >= steps / CURVE_POINTS
        due = due or (by_episode and episodes <= EPISODE_POINTS)
        log(taken, getattr(learner, "losses", {}))
        if is_point := scores and (due or (done and not saved.curve)):
            mean = float(np.mean(scores))
            saved.curve.append((taken, now - began, mean, len(scores)))
            log(taken, {"rollout/ep_rew_mean": mean})  # as SB3 names it
            scores, last_point, words = [], taken, f"· score {mean:.4g}"
        if done or (is_point and stops) or now - last_saved >= CHECKPOINT_SECONDS:
            saved.state, saved.steps, saved.seconds = storable(learner.state()), taken, now - began
            save()
            last_saved = now
        report(taken, words)
        if is_point and stops and stops():
            return
