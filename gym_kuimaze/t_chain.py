"""`TMazeChain-v0`, a world from rules."""

from itertools import product

from gridcore import Rules

State = tuple[int, tuple[str, ...]]  # the steps to the next junction, and the turns still to take
TURNS = ("Up", "Down")


class TMazeChain(Rules[State]):
    """T-mazes in a row, whose cues are all given at the start.

    There is a corridor of each of the `lengths`, and the signs say how to turn at the end of each.
    The right turn pays 1 and leads to the next corridor. The wrong one ends the episode.
    So the score counts the cues that were recalled, each after a longer delay than the last.
    """

    actions = ("Up", "Right", "Down")

    def __init__(self, lengths: tuple[int, ...] = (2, 4, 8, 16, 32)) -> None:
        if min(lengths, default=0) < 1:
            raise ValueError("lengths must hold at least one length, and each must be 1 or more")
        self.lengths, self.max_steps = lengths, 2 * sum(lengths) + len(lengths)

    def start(self) -> dict[State, float]:
        routes = list(product(TURNS, repeat=len(self.lengths)))
        return {(self.lengths[0], turns): 1 / len(routes) for turns in routes}

    def outcomes(self, state: State, action: str) -> list[tuple[float, State | None, float]]:
        ahead, turns = state
        if action == "Right":
            return [(1.0, (max(ahead - 1, 0), turns), 0)]
        if ahead > 0:
            return [(1.0, state, 0)]
        if action != turns[0]:
            return [(1.0, None, 0)]
        later = turns[1:]
        return [(1.0, (self.lengths[-len(later)], later) if later else None, 1)]

    def observe(self, state: State) -> dict[str, int | tuple[int, ...]]:
        """A sign reads 1 for up and 2 for down. Away from the start each reads 0."""
        ahead, turns = state
        corridor = len(self.lengths) - len(turns)
        is_start = corridor == 0 and ahead == self.lengths[0]
        signs = [1 + TURNS.index(turn) for turn in turns] if is_start else [0] * len(self.lengths)
        return {"corridor": corridor, "junction": ahead == 0, "signs": tuple(signs)}

    def text(self, state: State) -> str:
        """The present corridor."""
        ahead, turns = state
        length = self.lengths[-len(turns)]
        above, below = ("G", "D") if turns[0] == "Up" else ("D", "G")
        rows = [
            "#" * length + above,
            "." * (length - ahead) + "A" + "." * ahead,
            "#" * length + below,
        ]
        return "\n".join(row.rjust(max(self.lengths) + 1, "#") for row in rows)
