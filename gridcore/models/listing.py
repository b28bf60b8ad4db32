"""Listing every state that a world's `Rules` can reach, and checking the rules on the way."""

import dataclasses
import itertools
import pickle
import random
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
from gridcore.models.tables import Distributions, Tables, numbered, space_of
from gridcore.wrappers import definer

MAX_STATES = 1_500_000
MAX_BYTES = 2 * 10**9  # states that grow without end fill this long before there are so many
_CHECK_EVERY = 1000  # states
_STATES_ASKED_AGAIN, _TIMES_ASKED = 100, 10
_NO_DRAWS = "list every possibility with its probability, and draw no random numbers"
_END = -1  # in place of the successor that ends an episode, until the states have been counted

# It wraps the long loop, given a title. The command line sets it, to show a progress bar.
track: ContextVar[Callable[[range, str], Iterable[int]]] = ContextVar(
    "track", default=lambda items, title: items
)

_brief = reprlib.Repr()
_brief.maxtuple = _brief.maxfrozenset = 12
_brief.maxstring = _brief.maxother = 120


def tables_of(rules: Rules[Hashable]) -> Tables:
    """The tables of a world's rules. Each process gives the states the same numbers.

    Raises:
        InputError: the rules hold a mistake. The message names the state and the action.
        LimitError: the states are too many or too large.
    """
    actions, generators = _action_names(rules), _global_generators()
    start = _start_of(rules)
    states = list(start)
    outcomes, rewards = _explore(rules, actions, states)
    available = np.diff(outcomes.offsets) > 0

    def call(row: int) -> str:
        return _call("outcomes", states[row // len(actions)], actions[row % len(actions)])

    _require_distributions(outcomes, available, call)
    if not np.isfinite(rewards).all():
        row = outcomes.rows()[np.isfinite(rewards).argmin()]
        raise InputError(f"{call(row)}: a reward is not finite")
    prior = np.pad(list(start.values()), (0, len(states) - len(start)))
    has_sensors = definer(rules, "observe") is not Rules
    sensing, readings = _sense(rules, states) if has_sensors else numbered("state", len(states))
    _require_repeatable(rules, actions, states, has_sensors)
    if _global_generators() != generators:
        raise InputError(f"the rules use a random generator; {_NO_DRAWS}")
    space = spaces.Dict([(name, space_of(table)) for name, table in readings.items()])
    available = available.reshape(len(states), -1)
    tables = Tables(
        states, actions, prior, outcomes, rewards, available, sensing, readings, space, rules.text
    )
    # An agent that reads the numbers relies on them, and the order of a set varies by process.
    return tables if has_sensors else tables.in_order_of(list(map(_sorted_text, states)))


def _start_of(rules: Rules[Hashable]) -> dict[Hashable, float]:
    """The probability of each state in which an episode can begin."""
    with _asking(lambda: "start()"):
        given = rules.start()
        start = dict(given) if isinstance(given, Mapping) else {_hashable(given): 1.0}
        weights = np.array(list(start.values()), float)
        if None in start:
            raise InputError("None is not a state")
    row = Distributions(np.array([0, len(start)]), np.arange(len(start)), weights)
    _require_distributions(row, np.ones(1, bool), lambda _: "start()")
    weights /= weights.sum()
    return {state: weight for state, weight in zip(start, weights, strict=True) if weight > 0}


def _sorted_text(state: object) -> str:
    """As `repr`, but with the members of each set in order."""
    if isinstance(state, frozenset):
        return "{" + ", ".join(sorted(map(_sorted_text, state))) + "}"
    if "{" not in (text := repr(state)):
        return text
    if dataclasses.is_dataclass(state):
        state = tuple(getattr(state, field.name) for field in dataclasses.fields(state))
    return f"({', '.join(map(_sorted_text, state))})" if isinstance(state, tuple) else text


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
            before = hash(state)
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
            if hash(state) != before:
                raise InputError("the rules changed the state that they were given; make a new one")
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
    for first in track.get()(range(0, MAX_STATES, _CHECK_EVERY), "listing states, in thousands"):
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
    rules: Rules[Hashable], actions: Sequence[str], states: Sequence[Hashable], has_sensors: bool
) -> None:
    """Ask about the first states several times, which shows a generator that the rules keep."""
    first = states[:_STATES_ASKED_AGAIN]
    calls: list[tuple[str, tuple[Hashable, ...]]] = [("start", ())]
    calls += [("outcomes", pair) for pair in itertools.product(first, actions)]
    calls += [("observe", (state,)) for state in first if has_sensors]
    for method, arguments in calls:
        answers = [getattr(rules, method)(*arguments) for _ in range(_TIMES_ASKED)]
        answers = [list(one) if isinstance(one, Iterator) else one for one in answers]
        if answers.count(answers[0]) < len(answers):
            raise InputError(f"{_call(method, *arguments)} gives varying answers; {_NO_DRAWS}")


def _global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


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
    everywhere = np.ones(len(states), bool)
    _require_distributions(sensing, everywhere, lambda row: _call("observe", states[row]))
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


def _require_distributions(
    given: Distributions, is_used: Array, call: Callable[[int], str]
) -> None:
    rows, probabilities = given.rows(), given.probabilities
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
