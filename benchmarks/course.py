"""The `kuimaze2` calls that students' programs spend their time in.

    python benchmarks/course.py [MAP.png]

The peer is the quickest thing that a student could write: a dict of the answers, made beforehand.
"""

import dataclasses
import os
import sys
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium as gym

from gridcore import generate
from kuimaze2 import Action, Map, MDPProblem, State
from kuimaze2.map_image import image_from_map, map_from_image

SLIP = dict(forward=0.8, left=0.1, right=0.1, backward=0.0)


def best(function):
    return min(timeit.repeat(function, "import gc; gc.enable()", time.process_time, 5, number=1))


def python_calls(function):
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(tally)
    function()
    sys.setprofile(None)
    return count


def value_iteration(problem, sweeps):
    values = dict.fromkeys([*problem.get_states(), None], 0.0)
    for state in problem.get_states() * sweeps:
        values[state] = problem.get_reward(state) + 0.9 * max(
            sum(p * values[after] for after, p in problem.get_next_states_and_probs(state, action))
            for action in problem.get_actions(state)
        )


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

    def lookups(kind):
        table = {kind(*state): 0 for state, _ in pairs}
        keys = list(table) * 100
        return len(keys) / best(lambda: [table[key] for key in keys])

    ours, plain = lookups(State), lookups(lambda *pair: pair)
    frozen = lookups(dataclasses.make_dataclass("Frozen", "rc", frozen=True))
    print(
        f"A dict by State: {ours / 1e6:.1f} M lookups/s, {ours / plain:.2f}× one by tuples, "
        f"{ours / frozen:.2f}× one by frozen dataclasses"
    )
    problem = MDPProblem(small, SLIP)
    seconds = best(lambda: value_iteration(problem, sweeps=20))
    print(f"A student's value iteration: {20 * len(pairs) / seconds / 1e6:.2f} M action values/s")


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        generated = Path(folder, "generated.png")
        image_from_map(Map.from_grid(generate("maze", (803, 803))), generated)
        main(Path(sys.argv[1]) if sys.argv[1:] else generated)
