"""The `kuimaze2` calls that students' programs spend their time in.

    python benchmarks/course.py [MAP.png]

The peer is the quickest thing that a student could write: a dict of the answers, made beforehand.
"""

import sys
import tempfile
import timeit
from pathlib import Path

import gymnasium as gym

from gridcore import generate
from kuimaze2 import Action, Map, MDPProblem
from kuimaze2.map_image import image_from_map, map_from_image

SLIP = dict(forward=0.8, left=0.1, right=0.1, backward=0.0)


def best(function):
    return min(timeit.repeat(function, "import gc; gc.enable()", number=1, repeat=5))


def python_calls(function):
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(tally)
    function()
    sys.setprofile(None)
    return count


def main(path):
    def load():
        return MDPProblem(map_from_image(path), SLIP).get_states()

    print(f"Loading {path.name} and listing its {len(load()):,} states: {best(load):.3f} s")
    for grid in (generate("maze", (11, 11)), map_from_image(path).grid):
        gym.make("KuiMaze-v0", map=grid)
        calls = python_calls(lambda grid=grid: gym.make("KuiMaze-v0", map=grid))
        print(f"Building the env for {grid.cells.size:,} cells: {calls:,} Python calls")

    small = Map.from_grid(generate("rooms", (30, 30)))
    pairs = [(state, action) for state in MDPProblem(small).get_states() for action in Action]

    def sweep(ask):
        for state, action in pairs:
            ask(state, action)

    own = MDPProblem(small, SLIP).get_next_states_and_probs
    answers = {pair: own(*pair) for pair in pairs}
    rates = {
        "first sweep": best(lambda: sweep(MDPProblem(small, SLIP).get_next_states_and_probs)),
        "later sweeps": best(lambda: sweep(own)),
        "a dict": best(lambda: sweep(lambda state, action: answers[state, action])),
    }
    for name, seconds in rates.items():
        print(
            f"get_next_states_and_probs, {name}: {len(pairs) / seconds / 1e6:.2f} M calls/s, "
            f"{rates['a dict'] / seconds:.2f}× a dict"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        generated = Path(folder, "generated.png")
        image_from_map(Map.from_grid(generate("maze", (803, 803))), generated)
        main(Path(sys.argv[1]) if sys.argv[1:] else generated)
