"""Driving a world by keyboard, watching an agent in it, and recording either."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from agents import Agent, run_episode
from agents.episodes import play
from gridcore.jit import Array
from peas.files import replacing
from peas.scoring import Track

ACTION_KEYS = {"up": "Up", "right": "Right", "down": "Down", "left": "Left"}
ACTION_KEYS |= {"space": "Suck", "s": "Suck", "n": "NoOp"}
QUIT_KEYS = ("q", "escape")
MAX_FRAMES = 400  # in a GIF; of a longer episode, every few steps are shown


class Quit(Exception):
    """The user has had enough."""


class KeyboardAgent:
    """The user, who sees the picture and not only the percepts."""

    def __init__(self, env: Any, screen: Any) -> None:
        self._names, self._screen = env.unwrapped.action_names, screen
        self._viewer = env.unwrapped.renderer.viewer()
        self._hint = "arrows · space sucks" if "Suck" in self._names else "arrows move"

    def reset(self, seed: int | None = None) -> None:
        self.actions: list[int] = []

    def act(self, observation: Any) -> int:
        self._screen.show(self._viewer.frame(f"{self._hint} · q quits"))
        while (name := ACTION_KEYS.get(_next_key(self._screen) or "")) not in self._names:
            pass
        self.actions.append(self._names.index(name))
        return self.actions[-1]


class ShownAgent:
    """Another agent, shown before each of its steps. Space pauses, and n takes a single step."""

    def __init__(self, agent: Agent, env: Any, screen: Any, fps: float) -> None:
        self._agent, self._screen, self._delay = agent, screen, 1 / fps
        self._viewer = env.unwrapped.renderer.viewer()
        self._paused = False

    def reset(self, seed: int | None = None) -> None:
        self._agent.reset(seed)

    def act(self, observation: Any) -> int:
        action = self._agent.act(observation)  # first, so that its map is up to date
        while True:
            hint = "space goes on · n steps" if self._paused else "space pauses"
            self._screen.show(self._viewer.frame(hint))
            key = _next_key(self._screen, math.inf if self._paused else self._delay)
            self._paused = not self._paused if key == "space" else self._paused or key == "n"
            if key == "n" or not self._paused:
                return action


class Replay:
    """Repeats a list of actions, and then quits."""

    def __init__(self, actions: list[int]) -> None:
        self.actions = actions

    def reset(self, seed: int | None = None) -> None:
        self._left = self.actions[::-1]

    def act(self, observation: Any) -> int:
        if not self._left:
            raise Quit
        return self._left.pop()


def _next_key(screen: Any, seconds: float = math.inf) -> str | None:
    key = screen.key(seconds)
    if key in QUIT_KEYS or not screen.takes_keys:
        raise Quit
    return key


def wants_another(env: Any, screen: Any) -> bool:
    """Show the episode's end until the user chooses."""
    screen.show(env.unwrapped.renderer.viewer().frame("over · r again · q quits"))
    try:
        while _next_key(screen) != "r":
            pass
    except Quit:
        return False
    return True


def record(env: Any, agent: Agent, seed: int, path: Path, fps: float, track: Track) -> None:
    """Write an episode as a GIF. It is run twice: first to learn its length."""
    from gridcore.drawing import colours

    steps = len(agent.actions) if isinstance(agent, Replay) else run_episode(env, agent, seed).steps
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.gif_palette())
    frames = _frames(env, agent, seed, steps, math.ceil(max(steps, 1) / MAX_FRAMES), track)
    # With one palette for all, a GIF stores only what changes from frame to frame.
    pictures = [
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    ]
    durations = [max(20, 1000 / fps)] * (len(pictures) - 1) + [2000]
    with replacing(path) as file:
        pictures[0].save(
            file, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
        )


def _frames(
    env: Any, agent: Agent, seed: int, steps: int, every: int, track: Track
) -> Iterator[Array]:
    viewer, waiting = env.unwrapped.renderer.viewer(), []

    class Photographer:
        """Takes its picture when the agent has seen the last step's outcome."""

        step = 0
        reset = staticmethod(agent.reset)

        def act(self, observation: Any) -> int:
            action = agent.act(observation)
            if self.step % every == 0:
                waiting.append(viewer.frame())
            self.step += 1
            return action

    env.reset(seed=seed)
    for _ in zip(track(range(steps), "recording"), play(env, Photographer(), seed), strict=False):
        yield from waiting
        waiting.clear()
    yield viewer.frame()
