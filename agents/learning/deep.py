"""A2C, PPO, recurrent PPO and DQN, through Stable-Baselines3."""

from typing import TypeVar

import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.dqn.policies import DQNPolicy

from agents.learning.egocentric import EgocentricPolicy
from agents.learning.inputs import NetworkInputs
from agents.learning.learner import State, epsilon_greedy
from agents.learning.recurrent import PackedRecurrentPPO
from agents.learning.sb3_learner import Forward, Hidden, Inputs, SB3Learner, action_probabilities
from agents.learning.settings import (
    ActorCriticSettings,
    DQNSettings,
    FeedForwardPPOSettings,
    PPOSettings,
    RecurrentPPOSettings,
)
from gridcore.jit import Array

OwnSettings = TypeVar("OwnSettings", bound=ActorCriticSettings)
OwnPPOSettings = TypeVar("OwnPPOSettings", bound=PPOSettings)
_FUSED_ADAM = {"eps": 1e-5, "fused": True}  # as the library's, but one call updates every weight
_REPLAY = 100_000  # the size of DQN's replay buffer, in steps
_WARM_UP = 2_000  # the random steps that first fill it


class ActorCriticLearner(SB3Learner[OwnSettings]):
    model: OnPolicyAlgorithm

    def algorithm_arguments(self) -> dict[str, object]:
        own = self.settings
        return {"n_steps": own.rollout, "gae_lambda": own.gae_lambda, "vf_coef": own.vf_coef}

    def anneal(self, remaining: float) -> None:
        self.model.ent_coef = self.settings.entropy * remaining

    @classmethod
    def forward(cls, policy: BasePolicy, settings: OwnSettings) -> Forward:
        assert isinstance(policy, ActorCriticPolicy)
        return lambda inputs, _: (
            action_probabilities(policy.get_distribution(inputs), settings.samples),
            None,
        )


class A2CLearner(ActorCriticLearner[ActorCriticSettings]):
    Settings, algorithm, tuned_as = ActorCriticSettings, A2C, ("network", "a2c")

    def algorithm_arguments(self) -> dict[str, object]:
        return super().algorithm_arguments() | {"use_rms_prop": False}


class BasePPOLearner(ActorCriticLearner[OwnPPOSettings]):
    def algorithm_arguments(self) -> dict[str, object]:
        settings = self.settings
        return super().algorithm_arguments() | {
            "batch_size": min(settings.batch, settings.envs * settings.rollout),
            "n_epochs": settings.epochs,
            "clip_range": settings.clip_range,
        }


class PPOLearner(BasePPOLearner[FeedForwardPPOSettings]):
    Settings, algorithm, tuned_as = FeedForwardPPOSettings, PPO, ("network", "ppo")

    @classmethod
    def policy_for(
        cls, settings: FeedForwardPPOSettings, inputs: NetworkInputs
    ) -> tuple[type[BasePolicy], dict[str, object]]:
        if not settings.egocentric:
            return super().policy_for(settings, inputs)
        key, names = inputs.features.key_of("memory"), inputs.action_names
        return EgocentricPolicy, {"key": key, "action_names": names, "width": settings.width}


class RecurrentPPOLearner(BasePPOLearner[RecurrentPPOSettings]):
    Settings, algorithm = RecurrentPPOSettings, PackedRecurrentPPO
    tuned_as = ("network", "recurrent-ppo")
    policy_name, recurrent = "MultiInputLstmPolicy", True

    @classmethod
    def policy_arguments(cls, settings: RecurrentPPOSettings) -> dict[str, object]:
        return super().policy_arguments(settings) | {
            "lstm_hidden_size": settings.width,
            "optimizer_kwargs": _FUSED_ADAM,
            "shared_lstm": settings.shared_lstm,
            "enable_critic_lstm": not settings.shared_lstm,
        }

    @classmethod
    def forward(cls, policy: BasePolicy, settings: RecurrentPPOSettings) -> Forward:
        assert isinstance(policy, RecurrentActorCriticPolicy)
        blank = torch.zeros(1, 1, settings.width)

        def choose(inputs: Inputs, hidden: Hidden) -> tuple[Array, Hidden]:
            before = hidden or (blank, blank)
            choice, after = policy.get_distribution(inputs, before, torch.zeros(1))  # type: ignore[arg-type]
            return action_probabilities(choice, settings.samples), (after[0], after[1])

        return choose


class DQNLearner(SB3Learner[DQNSettings]):
    Settings, algorithm, tuned_as = DQNSettings, DQN, ("network", "dqn")
    model: DQN

    def algorithm_arguments(self) -> dict[str, object]:
        settings = self.settings
        return {
            "buffer_size": _REPLAY,
            "learning_starts": _WARM_UP,
            "batch_size": settings.batch,
            "train_freq": settings.rollout,
            "gradient_steps": settings.epochs,
            "target_update_interval": 4 * settings.envs * settings.rollout,
        }

    def buffered_observations(self) -> int:
        return 2 * _REPLAY  # before and after each step

    def anneal(self, remaining: float) -> None:
        epsilon = max(self.settings.epsilon, 2 * remaining - 1)
        self.model.exploration_schedule = lambda _: epsilon

    def restore(self, state: State, steps: int) -> None:
        super().restore(state, steps)
        self.model.learning_starts = steps + _WARM_UP

    @classmethod
    def forward(cls, policy: BasePolicy, settings: DQNSettings) -> Forward:
        assert isinstance(policy, DQNPolicy)
        epsilon = settings.epsilon if settings.samples else 0.0
        return lambda inputs, _: (epsilon_greedy(policy.q_net(inputs)[0].numpy(), epsilon), None)
