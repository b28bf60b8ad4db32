"""The exact model of a room, found by running the rules from every state."""

from typing import TYPE_CHECKING

import numpy as np

from gridcore import TabularMDP, checks
from gridcore.errors import LimitError, NoExactAnswer
from gridcore.jit import Array, Record, kernel, lean_kernel
from gridcore.maps.cells import DIRT, FREE, WALL
from gridcore.models.forms.outcomes import normalized
from gym_vacuum import rules
from gym_vacuum.batch import Rooms
from gym_vacuum.rules import Effect
from gym_vacuum.sensor_base import Worlds
from gym_vacuum.sensors import DirtSensor, is_built_in

if TYPE_CHECKING:
    from scipy import sparse

MAX_STATES = 2**20
_BYTES_AN_OUTCOME = 64  # its successor and probability, their copies, and its share of its row


class RoomModel:
    """The exact model of one room, which the env's `exact_model()` returns.

    A state is the robot's cell, which of the `spots` are dirty, and whether the last action
    bumped. Its number is `(dirt * len(floor) + cell) * 2 + bump`, where `cell` is an index into
    `floor`, and bit k of `dirt` stands for spot k. The step limit is not part of the model.

    Args:
        rooms: the batch whose rules and sensors apply.
        cells: the room, padded with walls and flattened.
        robot: an array that holds the record of one robot.
        max_states: the most states that the model may have.
        before_return: whether to allow dirt that returns. That would link each state to very many,
            so the transitions of `mdp` end just before it returns, and `best_score` does the rest.

    Attributes:
        mdp (TabularMDP): the model, which starts in the room's present state.
        floor (Array): the indices in `cells` that are not walls.
        spots (Array): the indices that are dirty now or, if dirt can appear, the whole floor.

    Raises:
        NoExactAnswer: the performance measure is a function, or dirt returns and may not.
        LimitError: the model would have over `max_states` states, or would not fit in memory.
    """

    def __init__(
        self,
        rooms: Rooms,
        cells: Array,
        robot: Array,
        max_states: int = MAX_STATES,
        *,
        before_return: bool = False,
    ) -> None:
        from scipy import sparse

        if (rooms.dirt_return > 0 and not before_return) or rooms.measure is not None:
            raise NoExactAnswer(
                "an exact model needs dirt that does not return, and a performance measure "
                "given as weights"
            )
        with rooms.lock:
            cells, robot = cells.copy(), robot.copy()
        effects = rooms.effect_probabilities[rooms.intents]  # by action
        dirt_can_appear = effects[:, Effect.DROP].any() or rooms.dirt_return > 0
        self.floor = np.flatnonzero(cells != WALL)
        self.spots = self.floor if dirt_can_appear else np.flatnonzero(cells == DIRT)
        n_states = 2 * len(self.floor) << min(len(self.spots), 64)
        if n_states > max_states:
            raise LimitError(
                f"{len(self.floor):,} cells, {len(self.spots):,} of which can be dirty, make "
                f"2 × {len(self.floor)} × 2^{len(self.spots)} states; the limit of an exact "
                f"model is {max_states:,}"
            )
        n_outcomes = n_states * int(np.count_nonzero(effects))
        checks.fits_memory(f"a model of {n_states:,} states", _BYTES_AN_OUTCOME * n_outcomes)
        if n_outcomes >= 2**31:
            raise LimitError(f"a model of {n_states:,} states would have 2^31 outcomes or more")
        self._sensors, self._cells, self._robot = rooms.sensors, cells, robot
        self._width = rooms.width
        numbers = np.cumsum(cells != WALL) - 1  # of the floor cells
        room = robot.copy(), cells.copy(), numbers, self.floor, self.spots
        self._dirt_return, settings = rooms.dirt_return, rooms.settings.copy()
        settings["clean_square"] *= 1 - rooms.dirt_return  # cells are counted after dirt returns
        successors, probabilities, rewards = _outcomes(*room, effects, settings)
        offsets = np.zeros(rewards.size + 1, np.int32)
        offsets[1:].reshape(rewards.shape)[:] = np.count_nonzero(effects, axis=1)
        offsets.cumsum(out=offsets)
        matrix = sparse.csr_array(
            (probabilities, successors, offsets), (rewards.size, n_states + 1)
        )
        start = _state(robot[0], cells, numbers, self.spots)
        self.mdp = TabularMDP(*normalized(matrix, len(effects)), rewards, start, _copy=False)

    def best_score(self, steps: int) -> float:
        """The best expected score in that many steps, by backward induction."""
        mdp, values = self.mdp, np.zeros(self.mdp.n_states + 1)  # the last is the episode's end
        matrix = mdp.matrix
        for _ in range(steps):
            if self._dirt_return > 0:
                _before_return(values[:-1], 2 * len(self.floor), self._dirt_return)
            _back_up(mdp.rewards, matrix @ values, values)
        return float(values[mdp.start])

    def percepts(self) -> tuple[list[dict[str, object]], "sparse.csr_array"]:
        """The distinct observations, and their probabilities by `[state, observation]`."""
        from scipy import sparse

        n = self.mdp.n_states
        if not all(map(is_built_in, self._sensors)) or n * self._cells.size > 2**28:
            raise NoExactAnswer("exact percepts need built-in sensors and a small room")
        robots = np.repeat(self._robot, n)
        cells = np.repeat(self._cells[None], n, axis=0)
        _set_states(robots, cells, self.floor, self.spots)
        worlds = Worlds(robots, cells, self._width)
        noise = sum(s.noise for s in self._sensors if isinstance(s, DirtSensor))
        sensors = [DirtSensor() if isinstance(s, DirtSensor) else s for s in self._sensors]
        readings = {sensor.name: sensor.read_all(worlds) for sensor in sensors}
        probabilities = np.ones(n)
        if noise:  # each state can also give the reading with `dirty` inverted
            readings = {
                name: np.concatenate([values, 1 - values if name == "dirty" else values])
                for name, values in readings.items()
            }
            probabilities = np.repeat([1 - noise, noise], n)
        table = np.hstack([v.reshape(len(v), -1).astype(np.int16) for v in readings.values()])
        keys = np.ascontiguousarray(table).view(f"V{2 * table.shape[1]}")[:, 0]
        _, examples, index = np.unique(keys, return_index=True, return_inverse=True)
        observations = [
            {name: v[k].item() if v.ndim == 1 else v[k] for name, v in readings.items()}
            for k in examples
        ]
        matrix = sparse.csr_array((probabilities, (np.arange(len(index)) % n, index)))
        matrix.eliminate_zeros()
        return observations, matrix


