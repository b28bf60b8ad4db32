"""The picture of a world that describes its states as text."""

from collections.abc import Mapping, Sequence

import numpy as np
import pygame

from gridcore.batch import Batch
from gridcore.drawing import colours
from gridcore.drawing.board import Board
from gridcore.drawing.frames import compose
from gridcore.drawing.lettering import fitted
from gridcore.jit import Array
from gridcore.wording import narration, reading_in_words

_LINE_SIZE = 560, 120  # pixels, for a text of one line
# The characters of map text keep their colours. Any other is written on a pale cell.
_COLOURS = {
    " ": colours.FLOOR,
    ".": colours.FLOOR,
    "#": colours.WALL,
    "A": colours.SKY,
    "G": colours.pale(colours.GREEN, 0.6),
    "*": colours.pale(colours.DIRT, 0.5),
}


class TextViewer:
    """Draws a text of several lines as a grid, with a character in each cell, and one as it is."""

    def __init__(self, batch: Batch, index: int) -> None:
        self._batch, self._index = batch, index
        self._percept: Mapping[str, Array] = {}
        self.score = 0.0

    def follow(self, reward: float, percept: Mapping[str, Array]) -> None:
        self.score = self.score + reward if self._field("steps") else 0.0
        self._percept = percept

    def narration(self) -> list[str]:
        action = self._batch.action_names[self._field("action")] if self._field("steps") else None
        return narration(action, reading_in_words(self._percept))

    def frame(self, hint: str = "", notes: Sequence[str] = ()) -> Array:
        lines = self._batch.text(self._index).splitlines()
        panel = _grid(lines) if len(lines) > 1 else _line("".join(lines))
        words = [f"step {self._field('steps')}", f"score {self.score:g}", hint]
        return compose([panel], " · ".join(filter(None, words)), notes=notes or self.narration())

    def _field(self, name: str) -> int:
        return self._batch.fields[name][self._index]


def _grid(lines: Sequence[str]) -> pygame.Surface:
    width = max(1, *map(len, lines))
    rows, other = [line.ljust(width) for line in lines], colours.pale(colours.ORANGE)
    ground = np.array([[_COLOURS.get(symbol, other) for symbol in row] for row in rows], np.uint8)
    board = Board(ground, largest_cell=64)
    for r, row in enumerate(rows):
        for c, symbol in enumerate(row):
            if symbol not in " .#":
                board.text((r, c), symbol, 0.6)
    return board.panel()


def _line(text: str) -> pygame.Surface:
    panel = pygame.Surface(_LINE_SIZE)
    panel.fill(colours.PAPER)
    if letters := fitted(text, 28, _LINE_SIZE, wrap=True):
        panel.blit(letters, letters.get_rect(center=panel.get_rect().center))
    return panel
