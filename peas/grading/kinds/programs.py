"""How each kind of program is called in the student's process, and its answer made plain.

Nothing here is trusted. The checks only give the student a better message than the grader could.
"""

import inspect
import operator
from collections.abc import Iterable, Mapping

import gymnasium as gym
import numpy as np

from agents import AgentError, BaseAgent, RewardedAgent
from agents.base import Space, action_number
from gridcore import GridMap
from kuimaze2 import Action, Map, MDPProblem, RLProblem, SearchProblem, State, keyboard
from peas.grading.isolation.connection import Connection, Entry, Run
from peas.grading.kinds.remote import RemoteRLProblem
from peas.worlds import Task
from peas.worlds.adapters import as_agent
from peas.worlds.seeding import seed_globals


def warm_up() -> None:
    """In the fork server: load the problems' compiled code, and turn drawing and pauses off."""
    MDPProblem(Map.from_string("SG")).get_next_states_and_probs(State(0, 0), Action.UP)
    keyboard.SKIP = True
    for problem in (SearchProblem, MDPProblem, RLProblem):  # frames take time, even with no window
        problem.render = lambda *_, **__: None  # type: ignore[method-assign]


def prepare_search(problem: SearchProblem, connection: Connection) -> Run:
    def run(entry: Entry) -> object:
        path = _call(entry, problem, {}, "find_path")
        if path is None:
            return None
        if not isinstance(path, Iterable) or isinstance(path, str | Mapping | set):
            raise AgentError(f"find_path returned {_shown(path)}; return a list of states, or None")
        return [_cell(state, "the path") for state in path]

    return run


def prepare_mdp(problem: MDPProblem, settings: dict[str, float], connection: Connection) -> Run:
    states = problem.get_states()
    return lambda entry: _plain_policy(_call(entry, problem, settings, "find_policy"), states)


def prepare_rl(outline: GridMap, settings: dict[str, float], connection: Connection) -> Run:
    problem = RemoteRLProblem(outline, connection)
    states = problem.get_states()
    return lambda entry: _plain_policy(_call(entry, problem, settings, "learn_policy"), states)


def _call(entry: Entry, problem: object, settings: dict[str, float], method: str) -> object:
    """Settings go by name if the constructor names them all, and otherwise in order."""
    signature = inspect.signature(entry)
    named = {name: value for name, value in settings.items() if name in signature.parameters}
    forms = [((problem, *settings.values()), {}), ((problem,), named)]
    for arguments, keywords in forms[::-1] if named == settings else forms:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError:
            continue
        agent = entry(*arguments, **keywords)
        if not hasattr(agent, method):
            raise AgentError(f"it needs a method: write def {method}(self)")
        return getattr(agent, method)()
    raise AgentError(f"its constructor must take ({', '.join(['self', 'env', *settings])})")


def _shown(value: object) -> str:
    """A value for a message, or only its type if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"a value of the type {type(value).__name__}"


def _cell(state: object, where: str) -> tuple[int, int]:
    try:
        row, column = map(operator.index, state)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        raise AgentError(f"{where} holds {_shown(state)}, which is no State") from None
    return row, column


def _plain_policy(policy: object, states: Iterable[object]) -> list[tuple[int, int, int | str]]:
    """Rows of (row, column, action). What is no action goes as text: a terminal may hold any."""
    if not isinstance(policy, Mapping):
        raise AgentError(f"it returned {_shown(policy)}; return a dict from state to action")
    if getattr(policy, "default_factory", None):
        policy = {state: policy[state] for state in states}
    return [
        (*_cell(state, "the policy's keys"), _plain_action(action))
        for state, action in policy.items()
        if state is not None and action is not None
    ]


def _plain_action(action: object) -> int | str:
    """An action's number, from that or from its name in any case, or its arrow."""
    if isinstance(action, str):
        names = {name: int(one) for one in Action for name in (one.name, str(one))}
        return names.get(action.upper(), _shown(action))
    return int(action) if isinstance(action, int | np.integer) else _shown(action)


class _Interface(gym.Env[object, int]):
    """An env's spaces and the names of its actions, with no world behind them."""

    def __init__(self, observations: Space, actions: Space, names: tuple[str, ...]) -> None:
        self.observation_space, self.action_space, self.action_names = observations, actions, names


def prepare_agent(
    observations: Space,
    actions: Space,
    names: tuple[str, ...],
    fully_observed: bool,
    connection: Connection,
) -> Run:
    task = Task(_Interface(observations, actions, names))
    task.fully_observed = fully_observed

    def run(entry: Entry) -> None:
        agent = as_agent(entry, task)
        first = 0 if isinstance(agent, BaseAgent) else int(getattr(actions, "start", 0))
        connection.send("ready")
        while calls := connection.receive():
            try:
                for call in calls:
                    match call:
                        case "reward", reward if isinstance(agent, RewardedAgent):
                            agent.observe_reward(reward)
                        case "reset", seed:
                            seed_globals(task.env, seed)
                            agent.reset(seed)
                        case "act", seen:
                            connection.send("action", action_number(agent.act(seen), names, first))
            except (Exception, SystemExit) as error:  # it costs only this episode
                connection.report(error)

    return run
