"""Running the agent programs that are written for aima-python, the textbook's own code."""

import contextlib
import inspect
import io
import pickle
import random
from collections.abc import Callable, Mapping
from types import CodeType, ModuleType
from typing import TypeAlias

import cloudpickle
import numpy as np

from agents.base import Action, AgentError, Observation, Unsuitable

Program: TypeAlias = Callable[..., Action | None]  # of one percept, whose type depends on the world

loc_A, loc_B = (0, 0), (1, 0)  # aima-python's names, and its (x, y)
_CLOCKWISE = ("Right", "Down", "Left", "Up")
_GENERATORS = random.Random, np.random.Generator, np.random.RandomState  # a copy repeats its draws
_SHARED = ModuleType, CodeType, type, io.IOBase, *_GENERATORS  # by a program and its copies


class TextbookProgram:
    """An agent from a function of aima-python's percepts.

    In two cells, the percept is `(location, status)`: `loc_A` = `(0, 0)` or `loc_B` = `(1, 0)`,
    and "Dirty" or "Clean". In a room it is `(status, bump)`, where `bump` is "Bump" or "None".

    The program returns an action's name, or None for NoOp. In a room it may also return "Forward",
    "TurnLeft" or "TurnRight". The robot starts facing right, and the world takes a turn as a NoOp.

    Each episode runs a new copy of the program, with the variables, functions and classes of its
    file that it uses. So it forgets the last episode, and the original never changes.

    Args:
        program: a function, or any other callable object, that takes one percept.

    Raises:
        AgentError: if `program` does not take one percept.
    """

    def __init__(self, program: Program) -> None:
        try:
            with contextlib.suppress(ValueError):  # it is written in C, and shows no signature
                inspect.signature(program).bind(None)
        except TypeError:
            raise AgentError(
                "TextbookProgram takes a function of one percept: write def program(percept), "
                "and then TextbookProgram(program)"
            ) from None
        self.program, self.__name__ = program, getattr(program, "__name__", type(program).__name__)
        self._running: Program | None = None
        self._heading = 0

    def reset(self, seed: int | None = None) -> None:
        """Forget the last episode."""
        self._running, self._heading = None, 0

    def act(self, observation: Observation) -> Action:
        """Ask the program. Raises `Unsuitable` if the sensors do not give its percept."""
        if self._running is None:
            self._running = _copy_of(self.program)
        seen = observation if isinstance(observation, Mapping) else {}
        status = "Dirty" if seen.get("dirty") else "Clean"
        if "dirty" in seen and isinstance(seen.get("location"), int | np.integer):
            action = self._running((loc_B if seen["location"] else loc_A, status))
        elif "dirty" in seen and "bump" in seen:
            action = self._running((status, "Bump" if seen["bump"] else "None"))
            if action == "Forward":
                return _CLOCKWISE[self._heading % 4]
            if action in ("TurnLeft", "TurnRight"):
                self._heading += 1 if action == "TurnRight" else -1
                return "NoOp"
        else:
            raise Unsuitable(
                "a TextbookProgram needs the sensors location and dirty in VacuumTrivial-v0, or "
                "dirty and bump in Vacuum2D-v0"
            )
        return "NoOp" if action is None else action


def _copy_of(program: Program) -> Program:
    """A deep copy that, unlike `copy.deepcopy`, takes in the functions of the program's module."""
    home = inspect.getmodule(getattr(program, "func", program))  # a partial has a `func`
    shared: list[object] = []

    def is_own_class(value: object) -> bool:
        is_plain = type(value) is type and "__slots__" not in vars(value)
        return is_plain and inspect.getmodule(value) is home

    class Writer(cloudpickle.Pickler):
        def persistent_id(self, value: object) -> int | None:
            if isinstance(value, _SHARED) and not is_own_class(value):
                shared.append(value)
                return len(shared) - 1
            return None

        def reducer_override(self, value: object) -> object:
            if not isinstance(value, type):
                return super().reducer_override(value)
            # Left to itself, cloudpickle would load the copy of a class into the original.
            members = {k: v for k, v in vars(value).items() if k not in ("__dict__", "__weakref__")}
            return type, (value.__name__, value.__bases__, {}), (None, members)

    class Reader(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return shared[number]

    by_name = home and home.__name__ not in cloudpickle.list_registry_pickle_by_value()
    try:
        if by_name:
            cloudpickle.register_pickle_by_value(home)
        Writer(stream := io.BytesIO()).dump(program)
    except (TypeError, pickle.PicklingError) as error:
        raise AgentError(
            f"the program cannot be copied for a new episode ({error}); keep its memory in lists, "
            "dicts and numbers"
        ) from None
    finally:
        if by_name:
            cloudpickle.unregister_pickle_by_value(home)
    copy: Program = Reader(io.BytesIO(stream.getvalue())).load()
    return copy
