"""The contents of `run.json`, and the migration from its earlier formats."""

import json
from pathlib import Path
from typing import Annotated

import pydantic
from pydantic import JsonValue

from gridcore import checks
from gridcore.errors import FileError, InputError
from peas.common.fingerprint import Fingerprint
from peas.common.schema import Schema, checked
from peas.worlds import from_format_1
from peas.worlds.starts import MAX_SEED

FORMAT = 4
RECORD, CHECKPOINT = "run.json", "policy.npz"  # the two files that make a run

# Format 1 stored every setting for every learner. These are the ones that each learner ignored.
_TABLES_IGNORED = ("memory", "width", "batch", "epochs", "entropy", "gae_lambda", "reward_scale")
_IGNORED_IN_FORMAT_1 = {
    "q-learning": _TABLES_IGNORED,
    "sarsa": _TABLES_IGNORED,
    "expected-sarsa": _TABLES_IGNORED,
    "ppo": ("epsilon",),
    "recurrent-ppo": ("epsilon",),
    "a2c": ("epsilon", "batch", "epochs"),
    "dqn": ("entropy", "gae_lambda"),
}


class StoredWorld(Schema):
    env: str
    arguments: dict[str, JsonValue]
    map_name: str = ""
    wrappers: list[str] = pydantic.Field(default_factory=list)


class StoredSettings(Schema, extra="allow"):
    """The other keys are the learner's own, and it checks them when it is loaded."""

    algo: str
    steps: Annotated[int, pydantic.Field(ge=1)]


class Record(Schema):
    format: int
    first_format: int = 1  # the format in which the run was begun
    world: StoredWorld
    settings: StoredSettings
    seed: Annotated[int, pydantic.Field(ge=0, le=MAX_SEED)]
    steps_run: Annotated[int, pydantic.Field(ge=0)] | None = None  # format 1 does not say
    greedy: bool | None = None  # for the reader: what the checkpoint says was chosen
    fits: dict[str, JsonValue]  # what the policy depends on; see `interface_of`
    code: Fingerprint = pydantic.Field(default_factory=dict)  # formats 1 to 3 have none
    versions: dict[str, str]


class LaterFormat(InputError):
    pass


def checked_format(found: object) -> int:
    if checks.integer("format", found, least=1) > FORMAT:
        raise LaterFormat(f"it has format {found}, from a later release; upgrade peas-gym")
    return checks.integer("format", found)


def read_record(folder: Path) -> Record:
    """The run's record in today's format. Raises `FileError` if it is missing or damaged."""
    path = folder / RECORD
    if not path.is_file():
        raise FileError(f"{folder} holds no training run: it has no {RECORD}")
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data, dict):
            checked_format(data.get("format"))  # first, since a later format has other keys
        record = checked(Record, data)
        return _from_format_1(record) if record.format == 1 else record
    except LaterFormat as error:
        raise FileError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is damaged: {error}") from error


def _from_format_1(record: Record) -> Record:
    checks.known("algorithm", [record.settings.algo], _IGNORED_IN_FORMAT_1)
    data = record.model_dump()
    data["world"]["arguments"] = from_format_1(record.world.env, record.world.arguments)
    for name in _IGNORED_IN_FORMAT_1[record.settings.algo]:
        data["settings"].pop(name, None)
    return checked(Record, data | {"format": FORMAT})
