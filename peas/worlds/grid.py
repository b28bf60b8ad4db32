"""What the tasks of our own envs share."""

from collections.abc import Mapping
from typing import ClassVar

import gymnasium as gym
import numpy as np

from agents import Agent
from gridcore.env import GridEnv
from gridcore.errors import NoExactAnswer
from gridcore.flat import flattening_of
from gridcore.jit import Array
from gridcore.registration import FLAT
from gridcore.wrappers import definer, is_passive, wrappers_of
from peas.worlds.arguments import Json
from peas.worlds.observing import Translating
from peas.worlds.starts import takes_long_seeds
from peas.worlds.task import Task


class GridTask(Task):
    """These envs keep a step limit of their own, and have a compiled vector env and a viewer."""

    env_id: ClassVar[str]
    core: GridEnv

    def own_step_limits(self) -> list[int]:
        return [self.core.max_steps]

    def make_vec(self, num_envs: int) -> gym.vector.VectorEnv:
        spec = self.core.spec
        is_flat = flattening_of(self.env) is not None
        is_bare = is_flat or all(map(is_passive, wrappers_of(self.env)))
        if spec is None or type(self.core) is not self.env_class or not is_bare:
            return super().make_vec(num_envs)
        arguments = spec.kwargs | {"render_mode": None, "max_episode_steps": self.step_limit}
        env_id = FLAT + self.env_id if is_flat else self.env_id
        return gym.make_vec(env_id, num_envs, **arguments)  # type: ignore[arg-type]

    def unflattened(self) -> Task:
        if flattening_of(self.env) is None:
            return self
        return type(self)(gym.wrappers.TimeLimit(self.core, self.step_limit))

    def from_unflattened(self, agent: Agent) -> Agent:
        flattening = flattening_of(self.env)
        return agent if flattening is None else Translating(agent, flattening.restore)

    def training_seed(self, seed: int, steps: int) -> int:
        """2^63 or more, and so above the seed of any episode that is scored."""
        if not takes_long_seeds(self.env):
            return super().training_seed(seed, steps)
        return 2**63 + int(np.random.default_rng([seed, steps]).integers(2**62))

    def layout(self) -> dict[str, Json]:
        """Nothing: a policy fits any of these worlds that has its sensors and actions."""
        return {}

    @classmethod
    def from_format_1(cls, arguments: Mapping[str, Json]) -> dict[str, Json]:
        """Today's arguments for the world that these made when files had format 1."""
        return dict(arguments)

    def require_known_rules(self) -> None:
        super().require_known_rules()
        for method in ("step", "reset"):
            if definer(self.core, method) is not GridEnv:
                raise NoExactAnswer(f"{type(self.core).__name__} has a {method} of its own")

    def narration(self) -> list[str]:
        """In the sensors' own words, unless a wrapper gives the agent something else."""
        is_bare = flattening_of(self.env) or all(map(is_passive, wrappers_of(self.env)))
        return self.core.renderer.viewer().narration() if is_bare else super().narration()

    def picture(self, steps: int, score: float, hint: str = "") -> Array:
        viewer = self.core.renderer.viewer()
        viewer.score = score  # a wrapper may have changed the rewards
        return viewer.frame(hint, self.narration())

    def progress(self) -> Mapping[str, object]:
        return self.core.batch.info_one()

    def text(self) -> str:
        return self.core.batch.text(0)
