"""The exact model of a vacuum world: every room that a reset can draw, with its probability."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gridcore import GridMap, TabularMDP, generate
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array, Record
from gridcore.maps.cells import DIRT, FREE, WALL, fenced, keep_largest_region, unfenced
from gridcore.maps.generators import WALL_PROBABILITY
from gridcore.models.pomdp import TabularPOMDP, percept_key
from gym_vacuum import placement, rules
from gym_vacuum.batch import Rooms
from gym_vacuum.generator import RoomGenerator, any_dirt
from gym_vacuum.model import MAX_STATES, RoomModel

MAX_RANDOM_CELLS = 9  # each pattern of walls is tried


def prior_model(rooms: Rooms) -> TabularPOMDP:
    """One POMDP whose states are those of the `RoomModel`s of all possible layouts."""
    models, priors, is_any = [], [], rooms.generator.dirt is any_dirt
    for cells, plan, probability in _arranged(rooms.generator):
        robot = np.zeros(1, rules.ROBOT)
        placement.furnish(robot[0], cells, plan[0])
        if is_any or plan["probability"] >= 0 or plan["count"] >= 0:
            cells[cells == FREE] = DIRT  # then the model covers every pattern of dirt
        models.append(RoomModel(rooms, cells, robot))
        priors.append(probability * _start_probabilities(models[-1], cells, plan[0], is_any))
        if sum(map(len, priors)) > MAX_STATES:
            raise LimitError(
                f"these layouts pass the limit of an exact model, {MAX_STATES:,} states"
            )
    if not models:
        raise InputError("no layout has room for the dirt")
    prior = np.concatenate(priors)
    return TabularPOMDP(
        _side_by_side([model.mdp for model in models]),
        prior / prior.sum(),
        *_shared_percepts(models),
        rooms.max_steps,
        rooms.observation_space,
        rooms.action_names,
    )


def count_starts(generator: RoomGenerator) -> int:
    """How many states an episode can begin in. It builds no model."""
    total = 0
    for cells, plan, _ in _arranged(generator):
        floor, patterns = int(np.count_nonzero(cells != WALL)), 1
        if generator.dirt is any_dirt:
            patterns = 2**floor
        elif 0 < plan["probability"][0] < 1:
            patterns = 2**floor - 1
        elif (count := int(plan["count"][0])) >= 0:
            patterns = math.comb(floor, min(max(count, 1), floor))
        total += patterns * (floor if plan["start"][0] < 0 else 1)
    return total


def _arranged(generator: RoomGenerator) -> Iterator[tuple[Array, Array, float]]:
    """Each layout's cells, its plan for placing the dirt and the robot, and its probability."""
    if callable(generator.dirt) and generator.dirt is not any_dirt:
        raise NoExactAnswer("an exact model cannot tell what a dirt function will draw")
    return generator.arrangements(_layouts(generator).items())


def _layouts(generator: RoomGenerator) -> dict[GridMap, float]:
    """Each layout that a reset can draw, with its probability."""
    layout, (height, width) = generator.layout, generator.shape
    probabilities: dict[GridMap, float] = defaultdict(float)
    if generator.given_maps:
        for grid, probability in generator.given_maps:
            probabilities[grid] += probability
    elif isinstance(layout, str) and layout in ("open", "corridor"):
        probabilities[GridMap(generate(layout, (height, width)).walls * WALL)] = 1.0
    elif layout == "random" and height * width <= MAX_RANDOM_CELLS:
        for pattern in itertools.product((FREE, WALL), repeat=height * width):
            cells = fenced(np.array(pattern, np.uint8).reshape(height, width))
            keep_largest_region(cells, width)
            probability = np.where(pattern, WALL_PROBABILITY, 1 - WALL_PROBABILITY).prod()
            probabilities[GridMap(unfenced(cells, width))] += probability
    else:
        raise NoExactAnswer(
            "an exact model needs few layouts: a map, a list of maps, 'open', 'corridor', "
            f"or 'random' with at most {MAX_RANDOM_CELLS} cells"
        )
    return probabilities


def _start_probabilities(model: RoomModel, cells: Array, plan: Record, is_any: bool) -> Array:
    """The probability of each first state, as `placement.furnish` draws them."""
    n, patterns = len(model.spots), np.arange(2 ** len(model.spots))
    counts = np.bitwise_count(patterns).astype(int)
    if is_any:
        dirt = np.ones(len(patterns))
    elif plan["probability"] > 0:
        dirt = (
            plan["probability"] ** counts * (1 - plan["probability"]) ** (n - counts) * (counts > 0)
        )
    elif plan["count"] >= 0:
        dirt = counts == np.clip(plan["count"], 1, n)
    else:
        dirt = patterns == (1 << np.flatnonzero(cells[model.spots] == DIRT)).sum()
    place = (model.floor == plan["start"]) | (plan["start"] < 0)
    return np.kron(np.kron(dirt / dirt.sum(), place / place.sum()), [1, 0])  # and no bump


def _side_by_side(mdps: list[TabularMDP]) -> TabularMDP:
    """One MDP that holds the states of each of `mdps` in turn, with no transition between them."""
    if len(mdps) == 1:
        return TabularMDP(*mdps[0].arrays, _copy=False)  # without its start
    end, first, successors = sum(mdp.n_states for mdp in mdps), 0, []
    for mdp in mdps:
        successors.append(np.where(mdp.successors == mdp.end, end, mdp.successors + first))
        first += mdp.n_states
    lengths = np.concatenate([[0], *(np.diff(mdp.offsets) for mdp in mdps)])
    probabilities = np.concatenate([mdp.probabilities for mdp in mdps])
    rewards = np.vstack([mdp.rewards for mdp in mdps])
    return TabularMDP(
        lengths.cumsum(), np.concatenate(successors), probabilities, rewards, _copy=False
    )


def _shared_percepts(models: list[RoomModel]) -> tuple[list[dict[str, object]], sparse.csr_array]:
    """The distinct percepts of all the models, and their probabilities in each state."""
    parts = [model.percepts() for model in models]
    listed = [percept for percepts, _ in parts for percept in percepts]
    distinct = {percept_key(percept): percept for percept in listed}
    numbers = {key: number for number, key in enumerate(distinct)}
    same = sparse.eye_array(len(numbers), format="csr")[[numbers[percept_key(p)] for p in listed]]
    by_model = sparse.block_diag([probabilities for _, probabilities in parts])
    return list(distinct.values()), sparse.csr_array(by_model @ same)
