"""The task of a maze that is drawn anew at each reset."""

from collections.abc import Iterable, Sequence

from agents import Agent, Unsuitable
from agents.exploring import ExploringAgent
from gridcore.models.pomdp import Percept
from gym_kuimaze import KuiMazeEnv
from gym_kuimaze.drawn import DrawnWalkers
from gym_kuimaze.sensors import ViewSensor
from peas.common.progress import Track
from peas.worlds.grid import GridTask
from peas.worlds.makers import AgentMaker, Planned
from peas.worlds.maze.optimum import plan_within
from peas.worlds.maze.task import MAZE
from peas.worlds.observing import through_wrappers
from peas.worlds.optima import Optimum
from peas.worlds.starts import Start
from peas.worlds.tuning import Tuning


class DrawnMazeTask(GridTask):
    """It has no single model. Each episode has the optimum of its own maze."""

    env_id, env_class = MAZE, KuiMazeEnv
    map_argument = "map"
    success_title = "goal"
    fully_observed = False
    core: KuiMazeEnv

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        best = []
        for seed, options in track(starts, "optimum"):
            self.core.reset(seed=seed, options=options)
            plan = plan_within(self.core.current_maze(), self.step_limit)
            best.append(plan.optimum(self.core.batch.position(0)))
        return best

    def cheap_agents(self) -> Sequence[str]:
        return ("model-based",)

    def agents(self) -> dict[str, AgentMaker]:
        return super().agents() | {"model-based": Planned(self, self._exploring)}

    def tuned_settings(self) -> Tuning:
        return self._tuning("drawn-maze")

    def _exploring(self) -> Agent:
        walkers = self.core.batch
        assert isinstance(walkers, DrawnWalkers)
        if not any(type(sensor) is ViewSensor for sensor in walkers.sensing.sensors):
            raise Unsuitable("it needs the sensor 'view', which this world lacks")
        paid = walkers.rewards
        step_cost = max(-paid.normal, 1e-6)  # where steps are free, any detour is worth taking
        danger_cost = max(paid.goal - paid.danger, 0) / step_cost
        agent = ExploringAgent(walkers.turn_probabilities.tolist(), danger_cost, walkers.shape)
        return through_wrappers(agent, self.wrapping, _too_many_observations)


def _too_many_observations() -> Iterable[Percept]:
    raise Unsuitable("a wrapper changes the view, which it needs")
