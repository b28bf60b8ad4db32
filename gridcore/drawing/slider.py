"""Pictures under a slider, as one HTML page."""

import base64
import html
from collections.abc import Sequence
from importlib import resources

import jinja2


def slider_page(title: str, captions: Sequence[str], pictures: Sequence[bytes]) -> str:
    """A page that needs no other file. Each picture is the contents of a PNG file."""
    template = resources.files(__package__).joinpath("slider.html").read_text(encoding="utf-8")
    frames = [
        {"caption": caption, "picture": base64.b64encode(picture).decode()}
        for caption, picture in zip(captions, pictures, strict=True)
    ]
    return jinja2.Template(template, autoescape=True).render(title=title, frames=frames)


def for_notebook(page: str, picture_height: int) -> str:
    """In a frame of its own, the page's script and keys do not meet the notebook's."""
    size = f'width="100%" height="{picture_height + 150}" style="border: 0"'
    return f'<iframe sandbox="allow-scripts" {size} srcdoc="{html.escape(page)}"></iframe>'
