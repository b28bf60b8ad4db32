"""The vector in which PPO with memory reads its map. A quarter turn of the room only permutes it.

An unknown cell's `inside` estimates the probability that it is inside the room. It is 1 within the
bounding box of the visited cells, and falls beyond each side with every wall that is found there.

Stored runs have weights for these entries, so none may move or change its meaning.
"""

import numpy as np
from gymnasium import spaces

from agents.base import Observation, Space, sensors_of
from agents.learning.memory import FRONTIER, UNKNOWN, VISITED, WALL, Charts
from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import DIRECTIONS, STEPS

NEAR, FAR, BLOCK = 7, 5, 3  # the sides of the two views, and of a block in the far one
LONGEST_SPAN = 16  # the bounding box's height and width are one-hot up to this
_SEARCHED = 1024  # routes are sought through this many of the nearest cells
_DISCOUNT = 0.85  # a cell counts for this to the power of its distance
_INSIDE_BEYOND, _PER_WALL = 0.9, 0.4  # `inside` beyond a side, and its factor for each wall
_HALF_STALE = 50  # the steps after a visit at which a cell's staleness is a half

# The entries for each move. The first six describe the cells whose shortest routes begin with it.
(
    TO_FRONTIER,  # the discount of the nearest frontier cell
    TO_INNER,  # the same for those inside the bounding box
    TO_NEAREST_INNER,  # 1 if no other move leads to a nearer one of those
    TO_POCKET,  # the largest discounted `inside` × (1 - the mean `inside` of its neighbours)
    TO_INSIDE,  # the discounted sum of `inside` over the frontier
    TO_STALE,  # the discounted sum of the visited cells' staleness
    EXTENT,  # the distance to that side of the bounding box
    BEYOND,  # `inside` for the cells beyond that side
    LAST_MOVE,
    PER_DIRECTION,
) = range(10)

# Where each part of the vector begins. The near view comes first.
FAR_VIEW = 2 * NEAR**2
DIRECTED = FAR_VIEW + FAR**2
SPANS = DIRECTED + len(STEPS) * PER_DIRECTION
UNDIRECTED = SPANS + 2 * LONGEST_SPAN
SIZE = UNDIRECTED + 8

# What an agent remembers besides its map.
TRIP = np.dtype(
    [
        ("steps", np.int32),
        ("last_move", np.int32),  # the direction of the last action, or -1
        ("sucks", np.int32),  # since it came to this cell
        ("staleness", np.float32),  # of this cell, when it came
        ("recent_dirt", np.float32),  # a moving average of the dirt sensor
    ]
)
# A cell that the search has reached. `moves` has a bit for each move that begins a shortest route.
_REACHED = np.dtype([(name, np.int64) for name in ("row", "column", "distance", "moves")])


def quarter_turns() -> Array:
    """For each direction, the order of the entries as an agent that faces it sees them."""
    starts = [FAR_VIEW, DIRECTED, SPANS, UNDIRECTED]
    near, far, directed, spans, undirected = np.split(np.arange(SIZE), starts)
    turns = [
        [
            np.rot90(near.reshape(2, NEAR, NEAR), facing, (1, 2)),
            np.rot90(far.reshape(FAR, FAR), facing),
            np.roll(directed.reshape(len(STEPS), -1), -facing, 0),
            np.roll(spans.reshape(2, -1), facing, 0),
            undirected,
        ]
        for facing in range(len(STEPS))
    ]
    return np.array([np.concatenate(parts, axis=None) for parts in turns])


@lean_kernel
def staleness(visit: int, steps: int) -> float:
    """From 0 for the present cell to 1 for a new one. `visit` is 1 + its last step there, or 0."""
    age = steps + 1 - visit
    return age / (age + _HALF_STALE) if visit else 1.0


@kernel
def summarise(
    charts: Array,
    visits: Array,
    positions: Array,
    trips: Array,
    can_move: Array,
    which: Array,
    summaries: Array,
) -> None:
    """Write the summaries of the agents `which`. Their far views must lie inside their charts."""
    queue, places = np.empty(_SEARCHED + len(STEPS), _REACHED), np.zeros(charts.shape[1:], np.int64)
    inside = np.empty(charts.shape[1]), np.empty(charts.shape[2])
    for i in which:
        chart, row, column, summary = charts[i], positions[i, 0], positions[i, 1], summaries[i]
        for entry in range(SIZE):
            summary[entry] = 0
        reached = queue[: _search(chart, row, column, can_move, queue, places)]
        _write_box(chart, reached, inside, summary)
        _write_views(chart, row, column, inside, summary)
        _write_routes(chart, visits[i], trips[i].steps, reached, inside, summary)
        _write_trip(trips[i], summary)


