"""Gymnasium's render modes, for single and vector envs alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from gymnasium.error import ResetNeeded

from gridcore import checks
from gridcore.batch import Batch, Viewer
from gridcore.errors import InputError
from gridcore.jit import Array

if TYPE_CHECKING:
    from gridcore.drawing import Playback

MODES = ["human", "rgb_array", "ansi"]
FRAMES_PER_SECOND = 8
METADATA = {"render_modes": MODES, "render_fps": FRAMES_PER_SECOND}


class Renderer:
    """Shows the copies in a batch. It loads pygame only when a picture is wanted."""

    mode: str | None

    def __init__(self, batch: Batch, mode: str | None) -> None:
        self.batch = batch
        self.ready = False  # there is nothing to show before the first reset
        self.set_mode(mode)
        self._viewers: dict[int, Viewer] = {}
        self._playback: Playback | None = None

    def set_mode(self, mode: str | None) -> None:
        """Choose one of `MODES`, or None. A viewer must follow an episode from its beginning."""
        if self.ready and mode != self.mode:
            raise InputError("render_mode can be set only before the first reset")
        if mode is not None:
            checks.known("render_mode", [mode], MODES)
        self.mode = mode

    def viewer(self, index: int = 0) -> Viewer:
        """The viewer that follows one copy."""
        if index not in self._viewers:
            self._viewers[index] = self.batch.viewer(index)
        return self._viewers[index]

    def follow(self, rewards: float | Array, percepts: Mapping[str, Array]) -> None:
        """Note a reset or a step of every copy. `percepts` has each copy's reading of each sensor.

        The viewers must not read a sensor again: a user's may give another reading each time.
        """
        if self.mode != "ansi":
            for index, reward in enumerate(np.broadcast_to(rewards, len(self.batch.records))):
                percept = {name: readings[index] for name, readings in percepts.items()}
                self.viewer(index).follow(float(reward), percept)
        if self.mode == "human":
            self.render(0)

    def follow_one(self, reward: float, percept: Mapping[str, Array]) -> None:
        """As `follow`, for a single env."""
        if self.mode != "ansi":
            self.viewer().follow(reward, dict(percept))
        if self.mode == "human":
            self.render(0)

    def render(self, index: int) -> str | Array | None:
        """One copy as text or as a picture. In the mode "human" it is shown, not returned."""
        with self.batch.lock:
            return self._render(index)

    def _render(self, index: int) -> str | Array | None:
        if self.mode is None:
            return None
        if not self.ready:
            raise ResetNeeded("call reset() before render()")
        if self.mode == "ansi":
            return self.batch.text(index)
        frame = self.viewer(index).frame()
        if self.mode == "rgb_array":
            return frame
        if self._playback is None:
            from gridcore.drawing import Playback, open_screen

            self._playback = Playback(open_screen("peas-gym"))
        self._playback.screen.show(frame)
        self._playback.wait(1 / FRAMES_PER_SECOND)
        return None

    def close(self) -> None:
        with self.batch.lock:
            if self._playback is not None:
                self._playback.screen.close()
                self._playback = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_playback": None}  # a window cannot be copied
