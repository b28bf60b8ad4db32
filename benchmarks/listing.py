"""The CPU time and memory that it takes to list a world's states, at two sizes.

    python benchmarks/listing.py

The peer is a bare breadth-first search that calls the same rules, and keeps only the states.
"""

import gymnasium as gym

from gym_vacuum.battery import Battery
from peas.common.worker import Worker

SIZES = (14, 29)  # 129,472 and 1,158,123 states


def make_env(size):
    import gym_vacuum  # noqa: F401

    return len(gym.make("VacuumBattery-v0", size=size).unwrapped.get_states())


def bare_search(size):
    rules = Battery(size)
    states = [rules.start()]
    seen = {None, *states}
    for state in states:
        for action in rules.actions:
            for _, after, _ in rules.outcomes(state, action):
                if after not in seen:
                    seen.add(after)
                    states.append(after)
    return len(states)


def measured(function, size):
    """The count of states, the CPU seconds and the added megabytes, in a new process."""
    worker = Worker(benchmark=True)
    try:
        worker.call(lambda: function(3))  # this loads the kernels
        count = worker.call(lambda: function(size))
        return count, worker.cpu_seconds, worker.peak_bytes / 1e6
    finally:
        worker.close()


def main():
    print("| States | Seconds | MB | Bare search, seconds | Ratio |\n|---|---|---|---|---|")
    for size in SIZES:
        (count, seconds, memory), (_, bare, _) = (
            measured(f, size) for f in (make_env, bare_search)
        )
        print(f"| {count:,} | {seconds:.1f} | {memory:.0f} | {bare:.1f} | {seconds / bare:.1f}× |")


if __name__ == "__main__":
    main()
