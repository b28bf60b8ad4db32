"""The maze as a search problem."""

from collections.abc import Mapping

from gridcore import as_map
from gym_kuimaze import Maze
from gym_kuimaze.search import MazeSearch
from kuimaze2.map import Action, Map, Role, State
from kuimaze2.rendering import SearchRendering


class SearchProblem(MazeSearch, SearchRendering):
    """`costs` are for leaving a cell, by `Role`: by default danger 10, goal 0, and otherwise 1."""

    def __init__(
        self, map: Map, costs: Mapping[Role, float] | None = None, graphics: bool = False
    ) -> None:
        self.map, self.grid, self.graphics = map, as_map(map), graphics
        super().__init__(Maze(self.grid), {Role(r).code: c for r, c in (costs or {}).items()})
        self._visited = set()

    @classmethod
    def from_string(
        cls, text: str, costs: Mapping[Role, float] | None = None, graphics: bool = False
    ) -> "SearchProblem":
        return cls(Map.from_string(text), costs, graphics)

    def get_start(self) -> State:
        self._visited.add(start := super().get_start())
        return start

    def get_transition_result(self, state: State, action: Action) -> tuple[State, float]:
        result = super().get_transition_result(state, action)
        self._visited.add(result[0])
        return result
