"""An episode as a GIF."""

import math
from pathlib import Path

from agents import Agent, Episode
from agents.base import Observation
from peas.common.files import replacing
from peas.common.progress import Report
from peas.recording.gif import GifWriter
from peas.worlds import Task
from peas.worlds.seeding import play_episode
from peas.worlds.starts import Start

MAX_FRAMES = 400  # of a longer episode, every few steps are shown


class _OutOfActions(Exception):
    pass


class Replay:
    """An agent that repeats a list of actions. Its episode ends where they do."""

    def __init__(self, actions: list[int]) -> None:
        self.actions = actions

    def reset(self, seed: int | None = None) -> None:
        self._left = self.actions[::-1]

    def act(self, observation: Observation) -> int:
        if not self._left:
            raise _OutOfActions
        return self._left.pop()


def record(
    task: Task, agent: Agent, start: Start, path: Path, fps: float, known: Episode, report: Report
) -> Episode:
    """Play the episode once more, into a file. `known` is how it went before."""
    every = max(1, math.ceil(known.steps / MAX_FRAMES))
    with replacing(path) as file:
        gif = GifWriter(file)

        def draw(steps: int, score: float) -> None:
            if steps % every == 0:
                gif.add(task.picture(steps, score), max(20, 1000 / fps))
                report(steps, "")

        try:
            episode = play_episode(task, agent, start, draw)
        except _OutOfActions:
            episode = known
        gif.add(task.picture(episode.steps, episode.score), 2000)
        gif.close()
    return episode
