"""The belief state: weighted hypotheses about the room, and what they say on average."""

from collections.abc import Sequence

import numpy as np

from agents.rational.belief_agent.hypotheses import (
    DIRTY,
    FLOOR,
    UNKNOWN,
    Evidence,
    Hypotheses,
    advance,
    given_no_end,
)
from agents.rational.belief_agent.prior import Layout, RoomPrior
from gridcore.jit import Array, kernel
from gym_vacuum.rules import Effect

_NO_ACTION = np.eye(len(Effect))[Effect.NOTHING]


class Belief:
    """What an agent with this `prior` should believe, given the actions and percepts so far."""

    def __init__(self, prior: RoomPrior) -> None:
        self.prior = prior
        self._first = _hypotheses(prior.layouts, prior.ends_when_clean)
        self.hypotheses = Hypotheses(*map(np.copy, self._first))
        self._spare = Hypotheses(*map(np.copy, self._first))
        self.reset()

    def reset(self) -> None:
        """Go back to the prior."""
        self._assume(self._first)
        self.dirt_count = None if self.prior.dirt_return else self.prior.dirt_count

    def update(self, action: int | None, evidence: Evidence) -> None:
        """Take in an action and the percept after it. The first percept follows no action."""
        if action is None:
            possible = self._advance(_NO_ACTION, 0.0, evidence)
        else:
            possible = self._advance(self.prior.effects[action], self.prior.dirt_return, evidence)
        if not possible:
            # The room is not one that the prior allows, so start again and rule nothing out.
            self._assume(
                _hypotheses([_uninformative(self.prior.layouts)], self.prior.ends_when_clean)
            )
            self.dirt_count = None
            self._advance(_NO_ACTION, 0.0, evidence._replace(bump=UNKNOWN))

    def _advance(self, effects: Array, dirt_return: float, evidence: Evidence) -> bool:
        """Returns False, and changes nothing, if no hypothesis explains the evidence."""
        after = self._spare
        advance(self.hypotheses, effects, dirt_return, evidence, after)
        posterior, some_dirt = given_no_end(after, self.prior.ends_when_clean)
        if not posterior.any():
            return False
        self.hypotheses, self._spare = after, self.hypotheses
        self.posterior, self.some_dirt = posterior, some_dirt
        return True

    def _assume(self, hypotheses: Hypotheses) -> None:
        self.hypotheses.weights[:] = 0
        for own, given in zip(self.hypotheses, hypotheses, strict=True):
            own[: len(given)] = given
        self.posterior, self.some_dirt = given_no_end(self.hypotheses, self.prior.ends_when_clean)

    def marginals(self) -> tuple[Array, Array, Array]:
        """For each cell of the room, the probabilities of a wall, of dirt and of the robot."""
        held = self.posterior > 0
        maps, some_dirt = self.hypotheses.maps[held], self.some_dirt[held]
        # Given a wall in one cell, the dirt that keeps the episode going must be in the others.
        others_clean = (1 - some_dirt)[:, None, None] / (1 - maps[:, DIRTY]).clip(1e-9)
        weights = self.posterior[held] / some_dirt
        walls = np.tensordot(weights, (1 - maps[:, FLOOR]) * (1 - others_clean), 1).clip(0, 1)
        dirt = np.tensordot(weights, maps[:, DIRTY], 1)
        return walls, self._fit_count(1 - walls, dirt), self.posterior.sum(axis=0)

    def around_robot(self) -> tuple[Array, Array]:
        """The probabilities of floor and of dirt, on a map that has the robot at its centre."""
        floor, dirt = _centred_mean(self.hypotheses.maps, self.posterior, self.some_dirt)
        return floor, self._fit_count(floor, dirt)

    def _fit_count(self, floor: Array, dirt: Array) -> Array:
        """Where the amount of dirt is known, each find makes dirt less likely elsewhere."""
        if self.dirt_count is None:
            return dirt
        left = self.dirt_count - float(np.vdot(self.posterior, self.hypotheses.removed))
        return _scale_odds(floor, dirt, max(left, float(self.prior.ends_when_clean)))


def _hypotheses(layouts: Sequence[Layout], ends_when_clean: bool) -> Hypotheses:
    """One for each layout and start."""
    weights = np.array([layout.probability * layout.start for layout in layouts])
    maps = np.empty((*weights.shape, 2, *weights.shape[1:]), np.float32)
    rows, columns = np.indices(weights.shape[1:])
    for own, layout in zip(maps, layouts, strict=True):
        own[:] = 1 - layout.walls, (1 - layout.walls) * layout.dirt
        own[rows, columns, FLOOR, rows, columns] = 1  # the robot stands on floor
        own[rows, columns, DIRTY, rows, columns] = layout.dirt
    hypotheses = Hypotheses(weights, maps, np.zeros(weights.shape))
    # A room is drawn with some dirt in it, so that fact must not favour the larger layouts.
    some_dirt = given_no_end(hypotheses, ends_when_clean)[1]
    np.divide(weights, some_dirt, out=weights, where=some_dirt > 0)
    return hypotheses


def _uninformative(layouts: Sequence[Layout]) -> Layout:
    """The average of the layouts, with no cell certain and the robot anywhere."""
    walls = np.mean([layout.walls for layout in layouts], axis=0).clip(0.05, 0.6)
    dirt = np.mean([layout.dirt for layout in layouts], axis=0).clip(0.2, 0.8)
    return Layout(1.0, walls, dirt, (1 - walls) / (1 - walls).sum())


@kernel
def _centred_mean(maps: Array, posterior: Array, some_dirt: Array) -> tuple[Array, Array]:
    """The mean of the maps, each shifted to put its robot at the centre. The rim is all wall."""
    layouts, height, width = posterior.shape
    floor = np.zeros((2 * height + 1, 2 * width + 1))
    dirt = np.zeros((2 * height + 1, 2 * width + 1))
    least = 1e-4 * posterior.max()  # hypotheses below this would not change a plan
    for layout, row, column in np.ndindex(layouts, height, width):
        weight = posterior[layout, row, column]
        if weight > least:
            cells, dirt_weight = maps[layout, row, column], weight / some_dirt[layout, row, column]
            for r in range(height):
                for c in range(width):
                    there = np.uint32(height + r - row), np.uint32(width + c - column)
                    floor[there] += weight * cells[FLOOR, r, c]
                    dirt[there] += dirt_weight * cells[DIRTY, r, c]
    total = floor[height, width]  # the weight that was counted, since the robot is on floor
    for r, c in np.ndindex(floor.shape):
        floor[r, c] /= total
        dirt[r, c] = min(dirt[r, c] / total, floor[r, c])
    return floor, dirt


@kernel
def _scale_odds(floor: Array, dirt: Array, total: float) -> Array:
    """Multiply each cell's odds of dirt by one factor, so that the probabilities add to `total`."""
    floor, scaled = floor.reshape(-1), dirt.copy().reshape(-1)
    for _ in range(6):
        factor = max(total, 1e-6) / max(scaled.sum(), 1e-12)
        for k in range(len(scaled)):
            if scaled[k] > 0:
                clean, dirty = max(floor[k] - scaled[k], 0.0), factor * scaled[k]
                scaled[k] = floor[k] * dirty / (clean + dirty)
    return scaled.reshape(dirt.shape)
