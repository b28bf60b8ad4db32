"""How the planner's time and memory grow, up to six million states. Needs Linux.

python benchmarks/scaling.py
"""

import multiprocessing
import resource
import time

import gymnasium as gym

import gym_kuimaze  # noqa: F401
from agents.planning import solve

SIDES = {"maze": (1097, 3465), "rooms": (910, 2880)}  # about 0.6 and 6 million states


def measure(layout, side, gamma):
    """In a process of its own, whose peak memory counts whole."""
    solve(gym.make("KuiMaze-v0"), gamma)
    env = gym.make("KuiMaze-v0", map=layout, size=(side, side))
    began = time.perf_counter()
    solution = solve(env, gamma)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return len(solution.values), seconds, peak * 1024 / 1e9, solution.error_bound


def main():
    print("| Layout | γ | States | Seconds | Peak GB | Bound | Growth: time, memory |")
    print("|---" * 7 + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for layout, sides in SIDES.items():
            for gamma in (0.99, 1.0):
                small = None
                for side in sides:
                    states, seconds, peak, bound = pool.apply(measure, (layout, side, gamma))
                    growth = f"{seconds / small[0]:.1f}×, {peak / small[1]:.1f}×" if small else ""
                    small = seconds, peak
                    print(
                        f"| {layout} | {gamma:g} | {states:,} | {seconds:.3g} | {peak:.2f} "
                        f"| {bound:.0e} | {growth} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
