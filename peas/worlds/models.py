"""The models that are named by a file or a family, as in `Tiger.pomdp` and `forest:100`."""

import dataclasses
import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gridcore import TabularMDP, TabularPOMDP, checks, load_model
from gridcore.errors import InputError
from gridcore.families import FAMILIES
from gridcore.models.files import MODEL_SUFFIXES
from peas.common import plugins

DEFAULT_FAMILY_SIZE = 1000
_OBJECTIVE = ("reach", "avoid", "reward", "minimise")


def is_model_file(name: str) -> bool:
    return Path(name).suffix.lower() in MODEL_SUFFIXES


def names_model(name: str) -> bool:
    """Whether `name` is a model file, or a family with or without its size."""
    is_family = name.partition(":")[0] in FAMILIES and not plugins.names_code(name)
    return is_family or is_model_file(name)


def model_named(
    name: str, arguments: Mapping[str, object], folder: Path = Path(), seed: int = 0
) -> TabularMDP | TabularPOMDP:
    """The model of a file in `folder` or of a family, which `seed` draws from.

    Any model takes the argument `start`, a POMDP takes `horizon`, a UMB file takes its objective,
    and a family takes its own.
    """
    if not is_model_file(name):
        return _of_family(name, arguments, seed)
    is_umb = Path(name).suffix.lower() == ".umb"
    own = _OBJECTIVE if is_umb else ["horizon"]
    checks.known("argument of a model file", arguments, ["start", *own])
    objective = {key: arguments[key] for key in _OBJECTIVE if key in arguments}
    model = load_model(folder / os.path.expanduser(name), **objective)  # type: ignore[arg-type]
    if isinstance(model, TabularPOMDP):
        return _adjusted(model, arguments)
    checks.known("argument of an MDP's file", arguments, ["start", *objective])
    return _starting_at(model, arguments.get("start"))


def _adjusted(pomdp: TabularPOMDP, arguments: Mapping[str, object]) -> TabularPOMDP:
    """With the `start` and the `horizon` that the arguments give, if they do."""
    if "horizon" in arguments:
        pomdp = dataclasses.replace(pomdp, horizon=checks.integer("horizon", arguments["horizon"]))
    if arguments.get("start") is None:
        return pomdp
    mdp = _starting_at(pomdp.mdp, arguments["start"])
    return dataclasses.replace(pomdp, mdp=mdp, prior=np.arange(mdp.n_states) == mdp.start)


def _of_family(name: str, arguments: Mapping[str, object], seed: int) -> TabularMDP:
    kind, _, size = name.partition(":")
    family = FAMILIES[kind]
    checks.known("argument", arguments, [*checks.argument_names(family), "start"])
    if size and not re.fullmatch(r"\d{1,18}", size):
        raise InputError(f"a family's size is a number of states, as in {kind}:5000, not {size!r}")
    if size and "size" in arguments:
        raise InputError(f"the size of {kind} is given twice")
    settings = {"size": int(size or DEFAULT_FAMILY_SIZE), "seed": seed, **arguments}
    start = settings.pop("start", None)
    return _starting_at(family(**settings), start)


def _starting_at(mdp: TabularMDP, start: object) -> TabularMDP:
    """`start` is a state's name or number. None keeps the model's own."""
    if start is None:
        return mdp
    if isinstance(start, str) and mdp.state_names is not None:
        if start not in mdp.state_names:
            raise InputError(f"the model has no state called {start!r}")
        start = mdp.state_names.index(start)
    return dataclasses.replace(mdp, start=checks.integer("start", start), start_distribution=None)
