"""Writing a GIF frame by frame. Pillow's own `save` would hold every frame in memory."""

from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from gridcore.jit import Array

_UNCHANGED = 255  # the transparent entry of each frame's palette


class GifWriter:
    """Stores only the pixels that differ from the frame before, each time with a new palette."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._last: Array | None = None

    def add(self, frame: Array, milliseconds: float) -> None:
        """Show an RGB array for that long. It is scaled to the size of the first."""
        if self._last is None:
            blank = Image.new("P", frame.shape[1::-1])
            self._file.writelines(GifImagePlugin.getheader(blank, info={"loop": 0})[0])
            self._last = ~frame
        elif frame.shape != self._last.shape:
            frame = np.asarray(Image.fromarray(frame).resize(self._last.shape[1::-1]))
        differs = frame != self._last
        changed = differs[..., 0] | differs[..., 1] | differs[..., 2]
        changed[0, 0] |= not changed.any()  # a frame needs a pixel
        colours = Image.fromarray(frame[changed][None]).quantize(_UNCHANGED)
        entries = np.full(changed.shape, _UNCHANGED, np.uint8)
        entries[changed] = np.asarray(colours)[0]
        box = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
        part = Image.fromarray(entries).crop(box)
        part.putpalette(bytes(colours.getpalette() or []).ljust(3 * 256, b"\0"))
        options = {"disposal": 1, "include_color_table": True, "transparency": _UNCHANGED}
        self._file.writelines(
            GifImagePlugin.getdata(part, box[:2], duration=milliseconds, **options)
        )
        self._last = frame

    def close(self) -> None:
        self._file.write(b";")  # the trailer of a GIF
