"""How the planner's CPU time and memory grow, and whether it proves its values. Needs Linux.

python benchmarks/scaling.py [GAMMA]    # up to six million states; γ is 0.99 by default
python benchmarks/scaling.py 1          # every layout at 2000×2000, in 8 GB of address space
python benchmarks/scaling.py lakes      # sixty random FrozenLake maps at γ = 1
"""

import multiprocessing
import os
import resource
import sys
import time

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import gym_kuimaze  # noqa: F401
from agents.planning import evaluate_policy, solve
from gridcore import TabularMDP
from gridcore.maps.generators import LAYOUTS

# Each smaller side gives a tenth of the states.
DISCOUNTED_SIDES = {"maze": (1097, 3465), "rooms": (910, 2880)}
UNDISCOUNTED_SIDES = dict.fromkeys(LAYOUTS, (632, 2000))
ADDRESS_SPACE = 8 * 10**9


def measure(layout, side, gamma):
    """In a process of its own, whose peak memory counts whole."""
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    solve(gym.make("KuiMaze-v0", map="maze", size=(101, 101)), gamma)  # loads the kernels
    env = gym.make("KuiMaze-v0", map=layout, size=(side, side))
    began = time.process_time()
    solution = solve(env, gamma)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return len(solution.values), seconds, peak * 1024 / 1e9, solution.error_bound


def mazes(gamma):
    print("| Layout | States | CPU seconds | Peak GB | Bound | Growth: time, memory |")
    print("|---" * 6 + "|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for layout, sides in (DISCOUNTED_SIDES if gamma < 1 else UNDISCOUNTED_SIDES).items():
            small = None
            for side in sides:
                states, seconds, peak, bound = pool.apply(measure, (layout, side, gamma))
                growth = f"{seconds / small[0]:.1f}×, {peak / small[1]:.1f}×" if small else ""
                small = seconds, peak
                figures = f"{states:,} | {seconds:.3g} | {peak:.2f} | {bound:.1e} | {growth}"
                print(f"| {layout} | {figures} |", flush=True)


def lakes():
    print("| Side | Proven | Most CPU seconds | Largest bound | Largest loss in 20,000 steps |")
    print("|---" * 5 + "|")
    solve(gym.make("FrozenLake8x8-v1"))
    for side in (16, 24, 32, 48, 64):
        rows = []
        for seed in range(12):
            lake = generate_random_map(side, (0.8, 0.9, 0.95)[seed % 3], seed)
            mdp = TabularMDP.of(gym.make("FrozenLake-v1", desc=lake))
            began = time.process_time()
            solution = solve(mdp)
            seconds = time.process_time() - began
            earned = evaluate_policy(mdp, solution.policy, horizon=20_000)
            rows.append((seconds, solution.error_bound, solution.values[0] - earned[0]))
        proven = sum(bound <= 1e-6 for _, bound, _ in rows)
        seconds, bound, loss = np.max(rows, axis=0)
        print(f"| {side} | {proven} of 12 | {seconds:.2f} | {bound:.1e} | {loss:.1e} |", flush=True)


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    if sys.argv[1:] == ["lakes"]:
        lakes()
    else:
        mazes(float(sys.argv[1]) if sys.argv[1:] else 0.99)
