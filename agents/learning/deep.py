"""PPO, A2C, DQN and recurrent PPO, through Stable-Baselines3."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from agents.learning import networks
from agents.learning.learner import MakeEnvs, fitting, world_seed
from agents.learning.memory import VectorMemory
from agents.learning.settings import Settings
from agents.learning.vec_env import SB3VecEnv
from gridcore import checks
from gridcore.jit import Array

_REPLAY = 100_000  # DQN's buffer, in steps
_WARM_UP = 2_000  # the random steps that first fill it


class _TrainingEnvs(SB3VecEnv):
    """The worlds as the learner meets them. The scores in `episode` stay the true ones."""

    def __init__(self, envs: Any, reward_scale: float) -> None:
        super().__init__(envs)
        self._reward_scale = reward_scale

    def reset(self) -> Any:
        """Stagger the episodes by a random walk, or each rollout would hold one phase of them."""
        observations, rng = super().reset(), np.random.default_rng(0)
        span = min(self.get_attr("max_steps", 0)[0], 1000)
        n_actions = len(self.get_attr("action_names", 0)[0])
        for step in range(span):
            observations, *_ = self.step(rng.integers(n_actions, size=self.num_envs))
            if (due := np.arange(self.num_envs) * span // self.num_envs == step).any():
                observations = self.restart(due)
        return observations

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = super().step_wait()
        return observations, rewards * self._reward_scale, ended, infos


class DeepLearner:
    def __init__(self, make_envs: MakeEnvs, settings: Settings, seed: int) -> None:
        torch.set_num_threads(1)  # networks this small gain little, and results would vary
        self.settings, self.seed, self.steps = settings, seed, 0
        envs = make_envs(settings.envs)
        if settings.memory:
            envs = VectorMemory(envs)
        seen = sum(np.prod(part.shape) for part in envs.single_observation_space.values())
        kept = 2 * _REPLAY if settings.algo == "dqn" else settings.envs * settings.rollout
        checks.fits_memory("the learner", int(8 * seen * (kept + 8 * settings.width)))
        self.model = networks.MODELS[settings.algo](
            networks.policy_class(settings),
            _TrainingEnvs(envs, settings.reward_scale),
            learning_rate=lambda _: settings.learning_rate * self._left(),
            gamma=settings.gamma,
            policy_kwargs=networks.policy_arguments(settings),
            seed=seed % 2**32,
            device="cpu",
            **_arguments(settings),
        )
        self.model.set_logger(Logger(None, []))
        self.model.env.seed(world_seed(seed, 0))

    def learn(self) -> list[float]:
        settings, model = self.settings, self.model
        if settings.algo == "dqn":
            model.exploration_schedule = lambda _: max(settings.epsilon, 2 * self._left() - 1)
        else:
            model.ent_coef = settings.entropy * self._left()
        model.ep_info_buffer, model.ep_success_buffer = deque(), deque()
        model.learn(settings.envs * settings.rollout, reset_num_timesteps=False)
        self.steps = model.num_timesteps
        return [episode["r"] for episode in model.ep_info_buffer]

    def state(self) -> dict[str, Array]:
        """The weights and the optimiser's moments. DQN's replay buffer is left to fill again."""
        moments = {
            f"optimizer/{index}/{name}": value.numpy().copy()
            for index, entry in self.model.policy.optimizer.state_dict()["state"].items()
            for name, value in entry.items()
        }
        return networks.weights_of(self.model.policy) | moments

    def restore(self, state: Mapping[str, Array], steps: int) -> None:
        model, optimizer = self.model, self.model.policy.optimizer
        networks.load_weights(model.policy, state)
        for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
            for key in (key for key in state if key.startswith(f"optimizer/{index}/")):
                name = key.rpartition("/")[2]
                shape = () if name == "step" else tuple(parameter.shape)
                optimizer.state[parameter][name] = torch.tensor(fitting(state, key, shape))
        self.steps = model.num_timesteps = steps
        model.learning_starts = steps + _WARM_UP
        model.set_random_seed((self.seed + steps) % 2**32)
        model.env.seed(world_seed(self.seed, steps))

    def _left(self) -> float:
        return max(0.0, 1 - self.steps / self.settings.steps)


def _arguments(settings: Settings) -> dict[str, Any]:
    if settings.algo == "dqn":
        return {
            "buffer_size": _REPLAY,
            "learning_starts": _WARM_UP,
            "batch_size": settings.batch,
            "train_freq": settings.rollout,
            "gradient_steps": settings.epochs,
            "target_update_interval": 4 * settings.envs * settings.rollout,
        }
    arguments = {"n_steps": settings.rollout, "gae_lambda": settings.gae_lambda}
    if settings.algo == "a2c":
        return arguments | {"use_rms_prop": False}
    return arguments | {
        "batch_size": min(settings.batch, settings.envs * settings.rollout),
        "n_epochs": settings.epochs,
    }
