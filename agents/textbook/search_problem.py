"""What a search asks of a problem, and how an env becomes one."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol, TypeAlias, cast, runtime_checkable

import numpy as np

from agents.textbook.mdp import Action, State
from gridcore import TabularMDP
from gridcore.errors import InputError
from gridcore.models.overrides import unwrapped

Transition: TypeAlias = tuple[float, int, float, bool]  # probability, next state, reward, done
Table: TypeAlias = Mapping[int, Mapping[int, Sequence[Transition]]]  # or lists in place of dicts


@runtime_checkable
class Problem(Protocol):
    """The methods of the course's `SearchProblem`. It may also have `heuristic(state)`."""

    def get_start(self) -> State:
        """The state in which the search begins."""

    def is_goal(self, state: State, /) -> bool:
        """Whether the search may end in `state`."""

    def get_actions(self, state: State, /) -> Iterable[Action]:
        """The actions that can be taken in `state`."""

    def get_transition_result(self, state: State, action: Action, /) -> tuple[State, float]:
        """The next state, and the cost of the step."""


def as_search_problem(given: object) -> Problem:
    """A `Problem` as it is, a maze env as its map with exact moves, or a `ToyTextSearch`.

    Raises `NoExactAnswer` for an env whose wrappers or subclass may have changed its rules, and
    `InputError` for anything else.
    """
    core = unwrapped(given)
    problem: object = core.search_problem() if hasattr(core, "search_problem") else core
    if isinstance(problem, Problem):
        return problem
    if hasattr(core, "P") and hasattr(core, "initial_state_distrib"):
        starts = np.flatnonzero(core.initial_state_distrib).tolist()
        return cast(Problem, ToyTextSearch(core.P, starts, grid_shape(core, len(core.P))))
    raise InputError(
        f"{type(problem).__name__} is no search problem: it needs get_start, is_goal, "
        "get_actions and get_transition_result"
    )


class ToyTextSearch:
    """A toy-text table with one start and exact moves, such as that of CliffWalking.

    A step with a negative reward costs that much, and any other step costs 1. An ending that is
    not one of the `goal_states` is a dead end. If the states are the cells of a grid with that
    `shape`, row by row, `heuristic` is a Manhattan distance, and otherwise it is None.
    """

    def __init__(
        self, table: Table, starts: Sequence[int], shape: tuple[int, int] | None = None
    ) -> None:
        TabularMDP.of(table)  # which refuses a table that is not well formed
        if len(starts) != 1:
            raise InputError(f"a search needs one start, and this env has {len(starts)}")
        self._start, self._goals = starts[0], goal_states(table)
        self._ends = end_states(table)
        self._moves: dict[int, dict[int, tuple[int, float]]] = {}
        for state, action, (_, after, reward, _) in outcomes_in(table):
            move = int(after), -reward if reward < 0 else 1
            if self._moves.setdefault(state, {}).setdefault(action, move) != move:
                raise InputError(
                    f"a search needs exact moves, and action {action} in state {state} has several "
                    "outcomes; use a planner, or the env's is_slippery=False"
                )
        self._width = shape[1] if shape else 1
        self.heuristic = self._manhattan if shape else None

    def _manhattan(self, state: int) -> float:
        """It never overestimates, even where a move jumps, as from the cliff back to the start."""
        nearest = min((self._distance(state, goal) for goal in self._goals), default=0)
        return nearest * self._least_cost_per_cell

    @functools.cached_property
    def _least_cost_per_cell(self) -> float:
        moves = ((s, *move) for s, by_action in self._moves.items() for move in by_action.values())
        return min((cost / self._distance(s, to) for s, to, cost in moves if to != s), default=0)

    def _distance(self, one: int, other: int) -> int:
        width = self._width
        return abs(one // width - other // width) + abs(one % width - other % width)

    def get_start(self) -> int:
        return self._start

    def is_goal(self, state: int) -> bool:
        return state in self._goals

    def get_actions(self, state: int) -> list[int]:
        return [] if state in self._ends else list(self._moves.get(state, ()))

    def get_transition_result(self, state: int, action: int) -> tuple[int, float]:
        return self._moves[state][action]


def grid_shape(env: object, n_states: int) -> tuple[int, int] | None:
    """That of `desc`, as in FrozenLake, or `shape`, as in CliffWalking, if each cell is a state."""
    shape = np.shape(getattr(env, "desc", ()))
    shape = shape if len(shape) == 2 else tuple(np.ravel(getattr(env, "shape", ())).tolist())
    return (shape[0], shape[1]) if len(shape) == 2 and shape[0] * shape[1] == n_states else None


def outcomes_in(table: Table) -> Iterator[tuple[int, int, Transition]]:
    """Each state and action of a toy-text table, with each of its possible outcomes."""
    for state in range(len(table)):
        row = table[state]
        for action in row if isinstance(row, Mapping) else range(len(row)):
            yield from ((state, action, outcome) for outcome in row[action] or () if outcome[0])


def end_states(table: Table) -> set[int]:
    """The states that a step from another state ends the episode in."""
    return {int(after) for s, _, (_, after, _, done) in outcomes_in(table) if done and after != s}


def goal_states(table: Table) -> set[int]:
    """The end states that pay as well as any ordinary step, or better if such a step is free."""
    steps = [outcome for state, _, outcome in outcomes_in(table) if outcome[1] != state]
    ordinary = max((reward for _, _, reward, done in steps if not done), default=0)
    return {
        int(after)
        for _, after, reward, done in steps
        if done and (reward > ordinary or reward == ordinary != 0)
    }
