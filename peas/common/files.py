"""Writing results so that nothing is lost, and so that users' text stays text."""

import codecs
import csv
import json
import math
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np

from gridcore.atomic import replacing as replacing
from gridcore.errors import FileError, InputError

LOCK = ".lock"
# A result as JSON holds it. The keys depend on the command and the env: see docs/commands.md.
Row: TypeAlias = dict[str, Any]


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_csv(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, object]],
    encoding: str = "utf-8",
) -> None:
    with replacing(path) as file:
        writer = csv.writer(codecs.getwriter(encoding)(file))
        writer.writerow(columns)
        writer.writerows([_no_formula(row.get(name)) for name in columns] for row in rows)


def _no_formula(cell: object) -> object:
    """A spreadsheet would run text that begins with one of these signs."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def strict_json(data: object) -> str:
    """With numbers that are not finite as the strings "inf", "-inf" and "nan"."""
    return json.dumps(_plain(data), indent=2, allow_nan=False) + "\n"


def _plain(data: object) -> object:
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, Mapping):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    return str(data) if isinstance(data, float) and not math.isfinite(data) else data


def check_output(path: Path | None, force: bool, *suffixes: str) -> None:
    """Raise `InputError` before the work if its result could not, or may not, be saved there."""
    if path is not None:
        if suffixes and path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
        refuse_overwrite(force, path)
        require_writable(path.parent)


def refuse_overwrite(force: bool, *paths: Path | None) -> None:
    for path in filter(None, paths):
        if path.is_dir():
            raise InputError(f"{path} is a folder; expected a file's name")
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another name, or pass --force to replace it")


def require_writable(folder: Path) -> None:
    """Raise `FileError` now if no file could be written into `folder` later. Nothing is made."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        (probe := existing / f".{uuid.uuid4().hex}").touch()
        probe.unlink()
    except OSError as error:
        raise FileError(f"cannot write into {folder}: {error.strerror}") from error


def refuse_used_folder(folder: Path) -> None:
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder} holds other files; choose a new or empty folder")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder` and lock it. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another peas command is working in {folder}") from None
    with lock:
        yield
