"""What the maze envs offer to planners and filters."""

import math
from collections.abc import Mapping

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from gridcore import TabularMDP, checks
from gridcore.errors import NoExactAnswer
from gridcore.jit import Array
from gridcore.models.overrides import overridden, require_described
from gridcore.models.pomdp import TabularPOMDP
from gridcore.rendering import Renderer
from gym_kuimaze.batch import BaseWalkers, Walkers
from gym_kuimaze.conversions import ToyTextTable, model_from_methods, toy_text_table
from gym_kuimaze.drawn import DrawnWalkers
from gym_kuimaze.maze import (
    PLANNING_METHODS,
    Maze,
    Outcomes,
)
from gym_kuimaze.search import SEARCH_METHODS, MazeSearch
from gym_kuimaze.sensing import Sensing
from gym_kuimaze.states import Action, State


class MazeModel:
    """The maze's exact model, which the single and the vector env both offer.

    If a subclass overrides a planning method, `step` follows it too, at the speed of plain Python.
    With `redraw` there is no single maze, so all but `current_maze` and `state_numbers` raise
    `NoExactAnswer`.
    """

    batch: BaseWalkers
    renderer: Renderer

    @property
    def maze(self) -> Maze:
        """The maze of every episode. With `redraw` there is none: it raises `NoExactAnswer`."""
        return self._in_one_maze().maze

    @property
    def sensing(self) -> Sensing:
        """The sensors on this maze's map, with the probabilities of their readings."""
        return self._in_one_maze().sensing

    @property
    def has_own_rules(self) -> bool:
        """Whether a planning method of the env, or of its maze, is overridden."""
        owners = [self, self.batch.maze] if isinstance(self.batch, Walkers) else [self]
        return any(overridden(owner, PLANNING_METHODS) for owner in owners)

    def _read_rules(self) -> None:
        if self.has_own_rules:
            self._in_one_maze().problem = self

    def _in_one_maze(self) -> Walkers:
        if not isinstance(self.batch, Walkers):
            raise NoExactAnswer(
                "this maze is drawn anew at each reset, so it has no single model; leave out "
                "redraw, or plan in env.unwrapped.current_maze() after a reset"
            )
        return self.batch

    def current_maze(self, index: int = 0) -> Maze:
        """The maze of the present episode, which differs from the last one only with `redraw`.

        Args:
            index: in a vector env, which env's maze to give.

        Returns:
            A maze that any planner takes.

        Raises:
            InputError: there is no env with that index.
            ResetNeeded: the maze is drawn at each reset, and there has been none.
        """
        index = checks.integer("index", index, most=len(self.batch.records) - 1)
        with self.batch.lock:
            if isinstance(self.batch, DrawnWalkers) and not self.renderer.ready:
                raise ResetNeeded("call reset() first: it draws the maze")
            return self.batch.maze_of(index)

    def get_states(self) -> list[State]:
        """The free cells, row by row."""
        return self.maze.get_states()

    def is_terminal(self, state: State) -> bool:
        """Whether `state` is a goal or a danger."""
        return self.maze.is_terminal(state)

    def get_reward(self, state: State) -> float:
        """The reward for leaving `state`."""
        return self.maze.get_reward(state)

    def get_actions(self, state: State) -> list[Action]:
        """The four actions, which every state has."""
        return self.maze.get_actions(state)

    def get_next_states_and_probs(self, state: State, action: Action) -> Outcomes:
        """The (next state, probability) pairs of `action`; see `Maze.get_next_states_and_probs`."""
        return self.maze.get_next_states_and_probs(state, action)

    def to_mdp(self) -> TabularMDP:
        """The model that the planning methods describe, even if a subclass overrides them.

        Raises:
            NoExactAnswer: a subclass has its own `step` or `reset`, and no `to_mdp` to match.
        """
        require_described(self, "to_mdp")
        if overridden(self, PLANNING_METHODS):
            return model_from_methods(self, self.maze.grid, self.maze.positions[self.maze.starts])
        return self.maze.to_mdp()

    def prior_model(self) -> TabularPOMDP:
        """Model a whole episode for an agent that knows the map, and has only its sensors.

        Returns:
            A POMDP with the env's starts, observations and step limit.

        Raises:
            InputError: the maze has no start.
            LimitError: the observations are too many to list.
            NoExactAnswer: a sensor is your own, or a subclass has states or a `step` of its own.
        """
        require_described(self, "prior_model")
        mdp = self.to_mdp()
        if overridden(self, ["to_mdp"]) or (
            self.has_own_rules and self.get_states() != self.maze.states
        ):
            raise NoExactAnswer("get_states or to_mdp is overridden; define prior_model too")
        prior, (percepts, probabilities) = self.maze.prior(), self.sensing.percepts()
        steps, names = self.batch.max_steps, self.batch.action_names
        return TabularPOMDP(mdp, prior, percepts, probabilities, steps, self.sensing.space, names)

    def likelihood(
        self, observation: Mapping[str, ArrayLike], states: Array | None = None
    ) -> Array:
        """The sensor model. It takes only the built-in sensors into account.

        Args:
            observation: a reading of each sensor.
            states: the numbers of the states to consider. By default all are.

        Returns:
            The probability of the observation in each of those states.

        Raises:
            InputError: a built-in sensor's reading is missing, or has the wrong shape.
        """
        every = np.arange(len(self.maze.positions)) if states is None else np.asarray(states)
        return self.sensing.likelihood(observation, every)

    def search_problem(self) -> MazeSearch:
        """The map as a search problem, with exact moves.

        Returns:
            The problem. Any search methods that a subclass of the env defines replace its own.

        Raises:
            NoExactAnswer: a subclass has changed the states or the moves.
        """
        require_described(self, "search_problem")
        dynamics = ("get_states", "is_terminal", "get_next_states_and_probs")
        if changed := overridden(self, dynamics) + overridden(self.maze, dynamics):
            raise NoExactAnswer(
                f"{changed[0]} is overridden, so the map with exact moves is another problem; "
                "use solve, or define search_problem too"
            )
        problem = MazeSearch(self.maze)
        for name in overridden(self, (*SEARCH_METHODS, "get_start", "heuristic")):
            setattr(problem, name, getattr(self, name))
        return problem

    @property
    def P(self) -> ToyTextTable:
        """The toy-text table: `P[s][a] = [(probability, next, reward, done), ...]`."""
        require_described(self, "to_mdp")
        if overridden(self, (*PLANNING_METHODS, "to_mdp")):
            return toy_text_table(self.to_mdp())
        return self.maze.P

    @property
    def state_numbers(self) -> Array:
        """The number of the state at each `[row, column]`; -1 in a wall."""
        if isinstance(self.batch, DrawnWalkers):  # any cell can be free
            return np.arange(math.prod(self.batch.shape)).reshape(self.batch.shape)
        return self.maze.numbers
