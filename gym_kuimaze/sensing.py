"""A maze's sensors together: what walkers observe, and the probability of each observation."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from gridcore import GridMap
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array
from gridcore.models.pomdp import Percept
from gridcore.sensors import Shape
from gym_kuimaze.sensors import SENSORS, BuiltInSensor, Place, Sensor, Sites

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_PAIRS = 2 * 10**6  # of a state and an observation that it can give, in a model
MAX_PERCEPTS = 10**5


class SensorSet:
    """The sensors of walkers on maps of one shape."""

    def __init__(self, sensors: list[Sensor], shape: Shape) -> None:
        self.sensors = sensors
        self.space = spaces.Dict({sensor.name: sensor.space(shape) for sensor in sensors})
        self.users_sensors = [s for s in sensors if type(s) not in SENSORS.values()]

    @cached_property
    def _built_in(self) -> list[BuiltInSensor]:
        return _built_in_of(self.sensors)

    def observe_each(self, walkers: Array, maps: Array, positions: Array) -> dict[str, Array]:
        """The readings of walkers that each have a map and a (row, column), in fresh arrays."""
        sites, states = Sites(maps, positions), np.arange(len(walkers))
        return self._read(walkers, sites, states, map(GridMap, maps))

    def _read(
        self, walkers: Array, sites: Sites, states: Array, grids: Iterable[GridMap]
    ) -> dict[str, Array]:
        readings = {s.name: s.read_each(walkers, sites, states) for s in self._built_in}
        if self.users_sensors:
            places = list(map(Place, walkers, map(tuple, sites.positions[states].tolist()), grids))
            for sensor in self.users_sensors:
                dtype = self.space[sensor.name].dtype
                readings[sensor.name] = np.array(list(map(sensor.read, places)), dtype)
        return readings


class Sensing(SensorSet):
    """The sensors on one map. Given the state, the built-in ones err independently."""

    def __init__(self, sensors: list[Sensor], grid: GridMap) -> None:
        super().__init__(sensors, grid.shape)
        self._grid = grid

    @cached_property
    def _sites(self) -> Sites:
        return Sites(self._grid.cells[None], np.ascontiguousarray(np.argwhere(~self._grid.walls)))

    @cached_property
    def _built_in(self) -> list[BuiltInSensor]:
        return [sensor.on(self._sites) for sensor in _built_in_of(self.sensors)]

    def observe(self, walkers: Array) -> dict[str, Array]:
        """Each walker's readings, in fresh arrays."""
        return self._read(walkers, self._sites, walkers["state"], repeat(self._grid))

    def likelihood(self, observation: Mapping[str, ArrayLike], states: Array) -> Array:
        """The probability of the built-in sensors' readings in each of `states`.

        Raises `InputError` if a reading is missing or has the wrong shape.
        """
        product = np.ones(len(states))
        for sensor in self._built_in:
            name, shape = sensor.name, self.space[sensor.name].shape
            if name not in observation or np.shape(observation[name]) != shape:
                raise InputError(f"the observation needs a reading {name!r} of the shape {shape}")
            product *= sensor.likelihood(observation[name], self._sites, states)
        return product

    def percepts(self) -> tuple[list[Percept], "csr_array"]:
        """Every observation that can be made, and its probability in each state.

        Raises `NoExactAnswer` for a user's sensor, and `LimitError` if there are too many.
        """
        from scipy import sparse

        if self.users_sensors:
            name = self.users_sensors[0].name
            raise NoExactAnswer(f"the probabilities of the readings of {name!r} are not known")
        n_states = len(self._sites.positions)
        if n_states * math.prod(sensor.n_outcomes() for sensor in self._built_in) > MAX_PAIRS:
            raise LimitError(f"states × readings in each is over the limit of {MAX_PAIRS:,}")
        tables = [sensor.table(self._sites) for sensor in self._built_in]
        # An observation's code has a digit for each sensor: the number of its reading.
        codes, probabilities = np.zeros((n_states, 1), np.int64), np.ones((n_states, 1))
        for table in tables:
            codes = codes[:, :, None] * len(table.readings) + table.numbers[:, None]
            probabilities = probabilities[:, :, None] * table.probabilities[:, None]
            codes, probabilities = codes.reshape(n_states, -1), probabilities.reshape(n_states, -1)
        possible = probabilities > 0
        distinct, columns = np.unique(codes[possible], return_inverse=True)
        if len(distinct) > MAX_PERCEPTS:
            raise LimitError(f"the maze has over {MAX_PERCEPTS:,} different observations")
        digits = np.unravel_index(distinct, [len(table.readings) for table in tables])
        readings = [table.readings[digit] for table, digit in zip(tables, digits, strict=True)]
        percepts = [
            {sensor.name: value for sensor, value in zip(self._built_in, values, strict=True)}
            for values in zip(*(r.tolist() if r.ndim == 1 else r for r in readings), strict=True)
        ]
        return percepts, sparse.csr_array(
            (probabilities[possible], (possible.nonzero()[0], columns))
        )


def _built_in_of(sensors: list[Sensor]) -> list[BuiltInSensor]:
    return [s for s in sensors if isinstance(s, BuiltInSensor) and type(s) in SENSORS.values()]
