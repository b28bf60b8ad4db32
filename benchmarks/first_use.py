"""The CPU time of a student's first commands, with an empty compile cache.

    python benchmarks/first_use.py [ROUNDS]

The unit is a process that steps Gymnasium's FrozenLake once, timed before and after each command.
Python's own bytecode should be cached, as it is after `pip install`.
"""

import os
import statistics
import subprocess
import sys
import tempfile

import psutil

STEP = "import gymnasium as gym; env = gym.make({!r}); env.reset(seed=0); env.step(0)"
UNIT = ["-c", STEP.format("FrozenLake-v1")]
COMMANDS = [
    "solve",
    "solve FrozenLake-v1",
    "compare VacuumTrivial-v0 --agents reflex,random",
    "compare Vacuum2D-v0 --agents reflex,randomized-reflex,noop --episodes 100",
]
USES = {
    '`gym.make("Vacuum2D-v0")`, to its first step': ["-c", STEP.format("gym_vacuum:Vacuum2D-v0")],
    **{f"`peas {command}`": ["-m", "peas", *command.split()] for command in COMMANDS},
}


def cpu_seconds(arguments):
    """Of a new Python process with an empty cache. On Windows, the children's time is unknown."""
    before = psutil.Process().cpu_times()
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
        subprocess.run(
            [sys.executable, *arguments], env=environment, check=True, capture_output=True
        )
    after = psutil.Process().cpu_times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def main(rounds):
    print("| First use | CPU seconds | Units |\n|---|---|---|")
    for name, arguments in USES.items():
        times = [list(map(cpu_seconds, (UNIT, arguments, UNIT))) for _ in range(rounds)]
        seconds = statistics.median(own for _, own, _ in times)
        units = statistics.median(2 * own / (before + after) for before, own, after in times)
        print(f"| {name} | {seconds:.1f} | {units:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
