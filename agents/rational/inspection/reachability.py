"""All the code and data that an agent's methods can reach.

This is a reachability analysis. From a function it follows the globals, closure and defaults that
the function names. From an object, class or module it follows each attribute that any function
found so far reads. So it finds a superset of what a call can depend on, on every branch. If all of
that is plain data, Python code or a deterministic library, a call is a function of its arguments
and of that data. Anything else, such as `random` or a clock, is refused.

It guards against mistakes and is no sandbox: code can hide from it on purpose.
"""

import builtins
import functools
import gc
import logging
import random
import sys
import types
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from agents.base import BaseAgent
from agents.rational.beliefs import BeliefMDP
from agents.rational.inspection.code_names import names_in
from agents.rational.inspection.contents import (
    attributes_of,
    digest,
    has_compiled_constructor,
    hidden_state,
    refuse,
)
from agents.rational.inspection.libraries import EXCEPTIONS, library_of
from agents.rational.inspection.seed_probe import SeedProbe
from gridcore import TabularMDP
from gridcore.batch import Batch
from gridcore.models.pomdp import TabularPOMDP

_ATOMS = {type(None), bool, int, str, bytes, range}
_CONSTANT = (SeedProbe, TabularMDP, TabularPOMDP, BeliefMDP, logging.Logger, np.dtype)
_CONSTANT_DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType)
_RANDOM = (random.Random, np.random.RandomState, np.random.BitGenerator, np.random.SeedSequence)
_WORLDS = (gym.Env, gym.vector.VectorEnv, Batch)
_CACHED = type(functools.cache(len))
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_IMMUTABLE_TYPE = 1 << 8  # a flag that only compiled classes have


