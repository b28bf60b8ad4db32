"""What the Gymnasium wrappers around an env do to its rewards, dynamics and step limit.

A wrapper is *transparent* if it is known to leave rewards and dynamics alone. It may still change
observations, draw pictures or cut an episode short. A wrapper's class can declare itself so with
`transparent = True`.
"""

from collections.abc import Iterator
from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym

from gridcore.errors import NoExactAnswer

# Gymnasium leaves the types of observations and actions to each env.
Env: TypeAlias = gym.Env[Any, Any]

# These classes pass observations on unchanged.
_PASSIVE = {
    "gridcore.LastStep",
    "gymnasium.Wrapper",
    "gymnasium.Autoreset",
    "gymnasium.HumanRendering",
    "gymnasium.OrderEnforcing",
    "gymnasium.PassiveEnvChecker",
    "gymnasium.RecordEpisodeStatistics",
    "gymnasium.RecordVideo",
    "gymnasium.RenderCollection",
    "gymnasium.TimeLimit",
    "stable_baselines3.Monitor",
}
_TRANSPARENT = _PASSIVE | {
    "gymnasium.DelayObservation",
    "gymnasium.FrameStackObservation",
    "gymnasium.ObservationWrapper",
    "gymnasium.TimeAwareObservation",
}


class LastStep(gym.Wrapper[object, int, object, int]):
    """Remembers the latest observation, and the action that led to it, which is None at first."""

    last_action: int | None = None
    last_observation: object = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[object, dict[str, object]]:
        result = self.env.reset(seed=seed, options=options)
        self.last_action, self.last_observation = None, result[0]
        return result

    def step(self, action: int) -> tuple[object, SupportsFloat, bool, bool, dict[str, object]]:
        result = self.env.step(action)
        self.last_action, self.last_observation = action, result[0]
        return result


def wrappers_of(
    env: object, inner: object = None
) -> Iterator[gym.Wrapper[object, object, object, object]]:
    """The wrappers around an env, from the outside in; or only those around `inner`."""
    while isinstance(env, gym.Wrapper) and env is not inner:
        yield env
        env = env.env


def modelled(env: Env) -> Env:
    """The env without its wrappers, unless one of them numbers the states and has a table `P`.

    That table describes the wrapper with all that is inside it.
    """
    for wrapper in wrappers_of(env):
        has_table = "P" in vars(wrapper) or hasattr(type(wrapper), "P")
        if has_table and isinstance(wrapper.observation_space, gym.spaces.Discrete):
            return wrapper
    return env.unwrapped


def definer(instance: object, method: str) -> type | None:
    """The class whose `method` the instance runs; None if it is set on the instance itself."""
    if method in getattr(instance, "__dict__", {}):
        return None
    return next((kind for kind in type(instance).__mro__ if method in vars(kind)), None)


def is_transparent(wrapper: object, methods: tuple[str, ...] = ("step", "reset")) -> bool:
    """Whether each of these methods comes from a class that is known to be transparent.

    The class that defines the method counts, so a subclass that overrides it is unknown again.
    """
    kinds = [definer(wrapper, method) for method in methods]
    return all(
        kind is not None and (_name(kind) in _TRANSPARENT or vars(kind).get("transparent") is True)
        for kind in kinds
    )


def is_passive(wrapper: object) -> bool:
    """Whether the wrapper is transparent and leaves the observations alone too."""
    if isinstance(wrapper, gym.Wrapper) and wrapper.action_space != wrapper.env.action_space:
        return False
    kinds = [definer(wrapper, method) for method in ("step", "reset")]
    return all(kind is not None and _name(kind) in _PASSIVE for kind in kinds)


def require_transparent(env: object, inner: object = None) -> None:
    """Raise `NoExactAnswer` if one of `wrappers_of(env, inner)` may change rewards or dynamics."""
    for wrapper in wrappers_of(env, inner):
        if not is_transparent(wrapper) or wrapper.action_space != wrapper.env.action_space:
            raise NoExactAnswer(
                f"the wrapper {type(wrapper).__name__} may change rewards or dynamics, "
                "so the model of the env inside it does not hold"
            )


def time_limits(env: object) -> list[int]:
    """The limit of each `TimeLimit` around `env`. Its `spec` would tell only the outermost."""
    return [
        wrapper._max_episode_steps
        for wrapper in wrappers_of(env)
        if isinstance(wrapper, gym.wrappers.TimeLimit)
    ]


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
