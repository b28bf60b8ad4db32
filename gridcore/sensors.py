"""What the sensors of all the worlds share: their base class, their names and their spaces."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from gymnasium import spaces

from gridcore import checks
from gridcore.errors import InputError
from gridcore.jit import Array

Shape: TypeAlias = tuple[int, ...]
Space: TypeAlias = spaces.Space[Any]  # each sensor chooses the type of its readings
Reading: TypeAlias = Any  # a number or an array, as the sensor's space says
Observation: TypeAlias = dict[str, Reading]  # by the sensor's name


class BaseSensor:
    """The base of each world's `Sensor`, which says how it is read."""

    name: str
    """The key of this sensor's reading in the observation."""

    def space(self, shape: Shape) -> Space:
        """Describe the readings.

        Args:
            shape: the world's (height, width).

        Returns:
            The Gymnasium space that holds every reading.
        """
        raise NotImplementedError


S = TypeVar("S", bound=BaseSensor)


def sensors_from(
    given: object,
    kind: type[S],
    choices: Mapping[str, Callable[..., S]],
    examples: Mapping[str, float],
) -> list[S]:
    """The sensors that an env's argument `sensors` lists.

    Args:
        given: one or more objects of `kind`, subclasses of it, and names, as in "view:3".
        kind: the world's `Sensor` class.
        choices: the class for each name.
        examples: a setting for each name that takes one. A given setting must be of its type.

    Raises:
        InputError: a name or a setting is wrong, or there is no sensor, or two share a name.
    """
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    items = [
        item() if isinstance(item, type) and issubclass(item, kind) else item for item in given
    ]
    sensors = [
        item if isinstance(item, kind) else _named(item, choices, examples) for item in items
    ]
    names = [getattr(sensor, "name", None) for sensor in sensors]
    if not names or len(set(names)) < len(names) or None in names:
        raise InputError(f"sensors must be one or more, with different names, not {names}")
    return sensors


def _named(
    item: object, choices: Mapping[str, Callable[..., S]], examples: Mapping[str, float]
) -> S:
    name, _, setting = str(item).partition(":")
    checks.known("sensor", [name], choices)
    if not setting:
        return choices[name]()
    if name in examples:
        try:
            number = type(examples[name])(setting)
        except ValueError:
            pass
        else:
            return choices[name](number)
    forms = ", ".join(f"'{name}:{example}'" for name, example in examples.items())
    raise InputError(f"bad sensor {item!r}: those that take a setting are written as {forms}")


class Planes(spaces.MultiBinary):
    """Equal to `MultiBinary(shape)`, but its `n` is the number of bits, as in one dimension.

    TorchRL takes `n` for that number, and reshapes each reading to match.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.n = math.prod(shape)

    def sample(self, mask: Array | None = None, probability: Array | None = None) -> Array:
        return spaces.MultiBinary(self.shape, self.np_random).sample(mask, probability)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, spaces.MultiBinary) and other.shape == self.shape

    def __repr__(self) -> str:
        return f"MultiBinary({self.shape})"


def with_planes(sensors: spaces.Dict) -> spaces.Dict:
    """An equal space, with `Planes` for each `MultiBinary` that was made from a shape."""
    return spaces.Dict([(name, _as_planes(space)) for name, space in sensors.items()])


def argument_of(space: spaces.MultiBinary) -> int | tuple[int, ...]:
    """What `MultiBinary` is given to make an equal space."""
    return space.shape if isinstance(space, Planes) else space.n


def _as_planes(space: Space) -> Space:
    if type(space) is spaces.MultiBinary and isinstance(space.n, tuple):
        return Planes(space.shape)
    return space
