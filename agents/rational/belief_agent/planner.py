"""From a belief to an action: clean here, go on, or idle."""

import numpy as np

from agents.rational.belief_agent.one_cell import GRID, CellPolicy, Choice
from agents.rational.belief_agent.prior import RoomPrior
from agents.rational.belief_agent.routes import (
    NO_MOVES,
    PASSABLE,
    MeanMap,
    Route,
    RouteTerms,
    TourSettings,
    best_rollout,
    greedy_route,
)
from agents.rational.belief_agent.utility import MOVES_PER_CELL, Utility
from gridcore.jit import Array
from gridcore.maps.cells import STEPS, WALL, distances_from

# The settings of the greedy tour. They were chosen by paired trials in rooms of 10 × 10 cells.
# This one covers a room in few moves, and the next does so where walls cannot be sensed.
THOROUGH = TourSettings(worth_exponent=0.25, outward=0.15, length=12)
BLIND = TourSettings(worth_exponent=0.4, outward=0.05, length=25)
# Where dirt returns, some cells are best left out.
SELECTIVE = TourSettings(worth_exponent=1.0, outward=0.08, length=25)
# These are the base policy of rollouts, and a last search for whatever still pays.
DIRECT = TourSettings(worth_exponent=1.0, outward=0.0, length=100)
EXHAUSTIVE = TourSettings(worth_exponent=1.0, outward=0.0, length=600)
LAST_STEPS = 40  # with so few steps left, a route is a plan for the whole episode


class RoomPlanner:
    """Chooses actions from the mean map around the robot."""

    def __init__(self, prior: RoomPrior) -> None:
        self.prior, self.utility = prior, Utility(prior)
        self.reset()

    def reset(self) -> None:
        self.last_route = NO_MOVES  # its first move has been made
        self.turned_back = False  # whether that move undid the one before
        self.finished = False  # whether idling is best for the rest of the episode

    def choose(self, floor: Array, dirt: Array, steps_left: int) -> int:
        """The next action, given `Belief.around_robot` and the number of steps that are left."""
        utility, width = self.utility, floor.shape[1]
        floor, dirt, here = floor.ravel(), dirt.ravel(), floor.size // 2
        bonus = utility.of_ending_sooner(floor, dirt, steps_left)
        without_step_cost = utility.cell_policy(steps_left, bonus)
        room = MeanMap(floor, dirt, self._worth(floor, dirt, without_step_cost), width)

        of_going_on = utility.of_going_on(floor, steps_left)
        spare = self._spares_last_dirt(room, of_going_on, utility.of_cleaning(steps_left))
        if spare and utility.idle == utility.suck:  # it cannot idle here
            return utility.moves[np.argmax([floor[here + r * width + c] for r, c in STEPS])]

        stay = Choice.LEAVE if spare else without_step_cost.choose(dirt[here])
        if stay != Choice.LEAVE:
            policy = utility.cell_policy(steps_left, bonus, utility.of_a_step(room, steps_left))
            if (choice := policy.choose(dirt[here])) != Choice.LEAVE:
                return self._action(choice)

        route = self._route(room, utility.terms(steps_left, of_going_on))
        if len(route.moves) and not utility.better_later(room, route, steps_left):
            self.turned_back, self.last_route = self._turns_back(route), route.moves
            return utility.moves[route.moves[0]]
        self.last_route = NO_MOVES
        nothing_changes = utility.idle == utility.wait and not self.prior.dirt_return
        self.finished = stay == Choice.LEAVE and nothing_changes
        return self._action(stay)

    def _action(self, choice: Choice) -> int:
        return (self.utility.idle, self.utility.suck, self.utility.wait)[choice]

    def _worth(self, floor: Array, dirt: Array, policy: CellPolicy) -> Array:
        """The expected reward for going to each cell."""
        dirty = dirt / np.maximum(floor, 1e-12)
        if radius := self.prior.sensors.radius:
            # A step toward cells that are out of view shows a whole row of them.
            dirty = 1 - (1 - dirty) ** (min(radius, 5) + 1)
        return floor * np.interp(dirty, GRID, policy.on_arrival)

    def _spares_last_dirt(self, room: MeanMap, of_going_on: float, of_cleaning: float) -> bool:
        """Cleaning the last dirt ends the episode, which is a loss if idling pays.

        Returns whether the robot should leave its cell uncleaned for that reason. If the dirt to
        spare is in another cell, that cell's worth is set to 0.
        """
        if not self.utility.works or of_going_on <= max(of_cleaning, 0):
            return False
        here, elsewhere = len(room.dirt) // 2, room.dirt.copy()
        elsewhere[here] = 0
        if np.prod(1 - elsewhere) * room.dirt[here] * of_going_on > max(of_cleaning, 0):
            return True
        likeliest = elsewhere.argmax()
        elsewhere[likeliest] = 0
        if np.prod(1 - elsewhere) * of_going_on > of_cleaning:
            room.worth[likeliest] = 0
        return False

    def _route(self, room: MeanMap, terms: RouteTerms) -> Route:
        """A route that pays, if one is found.

        Rollouts find the best routes where the walls are known, or few steps are left. Elsewhere
        the first surprise spoils such a route, and the plain greedy tour does better.
        """
        if not self.utility.can_move:
            return Route(NO_MOVES, 0.0, 0.0)
        is_known = self.utility.move_steps == 1 and room.floor @ (1 - room.floor) < 0.01
        if is_known or terms.steps_left <= LAST_STEPS:
            return best_rollout(room, terms, DIRECT, self.last_route[1:])
        if self.prior.dirt_return:
            settings = SELECTIVE
        else:
            settings = THOROUGH if self.prior.sensors.finds_walls else BLIND
        route = greedy_route(room, terms, settings, NO_MOVES)
        if not len(route.moves) and self.utility.search_pays(room, terms):
            terms = terms._replace(move_cost=0.0, bump_cost=0.0)  # the search pays for the moves
            route = greedy_route(room, terms, settings, NO_MOVES)
        if not len(route.moves):
            route = greedy_route(self._with_possible_openings(room), terms, EXHAUSTIVE, NO_MOVES)
        if self.turned_back and self._turns_back(route):
            # Each of two cells can look better from the other, so keep to the last route.
            onward = greedy_route(room, terms, settings, self.last_route[1:])
            return onward if len(onward.moves) else route
        return route

    def _with_possible_openings(self, room: MeanMap) -> MeanMap:
        """No route goes through a likely wall, so each is credited with what lies beyond it."""
        if not self.prior.sensors.finds_walls:  # it could not tell an opening from a wall
            return room
        blocked = room.floor <= PASSABLE
        cells = (blocked * np.uint8(WALL)).reshape(-1, room.width)
        cut_off = distances_from(cells, len(cells) // 2, room.width // 2).ravel() < 0
        gains = room.worth - MOVES_PER_CELL * self.utility.move_cost * room.floor
        beyond = gains[cut_off & ~blocked].clip(0).sum()
        return room._replace(worth=room.worth + blocked * room.floor * beyond)

    def _turns_back(self, route: Route) -> bool:
        """Whether `route` begins by undoing the last move."""
        if not (len(route.moves) and len(self.last_route)):
            return False
        return bool(route.moves[0] == (self.last_route[0] + 2) % 4)
