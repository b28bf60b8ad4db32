"""What a question is given, and what it hands back."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes

from gridcore import checks
from gridcore.errors import InputError
from peas.common import charts
from peas.common.progress import Track, untracked
from peas.report.users_agents import UsersAgents
from peas.scoring import intervals
from peas.worlds import World, starts
from peas.worlds.vacuum import ROOM, RoomTask

MAX_ENVS = 8192  # that the search for reflex tables holds at once
TIE = 1e-9  # exact scores that are this close are equal


@dataclass
class Brief:
    """What the user has asked of the report."""

    seed: int = 0
    episodes: int = 300
    agents: list[str] = field(default_factory=list)  # the user's, to add where they fit
    maps: list[str] = field(default_factory=list)
    track: Track = untracked

    def __post_init__(self) -> None:
        self.rooms = {Path(name).name: World.of(ROOM, map=name) for name in self.maps}
        if len(self.rooms) < len(self.maps):
            raise InputError("two of the maps have the same name")
        for name, world in self.rooms.items():
            task = world.task()
            task.env.reset(seed=0)
            cells = len(task.text())
            checks.fits_memory(f"the search for reflex tables in {name}", MAX_ENVS * cells)
        self.users = UsersAgents(self.agents)

    def choosing_seeds(self, count: int) -> range:
        """Seeds of the episodes on which agents are chosen. None of them is ever scored."""
        seeds = starts.world_seeds(count, self.seed)
        return range(seeds.start + 2**31, seeds.stop + 2**31)


def room(**arguments: object) -> RoomTask:
    return RoomTask(World.of(ROOM, arguments).make())


@dataclass
class Table:
    caption: str
    columns: list[str]
    rows: list[list[str]]
    names: int = 1  # how many columns hold names, before the numbers


@dataclass
class Picture:
    caption: str
    png: bytes

    @classmethod
    def of_chart(cls, caption: str, axes: Axes) -> "Picture":
        file = io.BytesIO()
        charts.figure_of(axes).savefig(file, format="png", dpi=150, metadata={"Software": None})
        return cls(caption, file.getvalue())

    @property
    def source(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


Part: TypeAlias = str | Table | Picture  # text is a paragraph


@dataclass
class Section:
    """A question, its short answer, the evidence, and the figures for results.json."""

    question: str
    verdict: str
    parts: list[Part]
    results: Mapping[str, object]


def plus_minus(score: Mapping[str, float], digits: int = 1) -> str:
    return intervals.plus_minus(score["mean"], score["ci95"], digits)


def sign(difference: Mapping[str, float]) -> int:
    """1 or -1 if the difference's interval lies above or below 0, and 0 if it cannot be told."""
    return int(np.sign(difference["mean"])) * (abs(difference["mean"]) > difference["ci95"])


def in_words(names: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "none"
