"""The policy of PPO with memory: one small network judges each of the four moves."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from agents.learning import summary
from gridcore.maps.cells import DIRECTIONS

_FIRST_NOOP_LOGIT = -4.0
_MASKED = -1e4  # a logit whose probability is exactly 0, and which keeps the entropy finite


class EgocentricNetwork(nn.Module):
    """It reads the map's summary once for each direction, turned so that the direction is ahead.

    Each reading gives that move's logit, so what is learned of one move holds for all four. Their
    mean gives the other actions' logits and the value. The other inputs cannot be turned, and have
    weights of their own for each direction.
    """

    def __init__(
        self, n_inputs: int, summaries: range, action_names: tuple[str, ...], width: int
    ) -> None:
        """`summaries` holds the index among the inputs at which each frame's summary begins."""
        super().__init__()
        self._masks = slice(summaries[-1] + summary.SIZE, summaries[-1] + summaries.step)
        turned = np.concatenate([first + summary.quarter_turns() for first in summaries], axis=1)
        others = np.setdiff1d(np.arange(n_inputs), turned)
        self._turned, self._others = torch.tensor(turned.ravel()), torch.tensor(others)
        rest = [name for name in action_names if name not in DIRECTIONS]
        self._actions = torch.tensor([[*DIRECTIONS, *rest].index(name) for name in action_names])
        self.of_summary = nn.Linear(turned.shape[1], width, bias=False)
        self.of_others = nn.Linear(len(others), len(DIRECTIONS) * width)
        self.hidden = nn.Linear(width, width)
        self.move, self.rest, self.value = (
            nn.Linear(width, 1),
            nn.Linear(width, len(rest)),
            nn.Linear(width, 1),
        )
        # Small gains make the first policy nearly uniform, and nearly the same in each direction.
        for layer, gain in (
            (self.of_summary, 1),
            (self.of_others, 0.1),
            (self.hidden, 2**0.5),
            (self.move, 0.01),
            (self.rest, 0.01),
            (self.value, 1),
        ):
            nn.init.orthogonal_(layer.weight, gain)
        if "NoOp" in rest:  # clumsy moves cost more than they find, so it would learn to idle
            self.rest.bias.data[rest.index("NoOp")] = _FIRST_NOOP_LOGIT

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's logit, and the value."""
        shape = len(inputs), len(DIRECTIONS), -1
        turned = inputs.gather(1, self._turned.expand(len(inputs), -1)).view(shape)
        first = self.of_summary(turned) + self.of_others(inputs[:, self._others]).view(shape)
        facing = self.hidden(first.relu_()).relu()
        mean = facing.mean(1)
        logits = torch.cat([self.move(facing)[..., 0], self.rest(mean)], 1)[:, self._actions]
        return logits + _MASKED * inputs[:, self._masks], self.value(mean)

    def forward_actor(self, inputs: Tensor) -> Tensor:
        return self.forward(inputs)[0]

    def forward_critic(self, inputs: Tensor) -> Tensor:
        return self.forward(inputs)[1]


class EgocentricPolicy(MultiInputActorCriticPolicy):
    """An `EgocentricNetwork` as a policy of Stable-Baselines3. `key` names the summary's input."""

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        key: str,
        action_names: tuple[str, ...],
        width: int,
        use_sde: bool = False,
    ) -> None:
        keys, sizes = list(observation_space), list(map(spaces.flatdim, observation_space.values()))
        first = sum(sizes[: keys.index(key)])
        summaries = range(first, first + sizes[keys.index(key)], summary.SIZE + len(action_names))
        self._shape = sum(sizes), summaries, action_names, width
        super().__init__(observation_space, action_space, lr_schedule, use_sde=use_sde)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = EgocentricNetwork(*self._shape)  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)
