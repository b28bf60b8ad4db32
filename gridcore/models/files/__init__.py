"""Models in files: Cassandra's text format, numpy's `.npz`, and the model checkers' UMB."""

import os
from pathlib import Path

from gridcore import checks
from gridcore.atomic import replacing
from gridcore.errors import FileError, InputError, LimitError
from gridcore.models.files.cassandra import read_cassandra
from gridcore.models.files.cassandra_writer import cassandra_lines
from gridcore.models.files.npz import read_npz, write_npz
from gridcore.models.files.objectives import Objective, mdp_for
from gridcore.models.files.umb import read_umb
from gridcore.models.files.until_goal import UntilGoal
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP
from gridcore.other_formats import refuse_other_formats

_WRITTEN_SUFFIXES = (".mdp", ".pomdp", ".npz")
MODEL_SUFFIXES = (*_WRITTEN_SUFFIXES, ".umb")


def load_model(
    path: str | os.PathLike[str],
    reach: str | None = None,
    avoid: str | None = None,
    reward: str | None = None,
    minimise: bool = False,
) -> TabularMDP | TabularPOMDP:
    """Read an MDP or a POMDP from a file.

    Args:
        path: an `.npz` archive, a `.umb` file, or text in Cassandra's format. The endings of other
            tools' formats, such as `.prism`, are refused. The other arguments are for `.umb` only.
        reach: the label of the goal states. Alone, it asks for the probability of reaching one.
        avoid: the label of the states that must not come before the goal.
        reward: the name of a reward. With `reach`, the value is the reward until the goal, which
            is infinite under a policy that may miss the goal. Alone, it is the total reward.
        minimise: whether the least is sought. The model is then `from_costs`.

    Returns:
        A `TabularPOMDP` if the file describes observations, and otherwise a `TabularMDP`.

    Raises:
        FileError: the file is missing, is not a model, or does not fit the objective. The message
            names it, and the line if any.
        LimitError: the model is past a limit of size or memory.
    """
    path = Path(path).expanduser()
    objective = Objective(reach, avoid, reward, minimise)
    try:
        refuse_other_formats(path)
        if path.suffix.lower() == ".umb":
            return mdp_for(read_umb(path, objective), objective)
        if objective != Objective():
            raise InputError("reach, avoid, reward and minimise are only for a .umb file")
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
    if isinstance(model, UntilGoal) and not model.from_costs:
        raise InputError(f"{path}: the format cannot hold this model's infinite values")
    is_pomdp = suffix == ".pomdp" or isinstance(model, TabularPOMDP)
    tabular = TabularPOMDP.of(model) if is_pomdp else TabularMDP.of(model)
    with replacing(path) as file:
        if suffix == ".npz":
            write_npz(tabular, file)
        else:
            file.writelines(f"{line}\n".encode() for line in cassandra_lines(tabular))


def require_model_name(path: Path) -> None:
    """Raise `InputError` unless `save_model` can tell the format from this name."""
    if path.suffix.lower() not in _WRITTEN_SUFFIXES:
        raise InputError(f"{path}: the name must end in .mdp, .pomdp or .npz")
