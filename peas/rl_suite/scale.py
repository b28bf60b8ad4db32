"""The scores that count as 0 and as 1 in a task, and the most that can be expected there.

Each version of the suite fixes them in a file, which has an entry for every test episode.
"""

import functools
import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from gridcore.errors import InputError
from peas.common.files import Row
from peas.sweeps.store import DATABASE
from peas.worlds.twins import named_id

VERSION = 2  # of the suite: its ids, test episodes and scales


@dataclass(frozen=True)
class Scale:
    zero: float  # the better of doing nothing and acting at random
    zero_agent: str
    one: float  # the exact optimum with the task's sensors, or else the best built-in agent
    one_agent: str
    ceiling: float  # a proven bound on the expected score with those sensors

    @classmethod
    def shipped(cls, version: int, task: str, episodes: int) -> Self:
        """The scale of the first `episodes`. Raises `InputError` if they have none."""
        if episodes > (most := episode_count(version, task)):
            raise InputError(f"{task} has only {most} test episodes, not {episodes}")
        own = shipped_scales(version)[task]
        zero, one, ceiling = (
            float(np.mean(np.atleast_1d(own[name])[:episodes]))  # a number stands for all episodes
            for name in ("zero", "one", "ceiling")
        )
        if one <= zero:
            raise InputError(f"{task} needs more episodes: nothing beats chance in so few")
        return cls(zero, own["zero_agent"], one, own["one_agent"], ceiling)

    def normalised(self, score: float) -> float:
        return (score - self.zero) / (self.one - self.zero)


def scales_path(version: int) -> Path:
    return Path(__file__).with_name(f"scales-{version}.json")


@functools.cache
def shipped_scales(version: int) -> dict[str, Row]:
    scales: dict[str, Row] = json.loads(scales_path(version).read_bytes())
    return scales


def episode_count(version: int, task: str) -> int:
    return len(shipped_scales(version)[task]["zero"])


def recorded_scales(folder: Path) -> dict[str, Scale]:
    """The scales in a folder's database. Only version 1, which played for them, left any there."""
    query, found = "SELECT row FROM results WHERE instr(row, '\"zero_agent\"')", {}
    address = f"{(folder / DATABASE).absolute().as_uri()}?mode=rw"
    # The sweep's store reports a damaged database, and sets aside a damaged row.
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        for (text,) in database.execute(query):
            with suppress(ValueError, KeyError):
                row = json.loads(text)
                found[named_id(row["env"])] = Scale(*(row[one.name] for one in fields(Scale)))
    return found
