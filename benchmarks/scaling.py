"""How the planner's time and memory grow, up to six million states. Needs Linux.

python benchmarks/scaling.py [GAMMA]
"""

import multiprocessing
import resource
import sys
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


def main(gamma):
    print("| Layout | States | Seconds | Peak GB | Bound | Growth: time, memory |")
    print("|---" * 6 + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for layout, sides in SIDES.items():
            small = None
            for side in sides:
                states, seconds, peak, bound = pool.apply(measure, (layout, side, gamma))
                growth = f"{seconds / small[0]:.1f}×, {peak / small[1]:.1f}×" if small else ""
                small = seconds, peak
                figures = f"{states:,} | {seconds:.3g} | {peak:.2f} | {bound:.1e} | {growth}"
                print(f"| {layout} | {figures} |", flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 0.99)
