"""Models in files: Cassandra's text format, and numpy's `.npz`."""

import os
from pathlib import Path

from gridcore import checks
from gridcore.atomic import replacing
from gridcore.errors import FileError, InputError, LimitError
from gridcore.models.files.cassandra import read_cassandra
from gridcore.models.files.cassandra_writer import cassandra_lines
from gridcore.models.files.npz import read_npz, write_npz
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP
from gridcore.other_formats import refuse_other_formats

MODEL_SUFFIXES = (".mdp", ".pomdp", ".npz")


def load_model(path: str | os.PathLike[str]) -> TabularMDP | TabularPOMDP:
    """Read an MDP or a POMDP from a file.

    Args:
        path: an `.npz` archive, or text in Cassandra's format. The endings of other tools'
            formats, such as `.prism`, are refused.

    Returns:
        A `TabularPOMDP` if the file describes observations, and otherwise a `TabularMDP`.

    Raises:
        FileError: the file is missing or not a model. The message names it, and the line if any.
        LimitError: the model is past a limit of size or memory.
    """
    path = Path(path).expanduser()
    try:
        refuse_other_formats(path)
        if path.suffix.lower() == ".npz":
            return read_npz(path)
        checks.fits_memory("reading it", 8 * path.stat().st_size)
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            return read_cassandra(lines)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from error
    except InputError as error:
        raise FileError(f"{path}: {error}") from error
    except LimitError as error:
        raise LimitError(f"{path}: {error}") from error


def save_model(model: object, path: str | os.PathLike[str]) -> None:
    """Write a model, so that `load_model` gives the same one.

    An existing file is replaced only once the new one is complete.

    Args:
        model: for a `.mdp`, anything that `TabularMDP.of` takes; for a `.pomdp`, anything that
            `TabularPOMDP.of` takes. An `.npz` holds a `TabularPOMDP`, or the MDP of anything else.
        path: a name that ends in `.mdp`, `.pomdp` or `.npz`.

    Raises:
        InputError: the name has another ending, or the format cannot hold the model.
        NoExactAnswer: `model` has no model of that kind.
        LimitError: the model is too large for a text file.
        OSError: the file cannot be written.
    """
    path = Path(path).expanduser()
    require_model_name(path)
    suffix = path.suffix.lower()
    if isinstance(model, TabularPOMDP) and suffix == ".mdp":
        raise InputError(f"{path}: the name of a POMDP must end in .pomdp or .npz")
    if isinstance(model, TabularMDP) and suffix == ".pomdp":
        raise InputError(f"{path}: the name of an MDP must end in .mdp or .npz")
    is_pomdp = suffix == ".pomdp" or isinstance(model, TabularPOMDP)
    tabular = TabularPOMDP.of(model) if is_pomdp else TabularMDP.of(model)
    with replacing(path) as file:
        if suffix == ".npz":
            write_npz(tabular, file)
        else:
            file.writelines(f"{line}\n".encode() for line in cassandra_lines(tabular))


def require_model_name(path: Path) -> None:
    """Raise `InputError` unless `save_model` can tell the format from this name."""
    if path.suffix.lower() not in MODEL_SUFFIXES:
        raise InputError(f"{path}: the name must end in .mdp, .pomdp or .npz")
