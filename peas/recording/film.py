"""A recording's frames, as a GIF or as one HTML page with a slider."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from gridcore.drawing.slider import for_notebook, slider_page
from gridcore.jit import Array
from peas.common.files import check_output, replacing, write_text
from peas.recording.gif import GifWriter
from peas.recording.pictures import png
from peas.recording.snapshots import Snapshot

MAX_PICTURE_BYTES = 6_000_000  # of all frames together, as estimated from the last


class Recording:
    """The frames of a recording. As the last value of a notebook's cell, it shows a slider.

    Attributes:
        title: the algorithm and the problem.
        captions: a line of text for each frame.
    """

    def __init__(
        self, title: str, snapshots: Sequence[Snapshot], draw: Callable[[Snapshot], Array]
    ) -> None:
        last = png(draw(snapshots[-1]))
        count = min(len(snapshots), max(2, MAX_PICTURE_BYTES // len(last)))
        chosen = np.linspace(len(snapshots) - 1, 0, count).round().astype(int)[::-1]
        self.title = title
        self.captions = [snapshots[i].caption for i in chosen]
        self._pictures = [*(png(draw(snapshots[i])) for i in chosen[:-1]), last]

    def frame(self, index: int) -> Array:
        """One frame as an RGB array."""
        return np.asarray(Image.open(io.BytesIO(self._pictures[index])).convert("RGB"))

    def save(self, path: str | Path) -> None:
        """Write the recording to a file, which is replaced if it exists.

        Args:
            path: a name that ends in `.gif` or `.html`.

        Raises:
            InputError: the name has another ending, or its folder cannot be written.
        """
        path = Path(path).expanduser()
        check_output(path, True, ".gif", ".html")
        if path.suffix.lower() == ".html":
            write_text(path, self.page())
            return
        with replacing(path) as file:
            gif, last = GifWriter(file), len(self.captions) - 1
            for index in range(last + 1):
                gif.add(self.frame(index), 2500 if index == last else 250)
            gif.close()

    def page(self) -> str:
        """An HTML page that needs no other file."""
        return slider_page(self.title, self.captions, self._pictures)

    def _repr_html_(self) -> str:
        return for_notebook(self.page(), len(self.frame(0)))
