"""Checks on what users pass in. Each returns the value in its plain form or raises InputError."""

import difflib
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeVar, cast

import numpy as np
import psutil
from numpy.typing import ArrayLike

from gridcore.errors import InputError, LimitError, UnknownArgument
from gridcore.jit import Array, brief_kernel

K = TypeVar("K")

MAX_SIDE = 4096


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    """A finite number above 0."""
    if not (checked := number(name, value)) > 0:
        raise InputError(f"{name} must be above 0, not {value!r}")
    return checked


def probability(name: str, value: object) -> float:
    if not 0 <= (checked := number(name, value)) <= 1:
        raise InputError(f"{name} must be between 0 and 1, not {value!r}")
    return checked


def distribution(name: str, probabilities: Mapping[K, float]) -> Array:
    values = np.array([probability(f"{name}: {key}", p) for key, p in probabilities.items()])
    if abs(values.sum() - 1) > 1e-6:
        raise InputError(f"{name} must sum to 1, not {values.sum():.7g}")
    return values / values.sum()


def integer(name: str, value: object, least: int = 0, most: float = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {value!r}")
    return int(value)


def seed(value: object) -> int:
    """A seed of any size, such as the 128 bits that Gymnasium draws."""
    return integer("seed", value, most=math.inf)


def actions(values: ArrayLike, n_envs: int, n_actions: int) -> Array:
    """One action for each env, in a copy that nobody else can change after the check."""
    given = np.asarray(values)
    if given.shape != (n_envs,) or given.dtype.kind not in "iu":
        raise InputError(
            f"expected {n_envs} integer actions, got {given.dtype} of shape {given.shape}"
        )
    copy = np.empty(n_envs, np.int64)
    if not _copy_in_range(np.ascontiguousarray(given, np.int64), copy, n_actions):
        index = np.argmax((copy < 0) | (copy >= n_actions))
        raise InputError(f"actions go from 0 to {n_actions - 1}; env {index} got {given[index]}")
    return copy


@brief_kernel
def _copy_in_range(values: Array, copy: Array, end: int) -> bool:
    """Copy `values`. Returns whether all are in `range(end)`."""
    in_range = True
    for i in range(len(values)):
        copy[i] = value = values[i]
        in_range &= (value >= 0) & (value < end)
    return in_range


def pair(name: str, value: object, meaning: str, least: int) -> tuple[int, int]:
    try:
        first, second = cast(Iterable[object], value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair ({meaning}), not {value!r}") from None
    return integer(name, first, least), integer(name, second, least)


def size(value: object) -> tuple[int, int]:
    height, width = pair("size", value, "height, width", least=1)
    if max(height, width) > MAX_SIDE:
        raise LimitError(f"{height} × {width} cells is over the limit of {MAX_SIDE} × {MAX_SIDE}")
    return height, width


def position(name: str, value: object, shape: tuple[int, ...]) -> tuple[int, int]:
    row, column = pair(name, value, "row, column", least=0)
    if row >= shape[0] or column >= shape[1]:
        raise InputError(f"{name} {(row, column)} is outside the {shape[0]} × {shape[1]} map")
    return row, column


def positions(name: str, values: object, shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """A list of cells. A single (row, column) counts as a list of one."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list of (row, column) pairs, not {values!r}")
    items = list(values)
    if items and isinstance(items[0], numbers.Integral):
        items = [items]
    return [position(name, item, shape) for item in items]


def known(what: str, names: Iterable[object], choices: Collection[str]) -> None:
    """Raise `InputError` for any of `names` that is not among `choices`, with a suggestion."""
    for name in names:
        if not isinstance(name, str) or name not in choices:
            nearest = difflib.get_close_matches(str(name), choices, n=1)
            hint = f"did you mean {nearest[0]!r}? " if nearest else ""
            raise InputError(f"unknown {what} {name!r}; {hint}choices: {', '.join(choices)}")


def no_arguments(unknown: Iterable[str], function: Callable[..., object]) -> None:
    """Refuse the `unknown` keyword arguments that `function` was given."""
    for name in unknown:
        try:
            known("argument", [name], argument_names(function))
        except InputError as error:
            # TorchRL tries `frameskip` on every env, and looks for Python's own words in the error.
            raise UnknownArgument(f"{error} (unexpected keyword argument {name!r})") from None


def argument_names(function: Callable[..., object]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]


def fits_memory(what: str, n_bytes: int) -> None:
    """Raise `LimitError` if `what` needs more bytes than are available."""
    if n_bytes < 2**25:  # asking would take longer than the work
        return
    available = psutil.virtual_memory().available
    if sys.platform == "linux":  # where `ulimit -v` may allow this process less
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            available = min(available, limit - process.memory_info().vms)
    if n_bytes > available:
        raise LimitError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available"
        )
