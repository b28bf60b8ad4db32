"""Uninformed and informed search (Russell and Norvig, sections 3.4 and 3.5).

All are graph searches: they remember the states that they have reached. All test for the goal when
a node leaves the frontier, so that their counts of expanded nodes can be compared.
"""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from agents.textbook.mdp import State
from agents.textbook.search_problem import Problem, as_search_problem
from gridcore.errors import InputError, LimitError

Heuristic: TypeAlias = Callable[[State], float]

MAX_EXPANDED = 300_000  # by iterative deepening, which repeats its work at each depth


@dataclass(frozen=True)
class SearchResult:
    """What a search found.

    Attributes:
        path: the states from the start to a goal, or None if no goal can be reached.
        cost: the sum of the path's step costs. It is infinite if there is no path.
        expanded: how many nodes were expanded.
    """

    path: list[State] | None
    cost: float
    expanded: int


@dataclass(slots=True, eq=False)
class Node:
    state: State
    parent: "Node | None" = field(default=None, repr=False)
    cost: float = 0.0  # of the path from the start, which the book calls g
    depth: int = 0


def expand(problem: Problem, node: Node) -> Iterator[Node]:
    """The children of a node. Raises `InputError` if a step has a negative cost."""
    for action in problem.get_actions(node.state):
        state, step_cost = problem.get_transition_result(node.state, action)
        if not step_cost >= 0:
            raise InputError(f"a step from {node.state} costs {step_cost}; search needs 0 or more")
        if step_cost < math.inf:
            yield Node(state, node, node.cost + step_cost, node.depth + 1)


def breadth_first(problem: object) -> SearchResult:
    """Expand the shallowest node first. The frontier is a queue.

    Args:
        problem: a `Problem`, a maze env, or a toy-text env with one start and exact moves.

    Returns:
        A path with the fewest steps, whatever they cost.

    Raises:
        InputError: `problem` is none of those, or a step has a negative cost.
        NoExactAnswer: a wrapper or a subclass may have changed the env's rules.
    """
    problem = as_search_problem(problem)
    start = Node(problem.get_start())
    frontier, reached, expanded = deque([start]), {start.state}, 0
    while frontier:
        node = frontier.popleft()
        if problem.is_goal(node.state):
            return _result(node, expanded)
        expanded += 1
        for child in expand(problem, node):
            if child.state not in reached:
                reached.add(child.state)
                frontier.append(child)
    return _result(None, expanded)


def depth_first(problem: object) -> SearchResult:
    """Expand the deepest node first. The frontier is a stack.

    Args:
        problem: a `Problem`, a maze env, or a toy-text env with one start and exact moves.

    Returns:
        Some path, which may be far from the shortest.

    Raises:
        InputError: `problem` is none of those, or a step has a negative cost.
        NoExactAnswer: a wrapper or a subclass may have changed the env's rules.
    """
    problem = as_search_problem(problem)
    frontier = [Node(problem.get_start())]
    explored: set[State] = set()
    while frontier:
        node = frontier.pop()
        if problem.is_goal(node.state):
            return _result(node, len(explored))
        if node.state not in explored:
            explored.add(node.state)
            children = [child for child in expand(problem, node) if child.state not in explored]
            frontier.extend(reversed(children))  # so that the first action is tried first
    return _result(None, len(explored))


def iterative_deepening(problem: object, max_expanded: int = MAX_EXPANDED) -> SearchResult:
    """Search depth-first to the depths 0, 1, 2 and so on.

    Args:
        problem: a `Problem`, a maze env, or a toy-text env with one start and exact moves.
        max_expanded: how many nodes it may expand in all.

    Returns:
        A path with the fewest steps, whatever they cost.

    Raises:
        InputError: `problem` is none of those, or a step has a negative cost.
        NoExactAnswer: a wrapper or a subclass may have changed the env's rules.
        LimitError: it needs to expand more than `max_expanded` nodes.
    """
    problem = as_search_problem(problem)
    limit = expanded = 0
    while True:
        start = Node(problem.get_start())
        frontier, depth = [start], {start.state: 0}
        while frontier:
            node = frontier.pop()
            if problem.is_goal(node.state):
                return _result(node, expanded)
            if node.depth < limit:
                if (expanded := expanded + 1) > max_expanded:
                    raise _too_deep(max_expanded, limit)
                for child in reversed(list(expand(problem, node))):
                    if child.depth < depth.get(child.state, math.inf):
                        depth[child.state] = child.depth
                        frontier.append(child)
        if limit not in depth.values():  # nothing was cut off, so a deeper search finds no more
            return _result(None, expanded)
        limit += 1


