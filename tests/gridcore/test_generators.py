import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from strategies import seeds

from gridcore import LAYOUTS, generate

sides = st.integers(1, 25)


@given(st.sampled_from(LAYOUTS), sides, sides, seeds)
def test_every_layout_is_one_region_and_repeats_by_seed(layout, height, width, seed):
    grid = generate(layout, (height, width), seed)
    assert grid.shape == (height, width)
    assert ndimage.label(~grid.walls)[1] == 1
    assert grid == generate(layout, (height, width), seed)


@given(sides, sides, seeds)
def test_a_maze_is_a_tree(height, width, seed):
    free = ~generate("maze", (height, width), seed).walls
    assert (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum() == free.sum() - 1


def test_random_layouts_are_about_15_percent_wall():
    assert 0.145 < np.mean(generate("random", (300, 300)).walls) < 0.156
