"""Keeping a bounded number of the steps of a run whose length is not known in advance."""

from collections.abc import Callable
from typing import NamedTuple

from gridcore.jit import Array

MAX_SNAPSHOTS = 80
MAX_BYTES = 2**27


class Snapshot(NamedTuple):
    caption: str
    data: Array
    before: Array | None = None  # in value iteration, the values from which `data` was computed


class Snapshots:
    """The first steps, where most changes, and then every n-th. n doubles when room runs out."""

    def __init__(self) -> None:
        self._kept: dict[int, Snapshot] = {}
        self._offered, self._stride = 0, 1

    def offer(self, take: Callable[[], Snapshot]) -> None:
        """Count one step. `take` is called only if the step is kept."""
        if self._offered < MAX_SNAPSHOTS // 4 or self._offered % self._stride == 0:
            self._kept[self._offered] = snapshot = take()
            room = min(MAX_SNAPSHOTS, max(4, MAX_BYTES // max(1, snapshot.data.nbytes)))
            while len(self._kept) > room:
                self._stride *= 2
                self._kept = {
                    step: kept
                    for step, kept in self._kept.items()
                    if step < room // 4 or step % self._stride == 0
                }
        self._offered += 1

    def ending_with(self, last: Snapshot) -> list[Snapshot]:
        """The steps that were kept, with `last` in place of the last one offered."""
        return [*(kept for step, kept in self._kept.items() if step < self._offered - 1), last]
