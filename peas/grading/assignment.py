"""The keys of an assignment file, and what each may hold."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from gridcore import checks
from gridcore.errors import InputError
from gridcore.maps.files import naming
from gridcore.maps.files.text import read_text
from peas.common.schema import Schema, checked, refuse_later_format

FORMAT = 1
Fraction = Annotated[float, Field(ge=0, le=1)]


class Assignment(Schema):
    """What every kind has."""

    kind: str
    entry: str
    file: str | None = None
    time_limit: Annotated[float, Field(gt=0, le=86_400)] = 10.0
    memory_limit: Annotated[int, Field(ge=16, le=2**24)] = 1024  # in MB
    format: Annotated[int, Field(ge=1)] = FORMAT

    @field_validator("entry")
    @classmethod
    def _is_a_name(cls, entry: str) -> str:
        if not entry.strip().isidentifier():
            raise InputError(f"entry is the name of the students' class, not {entry!r}")
        return entry.strip()


class AgentAssignment(Assignment):
    env: str
    map: str | None = None
    set: dict[str, JsonValue] = Field(default_factory=dict)
    episodes: Annotated[int, Field(ge=1, le=100_000)] = 30
    full_marks: float | None = None


class MazeAssignment(Assignment):
    maps: Annotated[list[str], Field(max_length=1000)] = Field(default_factory=list)
    hidden: Annotated[int, Field(ge=0, le=100)] = 0
    partial: bool | None = None  # credit by loss; None leaves it to the kind and to the scale
    gamma: Fraction = 0.9  # a search has no use for it, but one file can then serve three kinds

    @model_validator(mode="after")
    def _has_a_maze(self) -> Self:
        if not (self.maps or self.hidden):
            raise InputError("there is no maze: list files in maps, or draw some with hidden")
        return self


class SearchAssignment(MazeAssignment):
    costs: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)


class PolicyAssignment(MazeAssignment):
    action_probs: dict[str, float] | None = None
    rewards: dict[str, float] | None = None
    judge: Literal["everywhere", "start"] = "everywhere"


class MDPAssignment(PolicyAssignment):
    epsilon: Annotated[float, Field(gt=0)] = 1e-6


class RLAssignment(PolicyAssignment):
    judge: Literal["everywhere", "start"] = "start"
    alpha: Fraction = 0.1
    pass_mark: Annotated[float, Field(gt=0, le=1)] = 0.9  # the credit that passes a map


KINDS: dict[str, type[Assignment]] = {
    "agent": AgentAssignment,
    "search": SearchAssignment,
    "mdp": MDPAssignment,
    "rl": RLAssignment,
}


def read_assignment(path: Path) -> Assignment:
    """Raises `FileError`, naming the file and the key at fault."""
    with naming(path):
        if path.is_dir():
            raise InputError("this is a folder; name the assignment's .toml file first")
        contents = tomllib.loads(read_text(path, max_bytes=2**20))
        refuse_later_format(contents, FORMAT)
        if "kind" not in contents:
            raise InputError(f"the key kind is missing; choices: {', '.join(KINDS)}")
        checks.known("kind", [str(contents["kind"])], KINDS)
        return checked(KINDS[contents["kind"]], contents)
