"""Telling in one line what went wrong in the user's code, and where."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gridcore.errors import PeasError
from peas.common.origins import is_users as is_users


class UserCodeError(PeasError):
    """The user's code raised an exception, which is this one's `__cause__`."""


def describe(error: BaseException) -> str:
    """One line that says what happened and, unless the error is ours, in which file and line."""
    if isinstance(error, UserCodeError):
        return str(error)
    frame = users_frame(error)
    if isinstance(error, PeasError):
        words = str(error)
    elif isinstance(error, SystemExit):
        words = f"it called sys.exit({'' if error.code is None else repr(error.code)})"
    elif isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({_place(error.filename, error.lineno)})"
    else:
        words = f"{type(error).__name__}: {error}".removesuffix(": ")
        frame = frame or next(reversed(traceback.extract_tb(error.__traceback__)), None)
    words = " ".join(words.split())[:500]
    return f"{words} ({_place(frame.filename, frame.lineno)}, in {frame.name})" if frame else words


def users_frame(error: BaseException) -> traceback.FrameSummary | None:
    """The innermost place in the user's own files that the error passed through."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    in_python = (frame for frame in frames if frame.filename.endswith((".py", ".ipynb")))
    return next((frame for frame in in_python if is_users(frame.filename)), None)


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn a bug in the user's code, or its `sys.exit`, into a `UserCodeError` about `what`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, PeasError) and users_frame(error) is None:
            raise
        raise UserCodeError(f"{what} failed: {describe(error)}") from error


def _place(filename: str, line: int | None) -> str:
    inside = Path(filename).is_relative_to(Path.cwd())
    return f"{os.path.relpath(filename) if inside else filename}, line {line}"
