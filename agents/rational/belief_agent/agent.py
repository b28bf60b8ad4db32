"""A utility-based agent with a belief state (Russell and Norvig, figure 2.14)."""

from agents.base import Observation
from agents.rational.belief_agent.filter import Belief
from agents.rational.belief_agent.hypotheses import evidence_of
from agents.rational.belief_agent.planner import RoomPlanner
from agents.rational.belief_agent.prior import RoomPrior
from gridcore.jit import Array


class BeliefAgent:
    """Tracks the walls, the dirt and its own position, and cleans for as long as that pays.

    It is told the `prior`, and learns about the room that it is in from its percepts alone. It
    makes no random choices: the same percepts give the same actions. `peas.make_agent("belief",
    env)` makes one with the prior of a vacuum world.

    Args:
        prior: how rooms are drawn, and the rules that hold in them.
    """

    def __init__(self, prior: RoomPrior) -> None:
        self.prior = prior
        self.belief = Belief(prior)
        self.planner = RoomPlanner(prior)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self.belief.reset()
        self.planner.reset()
        self.action: int | None = None
        self.steps = 0

    def act(self, observation: Observation) -> int:
        if self.planner.finished:
            return self.planner.utility.idle
        self.belief.update(self.action, evidence_of(observation, self.prior.sensors))
        floor, dirt = self.belief.around_robot()
        self.action = self.planner.choose(floor, dirt, max(self.prior.step_limit - self.steps, 1))
        self.steps += 1
        return self.action

    def marginals(self) -> tuple[Array, Array, Array]:
        """For each cell of the room, the probabilities of a wall, of dirt and of the robot."""
        return self.belief.marginals()
