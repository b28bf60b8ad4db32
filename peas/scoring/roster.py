"""Agents by name, and names for agents."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym

from agents import Agent, Unsuitable
from gridcore import checks
from gridcore.errors import InputError
from gridcore.wrappers import Env
from peas.common import plugins
from peas.common.failures import blaming
from peas.worlds import Task, task_of
from peas.worlds.adapters import as_agent
from peas.worlds.makers import runs_by_default

AGENTS = {
    "noop": "does nothing",
    "random": "takes a random action",
    "table-driven": "looks up its whole percept sequence in a table; for two cells only",
    "reflex": "sucks if its cell is dirty, and otherwise moves by a fixed rule",
    "randomized-reflex": "sucks if its cell is dirty, and otherwise moves at random",
    "wanderer": "has only a heading and a timer, and no map; runs only if it is named",
    "model-based": "maps the room or the maze as it explores it",
    "belief": "knows the maze, or how rooms are drawn, and tracks what it cannot sense",
    "point-based": "in a partly seen maze, follows the plan of a short POMDP search",
    "optimal": "the optimal policy; in a small room, the Bayes-optimal agent, to within 1%",
    "uct": "plans each step by Monte Carlo tree search; runs only if it is named",
}


def make_agent(agent: object, env: Env | Task, folder: Path = Path()) -> Agent:
    """An agent for `env`, from any of the forms that `compare` takes.

    Args:
        agent: a built-in name, a run's folder, `file.py:name`, an agent's class or object, a
            function from an observation to an action, or an object with `predict`.
        env: the env in which the agent is to act, or its task.
        folder: where the paths of runs and files start from.

    Returns:
        An object with `reset(seed)` and `act(observation)`.

    Raises:
        InputError: the name is unknown.
        FileError: the run's folder is damaged.
        Unsuitable: the agent does not suit the env.
        AgentError: the agent lacks a method.
        UserCodeError: the agent's code failed.
    """
    task, name = task_of(env), label_of(agent)
    try:
        if not isinstance(agent, str | Path):
            return _users_agent(agent, task)
        if isinstance(agent, str) and name in (makers := task.agents()):
            return as_agent(makers[name](), task)
        if (run := run_of(name, folder)) is not None:
            from peas.training import Settings, load_agent  # it loads pydantic

            learner = Settings.of(run.learner, folder) if run.learner else None
            return load_agent(run.folder, task, learner)
        if name in AGENTS:
            raise Unsuitable(f"this world's built-in agents are {', '.join(task.agents())}")
        if name.endswith(".py"):
            raise InputError(f"say which class or function of {name} is meant: {name}:name")
        if ":" not in name and Path(name).name != name:
            raise InputError(f"there is no run's folder {name}")
        if ":" not in name:
            checks.known("agent", [name], [*task.agents(), "a run's folder", "file.py:name"])
        return _users_agent(plugins.load(name, folder), task)
    except Unsuitable as error:
        raise Unsuitable(f"the agent {name} does not suit this world: {error}") from error


def _users_agent(given: object, task: Task) -> Agent:
    with blaming("making it"):
        try:
            return as_agent(given, task)
        except Unsuitable as error:  # even if it comes through the user's constructor
            unsuitable = error
    raise unsuitable


class NamedRun(NamedTuple):
    folder: Path
    learner: str  # the `file.py:name` or `module:name` of a user's learner; otherwise empty


def run_of(name: str, folder: Path = Path()) -> NamedRun | None:
    """The run that an agent's name stands for, if it is `FOLDER` or `FOLDER@file.py:name`."""
    ends = [len(name), *(index for index, letter in enumerate(name) if letter == "@")]
    for end in [] if name in AGENTS else filter(None, ends):  # a path may hold an @ too
        if os.path.isdir(path := folder / os.path.expanduser(name[:end])):
            return NamedRun(path, name[end + 1 :])
    return None


def suitable_agents(env: Env | Task) -> dict[str, Agent]:
    """Each built-in agent that suits `env`, by name, except those that are slow in it."""
    task, found = task_of(env), {}
    for name, make in task.agents().items():
        try:
            if runs_by_default(make):
                found[name] = as_agent(make(), task)
        except Unsuitable:
            continue
    return found


def label_of(agent: object) -> str:
    if isinstance(agent, str | Path):
        return str(agent)
    if isinstance(agent, gym.Env):  # `bench` names its problems in this way too
        return agent.spec.id if agent.spec else type(agent.unwrapped).__name__
    return getattr(agent, "__name__", type(agent).__name__).strip("<>")


def labelled(agents: object) -> dict[str, object]:
    """One agent, a list or a dict of them, as a dict. A name that repeats gets a number."""
    if isinstance(agents, Mapping):
        return {str(name): agent for name, agent in agents.items()}
    many = isinstance(agents, Iterable) and not isinstance(agents, str | type)
    found: dict[str, object] = {}
    for agent in agents if many and not hasattr(agents, "act") else [agents]:  # type: ignore[attr-defined]
        name, count = label_of(agent), 1
        while name in found and not (isinstance(agent, str) and found[name] == agent):
            name, count = f"{label_of(agent)} {count + 1}", count + 1
        found[name] = agent
    return found
