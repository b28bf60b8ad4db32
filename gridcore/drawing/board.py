"""A grid of cells to draw on. Sizes are given in cells, and what would not show is left out."""

import itertools
from collections.abc import Sequence

import pygame

from gridcore.drawing.colours import FAINT, INK, PAPER, Colour
from gridcore.drawing.lettering import fitted_number, lettering
from gridcore.jit import Array
from gridcore.maps.cells import STEPS

Place = Sequence[float]  # (row, column); whole numbers are the middles of cells


class Board:
    """`colours[row, column]` fills each cell. The longer side takes about `side` pixels."""

    def __init__(self, colours: Array, side: int = 700, largest_cell: int = 120) -> None:
        self.shape = rows, columns = colours.shape[:2]
        longest = max(rows, columns)
        self.cell = min(largest_cell, round(side / longest)) or min(1, 2 * side / longest)
        size = max(1, round(columns * self.cell)), max(1, round(rows * self.cell))
        scale = pygame.transform.scale if self.cell >= 1 else pygame.transform.smoothscale
        self.surface = scale(
            pygame.image.frombytes(colours.tobytes(), (columns, rows), "RGB"), size
        )
        self.detailed = self.cell >= 10  # whether a shape in each cell can be made out
        if self.detailed:
            for row in range(rows):
                self.surface.fill(FAINT, (0, row * self.cell, size[0], 1))
            for column in range(columns):
                self.surface.fill(FAINT, (column * self.cell, 0, 1, size[1]))

    def point(self, place: Place, down: float = 0, right: float = 0) -> tuple[float, float]:
        return (place[1] + right + 0.5) * self.cell, (place[0] + down + 0.5) * self.cell

    def disc(self, place: Place, colour: Colour, radius: float, least: float = 0) -> None:
        """It is at least `least` pixels in radius, however small the cells are."""
        pygame.draw.aacircle(
            self.surface, colour, self.point(place), max(radius * self.cell, least)
        )

    def line(self, places: Sequence[Place], colour: Colour, width: float = 0.08) -> None:
        pixels = max(2 if self.cell < 10 else 1, round(width * self.cell))
        for start, end in itertools.pairwise(map(self.point, places)):
            pygame.draw.line(self.surface, colour, start, end, pixels)

    def outline(self, place: Place, colour: Colour) -> None:
        side = max(self.cell, 15)
        box = pygame.FRect(0, 0, side, side)
        box.center = self.point(place)
        if self.cell < side:  # a halo, or it would be lost among the walls
            pygame.draw.rect(self.surface, PAPER, box.inflate(4, 4), 6)
        pygame.draw.rect(self.surface, colour, box, max(2, round(self.cell / 22)))

    def edge(
        self, place: Place, direction: int, colour: Colour, length: float = 0.5, width: float = 0.1
    ) -> None:
        """A bar along one side of a cell."""
        (row, column), (dr, dc) = place, STEPS[direction]
        halves, out = (-length / 2, length / 2), 0.49 - width / 2
        ends = [(row + out * dr + k * dc, column + out * dc + k * dr) for k in halves]
        self.line(ends, colour, width)

    def triangle(self, place: Place, direction: int, colour: Colour) -> None:
        """The quarter of a cell on one side."""
        dr, dc = STEPS[direction]
        corners = [self.point(place, (dr + k * dc) / 2, (dc + k * dr) / 2) for k in (-1, 1)]
        pygame.draw.polygon(self.surface, colour, [self.point(place), *corners])
        pygame.draw.aalines(self.surface, FAINT, True, [self.point(place), *corners])

    def arrow(self, place: Place, direction: int, colour: Colour = INK, size: float = 0.3) -> None:
        dr, dc = STEPS[direction]
        shape = [(1, 0), (0.1, 0.65), (0.1, 0.2), (-0.9, 0.2)]  # along and across; half of it
        shape += [(along, -across) for along, across in reversed(shape)]
        points = [
            self.point(place, size * (along * dr + across * dc), size * (along * dc + across * dr))
            for along, across in shape
        ]
        pygame.draw.polygon(self.surface, colour, points)
        pygame.draw.aalines(self.surface, colour, True, points)

    def text(
        self, place: Place, text: str, size: float = 0.4, room: tuple[float, float] = (0.84, 0.94)
    ) -> bool:
        """Centred, and shrunk to fit the width and height of `room`, or else dropped.

        A number loses digits before it becomes too small to read. Returns whether it is drawn.
        """
        letters = fitted_number(text, size * self.cell, (room[0] * self.cell, room[1] * self.cell))
        if letters is not None:
            self.surface.blit(letters, letters.get_rect(center=self.point(place)))
        return letters is not None

    def panel(self, title: str = "") -> pygame.Surface:
        """The board under a title, with its rows and columns numbered."""
        left, top = 36, 42 if title else 20
        heading = lettering(title, 15)
        width = left + max(self.surface.width, heading.width) + 12
        panel = pygame.Surface((width, top + self.surface.height + 8))
        panel.fill(PAPER)
        panel.blit(heading, (left, 2))
        pygame.draw.rect(panel, INK, panel.blit(self.surface, (left, top)).inflate(2, 2), 1)
        steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
        every = next(n for n in steps if n * self.cell >= 8 * len(str(max(self.shape))) + 6)
        for row in range(0, self.shape[0], every):
            number, (_, y) = lettering(str(row), 11), self.point((row, 0))
            panel.blit(number, number.get_rect(midright=(left - 4, top + y)))
        for column in range(0, self.shape[1], every):
            number, (x, _) = lettering(str(column), 11), self.point((0, column))
            panel.blit(number, number.get_rect(midbottom=(left + x, top - 3)))
        return panel
