"""Where to go: greedy tours of the mean map around the robot, and what they would earn.

Cells are numbered row by row, and the robot starts in the middle one.
"""

from typing import NamedTuple

import numpy as np

from gridcore.jit import Array, kernel, lean_kernel

PASSABLE = 0.45  # a route may go through a cell that is floor with more than this probability
CROWDING = 0.3  # a neighbour that is a target too lowers a priority as this many more moves do
EDGES_STAY_UNKNOWN = 0.8  # the probability that a move does not show where the room's edges are
CERTAIN = 0.99  # a cell that is dirty with more than this probability counts as known to be dirty
NO_MOVES = np.empty(0, np.int64)


class MeanMap(NamedTuple):
    """Flat arrays over the cells, of which those on the rim are walls."""

    floor: Array  # the probability that the cell is floor
    dirt: Array  # the probability that it is dirty
    worth: Array  # the expected reward for going there
    width: int


class RouteTerms(NamedTuple):
    """How a route is scored. Costs are counted from what idling would earn."""

    move_cost: float
    bump_cost: float
    move_steps: float  # the expected steps to advance by one cell
    suck_steps: float  # the expected steps to clean a dirty cell
    steps_left: float
    decay: float  # the share of a cell's worth that is lost with each step of delay
    may_end: bool  # whether finding the last dirt saves the rest of the route
    floor_share: float  # of the cells in a room; 0 if the robot cannot learn where the edges are


class TourSettings(NamedTuple):
    """How a greedy tour chooses its next target."""

    worth_exponent: float  # at 1, a cell's priority is in proportion to its worth; at 0, all tie
    outward: float  # the preference for cells that are far from the centre of the work left
    length: int  # the tour takes no new target after this many moves


class Route(NamedTuple):
    moves: Array  # directions; empty if the route does not pay
    reward: float  # expected
    steps: float  # expected, with the cleaning


@kernel
def greedy_route(room: MeanMap, terms: RouteTerms, settings: TourSettings, opening: Array) -> Route:
    """The `opening` moves and then the way to one target after another, as far as that pays."""
    priority, bias = _priority(room, terms, settings)
    moves = np.empty(settings.length + len(priority) + len(opening), np.int64)
    search = np.zeros((4, len(priority)), np.int64)
    for k in range(len(opening)):
        moves[k] = opening[k]
    here, made, planned = len(priority) // 2, 0, len(opening)
    while True:
        if made == planned and made < min(settings.length, terms.steps_left):
            planned += _way_to_target(room, priority, bias, here, search, made + 1, moves[made:])
        if made == planned:
            return _evaluate(room, terms, moves[:made])
        target = here + _stride(moves[made], room.width)
        priority[target] = 0
        here = target if room.floor[target] > PASSABLE else here
        made += 1


