"""How tight the vacuum room's bounds are, each beside a score that some agent earns.

python benchmarks/bounds.py
"""

from contextlib import suppress

import numpy as np

import peas
from agents import Unsuitable
from gridcore.maps.cells import STEPS, WALL, distances_from
from gym_vacuum import Effect
from peas.worlds import World

EPISODES = 100
SETTINGS = [
    {},
    {"max_steps": 50},
    {"size": (40, 40), "dirt": 0.02},
    {"size": (100, 100)},
    {"actuators": {"slip": 0.1}},
    {"actuators": {"slip": 0.1}, "size": (4, 4)},
    {"actuators": {"suck_fails": 0.25}, "performance": "aima"},
    {"actuators": {"suck_drops": 0.25}},
    {"performance": "clean-squares"},
    {"dirt_return": 0.002},
    {"dirt_return": 0.1},
    {"dirt_return": 0.1, "performance": "clean-squares"},
]


def nearest_dirt_agent(task):
    """An agent that looks into the room, and always heads for the nearest dirt."""

    def act(observation):
        room = task.core.room()
        if room.dirt[room.position] or not room.dirt_left:
            return Effect.SUCK if room.dirt_left else Effect.NOTHING
        walls = room.walls * np.uint8(WALL)
        away = np.where(room.dirt, distances_from(walls, *room.position), walls.size)
        to_go = distances_from(walls, *divmod(int(away.argmin()), walls.shape[1]))
        around = np.pad(to_go, 1, constant_values=-1)[tuple(np.add(STEPS, room.position).T + 1)]
        return int(np.argmax(around == away.min() - 1))

    return act


def main():
    print("| Setting | `low` | `high` | Seeing all, earned | `optimum` |\n|---|---|---|---|---|")
    for arguments in SETTINGS:
        world = World.of("Vacuum2D-v0", arguments)
        task = world.task()
        episodes = min(EPISODES, 200_000 // task.step_limit)
        names = ["noop", "model-based"]
        with suppress(Unsuitable):
            peas.make_agent("belief", task)
            names.append("belief")
        row = peas.compare(task, names, episodes)[0]
        earned = row.get("best_tour")
        if earned is None:
            earned = peas.compare(task, [nearest_dirt_agent(task)], episodes)[0]["mean"]
        figures = [row["attainable"]["low"], row["attainable"]["high"], earned, row["optimum"]]
        cells = [
            f"`{world.settings}`" if arguments else "defaults",
            *(f"{x:,.0f}" for x in figures),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
