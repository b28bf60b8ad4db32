"""The benchmark families, against their rules written out one state at a time."""

import itertools
import math

import numpy as np
import pytest

from gridcore.errors import InputError, LimitError
from gridcore.families import DISCOUNTS, FAMILIES, forest, garnet, inventory, racetrack, tandem


def dense(mdp):
    return mdp.matrix.toarray().reshape(mdp.n_states, mdp.n_actions, -1)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_has_about_the_size_asked_for(name):
    mdp = FAMILIES[name](2000)
    assert 1600 <= mdp.n_states <= 2400
    assert mdp.start is not None and mdp.discount == DISCOUNTS[name]
    assert FAMILIES[name](1).n_states <= 400
    with pytest.raises(InputError, match="size"):
        FAMILIES[name](0)
    with pytest.raises(LimitError):
        FAMILIES[name](10**12)


def test_a_garnet_draws_distinct_successors_uniformly():
    mdp = garnet(6, seed=1, actions=2000, branching=3)
    subsets, counts = np.unique(mdp.successors.reshape(-1, 3), axis=0, return_counts=True)
    assert subsets.tolist() == [list(c) for c in itertools.combinations(range(6), 3)]
    assert np.abs(counts - 600).max() < 100  # four standard deviations
    assert mdp.probabilities.var() == pytest.approx(1 / 18, rel=0.05)  # that of Beta(1, 2)
    assert np.array_equal(garnet(50, 3).rewards, garnet(50, 3).rewards)
    assert not np.array_equal(garnet(50, 3).successors, garnet(50, 4).successors)


def test_the_smallest_forest_has_the_published_values():
    mdp = forest(3)
    values = np.array([26.244, 29.484, 33.484, 0])
    backed_up = (mdp.rewards + 0.9 * dense(mdp) @ values).max(axis=1)
    assert backed_up == pytest.approx(values[:3])
    assert mdp.rewards.tolist() == [[0, 0], [0, 1], [4, 2]]
    assert dense(mdp)[:, 1, 0].tolist() == [1, 1, 1]


def test_inventory_follows_its_rules():
    mdp = inventory(30, actions=5, demand=3)
    transitions, rewards = np.zeros((30, 5, 31)), np.zeros((30, 5))
    for stock, order, demand in itertools.product(range(30), range(5), range(60)):
        probability = math.exp(-3) * 3**demand / math.factorial(demand)
        held = min(stock + order, 29)
        sold = min(held, demand)
        transitions[stock, order, held - sold] += probability
        profit = 4 * sold - 2 * order - 5 * (order > 0) - 0.05 * held
        rewards[stock, order] += probability * profit
    assert np.abs(dense(mdp) - transitions).max() < 1e-9
    assert np.abs(mdp.rewards - rewards).max() < 1e-8


def test_tandem_follows_its_rules():
    mdp, transitions = tandem(16, arrival=0.2, service=0.3), np.zeros((4, 4, 2, 4, 4))
    for first, second, serves in itertools.product(range(4), range(4), range(2)):
        after, moved = transitions[first, second, serves], int(serves and first and second < 3)
        after[min(first + 1, 3), second] += 0.2
        after[first - moved, second + moved] += 0.3
        after[first, max(second - 1, 0)] += 0.3
        after[first, second] += 0.2
        assert mdp.rewards[4 * first + second, serves] == -first - 2 * second - 2 * (first == 3)
    assert np.allclose(dense(mdp)[..., :-1], transitions.reshape(16, 2, 16))


def test_racetrack_follows_its_rules():
    cells = [(r, c) for r in range(5) for c in range(5) if r < 2 or c < 2]
    states = [(*cell, *v) for cell in cells for v in itertools.product(range(-2, 3), repeat=2)]
    start, mdp = states.index((4, 0, 0, 0)), racetrack(400, top_speed=2)

    def move(row, column, down, right):
        cell, length = (row, column), max(abs(down), abs(right))
        for step in range(1, length + 1):
            cell = row + round(down * step / length), column + round(right * step / length)
            if cell not in cells:
                return len(states) if cell in [(0, 5), (1, 5)] else start
        return states.index((*cell, down, right))

    transitions = np.zeros((400, 9, 401))
    for number, (row, column, down, right) in enumerate(states):
        for action, (more_down, more_right) in enumerate(itertools.product((-1, 0, 1), repeat=2)):
            velocity = max(-2, min(2, down + more_down)), max(-2, min(2, right + more_right))
            transitions[number, action, move(row, column, *velocity)] += 0.9
            transitions[number, action, move(row, column, down, right)] += 0.1
    assert mdp.start == start and (mdp.rewards == -1).all()
    assert np.allclose(dense(mdp), transitions)
