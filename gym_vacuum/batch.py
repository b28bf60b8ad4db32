"""Many rooms, each with its robot: where the parts of a vacuum world are put together."""

import numpy as np
from gymnasium import spaces

from gridcore import checks
from gridcore.batch import Batch, Info, Viewer
from gridcore.jit import Array, brief_kernel, lean_kernel
from gridcore.maps.cells import DIRECTIONS, SYMBOLS, strides, unfenced
from gridcore.maps.gridmap import encode_rows
from gridcore.rng import thresholds_of
from gridcore.sensors import Observation
from gym_vacuum import rules
from gym_vacuum.actuators import ActuatorsLike, effect_probabilities
from gym_vacuum.generator import RoomGenerator
from gym_vacuum.performance import PerformanceLike, weights_of
from gym_vacuum.room import Room
from gym_vacuum.rules import Effect
from gym_vacuum.sensor_base import ReadOnlySensor, Sensor, Worlds
from gym_vacuum.sensors import is_built_in

_INTENT_NAMES = (*DIRECTIONS, "Suck", "NoOp")


class Rooms(Batch, Worlds):
    """Copies of a vacuum world: `records` holds each one's robot, and `cells` its room."""

    option_names = ("start", "dirt")

    def __init__(
        self,
        n: int,
        time_limit: int | None,
        intents: list[Effect],
        generator: RoomGenerator,
        sensors: list[Sensor],
        actuators: ActuatorsLike | None,
        performance: PerformanceLike,
        dirt_return: float,
        max_steps: int,
    ) -> None:
        self.intents = intents
        self.action_names = tuple(_INTENT_NAMES[intent] for intent in intents)
        self.generator = generator
        self.shape = generator.shape
        self.width = generator.shape[1]
        self.sensors = sensors
        self._readers = [s if is_built_in(s) else ReadOnlySensor(s) for s in sensors]
        self.observation_space = spaces.Dict({s.name: s.space(generator.shape) for s in sensors})
        self.effect_probabilities = effect_probabilities(actuators)
        self.weights = weights_of(performance)
        self.measure = performance if callable(performance) else None  # a user's function
        self.dirt_return = checks.probability("dirt_return", dirt_return)
        self.ends_when_clean = not self.weights.lifetime and self.dirt_return == 0
        self._intent_rewards = np.array(
            [self.weights.move] * len(DIRECTIONS) + [self.weights.suck, self.weights.noop]
        )
        self.action_rewards = self._intent_rewards[intents]  # whatever comes of the action
        self.limit_steps(max_steps, time_limit)
        self.settings = self._pack()
        n_cells = (generator.shape[0] + 2) * (self.width + 2)
        self.allocate(n, rules.ROBOT, more_bytes=n_cells)
        self.cells = np.zeros((n, n_cells), np.uint8)  # fenced

    def _pack(self) -> Array:
        """The parts as the one `rules.RULES` record that compiled code reads."""
        packed, weights = np.zeros(1, rules.RULES), self.weights
        packed["intents"][0, : len(self.intents)] = self.intents
        packed["exact"] = (self.effect_probabilities.diagonal() == 1).all()
        packed["terminates"] = self.ends_when_clean
        packed["effect_thresholds"] = thresholds_of(self.effect_probabilities)
        packed["dirt_return"] = self.dirt_return
        packed["max_steps"] = self.max_steps
        packed["offsets"][0, :4] = strides(self.width)
        for_event = [0, weights.cleaned, weights.dropped] + [weights.bump] * 4
        packed["rewards"] = np.add.outer(self._intent_rewards, for_event)
        packed["clean_square"] = weights.clean_square
        return packed

    def room(self, index: int = 0) -> Room:
        """A snapshot of one world."""
        with self.lock:
            return Room(self.records[index], self.cells[index], self.width)

    def begin(self, which: Array, **options: object) -> None:
        self.generator.begin(self.records, self.cells, which, **options)

    def step(self, actions: Array, skip: Array) -> tuple[Array, Array, Array]:
        n = len(actions)
        rewards, terminated, truncated = np.empty(n), np.empty(n, bool), np.empty(n, bool)
        _step_all(
            self.records, self.cells, actions, skip, self.settings, rewards, terminated, truncated
        )
        if self.measure is not None:
            rewards[~skip] = [self._measured(index) for index in np.flatnonzero(~skip).tolist()]
        return rewards, terminated, truncated

    def step_one(self, action: int) -> tuple[float, bool, bool]:
        result = _step_first(self.records, self.cells, action, self.settings)
        return result if self.measure is None else (self._measured(0), *result[1:])

    def _measured(self, index: int) -> float:
        assert self.measure is not None
        return checks.number("the performance measure", self.measure(self.room(index)))

    def observe(self) -> dict[str, Array]:
        return {sensor.name: sensor.read_all(self) for sensor in self._readers}

    def observe_one(self) -> Observation:
        observation = {}
        for sensor in self._readers:
            observation[sensor.name] = sensor.read_first(self)
        return observation

    def info(self) -> dict[str, Array]:
        n = len(self.records)
        dirt_left, bumps, clean = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, bool)
        _read_info(self.records, dirt_left, bumps, clean)
        return {"dirt_left": dirt_left, "bumps": bumps, "is_success": clean}

    def info_one(self) -> Info:
        dirt_left, bumps = self.fields["dirt_left"][0], self.fields["bumps"][0]
        return {"dirt_left": dirt_left, "bumps": bumps, "is_success": dirt_left == 0}

    def text(self, index: int) -> str:
        """The robot is `A`, or `@` when it stands on dirt."""
        cells, robot = self.cells[index].copy(), self.records[index]
        cells[robot["cell"]] = len(SYMBOLS) + robot["on_dirt"]
        return encode_rows(unfenced(cells, self.width), SYMBOLS + "A@")

    def viewer(self, index: int) -> Viewer:
        from gym_vacuum.viewer import RoomViewer  # it loads pygame

        return RoomViewer(self, index)


@lean_kernel
def _read_info(robots: Array, dirt_left: Array, bumps: Array, clean: Array) -> None:
    for i in range(len(robots)):
        left = robots[i].dirt_left
        dirt_left[i], bumps[i], clean[i] = left, robots[i].bumps, left == 0


@brief_kernel
def _step_first(
    robots: Array, cells: Array, action: int, settings: Array
) -> tuple[float, bool, bool]:
    return rules.step(robots[0], cells[0], action, settings[0])


@lean_kernel
def _step_all(
    robots: Array,
    cells: Array,
    actions: Array,
    skip: Array,
    settings: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    for i in range(len(robots)):
        result = (0.0, False, False)
        if not skip[i]:
            result = rules.step(robots[i], cells[i], actions[i], settings[0])
        rewards[i], terminated[i], truncated[i] = result
