"""What cleaning, moving and time are worth under a performance measure.

*Idling* is repeating the action that earns the most without finding any dirt. As a rule that is
NoOp, but it is Suck if dropping dirt and cleaning it again pays. All costs are counted from it.
"""

import math

from agents.rational.belief_agent.one_cell import CellPolicy, CellProblem, solve_cell
from agents.rational.belief_agent.prior import RoomPrior
from agents.rational.belief_agent.routes import MeanMap, Route, RouteTerms
from gridcore.jit import Array
from gym_vacuum.rules import Effect

MOVES_PER_CELL = 1.5  # in a tour of an unknown room


class Utility:
    """The methods named `of_...` give the utility of that thing, in units of reward."""

    def __init__(self, prior: RoomPrior) -> None:
        self.prior = prior
        effects, weights = prior.effects, prior.weights
        # The action that is most likely to have each effect.
        *self.moves, self.suck = effects[:, : Effect.NOTHING].argmax(axis=0).tolist()
        # Of those that are as sure to do nothing, the cheapest waits; if they tie, the last, NoOp.
        self.wait = max(
            range(len(effects)), key=lambda a: (effects[a, Effect.NOTHING], weights.actions[a], a)
        )
        if effects[self.suck, Effect.SUCK] == 0:
            self.suck = self.wait
        self.works, self.drops = effects[self.suck, [Effect.SUCK, Effect.DROP]].tolist()
        # A robot gets nowhere by slipping across a room that is one cell wide.
        height, width = prior.shape
        is_open = [height > 1, width > 1, height > 1, width > 1]
        advances = (effects[:, : Effect.SUCK] * is_open).max(axis=1)
        move = int(advances.argmax())
        self.can_move = bool(advances[move] > 0)
        self.move_steps = 1 / max(float(advances[move]), 0.05)
        self.suck_steps = 1 / max(self.works, 0.05)

        # Sucking for ever drops dirt and cleans it again this often in a step.
        cycles = self.works * self.drops / (self.works + self.drops) if self.drops else 0.0
        rates = {
            self.wait: weights.actions[self.wait],
            self.suck: weights.actions[self.suck] + cycles * (weights.cleaned + weights.dropped),
            move: weights.actions[move] + weights.bump,  # the robot ends up against a wall
        }
        self.idle = max(rates, key=rates.__getitem__)
        self.idle_rate = float(rates[self.idle])
        self.move_cost = (self.idle_rate - weights.actions[move]) * self.move_steps

        # A robot that always knows how it has moved will learn where the room's edges are.
        learns_edges = prior.sensors.finds_walls and self.move_steps == 1
        shares = [layout.probability * (1 - layout.walls.mean()) for layout in prior.layouts]
        self.floor_share = float(sum(shares)) if learns_edges else 0.0

    def of_cleaning(self, steps_left: int) -> float:
        """The reward for cleaning a cell now, with what it earns for as long as it stays clean."""
        return self.prior.weights.cleaned + self._of_staying_clean(steps_left)

    def _of_staying_clean(self, steps_left: int) -> float:
        rate = self.prior.dirt_return
        steps = (1 - (1 - rate) ** steps_left) / rate if rate > 1e-12 else steps_left
        return self.prior.weights.clean_square * steps

    def of_going_on(self, floor: Array, steps_left: float) -> float:
        """What the end of the episode would forfeit. It is negative if idling costs."""
        if not self.prior.ends_when_clean:
            return 0.0
        per_square = self.prior.weights.clean_square
        squares = per_square * float(floor.sum() - 1) if per_square else 0.0
        return (self.idle_rate + squares) * max(steps_left - 1, 0)

    def of_ending_sooner(self, floor: Array, dirt: Array, steps_left: int) -> float:
        """Where idling costs, each dirty cell's share of what finishing the room would save."""
        if self.of_going_on(floor, steps_left) >= 0:
            return 0.0
        spare_steps = steps_left - self._steps_to_clean(floor, dirt, dirt > 1e-3 * dirt.max())
        return -self.of_going_on(floor, spare_steps + 1) / max(float(dirt.sum()), 1.0)

    def of_a_step(self, room: MeanMap, steps_left: int) -> float:
        """The opportunity cost of time: what a step spent here would have earned elsewhere.

        If time is short, that is the average gain of a step. If not, the rest is only delayed.
        """
        gains = room.worth - self.move_cost
        paying = gains > 0
        paying[len(paying) // 2] = False
        needed = self._steps_to_clean(room.floor, room.dirt, paying)
        if needed == 0:
            return 0.0
        shortage = min(needed / steps_left, 1.0) ** 3
        delay = self._of_delay(steps_left) * float(room.dirt @ paying)
        return shortage * float(gains @ paying) / needed + (1 - shortage) * delay

    def _of_delay(self, steps_left: int) -> float:
        """What is lost by cleaning a cell one step later."""
        return self.of_cleaning(steps_left) - self.of_cleaning(steps_left - 1)

    def _steps_to_clean(self, floor: Array, dirt: Array, chosen: Array) -> float:
        """About how long it takes to visit and clean the `chosen` cells."""
        moves = MOVES_PER_CELL * float(floor @ chosen)
        return moves * self.move_steps + float(dirt @ chosen) * self.suck_steps

    def cell_policy(self, steps_left: int, bonus: float, step_cost: float = 0.0) -> CellPolicy:
        """What to do in one cell, if its being clean is worth `bonus` more than the measure says.

        A step always costs a little, so that the robot moves on.
        """
        weights = self.prior.weights
        later = _rounded(self._of_staying_clean(steps_left) + bonus)
        cleaned, dropped = weights.cleaned + later, weights.dropped - later
        step = self.idle_rate + _rounded(max(step_cost, 1e-3 * abs(cleaned), 1e-12))
        suck_cost, wait_cost = step - weights.actions[self.suck], step - weights.actions[self.wait]
        error = self.prior.sensors.dirt_error
        return solve_cell(
            CellProblem(self.works, self.drops, error, cleaned, dropped, suck_cost, wait_cost)
        )

    def terms(self, steps_left: int, of_going_on: float) -> RouteTerms:
        """How to score a route."""
        value = self.of_cleaning(steps_left)
        return RouteTerms(
            move_cost=self.move_cost,
            bump_cost=-float(self.prior.weights.bump),
            move_steps=self.move_steps,
            suck_steps=self.suck_steps,
            steps_left=float(steps_left),
            decay=self._of_delay(steps_left) / value if value > 0 else 0.0,
            may_end=self.prior.ends_when_clean and of_going_on <= 0 and self.works > 0,
            floor_share=self.floor_share,
        )

    def search_pays(self, room: MeanMap, terms: RouteTerms) -> bool:
        """Whether it pays to search a room that is mostly unexplored until its last dirt is found.

        No route shows that while the room's edges are unknown. A route keeps to the cells that are
        likely to be floor, so it misses much of the dirt, and the early end that finding it brings.
        """
        dirt, floor = float(room.dirt.sum()), float(room.floor.sum())
        unexplored = room.dirt > 0.5 * room.floor * dirt / floor
        cells = float(room.floor @ unexplored)
        if not (terms.may_end and self.floor_share) or cells < floor / 2:
            return False
        if self._steps_to_clean(room.floor, room.dirt, unexplored) > terms.steps_left:
            return False
        # On average, the last of k pieces of dirt lies k / (k + 1) of the way through the search.
        visited = cells * dirt / (dirt + 1)
        cost = MOVES_PER_CELL * terms.move_cost + (MOVES_PER_CELL - 1) * terms.bump_cost
        return float(room.worth @ unexplored) > visited * cost

    def better_later(self, room: MeanMap, route: Route, steps_left: int) -> bool:
        """Whether to let returning dirt build up first, so that each move finds more of it."""
        value, cost = self.of_cleaning(steps_left), self.move_cost
        if not self.prior.dirt_return or min(value, cost) <= 0:
            return False
        if steps_left < 4 * room.floor.sum() * self.move_steps:  # two tours take that long
            return False
        # A cell that is visited whenever it is dirty with probability p earns, in each step, in
        # proportion to (value * p - cost) / -log(1 - p). Wait while that still rises with p.
        p = min((route.reward / len(route.moves) + cost) / value, 0.999)
        return value * (1 - p) * -math.log1p(-p) > value * p - cost


def _rounded(number: float) -> float:
    """To a power of 1.2, so that few cell problems need solving."""
    return number and math.copysign(1.2 ** round(math.log(abs(number), 1.2)), number)
