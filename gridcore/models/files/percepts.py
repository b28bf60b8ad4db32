"""Percepts and their Gymnasium space as JSON, so that an agent from a file can play in the env."""

import dataclasses
import json
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from gridcore.errors import InputError
from gridcore.models.pomdp import Percept, TabularPOMDP
from gridcore.sensors import argument_of


def percepts_as_json(pomdp: TabularPOMDP) -> list[str]:
    """The space and then each percept, without blanks; nothing if they are the numbers from 0."""
    space, percepts = pomdp.observation_space, pomdp.percepts
    if space == spaces.Discrete(len(percepts)) and percepts == list(range(len(percepts))):
        return []
    texts = (
        json.dumps(part, separators=(",", ":"), default=lambda array: array.tolist())
        for part in (_describe(space), *percepts)
    )
    return [text.replace(" ", r"\u0020") for text in texts]


def with_percepts(pomdp: TabularPOMDP, texts: Sequence[str]) -> TabularPOMDP:
    """The model with what `percepts_as_json` gave. Raises `InputError` if that is damaged."""
    if not len(texts):
        return pomdp
    try:
        space = _space(json.loads(texts[0]))
        percepts = [_percept(space, json.loads(text)) for text in texts[1:]]
        return dataclasses.replace(pomdp, observation_space=space, percepts=percepts)
    # Gymnasium checks its arguments with assertions.
    except (ValueError, TypeError, LookupError, ArithmeticError, AssertionError, RecursionError):
        raise InputError("the description of its percepts is damaged") from None


def _describe(space: spaces.Space[Percept]) -> list[object]:
    match space:
        case spaces.Dict():
            return ["Dict", [[name, _describe(part)] for name, part in space.items()]]
        case spaces.Discrete():
            return ["Discrete", space.n, space.start]
        case spaces.MultiBinary():
            return ["MultiBinary", argument_of(space)]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec, space.start, str(space.dtype)]
        case spaces.Box():
            return ["Box", space.low, space.high, str(space.dtype)]
    raise InputError(f"a file cannot hold percepts of the space {space}")


def _space(description: object) -> spaces.Space[Percept]:
    match description:
        case ["Dict", list(parts)]:
            return spaces.Dict([(name, _space(part)) for name, part in parts])
        case ["Discrete", int(n), int(start)]:
            return spaces.Discrete(n, start=start)
        case ["MultiBinary", int() | list() as shape]:
            return spaces.MultiBinary(shape)
        case ["MultiDiscrete", list(sizes), list(start), str(dtype)]:
            return spaces.MultiDiscrete(sizes, np.dtype(dtype).type, start=start)
        case ["Box", low, high, str(dtype)]:
            return spaces.Box(
                np.array(low, dtype), np.array(high, dtype), None, np.dtype(dtype).type
            )
    raise ValueError(description)


def _percept(space: spaces.Space[Percept], plain: Percept) -> Percept:
    if isinstance(space, spaces.Dict):
        return {name: _percept(part, plain[name]) for name, part in space.items()}
    return int(plain) if isinstance(space, spaces.Discrete) else np.array(plain, space.dtype)
