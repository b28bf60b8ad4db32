"""What an agent that sees a whole vacuum room can score in it."""

import contextlib
import math

import numpy as np

from agents.rational.bounds.count_bound import (
    count_bound,
    effects_of,
    only_cleaning_gains,
    prize_of,
)
from agents.rational.tours import grid_tours
from agents.rational.tours.scoring import Terms, best_score
from agents.rational.tours.solver import MAX_EXACT, fewest_moves, unchecked_tour
from gridcore.errors import LimitError, NoExactAnswer
from gridcore.jit import Array
from gym_vacuum.batch import Rooms
from gym_vacuum.env import VacuumEnv
from gym_vacuum.model import RoomModel
from gym_vacuum.rules import Effect

MAX_BACKUPS = 10**6  # states × steps, for each room
MAX_TOUR_WORK = 2 * 10**7  # dirty cells × all cells
_RELAXED_WORK = 10**7  # for `fewest_moves`, where the rest of the bound is looser than it is
_SHARES = (0.0, 0.5, 0.8, 1.0)  # for `slip_bound`; each gives a bound of its own


def best_score_range(core: VacuumEnv, step_limit: int) -> tuple[float, float]:
    """A lower and an upper bound on the best expected score from the present state on.

    They are equal if it is known exactly. The lower one is a real policy's, or minus infinity.
    Raises `NoExactAnswer` if the performance measure is a function.
    """
    rooms, steps = core.batch, max(0, step_limit - core.room().steps)
    if rooms.measure is not None:
        raise NoExactAnswer("an optimum needs a performance measure given as weights")
    if is_a_tour(rooms):
        return _tour_range(rooms, steps)
    with contextlib.suppress(LimitError):
        max_states = MAX_BACKUPS // max(steps, 100)
        model = RoomModel(rooms, rooms.cells[0], rooms.records, max_states, before_return=True)
        value = model.best_score(steps)
        return value, value
    least = _least_moves(rooms, steps)
    bound = count_bound(rooms, steps, least, _least_tries(rooms, least))
    if only_cleaning_gains(rooms):  # whatever the actuators do, the robot's path is still a tour
        bound = min(bound, _tour_range(rooms, steps)[1])
    return -math.inf, bound


def is_a_tour(rooms: Rooms) -> bool:
    """Whether the room is deterministic, only cleaning pays, and resting is free."""
    weights = rooms.weights
    certain = rooms.settings["exact"][0] and rooms.dirt_return == 0 and rooms.measure is None
    costs = max(weights.move, weights.suck, weights.bump) <= 0
    return certain and costs and weights.noop == weights.clean_square == 0


def _tour_range(rooms: Rooms, steps: int) -> tuple[float, float]:
    prize, cost = prize_of(rooms), -rooms.weights.move
    if (distances := _distances(rooms)) is not None:
        tour = unchecked_tour(distances, prize, cost, steps)
        return tour.score, tour.bound
    terms = Terms(prize, cost, float(steps))
    bound = best_score(grid_tours.neighbour_bound(*_grid(rooms)), terms)
    return grid_tours.greedy_score(*_grid(rooms), terms), bound


def _grid(rooms: Rooms) -> tuple[Array, int, int]:
    return rooms.cells[0].copy(), rooms.width, int(rooms.records["cell"][0])


def _distances(rooms: Rooms) -> Array | None:
    """Between the robot and the dirty cells; None if there are too many to find."""
    cells, width, start = _grid(rooms)
    places = grid_tours.places_of(cells, start)
    if len(places) - 1 > max(MAX_EXACT, MAX_TOUR_WORK // math.prod(rooms.shape)):
        return None
    return grid_tours.distances_between(cells, width, places)


def _least_moves(rooms: Rooms, steps: int) -> Array:
    """For each k, a lower bound on the moves that reach k of the cells that are dirty now."""
    least, weights = grid_tours.neighbour_bound(*_grid(rooms)), rooms.weights
    if (distances := _distances(rooms)) is None:
        return least
    prize, pause, aims = prize_of(rooms), effects_of(rooms).pause, []
    if prize > 0:
        aims.append(Terms(prize, max(0.0, -weights.move), float(steps), pause))
    if weights.clean_square > 0:  # then it matters how soon each number of cells can be clean
        whole = min(steps, least[-1] + pause * len(least))
        aims += [Terms(1.0, 0.0, share * whole, pause) for share in (0.5, 1.0)]
    for terms in aims:
        least = np.maximum(least, fewest_moves(distances, terms, _RELAXED_WORK))
    return least


def _least_tries(rooms: Rooms, least: Array) -> list[Array]:
    """Curves that bound the expected tries to move, where moves slip. See `slip_bound`."""
    directions = rooms.effect_probabilities[rooms.intents, : Effect.SUCK]
    directions = directions[directions.any(axis=1)]
    if not effects_of(rooms).are_apart or (directions.max(axis=1) == 1).all():
        return []
    return [grid_tours.slip_bound(*_grid(rooms), directions, least, share) for share in _SHARES]
