"""The task of the stochastic maze."""

import contextlib
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from agents import Agent, Unsuitable
from agents.filtering import Filter
from agents.qmdp import QMDPAgent
from gridcore import TabularMDP, TabularPOMDP
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.maps.cells import Position
from gridcore.models.pomdp import Percept
from gridcore.wrappers import Env
from gym_kuimaze import KuiMazeEnv, Maze
from peas.common.progress import Track
from peas.worlds import identity
from peas.worlds.arguments import Json
from peas.worlds.floor_plan import MazeMap
from peas.worlds.grid import GridTask
from peas.worlds.makers import AgentMaker, Planned
from peas.worlds.maze.horizon import PlanFollower
from peas.worlds.maze.optimum import MazePlan, plan_within
from peas.worlds.model_task import ModelTask
from peas.worlds.optima import Optimum
from peas.worlds.starts import Start
from peas.worlds.task import Task
from peas.worlds.tuning import Tuning

MAZE = "KuiMaze-v0"


class MazeTask(GridTask, ModelTask):
    """It plans in the maze's own arrays, which serve for far larger mazes than a table would."""

    env_id, env_class = MAZE, KuiMazeEnv
    map_argument = "map"
    success_title = "goal"
    core: KuiMazeEnv

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.fully_observed = "position" in self.core.sensing.space.spaces

    @property
    def maze(self) -> Maze:
        return self.core.maze

    @functools.cached_property
    def _maze_plan(self) -> MazePlan:
        return plan_within(self.maze, self.step_limit)

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        plan = self._maze_plan
        if (only := self.maze.grid.start) is not None:
            return [plan.optimum(only)] * len(starts)
        return [plan.optimum(self._first_cell(start)) for start in starts]

    def _first_cell(self, start: Start) -> Position:
        self.core.reset(seed=start.seed, options=start.options)
        return self.core.batch.position(0)

    def hidden_model(self) -> TabularPOMDP:
        self._require_searchable(len(self.maze.positions))
        return self.core.prior_model()

    def rewards_tell_nothing(self) -> bool:
        """So it is if every step pays the same, until the one that ends the episode."""
        return len(np.unique(self.maze.state_rewards()[~self.maze.terminal])) <= 1

    def cheap_agents(self) -> Sequence[str]:
        return ("random",) if self.fully_observed else ("point-based", "belief")

    def agents(self) -> dict[str, AgentMaker]:
        makers = super().agents()
        if self.fully_observed:
            return makers
        return {"random": makers["random"], "belief": Planned(self, self._belief), **makers}

    def tuned_settings(self) -> Tuning:
        worlds = ["maze"] if self.fully_observed else ["maze", "partly-seen"]
        tuning, n_states = self._tuning(*worlds), len(self.maze.positions)
        tuning["table"]["steps"] = min(max(4_000_000, 12_000 * n_states), 200_000_000)
        return tuning

    def floor_plan(self) -> MazeMap:
        return MazeMap(self.maze)

    def layout(self) -> dict[str, Json]:
        """A policy that has learned positions depends on the walls. Any other fits any maze."""
        if not self.fully_observed:
            return {}
        return {"walls": identity.digest(self.maze.grid.walls.tobytes())}

    def show_belief(self, agent: Agent) -> None:
        """The picture shows the exact belief, whoever acts, if the position is not observed."""
        if not (self.fully_observed or self.core.sensing.users_sensors or self.unknown_rules):
            with contextlib.suppress(Unsuitable):
                self.core.renderer.viewer().tracker = self._filter()  # type: ignore[attr-defined]

    def _filter(self) -> Filter:
        try:
            return Filter(self._cell_model(), self.core.sensing.likelihood, self.maze.prior())
        except (NoExactAnswer, InputError) as error:
            raise Unsuitable(str(error)) from error

    def _cell_model(self) -> TabularMDP:
        """The model with a state for each free cell, as the sensors' likelihoods have."""
        return self.core.prior_model().mdp if self.core.has_own_rules else self.maze.to_mdp()

    def _belief(self) -> Agent:
        return self._through_wrappers(QMDPAgent(self._filter(), self.step_limit))

    def _optimal(self) -> Agent:
        self._require_state()
        return self._through_wrappers(PlanFollower(self._maze_plan.plan, self.step_limit))

    def state_of(self, observation: Percept) -> int:
        if not self.fully_observed:
            return super().state_of(observation)
        return int(self.maze.numbers.item(*observation["position"]))

    def _require_state(self) -> None:
        if not self.fully_observed:
            raise Unsuitable("it needs the sensor 'position', which this world lacks")

    def observations(self) -> Iterable[Percept]:
        if list(self.core.sensing.space) == ["position"]:
            return ({"position": cell} for cell in self.maze.positions.astype(np.int64))
        try:
            return self.core.sensing.percepts()[0]
        except (NoExactAnswer, LimitError) as error:
            raise Unsuitable(f"a wrapper changes what it observes, and {error}") from error


def map_of(task: Task) -> MazeMap | None:
    """The map of a task whose model is one maze, and otherwise None."""
    return task.floor_plan() if isinstance(task, MazeTask) else None
