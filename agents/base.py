"""What an agent is: two methods, and knowledge of its own sensors and actions alone."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from gymnasium import spaces

from gridcore.errors import PeasError
from gridcore.wrappers import Env

# In our worlds, a dict with a reading for each sensor. Other envs choose their own type.
Observation: TypeAlias = Any
Action: TypeAlias = int | str  # an action's number, or its name
ActionWeights: TypeAlias = Mapping[int, float] | Mapping[str, float] | Mapping[Action, float]
Space: TypeAlias = spaces.Space[Any]


class Agent(Protocol):
    """Any object with these two methods is an agent. It need not inherit from this class."""

    def __init__(self, program: None = None) -> None:
        if program is not None:
            raise AgentError(
                "Agent(program) is aima-python's; here, write `from agents import TextbookProgram` "
                "and TextbookProgram(program)"
            )
        super().__init__()

    def reset(self, seed: int | None = None) -> None:
        """Forget the last episode. `seed` is for the agent's own random choices."""

    def act(self, observation: Observation) -> Action:
        """Choose the next action, given what the sensors report. Returns its number or name."""


class Unsuitable(PeasError):
    """An agent cannot work with a world's sensors or actions."""


class AgentError(PeasError):
    """An agent broke the rules of the interface, or failed while it ran."""