@lean_kernel
def _search(
    chart: Array, row: int, column: int, can_move: Array, queue: Array, places: Array
) -> int:
    """Breadth-first search through visited cells, up to the frontier. Returns the queue's length.

    `places` gives each cell's index in the queue. It is never cleared, so each index is checked.
    """
    queue[0].row, queue[0].column, queue[0].distance, queue[0].moves = row, column, 0, 0
    places[row, column], done, count = 0, 0, 1
    while done < count < _SEARCHED:
        here, done = queue[done], done + 1
        if chart[here.row, here.column] != VISITED:
            continue
        for direction, (dr, dc) in enumerate(STEPS):
            r, c = np.uint32(here.row + dr), np.uint32(here.column + dc)
            if chart[r, c] == WALL or not can_move[direction]:
                continue
            there = queue[places[r, c]]
            if places[r, c] >= count or there.row != r or there.column != c:
                there, places[r, c], count = queue[count], count, count + 1
                there.row, there.column, there.distance, there.moves = r, c, here.distance + 1, 0
            if there.distance > here.distance:
                there.moves |= here.moves if here.distance else 1 << direction
    return count


@lean_kernel
def _write_box(chart: Array, reached: Array, inside: tuple[Array, Array], summary: Array) -> None:
    """Describe the bounding box, and set `inside`: a factor for each row, and for each column."""
    top = bottom = row = reached[0].row
    left = right = column = reached[0].column
    for cell in reached:
        if chart[cell.row, cell.column] == VISITED:
            top, bottom = min(top, cell.row), max(bottom, cell.row)
            left, right = min(left, cell.column), max(right, cell.column)
    above = below = before = after = _INSIDE_BEYOND
    for c in range(left, right + 1):
        above *= _PER_WALL if chart[top - 1, c] == WALL else 1.0
        below *= _PER_WALL if chart[bottom + 1, c] == WALL else 1.0
    for r in range(top, bottom + 1):
        before *= _PER_WALL if chart[r, left - 1] == WALL else 1.0
        after *= _PER_WALL if chart[r, right + 1] == WALL else 1.0
    for r in range(chart.shape[0]):
        inside[0][r] = above if r < top else below if r > bottom else 1.0
    for c in range(chart.shape[1]):
        inside[1][c] = before if c < left else after if c > right else 1.0
    sides = (
        (row - top, above),
        (right - column, after),
        (bottom - row, below),
        (column - left, before),
    )
    for direction, (extent, beyond) in enumerate(sides):
        summary[DIRECTED + direction * PER_DIRECTION + EXTENT] = np.log1p(extent) / 2
        summary[DIRECTED + direction * PER_DIRECTION + BEYOND] = beyond
    summary[SPANS + min(bottom - top, LONGEST_SPAN - 1)] = 1
    summary[SPANS + LONGEST_SPAN + min(right - left, LONGEST_SPAN - 1)] = 1


@lean_kernel
def _inside_at(chart: Array, inside: tuple[Array, Array], row: int, column: int) -> float:
    r, c = np.uint32(row), np.uint32(column)
    return ((chart[r, c] == UNKNOWN) | (chart[r, c] == FRONTIER)) * inside[0][r] * inside[1][c]


@lean_kernel
def _write_views(
    chart: Array, row: int, column: int, inside: tuple[Array, Array], summary: Array
) -> None:
    """Write `inside` for each near cell and whether it is a wall, and each far block's mean."""
    for r in range(NEAR):
        for c in range(NEAR):
            y, x = row + r - NEAR // 2, column + c - NEAR // 2
            summary[r * NEAR + c] = _inside_at(chart, inside, y, x)
            summary[(NEAR + r) * NEAR + c] = chart[y, x] == WALL
    top, left = row - FAR * BLOCK // 2, column - FAR * BLOCK // 2
    for r in range(FAR):
        for c in range(FAR):
            total = 0.0
            for dr in range(BLOCK):
                for dc in range(BLOCK):
                    total += _inside_at(chart, inside, top + r * BLOCK + dr, left + c * BLOCK + dc)
            summary[FAR_VIEW + r * FAR + c] = total / BLOCK**2


