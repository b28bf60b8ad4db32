"""An agent with no map: all that it remembers is a heading and a timer."""

from agents.base import BaseAgent, Observation
from gridcore.maps.cells import DIRECTIONS


class WandererAgent(BaseAgent):
    """Sucks up dirt, turns left or right when it bumps, and rests once it has long found no dirt.

    Attributes:
        patience: after this many moves without dirt, it rests until it senses dirt again.
        swerve: the probability that it turns without a bump.
    """

    needs = ("dirty", "bump", "NoOp", *DIRECTIONS)
    patience, swerve = 16, 0.25

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.heading, self.moves_since_dirt = self.rng.integers(4), 0

    def act(self, observation: Observation) -> int:
        if observation["bump"] or self.rng.random() < self.swerve:
            self.heading = (self.heading + self.rng.choice([-1, 1])) % 4
        if observation["dirty"]:
            self.moves_since_dirt = 0
            return self.actions["Suck"]
        if self.moves_since_dirt >= self.patience:
            return self.actions["NoOp"]
        self.moves_since_dirt += 1
        return self.actions[DIRECTIONS[self.heading]]
