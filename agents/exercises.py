"""Exercises that check themselves, for notebooks. A wrong or missing answer raises nothing."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from fractions import Fraction
from functools import partial

import numpy as np


def check(what: str, answer: Callable[[], object], expected: object, tol: float = 1e-6) -> None:
    """Print whether `answer()` gives `expected`, and if not, the first place where they differ.

    Numbers may be off by `tol`, also inside lists and dicts. An answer that is None or `...`, or
    that raises `NotImplementedError`, counts as not yet written. Any other error is printed.
    """
    print(_failure(what, "", answer, expected, tol) or f"Right: {what}")


def check_cases(
    what: str, function: Callable[..., object], cases: Iterable[Sequence[object]], tol: float = 1e-6
) -> bool:
    """As `check`, for several calls of `function`. It prints the first that fails.

    Each case lists the arguments, and then the expected result. Returns whether all are right.
    """
    names = inspect.signature(function).parameters
    for *arguments, expected in cases:
        case = ", ".join(f"{name}={_shown(x)}" for name, x in zip(names, arguments, strict=False))
        answer = partial(function, *deepcopy(arguments))
        if failure := _failure(what, f"with {case}, ", answer, expected, tol):
            print(failure)
            return False
    print(f"Right: {what}")
    return True


def _failure(
    what: str, case: str, answer: Callable[[], object], expected: object, tol: float
) -> str:
    try:
        given = answer()
    except NotImplementedError as missing:
        return f"To do: {what}. {missing}"
    except Exception as error:  # a student's slip must not stop the rest of the notebook
        return f"Wrong: {case}{what} should be {_shown(expected)}, but your code raised {error!r}"
    if given is None or given is ...:
        return f"To do: {case}{what} has no value yet." + (
            " Is a `return` missing?" if case else ""
        )
    difference = _difference(given, expected, tol)
    return difference and f"Wrong: {case}{what}{difference}"


def _difference(given: object, expected: object, tol: float) -> str:
    """The end of a sentence about the first difference. It is empty if there is none."""
    given, expected = _plain(given), _plain(expected)
    if isinstance(given, list | tuple) and isinstance(expected, list | tuple):
        if len(given) != len(expected):
            return f" should be {_shown(expected)}, of length {len(expected)}, not {_shown(given)}."
        for index, (entry, wanted) in enumerate(zip(given, expected, strict=True)):
            if difference := _difference(entry, wanted, tol):
                return f" at index {index}{difference}"
        return ""
    if isinstance(given, Mapping) and isinstance(expected, Mapping):
        for key in expected:
            if key not in given:
                return f" at {key!r} should be {_shown(expected[key])}, but it is missing."
            if difference := _difference(given[key], expected[key], tol):
                return f" at {key!r}{difference}"
        extra = [key for key in given if key not in expected]
        return f" should have nothing at {extra[0]!r}." if extra else ""
    if isinstance(given, int | float | Fraction) and isinstance(expected, int | float | Fraction):
        agrees = given == expected or expected - tol <= given <= expected + tol
    else:
        agrees = given == expected
    return "" if agrees else f" should be {_shown(expected)}, not {_shown(given)}."


def _shown(value: object) -> str:
    value = _plain(value)
    text = f"{value:.7g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= 200 else f"{text[:200]}…"


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
