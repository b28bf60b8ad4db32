"""Heuristic search value iteration (Smith and Simmons).

A trial walks down from a first belief. It takes the action with the highest upper bound, and the
percept that adds most to the gap between the bounds. Then it backs up both bounds on its way back.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.planning.point_based.belief_space import Belief, BeliefSpace, Branch
from agents.planning.point_based.controller import ConditionalPlan
from agents.planning.point_based.lower_bound import AlphaVectors, plan_values
from agents.planning.point_based.upper_bound import Sawtooth
from gridcore.jit import Array

GAP_SHARE = 0.7  # a trial tries to leave this share of the gap
CORNER_SHARE = 0.3  # of the backups, for trials from a *corner*: a belief that is sure of the state


class Bounds(NamedTuple):
    """The two bounds for one block, after some number of steps."""

    lower: AlphaVectors
    upper: Sawtooth


class StartBounds(NamedTuple):
    """Bounds on the value, and for each first percept the plan that earns the lower one."""

    lower: float
    upper: float
    plans: dict[int, ConditionalPlan]


class Node:
    """A belief on a trial's path. Its `stage` counts the steps taken, if there is a step limit."""

    def __init__(self, space: BeliefSpace, bounds: Bounds, stage: int, belief: Belief) -> None:
        self._space, self.bounds, self.stage = space, bounds, stage
        self.point = bounds.upper.point(belief)
        self.belief = bounds.upper.beliefs[self.point]
        self._outcomes: dict[int, tuple[float, list[Branch]]] = {}

    def outcomes(self, action: int) -> tuple[float, list[Branch]]:
        """The expected reward of an action, and what may follow it."""
        if action not in self._outcomes:
            space, belief = self._space, self.belief
            self._outcomes[action] = space.reward(belief, action), space.branches(belief, action)
        return self._outcomes[action]