@lean_kernel
def _write_routes(
    chart: Array,
    visits: Array,
    steps: int,
    reached: Array,
    inside: tuple[Array, Array],
    summary: Array,
) -> None:
    """Say what each move leads to. The divisors keep the entries near the range from 0 to 1."""
    visited, inner, nearest_inner, distance, discount = 1, 0, 0, 1, 1.0
    for cell in reached[1:]:
        if cell.distance > distance:
            distance, discount = cell.distance, discount * _DISCOUNT
        if chart[cell.row, cell.column] == VISITED:
            visited += 1
            stale = discount * staleness(visits[cell.row, cell.column], steps) / 8
            for direction in range(len(STEPS)):
                at = DIRECTED + direction * PER_DIRECTION
                summary[at + TO_STALE] += stale * (cell.moves >> direction & 1)
            continue
        own, enclosed = _inside_at(chart, inside, cell.row, cell.column), 1.0
        for dr, dc in STEPS:
            enclosed -= _inside_at(chart, inside, cell.row + dr, cell.column + dc) / len(STEPS)
        if own == 1:
            inner, nearest_inner = inner + 1, nearest_inner or distance
        for direction in range(len(STEPS)):
            if cell.moves >> direction & 1:
                entries = summary[DIRECTED + direction * PER_DIRECTION :]
                entries[TO_FRONTIER] = max(entries[TO_FRONTIER], discount)
                entries[TO_POCKET] = max(entries[TO_POCKET], discount * own * enclosed)
                entries[TO_INSIDE] += discount * own / 4
                if own == 1:
                    entries[TO_INNER] = max(entries[TO_INNER], discount)
                    if distance == nearest_inner:
                        entries[TO_NEAREST_INNER] = 1
    summary[UNDIRECTED] = np.log(visited) / 4
    summary[UNDIRECTED + 1] = np.log1p(inner) / 2
    summary[UNDIRECTED + 2] = np.log1p(nearest_inner) / 2


@lean_kernel
def _write_trip(trip: Record, summary: Array) -> None:
    if trip.last_move >= 0:
        summary[DIRECTED + trip.last_move * PER_DIRECTION + LAST_MOVE] = 1
    summary[UNDIRECTED + 3] = np.log1p(trip.steps) / 5
    summary[UNDIRECTED + 4] = trip.staleness
    summary[UNDIRECTED + 5] = trip.staleness * (trip.sucks == 0)
    summary[UNDIRECTED + 6] = trip.sucks / (1 + trip.sucks)
    summary[UNDIRECTED + 7] = 4 * trip.recent_dirt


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
        sensors, size = sensors_of(observation_space), SIZE + len(action_names)
        self.space = spaces.Dict({**sensors, "memory": spaces.Box(-np.inf, np.inf, (size,))})
        self._senses_dirt = sensors.get("dirty") == spaces.Discrete(2)
        self._mask_walls, self._mask_suck = mask_walls, mask_suck and self._senses_dirt
        self._directions = np.array(
            [DIRECTIONS.index(a) if a in DIRECTIONS else -1 for a in action_names]
        )
        self._is_suck = np.array([name == "Suck" for name in action_names])
        self._can_move = np.array([name in action_names for name in DIRECTIONS])
        self._trips = np.zeros(n, TRIP)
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
        masks = memory[:, SIZE:]
        if self._mask_walls:
            rows, columns = (self._positions[:, None] + self._steps).transpose(2, 0, 1)
            masks[:] = self._cells[np.arange(len(masks))[:, None], rows, columns] == WALL
        if self._mask_suck:
            masks[:, self._is_suck] = ~self._dirt(observations)[:, None]
        return observations | {"memory": memory}

    def _summarise(self, which: Array) -> None:
        self._grow()
        maps = self._cells, self._visits, self._positions
        summarise(*maps, self._trips, self._can_move, which, self._summaries)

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
