"""A bound on the expected score of any agent that senses dirt only in its own cell.

It is an *information relaxation* (Brown, Smith and Sun, 2010): an agent that is told more can do no
worse. Tell the agent the walls, where it is, how many cells are dirty, and the truth about each
cell that it enters. Only *which* of the other cells are dirty stays hidden.

1. Dirt is drawn as a count, or cell by cell given that one cell is dirty. Either way, given their
   number, all sets of dirty cells are equally likely. The cells not yet entered are therefore
   *exchangeable*: if m are left and r of them are dirty, the next one is dirty with the probability
   r / m, whichever the agent picks and wherever its wheels take it. The end of the episode tells it
   nothing more, since it knows the count.
2. Suppose that by the end the agent has entered j new cells, and has met f dirty ones. It has then
   made at least L(j) moves, where L bounds the shortest walk through any j cells from below
   (`fewest_moves`). It has cleaned at most f cells, and at most as many as the step limit T leaves
   time for. If a cleaning gains at most `prize`, each move costs `cost`, and nothing else gains,
   the expected score is at most that of prize × min(f, T - L(j)) - cost × L(j).
3. By 1, (j, f) is a Markov chain that the agent cannot steer. All that it decides is when to stop,
   so the value of that *optimal stopping* problem bounds its expected score. Backward induction
   over j finds it. This covers agents that skip cells, leave dirt, or stop early.
4. If something else gains too, or dirt returns, let "dirty" mean dirty at the start; dirt that
   appears later says nothing about the cells not yet entered. With no step limit, a cost of 1 and
   any prize p, the stopping problem's value V(p) shows that an agent which expects to meet k dirty
   cells expects at least p × k - V(p) moves. These lines take the place of the room's shortest
   tours in `count_bound`.

The bound is conditional on the walls, the start and the amount of dirt in the episode that was
played, so it shares most of that episode's luck. It is not conditional on where the dirt lay, so an
agent may pass it in one episode, but not in expectation. Rewards depend only on the cells that have
been entered and on the count, so the bound also holds for an agent that is told them.
"""

import math

import numpy as np

from agents.rational.bounds.count_bound import count_bound, only_cleaning_gains, prize_of
from agents.rational.tours import grid_tours
from agents.rational.tours.scoring import Terms
from agents.rational.tours.solver import fewest_moves
from gridcore.errors import LimitError
from gridcore.jit import Array, kernel
from gridcore.maps.cells import DIRT, FREE, WALL
from gym_vacuum import sensors
from gym_vacuum.batch import Rooms
from gym_vacuum.env import VacuumEnv

MAX_STOPPING_STATES = 10**8  # cells × dirty cells
MAX_WALK_CELLS = 250  # in a larger room, L comes from each cell's nearest neighbours
_WALK_WORK = 400_000  # for `fewest_moves`; more lowers the default room's bound by under 0.1%

_PRIZES = (0.9, 1.0, 1.1, 1.5, 3.0)  # for step 4, in multiples of the cells for each dirty one

_LOCAL_SENSORS = (
    sensors.DirtSensor,
    sensors.BumpSensor,
    sensors.LocationSensor,
    sensors.SquareSensor,
    sensors.WallSensor,
)


def dirt_is_hidden(rooms: Rooms) -> bool:
    """Whether the proof holds for the episodes that `rooms` draw by themselves."""
    is_local = all(type(sensor) in _LOCAL_SENSORS for sensor in rooms.sensors)
    return is_local and _is_exchangeable(rooms)


def _is_exchangeable(rooms: Rooms) -> bool:
    generator = rooms.generator
    if generator.dirt is not None:
        return isinstance(generator.dirt, int | float)
    if generator.given_maps:
        return not any(grid.dirt for grid, _ in generator.given_maps)
    return not callable(generator.layout)


def hidden_dirt_bound(core: VacuumEnv, step_limit: int) -> float:
    """The bound for a room that has just been reset, where `dirt_is_hidden`.

    Raises `LimitError` if the room has too many cells and too much dirt.
    """
    rooms, robot = core.batch, core.batch.records[0]
    floor, dirt, start = int(robot["floor"]), int(robot["dirt_left"]), int(robot["cell"])
    if floor * dirt > MAX_STOPPING_STATES:
        raise LimitError(f"cells × dirty cells is over the limit of {MAX_STOPPING_STATES:,}")
    cells = np.where(rooms.cells[0] == WALL, np.uint8(WALL), np.uint8(DIRT))  # all are to visit
    cells[start] = FREE
    least = grid_tours.neighbour_bound(cells, rooms.width, start)
    at_start = int(robot["on_dirt"])
    if not only_cleaning_gains(rooms):
        counts, lines = np.arange(dirt + 1), []
        for p in np.multiply(_PRIZES, floor / dirt):
            lines.append(
                p * counts - _stopping_value(least, dirt, at_start, Terms(p, 1.0, math.inf))
            )
        return count_bound(rooms, step_limit, np.maximum(counts - 1.0, 0), lines)
    prize, cost = prize_of(rooms), -rooms.weights.move
    if floor <= MAX_WALK_CELLS and prize > 0:
        places = grid_tours.places_of(cells, start)
        distances = grid_tours.distances_between(cells, rooms.width, places)
        aim = Terms(prize * dirt / floor, cost, float(step_limit), dirt / floor)
        least = np.maximum(least, fewest_moves(distances, aim, _WALK_WORK))
    return _stopping_value(least, dirt, at_start, Terms(prize, cost, float(step_limit)))


@kernel
def _stopping_value(least: Array, dirt: int, at_start: int, terms: Terms) -> float:
    """`values[f]` is the value of having entered j new cells and met f dirty ones in all."""
    others = len(least) - 1
    values, later = np.zeros(dirt + 2), np.zeros(dirt + 2)
    last = others
    while last >= 0 and least[last] > terms.max_steps:  # `least` never falls
        last -= 1
    for j in range(last, -1, -1):
        values, later = later, values
        time_left, paid = terms.max_steps - least[j], terms.cost * least[j]
        each = 1 / max(1, others - j)
        for f in range(max(at_start, dirt - (others - j)), min(dirt, at_start + j) + 1):
            stop = terms.prize * min(f, time_left) - paid
            is_dirty = (dirt - f) * each
            go_on = is_dirty * later[f + 1] + (1 - is_dirty) * later[f]
            values[f] = stop if j == last else max(stop, go_on)
    return values[at_start]