class Snapshot:
    """What the named methods of `agent` can reach. Equal `state`s mean equal behaviour.

    Raises `NoExactAnswer` if they can reach something that may not be deterministic.
    """

    def __init__(self, agent: object, methods: Iterable[str]) -> None:
        self.state: list[object] = []
        self.generators: list[str] = []  # the state of each numpy generator
        self.size = 0  # a measure of the work done
        self.attributes = {*methods, "forward"}  # torch calls `forward` on the agent's behalf
        self._users_attributes: set[str] = set()  # those that code outside agents.base reads
        self._reflects = self._makes_agents = self._has_space = False
        self._libraries: set[str] = set()
        self._seen: dict[int, tuple[int, object]] = {}  # it keeps each object, and so its id, alive
        self._classes: set[type] = set()
        self._namespaces: list[dict[str, object]] = []  # attributes that are not followed yet
        self._queue = deque([agent])
        while self._queue:
            while self._queue:
                self._visit(self._queue.popleft())
            self._follow_attributes()
        self._check_names()
        self.size += len(self.state)

    def _follow_attributes(self) -> None:
        for number, namespace in enumerate(self._namespaces):
            for name in sorted(name for name in namespace if self._is_read(name, namespace[name])):
                self.state.append((number, name))
                self._queue.append(namespace.pop(name))

    def _is_read(self, name: str, value: object) -> bool:
        if name in self.attributes:
            return True
        if name.startswith("__") and name.endswith("__"):  # operators call these by themselves
            return isinstance(value, types.FunctionType) and name not in _CONSTRUCTORS
        return self._reflects and name != "_abc_impl"

    def _check_names(self) -> None:
        for library in sorted(self._libraries):
            for name in sorted(EXCEPTIONS.get(library, set()) & self._users_attributes):
                refuse(f"{library}.{name}")
        if self._has_space and {"sample", "np_random"} & self.attributes:
            refuse("a space's sample")
        if self.generators and "spawn" in self.attributes:
            refuse("a generator's spawn")
        if self._makes_agents and "rng" in self.attributes:
            refuse("the unseeded rng of a new agent")
        if "torch" in self._libraries:
            self.generators.append(digest(sys.modules["torch"].get_rng_state().numpy()))
        self.state += self.generators

    def _visit(self, value: Any) -> None:
        kind = type(value)
        if kind in _ATOMS:
            self.state.append((kind, value))
        elif kind in (float, complex) or issubclass(kind, np.generic):
            self.state.append((kind, repr(value)))  # unlike NaN, its text equals itself
        elif kind in (tuple, frozenset):
            self._add(kind, value)
        elif id(value) in self._seen:
            self.state.append(self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            if kind in (list, set):
                self._add(kind, value)
            elif not (self._visit_code(value) or self._visit_special(value)):
                self._visit_instance(value)

    def _add(self, label: object, parts: Iterable[object] = ()) -> None:
        parts = list(parts)
        self.state.append((label, len(parts)))
        self._queue.extend(parts)

    def _visit_code(self, value: Any) -> bool:
        """Visit `value` if it is a module, a class or some kind of function."""
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            self._add(value.__name__)
            if library := library_of(value.__name__):
                self._libraries.add(library)
            else:
                self._namespaces.append(dict(vars(value)))
        elif issubclass(kind, type):  # it may be called, so its constructors count
            own = [base for base in value.__mro__ if not library_of(base.__module__)]
            self._add(
                value, [vars(b)[name] for b in own for name in _CONSTRUCTORS if name in vars(b)]
            )
            self._visit_class(value)
            self._is_library(value.__module__, value.__name__)
        elif kind is types.FunctionType:
            self._visit_function(value)
        elif kind is types.MethodType:
            self._add(kind, [value.__func__, value.__self__])
        elif kind in (types.BuiltinFunctionType, types.MethodWrapperType):
            if value.__self__ is not None and not isinstance(value.__self__, types.ModuleType):
                self._add(value.__name__, [value.__self__])
            elif self._is_library(value.__module__ or "builtins", value.__name__):
                self._add(value)
            else:
                refuse(f"{value.__module__}.{value.__name__}")
        elif kind is property:
            self._add(kind, [value.fget, value.fset, value.fdel])
        elif kind in (staticmethod, classmethod):
            self._add(kind, [value.__func__])
        elif kind is functools.cached_property:
            self._add(kind, [value.func])
        elif kind is _CACHED:  # a caller can change the results that it keeps, if they are mutable
            kept = [part for part in gc.get_referents(value) if type(part) in (dict, list, set)]
            results = [part for part in sorted(kept, key=id) if part is not vars(value)]
            self._add(kind, [value.__wrapped__, *results])
        elif kind is types.GeneratorType:
            held = [part for part in gc.get_referents(value) if type(part) is not types.FrameType]
            self._add(value.gi_frame and value.gi_frame.f_lasti, held)
        else:
            return False
        return True

    def _visit_function(self, function: types.FunctionType) -> None:
        module, names = function.__globals__.get("__name__", ""), names_in(function.__code__)
        closure = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        cells = [cell for name, cell in closure if name != "__class__"]  # that one is for super()
        if self._is_library(module, function.__name__):
            self._add(function.__code__, cells)  # a decorator keeps the user's function there
            return
        if module.startswith("agents.learning.") and cells:  # a trained policy, which is fixed
            self._add(function)
            return
        self.attributes |= names.attributes
        if module == BaseAgent.__module__:  # it draws from `self.rng` alone
            self._makes_agents |= function is BaseAgent.__init__
            self._add(function)
            return
        self._users_attributes |= names.attributes
        self._reflects |= names.reflects
        self._add(function.__code__, [function.__defaults__, function.__kwdefaults__, *cells])
        self._namespaces.append(dict(vars(function)))
        for name, as_a_whole in names.variables.items():
            value = function.__globals__.get(name, getattr(builtins, name, None))
            if isinstance(value, type) and not as_a_whole:
                self._visit_class(value)
            else:
                self._add(name, [value])
        for name in names.imports:
            if name in sys.modules:
                self._add(name, [sys.modules[name], sys.modules[name.partition(".")[0]]])
            elif not self._is_library(name):
                refuse(f"the module {name}")

    def _visit_class(self, kind: type) -> None:
        for base in (*kind.__mro__, *type(kind).__mro__):
            if base not in self._classes:
                self._classes.add(base)
                if library_of(base.__module__):
                    continue
                if base.__flags__ & _IMMUTABLE_TYPE or has_compiled_constructor(base):
                    refuse(f"{base.__module__}.{base.__name__}")
                self._namespaces.append(dict(vars(base)))

    def _visit_special(self, value: Any) -> bool:
        """Visit `value` if its class needs a rule of its own."""
        kind = type(value)
        if issubclass(kind, _CONSTANT + _CONSTANT_DESCRIPTORS):
            self._add(kind)
        elif issubclass(kind, _RANDOM):
            refuse(f"a generator of random numbers ({kind.__module__}.{kind.__name__})")
        elif issubclass(kind, _WORLDS):
            refuse("an env")
        elif issubclass(kind, np.random.Generator):
            self.generators.append(repr(value.bit_generator.state))
        elif issubclass(kind, gym.Space):
            self._has_space = True
            self._add(kind)
        elif "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor):
            self._libraries.add("torch")
            self._add(kind, [value.numpy(force=True)])
        elif issubclass(kind, np.ndarray):
            contents = value.reshape(-1).tolist() if value.dtype.hasobject else [digest(value)]
            self._add((value.dtype, value.shape), contents)
            self.size += value.nbytes // 1000
        elif kind is np.ufunc:  # one that hides Python code is named "f (vectorized)"
            if library_of(getattr(value, "__module__", "numpy")) is None or "(" in value.__name__:
                refuse(f"the ufunc {value.__name__}")
            self._add(value)
        elif kind is types.CellType:
            self._add(kind, gc.get_referents(value))
        elif kind is types.CodeType or kind.__name__ == "_lru_list_elem":
            self._add(kind)  # parts of a generator and of a cache, which are visited with those
        else:
            return False
        return True

    def _visit_instance(self, value: Any) -> None:
        kind = type(value)
        self._add(kind)
        self._visit_class(kind)
        attributes = attributes_of(value)
        bases = [b for b in kind.__mro__[:-1] if library_of(b.__module__) not in _NO_STATE]
        if not bases:
            self._namespaces.append(attributes)
            return
        # A library's code is not read, so it may use any of the attributes.
        self._is_library(bases[0].__module__, getattr(value, "__name__", ""))
        self._add(tuple(attributes), attributes.values())
        if isinstance(value, dict | types.MappingProxyType):
            factory = value.default_factory if isinstance(value, defaultdict) else None
            self._add(dict, [factory, *value.keys(), *value.values()])
        elif isinstance(value, list | tuple | set | frozenset | deque):
            self._add(list, value)
        elif any(base.__flags__ & _IMMUTABLE_TYPE for base in bases):
            self._add(kind, hidden_state(value))

    def _is_library(self, module: str, member: str = "") -> bool:
        """Whether `module` is a deterministic library. Refuses a `member` that is an exception."""
        if (library := library_of(module)) is None:
            return False
        if member in EXCEPTIONS.get(library, ()):
            refuse(f"{library}.{member}")
        if library == "torch":
            self._libraries.add(library)
        return True


_NO_STATE = (None, "abc", "typing")  # base classes from these add nothing to an instance
