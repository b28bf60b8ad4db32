"""Reading maps. Each format has a module; `load_map` picks one by the file's name."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gridcore.errors import FileError, InputError
from gridcore.jit import Array
from gridcore.maps.cells import SYMBOLS
from gridcore.maps.files import image, legends, movingai, ros, table
from gridcore.maps.files.legends import LegendLike
from gridcore.maps.files.text import parse_characters, read_text
from gridcore.maps.gridmap import GridMap
from gridcore.other_formats import refuse_other_formats

MapLike: TypeAlias = GridMap | str | os.PathLike[str] | Sequence[Sequence[float | str]] | Array


def load_map(
    path: str | os.PathLike[str],
    cell_size: float | None = None,
    legend: LegendLike | None = None,
    *,
    pad: bool = False,
    header: bool | None = None,
    margin: bool | None = None,
) -> GridMap:
    """Read a map from a file, whose ending gives its format.

    Args:
        path: a file of map text; a table (`.csv`, `.tsv`, `.npy` or `.json`); an image; a Moving AI
            `.map` or `.scen`; or a ROS `.yaml`.
        cell_size: the side of a cell, in pixels for an image and in metres for a ROS map.
        legend: a dict from the file's characters to ours, or "pacman", "cs50" or "frozenlake".
            For an image, it says whether "grey" is a wall, "#", or blur on the floor, ".".
        pad: whether to fill short rows with walls, in map text that has no legend.
        header: whether a table's first row, below any title, labels the columns. It is needed
            only if that row could also be cells, as `0,1` could.
        margin: whether to drop the blank columns on the right of text in which a blank is a cell.
            It is needed only if they lie beyond a solid wall.

    Returns:
        The map.

    Raises:
        FileError: the file is missing, too large or not a valid map, or an option does not suit
            its format. The message names the file, the place and the cause.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".scen" and cell_size is None:
        return load_scenario(path, legend=legend)
    with naming(path):
        refuse_other_formats(path)
        if suffix in (".mdp", ".pomdp"):
            raise InputError("this is a model in Cassandra's format, not a map of cells")
        if suffix in (".yaml", ".yml"):
            refuse_options(legend=legend)
            return ros.read(path, cell_size)
        if suffix in image.SUFFIXES:
            return image.read(path, cell_size, legend)
        refuse_options(cell_size=cell_size)
        if suffix == ".npy":
            return table.from_rows(np.load(path, mmap_mode="r", allow_pickle=False), legend)
        if suffix == ".json":
            return as_map(_json_rows(path), legend=legend, margin=margin)
        if suffix in table.SUFFIXES:
            return table.parse_table(read_text(path, table.MAX_BYTES), legend, header)
        return _parse(read_text(path), legend, pad, header, margin)


def load_scenario(
    path: str | os.PathLike[str],
    index: int = 0,
    grid: GridMap | None = None,
    legend: LegendLike | None = None,
) -> GridMap:
    """Read one problem of a Moving AI `.scen` file.

    Args:
        path: the `.scen` file.
        index: the number of the problem, counted from 0.
        grid: the map. By default it is read from the file that the problem names.
        legend: the legend for that file, as for `load_map`.

    Returns:
        The map, with the problem's start and goal marked.

    Raises:
        FileError: a file is missing or not valid, or the problem is missing or is for another map.
    """
    path = Path(path).expanduser()
    with naming(path):
        problem = movingai.parse_scenario(read_text(path), index)
        if grid is None:
            map_path = movingai.find_map(path, problem.map_name)
            with naming(map_path):
                grid = movingai.parse_map(read_text(map_path), legend)
        if grid.shape != problem.shape:
            raise InputError(f"it is for a map of {problem.shape} cells, not {grid.shape}")
        return grid.marked(problem.start, [problem.goal])


def is_path(source: object, legend: LegendLike | None = None) -> bool:
    """Whether `source` names a file, and is not itself the text of a map."""
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    used = set(source.strip())
    if "\n" in source or used <= set(SYMBOLS):
        return False
    return not used <= legends.codes_of(legend).keys() or os.path.isfile(source)


def as_map(
    source: object,
    cell_size: float | None = None,
    legend: LegendLike | None = None,
    *,
    margin: bool | None = None,
) -> GridMap:
    """Make a map from anything that the envs take as one.

    Args:
        source: a `GridMap`, map text, a file's path, a list of rows of text, or nested lists or an
            array in which 0 is free and 1 is a wall.
        cell_size: as for `load_map`.
        legend: as for `load_map`.
        margin: as for `load_map`.

    Returns:
        The map.

    Raises:
        InputError: `source` is not a valid map. For a file, the error is a `FileError`.
        LimitError: a side is longer than 4096 cells.
    """
    if getattr(source, "borders", None):
        raise InputError(
            "this map has borders between free cells, and only MDPProblem, RLProblem and "
            "SearchProblem follow those; use one of them, or put wall cells in their place"
        )
    source = getattr(source, "grid", source)  # a kuimaze2.Map holds its GridMap there
    if isinstance(source, str | os.PathLike) and is_path(source, legend):
        return load_map(source, cell_size, legend, margin=margin)
    refuse_options(cell_size=cell_size)
    if isinstance(source, GridMap):
        refuse_options(legend=legend)
        return source
    if isinstance(source, str):
        return _parse(source, legend, margin=margin)
    if isinstance(source, np.ndarray) and source.ndim == 1 and source.dtype.kind == "U":
        source = source.tolist()
    if isinstance(source, list | tuple) and all(isinstance(row, str) for row in source):
        return _parse_rows([row.rstrip("\r\n") for row in source], legend, margin)
    if isinstance(source, list | tuple | np.ndarray):
        return table.from_rows(source, legend)
    raise InputError(
        f"expected a map, map text, a file's path, a list of rows or an array, not {source!r}"
    )


def refuse_options(cell_size: float | None = None, legend: LegendLike | None = None) -> None:
    """Raise an InputError for an option that was given for a map that has no use for it."""
    if cell_size is not None:
        raise InputError("cell_size needs a map with a scale: an image or a ROS .yaml file")
    if legend is not None:
        raise InputError("legend needs a map that is written as text or as a table")


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name before any error from reading it."""
    try:
        yield
    except (ValueError, OSError, EOFError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _json_rows(path: Path) -> list[object]:
    if not isinstance(rows := json.loads(read_text(path, table.MAX_BYTES)), list):
        raise InputError("a map in JSON is a list of rows")
    return rows


def _parse(
    text: str,
    legend: LegendLike | None,
    pad: bool = False,
    header: bool | None = None,
    margin: bool | None = None,
) -> GridMap:
    if movingai.is_map(text):
        return movingai.parse_map(text, legend)
    if table.is_table(text, legend):
        return table.parse_table(text, legend, header)
    return parse_characters(text, legend, pad, margin)


def _parse_rows(rows: list[str], legend: LegendLike | None, margin: bool | None) -> GridMap:
    if any("\n" in row for row in rows):
        raise InputError("a list holds the rows of one map, but this one holds whole maps")
    text = "\n".join(rows)
    if rows and set(text) <= set("01\n"):
        return table.from_rows(rows, legend)
    return _parse(text, legend, header=False, margin=margin)
