"""Registering an env's id together with its flat twin, `Flat/<id>`."""

from collections.abc import Callable, Mapping

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from gridcore.errors import InputError
from gridcore.flat import Flat, FlatVector
from gridcore.wrappers import Env

FLAT = "Flat/"
_HERE = f"{__name__}:"  # begins the entry points that `__getattr__` serves
_OURS = ("gridcore", "gym_vacuum", "gym_kuimaze")


def register(
    env_id: str,
    entry_point: str,
    vector_entry_point: str,
    reward_threshold: float | None = None,
    arguments: Mapping[str, object] | None = None,
) -> None:
    """Register `env_id`, and `Flat/<env_id>`, whose observation is one float32 `Box`.

    Args:
        env_id: a Gymnasium id with no namespace, such as "Vacuum2D-v0".
        entry_point: "module:Class", for a `GridEnv`.
        vector_entry_point: "module:Class", for the `GridVectorEnv` of the same world. It is used
            only if it overrides just what the single env does, by the same functions, as it does
            if they share a base class of yours. Otherwise a `SyncVectorEnv` steps single envs.
        reward_threshold: the score at which the task counts as solved.
        arguments: what both classes are given, unless the caller of `gym.make` says otherwise.

    Raises:
        InputError: the id has a namespace.
    """
    if "/" in env_id:
        raise InputError(f"write the id {env_id!r} without a namespace, since its twin has one")
    one, many = (entry.replace(":", "/") for entry in (entry_point, vector_entry_point))
    named = entry_point, f"{_HERE}{one}/{many}"
    flat = f"{_HERE}{FLAT}{one}", f"{_HERE}{FLAT}{one}/{many}"
    for name, (single, vector) in ((env_id, named), (FLAT + env_id, flat)):
        gym.register(
            name,
            entry_point=single,
            vector_entry_point=vector,
            reward_threshold=reward_threshold,
            kwargs=dict(arguments or {}),
            order_enforce=False,  # the env checks this itself, at less cost
            disable_env_checker=True,
        )


def entry_point_of(env_id: str) -> str:
    """The "module:Class" of the env that an id or its twin makes; empty for an unknown id."""
    entry_point = str(gym.registry[env_id].entry_point) if env_id in gym.registry else ""
    return entry_point.removeprefix(_HERE + FLAT).replace("/", ":")


def __getattr__(name: str) -> Callable[..., Env | VectorEnv]:
    """The entry point "[Flat/]module/Single[/module/Vector]" makes that env, perhaps flattened.

    Entry points are text, not functions, so that a spec can be written as JSON.
    """
    if "/" not in name:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    parts, is_flat = name.removeprefix(FLAT).split("/"), name.startswith(FLAT)
    single, *vector = map(
        load_env_creator, map(":".join, zip(parts[::2], parts[1::2], strict=True))
    )

    def make_one(**arguments: object) -> Env:
        env = single(**arguments)
        return Flat(env) if is_flat else env  # type: ignore[arg-type,return-value]

    def make_many(**arguments: object) -> VectorEnv:
        if _overrides(single) != _overrides(vector[0]):
            return _side_by_side(make_one, **arguments)  # type: ignore[arg-type]
        envs = vector[0](**arguments)
        return FlatVector(envs) if is_flat else envs  # type: ignore[arg-type,return-value]

    # `gym.make` reads the render modes before it makes the env.
    make_one.metadata = getattr(single, "metadata", {})  # type: ignore[attr-defined]
    return make_many if vector else make_one


def _overrides(kind: object) -> dict[str, object]:
    """The attributes that a class takes from the user's classes, and how it makes a batch."""
    libraries = (*_OURS, "gymnasium", "typing", "builtins")
    bases = getattr(kind, "__mro__", ())
    own = [base for base in bases if base.__module__.partition(".")[0] not in libraries]
    names = {name for base in own for name in vars(base) if name == "__init__" or name[:2] != "__"}
    return {name: getattr(kind, name, None) for name in {*names, "make_batch"}}


def _side_by_side(
    make_one: Callable[..., Env],
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    **arguments: object,
) -> SyncVectorEnv:
    def make() -> Env:
        env = make_one(**arguments)
        is_limited = max_episode_steps is not None and max_episode_steps != -1
        return gym.wrappers.TimeLimit(env, max_episode_steps) if is_limited else env  # type: ignore[arg-type]

    return SyncVectorEnv([make] * num_envs, autoreset_mode=autoreset_mode)
