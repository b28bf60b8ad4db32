"""The keys that pause what a screen shows."""

import math
import sys

from gridcore.drawing.screen import Screen

QUIT_KEYS = ("q", "escape")


class Playback:
    """For an animation: space pauses or goes on, n takes one step, and q closes the window."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.paused = False

    @property
    def hint(self) -> str:
        return "space goes on · n steps" if self.paused else "space pauses"

    def wait(self, seconds: float) -> None:
        """Until the next frame is due."""
        while self.screen.takes_keys:
            key = self.screen.key(math.inf if self.paused else seconds)
            if key in QUIT_KEYS:
                self.screen.close()
            self.paused = not self.paused if key == "space" else self.paused or key == "n"
            if key == "n" or not self.paused:
                return


class Pauses:
    """For a program that waits: n goes on, a digit skips that many pauses, r runs on, q exits."""

    HELP = "n next · 1–9 skip · r run on · q quit"
    PATIENCE = 5.0  # seconds to wait for a sign of life, in a program that has no terminal

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._to_skip: float = 0

    @property
    def due(self) -> bool:
        return self.screen.takes_keys and self._to_skip == 0

    def resume_pausing(self) -> None:
        self._to_skip = 0

    def pause(self) -> None:
        if self._to_skip > 0:
            self._to_skip -= 1
            return
        while self.due:
            key = self.screen.key(self.PATIENCE)
            has_terminal = sys.stdin is not None and not sys.stdin.closed and sys.stdin.isatty()
            if key in QUIT_KEYS:
                self.screen.close()
                raise SystemExit(0)
            if key == "r" or not (has_terminal or self.screen.attended):
                self._to_skip = math.inf
            elif key is not None and key.isdecimal():
                self._to_skip = int(key)
                return
            elif key in ("n", "space", "return"):
                return
