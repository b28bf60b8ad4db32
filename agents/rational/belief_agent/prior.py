"""What the belief agent is told before an episode: its task environment, but not its room."""

from dataclasses import dataclass

from gridcore.jit import Array

# An action's effects. The first four are moves, numbered as in `gridcore.maps.cells.STEPS`.
SUCK, NOTHING, DROP = 4, 5, 6


@dataclass(frozen=True)
class Layout:
    """A kind of room, in which the cells are independent. Each array has the room's shape.

    Attributes:
        probability: the probability that the room is of this kind.
        walls: the probability that a cell is a wall.
        dirt: the probability that a cell is dirty, if it is floor.
        start: the probability that the robot starts in a cell.
    """

    probability: float
    walls: Array
    dirt: Array
    start: Array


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
        effects: `effects[action, effect]` is the probability of an effect. The seven effects are
            a move up, right, down or left, cleaning, nothing, and dropping dirt.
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

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width of a room."""
        height, width = self.layouts[0].walls.shape
        return height, width