@lean_kernel
def _before_return(values: Array, stride: int, probability: float) -> None:
    """Average the values over the return of dirt. The spots are independent, so one at a time.

    Dirt in the first spot adds `stride` to a state's number.
    """
    while stride < len(values):
        for first in range(0, len(values), 2 * stride):
            for clean in range(first, first + stride):
                values[clean] += probability * (values[clean + stride] - values[clean])
        stride *= 2


@lean_kernel
def _back_up(rewards: Array, futures: Array, values: Array) -> None:
    n_states, n_actions = rewards.shape
    for state in range(n_states):
        best = -np.inf
        for action in range(n_actions):
            best = max(best, rewards[state, action] + futures[state * n_actions + action])
        values[state] = best


@lean_kernel
def _set_state(robot: Record, cells: Array, state: int, floor: Array, spots: Array) -> None:
    """Put the room into `state`."""
    dirt, cell = divmod(state // 2, len(floor))
    robot.cell, robot.bump = floor[cell], state % 2
    robot.dirt_left = 0
    for k in range(len(spots)):
        dirty = (dirt >> k) & 1
        cells[spots[k]] = DIRT if dirty else FREE
        robot.dirt_left += dirty
    robot.on_dirt = cells[robot.cell] == DIRT


@lean_kernel
def _state(robot: Record, cells: Array, numbers: Array, spots: Array) -> int:
    dirt = 0
    for k in range(len(spots)):
        dirt += (cells[spots[k]] == DIRT) << k
    return (dirt * robot.floor + numbers[robot.cell]) * 2 + robot.bump


@lean_kernel
def _set_states(robots: Array, cells: Array, floor: Array, spots: Array) -> None:
    for state in range(len(robots)):
        _set_state(robots[state], cells[state], state, floor, spots)


@kernel
def _outcomes(
    robots: Array,
    cells: Array,
    numbers: Array,
    floor: Array,
    spots: Array,
    effect_probabilities: Array,
    settings: Array,
) -> tuple[Array, Array, Array]:
    """The successor and probability of each effect, by state and action; and the rewards."""
    robot, setting = robots[0], settings[0]
    n_states, n_actions = 2 * len(floor) << len(spots), len(effect_probabilities)
    actions, effects = np.nonzero(effect_probabilities)
    successors = np.empty(n_states * len(actions), np.int32)
    probabilities = np.empty(len(successors))
    rewards = np.zeros((n_states, n_actions))
    for k in range(len(successors)):
        state, pair = divmod(k, len(actions))
        action, effect = actions[pair], effects[pair]
        _set_state(robot, cells, state, floor, spots)
        robot.intent = setting.intents[action]
        rules.apply(robot, cells, effect, setting)
        probabilities[k] = effect_probabilities[action, effect]
        over = rules.is_over(robot, setting)
        successors[k] = n_states if over else _state(robot, cells, numbers, spots)
        rewards[state, action] += probabilities[k] * rules.score(robot, setting)
    return successors, probabilities, rewards
