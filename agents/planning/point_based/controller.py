"""The policy that earns the lower bound: a finite-state controller, also called a policy graph."""

from collections.abc import Mapping
from dataclasses import dataclass

from agents.base import Observation
from gridcore.errors import InputError
from gridcore.models.pomdp import TabularPOMDP, percept_key


@dataclass(eq=False, slots=True, repr=False)
class ConditionalPlan:
    """A conditional plan: an action, and the plan that follows each percept.

    After a percept that it does not list, the plan begins again. So a blind policy lists none.
    """

    action: int
    after: Mapping[int, "ConditionalPlan"]


class ControllerAgent:
    """Takes the action `actions[node]`, and then moves to the node `successors[node][percept]`.

    Node 0 stands for the time before the first percept. A percept that a node does not list leaves
    it where it is. In a model with `after_action`, the first observation is ignored, so pass None.
    `solve_pomdp` makes this agent.
    """

    def __init__(self, pomdp: TabularPOMDP, first: Mapping[int, ConditionalPlan]) -> None:
        plans = [ConditionalPlan(0, first)]
        numbers = {plans[0]: 0}
        for plan in plans:  # breadth first: the list grows as it is read
            for following in plan.after.values():
                if numbers.setdefault(following, len(plans)) == len(plans):
                    plans.append(following)
        self.actions = [plan.action for plan in plans]
        self.successors = [{o: numbers[to] for o, to in plan.after.items()} for plan in plans]
        self._percepts = {percept_key(percept): o for o, percept in enumerate(pomdp.percepts)}
        self._names = {name: o for o, name in enumerate(pomdp.percept_names or ())}
        self._after_action = pomdp.after_action
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode, in node 0."""
        self.node, self._is_first = 0, True

    def act(self, observation: Observation = None) -> int:
        """The next action, given one of the model's `percepts` or its name.

        Raises:
            InputError: for any other observation.
        """
        percept = 0 if self._is_first and self._after_action else self._number(observation)
        self.node, self._is_first = self.successors[self.node].get(percept, self.node), False
        return self.actions[self.node]

    def _number(self, observation: Observation) -> int:
        try:
            if isinstance(observation, str):
                return self._names[observation]
            return self._percepts[percept_key(observation)]
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{observation!r} is not a percept of the world that the agent planned for"
            ) from None
