"""Wrappers that add to each observation a map drawn from actions and bumps alone.

They never read the env's state. A learner with this memory is the counterpart of the reflex
agent with state.
"""

from typing import SupportsFloat

import gymnasium as gym
from gymnasium.vector import VectorEnv

from agents.base import Observation
from agents.learning.charts import VIEWS, Charts
from agents.learning.observations import Info
from agents.learning.remembering import OneMemory, Remembering
from gridcore.batch import CopyableLock
from gridcore.wrappers import Env


class Memory(gym.Wrapper[Observation, int, Observation, int], gym.utils.RecordConstructorArgs):
    """Adds the views `memory` and `memory_far` to each observation.

    Args:
        env: an env with the sensor `bump`, and with `action_names` that tell its moves.

    Raises:
        Unsuitable: the env lacks that sensor.
    """

    transparent = True  # it leaves rewards and dynamics alone, so the env's optimum holds

    def __init__(self, env: Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        charts = Charts(1, env.observation_space, env.get_wrapper_attr("action_names"))
        self._memory, self.observation_space = OneMemory(charts), charts.space
        self._lock = CopyableLock()  # the memory must see the steps in the env's order

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        with self._lock:
            observation, info = self.env.reset(seed=seed, options=options)
            return self._with_views(observation, self._memory.begin(observation)), info

    def step(self, action: int) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        with self._lock:
            observation, reward, terminated, truncated, info = self.env.step(action)
            recalled = self._memory.step(int(action), float(reward), observation)
            return self._with_views(observation, recalled), reward, terminated, truncated, info

    @staticmethod
    def _with_views(observation: Observation, recalled: Observation) -> Observation:
        """The env's own readings keep their types."""
        return observation | {name: recalled[name] for name in VIEWS}


class VectorMemory(Remembering):
    """`Memory` for a vector env.

    Args:
        env: a vector env, in any autoreset mode, of envs that `Memory` takes.

    Raises:
        Unsuitable: the envs lack the sensor `bump`.
    """

    def __init__(self, env: VectorEnv) -> None:
        core = env.unwrapped
        names = core.get_attr("action_names")[0] if hasattr(core, "get_attr") else core.action_names  # type: ignore[attr-defined]
        super().__init__(env, Charts(env.num_envs, env.single_observation_space, names))
