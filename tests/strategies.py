"""Random maps and MDPs for property tests."""

import numpy as np
from hypothesis import strategies as st

from gridcore import GridMap
from gym_kuimaze import Maze

seeds = st.integers(0, 2**31)


@st.composite
def maps(draw, symbols="....#", marks="SG", largest=6):
    """Map text with each of `marks` in it. It may have pockets."""
    height, width = draw(st.integers(1, largest)), draw(st.integers(max(2, len(marks)), largest))
    rng = np.random.default_rng(draw(seeds))
    cells = rng.choice(list(symbols), (height, width))
    cells.flat[rng.choice(cells.size, len(marks), replace=False)] = list(marks)
    return "".join("".join(row) + "\n" for row in cells)


@st.composite
def slips(draw):
    weights = draw(st.tuples(st.integers(1, 8), *[st.integers(0, 2)] * 3))
    names = ("forward", "right", "backward", "left")
    return {name: weight / sum(weights) for name, weight in zip(names, weights, strict=True)}


@st.composite
def mazes(draw, living=(-1.0, -0.04, -0.001, 0.0)):
    grid = GridMap.from_text(draw(maps("......##D")))
    return Maze(grid, draw(slips()), {"normal": draw(st.sampled_from(living))})
