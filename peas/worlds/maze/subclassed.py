"""The task of a maze whose planning methods are overridden, and so are its rules."""

import functools
from collections.abc import Hashable, Sequence

from agents import Agent
from gridcore import TabularMDP
from gridcore.errors import NoExactAnswer
from gridcore.models.pomdp import Percept
from gym_kuimaze.conversions import model_from_methods
from peas.common.progress import Track
from peas.worlds.maze.task import MazeTask
from peas.worlds.model_task import ModelTask
from peas.worlds.optima import Optimum
from peas.worlds.starts import Start


class SubclassedMazeTask(MazeTask):
    """The maze's own arrays do not describe it, so it plans in a table as other models do."""

    @functools.cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {state: number for number, state in enumerate(self.core.get_states())}

    def _planning_model(self) -> TabularMDP:
        mdp = model_from_methods(self.core, self.maze.grid, self.maze.positions[self.maze.starts])
        if mdp.n_actions != len(self.action_names):
            raise NoExactAnswer("get_actions lists actions that the env cannot take")
        return mdp

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        return ModelTask.find_optimum(self, starts, track)

    def first_state(self, start: Start) -> int:
        return self._numbers[self._first_cell(start)]

    def state_of(self, observation: Percept) -> int:
        return self._numbers[self.maze.states[super().state_of(observation)]]

    def rewards_tell_nothing(self) -> bool:
        return False

    def _optimal(self) -> Agent:
        return ModelTask._optimal(self)

    def _is_compiled(self) -> bool:
        return False
