"""`TMaze-v0`, a world from rules. The task is from Bakker (2001)."""

from gridcore import Rules

State = tuple[int, str]  # the agent's place along the corridor, and the turn that pays
START, CORRIDOR, JUNCTION = range(3)


class TMaze(Rules[State]):
    """A cue that must be recalled after a long corridor.

    A sign at the start says whether to turn up or down, `size` steps later.
    The right turn pays 1, and the wrong one costs 1. Every other step costs 0.01.
    """

    actions = ("Up", "Right", "Down", "Left")

    def __init__(self, size: int = 10) -> None:
        if size < 1:
            raise ValueError("size must be 1 or more")
        self.size, self.max_steps = size, 2 * size + 2

    def start(self) -> dict[State, float]:
        return {(0, "Up"): 0.5, (0, "Down"): 0.5}

    def outcomes(self, state: State, action: str) -> list[tuple[float, State | None, float]]:
        place, turn = state
        if place == self.size and action in ("Up", "Down"):
            return [(1.0, None, 1 if action == turn else -1)]
        place += {"Right": 1, "Left": -1}.get(action, 0)
        return [(1.0, (min(max(place, 0), self.size), turn), -0.01)]

    def observe(self, state: State) -> dict[str, int]:
        """The sign reads 1 for up and 2 for down. Away from the start it reads 0."""
        place, turn = state
        if place == 0:
            return {"place": START, "sign": 1 if turn == "Up" else 2}
        return {"place": JUNCTION if place == self.size else CORRIDOR, "sign": 0}

    def text(self, state: State) -> str:
        place, turn = state
        above, below = ("G", "D") if turn == "Up" else ("D", "G")
        corridor = "." * place + "A" + "." * (self.size - place)
        return "\n".join(["#" * self.size + above, corridor, "#" * self.size + below])
