"""An episode on show: played by keyboard, watched, or saved as a GIF."""

import math
from contextlib import suppress
from pathlib import Path

from agents import Agent, Episode
from agents.base import Observation
from gridcore.drawing import Playback, Screen
from gridcore.drawing.keys import QUIT_KEYS
from gridcore.jit import Array
from peas.common.files import replacing
from peas.common.progress import Report
from peas.recording.gif import GifWriter
from peas.worlds import Task
from peas.worlds.seeding import play_episode
from peas.worlds.showing import captioned
from peas.worlds.starts import Start

MAX_FRAMES = 400  # of a longer episode, every few steps are shown


class Quit(Exception):
    """The user has ended the episode early."""


class Replay:
    """An agent that repeats a list of actions. Its episode ends where they do."""

    def __init__(self, actions: list[int]) -> None:
        self.actions = actions

    def reset(self, seed: int | None = None) -> None:
        self._left = self.actions[::-1]

    def act(self, observation: Observation) -> int:
        if not self._left:
            raise Quit
        return self._left.pop()


def record(
    task: Task, agent: Agent, start: Start, path: Path, fps: float, episode: Episode, report: Report
) -> Episode:
    """Play the episode once more, into a file. `episode` is how it went before."""
    every = max(1, math.ceil(episode.steps / MAX_FRAMES))
    with replacing(path) as file:
        gif = GifWriter(file)

        def draw(steps: int, score: float) -> None:
            if steps % every == 0:
                gif.add(task.picture(steps, score), max(20, 1000 / fps))
                report(steps, "")

        with suppress(Quit):
            episode = play_episode(task, agent, start, draw)
        gif.add(task.picture(episode.steps, episode.score), 2000)
        gif.close()
    return episode


def watch(task: Task, agent: Agent, start: Start, screen: Screen, fps: float) -> Episode:
    """Show an agent's episode. Space pauses, n takes a single step, and q closes the screen."""
    playback, so_far = Playback(screen), Episode(0.0, 0, None, None)

    def show(steps: int, score: float) -> None:
        nonlocal so_far
        so_far = Episode(score, steps, None, None)
        screen.show(task.picture(steps, score, playback.hint))
        playback.wait(1 / fps)
        if not screen.takes_keys:
            raise Quit

    with suppress(Quit):
        return play_episode(task, agent, start, show)
    return so_far


def drive(task: Task, start: Start, screen: Screen) -> tuple[Episode, list[int]]:
    """Let the user play an episode, seeing the picture. Returns it, and its actions."""
    keys, so_far, actions = task.keys(), Episode(0.0, 0, None, None), []
    first, over = int(getattr(task.env.action_space, "start", 0)), False
    task.env.reset(seed=start.seed, options=start.options)
    with suppress(Quit):
        while not over:
            screen.show(_with_keys(task, so_far, keys_in_words(task)))
            while (key := _next_key(screen)) not in keys:
                pass
            actions.append(first + keys[key])
            _, reward, terminated, truncated, info = task.env.step(actions[-1])
            score, over = so_far.score + float(reward), terminated or truncated
            so_far = Episode(score, len(actions), info.get("bumps"), info.get("is_success"))
    return so_far, actions


def wants_another(task: Task, so_far: Episode, screen: Screen) -> bool:
    """Show the episode's end until the user chooses."""
    with suppress(Quit):
        if screen.takes_keys:
            screen.show(_with_keys(task, so_far, "The episode is over. Press r for another."))
            while _next_key(screen) != "r":
                pass
            return True
    return False


def keys_in_words(task: Task) -> str:
    """What each key does, with the four arrows as one."""
    keys: dict[str, list[str]] = {}
    for key, number in task.keys().items():
        if key in ("up", "right", "down", "left"):
            keys["move"] = ["arrow keys"]
        else:
            keys.setdefault(task.action_in_words(number), []).append(key)
    return " · ".join(f"{' or '.join(names)}: {action}" for action, names in keys.items())


def _with_keys(task: Task, so_far: Episode, words: str) -> Array:
    return captioned(task.picture(so_far.steps, so_far.score), "q: quit", [words])


def _next_key(screen: Screen) -> str:
    key = screen.key()
    if key in QUIT_KEYS or not screen.takes_keys:
        screen.close()
        raise Quit
    return key or ""
