"""What the Gymnasium wrappers around an env change.

A wrapper is *transparent* if it is known to leave rewards and dynamics alone. It may still change
observations, draw pictures or cut an episode short. A wrapper's class can declare itself so with
`transparent = True`. A *passive* wrapper leaves the observations alone too.
"""

import itertools
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym

from gridcore.errors import NoExactAnswer

# Gymnasium leaves the types of observations and actions to each env.
Env: TypeAlias = gym.Env[Any, Any]
Wrapper: TypeAlias = gym.Wrapper[object, object, object, object]

_PASSIVE = {
    "gymnasium.Wrapper",
    "gymnasium.Autoreset",
    "gymnasium.HumanRendering",
    "gymnasium.OrderEnforcing",
    "gymnasium.PassiveEnvChecker",
    "gymnasium.RecordEpisodeStatistics",
    "gymnasium.RecordVideo",
    "gymnasium.RenderCollection",
    "gymnasium.TimeLimit",
    "peas.LastStep",
    "stable_baselines3.Monitor",
}
_TRANSPARENT = _PASSIVE | {
    "gymnasium.DelayObservation",
    "gymnasium.FrameStackObservation",
    "gymnasium.ObservationWrapper",
    "gymnasium.TimeAwareObservation",
}
# These give a function of the percepts and actions so far. Any other might look into the world.
_REVEALING_NOTHING = {
    "agents.Memory",
    "agents.StateNumber",
    "gridcore.Flat",
    "gymnasium.DelayObservation",
    "gymnasium.DtypeObservation",
    "gymnasium.FilterObservation",
    "gymnasium.FlattenObservation",
    "gymnasium.FrameStackObservation",
    "gymnasium.RescaleObservation",
    "gymnasium.ReshapeObservation",
    "gymnasium.TimeAwareObservation",
}
_TAKING_LONG_SEEDS = ("agents.learning.", "gridcore.", "gymnasium.", "peas.", "stable_baselines3.")


class Wrapping:
    """The one record of what the wrappers around an env change.

    Args:
        env: an env with any wrappers. Anything else counts as an env that has none.

    Attributes:
        inner: the env without its wrappers, unless one of them numbers the states and has a table
            `P`. That table describes the wrapper with all that is inside it, so it is then `inner`.
        wrappers: those around `inner`, from the outside in.
        active: those of them that are not passive.
        all_active: the same, with any that `inner` holds or is.
        unknown_rules: why the model of `inner` may not hold for the env; empty if it does.
        passes_starts: whether the seed and the options of a `reset` reach `inner` unchanged.
        reveals_nothing: whether an agent is known to be told no more than `inner` would tell it.
        time_limits: the limit of each `TimeLimit`. The env's `spec` would tell only the outermost.
        takes_long_seeds: whether each `reset` is ours or a library's, which takes a seed of any
            size. A user's own is promised seeds of 32 bits.
    """

    def __init__(self, env: Env) -> None:
        every, core = list(wrappers_of(env)), getattr(env, "unwrapped", env)
        self.inner: Env = next(filter(_has_table, every), core)
        self.wrappers = list(itertools.takewhile(lambda one: one is not self.inner, every))
        self.all_active = [wrapper for wrapper in every if not _is_passive(wrapper)]
        self.active = [wrapper for wrapper in self.all_active if wrapper in self.wrappers]
        self.unknown_rules = next(filter(None, map(_why_unknown, self.active)), "")
        self.passes_starts = all(is_transparent(one, ("reset",)) for one in self.wrappers)
        self.reveals_nothing = all(_name(type(one)) in _REVEALING_NOTHING for one in self.active)
        limiting = (one for one in every if isinstance(one, gym.wrappers.TimeLimit))
        self.time_limits = [wrapper._max_episode_steps for wrapper in limiting]
        resets = (definer(layer, "reset") for layer in (*every, core))
        self.takes_long_seeds = all(
            kind is not None and kind.__module__.startswith(_TAKING_LONG_SEEDS) for kind in resets
        )

    def require_known_rules(self) -> None:
        """Raise `NoExactAnswer` if a wrapper may change the rewards or the dynamics."""
        if self.unknown_rules:
            raise NoExactAnswer(self.unknown_rules)


def wrappers_of(env: object) -> Iterator[Wrapper]:
    """The wrappers around an env, from the outside in."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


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


def _is_passive(wrapper: Wrapper) -> bool:
    kinds = [definer(wrapper, method) for method in ("step", "reset")]
    is_known = all(kind is not None and _name(kind) in _PASSIVE for kind in kinds)
    return is_known and wrapper.action_space == wrapper.env.action_space


def _why_unknown(wrapper: Wrapper) -> str:
    if is_transparent(wrapper) and wrapper.action_space == wrapper.env.action_space:
        return ""
    return (
        f"the wrapper {type(wrapper).__name__} may change rewards or dynamics, "
        "so the model of the env inside it does not hold"
    )


def _has_table(wrapper: Wrapper) -> bool:
    has_own = "P" in vars(wrapper) or hasattr(type(wrapper), "P")
    return has_own and isinstance(wrapper.observation_space, gym.spaces.Discrete)


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
