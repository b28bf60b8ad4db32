"""The maze as a world to learn in by trial."""

import random
from collections.abc import Mapping
from types import SimpleNamespace

from gridcore import TabularMDP, checks
from gridcore.models.overrides import overridden, require_described
from gym_kuimaze.conversions import model_from_methods
from kuimaze2.exceptions import NeedsResetError, ResetImpossibleError
from kuimaze2.map import Action, Map, Role, State
from kuimaze2.mdp import MDP, Rewards
from kuimaze2.rendering import ValueRendering

__all__ = ["Action", "Map", "RLProblem", "Rewards", "Role", "State"]

_ACTIONS = tuple(Action)


class RLProblem(ValueRendering):
    """The maze as a world to learn in by trial. It has no step limit.

    Slips are drawn from `random`, so `random.seed(n)` repeats them. An exact move draws nothing.

    Args:
        map: the map.
        action_probs: the probabilities of moving `forward`, `left`, `right` and `backward` from the
            intended direction. Without them, moves are exact.
        rewards: for leaving a `goal`, a `danger` and a `normal` cell; by default 1, −1 and −0.04.
        graphics: whether `render` draws.

    Raises:
        InputError: the probabilities do not sum to 1, or a reward is not a finite number.
    """

    def __init__(
        self,
        map: Map,
        action_probs: Mapping[str, float] | None = None,
        rewards: Rewards | Mapping[str, float] | None = None,
        graphics: bool = False,
    ) -> None:
        self.maze = self._mdp = MDP(map, action_probs, rewards)
        self.map = self._map = self._mdp.map
        self.grid, self.borders, self.graphics = self.map.grid, self.map.borders, graphics

    def get_states(self) -> list[State]:
        """The free cells, row by row."""
        return self._mdp.get_states()

    def get_action_space(self) -> list[Action]:
        """The four actions, which every state has."""
        return list(_ACTIONS)

    def sample_action(self, action_probs: Mapping[Action, float] | None = None) -> Action:
        """Draw an action from `random`.

        Args:
            action_probs: the probability of each action. By default all four are equally likely.

        Returns:
            The action.

        Raises:
            ValueError: a probability is negative, or all are 0.
        """
        if not action_probs:
            return random.choice(_ACTIONS)
        if not all(weight >= 0 for weight in action_probs.values()):
            checks.distribution("action_probs", action_probs)
        return Action(random.choices(list(action_probs), list(action_probs.values()))[0])

    def reset(self, state: State | None = None, random_start: bool = False) -> State:
        """Begin an episode.

        Args:
            state: the cell to begin in; by default the map's start.
            random_start: without `state`, draw one of `get_states()`, terminals included.

        Returns:
            The first state.

        Raises:
            ResetImpossibleError: `state` is not a free cell, or the map has no start.
        """
        mdp = self._mdp
        if state is None and random_start and (choices := self.get_states()):
            state = random.choice(choices)
        elif state is None and self.grid.start is None:
            raise ResetImpossibleError("the map has no start: pass a state, or random_start=True")
        try:
            number = mdp.number_of(self.grid.start if state is None else state)
        except ValueError as error:
            raise ResetImpossibleError(str(error)) from None
        self._current = start = mdp.states[number]
        return start

    def step(self, action: Action) -> tuple[State | None, float, bool]:
        """Take an action.

        Args:
            action: the intended direction.

        Returns:
            The next state, the reward, and whether the episode has ended. The step out of a
                terminal gives (None, its reward, True).

        Raises:
            NeedsResetError: no episode is under way.
            InputError: there is no such action.
        """
        if self._current is None:
            raise NeedsResetError("call reset() before the first step, and after an episode ends")
        states, probabilities = zip(
            *self._mdp.get_next_states_and_probs(self._current, action), strict=True
        )
        reward = self._mdp.get_reward(self._current)
        self._current = states[0] if len(states) == 1 else random.choices(states, probabilities)[0]
        return self._current, reward, self._current is None

    def to_mdp(self) -> TabularMDP:
        """The model, for finding the optimum to set beside a learner's score.

        Returns:
            The transitions and the rewards, with states numbered as in `get_states()`.

        Raises:
            NoExactAnswer: a subclass has a `step` or a `reset` of its own.
        """
        require_described(self, "to_mdp")
        if not overridden(self, ("get_states", "get_action_space")):
            return self._mdp.to_mdp()
        methods = SimpleNamespace(
            get_states=self.get_states,
            get_actions=lambda state: self.get_action_space(),
            is_terminal=self._mdp.is_terminal,
            get_reward=self._mdp.get_reward,
            get_next_states_and_probs=self._mdp.get_next_states_and_probs,
        )
        return model_from_methods(methods, self.grid)
