"""The arguments of the mazes in the benchmark suite. An id's version rises if they change."""

_CLIFF = """\
........
.#..#.#.
........
SDDDDDDG
"""
_LOOKALIKES = """\
.........
.#.#.#.#.
....#....
.#.#.#.#.
..D...G..
.#.#.#.#.
.........
"""
_EXACT_MOVES = {"action_probs": {"forward": 1.0}, "max_steps": 50}

MAZES: dict[str, dict[str, object]] = {
    "MazeRisk-v0": {"map": _CLIFF, "max_steps": 50},
    "MazeLocalisation-v0": _EXACT_MOVES
    | {"map": _LOOKALIKES, "start": "random", "sensors": "walls:0.05"},
    "MazeGeneralisation-v0": _EXACT_MOVES
    | {"map": "random", "size": (6, 6), "redraw": True, "sensors": "view:5"},
    "MazeDetour-v0": _EXACT_MOVES
    | {"map": "maze", "size": (7, 7), "redraw": True, "detour": 4, "sensors": "view:6"},
}
# A start in a later room is nearer to the reward, so the score tells how far a learner has come.
KEY_CHAIN = {"size": 5, "doors": 4, "any_room": True}
