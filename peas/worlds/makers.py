"""The functions that create a task's built-in agents."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from agents import Agent, Unsuitable
from agents.base import Action, Observation
from gridcore.errors import LimitError, NoExactAnswer

AgentMaker: TypeAlias = Callable[[], Agent | Callable[[Observation], Action]]


class HasRules(Protocol):
    unknown_rules: str


@dataclass(frozen=True)
class Planned:
    """Makes an agent that relies on the world's rules, or raises `Unsuitable`.

    Attributes:
        task: says whether the rules are known to hold.
        make: creates the agent. It may find that the world has no model, or too large a one.
        is_slow: whether the agent would hold up a comparison that did not ask for it.
    """

    task: HasRules
    make: Callable[[], Agent]
    is_slow: Callable[[], bool] = lambda: False

    def __call__(self) -> Agent:
        if self.task.unknown_rules:
            raise Unsuitable(self.task.unknown_rules)
        try:
            return self.make()
        except (NoExactAnswer, LimitError) as error:
            raise Unsuitable(str(error)) from error


class OnRequest(functools.partial[Agent]):
    """Makes an agent that takes part only where it is named."""


def runs_by_default(make: AgentMaker) -> bool:
    """Whether the agent takes part in a comparison that names none."""
    if not isinstance(make, Planned):
        return not isinstance(make, OnRequest)
    try:
        return not (make.task.unknown_rules or make.is_slow())
    except (NoExactAnswer, LimitError):
        return False
