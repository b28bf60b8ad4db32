"""What the learners that run an algorithm of Stable-Baselines3 have in common.

Their policy networks are stored as arrays, and run as agents.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from agents.base import AgentError, BaseAgent, Observation, RewardedAgent, Space
from agents.learning.inputs import NetworkInputs
from agents.learning.learner import (
    PolicyAgent,
    State,
    TrainingTask,
    epsilon_greedy,
    remember,
    stored_array,
)
from agents.learning.observations import warn_of_parts_left_out
from agents.learning.scaling import measured_scales, stored_scales
from agents.learning.settings import NetworkSettings
from agents.learning.vec_env import SB3VecEnv
from gridcore import checks
from gridcore.jit import Array
from gridcore.wrappers import Env

Inputs: TypeAlias = dict[str, torch.Tensor]  # the features of one observation, as a batch of one
Hidden: TypeAlias = tuple[torch.Tensor, torch.Tensor] | None  # an LSTM's state, once it has one
Forward: TypeAlias = Callable[[Inputs, Hidden], tuple[Array, Hidden]]
OwnSettings = TypeVar("OwnSettings", bound=NetworkSettings)
_LONGEST_STAGGER = 1000


def weights_of(network: torch.nn.Module) -> dict[str, Array]:
    return {f"policy/{name}": value.numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: torch.nn.Module, state: State) -> None:
    network.load_state_dict(
        {
            name: torch.tensor(stored_array(state, f"policy/{name}", tuple(value.shape)))
            for name, value in network.state_dict().items()
        }
    )


def action_probabilities(choice: Distribution, samples: bool) -> Array:
    assert isinstance(choice.distribution, torch.distributions.Categorical)
    probabilities = choice.distribution.probs[0].numpy().astype(float)
    return probabilities / probabilities.sum() if samples else epsilon_greedy(probabilities, 0.0)


@torch.inference_mode()
def ask_network(forward: Forward, features: Observation, hidden: Hidden) -> tuple[Array, Hidden]:
    """The probability of each action after one observation's features, and any LSTM's new state."""
    inputs = {key: torch.tensor(np.asarray(value)[None]) for key, value in features.items()}
    return forward(inputs, hidden)


class RememberingAgent(RewardedAgent):
    """A network that is recurrent, or whose inputs depend on earlier steps.

    Unless it `samples`, it takes the likeliest action, and draws no random number.
    """

    def __init__(
        self,
        observation_space: Space,
        action_names: tuple[str, ...],
        forward: Forward,
        inputs: NetworkInputs,
        samples: bool,
    ) -> None:
        self._forward, self._inputs, self._samples = forward, inputs, samples
        self._answers: dict[bytes, Array] = {}
        super().__init__(observation_space, action_names)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._hidden: Hidden = None
        self._last_action: int | None = None
        self._last_reward: float | None = None

    def observe_reward(self, reward: float) -> None:
        self._last_reward = reward

    def act(self, observation: Observation) -> int:
        if self._last_action is None:
            features = self._inputs.first(observation)
        elif self._last_reward is None and self._inputs.need_rewards:
            raise AgentError(
                "it was trained with feedback: call its observe_reward(reward) after each step"
            )
        else:
            features = self._inputs.next(self._last_action, self._last_reward or 0.0, observation)
        chances = self._ask(features)
        action = self.rng.choice(len(chances), p=chances) if self._samples else chances.argmax()
        self._last_action, self._last_reward = int(action), None
        return self._last_action

    def _ask(self, features: Observation) -> Array:
        """The network's answers are cached, unless it has a state."""
        key = b"".join(np.asarray(value).tobytes() for value in features.values())
        if key in self._answers:
            return self._answers[key]
        chances, self._hidden = ask_network(self._forward, features, self._hidden)
        if self._hidden is None:
            remember(self._answers, key, chances)
        return chances


