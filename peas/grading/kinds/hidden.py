"""Hidden mazes, drawn from the seed so that the classic mistakes give wrong answers on them."""

import random
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from gridcore import GridMap
from gridcore.maps.cells import DANGER, FREE, GOAL, WALL, distances_from

DRAWS = 40  # the most mazes that are tried for each one that is wanted


class Style(NamedTuple):
    """The size of a maze, and the probability that a cell is a wall or a danger."""

    shape: tuple[int, int]
    walls: float
    dangers: float


class Test(Protocol):
    def catches(self) -> dict[str, bool]:
        """For each classic mistake, whether it fails here, however it breaks its ties."""


Drawn = TypeVar("Drawn", bound=Test)


def hidden_questions(
    count: int, seed: int, style: Style, question_on: Callable[[GridMap], Drawn]
) -> list[Drawn]:
    """Questions on which every mistake fails or, if those are too rare, as many as can.

    Some settings make a mistake harmless. With exact moves, for one, the discount seldom matters.
    """
    rng, chosen, spare = random.Random(seed), [], []
    for _ in range(DRAWS * count):
        question = question_on(random_maze(rng, style))
        if all((caught := question.catches()).values()):
            chosen.append(question)
        else:
            spare.append((question, [mistake for mistake in caught if caught[mistake]]))
        if len(chosen) == count:
            break
    times_caught: Counter[str] = Counter()
    while len(chosen) < count:  # a mistake that has seldom been caught so far counts most
        best = max(spare, key=lambda one: sum(0.5 ** times_caught[name] for name in one[1]))
        spare.remove(best)
        chosen.append(best[0])
        times_caught.update(best[1])
    return chosen


def random_maze(rng: random.Random, style: Style) -> GridMap:
    """A maze with one goal, which every cell can reach, and a start that is far from it.

    Only `rng.random` is used, whose numbers Python keeps the same in every release.
    """
    while True:
        draws = np.array([rng.random() for _ in range(np.prod(style.shape))]).reshape(style.shape)
        cells = np.select([draws < style.walls, draws > 1 - style.dangers], [WALL, DANGER], FREE)
        goal = divmod(int(rng.random() * cells.size), style.shape[1])
        cells[goal] = GOAL
        distances = distances_from(cells.astype(np.uint8), *goal)
        cells[distances < 0] = WALL
        far = np.argwhere((cells == FREE) & (distances >= sum(style.shape) // 2))
        if len(far):
            row, column = far[int(rng.random() * len(far))].tolist()
            return GridMap(cells, (row, column))
