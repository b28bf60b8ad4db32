"""What the tasks of our own envs share."""

from collections.abc import Mapping
from typing import ClassVar, cast

import gymnasium as gym
import numpy as np

from agents import Agent
from gridcore.env import GridEnv
from gridcore.jit import Array
from gridcore.vector import GridVectorEnv
from gridcore.wrappers import Env, definer
from peas.worlds import suite, twins
from peas.worlds.arguments import Json
from peas.worlds.task import Task, narration_of
from peas.worlds.tuning import Tuning, tuning_of


class GridTask(Task):
    """These envs keep a step limit of their own, and have a compiled vector env and a viewer."""

    env_id: ClassVar[str]
    map_argument: ClassVar[str | None] = None  # the env's argument that `--map` fills
    core: GridEnv

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        own = [name for name in ("step", "reset") if definer(self.core, name) is not GridEnv]
        if own and not self.unknown_rules:
            self.unknown_rules = f"{type(self.core).__name__} has a {own[0]} of its own"

    def own_step_limits(self) -> list[int]:
        return [self.core.max_steps]

    def make_vec(self, num_envs: int) -> gym.vector.VectorEnv:
        if (spec := self.core.spec) is None or not self._is_compiled():
            return super().make_vec(num_envs)
        arguments = spec.kwargs | {"render_mode": None, "max_episode_steps": self.step_limit}
        envs = gym.make_vec(self.env_id, num_envs, **arguments)  # type: ignore[arg-type]
        return twins.flattened_alike(cast(GridVectorEnv, envs), self.wrapping)

    def _is_compiled(self) -> bool:
        """Whether our vector env plays the same world as this env does."""
        return twins.is_bare_or_twin(self.wrapping) and type(self.core) is self.env_class

    def _tuning(self, *worlds: str) -> Tuning:
        """As `tuning_of`, with the settings of the RL benchmark if the env is one of its tasks."""
        if self.core.spec is not None and twins.named_id(self.core.spec.id) in suite.TASKS:
            return tuning_of(*worlds, "suite")
        return tuning_of(*worlds)

    def training_seed(self, seed: int, steps: int) -> int:
        """2^63 or more, and so above the seed of any episode that is scored."""
        if not self.wrapping.takes_long_seeds:
            return super().training_seed(seed, steps)
        return 2**63 + int(np.random.default_rng([seed, steps]).integers(2**62))

    def layout(self) -> dict[str, Json]:
        """Nothing: a policy fits any of these worlds that has its sensors and actions."""
        return {}

    @classmethod
    def from_format_1(cls, arguments: Mapping[str, Json]) -> dict[str, Json]:
        """Today's arguments for the world that these made when files had format 1."""
        return dict(arguments)

    def show_belief(self, agent: Agent) -> None:
        """Make `picture` show what `agent` believes, if it can."""

    def picture(self, steps: int, score: float, hint: str = "") -> Array:
        viewer = self.core.renderer.viewer()
        viewer.score = score  # a wrapper may have changed the rewards
        return viewer.frame(hint, narration_of(self))

    def text(self) -> str:
        return self.core.batch.text(0)


def show_belief(task: Task, agent: Agent) -> None:
    """Make the task's picture show what `agent` believes, if it is one of ours and can."""
    if isinstance(task, GridTask):
        task.show_belief(agent)
