"""An env's arguments as plain data: maps become text, and the user's code becomes its name."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gridcore import LAYOUTS, GridMap, as_map, checks
from gridcore.maps.files import is_path
from peas.common import plugins

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
OBJECT = "<an object>"  # begins the text that stands for what has no plain form


def plain(value: object) -> Json:
    """`value` as JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return Path(value).as_posix()
    if isinstance(grid := getattr(value, "grid", value), GridMap):
        return f"{grid}\n"
    if name := plugins.name_of(value):
        return name
    if getattr(value, "__dict__", None) == {} and (name := plugins.name_of(type(value))):
        return name  # an instance with no state of its own, as a sensor often is
    kind = getattr(value, "__qualname__", type(value).__qualname__)
    return f"{OBJECT} {value!r}" if dataclasses.is_dataclass(value) else f"{OBJECT} {kind}"


def texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def with_code(value: Json, folder: Path) -> object:
    """`value` with what each `file.py:name` or `module:name` in it stands for."""
    if isinstance(value, list):
        return [with_code(item, folder) for item in value]
    if isinstance(value, dict):
        return {key: with_code(item, folder) for key, item in value.items()}
    named = isinstance(value, str) and plugins.names_code(value)
    return plugins.load(str(value), folder) if named else value


def with_maps_read(arguments: Mapping[str, object], key: str, folder: Path) -> dict[str, object]:
    """`arguments` with each file that the argument `key` names replaced by its map text."""
    given, result = arguments.get(key), dict(arguments)
    listed = isinstance(given, list | tuple)
    sources = list(given) if isinstance(given, list | tuple) else [given]
    files = [source for source in sources if _is_file(source, arguments.get("legend"))]
    paths = [folder / Path(str(source)).expanduser() for source in files]
    if not files or (listed and not any(map(os.path.isfile, paths))):  # it may hold a map's rows
        return result
    reading = {name: result.pop(name) for name in ("cell_size", "legend") if name in result}
    texts: list[object] = []
    for source in sources:
        if source in files:
            path = folder / Path(str(source)).expanduser()
            if str(source).isalpha() and not path.exists():
                checks.known("layout or file", [source], LAYOUTS)
            source = path
        grid = as_map(source, **reading)  # type: ignore[arg-type]
        texts.append(f"{grid}\n")
        if key == "map" and grid.start in grid.goals:
            result.setdefault("start", grid.start)  # map text cannot put the start on a goal
    return result | {key: texts if listed else texts[0]}


def _is_file(source: object, legend: object) -> bool:
    generator = isinstance(source, str) and source in LAYOUTS
    return is_path(source, legend) and not generator and not plugins.names_code(source)  # type: ignore[arg-type]
