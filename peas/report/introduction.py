"""The pictures that open the report: the three worlds, and one agent's episode."""

from gridcore.jit import Array
from peas.report.section import Brief, Picture
from peas.scoring.roster import make_agent
from peas.worlds import World, show_belief
from peas.worlds.maze import MAZE
from peas.worlds.seeding import play_episode
from peas.worlds.vacuum import ROOM, TWO_CELLS

_WORLDS = {
    TWO_CELLS: "Two cells. The robot senses which cell it is in, and whether that is dirty.",
    ROOM: "A room. The robot senses only dirt beneath it and bumps; it does not see this picture.",
    MAZE: "The maze. One move in five slips sideways. The reward is 1 in G, −1 in D, and −0.04 "
    "for a step.",
}
_EPISODE_ROOM = {"size": (6, 8)}


def worlds(brief: Brief) -> list[Picture]:
    pictures = []
    for name, caption in _WORLDS.items():
        task = World.of(name).task(render_mode="rgb_array")
        (start,) = task.starts(1, brief.seed)
        task.env.reset(seed=start.seed, options=start.options)
        pictures.append(Picture.of_frame(caption, task.picture(0, 0.0)))
    return pictures


def episode(brief: Brief) -> list[Picture]:
    """The belief agent early in an episode, and when it has finished."""
    task = World.of(ROOM, _EPISODE_ROOM).task(render_mode="rgb_array")
    agent, (start,) = make_agent("belief", task), task.starts(1, brief.seed)
    show_belief(task, agent)
    last = play_episode(task, agent, start)
    frames: dict[int, Array] = {}

    def keep(steps: int, score: float) -> None:
        if steps == min(last.steps // 3, 25):
            frames[steps] = task.picture(steps, score)

    play_episode(task, agent, start, keep)
    ((steps, early),) = frames.items()
    return [
        Picture.of_frame(
            f"The belief agent after {steps} steps. It has worked out the picture on the right "
            "from its percepts alone. Blue is its trail, and orange marks its bumps.",
            early,
        ),
        Picture.of_frame(
            f"The end of the same episode. Cleaning pays 10 and a move costs 1, so it has scored "
            f"{last.score:g}.",
            task.picture(last.steps, last.score),
        ),
    ]