class BaseAgent:
    """A base class for agents that know their actions by name. A subclass writes `act`.

    Args:
        observation_space: the env's, which says what sensors the agent has.
        action_names: the name of each action, in the order of their numbers.

    Attributes:
        needs: the sensors (in lower case) and actions (capitalised) that a subclass relies on.
        actions: the number of each action, by its name.
        moves: the names of all the actions but Suck and NoOp.
        rng: a numpy generator for the agent's random choices, which `reset` seeds.

    Raises:
        Unsuitable: if the world lacks one of the `needs`.
    """

    needs: tuple[str, ...] = ()

    def __init__(self, observation_space: Space, action_names: tuple[str, ...]) -> None:
        for name in self.needs:
            if name not in (*sensors_of(observation_space), *action_names):
                kind = "sensor" if name.islower() else "action"
                raise Unsuitable(f"it needs the {kind} {name!r}, which this world lacks")
        self.observation_space = observation_space
        self.actions = {name: number for number, name in enumerate(action_names)}
        self.moves = [name for name in action_names if name not in ("Suck", "NoOp")]
        self.reset(None)

    @classmethod
    def for_env(cls, env: Env, **settings: object) -> Self:
        """Make an agent that fits `env`. It is told the sensors and the actions, and no more.

        Args:
            env: an env with `Discrete` actions.
            **settings: further arguments for the class's constructor.

        Returns:
            A new agent of this class.

        Raises:
            Unsuitable: if the agent cannot work with the env's sensors or actions.
        """
        return cls(env.observation_space, action_names_of(env), **settings)

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode: seed `rng`. A subclass with a memory also clears that here."""
        self.rng = np.random.default_rng(seed)

    def act(self, observation: Observation) -> Action:
        """Choose the next action, given what the sensors report. Returns its number or name."""
        raise AgentError(f"{type(self).__name__} needs a method: def act(self, observation)")


class RewardedAgent(BaseAgent):
    """An agent that is told its rewards, as no other kind is."""

    def observe_reward(self, reward: float) -> None:
        """Take note of the reward for the last action. It comes before the next `act`."""


class MemorylessAgent(BaseAgent):
    """A simple reflex agent: its action depends on the present observation alone.

    A subclass writes `rule` in place of `act`. Its expected score can then be worked out exactly,
    even if it chooses at random.
    """

    def rule(self, observation: Observation) -> Action | ActionWeights:
        """The condition-action rule.

        Args:
            observation: what the sensors report.

        Returns:
            An action, or a dict with a weight for each of the actions to choose among at random.
        """
        raise AgentError(f"{type(self).__name__} needs a method: def rule(self, observation)")

    def act(self, observation: Observation) -> int:
        """The number of the action that `rule` gives, or of one that is drawn by its weights."""
        choice = self.rule(observation)
        if not isinstance(choice, dict | Mapping):
            return self._number(choice)
        left = self.rng.random() * _total_weight(choice)
        for action, weight in choice.items():
            if (left := left - weight) < 0:
                return self._number(action)
        likeliest, _ = max(choice.items(), key=operator.itemgetter(1))
        return self._number(likeliest)  # reached only by rounding

    def chances(self, observation: Observation) -> list[float]:
        """The probability of each action after `observation`, in the order of their numbers.

        Raises:
            AgentError: if `rule` returns neither an action nor valid weights.
        """
        choice = self.rule(observation)
        weights = choice if isinstance(choice, dict | Mapping) else {self._number(choice): 1.0}
        probabilities, total = [0.0] * len(self.actions), _total_weight(weights)
        for action, weight in weights.items():
            probabilities[self._number(action)] += weight / total
        return probabilities

    def _number(self, choice: object) -> int:
        if type(choice) is str and choice in self.actions:
            return self.actions[choice]
        return action_number(choice, list(self.actions))


def _total_weight(weights: ActionWeights) -> float:
    try:
        if min(weights.values()) >= 0 and 0 < (total := sum(weights.values())) < math.inf:
            return total
    except (TypeError, ValueError):
        pass
    raise AgentError(f"rule gave the weights {weights!r}; write numbers of 0 or more, not all 0")


def action_number(choice: object, names: Sequence[str], first: int = 0) -> int:
    """The place in `names` of an action that is given by its name, or its number from `first`.

    Raises `AgentError`, with what to write instead, if `choice` is neither.
    """
    if isinstance(choice, str):
        if choice in names:
            return names.index(choice)
        for name in names:
            if name.casefold() == choice.strip().casefold():
                raise AgentError(f"it chose {choice!r}; write {name!r}")
    elif choice is not None:
        try:
            if 0 <= (number := operator.index(choice) - first) < len(names):  # type: ignore[arg-type]
                return number
        except TypeError:
            pass
    allowed = f"a whole number from {first} to {first + len(names) - 1}"
    if not names[0].lstrip("-").isdecimal():
        allowed = f"one of {', '.join(map(repr, names))}, or {allowed}"
    if choice is None:
        raise AgentError(f"it chose None; every branch must end with `return` and {allowed}")
    raise AgentError(f"it chose {choice!r}; write {allowed}")


def action_names_of(env: Env) -> tuple[str, ...]:
    """The env's `action_names`, or else its actions' numbers as text."""
    space = env.action_space
    if not isinstance(space, spaces.Discrete):
        raise Unsuitable(f"agents need an env with Discrete actions, and this one has {space}")
    if env.has_wrapper_attr("action_names"):
        names = tuple(env.get_wrapper_attr("action_names"))
        if len(names) == space.n:  # or else a wrapper has put other actions in their place
            return names
    return tuple(str(space.start + number) for number in range(space.n))


def sensors_of(observation_space: Space) -> Mapping[str, Space]:
    """The space of each named sensor. An observation that is not a dict has none."""
    return observation_space.spaces if isinstance(observation_space, spaces.Dict) else {}


def has_two_cells(observation_space: Space) -> bool:
    """Whether the agent senses its location as A (0) or B (1)."""
    return sensors_of(observation_space).get("location") == spaces.Discrete(2)


class TwoCellAgent(BaseAgent):
    """An agent that is written for the two-cell world, and refuses any other."""

    needs = ("location", "dirty")

    def __init__(self, observation_space: Space, action_names: tuple[str, ...]) -> None:
        super().__init__(observation_space, action_names)
        if not has_two_cells(observation_space):
            raise Unsuitable("it is written for the two-cell world")
