"""Plain data that tells one env from another, for checking where a trained policy fits."""

import hashlib
import inspect
from collections.abc import Mapping, Sequence

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from agents.base import Space, sensors_of
from gridcore.sensors import argument_of
from gridcore.wrappers import Env, Wrapping, wrappers_of
from peas.worlds.arguments import OBJECT, Json, plain, texts_in
from peas.worlds.twins import has_twin_inside

DIGESTS = ("walls", "transitions")  # these facts are hashes, which messages do not show


def spaces_of(env: Env, action_names: Sequence[str]) -> dict[str, Json]:
    """The actions, the observations, and the wrappers that give either a new meaning."""
    key = "sensors" if sensors_of(env.observation_space) else "observations"
    facts = {"actions": plain(action_names), key: _sizes(env.observation_space)}
    kinds = gym.ObservationWrapper | gym.ActionWrapper
    if changing := [type(w).__name__ for w in wrappers_of(env) if isinstance(w, kinds)]:
        facts["wrappers"] = plain(changing)
    if has_twin_inside(Wrapping(env)):
        facts["sensors"] = _sizes(env.unwrapped.observation_space)  # one length can stand for many
    return facts


def chosen_arguments(core: Env, given: Mapping[str, object] | None) -> Json:
    """The arguments that are not the constructor's defaults; None if they are not known."""
    if given is None:
        return None
    defaults = {k: p.default for k, p in inspect.signature(type(core)).parameters.items()}
    chosen = {
        name: plain(value)
        for name, value in given.items()
        if name != "render_mode"
        and not (name in defaults and plain(defaults[name]) == plain(value))
    }
    # An object's text may hold its address, which differs in each process.
    return {
        name: OBJECT if any(text.startswith(OBJECT) for text in texts_in(value)) else value
        for name, value in chosen.items()
    }


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _sizes(space: Space) -> Json:
    if isinstance(space, spaces.Dict):
        return {str(name): _sizes(part) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return [_sizes(part) for part in space]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = plain(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        return {"start": plain(space.start), "n": sizes} if np.any(space.start) else sizes
    if isinstance(space, spaces.MultiBinary):
        return plain(argument_of(space))
    return {type(space).__name__: plain(space.shape)}
