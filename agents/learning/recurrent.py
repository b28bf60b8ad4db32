"""sb3-contrib's recurrent PPO, with the same updates at a fraction of the cost.

The library pads the sequences of a minibatch one by one, and then steps its LSTM through them in
a Python loop, in case an episode begins inside one. None does, since sequences are cut wherever an
episode begins. So here a minibatch is packed without padding, and the LSTM is called once.
"""

from collections.abc import Generator
from typing import ClassVar

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.buffers import RecurrentDictRolloutBuffer
from sb3_contrib.common.recurrent.policies import RecurrentMultiInputActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RecurrentDictRolloutBufferSamples, RNNStates
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

from gridcore.jit import Array

# Torch's LSTM is about twice as fast on a padded step as on a packed one.
_MOST_PADDED = 2


def packing_order(begins: Array) -> tuple[Array, Array]:
    """The order in which torch packs steps: the first of each sequence, then the second, and so on.

    `begins` marks the steps that begin a sequence. Longer sequences come first. Returns the order,
    and for each time the number of sequences that last so long.
    """
    firsts = np.flatnonzero(begins)
    lengths = np.diff(firsts, append=len(begins))
    times = np.arange(len(begins)) - np.repeat(firsts, lengths)
    return np.lexsort((-np.repeat(lengths, lengths), times)), np.bincount(times)


class PackedBuffer(RecurrentDictRolloutBuffer):
    """Its minibatches are in packing order, and their `episode_starts` is a `PackedSequence`."""

    def get(  # type: ignore[override]
        self, batch_size: int | None = None
    ) -> Generator[RecurrentDictRolloutBufferSamples, None, None]:
        """A last minibatch of one step is skipped: its advantage cannot be normalised."""
        return (batch for batch in super().get(batch_size) if len(batch.advantages) > 1)

    def _get_samples(  # type: ignore[override]
        self, batch_inds: Array, env_change: Array, env: VecNormalize | None = None
    ) -> RecurrentDictRolloutBufferSamples:
        begins = np.logical_or(self.episode_starts[batch_inds], env_change[batch_inds]).ravel()
        begins[0] = True
        order, counts = packing_order(begins)
        steps = batch_inds[order]

        def column(values: Array) -> Tensor:
            return self.to_torch(values[steps].ravel())

        def at_first_steps(states: Array) -> Tensor:
            return self.to_torch(states[steps[: counts[0]]].swapaxes(0, 1)).contiguous()

        return RecurrentDictRolloutBufferSamples(
            observations={k: self.to_torch(v[steps]) for k, v in self.observations.items()},
            actions=column(self.actions),
            old_values=column(self.values),
            old_log_prob=column(self.log_probs),
            advantages=column(self.advantages),
            returns=column(self.returns),
            lstm_states=RNNStates(
                (at_first_steps(self.hidden_states_pi), at_first_steps(self.cell_states_pi)),
                (at_first_steps(self.hidden_states_vf), at_first_steps(self.cell_states_vf)),
            ),
            episode_starts=PackedSequence(column(self.episode_starts), torch.tensor(counts)),  # type: ignore[arg-type]
            mask=torch.ones(len(steps)),
        )


class PackedLstmPolicy(RecurrentMultiInputActorCriticPolicy):
    """It reads the minibatches of a `PackedBuffer`, or one step of each env."""

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        extractor = super().make_features_extractor()
        # A MultiDiscrete part makes this a numpy integer, which torch's LSTM refuses.
        extractor._features_dim = int(extractor.features_dim)
        return extractor

    @staticmethod
    def _process_sequence(
        features: Tensor,
        lstm_states: tuple[Tensor, Tensor],
        episode_starts: Tensor | PackedSequence,
        lstm: torch.nn.LSTM,
    ) -> tuple[Tensor, Tensor]:
        hidden, cell = lstm_states
        kept = 1 - episode_starts.data[: hidden.shape[1], None]
        before = kept * hidden, kept * cell
        if not isinstance(episode_starts, PackedSequence):
            outputs, after = lstm(features[None], before)
            return outputs[0], after
        counts = episode_starts.batch_sizes
        is_step = torch.arange(hidden.shape[1]) < counts[:, None]  # by time and sequence
        if is_step.numel() > _MOST_PADDED * len(features):
            outputs, after = lstm(PackedSequence(features, counts), before)
            return outputs.data, after
        places = is_step.flatten().nonzero()[:, 0]
        padded = features.new_zeros(is_step.numel(), lstm.input_size).index_copy(
            0, places, features
        )
        outputs, after = lstm(padded.view(*is_step.shape, -1), before)
        return outputs.flatten(0, 1).index_select(0, places), after

    def evaluate_actions(  # type: ignore[override]
        self, obs: Tensor, actions: Tensor, lstm_states: RNNStates, episode_starts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As the library's, except that the critic's loss trains a shared LSTM too."""
        if not self.shared_lstm:
            return super().evaluate_actions(obs, actions, lstm_states, episode_starts)
        features, (hidden, cell) = self.extract_features(obs), lstm_states.pi
        assert isinstance(features, Tensor)
        outputs, _ = self._process_sequence(
            features, (hidden, cell), episode_starts, self.lstm_actor
        )
        for_actor, for_critic = self.mlp_extractor(outputs)
        choice = self._get_action_dist_from_latent(for_actor)
        entropy = choice.entropy()
        assert entropy is not None
        return self.value_net(for_critic), choice.log_prob(actions), entropy


class PackedRecurrentPPO(RecurrentPPO):
    """`RecurrentPPO` for `Dict` observations and `Discrete` actions."""

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MultiInputLstmPolicy": PackedLstmPolicy
    }

    def _setup_model(self) -> None:
        super()._setup_model()
        assert isinstance(self.rollout_buffer, RecurrentDictRolloutBuffer)
        self.rollout_buffer = PackedBuffer(
            self.n_steps,
            self.observation_space,
            self.action_space,
            self.rollout_buffer.hidden_state_shape,
            self.device,
            gae_lambda=self.gae_lambda,
            gamma=self.gamma,
            n_envs=self.n_envs,
        )
