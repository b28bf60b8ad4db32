"""Where frames are shown: a window, a notebook cell, or nowhere."""

import base64
import io
import math
import os
import sys
import time
from typing import TYPE_CHECKING

import pygame
from PIL import Image

from gridcore.jit import Array

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

MAX_SLIDER_FRAMES = 500  # about 5 MB of a notebook's file


class Screen:
    """Nowhere: it shows nothing and never waits."""

    takes_keys = False
    attended = False  # whether a key or a click has shown that somebody is there

    def show(self, frame: Array) -> None:
        pass

    def key(self, seconds: float = math.inf) -> str | None:
        """The name of the next key that is pressed within that time."""
        return None

    def close(self) -> None:
        pass


class Inline(Screen):
    """A picture in a notebook, which each frame replaces. When the cell ends it gets a slider."""

    def __init__(self, shell: "InteractiveShell") -> None:
        self._shell = shell
        self._pictures: dict[int, bytes] = {}  # of the cell that is running, by frame number

    def show(self, frame: Array) -> None:
        from IPython.display import DisplayHandle

        file = io.BytesIO()  # with a palette, the file is half as large and is written sooner
        Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE).save(file, "PNG")
        picture = {"image/png": base64.b64encode(file.getvalue()).decode()}
        self._height = len(frame)
        number = next(reversed(self._pictures), -1) + 1
        if number == 0:
            self._output = DisplayHandle()
            self._output.display(picture, raw=True)
            self._shell.events.register("post_run_cell", self._add_slider)
        else:
            self._output.update(picture, raw=True)
        if number > MAX_SLIDER_FRAMES:
            self._pictures.popitem()
        self._pictures[number], self._latest = file.getvalue(), picture

    def _add_slider(self, result: object) -> None:
        from gridcore.drawing.slider import for_notebook, slider_page

        self._shell.events.unregister("post_run_cell", self._add_slider)
        pictures, self._pictures = self._pictures, {}
        if len(pictures) > 1:
            title = "Move the slider, or press Play"
            if max(pictures) > MAX_SLIDER_FRAMES:
                title += f" (the first {MAX_SLIDER_FRAMES} frames, and the last)"
            page = slider_page(title, [f"frame {n}" for n in pictures], list(pictures.values()))
            slider = {"text/html": for_notebook(page, self._height)}
            self._output.update(self._latest | slider, raw=True)


class Window(Screen):
    """Opens with the first frame. Once the user has closed it, it is as no screen."""

    def __init__(self, title: str) -> None:
        self.takes_keys = True
        self._title = title
        self._window: pygame.Window | None = None
        self._keys: list[str] = []

    def show(self, frame: Array) -> None:
        if not self.takes_keys:
            return
        self._picture = pygame.image.frombytes(frame.tobytes(), frame.shape[1::-1], "RGB")
        if self._window is None:
            pygame.display.init()
            desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.9)
            size = self._picture.get_rect()
            size = size if size.w <= desktop.w and size.h <= desktop.h else size.fit(desktop)
            self._window = pygame.Window(self._title, size.size, resizable=True)
        self._paint(self._window)
        self._listen()

    def key(self, seconds: float = math.inf) -> str | None:
        end = time.monotonic() + seconds
        self._listen()
        while self._window and not self._keys and time.monotonic() < end:
            time.sleep(0.005)
            self._listen()
        return self._keys.pop(0) if self._keys else None

    def close(self) -> None:
        if self._window is not None and pygame.display.get_init():
            self._window.destroy()
        self._window, self.takes_keys = None, False

    def _listen(self) -> None:
        for event in pygame.event.get() if self._window else []:
            if self._window is None or getattr(event, "window", None) not in (None, self._window):
                continue
            self.attended |= event.type in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN)
            if event.type == pygame.KEYDOWN:
                digit = event.unicode if event.unicode.isdecimal() else ""  # on any layout
                self._keys = [*self._keys[-7:], digit or pygame.key.name(event.key)]
            elif event.type == pygame.WINDOWCLOSE:
                self.close()
            elif event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                self._paint(self._window)

    def _paint(self, window: pygame.Window) -> None:
        surface = window.get_surface()
        place = self._picture.get_rect().fit(surface.get_rect())
        surface.fill("white")
        surface.blit(pygame.transform.smoothscale(self._picture, place.size), place)
        window.flip()


class Terminal(Screen):
    """It shows nothing, and takes each line that is typed for a key."""

    takes_keys = attended = True

    def __init__(self, prompt: str) -> None:
        self._prompt = prompt

    def key(self, seconds: float = math.inf) -> str | None:
        try:
            return input(self._prompt).strip().lower() or "return"
        except (EOFError, OSError):  # nobody can type
            self.takes_keys = False
            return None


def open_screen(title: str) -> Screen:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return Inline(shell)
    # Asked for a display where there is none, SDL writes complaints to the terminal.
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        return Screen()
    try:
        pygame.display.init()
    except pygame.error:
        return Screen()
    return Screen() if pygame.display.get_driver() in ("dummy", "offscreen") else Window(title)
