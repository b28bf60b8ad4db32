"""The maze as an MDP whose model the agent can read."""

from collections.abc import Mapping

from gridcore import as_map
from gym_kuimaze import Maze, Rewards
from kuimaze2.map import Map
from kuimaze2.rendering import ValueRendering

__all__ = ["MDP", "MDPProblem", "Rewards"]


class MDP(Maze):
    """Moves are exact unless `action_probs=dict(forward=, left=, right=, backward=)` is given."""

    def __init__(
        self,
        map: Map,
        action_probs: Mapping[str, float] | None = None,
        rewards: Rewards | Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(as_map(map), action_probs, rewards)
        self.map = map


class MDPProblem(MDP, ValueRendering):
    """An `MDP` that can `render`."""

    def __init__(
        self,
        map: Map,
        action_probs: Mapping[str, float] | None = None,
        rewards: Rewards | Mapping[str, float] | None = None,
        graphics: bool = False,
    ) -> None:
        super().__init__(map, action_probs, rewards)
        self.graphics = graphics
