"""A maze MDP: a map, slip probabilities and the rewards, with the planning methods."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import compress

import numpy as np

from gridcore import GridMap, TabularMDP, checks
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.maps.cells import DANGER, FREE, GOAL, START, SYMBOLS, WALL, Position
from gridcore.models.overrides import overridden
from gym_kuimaze import rules
from gym_kuimaze.arguments import CellRewardsLike, StartLike, cell_rewards_of, start_cells
from gym_kuimaze.conversions import ToyTextTable, model_from_methods, toy_text_table
from gym_kuimaze.states import Action, State

TEXTBOOK_MAP = "...G\n.#.D\nS..."
"""The 4×3 world of Russell and Norvig's figure 17.1, as map text."""
TEXTBOOK_SLIP = {"forward": 0.8, "left": 0.1, "right": 0.1, "backward": 0.0}
NO_START = "the map has no start: mark one with S, or pass start=(row, column)"

Outcomes = list[tuple[State | None, float]]
PLANNING_METHODS = (
    "get_states",
    "get_actions",
    "is_terminal",
    "get_reward",
    "get_next_states_and_probs",
)
_ACTIONS = tuple(Action)
_MODEL_METHODS = (*PLANNING_METHODS, "number_of", "_outcomes_of")


@dataclasses.dataclass(frozen=True)
class Rewards:
    """The reward for leaving each kind of cell.

    Attributes:
        goal: for leaving a goal, which ends the episode.
        danger: for leaving a danger, which ends the episode.
        normal: for every other step, even one that bumps into a wall.
    """

    goal: float = 1.0
    danger: float = -1.0
    normal: float = -0.04


