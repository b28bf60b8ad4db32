"""Draw each task of the suite, as the manual shows them.

python examples/draw_suite.py docs/images [ID ...]
"""

import sys
from pathlib import Path

import gymnasium as gym
from PIL import Image

import peas
from agents import run_episode

# The seed, and the agent that plays half of the episode. Without one, the start is drawn.
SCENES = {
    "VacuumMemoryMedium-v0": (2, "belief"),
    "VacuumNoisy-v0": (4, "belief"),
    "VacuumEndless-v0": (6, "belief"),
    "VacuumBatteryRoom-v0": (0, None),
    "MazeKeysChain-v0": (10, None),
    "TMazeChain-v0": (0, None),
    "MazeDetour-v0": (13, "model-based"),
}


def picture_of(name, seed, player):
    env = gym.make(name, render_mode="rgb_array")
    env.reset(seed=seed)
    frames = [] if player else [env.render()]
    if player:
        agent = peas.make_agent(player, env)
        run_episode(env, agent, seed, before_step=lambda steps, score: frames.append(env.render()))
    picture = Image.fromarray(frames[len(frames) // 2])
    picture.thumbnail((640, 400), Image.Resampling.LANCZOS)
    return picture.quantize(128)


for name in sys.argv[2:] or peas.SUITE:
    picture_of(name, *SCENES[name]).save(Path(sys.argv[1], f"{name}.png"), optimize=True)
