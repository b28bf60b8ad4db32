"""A maze's model in other forms: from the planning methods, and to a toy-text table."""

import dataclasses
from collections import Counter

import numpy as np

from gridcore import GridMap, TabularMDP
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.forms.methods import PlanningMethods, course_outcomes
from gym_kuimaze.states import Action

ToyTextTable = dict[int, dict[int, list[tuple[float, int, float, bool]]]]


def model_from_methods(
    problem: PlanningMethods, grid: GridMap, starts: Array | None = None
) -> TabularMDP:
    """A maze's model, found by asking about each state. Each `Action` keeps its number.

    Where the map marks no start, it is drawn from the cells `starts`, if there are any.
    """
    mdp = TabularMDP.from_outcomes(*course_outcomes(problem, grid.start, tuple(Action)))
    if grid.start is not None or starts is None or len(starts) == 0:
        return mdp
    counts: Counter[object] = Counter(map(tuple, starts.tolist()))
    weights = np.array([counts.get(state, 0) for state in problem.get_states()])
    if weights.sum() < len(starts):
        raise InputError("get_states must list every cell that an episode can start in")
    return dataclasses.replace(mdp, start_distribution=weights / len(starts))


def toy_text_table(mdp: TabularMDP) -> ToyTextTable:
    """`mdp` in the form of `P`. An outcome that ends the episode stays in its state."""
    offsets, successors, probabilities, rewards = (array.tolist() for array in mdp.arrays)
    n_actions, end = mdp.n_actions, mdp.end
    return {
        s: {
            a: [
                (probabilities[k], s if (done := successors[k] == end) else successors[k], r, done)
                for k in range(offsets[n_actions * s + a], offsets[n_actions * s + a + 1])
            ]
            for a, r in enumerate(rewards[s])
        }
        for s in range(end)
    }
