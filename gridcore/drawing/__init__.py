"""Drawing primitives and screens. Importing this package loads pygame.

A *frame* is an array of shape (height, width, 3). Making one needs no display.
"""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow `kill`

from gridcore.drawing.board import Board
from gridcore.drawing.colours import ColourScale
from gridcore.drawing.frames import compose, legend
from gridcore.drawing.keys import Pauses, Playback
from gridcore.drawing.screen import Screen, open_screen

__all__ = [
    "Board",
    "ColourScale",
    "Pauses",
    "Playback",
    "Screen",
    "compose",
    "legend",
    "open_screen",
]
