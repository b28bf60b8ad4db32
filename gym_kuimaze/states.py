"""The values that the planning methods take and return."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import repeat
from typing import ClassVar, NamedTuple, NoReturn, Self

from gridcore.maps.cells import ARROWS, STEPS, Position


class _VectorPair(NamedTuple):
    r: int
    c: int

    def __repr__(self) -> str:
        return f"MazeVec(r={self.r}, c={self.c})"

    def __float__(self) -> NoReturn:
        """`math.dist` reads a tuple's storage directly, so it meets the pair and not a number."""
        raise TypeError("for the distance between two states, write (a - b).norm")


class _StatePair(_VectorPair):
    __slots__ = ()

    def __repr__(self) -> str:
        return f"State(r={self.r}, c={self.c})"

    def __str__(self) -> str:
        return f"S({self.r},{self.c})"


class _OneItem(NamedTuple):
    pair: _VectorPair


def _comparison(compare: Callable[[object, object], bool]) -> Callable[["MazeVec", object], bool]:
    def method(self: "MazeVec", other: object) -> bool:
        return compare(self.pair, other.pair if isinstance(other, MazeVec) else other)

    return method


@dataclass(frozen=True, init=False, repr=False, eq=False)
class MazeVec(tuple[int, int]):
    """A displacement in rows and columns. It behaves as the tuple `(r, c)`, but adds as a vector.

    Args:
        r: the rows, counted downwards.
        c: the columns, counted to the right.
    """

    # It is a tuple, because only then does `array[state]` pick one cell. But `"%s" % state` takes
    # each item that a tuple stores for an argument. So the tuple stores a single item, the pair,
    # and hands every other operation on to it.
    __slots__ = ()
    _pair_type: ClassVar[type[_VectorPair]] = _VectorPair
    pair = vars(_OneItem)["pair"]  # a named tuple's reader of the first stored item
    r: int
    c: int

    def __new__(cls, r: int = 0, c: int = 0) -> Self:
        return tuple.__new__(cls, (tuple.__new__(cls._pair_type, (r, c)),))

    @classmethod
    def from_pairs(cls, pairs: Iterable[Position]) -> list[Self]:
        """One for each (r, c). It runs no Python code for each, which matters on a large map."""
        stored = zip(map(tuple.__new__, repeat(cls._pair_type), pairs))
        return list(map(tuple.__new__, repeat(cls), stored))

    @property
    def norm(self) -> float:
        """The Euclidean length."""
        return math.hypot(*self.pair)

    def __add__(self, vector: Sequence[int]) -> Self:  # type: ignore[override]
        (r, c), (down, right) = self.pair, vector
        return type(self)(r + down, c + right)

    def __sub__(self, vector: Sequence[int]) -> Self:
        (r, c), (down, right) = self.pair, vector
        return type(self)(r - down, c - right)

    def __radd__(self, other: tuple[object, ...]) -> tuple[object, ...]:
        return other + self.pair

    def __hash__(self) -> int:
        return hash(self.pair)

    def __reduce__(self) -> tuple[type[Self], Position]:
        return type(self), tuple(self.pair)


for _name in (
    *("r", "c", "index", "count", "__repr__", "__str__", "__len__"),
    *("__iter__", "__getitem__", "__contains__", "__mul__", "__rmul__"),
):
    setattr(MazeVec, _name, property(operator.attrgetter(f"pair.{_name}")))
for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(MazeVec, _name, _comparison(getattr(operator, _name)))


class State(MazeVec):
    """A cell. It equals the plain tuple `(r, c)`, and adds as a `MazeVec` does.

    Args:
        r: the row, from 0 at the top.
        c: the column, from 0 at the left.
    """

    __slots__ = ()
    _pair_type = _StatePair


class Action(IntEnum):
    """A move. It prints as an arrow."""

    UP = 0
    RIGHT = 1
    DOWN = 2
    LEFT = 3

    def to_vec(self) -> MazeVec:
        """The displacement of the move, to add to a `State`."""
        return _VECTORS[self]

    def __str__(self) -> str:
        return ARROWS[self]

    def __format__(self, spec: str) -> str:
        return format(int(self) if spec.endswith("d") else str(self), spec)


_VECTORS = MazeVec.from_pairs(STEPS)
