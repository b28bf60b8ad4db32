"""`peas.train`: training a run, and then scoring its agent beside the built-in ones."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from gridcore.errors import FileError, InputError
from gridcore.wrappers import Env
from peas.common import files
from peas.common.files import Row
from peas.common.fingerprint import Inputs, recording
from peas.common.progress import Track, untracked
from peas.scoring.comparison import OnFailure, compare
from peas.scoring.roster import suitable_agents
from peas.scoring.summary import Comparison
from peas.training import curves, loop
from peas.training.checkpoint import Checkpoint
from peas.training.formats import RECORD
from peas.training.run import Run, load_agent
from peas.training.settings import LearnerClass, Settings, tuned_settings
from peas.worlds import World
from peas.worlds.starts import world_seeds


def train(
    env: str | Env | World,
    algo: str | LearnerClass,
    out: str | Path,
    *,
    steps: int | None = None,
    memory: bool = False,
    tune: Mapping[str, object] | None = None,
    arguments: Mapping[str, object] | None = None,
    map: str | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    resume: bool = False,
    callback: loop.Callback | None = None,
) -> Row:
    """Train a learner, store the run, and score it beside the built-in agents.

    Args:
        env: a Gymnasium env with `Discrete` actions, wrappers and all; or its id; or
            `file.py:name`. An env object is copied, and is not itself stepped.
        algo: a built-in learner's name, `file.py:name`, `module:name` or a learner's class.
        out: the run's folder, which must be new or empty unless the run is resumed.
        steps: how many to take in all. By default, a number that is tuned to the env.
        memory: whether a network also reads a map that it draws from its bumps.
        tune: the learner's other settings, by name.
        arguments: the arguments of an env that is given by name.
        map: the map of an env that is given by name: a file, or a generator's name.
        seed: fixes every random choice. By default 0, or that of the resumed run.
        episodes: how many to score on; by default as in `peas.compare`.
        resume: whether to go on with the run in `out`.
        callback: called at each point of the learning curve, once the run is saved, with a record
            of the `steps` so far, the `mean` score of the `episodes` since the last point, and the
            run's `folder`. If it returns `True`, training stops and the agent is scored. Anything
            else goes on, even `False`, on which a callback of Stable-Baselines3 would stop.

    Returns:
        What `peas train --json` prints: the trained agent's row of `peas.compare`, whose `steps`
        is renamed `episode_steps`, with the `steps` and the `seconds` of training.

    Raises:
        InputError: a name or a setting is not valid, or `out` is in use or cannot be written.
        Unsuitable: the learner cannot work with the env's observations.
    """
    folder, world = Path(out).expanduser(), World.of(env, arguments, map)
    world_seeds(1 if episodes is None else episodes, seed or 0)  # refused now, not after training
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function of one argument, not {callback!r:.80}")
    run = planned_run(world, algo, folder, tune or {}, steps, memory, seed, resume)
    spent = loop.train(run, folder, resume, callback=callback)
    return result_of(judge(run, folder, episodes), spent)


def planned_run(
    world: World,
    algo: str | LearnerClass,
    folder: Path,
    tune: Mapping[str, object],
    steps: int | None,
    memory: bool,
    seed: int | None,
    resume: bool,
) -> Run:
    """The new or resumed run that the arguments of `train` describe. Nothing is written."""
    files.require_writable(folder)
    changes: dict[str, object] = {"memory": memory} if memory else {}
    changes |= {} if steps is None else {"steps": steps}
    if twice := [name for name in tune if name in ("algo", *changes)]:
        raise InputError(f"{twice[0]} is given twice")
    changes |= tune
    if not resume:
        with recording(Inputs()) as inputs:  # this makes an env, which may cache what it reads
            settings = tuned_settings(world, changes | {"algo": algo})
        return Run(world, settings, seed or 0, inputs=inputs)
    stored = Run.read(folder)
    settings = stored.settings.named_as(Settings.of(algo))
    settings.learner()  # a fault in the learner is none of the file's
    try:
        settings = settings.changed({})
    except InputError as error:
        raise FileError(f"{folder / RECORD} is damaged: {error}") from error
    return dataclasses.replace(stored, settings=settings).resumed(world, changes, seed)


def judge(
    run: Run,
    folder: Path,
    episodes: int | None = None,
    track: Track = untracked,
    on_failure: OnFailure | None = None,
) -> Comparison:
    """Compare the built-in agents and, last, the trained one; and draw the learning curve.

    The other arguments and the rows are those of `peas.compare`.
    """
    task, settings = run.task, run.settings
    name = (
        f"{settings.name} with memory" if settings.values.get("memory") is True else settings.name
    )
    agents = suitable_agents(task) | {name: load_agent(folder, task, settings)}
    rows = compare(task, agents, episodes, run.seed, track, on_failure)
    with files.locked(folder):
        curve = Checkpoint.read(folder).curve
        curves.write_table(folder, curve)
        curves.draw(folder, curve, rows, str(run.world))
        files.write_text(folder / "scores.json", files.strict_json(rows))
    return rows


def result_of(rows: list[Row], spent: Mapping[str, float]) -> Row:
    """The trained agent's row, which is the last, with what its training took."""
    renamed = {"episode_steps" if key == "steps" else key: v for key, v in rows[-1].items()}
    return renamed | dict(spent)
