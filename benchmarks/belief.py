"""What the agent `belief` gains over the best of the classic agents, in the same rooms.

    python benchmarks/belief.py [SEED]

The default seed gives episodes that played no part in choosing the agent's constants.
"""

import os
import sys
import time

import gymnasium as gym

from peas.scoring.comparison import run_episodes
from peas.scoring.intervals import interval
from peas.scoring.roster import make_agent
from peas.worlds import task_of
from peas.worlds.vacuum import ROOM

EPISODES, SEED = 300, 2718
# The arguments of the env, and the best classic agent there.
SETTINGS = {
    "defaults": ({}, "model-based"),
    "`actuators.slip=0.1`": ({"actuators": {"slip": 0.1}}, "model-based"),
    "`sensors=dirty:0.1,bump`": ({"sensors": ["dirty:0.1", "bump"]}, "model-based"),
    "`dirt_return=0.002`": ({"dirt_return": 0.002}, "model-based"),
    "`sensors=dirty`": ({"sensors": ["dirty"]}, "noop"),
}


def measure(task, name, seed):
    """Each episode's score, and the CPU seconds for an episode."""
    agent, starts = make_agent(name, task), task.starts(EPISODES, seed)
    run_episodes(task, agent, starts[:1])  # compiles the kernels
    began = time.process_time()
    scores, _ = run_episodes(task, agent, starts)
    return scores, (time.process_time() - began) / EPISODES


def with_interval(samples, sign=""):
    found = interval(samples)
    return f"{found['mean']:{sign}.1f} ± {found['ci95']:.1f}"


def main(seed=SEED):
    print(f"| `{ROOM}` with | Best classic agent | `belief` | Paired gain | ms an episode |")
    print("|---" * 5 + "|")
    for setting, (arguments, rival) in SETTINGS.items():
        task = task_of(gym.make(ROOM, **arguments))
        (theirs, _), (ours, seconds) = (measure(task, name, seed) for name in (rival, "belief"))
        print(
            f"| {setting} | `{rival}` {with_interval(theirs)} | {with_interval(ours)} "
            f"| {with_interval(ours - theirs, '+')} | {1000 * seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    os.environ["PEAS_ALWAYS_COMPILE"] = "1"
    main(*map(int, sys.argv[1:]))
