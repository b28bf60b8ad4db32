"""A vacuum agent that knows how rooms are drawn, and tracks what it cannot sense.

Begin with `agent`. It is told a `prior`. At each step, `filter` updates its belief from the
percepts, and `planner` chooses an action from that belief.
"""

from agents.rational.belief_agent.agent import BeliefAgent
from agents.rational.belief_agent.filter import Belief
from agents.rational.belief_agent.prior import Layout, RoomPrior, Sensors, Weights

__all__ = ["Belief", "BeliefAgent", "Layout", "RoomPrior", "Sensors", "Weights"]