@kernel
def best_rollout(room: MeanMap, terms: RouteTerms, settings: TourSettings, last: Array) -> Route:
    """The best route that is greedy after its first move, or after the moves in `last`.

    With the rest of the last route among the choices, the robot cannot go back and forth between
    two plans.
    """
    best = greedy_route(room, terms, settings, last)
    for first in range(4):
        if room.floor[len(room.floor) // 2 + _stride(first, room.width)] > 0:
            route = greedy_route(room, terms, settings, np.full(1, first))
            gain = route.reward - best.reward
            if gain > 1e-9 or (gain > -1e-9 and route.steps < best.steps - 1e-9):
                best = route
    return best


@kernel
def _priority(room: MeanMap, terms: RouteTerms, settings: TourSettings) -> tuple[Array, Array]:
    """Each cell's priority as a target, and a factor that favours outlying cells. Both are 0 to 1.

    Working from the outside in leaves no far corner to come back for, and finds the edges early.
    """
    priority, bias = np.zeros(len(room.worth)), np.zeros(len(room.worth))
    here, most = len(priority) // 2, 0.0
    for cell in range(len(priority)):
        most = max(most, room.worth[cell] * (cell != here))
    total = mean_row = mean_column = farthest = 0.0
    for cell in range(len(priority)):
        least = 0.5 * min(max(terms.move_cost, 1e-3 * most), most)
        if cell != here and room.worth[cell] > least * max(_inside(room, terms, cell), 0.05):
            priority[cell] = (room.worth[cell] / most) ** settings.worth_exponent
            total += priority[cell]
            mean_row += (cell // room.width - mean_row) * priority[cell] / total
            mean_column += (cell % room.width - mean_column) * priority[cell] / total
    for cell in range(len(priority)):
        if priority[cell] > 0:
            down, right = cell // room.width - mean_row, cell % room.width - mean_column
            bias[cell] = np.sqrt(down * down + right * right)
            farthest = max(farthest, bias[cell])
    for cell in range(len(priority)):
        if priority[cell] > 0:
            bias[cell] = np.exp(settings.outward * (bias[cell] - farthest))
    return priority, bias


@lean_kernel
def _way_to_target(
    room: MeanMap, priority: Array, bias: Array, here: int, search: Array, mark: int, way: Array
) -> int:
    """Breadth-first search for the cell with the highest priority for its distance.

    As in Warnsdorff's rule for the knight's tour, a cell with few targets beside it goes first,
    since it would be costly to come back for. Writes the moves into `way`, and returns how many.
    `search` is working memory, and `mark` is a number that no earlier search in it has used.
    """
    queue, reached, distance, last_move = search[0], search[1], search[2], search[3]
    queue[0], reached[here], distance[here] = here, mark, 0
    head, tail, target, best = 0, 1, here, 0.0
    while head < tail and best * (distance[queue[head]] + 1) < 1:  # no priority is above 1
        for move in range(4):
            cell = queue[head] + _stride(move, room.width)
            if reached[cell] == mark:
                continue
            reached[cell], distance[cell], last_move[cell] = mark, distance[queue[head]] + 1, move
            if room.floor[cell] > PASSABLE:
                queue[tail] = cell
                tail += 1
            if priority[cell] * bias[cell] > best * distance[cell]:
                neighbours = 0.0
                for side in range(4):
                    neighbours += priority[cell + _stride(side, room.width)]
                score = priority[cell] * bias[cell] / (distance[cell] + CROWDING * neighbours)
                if score > best:
                    target, best = cell, score
        head += 1
    length = distance[target]
    for k in range(length - 1, -1, -1):
        way[k] = last_move[target]
        target -= _stride(way[k], room.width)
    return length


@kernel
def _evaluate(room: MeanMap, terms: RouteTerms, moves: Array) -> Route:
    """The moves up to the point at which their expected reward is highest."""
    here = len(room.dirt) // 2
    visited = np.zeros(len(room.dirt), np.bool_)
    visited[here] = True
    all_dirt, certain = 0.0, 0
    for dirt in room.dirt:
        all_dirt += dirt
        certain += dirt > CERTAIN
    found, steps, reward = room.dirt[here], 0.0, 0.0
    p_ended, p_edges_unknown = 0.0, 1.0  # probabilities, at this point of the route
    best = Route(moves[:0], 1e-9, 0.0)
    for k in range(len(moves)):
        target = here + _stride(moves[k], room.width)
        # The robot tries the move unless the cell is outside the room and it knows so by then.
        p_inside = _inside(room, terms, target)
        p_tried = p_inside + (1 - p_inside) * p_edges_unknown
        p_bump = max(p_tried - room.floor[target], 0.0)
        p_edges_unknown *= EDGES_STAY_UNKNOWN
        steps += terms.move_steps * p_tried
        if steps + 1 > terms.steps_left + 0.5:  # there would be no time to suck
            break
        reward -= (terms.move_cost * p_tried + terms.bump_cost * p_bump) * (1 - p_ended)
        if not visited[target]:
            visited[target] = True
            reward += room.worth[target] * max(1 - terms.decay * steps, 0.0)
            steps += terms.suck_steps * room.dirt[target]
            found += room.dirt[target]
            certain -= room.dirt[target] > CERTAIN
            if terms.may_end and certain == 0 and all_dirt - found < min(all_dirt, 5):
                # The probability that each piece of dirt lay in the cells visited so far.
                p_ended = min(found / all_dirt, 1.0) ** max(all_dirt, 1.0)
        here = target if room.floor[target] > PASSABLE else here
        if reward > best.reward:
            best = Route(moves[: k + 1], reward, steps)
    return best


@lean_kernel
def _inside(room: MeanMap, terms: RouteTerms, cell: int) -> float:
    """About the probability that a cell lies within the room's edges."""
    return min(room.floor[cell] / terms.floor_share, 1.0) if terms.floor_share else 1.0


@lean_kernel
def _stride(direction: int, width: int) -> int:
    """What a move up, right, down or left adds to a cell's number."""
    return (-width, 1, width, -1)[direction]
