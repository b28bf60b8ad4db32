"""Work in a process of its own, which a time limit can end even inside compiled code."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from peas.common.worker import TimedOut, Worker

T = TypeVar("T")


def within(limit: float, work: Callable[[], T], warm_up: Callable[[], object]) -> T | None:
    """The result of `work`, or None if it takes over `limit` seconds after `warm_up`.

    Raises `PeasError` if it fails.
    """
    with closing(Worker(benchmark=True)) as worker:
        worker.call(warm_up)
        try:
            return worker.call(work, limit)
        except TimedOut:
            return None
