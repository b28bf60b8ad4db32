"""What the belief agent is told before an episode: its task environment, but not its room."""

from dataclasses import dataclass

from agents.base import Unsuitable
from agents.rational.belief_agent.layouts import Layout, layouts_of
from gridcore.jit import Array
from gym_vacuum.batch import Rooms
from gym_vacuum.sensors import DirtSensor, ViewSensor, is_built_in

# The belief holds a map for each layout and position, so its size is layouts × cells².
MAX_CELLS, MAX_BELIEF_SIZE = 1600, 500_000


@dataclass(frozen=True)
class Sensors:
    """The entries of an observation that the agent reads. It ignores any others.

    Attributes:
        names: any of "dirty", "bump", "location", "walls", "view" and "map".
        noise: the probability that "dirty" is wrong.
        radius: how many cells "view" shows in each direction.
    """

    names: frozenset[str]
    noise: float = 0.0
    radius: int = 0

    @property
    def finds_walls(self) -> bool:
        """Whether the robot can tell that a wall is in its way."""
        return bool(self.names - {"dirty"})

    @property
    def dirt_error(self) -> float:
        """The probability of misreading the robot's own cell. A blind guess errs half the time."""
        if self.names & {"view", "map"}:
            return 0.0
        return self.noise if "dirty" in self.names else 0.5


@dataclass(frozen=True)
class Weights:
    """The performance measure. A step's reward is the sum of the weights that apply to it.

    Attributes:
        actions: the reward for taking each action, whatever comes of it.
        cleaned: the reward for making a dirty cell clean.
        dropped: the reward for making a clean cell dirty.
        bump: the reward for moving into a wall.
        clean_square: the reward for each cell that is clean after the step.
    """

    actions: tuple[float, ...]
    cleaned: float = 0.0
    dropped: float = 0.0
    bump: float = 0.0
    clean_square: float = 0.0


@dataclass(frozen=True)
class RoomPrior:
    """The distribution of rooms, and the rules that hold in all of them.

    Attributes:
        layouts: the kinds of room, all of one shape.
        sensors: what the robot senses.
        effects: `effects[action, effect]` is the probability of each `gym_vacuum.Effect`.
        weights: the performance measure.
        step_limit: the most steps in an episode.
        ends_when_clean: whether an episode ends once no dirt is left.
        dirt_return: the probability that a clean cell gets dirty in a step.
        dirt_count: how many cells start dirty, if that is fixed.
    """

    layouts: tuple[Layout, ...]
    sensors: Sensors
    effects: Array
    weights: Weights
    step_limit: int
    ends_when_clean: bool = True
    dirt_return: float = 0.0
    dirt_count: int | None = None

    @classmethod
    def of(cls, rooms: Rooms, step_limit: int) -> "RoomPrior":
        """The prior of a vacuum world. It reads nothing of the present room.

        Args:
            rooms: the world, as `env.unwrapped.batch`.
            step_limit: the most steps in an episode.

        Returns:
            How its rooms are drawn, and its rules. A user's own sensors are left out.

        Raises:
            Unsuitable: if the measure is a function, or a room has more than 1,600 cells.
        """
        generator, measure = rooms.generator, rooms.weights
        if rooms.measure is not None:
            raise Unsuitable("it plans with the measure's weights, and this measure is a function")
        if (cells := rooms.shape[0] * rooms.shape[1]) > MAX_CELLS:
            raise Unsuitable(f"its limit is {MAX_CELLS:,} cells, and this room has {cells:,}")
        layouts = tuple(layouts_of(generator, max(MAX_BELIEF_SIZE // cells**2, 2)))
        known = list(filter(is_built_in, rooms.sensors))
        noise = next((s.noise for s in known if isinstance(s, DirtSensor)), 0.0)
        radius = next((s.radius for s in known if isinstance(s, ViewSensor)), 0)
        actions = tuple(rooms.action_rewards.tolist())
        return cls(
            layouts,
            Sensors(frozenset(sensor.name for sensor in known), noise, radius),
            rooms.effect_probabilities[rooms.intents],
            Weights(actions, measure.cleaned, measure.dropped, measure.bump, measure.clean_square),
            step_limit,
            # An episode that goes on shows that dirt is left, unless the room never had any.
            rooms.ends_when_clean and any(layout.dirt.any() for layout in layouts),
            rooms.dirt_return,
            generator.dirt if isinstance(generator.dirt, int) else None,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width of a room."""
        height, width = self.layouts[0].walls.shape
        return height, width
