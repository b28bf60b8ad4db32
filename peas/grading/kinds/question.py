"""What the kinds have in common."""

import base64
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np
from PIL import Image

from gridcore.jit import Array
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import Student
from peas.grading.marks import Verdict

Launch = Callable[[], AbstractContextManager[Student]]  # imports the program in a new process


class Question(Protocol):
    """One map, or the episodes of one env. It is pickled for the grader's workers."""

    title: str
    is_hidden: bool

    def preparation(self) -> Callable[[Connection], Run]:
        """What sets up the student's process. It must hold nothing that is secret."""

    def pose(self, launch: Launch) -> Verdict:
        """Run the program and judge it. Raises `Failure` if it gives no answer to judge."""


def png(frame: Array) -> str:
    """A picture as a `Verdict` holds it."""
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "png", compress_level=3)
    return base64.b64encode(file.getvalue()).decode()


def figure(number: float) -> str:
    """To three significant digits, or to a whole number if it has more."""
    text = np.format_float_positional(number + 0.0, 3, fractional=False, trim="-")
    text = f"{number:,.0f}" if abs(number) >= 100 else text
    return text.replace("-", "−").replace("inf", "∞")
