"""The statements of Cassandra's format for MDPs and POMDPs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from gridcore.errors import LimitError
from gridcore.jit import Array
from gridcore.models.files.entries import ANY, Entries
from gridcore.models.files.words import KEYWORDS, Words, number_in, rounding_error

MAX_PAIRS = 20_000_000  # states × actions
MAX_OBSERVATIONS = 1_000_000


@dataclass(frozen=True)
class Axis:
    """The states, the actions or the observations. They have names or only numbers."""

    kind: str
    size: int
    numbers: dict[str, int] = field(default_factory=dict)  # by name

    def find(self, word: str) -> int | None:
        if word.isdecimal() and len(word) < 20:
            return int(word) if int(word) < self.size else None
        return self.numbers.get(word)

    def index(self, word: str) -> int:
        if (index := self.find(word)) is None:
            raise KeyError(word)
        return index

    def name(self, index: int) -> str:
        return f"{self.kind} {list(self.numbers)[index] if self.numbers else index}"


def rounding_allowance(errors: Array | float) -> Array:
    """How far from 1 a sum of probabilities may be, if their rounding errors add up to `errors`.

    The format's own parser allows 0.00001, whatever the decimals are.
    """
    return np.minimum(1e-5 + errors, 0.01)


class Statements:
    """What a file says, before its wildcards are expanded. Raises `InputError`, with the line."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.words = words = Words(lines)
        self.discount: float | None = None
        self.has_costs = False
        self.start: Array | None = None
        self.axes: dict[str, Axis] = {}
        self.tables: dict[str, Entries] = {}
        self._table_axes: dict[str, list[Axis]] = {}
        seen: set[str] = set()
        while keyword := words.take():
            if keyword not in KEYWORDS:
                raise words.unexpected(keyword, f"a statement ({', '.join(KEYWORDS)})")
            manner = words.take() if words.peek() in ("include", "exclude") else ""
            if (word := manner if manner and keyword != "start" else words.take()) != ":":
                raise words.unexpected(word, f"a colon after {keyword}")
            if keyword in ("T", "O", "R"):
                self._read_entry(keyword)
                continue
            if keyword in seen:
                raise words.error(f"{keyword} is given twice")
            seen.add(keyword)
            self._read_head(keyword, manner)
        if not self.tables:
            raise words.error("the file ends before any transition, such as T: a : s : s' 1.0")

    def axis(self, keyword: str) -> Axis:
        if keyword not in self.axes:
            raise self.words.error(f"the {keyword} must be declared before this line")
        return self.axes[keyword]

    def _read_head(self, keyword: str, manner: str) -> None:
        words = self.words
        if keyword == "discount":
            self.discount = self._probability("a discount")
        elif keyword == "values":
            if (word := words.take()).lower() not in ("reward", "rewards", "cost", "costs"):
                raise words.unexpected(word, "reward or cost")
            self.has_costs = word.lower().startswith("cost")
        elif keyword == "start":
            self.start = self._read_start(manner)
        elif self.tables:
            raise words.error(f"the {keyword} must be declared before the first entry")
        else:
            self.axes[keyword] = self._read_axis(keyword)
            if math.prod(self.axes[k].size for k in self.axes if k != "observations") > MAX_PAIRS:
                raise LimitError(f"states × actions is over the limit of {MAX_PAIRS:,}")

    def _read_axis(self, keyword: str) -> Axis:
        words, names = self.words, self.words.take_list()
        if len(names) == 1 and names[0].isdecimal():
            if number_in(names[0]) > MAX_PAIRS:
                raise LimitError(f"the {keyword} are over the limit of {MAX_PAIRS:,}")
            axis = Axis(keyword[:-1], int(number_in(names[0])))
        else:
            axis = Axis(keyword[:-1], len(names), {name: k for k, name in enumerate(names)})
        if keyword == "observations" and axis.size > MAX_OBSERVATIONS:
            raise LimitError(f"the observations are over the limit of {MAX_OBSERVATIONS:,}")
        if axis.size == 0:
            raise words.error(f"there must be one or more {keyword}")
        for number, name in enumerate(names if axis.numbers else []):
            if axis.numbers[name] != number:
                raise words.error(f"two {keyword} are called {name!r}")
            if name == "*" or (math.isfinite(number_in(name)) and name != str(number)):
                raise words.unexpected(name, f"the count of the {keyword}, or their names")
        return axis

    def _read_start(self, manner: str) -> Array:
        states, listed = self.axis("states"), self.words.take_list()
        if listed == ["uniform"] and not manner and "uniform" not in states.numbers:
            return np.full(states.size, 1 / states.size)
        if not manner and len(listed) == states.size:
            weights = np.array([number_in(word) for word in listed])
            if ((weights >= 0) & (weights <= 1)).all():
                gap = abs(weights.sum() - 1)
                if gap <= rounding_allowance(sum(map(rounding_error, listed))):
                    return weights if gap <= 1e-12 else weights / weights.sum()
        indices = [states.find(word) for word in listed]
        if None in indices or len(set(indices)) < len(indices):
            raise self.words.error(
                f"start must be {states.size} probabilities that sum to 1, uniform, or a list of "
                "different states"
            )
        chosen = np.isin(np.arange(states.size), np.array(indices)) != (manner == "exclude")
        if not chosen.any():
            raise self.words.error("start leaves no state to begin in")
        return chosen / chosen.sum()

    def _make_tables(self) -> None:
        states, actions = self.axis("states"), self.axis("actions")
        observations = self.axes.get("observations", Axis("observation", 1))
        self._table_axes = {
            "T": [actions, states, states],
            "O": [actions, states, observations],
            "R": [actions, states, states, observations],
        }
        for name, axes in self._table_axes.items():
            self.tables[name] = Entries(*(axis.size for axis in axes))

    def _read_entry(self, name: str) -> None:
        """Fields between colons, then a number for each cell that they leave open."""
        if not self.tables:
            self._make_tables()
        if name == "O":
            self.axis("observations")
        words, table, axes = self.words, self.tables[name], self._table_axes[name]
        key = [self._field(axes[0])]
        while len(key) < len(axes) and words.take_if(":"):
            is_mdp_reward = len(key) == 3 and "observations" not in self.axes
            if is_mdp_reward and words.peek(1) in ("", *KEYWORDS):
                key.append(ANY)  # one word is left, so it is the reward and not an observation
            else:
                key.append(self._field(axes[len(key)]))
        if len(key) == len(axes):
            words.take_if(":")  # some programs write a colon before the number too
            number, error = self._number(name)
            table.add(key, number, words.line, error)
            return
        sizes = table.shape[len(key) :]
        whole = key + [ANY] * len(sizes)
        if name != "R" and words.take_if("uniform"):
            table.add(whole, 1 / sizes[-1], words.line)
        elif name != "R" and words.take_if("identity"):
            self._add_identity(table, whole)
        elif name == "T" and words.take_if("reset"):
            self._add_reset(table, whole)
        else:
            self._add_numbers(name, key, sizes)

    def _add_numbers(self, name: str, key: list[int], sizes: tuple[int, ...]) -> None:
        words, table = self.words, self.tables[name]
        if (count := math.prod(sizes)) > 1:
            table.add(key + [ANY] * len(sizes), 0.0, words.line)
        for read, rest in enumerate(np.ndindex(sizes)):
            if words.peek() in ("", *KEYWORDS):
                raise words.error(f"this {name} needs {count:,} numbers, and has {read:,}")
            number, error = self._number(name)
            if number or count == 1:
                table.add([*key, *rest], number, words.line, error)

    def _add_identity(self, table: Entries, whole: list[int]) -> None:
        action, state, _ = whole
        if table.shape[1] != table.shape[2]:
            raise self.words.error("identity needs as many observations as states")
        states = np.arange(table.shape[1]) if state == ANY else np.array([state])
        table.add(whole, 0.0, self.words.line)
        table.add_many(np.c_[np.full(len(states), action), states, states], 1.0, self.words.line)

    def _add_reset(self, table: Entries, whole: list[int]) -> None:
        """The next state is drawn as the first one is."""
        table.add(whole, 1 / table.shape[2] if self.start is None else 0.0, self.words.line)
        if self.start is not None:
            for state in np.flatnonzero(self.start).tolist():
                table.add([*whole[:2], state], self.start[state], self.words.line)

    def _field(self, axis: Axis) -> int:
        word = self.words.take()
        if (index := ANY if word == "*" else axis.find(word)) is None:
            choices = f"a number below {axis.size}" + (", a declared name" if axis.numbers else "")
            raise self.words.unexpected(word, f"one of the {axis.kind}s ({choices} or *)")
        return index

    def _number(self, table: str) -> tuple[float, float]:
        """The next number of a table, and its rounding error if it is a probability."""
        if table == "R":
            return self.words.take_number("a number"), 0.0
        return self._probability(), rounding_error(self.words.numeral)

    def _probability(self, what: str = "a probability") -> float:
        if not 0 <= (number := self.words.take_number(what)) <= 1:
            raise self.words.error(f"{what} must be between 0 and 1, not {number:g}")
        return number
