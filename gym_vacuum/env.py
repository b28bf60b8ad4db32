"""`VacuumTrivial-v0` and `Vacuum2D-v0`, as single and as vector envs."""

from collections.abc import Iterable

from gymnasium.error import ResetNeeded

from gridcore import TabularMDP, checks
from gridcore.env import GridEnv
from gridcore.maps.files import LegendLike
from gridcore.models.pomdp import TabularPOMDP
from gridcore.vector import GridVectorEnv
from gym_vacuum.actuators import ActuatorsLike
from gym_vacuum.batch import Rooms
from gym_vacuum.generator import DirtLike, LayoutLike, RoomGenerator
from gym_vacuum.model import MAX_STATES, RoomModel
from gym_vacuum.performance import PerformanceLike
from gym_vacuum.room import Room
from gym_vacuum.rules import Effect
from gym_vacuum.sensor_base import Sensor
from gym_vacuum.sensors import SENSORS, SquareSensor, make_sensors


def two_cells(
    n: int,
    time_limit: int | None,
    /,
    dirt: DirtLike = 0.5,
    sensors: Iterable[str | Sensor] = ("location", "dirty"),
    actuators: ActuatorsLike | None = None,
    performance: PerformanceLike = "cleaning",
    dirt_return: float = 0.0,
    max_steps: int | None = None,
    **unknown: object,
) -> Rooms:
    """The arguments of `VacuumTrivial-v0`, which mean what they do in `grid_rooms`.

    Args:
        n: the number of copies, which the env supplies.
        time_limit: Gymnasium's step limit, which the env supplies.
        dirt: where the dirt starts.
        sensors: the sensors. Here `location` is 0 in A and 1 in B.
        actuators: how actions can go wrong.
        performance: how a step is rewarded.
        dirt_return: the probability that a clean cell becomes dirty in a step.
        max_steps: the step limit, 1000 by default.

    Returns:
        The copies of the world, for an env to run.

    Raises:
        InputError: an argument is unknown or not valid.
    """
    checks.no_arguments(unknown, two_cells)
    return Rooms(
        n,
        time_limit,
        [Effect.LEFT, Effect.RIGHT, Effect.SUCK, Effect.NOTHING],
        RoomGenerator("..", dirt, None, None),
        make_sensors(sensors, SENSORS | {"location": SquareSensor}),
        actuators,
        performance,
        dirt_return,
        1000 if max_steps is None else max_steps,
    )


def grid_rooms(
    n: int,
    time_limit: int | None,
    /,
    size: tuple[int, int] | None = None,
    layout: LayoutLike = "random",
    dirt: DirtLike | None = None,
    sensors: Iterable[str | Sensor] = ("dirty", "bump"),
    actuators: ActuatorsLike | None = None,
    performance: PerformanceLike = "cleaning",
    dirt_return: float = 0.0,
    max_steps: int | None = None,
    cell_size: float | None = None,
    legend: LegendLike | None = None,
    **unknown: object,
) -> Rooms:
    """The arguments of `Vacuum2D-v0`. Give those from `size` on to `gym.make` or `gym.make_vec`.

    Args:
        n: the number of copies, which the env supplies.
        time_limit: Gymnasium's step limit, which the env supplies.
        size: the (height, width) of a generated layout, (10, 10) by default.
        layout: a generator's name, a map in any form, a list of maps, a `OneOf`, or a function
            `(rng, shape)` that returns a map or a mask of walls.
        dirt: a float, each cell's probability; an integer, the number of dirty cells; a list of
            cells; "any", for every pattern alike, even that with no dirt; or a function
            `(rng, floor)` that returns a mask. By default it is the map's own dirt, or else 0.5.
        sensors: names from `SENSORS`, perhaps with a setting as in "view:3", and your own sensors.
        actuators: an `Actuators` or a dict of its arguments, or a function from an intent to the
            probability of each `Effect`. By default they are exact.
        performance: a name from `MEASURES`, a `Performance` or a dict of its arguments, or a
            function from a `Room` to the step's reward.
        dirt_return: the probability that a clean cell becomes dirty in a step.
        max_steps: the step limit, 3 × height × width by default.
        cell_size: as for `gridcore.load_map`.
        legend: as for `gridcore.load_map`.

    Returns:
        The copies of the world, for an env to run.

    Raises:
        InputError: an argument is unknown or not valid.
        LimitError: a side is longer than 4096 cells, or the copies would not fit in memory.
    """
    checks.no_arguments(unknown, grid_rooms)
    generator = RoomGenerator(layout, dirt, size, cell_size, legend)
    height, width = generator.shape
    return Rooms(
        n,
        time_limit,
        list(Effect)[:6],
        generator,
        make_sensors(sensors, SENSORS),
        actuators,
        performance,
        dirt_return,
        3 * height * width if max_steps is None else max_steps,
    )


