import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from strategies import seeds

from gridcore import LAYOUTS, generate
from gridcore.maps.cells import WALL, fenced, keep_largest_region
from gridcore.maps.generators import _keep_first_region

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


@given(st.sampled_from([1, 2, 10, 61, 62]), st.sampled_from([1, 3, 10, 61, 62]), seeds)
def test_flooding_by_rows_keeps_the_same_region_or_changes_nothing(height, width, seed):
    draws = np.random.default_rng(seed).random((height, width))
    for probability in (0, 0.15, 0.3, 0.4, 0.6, 1):
        before = fenced((draws < probability) * np.uint8(WALL))
        quick, plain = before.copy(), before.copy()
        keep_largest_region(plain, width)
        applied = _keep_first_region(quick, width)
        np.testing.assert_array_equal(quick, plain if applied else before)
        if probability == 0:
            assert applied == (max(height, width) <= 61)


def test_random_layouts_are_about_15_percent_wall():
    assert 0.145 < np.mean(generate("random", (300, 300)).walls) < 0.156
