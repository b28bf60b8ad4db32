"""A model as a numpy archive: ours, which has a `model_format`, or plain arrays `P` and `R`."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, TypeAlias

import numpy as np
from gymnasium import spaces

from gridcore import checks
from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.jit import Array
from gridcore.models.files.percepts import percepts_as_json, with_percepts
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP

# An archive's arrays and single values, by name. The models' constructors check their types.
_Fields: TypeAlias = dict[str, Any]

# A POMDP has a format of its own, so that no reader of MDPs takes it for one.
MDP_FORMAT, POMDP_FORMAT = 1, 2
_ARRAYS = ("offsets", "successors", "probabilities", "rewards")
_OPTIONAL = (
    *("start", "available", "start_distribution", "discount"),
    *("from_costs", "state_names", "action_names"),
)
_POMDP_ARRAYS = (
    *("prior", "percept_offsets", "percept_numbers", "percept_probabilities", "n_percepts"),
    *("after_action", "pomdp_action_names"),
)
# For each argument of `from_arrays`, the names that a plain archive may give it.
_PLAIN_NAMES = {
    "transitions": ("P", "T", "Q", "transitions"),
    "rewards": ("R", "rewards"),
    "discount": ("discount", "gamma", "beta"),
    **{name: (name,) for name in ("terminal", "start", "order", "s_indices", "a_indices")},
}


def write_npz(model: TabularMDP | TabularPOMDP, file: IO[bytes]) -> None:
    mdp, version = (
        (model, MDP_FORMAT) if isinstance(model, TabularMDP) else (model.mdp, POMDP_FORMAT)
    )
    fields = {name: getattr(mdp, name) for name in (*_ARRAYS, *_OPTIONAL)}
    if isinstance(model, TabularPOMDP):
        sensing = model.percept_chances
        parts = (model.prior, sensing.indptr, sensing.indices, sensing.data, sensing.shape[1])
        fields |= zip(_POMDP_ARRAYS, (*parts, model.after_action, model.action_names), strict=True)
        fields |= {"horizon": model.horizon, "percept_names": model.percept_names}
        fields["percepts"] = "\n".join(percepts_as_json(model)) or None
    arrays = {name: value for name, value in fields.items() if value is not None}
    np.savez(file, allow_pickle=False, model_format=version, contents=list(arrays), **arrays)


def read_npz(path: Path) -> TabularMDP | TabularPOMDP:
    """Raises `InputError` if the archive is damaged or holds no model."""
    arrays = _arrays_in(path)
    fields: _Fields = {name: a.item() if a.ndim == 0 else a for name, a in arrays.items()}
    if "model_format" not in fields:
        mdp = TabularMDP.from_arrays(**_plain_arguments(fields))
        return _plain_pomdp(mdp, fields) if "O" in fields else mdp
    if (version := checks.integer("model_format", fields["model_format"], least=1)) > POMDP_FORMAT:
        raise InputError(f"it has the format {version}, which needs a later release of peas-gym")
    # `contents` lists the optional arrays too, so that none can go missing unnoticed.
    expected = ["contents", *_ARRAYS, *map(str, np.ravel(np.asarray(fields.get("contents", ()))))]
    expected += _POMDP_ARRAYS if version == POMDP_FORMAT else ()
    if missing := [name for name in expected if name not in fields]:
        raise InputError(f"it lacks the array {missing[0]}")
    mdp = TabularMDP(**{name: fields[name] for name in (*_ARRAYS, *_OPTIONAL) if name in fields})
    return _pomdp(mdp, fields) if version == POMDP_FORMAT else mdp


def _pomdp(mdp: TabularMDP, fields: _Fields) -> TabularPOMDP:
    from scipy import sparse

    prior, offsets, columns, probabilities, count, after_action, actions = (
        np.asarray(fields[name]) for name in _POMDP_ARRAYS
    )
    n_percepts = checks.integer("n_percepts", count[()], least=1)
    checks.fits_memory("its percepts", 100 * n_percepts)
    try:
        rows = (numbers("the percepts' arrays", part, np.int64) for part in (columns, offsets))
        sensing = sparse.csr_array((probabilities, *rows), (len(offsets) - 1, n_percepts), float)
        sensing.check_format()
        model = TabularPOMDP(
            mdp,
            prior,
            list(range(n_percepts)),
            sensing,
            fields.get("horizon"),
            spaces.Discrete(n_percepts),
            tuple(map(str, actions)),
            after_action=bool(after_action),
            percept_names=fields.get("percept_names"),
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"its arrays are not a POMDP: {error}") from error
    return with_percepts(model, str(fields.get("percepts", "")).splitlines())


def _plain_pomdp(mdp: TabularMDP, fields: _Fields) -> TabularPOMDP:
    """`O` is `[s', a, o]` or `[a, s', o]`, in the order of the transitions."""
    observations = numbers("O", fields["O"])
    if observations.ndim != 3:
        raise InputError("O must have the shape (S, A, percepts) or (A, S, percepts)")
    if observations.shape[:2] != mdp.rewards.shape or (
        mdp.n_states == mdp.n_actions and fields.get("order") == "ass"
    ):
        observations = observations.swapaxes(0, 1)
    return TabularPOMDP.from_mdp(mdp, observations, horizon=fields.get("horizon"))


def _plain_arguments(fields: _Fields) -> _Fields:
    arguments = {}
    for argument, names in _PLAIN_NAMES.items():
        found = [name for name in names if name in fields]
        if len(found) > 1:
            raise InputError(f"both {found[0]} and {found[1]} could be its {argument}; keep one")
        if found:
            arguments[argument] = fields[found[0]]
        elif argument in ("transitions", "rewards"):
            raise InputError(
                f"it lacks the {argument}, {names[0]}; it holds {', '.join(fields) or 'nothing'}. "
                "Write it with np.savez(path, P=..., R=...) or gridcore.save_model"
            )
    return arguments


def _arrays_in(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            checks.fits_memory("its arrays", 3 * sum(one.file_size for one in archive.infolist()))
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): _array(archive, name) for name in names}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise InputError(f"it is damaged, or is not an .npz archive ({error})") from error


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    try:
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)
    except (ValueError, MemoryError, TokenError) as error:
        raise InputError(
            f"{name} is damaged, or holds Python objects such as sparse matrices, which are never "
            "unpickled; gridcore.save_model writes sparse models"
        ) from error
