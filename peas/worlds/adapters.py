"""The forms in which a user can give an agent, each turned into `reset` and `act`."""

import copy
import inspect
import sys
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from agents import Agent, AgentError, BaseAgent, Unsuitable
from agents.base import Action, Observation
from peas.worlds.task import Task

_OFFERS = ("observation_space", "action_space", "action_names")  # to an agent's constructor


class FunctionAgent:
    """A function from an observation to an action."""

    def __init__(self, function: Callable[[Observation], Action]) -> None:
        self.act = function

    def reset(self, seed: int | None = None) -> None:
        pass


@runtime_checkable
class Predictor(Protocol):
    def predict(self, observation: Observation, /, **options: object) -> tuple[Action, object]: ...


class PredictingAgent:
    """A model with the `predict` of Stable-Baselines3.

    A recurrent one keeps its state, and one that takes `action_masks` gets those of the task's env.
    """

    def __init__(self, model: Predictor, task: Task) -> None:
        self._model, self._env, self._deterministic = model, task.env, task.fully_observed
        parameters = inspect.signature(model.predict).parameters
        takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        names = ("state", "episode_start", "deterministic")
        self._options = [name for name in names if takes_all or name in parameters]
        self._is_masked = "action_masks" in parameters
        if self._is_masked and not task.env.has_wrapper_attr("action_masks"):
            raise Unsuitable(
                "it takes action masks, and the env has no method action_masks; pass the env "
                "inside the ActionMasker that it was trained with"
            )
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._state: object = None
        self._first = True
        if seed is not None and hasattr(self._model, "action_space"):
            self._model.action_space.seed(seed)  # DQN draws its random actions from it

    def act(self, observation: Observation) -> Action:
        options = {
            "state": self._state,
            "episode_start": np.array([self._first]),
            "deterministic": self._deterministic,
        }
        options = {name: options[name] for name in self._options}
        if self._is_masked:
            options["action_masks"] = np.asarray(self._env.get_wrapper_attr("action_masks")())
        result = self._model.predict(observation, **options)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise AgentError(f"predict gave {result!r:.80}; write `return action, None`")
        (action, self._state), self._first = result, False
        return action


def as_agent(given: object, task: Task) -> Agent:
    """An agent from a class, an object with `act` or `predict`, or a function.

    A class is given those of `observation_space`, `action_space` and `action_names` that its
    constructor names. Raises `AgentError`, with what to write, if `given` is none of these.
    """
    if inspect.isclass(given):
        if hasattr(given, "act"):
            _require_methods(given)
        given = _construct(given, task)
    elif callable(given) and not hasattr(given, "act") and _is_factory(given):
        given = _construct(given, task)
    if hasattr(given, "act"):
        _require_methods(given)
        return given  # type: ignore[return-value]
    if isinstance(given, Predictor):
        return _predicting(given, task)
    if callable(given) and _accepts(given, 1):
        return FunctionAgent(given)
    raise AgentError(
        f"{getattr(given, '__name__', None) or repr(given):.60} is no agent: write a class with "
        "reset(self, seed=None) and act(self, observation), or a function of the observation. "
        "A suite or a sweep also takes def make(task, seed), which returns each run's agent"
    )


def _predicting(model: Predictor, task: Task) -> Agent:
    """Raises `Unsuitable` if the model cannot be shown the env as it saw it in training."""
    sb3 = sys.modules.get("stable_baselines3.common.base_class")  # it is slow to import
    if sb3 is None or not isinstance(model, sb3.BaseAlgorithm):
        _require_spaces(model, task)
        return PredictingAgent(model, task)
    from peas.worlds.sb3_models import AsTrained, require_statistics

    require_statistics(model)
    own = copy.copy(model)
    own.action_space = copy.deepcopy(model.action_space)  # each episode seeds it
    if model.env is None:
        _require_spaces(model, task, "; to apply its VecEnv wrappers, load it with env=envs")
        return PredictingAgent(own, task)
    agent = AsTrained(PredictingAgent(own, task), model.env)
    _require_spaces(model.env.unwrapped, task, transposes=False)
    return agent


def _require_spaces(model: object, task: Task, advice: str = "", transposes: bool = True) -> None:
    for name in ("observation_space", "action_space"):
        own, needed = getattr(task.env, name), getattr(model, name, None)
        if needed not in (None, own) and not (transposes and _is_transposed(needed, own)):
            raise Unsuitable(f"its {name} is {needed}, and the env's is {own}{advice}")


def _is_transposed(needed: object, own: object) -> bool:
    """Stable-Baselines3 keeps images with their channels first, and turns each one itself."""
    shapes = [getattr(space, "shape", None) or () for space in (needed, own)]
    return "stable_baselines3" in sys.modules and (
        len(shapes[0]) == 3 and sorted(shapes[0]) == sorted(shapes[1])
    )


def _is_factory(function: Callable[..., object]) -> bool:
    """Whether a function makes an agent, as a class does, and is not itself a policy."""
    if isinstance(function, Predictor):
        return False
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # it is written in C, as a list's `__getitem__` is
        return False
    return not parameters or next(iter(parameters)) in _OFFERS


def _construct(maker: Callable[..., object], task: Task) -> object:
    offers = task.env.observation_space, task.env.action_space, task.action_names
    try:
        signature = inspect.signature(maker)
    except ValueError:  # a class that is written in C
        return maker()
    given = {k: v for k, v in zip(_OFFERS, offers, strict=True) if k in signature.parameters}
    passes_on = any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values())
    if not given and passes_on and inspect.isclass(maker) and issubclass(maker, BaseAgent):
        return maker(task.env.observation_space, task.action_names)
    try:
        signature.bind(**given)
    except TypeError as error:
        raise AgentError(
            f"its constructor can take {', '.join(_OFFERS)} or nothing: {error}"
        ) from None
    return maker(**given)


def _require_methods(agent: object) -> None:
    for method, form in (("reset", "reset(self, seed=None)"), ("act", "act(self, observation)")):
        function = getattr(agent, method, None)
        if not callable(function):
            raise AgentError(f"it needs a method: write def {form}")
        unbound = inspect.isclass(agent) and inspect.isfunction(
            inspect.getattr_static(agent, method)
        )
        if not _accepts(function, 1 + unbound):
            raise AgentError(f"its {method} has the wrong arguments: write def {form}")


def _accepts(function: Callable[..., object], count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # it is written in C, and shows no signature
        pass
    return True
