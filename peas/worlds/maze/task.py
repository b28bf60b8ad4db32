"""The task of the stochastic maze."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from agents import Agent, Unsuitable
from agents.filtering import Filter
from agents.planning import POMDPSolution
from agents.qmdp import QMDPAgent
from gridcore.cells import Position
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.pomdp import Percept
from gridcore.wrappers import Env
from gym_kuimaze import KuiMazeEnv, Maze
from peas.common.progress import Track, untracked
from peas.worlds import identity
from peas.worlds.arguments import Json
from peas.worlds.floor_plan import FloorPlan
from peas.worlds.grid import GridTask
from peas.worlds.maze.horizon import PlanFollower
from peas.worlds.maze.optimum import MazePlan, plan_within
from peas.worlds.observing import reveals_nothing, through_wrappers
from peas.worlds.optima import Attainable, Optimum
from peas.worlds.point_based import repeatable_search
from peas.worlds.starts import Start
from peas.worlds.task import AgentMaker, Task, Tuning

MAZE = "KuiMaze-v0"

# These keep the search for `attainable` to a second or two.
MAX_STAGED_STATES = 10**6  # states × steps
MAX_BACKUPS, MAX_BACKED_UP_STATES = 10_000, 200_000  # backups, and backups × states


class MazeTask(GridTask):
    env_id, env_class = MAZE, KuiMazeEnv
    map_argument = "map"
    success_title = "goal"
    digests = ("walls",)
    core: KuiMazeEnv

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.fully_observed = "position" in self.core.sensing.space.spaces

    @property
    def maze(self) -> Maze:
        return self.core.maze

    @functools.cached_property
    def _plan(self) -> MazePlan:
        return plan_within(self.maze, self.step_limit)

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        plan = self._plan
        if (only := self.maze.grid.start) is not None:
            return [plan.optimum(only)] * len(starts)
        return [plan.optimum(self._first_cell(start)) for start in starts]

    def _first_cell(self, start: Start) -> Position:
        self.core.reset(seed=start.seed, options=start.options)
        return self.core.batch.position(0)

    def attainable(
        self, starts: Sequence[Start], best: Sequence[Optimum], track: Track = untracked
    ) -> Attainable:
        if not self.fully_observed and reveals_nothing(self.env):
            with contextlib.suppress(NoExactAnswer, LimitError):
                # If every step pays the same until the last, a reward tells the agent nothing.
                paid = self.maze.state_rewards()[~self.maze.terminal]
                search, with_rewards = self._search, len(np.unique(paid)) <= 1
                return Attainable(search.upper, search.lower, "point-based", with_rewards)
        return super().attainable(starts, best, track)

    @functools.cached_property
    def _search(self) -> POMDPSolution:
        """A short point-based search, which gives both a bound and an agent."""
        n_states = len(self.maze.positions)
        if n_states * self.step_limit > MAX_STAGED_STATES:
            raise LimitError("the maze is too large for a quick point-based search")
        model = dataclasses.replace(self.core.prior_model(), horizon=self.step_limit)
        backups = min(MAX_BACKUPS, MAX_BACKED_UP_STATES // n_states)
        return repeatable_search(model, tol=1e-3, backups=backups)

    def cheap_agents(self) -> Sequence[str]:
        return ("random",) if self.fully_observed else ("point-based", "belief")

    def agents(self) -> dict[str, AgentMaker]:
        uncertain: dict[str, AgentMaker] = {
            "belief": self._belief,
            "point-based": self._point_based,
        }
        makers = {} if self.fully_observed else uncertain
        return super().agents() | makers | {"optimal": self._optimal, "uct": self._uct}

    def tuned_settings(self) -> Tuning:
        steps = min(max(4_000_000, 12_000 * len(self.maze.positions)), 200_000_000)
        tuning: Tuning = {
            "table": dict(steps=steps, envs=256, gamma=1.0),
            "network": dict(
                steps=400_000, rollout=16, gamma=0.99, learning_rate=2e-3, entropy=0.03, epsilon=0.2
            ),
            "a2c": dict(rollout=4),
            "dqn": dict(rollout=4),
            "recurrent-ppo": dict(steps=150_000, width=32, shared_lstm=True),
        }
        if not self.fully_observed:
            # Cells that look alike share a row of the table, so its targets are noisy.
            tuning["table"] |= dict(gamma=0.95, learning_rate=0.01, epsilon=0.3)
        return tuning

    def floor_plan(self) -> FloorPlan:
        return FloorPlan.of_maze(self.maze)

    def layout(self) -> dict[str, Json]:
        """A policy that has learned positions depends on the walls. Any other fits any maze."""
        if not self.fully_observed:
            return {}
        return {"walls": identity.digest(self.maze.grid.walls.tobytes())}

    def show_belief(self, agent: Agent) -> None:
        """The picture shows the exact belief, whoever acts, if the position is not observed."""
        if not self.fully_observed and not self.core.sensing.users_sensors:
            with contextlib.suppress(Unsuitable):
                self.core.renderer.viewer().tracker = self._filter()  # type: ignore[attr-defined]

    def _filter(self) -> Filter:
        try:
            self.require_known_rules()
            return Filter(self.maze.to_mdp(), self.core.sensing.likelihood, self.maze.prior())
        except (NoExactAnswer, InputError) as error:
            raise Unsuitable(str(error)) from error

    def _belief(self) -> Agent:
        return self._through_wrappers(QMDPAgent(self._filter(), self.step_limit))

    def _point_based(self) -> Agent:
        try:
            self.require_known_rules()
            return self._through_wrappers(copy.copy(self._search.agent))
        except (NoExactAnswer, LimitError) as error:
            raise Unsuitable(str(error)) from error

    def _optimal(self) -> Agent:
        self._require_position()
        try:
            self.require_known_rules()
            plan = self._plan.plan
        except (NoExactAnswer, LimitError) as error:
            raise Unsuitable(str(error)) from error
        return self._through_wrappers(PlanFollower(plan, self.step_limit))

    def _uct(self) -> Agent:
        self._require_position()
        return self._through_wrappers(self.uct(self.state_of))

    def state_of(self, observation: Percept) -> int:
        if not self.fully_observed:
            return super().state_of(observation)
        return int(self.maze.numbers.item(*observation["position"]))

    def _require_position(self) -> None:
        if not self.fully_observed:
            raise Unsuitable("it needs the sensor 'position', which this world lacks")

    def _through_wrappers(self, agent: Agent) -> Agent:
        return through_wrappers(agent, self.env, self._every_observation)

    def _every_observation(self) -> Iterable[Percept]:
        if list(self.core.sensing.space) == ["position"]:
            return ({"position": cell} for cell in self.maze.positions.astype(np.int64))
        try:
            return self.core.sensing.percepts()[0]
        except (NoExactAnswer, LimitError) as error:
            raise Unsuitable(f"a wrapper changes what it observes, and {error}") from error


def maze_of(task: Task) -> Maze | None:
    """The maze of a task, if it has one."""
    return task.maze if isinstance(task, MazeTask) else None
