"""Many copies of a finite world, which one compiled kernel steps by sampling from its tables."""

import numpy as np

from gridcore.batch import Batch, Info, Viewer
from gridcore.jit import Array, Record, brief_kernel, lean_kernel
from gridcore.models.tables import Distributions, Tables
from gridcore.rng import uniform
from gridcore.sensors import Observation

_COPY = np.dtype(
    [
        ("stream", np.uint64),
        ("state", np.int32),
        ("percept", np.int32),
        ("steps", np.int32),
        ("action", np.int32),  # the last one, for pictures
    ]
)
# A row's first entry whose threshold is above a uniform number is the one that is drawn.
_ENTRY = np.dtype(
    [("threshold", float), ("reward", float), ("value", np.int32), ("ends", bool)], True
)
_SETTINGS = np.dtype(
    [(name, np.int64) for name in ("n_states", "n_actions", "max_steps", "first_percept")]
)
_SENSED = -1  # as `first_percept`, where the first state is sensed like any other


class ModelBatch(Batch):
    """Each copy holds the numbers of its state and of its percept."""

    option_names = ("start",)

    def __init__(self, tables: Tables, n: int, max_steps: int, time_limit: int | None) -> None:
        self.tables, self.action_names = tables, tables.action_names
        self.observation_space = tables.space
        self.limit_steps(max_steps, time_limit)
        self.allocate(n, _COPY)
        first_percept = tables.n_percepts - 1 if tables.after_action else _SENSED
        settings = (*tables.available.shape, self.max_steps, first_percept)
        self._settings = np.array([settings], _SETTINGS)
        self._starts, self._sensing = _row_of(tables.prior), _for_sampling(tables.sensing)
        self._outcomes = _, outcomes = _for_sampling(tables.outcomes)
        outcomes["reward"] = tables.rewards
        outcomes["ends"] = tables.ends[outcomes["value"]]

    def begin(self, which: Array, **options: object) -> None:
        starts = self._starts
        if options.get("start") is not None:
            number = self.tables.number_of(options["start"])
            starts = _row_of(np.eye(1, len(self.tables.states), number)[0])
        _begin(self.records, which, *starts, *self._sensing, self._settings)

    def step(self, actions: Array, skip: Array) -> tuple[Array, Array, Array]:
        n = len(actions)
        results = np.empty(n), np.empty(n, bool), np.empty(n, bool)
        tables = *self._outcomes, *self._sensing, self._settings
        _step_all(self.records, actions, skip, *tables, *results)
        return results

    def step_one(self, action: int) -> tuple[float, bool, bool]:
        return _step_first(self.records, action, *self._outcomes, *self._sensing, self._settings)

    def observe(self) -> dict[str, Array]:
        percepts = self.records["percept"].astype(np.intp)
        return {name: table.take(percepts, 0) for name, table in self.tables.readings.items()}

    def observe_one(self) -> Observation:
        return self.tables.observation(self.fields["percept"][0])

    def info(self) -> dict[str, Array]:
        return {}

    def info_one(self) -> Info:
        return {}

    def text(self, index: int) -> str:
        return str(self.tables.text(self.tables.states[self.fields["state"][index]]))

    def viewer(self, index: int) -> Viewer:
        from gridcore.drawing.text_viewer import TextViewer  # it loads pygame

        return TextViewer(self, index)


def _row_of(probabilities: Array) -> tuple[Array, Array]:
    possible = np.flatnonzero(probabilities)
    offsets = np.array([0, len(possible)])
    return _for_sampling(Distributions(offsets, possible, probabilities[possible]))


def _for_sampling(distributions: Distributions) -> tuple[Array, Array]:
    """The offsets and the entries, in new arrays that nobody else can change."""
    offsets = distributions.offsets.astype(np.int64)
    entries = np.zeros(len(distributions.items), _ENTRY)
    entries["value"], entries["threshold"] = distributions.items, distributions.probabilities
    _accumulate(offsets, entries)
    return offsets, entries


@lean_kernel
def _accumulate(offsets: Array, entries: Array) -> None:
    """Turn each row's probabilities into thresholds, of which the last is exactly 1."""
    for row in range(len(offsets) - 1):
        total = 0.0
        for k in range(offsets[row], offsets[row + 1]):
            total += entries[k].threshold
            entries[k].threshold = total
        for k in range(offsets[row], offsets[row + 1]):
            entries[k].threshold /= total


@lean_kernel
def _draw(copy: Record, offsets: Array, entries: Array, row: int) -> int:
    """The index of one of the row's entries, by binary search. A certain one takes no draw."""
    low, high = offsets[row], offsets[row + 1] - 1
    if low < high:
        u = uniform(copy)
        while low < high:
            middle = (low + high) // 2
            is_later = u >= entries[middle].threshold
            low, high = (middle + 1, high) if is_later else (low, middle)
    return low


@brief_kernel
def _begin(
    copies: Array,
    which: Array,
    start_offsets: Array,
    starts: Array,
    percept_offsets: Array,
    percepts: Array,
    settings: Array,
) -> None:
    for k in range(len(which)):
        copy: Record = copies[which[k]]
        copy.state = starts[_draw(copy, start_offsets, starts, 0)].value
        copy.steps, copy.percept = 0, settings[0].first_percept
        if copy.percept == _SENSED:
            copy.percept = percepts[_draw(copy, percept_offsets, percepts, copy.state)].value


@lean_kernel
def _step(
    copy: Record,
    action: int,
    offsets: Array,
    outcomes: Array,
    percept_offsets: Array,
    percepts: Array,
    world: Record,
) -> tuple[float, bool, bool]:
    copy.steps, copy.action = copy.steps + 1, action
    truncated = copy.steps >= world.max_steps
    first_row = copy.state * world.n_actions
    row = first_row + action
    if offsets[row] == offsets[row + 1]:  # it is forbidden, so the first available one is taken
        if offsets[first_row] == offsets[first_row + world.n_actions]:
            return 0.0, True, truncated  # the episode has begun in a state that has none
        row = first_row
        while offsets[row] == offsets[row + 1]:
            row += 1
    outcome = outcomes[_draw(copy, offsets, outcomes, row)]
    if outcome.value < world.n_states:
        copy.state = sensed = int(outcome.value)
        if world.first_percept != _SENSED:
            sensed = sensed * world.n_actions + action
        copy.percept = percepts[_draw(copy, percept_offsets, percepts, sensed)].value
    return outcome.reward, outcome.ends, truncated


@brief_kernel
def _step_first(
    copies: Array,
    action: int,
    offsets: Array,
    outcomes: Array,
    percept_offsets: Array,
    percepts: Array,
    settings: Array,
) -> tuple[float, bool, bool]:
    return _step(copies[0], action, offsets, outcomes, percept_offsets, percepts, settings[0])


@lean_kernel
def _step_all(
    copies: Array,
    actions: Array,
    skip: Array,
    offsets: Array,
    outcomes: Array,
    percept_offsets: Array,
    percepts: Array,
    settings: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    for i in range(len(copies)):
        result = (0.0, False, False)
        if not skip[i]:
            copy, world = copies[i], settings[0]
            result = _step(copy, actions[i], offsets, outcomes, percept_offsets, percepts, world)
        rewards[i], terminated[i], truncated[i] = result
