"""Listing every state that a world's `Rules` can reach, and checking the rules on the way."""

import itertools
import reprlib
import traceback
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from pathlib import Path

import numpy as np
import psutil
from gymnasium import spaces

from gridcore.errors import InputError, LimitError, PeasError
from gridcore.jit import Array
from gridcore.models.mdp_checks import ROW_SUM_TOLERANCE
from gridcore.models.rules import Rules
from gridcore.models.tables import Distributions, Tables, numbered
from gridcore.wrappers import definer

MAX_STATES = 2_000_000
MAX_BYTES = 2 * 10**9  # states that grow without end fill this long before there are so many
_CHECK_EVERY = 1024  # states
_ASKED_TWICE = 100  # states, to see that the rules draw no random numbers
_END = -1  # in place of the successor that ends an episode, until the states have been counted

# It wraps the long loop, given a title. The command line sets it, to show a progress bar.
track: ContextVar[Callable[[range, str], Iterable[int]]] = ContextVar(
    "track", default=lambda items, title: items
)

_brief = reprlib.Repr()
_brief.maxtuple = _brief.maxfrozenset = 12
_brief.maxstring = _brief.maxother = 120


def tables_of(rules: Rules[Hashable]) -> Tables:
    """The tables of a world's rules. States are numbered breadth first from the start.

    Raises:
        InputError: the rules hold a mistake. The message names the state and the action.
        LimitError: the states are too many or too large.
    """
    actions = _action_names(rules)
    with _asking(lambda: "start()"):
        given = rules.start()
        start = dict(given) if isinstance(given, Mapping) else {_hashable(given): 1.0}
        weights = np.array(list(start.values()), float)
        if None in start:
            raise InputError("None is not a state")
    _require_distributions(
        np.zeros(len(start), int), weights, np.ones(1, bool), lambda _: "start()"
    )
    states = [state for state, weight in start.items() if weight > 0]
    outcomes, rewards = _explore(rules, actions, states)
    available = np.diff(outcomes.offsets) > 0

    def call(row: int) -> str:
        return _call("outcomes", states[row // len(actions)], actions[row % len(actions)])

    rows = outcomes.rows()
    _require_distributions(rows, outcomes.probabilities, available, call)
    if not np.isfinite(rewards).all():
        raise InputError(f"{call(rows[np.isfinite(rewards).argmin()])}: a reward is not finite")
    _require_repeatable(rules, actions, states[:_ASKED_TWICE])
    prior = np.zeros(len(states))
    prior[: np.count_nonzero(weights)] = weights[weights > 0] / weights.sum()
    if definer(rules, "observe") is Rules:
        sensing, (readings, space) = (
            Distributions.certain(len(states)),
            numbered("state", len(states)),
        )
    else:
        sensing, readings = _sense(rules, states)
        space = spaces.Dict([(name, _space_of(table)) for name, table in readings.items()])
    available = available.reshape(len(states), -1)
    return Tables(
        states, actions, prior, outcomes, rewards, available, sensing, readings, space, rules.text
    )


def _action_names(rules: Rules[Hashable]) -> tuple[str, ...]:
    actions = rules.actions
    are_names = isinstance(actions, list | tuple) and all(isinstance(a, str) for a in actions)
    if not are_names or not 0 < len(set(actions)) == len(actions):
        raise InputError(
            f"the actions of {type(rules).__name__} must be a tuple of different names, as in "
            f'actions = ("Left", "Right"); they are {_brief.repr(actions)}'
        )
    return tuple(actions)


def _explore(
    rules: Rules[Hashable], actions: Sequence[str], states: list[Hashable]
) -> tuple[Distributions, Array]:
    """The outcomes and their rewards. Each state that they reach is added to `states`."""
    numbers = {None: _END} | {state: number for number, state in enumerate(states)}
    offsets, successors, probabilities, rewards = (
        array("q", [0]),
        array("i"),
        array("d"),
        array("d"),
    )
    with _asking(lambda: _call("outcomes", state, action)):
        for state in _within_limits(states):
            for action in actions:
                for outcome in _listed(rules.outcomes(state, action)):
                    try:
                        probability, after, reward = outcome
                        probabilities.append(probability)
                        rewards.append(reward)
                        number = numbers.get(after) if probability else _END
                    except (TypeError, ValueError):
                        raise _bad_outcome(outcome) from None
                    if number is None:
                        number = numbers[after] = len(states)
                        states.append(after)
                    successors.append(number)
                offsets.append(len(successors))
    items = np.asarray(successors)
    items[items == _END] = len(states)
    return Distributions(np.asarray(offsets), items, np.asarray(probabilities)), np.asarray(rewards)


def _listed(outcomes: object) -> list[tuple[float, Hashable, float]]:
    if type(outcomes) is list:
        return outcomes
    if not np.iterable(outcomes):
        raise InputError(f"it gave {_brief.repr(outcomes)}; return a list, or [] to forbid it")
    return list(outcomes)


def _bad_outcome(outcome: object) -> InputError:
    if isinstance(outcome, list | tuple) and len(outcome) == 3:
        _hashable(outcome[1])
    return InputError(f"it lists {_brief.repr(outcome)}, not a (probability, next state, reward)")


def _hashable(state: object) -> Hashable:
    try:
        hash(state)
    except TypeError:
        raise InputError(
            f"the state {_brief.repr(state)} cannot be hashed; use tuples in place of lists, and "
            "frozensets in place of sets"
        ) from None
    return state


def _within_limits(states: list[Hashable]) -> Iterator[Hashable]:
    """Each state of a list that grows as it is read, until it is too long or too large."""
    process, reached = psutil.Process(), f"more than {MAX_STATES:,} states"
    bytes_before, unread = process.memory_info().rss, iter(states)
    for first in track.get()(range(0, MAX_STATES, _CHECK_EVERY), "listing states"):
        yield from itertools.islice(unread, _CHECK_EVERY)
        if len(states) > MAX_STATES:
            break
        if len(states) <= first + _CHECK_EVERY:
            return
        if process.memory_info().rss - bytes_before > MAX_BYTES:
            reached = f"states and outcomes that fill more than {MAX_BYTES / 1e9:g} GB"
            break
    raise LimitError(
        f"the rules reach {reached}, which is the limit. The latest is {_brief.repr(states[-1])}; "
        "does a part of it grow without end?"
    )


def _require_repeatable(
    rules: Rules[Hashable], actions: Sequence[str], states: Sequence[Hashable]
) -> None:
    for state in states:
        for action in actions:
            one, other = (list(map(tuple, rules.outcomes(state, action))) for _ in range(2))
            if one != other:
                raise InputError(
                    f"{_call('outcomes', state, action)} gives another answer each time; list "
                    "every outcome with its probability, and draw no random numbers"
                )


def _sense(
    rules: Rules[Hashable], states: Sequence[Hashable]
) -> tuple[Distributions, dict[str, Array]]:
    """The percepts of each state, and each sensor's reading in each percept."""
    numbers: dict[tuple[object, ...], int] = {}
    shapes: dict[str, tuple[int, ...]] = {}  # of the first readings, which all others must have
    offsets, percepts, probabilities = array("q", [0]), array("i"), array("d")
    with _asking(lambda: _call("observe", state)):
        for state in states:
            given = rules.observe(state)
            for probability, readings in given if isinstance(given, list) else [(1.0, given)]:
                own = _shapes_of(readings)
                if own != (shapes := shapes or own):
                    first = _call("observe", states[0])
                    raise InputError(
                        f"its readings have the shapes {own}, and {first} has {shapes}"
                    )
                key = tuple([readings[name] for name in shapes])
                percepts.append(numbers.setdefault(key, len(numbers)))
                probabilities.append(probability)
            offsets.append(len(percepts))
    sensing = Distributions(*map(np.asarray, (offsets, percepts, probabilities)))
    _require_distributions(
        sensing.rows(),
        sensing.probabilities,
        np.ones(len(states), bool),
        lambda row: _call("observe", states[row]),
    )
    columns = zip(shapes, zip(*numbers, strict=True), strict=True)
    return sensing, {name: np.array(column, np.int64) for name, column in columns}


def _shapes_of(readings: object) -> dict[str, tuple[int, ...]]:
    if not isinstance(readings, Mapping) or not readings:
        raise InputError(f"it gave {_brief.repr(readings)}, which is not a dict of readings")
    shapes: dict[str, tuple[int, ...]] = {}
    for name, reading in readings.items():
        values = reading if isinstance(reading, tuple) and reading else (reading,)
        for value in values:
            if not (isinstance(value, int | Integral | np.bool_) and abs(int(value)) < 2**31):
                raise InputError(
                    f"the reading {name!r} is {_brief.repr(reading)}; write a whole number below "
                    "2^31, or a tuple of them"
                )
        shapes[name] = (len(values),) if values is reading else ()
    return shapes


def _space_of(readings: Array) -> spaces.Discrete | spaces.MultiDiscrete:
    """It counts from 0 unless a reading is negative, since many libraries take no other start."""
    lowest = np.minimum(readings.min(axis=0), 0)
    counts = readings.max(axis=0) - lowest + 1
    if readings.ndim == 1:
        return spaces.Discrete(int(counts), start=int(lowest))
    return spaces.MultiDiscrete(counts, start=lowest)


def _require_distributions(
    rows: Array, probabilities: Array, is_used: Array, call: Callable[[int], str]
) -> None:
    if len(negative := np.flatnonzero(~(probabilities >= 0))):
        raise InputError(
            f"{call(rows[negative[0]])}: a probability is {probabilities[negative[0]]}"
        )
    totals = np.bincount(rows, probabilities, len(is_used))
    if len(wrong := np.flatnonzero(is_used & (np.abs(totals - 1) > ROW_SUM_TOLERANCE))):
        total = totals[wrong[0]]
        raise InputError(f"{call(wrong[0])}: the probabilities sum to {total:.10g}, not to 1")


@contextmanager
def _asking(call: Callable[[], str]) -> Iterator[None]:
    """Any failure meanwhile becomes one line, which begins with the `call` that was being made."""
    try:
        yield
    except LimitError:
        raise
    except PeasError as error:
        raise InputError(f"{call()}: {error}") from None
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        is_ours = Path(frame.filename).parent == Path(__file__).parent
        place = "" if is_ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
        raise InputError(f"{call()}: {type(error).__name__}: {error}{place}") from error


def _call(method: str, *arguments: object) -> str:
    return f"{method}({', '.join(map(_brief.repr, arguments))})"
