"""`MazeKeys-v0`, a world from rules."""

from gridcore import Rules

Cell = tuple[int, int]
State = tuple[Cell, int]  # the agent, and how many keys it has found
MOVES = {"Up": (-1, 0), "Right": (0, 1), "Down": (1, 0), "Left": (0, -1)}


class Keys(Rules[State]):
    """Rooms with keys and locked doors, and a reward only at the very end.

    Rooms of `size` × `size` cells lie in a row. Each but the last has the key to its door.
    Keys and doors are in opposite corners. One move in ten fails, and only the goal pays, 1.
    With `any_room`, the agent starts in a drawn room, and holds the keys of the rooms before it.
    """

    actions = tuple(MOVES)

    def __init__(self, size: int = 4, doors: int = 2, any_room: bool = False) -> None:
        if size < 2 or doors < 0:
            raise ValueError("size must be 2 or more, and doors 0 or more")
        self.size, self.width = size, (size + 1) * (doors + 1) - 1
        self.keys = [(size - 1, (size + 1) * room) for room in range(doors)]
        self.doors = [(0, (size + 1) * room + size) for room in range(doors)]
        self.goal, self.max_steps = (size - 1, self.width - 1), 6 * size * (doors + 1)
        self.first_rooms = range(doors + 1 if any_room else 1)

    def start(self) -> dict[State, float]:
        rooms = self.first_rooms
        return {((0, (self.size + 1) * room), room): 1 / len(rooms) for room in rooms}

    def is_open(self, cell: Cell, found: int) -> bool:
        row, column = cell
        if column % (self.size + 1) == self.size:  # the wall between two rooms
            return cell in self.doors[:found]
        return 0 <= row < self.size and 0 <= column < self.width

    def outcomes(self, state: State, action: str) -> list[tuple[float, State | None, float]]:
        (row, column), found = state
        cell = row + MOVES[action][0], column + MOVES[action][1]
        if not self.is_open(cell, found):
            return [(1.0, state, 0)]
        if cell == self.goal:
            return [(0.9, None, 1), (0.1, state, 0)]
        return [(0.9, (cell, found + (cell in self.keys[found:])), 0), (0.1, state, 0)]

    def observe(self, state: State) -> dict[str, int | Cell]:
        return {"position": state[0], "keys": state[1]}

    def text(self, state: State) -> str:
        agent, found = state
        marks = dict.fromkeys(self.keys[found:], "k") | dict.fromkeys(self.doors[found:], "D")
        marks |= {self.goal: "G", agent: "A"}
        rows = [[(row, column) for column in range(self.width)] for row in range(self.size)]
        return "\n".join(
            "".join(marks.get(cell, "." if self.is_open(cell, found) else "#") for cell in row)
            for row in rows
        )
