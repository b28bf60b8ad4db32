"""`VacuumBattery-v0`, a world from rules."""

from itertools import product

from gridcore import Rules

Cell = tuple[int, int]
State = tuple[Cell, int, frozenset[Cell]]  # the robot, its charge, and the dirty cells
MOVES = {"Up": (-1, 0), "Right": (0, 1), "Down": (1, 0), "Left": (0, -1)}
DOCK = (0, 0)


class Battery(Rules[State]):
    """A robot that must go back to its dock before its battery is flat.

    Cleaning a cell pays 10. Each step costs 0.1, and away from the dock a unit of charge.
    The episode ends with the robot docked in a clean room, or with a flat battery, at `flat_cost`.
    The room has `size` × `size` cells, and one charge is just enough for its far corner.
    The robot starts at the dock, or with `any_cell` in a drawn cell.
    """

    actions = (*MOVES, "Suck")

    def __init__(self, size: int = 5, any_cell: bool = False, flat_cost: float = 20) -> None:
        if size < 3:
            raise ValueError("size must be 3 or more")
        far, middle = size - 1, size // 2
        self.size, self.full, self.max_steps = size, 4 * far + 3, 24 * size
        self.spots = [(0, far), (far, 0), (far, far), (middle, middle)]
        self.first_cells = list(product(range(size), range(size))) if any_cell else [DOCK]
        self.flat_cost = flat_cost

    def start(self) -> dict[State, float]:
        starts = [(cell, self.full, frozenset(self.spots)) for cell in self.first_cells]
        return dict.fromkeys(starts, 1 / len(starts))

    def outcomes(self, state: State, action: str) -> list[tuple[float, State | None, float]]:
        robot, charge, dirt = state
        if action == "Suck":  # it fails one time in five
            cleaned = self.after(robot, charge, dirt - {robot}, 10 * (robot in dirt))
            return [(0.8, *cleaned), (0.2, *self.after(robot, charge, dirt, 0))]
        row, column = robot[0] + MOVES[action][0], robot[1] + MOVES[action][1]
        is_inside = 0 <= row < self.size and 0 <= column < self.size
        return [(1.0, *self.after((row, column) if is_inside else robot, charge, dirt, 0))]

    def after(
        self, robot: Cell, charge: int, dirt: frozenset[Cell], gain: float
    ) -> tuple[State | None, float]:
        if robot == DOCK:
            return (robot, self.full, dirt) if dirt else None, -0.1
        if charge == 1:
            return None, gain - self.flat_cost
        return (robot, charge - 1, dirt), gain - 0.1

    def observe(self, state: State) -> dict[str, int | tuple[int, ...]]:
        robot, charge, dirt = state
        return {"position": robot, "charge": charge, "dirt": tuple(s in dirt for s in self.spots)}

    def text(self, state: State) -> str:
        marks = {DOCK: "+"} | dict.fromkeys(state[2], "*") | {state[0]: "A"}
        cells = range(self.size)
        return "\n".join("".join(marks.get((r, c), ".") for c in cells) for r in cells)
