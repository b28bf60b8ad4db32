"""Stable-Baselines3's policy networks: built from settings, stored as arrays, run as agents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO

from agents.base import BaseAgent, Observation
from agents.learning.learner import PolicyAgent, epsilon_greedy, fitting
from agents.learning.memory import Recall, with_memory
from agents.learning.settings import Settings
from gridcore.jit import Array

MODELS: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "dqn": DQN, "recurrent-ppo": RecurrentPPO}


def policy_class(settings: Settings) -> Any:
    name = "MultiInputLstmPolicy" if settings.algo == "recurrent-ppo" else "MultiInputPolicy"
    return MODELS[settings.algo].policy_aliases[name]


def policy_arguments(settings: Settings) -> dict[str, Any]:
    arguments = {"net_arch": [settings.width] * 2, "activation_fn": torch.nn.ReLU}
    if settings.algo == "recurrent-ppo":
        arguments["lstm_hidden_size"] = settings.width
    return arguments


def weights_of(policy: Any) -> dict[str, Array]:
    return {f"policy/{name}": value.numpy().copy() for name, value in policy.state_dict().items()}


def load_weights(policy: Any, state: Mapping[str, Array]) -> None:
    policy.load_state_dict(
        {
            name: torch.tensor(fitting(state, f"policy/{name}", tuple(value.shape)))
            for name, value in policy.state_dict().items()
        }
    )


class Network:
    """From an observation to the chance of each action. A recurrent one keeps `hidden`."""

    def __init__(self, policy: Any, settings: Settings) -> None:
        self.policy, self.settings = policy, settings
        self.forget()

    def forget(self) -> None:
        self.hidden = (torch.zeros(1, 1, self.settings.width),) * 2

    @torch.inference_mode()
    def __call__(self, observation: Observation) -> Array:
        policy, settings = self.policy, self.settings
        seen = {name: torch.tensor(np.asarray(value)[None]) for name, value in observation.items()}
        if settings.algo == "dqn":
            epsilon = 0.0 if settings.greedy else settings.epsilon
            return epsilon_greedy(policy.q_net(seen)[0].numpy(), epsilon)
        if settings.algo == "recurrent-ppo":
            choice, self.hidden = policy.get_distribution(seen, self.hidden, torch.zeros(1))
        else:
            choice = policy.get_distribution(seen)
        chances = choice.distribution.probs[0].numpy().astype(float)
        return epsilon_greedy(chances, 0.0) if settings.greedy else chances / chances.sum()


class RememberingAgent(BaseAgent):
    """A network that is recurrent, or reads the memory, or both."""

    def __init__(self, *senses: Any, network: Network) -> None:
        self._network = network
        self._recall = Recall(*senses) if network.settings.memory else None
        super().__init__(*senses)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._network.forget()
        self._last_action: int | None = None

    def act(self, observation: Observation) -> int:
        if self._recall is not None:
            observation = self._recall(self._last_action, observation)
        self._last_action = int(self.rng.choice(len(self.actions), p=self._network(observation)))
        return self._last_action


def network_agent(env: Any, settings: Settings, state: Mapping[str, Array]) -> BaseAgent:
    space = with_memory(env.observation_space) if settings.memory else env.observation_space
    policy = policy_class(settings)(
        space, env.action_space, lambda _: 0.0, **policy_arguments(settings)
    )
    load_weights(policy, state)
    network = Network(policy.eval(), settings)
    if settings.memory or settings.algo == "recurrent-ppo":
        return RememberingAgent.for_env(env, network=network)
    return PolicyAgent.for_env(env, policy=network)