class Maze:
    """A maze as an MDP, without an env around it. Any planner takes one.

    The states are the free cells, numbered row by row. A method that needs the cell of a `state`
    raises `InputError` if that is a wall or outside the map.

    Args:
        grid: the map.
        action_probs: the probabilities of moving "forward", "left", "right" and "backward" from the
            intended direction. A missing key is 0. With None, moves are exact.
        rewards: a `Rewards`, or a dict of its arguments.
        cell_rewards: the reward for leaving single cells, by (row, column).
        start: replaces the map's start with a cell, a list of cells to draw from, or "random" for
            all the cells that are not terminal.
        borders: each (cell, direction) in which a move is blocked although no wall is there.

    Attributes:
        grid (GridMap): the map.
        numbers (Array): the state at each `[row, column]`; -1 in a wall.
        positions (Array): each state's (row, column).
        neighbours (Array): the state to which each `[state, direction]` leads.
        roles (Array): each state's cell code.
        terminal (Array): marks the states that are goals or dangers.
        starts (Array): the states from which an episode's first is drawn.
        start (int | None): the first state, if there is exactly one.

    Raises:
        InputError: a probability, a reward or a cell is not valid.
    """

    def __init__(
        self,
        grid: GridMap,
        action_probs: Mapping[str, float] | None = None,
        rewards: Rewards | Mapping[str, float] | None = None,
        *,
        cell_rewards: CellRewardsLike | None = None,
        start: StartLike | None = None,
        borders: Iterable[tuple[Position, int]] = (),
    ) -> None:
        first_cells = None if start is None else start_cells(start, grid)
        self.grid = grid = grid if first_cells is None else _with_starts(grid, first_cells)
        self.cell_rewards = {} if cell_rewards is None else cell_rewards_of(cell_rewards, grid)
        self.exact = action_probs is None
        turns = _by_name("action_probs", action_probs, dict.fromkeys(rules.TURNS, 0.0))
        self.turn_probabilities = checks.distribution(
            "action_probs", turns | {"forward": 1.0} if self.exact else turns
        )
        self._probabilities_as_given = [1.0] if self.exact else [float(p) for p in turns.values()]
        paid = _by_name("rewards", rewards, dataclasses.asdict(Rewards()))
        self.rewards = Rewards(**{k: checks.number(f"rewards: {k}", v) for k, v in paid.items()})
        self.reward_by_role = np.full(len(SYMBOLS), self.rewards.normal)
        self.reward_by_role[[GOAL, DANGER]] = self.rewards.goal, self.rewards.danger
        self.numbers, self.positions, self.neighbours = rules.number_states(grid.cells)
        self.borders = tuple(borders)
        for cell, direction in self.borders:
            state = self.numbers[grid.floor_cell("a border's cell", cell)]
            self.neighbours[state, checks.integer("a border's side", direction, most=3)] = state
        self.roles = grid.cells[grid.cells != WALL]
        self.terminal = (self.roles == GOAL) | (self.roles == DANGER)
        self.start = None if grid.start is None else int(self.numbers[grid.start])
        self.starts: Array = np.array([] if self.start is None else [self.start], np.int32)
        if first_cells is not None and self.start is None:
            self.starts = self.numbers[tuple(first_cells.T)]
        # Students' programs ask the same questions in every sweep, so answers are kept.
        self._numbers: dict[object, int] = {}
        self._outcomes: dict[object, dict[Action, Outcomes]] = {}

    def get_states(self) -> list[State]:
        """The free cells, row by row."""
        return self.states.copy()

    def get_non_terminal_states(self) -> list[State]:
        """The free cells that are neither goals nor dangers, row by row."""
        return self._non_terminal_states.copy()

    def is_terminal(self, state: State) -> bool:
        """Whether `state` is a goal or a danger."""
        return self.terminal.item(self.number_of(state))

    def get_reward(self, state: State) -> float:
        """The reward for leaving `state`."""
        return self._rewards[self.number_of(state)]

    def get_actions(self, state: State) -> list[Action]:
        """The four actions, which every state has."""
        return list(_ACTIONS)

    def get_next_states_and_probs(self, state: State, action: Action) -> Outcomes:
        """The transition model.

        Args:
            state: a free cell.
            action: the intended direction.

        Returns:
            A (next state, probability) pair for each of forward, right, backward and left, with any
                zeros and repeats; or one pair if moves are exact. A terminal leads to None.

        Raises:
            InputError: the state is not a free cell, or there is no such action.
        """
        try:
            return self._outcomes[state][action].copy()
        except (KeyError, TypeError):
            number = self.number_of(state)
        action = _ACTIONS[checks.integer("action", action, most=3)]
        by_action = self._outcomes[self.states[number]] = self._outcomes_of(number)
        return by_action[action].copy()

    def number_of(self, state: object) -> int:
        """The number of the state in a free cell, given as a `State` or a (row, column)."""
        try:
            return self._numbers[state]
        except (KeyError, TypeError):
            position = self.grid.floor_cell("state", state)
        number = self._numbers[position] = self.numbers.item(position)
        return number

    def to_mdp(self) -> TabularMDP:
        """The model that the planning methods describe, whether or not they are overridden."""
        if len(self.roles) == 0:
            raise InputError("the map has no free cell")
        if overridden(self, _MODEL_METHODS):
            return model_from_methods(self, self.grid, self.positions[self.starts])
        rewards = np.repeat(self.state_rewards(), 4).reshape(-1, 4)
        outcomes = rules.outcomes(self.neighbours, self.roles, self.turn_probabilities)
        weights = self.prior() if self.start is None and len(self.starts) else None
        return TabularMDP(*outcomes, rewards, self.start, start_distribution=weights, _copy=False)

    def state_rewards(self) -> Array:
        """The reward for leaving each state."""
        rewards = self.reward_by_role[self.roles]
        for cell, reward in self.cell_rewards.items():
            rewards[self.numbers[cell]] = reward
        return rewards

    def prior(self) -> Array:
        """The probability of starting in each state. Raises `InputError` if there is no start."""
        if len(self.starts) == 0:
            raise InputError(NO_START)
        return np.bincount(self.starts, minlength=len(self.roles)) / len(self.starts)

    @property
    def P(self) -> ToyTextTable:
        """The toy-text table: `P[s][a] = [(probability, next, reward, done), ...]`."""
        if overridden(self, (*_MODEL_METHODS, "to_mdp")):  # their answers may change at any time
            return toy_text_table(self.to_mdp())
        return self._table

    @cached_property
    def _table(self) -> ToyTextTable:
        return toy_text_table(self.to_mdp())

    @cached_property
    def states(self) -> list[State]:
        """The `State` for each state number. Do not change this list; `get_states` gives a copy."""
        return State.from_pairs(zip(*self.positions.T.tolist(), strict=True))

    @cached_property
    def _non_terminal_states(self) -> list[State]:
        return list(compress(self.states, (~self.terminal).tolist()))

    @cached_property
    def _rewards(self) -> list[float]:
        return self.state_rewards().tolist()

    def _outcomes_of(self, number: int) -> dict[Action, Outcomes]:
        around = [self.states[n] for n in self.neighbours[number].tolist()]
        after = [None] * 4 if self.terminal[number] else around
        probabilities = self._probabilities_as_given
        return {
            action: [(after[d], p) for d, p in zip(directions, probabilities, strict=False)]
            for action, directions in zip(_ACTIONS, _directions_after_turns(), strict=True)
        }


def _with_starts(grid: GridMap, cells: Array) -> GridMap:
    """The map with its start moved to the only one of `cells`, or with none if they are several."""
    if len(on_dangers := cells[grid.cells[tuple(cells.T)] == DANGER]):
        raise InputError(f"start {tuple(on_dangers[0].tolist())} is on a danger")
    if (cells == cells[0]).all():
        return grid.marked(tuple(cells[0]))
    return GridMap(np.where(grid.cells == START, np.uint8(FREE), grid.cells))


@cache
def _directions_after_turns() -> list[list[int]]:
    """The direction that each action takes after each turn."""
    # In a state whose neighbours are numbered by direction, a successor is a direction.
    compass = np.arange(4, dtype=np.int32)[None]
    return [[int(rules.successor(compass, 0, a, turn)) for turn in range(4)] for a in range(4)]


def _by_name(name: str, given: object, defaults: dict[str, float]) -> dict[str, float]:
    if isinstance(given, Rewards):
        given = dataclasses.asdict(given)
    if not isinstance(given, Mapping | None):
        raise InputError(f"{name} must be a dict with the keys {', '.join(defaults)}")
    checks.known(f"key of {name}", given or {}, defaults)
    return defaults | dict(given or {})
