"""A world that is written as plain rules."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeAlias, TypeVar

State = TypeVar("State", bound=Hashable)
Readings: TypeAlias = Mapping[str, int | tuple[int, ...]]


class Rules(Generic[State]):
    """The rules of a finite world. A subclass gives `actions`, `start` and `outcomes`.

    `ModelEnv` lists the states that can be reached, once, and then steps the world in compiled
    code. So each method's answer must depend on its arguments alone. A state is any hashable value
    but None. The arguments of the subclass's constructor become the env's.

    Attributes:
        actions: the name of each action.
        max_steps: the number of steps after which an episode is truncated.
    """

    actions: Sequence[str] = ()
    max_steps: int = 100

    def start(self) -> State | Mapping[State, float]:
        """The first state, or a dict from states to their probabilities."""
        raise NotImplementedError("write def start(self)")

    def outcomes(self, state: State, action: str) -> Iterable[tuple[float, State | None, float]]:
        """What an action can lead to.

        Args:
            state: the present state.
            action: one of `actions`.

        Returns:
            A (probability, next state, reward) for each outcome. The next state None ends the
            episode. With no outcomes the action is forbidden here, and to enter a state in which
            all are forbidden ends the episode too.
        """
        raise NotImplementedError("write def outcomes(self, state, action)")

    def observe(self, state: State) -> Readings | list[tuple[float, Readings]]:
        """What the agent senses. Without this method, it reads the state's number as "state".

        Returns:
            A dict of readings, or a list of (probability, dict). A reading is a whole number or a
            tuple of them, and keeps its name and its shape in every state.
        """
        raise NotImplementedError

    def text(self, state: State) -> str:
        """A picture of the state. Several lines are drawn as a grid, with a character a cell."""
        return str(state)