class Search:
    """A search that starts from the bounds `lower` and `upper`, by stage, state and action."""

    def __init__(
        self, space: BeliefSpace, lower: Array, upper: Array, must_stop: Callable[[int], object]
    ) -> None:
        self._space, self._lower, self._upper, self._must_stop = space, lower, upper, must_stop
        self._stride = int(len(lower) > 1)  # without a step limit, all steps share one stage
        self._bounds: dict[tuple[int, int], Bounds] = {}
        self._rng = np.random.default_rng(0)
        self.backups = self._corner_backups = 0
        for root in space.roots:  # as points, they keep their best vectors from being pruned
            self._at(0, root.belief.block).upper.point(root.belief)

    def nbytes(self) -> int:
        """Roughly the memory that the bounds take, Python's objects included."""
        arrays = sum(one.lower.columns.nbytes + one.upper.nbytes for one in self._bounds.values())
        return arrays + 1000 * self.backups

    def bracket(self) -> StartBounds:
        lower, upper, plans = 0.0, 0.0, {}
        for percept, probability, belief in self._space.roots:
            bounds = self._at(0, belief.block)
            value, vector = bounds.lower.best(belief)
            lower += probability * value
            upper += probability * bounds.upper.value(belief)
            plans[percept] = bounds.lower.plans[vector]
        return StartBounds(lower, upper, plans)

    def improve(self, gap: float) -> None:
        """One trial from a first belief, where the bounds are `gap` apart on average."""
        roots = self._space.roots
        # The probabilities fall short of 1 if the episode can be over from the start.
        scale = sum(root.probability * self._space.scale(root.belief) for root in roots)
        allowed = GAP_SHARE * gap / max(scale, 1)
        uppers = [self._at(0, root.belief.block).upper.value(root.belief) for root in roots]
        if (belief := self._widest(0, roots, uppers, allowed)) is None:
            return
        path = self._trial(0, belief, allowed)
        # Every interpolation depends on the corners, and the trials above seldom reach one.
        if path and self._corner_backups < CORNER_SHARE * self.backups:
            node, before = path[self._rng.integers(len(path))], self.backups
            state = self._rng.choice(node.belief.states, 1, p=node.belief.weights)
            self._trial(node.stage, Belief(node.belief.block, state, np.ones(1)), allowed)
            self._corner_backups += self.backups - before

    def _trial(self, stage: int, first: Belief, allowed: float) -> list[Node]:
        """Descend until the gap is small enough to leave `allowed` times the scale at the top."""
        path: list[Node] = []
        belief: Belief | None = first
        while belief is not None and not self._must_stop(self.backups):
            path.append(node := Node(self._space, self._at(stage, belief.block), stage, belief))
            action, uppers = self._back_up_upper(node)
            if self._space.gamma == 0:
                break
            stage, allowed = stage + self._stride, allowed / self._space.contraction(belief)
            belief = self._widest(stage, node.outcomes(action)[1], uppers, allowed)
        for node in reversed(path):
            if self._must_stop(self.backups):
                break
            self._back_up_upper(node)
            self._back_up_lower(node)
        return path

    def _widest(
        self, stage: int, branches: list[Branch], uppers: list[float], allowed: float
    ) -> Belief | None:
        """The belief whose gap, weighted by its probability, is furthest over what is allowed."""
        widest, most = None, 0.0
        for (_, probability, belief), upper in zip(branches, uppers, strict=True):
            lower, _ = self._at(stage, belief.block).lower.best(belief)
            excess = probability * (upper - lower - allowed * self._space.scale(belief))
            if excess > most:
                widest, most = belief, excess
        return widest

    def _back_up_upper(self, node: Node) -> tuple[int, list[float]]:
        """Returns the action with the highest bound, and the bound after each of its percepts."""
        values, stage = node.bounds.upper.action_values(node.point), node.stage + self._stride
        uppers: dict[int, list[float]] = {}
        # Old bounds are still bounds, so only an action that leads needs a new one.
        while (action := int(values.argmax())) not in uppers:
            reward, branches = node.outcomes(action)
            uppers[action], future = [], 0.0
            for _, probability, belief in branches:
                uppers[action].append(upper := self._at(stage, belief.block).upper.value(belief))
                future += probability * upper
            values[action] = min(values[action], reward + self._space.gamma * future)
        node.bounds.upper.update(node.point, values)
        self.backups += 1
        return action, uppers[action]

    def _back_up_lower(self, node: Node) -> None:
        vectors, stage = node.bounds.lower, node.stage + self._stride
        ceilings = node.bounds.upper.action_values(node.point)
        best, choice = vectors.best(node.belief)[0], None
        for action in (-ceilings).argsort(kind="stable").tolist():
            if ceilings[action] <= best:
                break
            reward, branches = node.outcomes(action)
            chosen, future = {}, 0.0
            for percept, probability, belief in branches:
                value, chosen[percept] = self._at(stage, belief.block).lower.best(belief)
                future += probability * value
            if (value := reward + self._space.gamma * future) > best:
                best, choice = value, (action, chosen)
        if choice is not None:
            vectors.add(*self._plan(node, *choice))
            if vectors.needs_pruning():
                vectors.prune(node.bounds.upper.beliefs)

    def _plan(
        self, node: Node, action: int, chosen: dict[int, int]
    ) -> tuple[Array, ConditionalPlan]:
        """The plan that takes `action` and then follows the vector chosen for each percept."""
        later, after = {}, {}
        for percept, block in self._space.exits(node.belief.block, action):
            vectors = self._at(node.stage + self._stride, block).lower
            # Any plan will do after a percept that is impossible at this belief.
            vector = chosen.get(percept, len(vectors.plans) - 1)
            later[percept] = block, vectors.columns[:, vector]
            after[percept] = vectors.plans[vector]
        return plan_values(self._space, node.belief.block, action, later), ConditionalPlan(
            action, after
        )

    def _at(self, stage: int, block: int) -> Bounds:
        if (bounds := self._bounds.get((stage, block))) is None:
            span = self._space.span(block)
            bounds = Bounds(
                AlphaVectors(self._lower[stage, span]), Sawtooth(self._upper[stage, span])
            )
            self._bounds[stage, block] = bounds
        return bounds
