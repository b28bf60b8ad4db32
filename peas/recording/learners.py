"""A tabular learner's Q-table, by episode."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Never

import numpy as np

from agents.learning import Learner
from gridcore.drawing import ColourScale
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.wrappers import Env
from peas.recording.film import Recording
from peas.recording.pictures import value_frame, without_ties
from peas.recording.snapshots import MAX_SNAPSHOTS, Snapshot, Snapshots
from peas.training import train, tuned_settings
from peas.training.run import Run
from peas.training.settings import LearnerClass, Settings
from peas.worlds import World, floor_plan_of

MAX_STEPS_ON_ONE_ENV = 100_000  # which take a few seconds


def record_training(
    env: str | Env,
    algo: str | LearnerClass = "q-learning",
    steps: int = 10_000,
    tune: Mapping[str, object] | None = None,
    seed: int = 0,
) -> Recording:
    """Train a tabular learner, and record its Q-table by episode. No run is stored.

    Args:
        env: a Gymnasium env with `Discrete` actions, its id, or `file.py:name`.
        algo: a learner's name, `file.py:name` or class. Its state must hold `q[state, action]`.
        steps: how many env steps to train for.
        tune: the learner's other settings. A built-in one runs on one env, unless `envs` is given
            or there are over 100,000 steps.
        seed: fixes every random choice.

    Returns:
        The recording, which can be saved or shown in a notebook.

    Raises:
        InputError: a name or a setting is not valid, or the learner has no table.
        Unsuitable: the learner cannot work with the env's observations.
    """
    world = World.of(env)
    settings = tuned_settings(world, {"algo": algo, "steps": steps, **(tune or {})})
    run = Run(world, settings if "envs" in (tune or {}) else with_few_envs(settings), seed)
    recorder = TableRecorder(run)
    with tempfile.TemporaryDirectory() as folder:
        train(run, Path(folder), watch=recorder)
    return recorder.recording()


def with_few_envs(settings: Settings) -> Settings:
    """A frame is taken after each round, and many envs use up the steps in a few rounds."""
    envs, rollout = settings.values.get("envs"), settings.values.get("rollout", 1)
    if not (isinstance(envs, int) and isinstance(rollout, int)):
        return settings
    most = (
        settings.steps // (rollout * MAX_SNAPSHOTS) if settings.steps > MAX_STEPS_ON_ONE_ENV else 1
    )
    return settings.changed({"envs": max(1, min(envs, most))})


class TableRecorder:
    """Call it with the learner and the count of its episodes: at first, and after each round."""

    def __init__(self, run: Run) -> None:
        self._run, self._snapshots = run, Snapshots()
        self._episodes, self._is_current = -1, False

    def __call__(self, learner: Learner[Never], episodes: int) -> None:
        self._learner = learner
        self._is_current, self._episodes = episodes > self._episodes, episodes
        if self._is_current:
            self._snapshots.offer(self._snapshot)

    def recording(self) -> Recording:
        if not self._is_current:  # training stopped in the middle of an episode
            self._snapshots.offer(self._snapshot)
        snapshots = self._snapshots.ending_with(self._snapshot())
        task, plan = self._run.task, floor_plan_of(self._run.task)
        sees_cells = task.fully_observed and not task.wrapping.active
        if plan is not None and not (sees_cells and snapshots[0].data.shape == plan.table_shape):
            plan = None
        if plan is not None:
            for snapshot in snapshots:
                # Such a row keeps its initial value, though every update counts the state as 0.
                snapshot.data[list(plan.end_states)] = 0
        scale = ColourScale(*(snapshot.data.max(axis=1) for snapshot in snapshots))

        def draw(snapshot: Snapshot) -> Array:
            q = snapshot.data
            policy = without_ties(q.argmax(axis=1), q)
            return value_frame(plan, q.max(axis=1), policy, q, scale, snapshot.caption)

        return Recording(f"{self._run.settings.name} on {self._run.world}", snapshots, draw)

    def _snapshot(self) -> Snapshot:
        q = np.array(self._learner.state().get("q", []), float)
        if q.ndim != 2:
            raise InputError(
                "only a tabular learner can be recorded: its state must hold q[state, action]"
            )
        return Snapshot(f"episode {self._episodes:,} · {self._learner.steps:,} steps", q)