class VacuumEnv(GridEnv):
    """The true state and the exact models of a vacuum world, for planning and scoring."""

    batch: Rooms

    def room(self) -> Room:
        """A snapshot of the true state of the world.

        Raises:
            ResetNeeded: no episode has begun.
        """
        if not self.renderer.ready:
            raise ResetNeeded("call reset() first: it draws the room")
        return self.batch.room()

    def exact_model(self, max_states: int = MAX_STATES) -> RoomModel:
        """Model the rest of this episode for an agent that sees everything.

        Args:
            max_states: the most states that the model may have.

        Returns:
            The model, whose `mdp` starts in the present state.

        Raises:
            ResetNeeded: no episode has begun.
            NoExactAnswer: dirt returns, or the performance measure is a function.
            LimitError: the room has too many states.
        """
        self.room()
        return RoomModel(self.batch, self.batch.cells[0], self.batch.records, max_states)

    def to_mdp(self) -> TabularMDP:
        """The `mdp` of `exact_model()`, with the same errors. This is what planners read."""
        return self.exact_model().mdp

    def prior_model(self) -> TabularPOMDP:
        """Model a whole episode for an agent that has only its sensors.

        Returns:
            A POMDP whose prior covers every layout, dirt and start that a reset can draw.

        Raises:
            NoExactAnswer: the layouts cannot be listed, dirt returns, the room is too large to list
                its percepts, or the dirt, a sensor or the performance measure is your own code.
            LimitError: the rooms have too many states.
        """
        from gym_vacuum.prior import prior_model

        return prior_model(self.batch)


class VacuumTrivialEnv(VacuumEnv):
    """`VacuumTrivial-v0`: the two-cell world of Russell and Norvig's online exercise 2.11.

    The cells are A = (0, 0) and B = (0, 1). The sections below give the defaults.

    ## Action Space
    `Discrete(4)`: 0 Left, 1 Right, 2 Suck, 3 NoOp.

    ## Observation Space
    A `Dict` with `location`, which is 0 in A and 1 in B, and `dirty`, which is 1 on dirt.

    ## Rewards
    +10 for cleaning a cell, and -1 for each Left or Right.

    ## Starting State
    The robot is in either cell, and one or both are dirty. The six cases are equally likely.
    `reset(options={"start": (r, c), "dirt": [(r, c), ...]})` fixes the start or the dirt.

    ## Episode End
    It terminates when both cells are clean, and is truncated after `max_steps`.

    ## Information
    `dirt_left` counts the dirty cells, `bumps` the bumps so far, and `is_success` says that all is
    clean.

    ## Arguments
    `render_mode`, and those of [`two_cells`][gym_vacuum.env.two_cells].
    """

    make_batch = staticmethod(two_cells)


class Vacuum2DEnv(VacuumEnv):
    """`Vacuum2D-v0`: the room of Russell and Norvig's online exercise 2.14.

    The agent does not know its extent, its obstacles or where the dirt is. The sections below
    give the defaults.

    ## Action Space
    `Discrete(6)`: 0 Up, 1 Right, 2 Down, 3 Left, 4 Suck, 5 NoOp.

    ## Observation Space
    A `Dict` with `dirty`, which is 1 on dirt, and `bump`, which is 1 if the last action hit a wall.

    ## Rewards
    +10 for cleaning a cell, and -1 for each move, even one that bumps.

    ## Starting State
    Each reset draws a new layout, new dirt and a new position.
    `reset(options={"start": (r, c), "dirt": [(r, c), ...]})` fixes the start or the dirt.

    ## Episode End
    It terminates when every cell is clean, and is truncated after `max_steps`.

    ## Information
    `dirt_left` counts the dirty cells, `bumps` the bumps so far, and `is_success` says that all is
    clean.

    ## Arguments
    `render_mode`, and those of [`grid_rooms`][gym_vacuum.env.grid_rooms].
    """

    make_batch = staticmethod(grid_rooms)


class VacuumTrivialVectorEnv(GridVectorEnv):
    """Many copies of `VacuumTrivialEnv`, as `gym.make_vec("VacuumTrivial-v0", n)` makes them."""

    make_batch = staticmethod(two_cells)


class Vacuum2DVectorEnv(GridVectorEnv):
    """Many copies of `Vacuum2DEnv`, as `gym.make_vec("Vacuum2D-v0", n)` makes them."""

    make_batch = staticmethod(grid_rooms)
