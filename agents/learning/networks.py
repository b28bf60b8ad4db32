"""Stable-Baselines3's policy networks: stored as arrays, and run as agents."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from stable_baselines3.common.distributions import Distribution

from agents.base import AgentError, Observation, RewardedAgent, Space
from agents.learning.inputs import NetworkInputs
from agents.learning.learner import State, stored_array
from agents.learning.policies import epsilon_greedy
from gridcore.jit import Array

Inputs: TypeAlias = dict[str, torch.Tensor]  # the features of one observation, as a batch of one
Hidden: TypeAlias = tuple[torch.Tensor, torch.Tensor] | None  # an LSTM's state, once it has one
Forward: TypeAlias = Callable[[Inputs, Hidden], tuple[Array, Hidden]]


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


class Network:
    """From the features of an observation to the probability of each action.

    A recurrent one keeps `hidden`.
    """

    def __init__(self, forward: Forward) -> None:
        self._forward = forward
        self.hidden: Hidden = None

    @torch.inference_mode()
    def __call__(self, features: Observation) -> Array:
        inputs = {key: torch.tensor(np.asarray(value)[None]) for key, value in features.items()}
        probabilities, self.hidden = self._forward(inputs, self.hidden)
        return probabilities


class RememberingAgent(RewardedAgent):
    """A network that is recurrent, or whose inputs depend on earlier steps.

    Unless it `samples`, it takes the likeliest action, and draws no random number.
    """

    def __init__(
        self,
        observation_space: Space,
        action_names: tuple[str, ...],
        network: Network,
        inputs: NetworkInputs,
        samples: bool,
    ) -> None:
        self._network, self._inputs, self._samples = network, inputs, samples
        super().__init__(observation_space, action_names)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._network.hidden = None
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
        chances = self._network(features)
        action = self.rng.choice(len(chances), p=chances) if self._samples else chances.argmax()
        self._last_action, self._last_reward = int(action), None
        return self._last_action
