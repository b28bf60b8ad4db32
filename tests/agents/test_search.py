import itertools

import gymnasium as gym
import numpy as np
from hypothesis import given
from scipy.sparse.csgraph import dijkstra
from strategies import maps

from agents.search import astar, breadth_first, uniform_cost


@given(maps("....#D", "SGG", largest=8))
def test_costs_agree_with_scipy(text):
    env = gym.make("KuiMaze-v0", map=text)
    cells = {(r, c): x for r, row in enumerate(text.split()) for c, x in enumerate(row) if x != "#"}
    beside = np.array([[abs(r - s) + abs(c - t) == 1 for s, t in cells] for r, c in cells])
    symbols = np.array(list(cells.values()))
    start, goals = np.argmax(symbols == "S"), symbols == "G"
    cheapest = dijkstra(beside * np.where(symbols == "D", 10, 1)[:, None], indices=start)[
        goals
    ].min()
    shortest = dijkstra(beside, indices=start)[goals].min()
    blind, informed, by_steps = uniform_cost(env), astar(env), breadth_first(env)
    assert blind.cost == informed.cost == cheapest
    assert informed.expanded <= blind.expanded
    if shortest == np.inf:
        assert by_steps.path is blind.path is informed.path is None
    else:
        assert len(by_steps.path) - 1 == shortest
        assert sum(10 if cells[s] == "D" else 1 for s in informed.path[:-1]) == cheapest
        assert all(np.abs(np.subtract(a, b)).sum() == 1 for a, b in itertools.pairwise(blind.path))