class _TrainingEnvs(SB3VecEnv):
    """The envs as the learner meets them. The scores in `episode` stay the true ones."""

    def __init__(self, envs: VectorEnv, reward_scale: float, stagger_steps: int) -> None:
        super().__init__(envs)
        self._reward_scale, self._stagger_steps = reward_scale, stagger_steps

    def reset(self) -> VecEnvObs:
        """Stagger the episodes by a random walk, or each rollout would hold one phase of them."""
        observations, rng, span = super().reset(), np.random.default_rng(0), self._stagger_steps
        n_actions = spaces.flatdim(self.action_space)
        for step in range(span):
            observations, *_ = self.step(rng.integers(n_actions, size=self.num_envs))
            if (due := np.arange(self.num_envs) * span // self.num_envs == step).any():
                observations = self.restart(due)
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = super().step_wait()
        return observations, rewards * self._reward_scale, ended, infos


class SB3Learner(ABC, Generic[OwnSettings]):
    """A subclass names the algorithm, and says how the settings reach it."""

    Settings: ClassVar[type]
    tuned_as: ClassVar[tuple[str, ...]] = ("network",)
    algorithm: ClassVar[type[BaseAlgorithm]]
    policy_name: ClassVar[str] = "MultiInputPolicy"
    recurrent: ClassVar[bool] = False

    @abstractmethod
    def algorithm_arguments(self) -> dict[str, object]:
        """The arguments that only this algorithm's constructor takes."""

    @abstractmethod
    def anneal(self, remaining: float) -> None:
        """Set how much the model explores, when this fraction of training remains."""

    @classmethod
    @abstractmethod
    def forward(cls, policy: BasePolicy, settings: OwnSettings) -> Forward:
        """The function by which the trained `policy` chooses."""

    @classmethod
    def policy_arguments(cls, settings: OwnSettings) -> dict[str, object]:
        return {"net_arch": [settings.width] * 2, "activation_fn": torch.nn.ReLU}

    @classmethod
    def policy_for(
        cls, settings: OwnSettings, inputs: NetworkInputs
    ) -> tuple[type[BasePolicy], dict[str, object]]:
        """The policy's class, and its arguments."""
        return cls.algorithm.policy_aliases[cls.policy_name], cls.policy_arguments(settings)

    def buffered_observations(self) -> int:
        return self.settings.envs * self.settings.rollout

    def __init__(self, task: TrainingTask, settings: OwnSettings, seed: int) -> None:
        torch.set_num_threads(1)  # networks this small gain little, and results would vary
        self.task, self.settings, self.seed, self.steps = task, settings, seed, 0
        inputs = NetworkInputs(task.env, settings)
        stored = sum(
            np.prod(part.shape or ()) * np.dtype(part.dtype).itemsize
            for part in inputs.space.values()
        )
        weights = spaces.flatdim(inputs.space) * settings.width
        checks.fits_memory(
            "the learner", int(2 * stored * self.buffered_observations() + 64 * weights)
        )
        warn_of_parts_left_out(task.env.observation_space)
        self._features = inputs.features
        self._features.scales = measured_scales(task, seed)
        envs = inputs.of_envs(task.make_vec(settings.envs))
        stagger_steps = min(task.step_limit, _LONGEST_STAGGER) if settings.stagger else 0
        self.envs = _TrainingEnvs(envs, settings.reward_scale, stagger_steps)
        policy_class, policy_arguments = self.policy_for(settings, inputs)
        self.model = self.algorithm(
            policy_class,
            self.envs,
            learning_rate=lambda _: settings.learning_rate * self._remaining(),
            policy_kwargs=policy_arguments,
            seed=seed % 2**32,
            device="cpu",
            **{"gamma": settings.gamma} | self.algorithm_arguments(),  # type: ignore[arg-type]
        )
        self.model.set_logger(Logger(None, []))
        self.envs.seed(task.training_seed(seed, 0))

    def learn(self) -> list[float]:
        model = self.model
        self.anneal(self._remaining())
        model.ep_info_buffer, model.ep_success_buffer = deque(), deque()
        model.learn(self.settings.envs * self.settings.rollout, reset_num_timesteps=False)
        self.steps = model.num_timesteps
        return [episode["r"] for episode in model.ep_info_buffer]

    @property
    def losses(self) -> dict[str, float]:
        """What the library has recorded of the last update, under its own names."""
        log = self.model.logger
        return {name: x for name, x in log.name_to_value.items() if name.startswith("train/")}

    def state(self) -> State:
        """The weights, the optimiser's moments and the scales. A replay buffer must fill again."""
        moments = {
            f"optimizer/{index}/{name}": value.numpy().copy()
            for index, entry in self.model.policy.optimizer.state_dict()["state"].items()
            for name, value in entry.items()
        }
        return weights_of(self.model.policy) | moments | dict(self._features.scales)

    def restore(self, state: State, steps: int) -> None:
        model, optimizer = self.model, self.model.policy.optimizer
        load_weights(model.policy, state)
        self._features.scales = stored_scales(state, self.task.env.observation_space)
        for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
            if any(key.startswith(f"optimizer/{index}/") for key in state):
                for name in ("step", "exp_avg", "exp_avg_sq"):  # as Adam names them
                    shape = () if name == "step" else tuple(parameter.shape)
                    moment = stored_array(state, f"optimizer/{index}/{name}", shape)
                    optimizer.state[parameter][name] = torch.tensor(moment)
        self.steps = model.num_timesteps = steps
        model.set_random_seed((self.seed + steps) % 2**32)
        self.envs.seed(self.task.training_seed(self.seed, steps))

    @classmethod
    def agent(cls, env: Env, settings: OwnSettings, state: State) -> BaseAgent:
        inputs = NetworkInputs(env, settings)
        inputs.features.scales = stored_scales(state, env.observation_space)
        actions = spaces.Discrete(spaces.flatdim(env.action_space))
        policy_class, arguments = cls.policy_for(settings, inputs)
        policy = policy_class(inputs.space, actions, lambda _: 0.0, **arguments)  # type: ignore[arg-type]
        load_weights(policy, state)
        forward = cls.forward(policy.eval(), settings)
        if inputs.have_memory or cls.recurrent:
            return RememberingAgent.for_env(
                env, forward=forward, inputs=inputs, samples=settings.samples
            )
        return PolicyAgent.for_env(
            env, policy=lambda seen: ask_network(forward, inputs.first(seen), None)[0]
        )

    def _remaining(self) -> float:
        return max(0.0, 1 - self.steps / self.settings.steps)
