"""`from_arrays` gives one model, whichever way the rows are stored."""

import numpy as np
import pytest
from scipy import sparse

from gridcore import TabularMDP
from gridcore.errors import InputError


def untidy(dense, rng):
    """Each entry, zeros included, is split in two, and each row is shuffled."""
    n_rows, n_columns = dense.shape
    columns = rng.permuted(np.tile(np.arange(n_columns), (n_rows, 2)), axis=1)
    entries = np.take_along_axis(dense, columns, axis=1) / 2
    offsets = np.arange(n_rows + 1) * 2 * n_columns
    return sparse.csr_array((entries.ravel(), columns.ravel(), offsets), dense.shape)


@pytest.mark.parametrize("seed", range(4))
def test_every_form_gives_the_scaled_rows_of_the_available_actions(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 3, (5, 3, 5)) + np.eye(5)[:, None]
    exact = weights / weights.sum(axis=2, keepdims=True)
    available, terminal = rng.random((5, 3)) < 0.5, np.arange(5) == seed
    available[np.arange(5), rng.integers(0, 3, 5)] = True
    rewards = np.where(available, rng.random((5, 3)), -np.inf)
    given = np.where(available[..., None], exact * (1 + 1e-7), -1)  # forbidden rows are not read
    expected = np.zeros((5, 3, 6))
    for state, action in np.ndindex(5, 3):
        source = action if available[state, action] else available[state].argmax()
        expected[state, action, :5] = exact[state, source]
    expected[terminal] = np.eye(6)[5]

    states, actions = rng.permutation(np.argwhere(available)).T
    pairs = {"s_indices": states, "a_indices": actions}
    shuffled = untidy(given.reshape(-1, 5), rng)
    columns = shuffled.indices.copy()
    for transitions, paid, options in (
        (given, rewards, {}),
        (given.transpose(1, 0, 2), rewards, {}),
        ([sparse.coo_array(given[:, action]) for action in range(3)], rewards, {}),
        (shuffled, rewards, {}),
        (given[states, actions], rewards[states, actions], pairs),
    ):
        mdp = TabularMDP.from_arrays(transitions, paid, terminal, **options)
        assert mdp.matrix.has_canonical_format
        np.testing.assert_allclose(mdp.matrix.toarray(), expected.reshape(-1, 6), rtol=1e-14)
        np.testing.assert_array_equal(mdp.available, available)
        assert not mdp.available.flags.writeable
        TabularMDP(*mdp.arrays, available=mdp.available)  # the constructor checks the stand-ins
    np.testing.assert_array_equal(shuffled.indices, columns)


def test_row_offsets_that_decrease_are_refused():
    matrix = sparse.csr_array(([1.0, 1.0], [0, 1], [0, 9, 2]), (2, 2))
    with pytest.raises(InputError, match="must not decrease"):
        TabularMDP.from_arrays(matrix, np.zeros(2))
