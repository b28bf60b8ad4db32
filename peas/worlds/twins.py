"""All that `peas` knows of the `Flat/` twins, whose observation is one vector."""

import gymnasium as gym

from gridcore.flat import Flat, FlatVector
from gridcore.registration import FLAT
from gridcore.vector import GridVectorEnv
from gridcore.wrappers import Env, Wrapping


def twin_id(env_id: str) -> str:
    return FLAT + env_id


def named_id(env_id: str) -> str:
    """The id whose sensors have names: `env_id` itself, unless that is a twin."""
    return env_id.removeprefix(FLAT)


def is_twin(wrapping: Wrapping) -> bool:
    """Whether the env is a twin whose vectors no other wrapper changes."""
    return [type(wrapper) for wrapper in wrapping.active] == [Flat]


def is_bare_or_twin(wrapping: Wrapping) -> bool:
    """Whether the env gives its sensors' own readings, by name or as one vector."""
    return not wrapping.active or is_twin(wrapping)


def has_twin_inside(wrapping: Wrapping) -> bool:
    return any(isinstance(wrapper, Flat) for wrapper in wrapping.all_active)


def unflattened(env: Env) -> Env:
    """For a twin, the env that it flattens, with the same time limit. Any other env is as it is."""
    if not is_twin(wrapping := Wrapping(env)):
        return env
    limit = min(wrapping.time_limits, default=None)
    return wrapping.inner if limit is None else gym.wrappers.TimeLimit(wrapping.inner, limit)


def flattened_alike(envs: GridVectorEnv, wrapping: Wrapping) -> gym.vector.VectorEnv:
    """`envs`, flattened if the single env is."""
    return FlatVector(envs) if is_twin(wrapping) else envs


def name_and_wrappers(env_id: str, wrapping: Wrapping) -> tuple[str, tuple[str, ...]]:
    """The id of an env that was made as `env_id`, and the active wrappers that it does not tell."""
    names = tuple(type(one).__name__ for one in wrapping.all_active if type(one) is not Flat)
    return env_id if has_twin_inside(wrapping) else named_id(env_id), names
