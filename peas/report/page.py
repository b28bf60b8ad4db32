"""One self-contained page: pictures of the worlds and of an episode, and then the sections."""

from importlib import metadata, resources

import jinja2

from gridcore.jit import Array
from peas.recording.pictures import png
from peas.report import corridors, faults, geography, maze, randomness, state, two_cells
from peas.report.section import Brief, Picture, Section
from peas.scoring.roster import make_agent
from peas.worlds import World, show_belief
from peas.worlds.maze import MAZE
from peas.worlds.seeding import play_episode
from peas.worlds.vacuum import ROOM, TWO_CELLS

FORMAT = 1  # of results.json
QUESTIONS = {
    "two_cells": two_cells.answer,
    "geography": geography.answer,
    "randomness": randomness.answer,
    "corridors": corridors.answer,
    "state": state.answer,
    "maze": maze.answer,
    "failed_bump": faults.failed_bump,
    "murphys_law": faults.murphys_law,
    "small_children": faults.small_children,
    "dumping": faults.dumping,
}
_WORLDS = {
    TWO_CELLS: "Two cells. The robot senses which cell it is in, and whether that is dirty.",
    ROOM: "A room. The robot senses only dirt beneath it and bumps; it does not see this picture.",
    MAZE: "The maze. One move in five slips sideways. The reward is 1 in G, −1 in D, and −0.04 "
    "for a step.",
}
_EPISODE_ROOM = {"size": (6, 8)}


def answer_all(brief: Brief) -> tuple[dict[str, object], list[Section]]:
    """All the figures, and the sections that present them."""
    results: dict[str, object] = {"format": FORMAT, "version": metadata.version("peas-gym")}
    results |= {"seed": brief.seed, "episodes": brief.episodes}
    sections = []
    for name, answer in brief.track(QUESTIONS.items(), "questions"):
        sections.append(section := answer(brief))
        results[name] = {
            "question": section.question,
            "verdict": section.verdict,
            **section.results,
        }
    results["left_out"] = brief.users.notes
    return results, sections


def render(brief: Brief, results: dict[str, object], sections: list[Section]) -> str:
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pictures = {"worlds": _worlds(brief), "episode": _episode(brief)}
    return template.render(results=results, sections=sections, **pictures)


def _worlds(brief: Brief) -> list[Picture]:
    pictures = []
    for name, caption in _WORLDS.items():
        task = World.of(name).task(render_mode="rgb_array")
        (start,) = task.starts(1, brief.seed)
        task.env.reset(seed=start.seed, options=start.options)
        pictures.append(Picture(caption, png(task.picture(0, 0.0))))
    return pictures


def _episode(brief: Brief) -> list[Picture]:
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
        Picture(
            f"The belief agent after {steps} steps. It has worked out the picture on the right "
            "from its percepts alone. Blue is its trail, and orange marks its bumps.",
            png(early),
        ),
        Picture(
            f"The end of the same episode. Cleaning pays 10 and a move costs 1, so it has scored "
            f"{last.score:g}.",
            png(task.picture(last.steps, last.score)),
        ),
    ]
