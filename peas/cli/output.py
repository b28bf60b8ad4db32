"""Tables on standard output; progress and notes on standard error."""

import io
import os
import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import TextIO

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from gridcore.models import listing
from peas.common.files import strict_json
from peas.common.progress import T


@dataclass
class _Session:
    stdout: TextIO | None = None  # the true standard output, while it is kept for JSON
    debug: bool = False


_session = _Session()


def begin(debug: bool, json: bool, own_process: bool) -> None:
    """With `json`, whatever else is printed from now on goes to standard error."""
    _session.debug = debug
    for stream in (sys.stdout, sys.stderr):
        # Not every terminal has arrows, and neither has Windows' own encoding of files and pipes.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    if json and own_process:  # C libraries, child processes and exit handlers write there too
        _session.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
    elif json:
        _session.stdout, sys.stdout = sys.stdout, sys.stderr


def end() -> None:
    if _session.stdout is not None and sys.stdout is sys.stderr:
        sys.stdout = _session.stdout
    _session.stdout = None


def print_json(data: object) -> None:
    print(strict_json(data), end="", file=_session.stdout, flush=True)


def failure(error: BaseException, message: str) -> None:
    """One line; with `--debug`, after the whole traceback."""
    if _session.debug:
        traceback.print_exception(error)
    note(f"peas: {' '.join(message.splitlines())}")


def note(text: str) -> None:
    print(text, file=sys.stderr)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns hold names, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(columns):
        table.add_column(name, justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


class Meter:
    """Progress bars. Where standard error is no terminal, a line every so often."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._last_line = progress, time.monotonic()

    def track(self, items: Collection[T], title: str) -> Iterator[T]:
        task = self._progress.add_task(title, total=len(items))
        try:
            for done, item in enumerate(items, start=1):
                yield item
                self._update(task, done, len(items), title)
        finally:
            self._progress.remove_task(task)

    def bar(self, title: str, total: float | None = None) -> Callable[[float, str], None]:
        """A function to tell how much is done, with a few words."""
        task = self._progress.add_task(title, total=total)
        return lambda done, words: self._update(task, done, total, f"{title} {words}")

    def _update(self, task: TaskID, done: float, total: float | None, words: str) -> None:
        if not self._progress.disable:
            self._progress.update(task, completed=done, description=words)
        elif time.monotonic() - self._last_line > 20:
            self._last_line = time.monotonic()
            note(f"{words.strip()}: {done:,}" + (f" of {total:,}" if total else ""))


@contextmanager
def working() -> Iterator[Meter]:
    """Meanwhile, whatever users' code prints goes to standard error, away from the results."""
    console = Console(stderr=True)
    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    meter = Meter(progress)
    token = listing.track.set(meter.track)
    try:
        with redirect_stdout(sys.stderr), progress:
            yield meter
    finally:
        listing.track.reset(token)
