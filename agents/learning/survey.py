"""The memory of PPO: the map that each agent draws from its bumps, read as a `summary`."""

import numpy as np
from gymnasium import spaces

from agents.base import Observation, Space, sensors_of
from agents.learning import summary
from agents.learning.charts import WALL, Charts
from agents.learning.summary import staleness
from gridcore.jit import Array, lean_kernel
from gridcore.maps.cells import DIRECTIONS


class Survey(Charts):
    """`Charts` whose `recall` adds one entry, `memory`: the summary, then 1 for each masked action.

    `mask_walls` masks moves into the map's walls, and `mask_suck` masks Suck where the sensor
    `dirty` reads 0. All of it comes from the agent's own actions and percepts.
    """

    def __init__(
        self,
        n: int,
        observation_space: Space,
        action_names: tuple[str, ...],
        mask_walls: bool = False,
        mask_suck: bool = False,
    ) -> None:
        super().__init__(n, observation_space, action_names)
        sensors, size = sensors_of(observation_space), summary.SIZE + len(action_names)
        self.space = spaces.Dict({**sensors, "memory": spaces.Box(-np.inf, np.inf, (size,))})
        self._senses_dirt = sensors.get("dirty") == spaces.Discrete(2)
        self._mask_walls, self._mask_suck = mask_walls, mask_suck and self._senses_dirt
        self._directions = np.array(
            [DIRECTIONS.index(a) if a in DIRECTIONS else -1 for a in action_names]
        )
        self._is_suck = np.array([name == "Suck" for name in action_names])
        self._can_move = np.array([name in action_names for name in DIRECTIONS])
        self._trips = np.zeros(n, summary.TRIP)
        self._visits = np.zeros(self._cells.shape, np.int32)  # 1 + the last step in each cell, or 0
        self._summaries = np.zeros((n, size), np.float32)

    def begin(self, mask: Array, observations: Observation) -> None:
        super().begin(mask, observations)
        if len(which := np.flatnonzero(mask)):
            self._trips[which], self._visits[which] = (0, -1, 0, 1.0, 0.0), 0
            self._visits[which, *self._positions[which].T] = 1
            self._summarise(which)

    def record(self, actions: Array, rewards: Array, observations: Observation) -> None:
        super().record(actions, rewards, observations)
        moves, sucks = self._directions[actions], self._is_suck[actions]
        bumps, dirt = self._flags("'bump'", observations["bump"]), self._dirt(observations)
        _note_steps(self._trips, self._visits, self._positions, moves, sucks, bumps, dirt)
        self._summarise(np.arange(len(moves)))

    def recall(self, observations: Observation) -> Observation:
        memory = self._summaries.copy()
        masks = memory[:, summary.SIZE :]
        if self._mask_walls:
            rows, columns = (self._positions[:, None] + self._steps).transpose(2, 0, 1)
            masks[:] = self._cells[np.arange(len(masks))[:, None], rows, columns] == WALL
        if self._mask_suck:
            masks[:, self._is_suck] = ~self._dirt(observations)[:, None]
        return observations | {"memory": memory}

    def _summarise(self, which: Array) -> None:
        self._grow()
        maps = self._cells, self._visits, self._positions
        summary.summarise(*maps, self._trips, self._can_move, which, self._summaries)

    def _dirt(self, observations: Observation) -> Array:
        if not self._senses_dirt:
            return np.zeros(len(self._cells), bool)
        return self._flags("'dirty'", observations["dirty"])

    def _pad(self, widths: list[tuple[int, int]]) -> None:
        super()._pad(widths)
        self._visits = np.pad(self._visits, widths)


@lean_kernel
def _note_steps(
    trips: Array,
    visits: Array,
    positions: Array,
    moves: Array,
    sucks: Array,
    bumps: Array,
    dirt: Array,
) -> None:
    for i in range(len(trips)):
        trip, row, column = trips[i], positions[i, 0], positions[i, 1]
        trip.steps += 1
        trip.last_move = moves[i]
        trip.sucks += sucks[i]
        trip.recent_dirt += 0.05 * (dirt[i] - trip.recent_dirt)
        if moves[i] >= 0 and not bumps[i]:
            trip.sucks, trip.staleness = 0, staleness(visits[i, row, column], trip.steps)
        visits[i, row, column] = trip.steps + 1
