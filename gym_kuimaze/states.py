"""The values that the planning methods take and return."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import repeat
from typing import NamedTuple, Self

from gridcore.maps.cells import ARROWS, STEPS, Position


class _Pair(NamedTuple):
    r: int = 0
    c: int = 0


@dataclass(frozen=True, init=False, repr=False, eq=False)
class MazeVec(_Pair):  # type: ignore[misc]
    """A displacement in rows and columns. It is the tuple `(r, c)`, but adds as a vector.

    Args:
        r: the rows, counted downwards.
        c: the columns, counted to the right.
    """

    __slots__ = ()
    # The tuple's two items are declared as fields too, for `dataclasses.replace` and `asdict`.
    r: int = field()
    c: int = field()

    @classmethod
    def from_pairs(cls, pairs: Iterable[Position]) -> list[Self]:
        """One for each (r, c). It runs no Python code for each, which matters on a large map."""
        return list(map(tuple.__new__, repeat(cls), pairs))

    @property
    def norm(self) -> float:
        """The Euclidean length."""
        return math.hypot(*self)

    def __add__(self, vector: Sequence[int]) -> Self:  # type: ignore[override]
        down, right = vector
        return type(self)(self.r + down, self.c + right)

    def __sub__(self, vector: Sequence[int]) -> Self:
        down, right = vector
        return type(self)(self.r - down, self.c - right)


class State(MazeVec):
    """A cell. It is the tuple `(r, c)`, and adds as a `MazeVec` does.

    The row `r` counts from 0 at the top, and the column `c` from 0 at the left.
    """

    __slots__ = ()

    def __str__(self) -> str:
        return f"S({self.r},{self.c})"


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