def best_first(problem: Problem, f: Callable[[Node], float], reopen: bool = True) -> SearchResult:
    """Always expand the node with the lowest `f`; of equals, the one farthest from the start.

    With `reopen`, a state goes back on the frontier whenever a cheaper path to it is found.
    """
    start = Node(problem.get_start())
    order = itertools.count()  # breaks the last ties, so that nodes need no order
    frontier = [(f(start), 0.0, next(order), start)]
    reached, expanded = {start.state: start}, 0
    while frontier:
        node = heapq.heappop(frontier)[-1]
        if node is not reached[node.state]:
            continue  # a cheaper path was found after this node was added
        if problem.is_goal(node.state):
            return _result(node, expanded)
        expanded += 1
        for child in expand(problem, node):
            if child.state not in reached or (reopen and child.cost < reached[child.state].cost):
                reached[child.state] = child
                heapq.heappush(frontier, (f(child), -child.cost, next(order), child))
    return _result(None, expanded)


def uniform_cost(problem: object) -> SearchResult:
    """Best-first search with f = g, the cost of the path so far.

    Args:
        problem: a `Problem`, a maze env, or a toy-text env with one start and exact moves.

    Returns:
        A cheapest path.

    Raises:
        InputError: `problem` is none of those, or a step has a negative cost.
        NoExactAnswer: a wrapper or a subclass may have changed the env's rules.
    """
    return best_first(as_search_problem(problem), lambda node: node.cost)


def greedy_best_first(problem: object, heuristic: Heuristic | None = None) -> SearchResult:
    """Best-first search with f = h.

    Args:
        problem: a `Problem`, a maze env, or a toy-text env with one start and exact moves.
        heuristic: h(state), an estimate of the cost to a goal. By default the problem's own, or 0.

    Returns:
        Some path, which need not be the cheapest.

    Raises:
        InputError: `problem` is none of those, or a step has a negative cost.
        NoExactAnswer: a wrapper or a subclass may have changed the env's rules.
    """
    problem = as_search_problem(problem)
    h = heuristic or _own_heuristic(problem)
    return best_first(problem, lambda node: h(node.state), reopen=False)


def astar(problem: object, heuristic: Heuristic | None = None) -> SearchResult:
    """Best-first search with f = g + h.

    Args:
        problem: a `Problem`, a maze env, or a toy-text env with one start and exact moves.
        heuristic: h(state), an estimate of the cost to a goal. By default the problem's own, or 0.

    Returns:
        A cheapest path, if the heuristic never overestimates.

    Raises:
        InputError: `problem` is none of those, or a step has a negative cost.
        NoExactAnswer: a wrapper or a subclass may have changed the env's rules.
    """
    problem = as_search_problem(problem)
    h = heuristic or _own_heuristic(problem)
    return best_first(problem, lambda node: node.cost + h(node.state))


def lacks_heuristic(search: object, problem: Problem) -> bool:
    """Whether `search` is an informed search that would fall back on h = 0 in this problem."""
    return search in (astar, greedy_best_first) and getattr(problem, "heuristic", None) is None


def _own_heuristic(problem: Problem) -> Heuristic:
    return getattr(problem, "heuristic", None) or (lambda state: 0)


def _result(goal: Node | None, expanded: int) -> SearchResult:
    if goal is None:
        return SearchResult(None, math.inf, expanded)
    path, node = [goal.state], goal.parent
    while node is not None:
        path.append(node.state)
        node = node.parent
    return SearchResult(path[::-1], goal.cost, expanded)


def _too_deep(max_expanded: int, depth: int) -> LimitError:
    return LimitError(
        f"iterative deepening stopped at depth {depth}, at its limit of {max_expanded:,} expanded "
        "nodes; breadth-first search finds a path of the same length"
    )
