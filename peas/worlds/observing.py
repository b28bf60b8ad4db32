"""Letting an agent that was written for a bare env act through the wrappers around it."""

from collections.abc import Callable, Hashable, Iterable, Mapping

import gymnasium as gym
import numpy as np

from agents import Agent, Unsuitable
from agents.base import Action, Observation, sensors_of
from agents.learning import Memory, StateNumber
from gridcore.flat import Flat, flattening_of
from gridcore.wrappers import Env, definer, is_passive, modelled, wrappers_of

# These depend on more than the present observation.
_STATEFUL = (gym.wrappers.AddRenderObservation, gym.wrappers.NormalizeObservation)
# These give a function of the percepts and actions so far. Any other might look into the world.
_BLIND_WRAPPERS = (
    Flat,
    Memory,
    StateNumber,
    gym.wrappers.DelayObservation,
    gym.wrappers.DtypeObservation,
    gym.wrappers.FilterObservation,
    gym.wrappers.FlattenObservation,
    gym.wrappers.FrameStackObservation,
    gym.wrappers.RescaleObservation,
    gym.wrappers.ReshapeObservation,
    gym.wrappers.TimeAwareObservation,
)


def reveals_nothing(env: Env) -> bool:
    """Whether the wrappers are known to tell an agent no more than the bare env's sensors do."""
    return all(is_passive(w) or type(w) in _BLIND_WRAPPERS for w in wrappers_of(env))


class Translating:
    """Hands `agent` the bare env's observation for each one that comes through the wrappers."""

    def __init__(self, agent: Agent, translate: Callable[[Observation], Observation]) -> None:
        self.agent, self._translate = agent, translate

    def reset(self, seed: int | None = None) -> None:
        self.agent.reset(seed)

    def act(self, observation: Observation) -> Action:
        return self.agent.act(self._translate(observation))


def untranslated(agent: object) -> object:
    """The agent itself, if `through_wrappers` has put it inside another."""
    return agent.agent if isinstance(agent, Translating) else agent


def through_wrappers(agent: Agent, env: Env, every: Callable[[], Iterable[Observation]]) -> Agent:
    """`agent`, which was made for `env.unwrapped`, as an agent for `env`.

    `every()` lists the bare env's observations. Raises `Unsuitable` if the wrappers lose anything
    of them, since the agent must not see more than other agents do.
    """
    changing = [wrapper for wrapper in wrappers_of(env, modelled(env)) if not is_passive(wrapper)]
    if not changing:
        return agent
    if flattening := flattening_of(env):
        return Translating(agent, flattening.restore)
    if all(type(wrapper) is Memory for wrapper in changing):  # it only adds entries
        names = list(sensors_of(env.unwrapped.observation_space))
        return Translating(agent, lambda seen: {name: seen[name] for name in names})

    def wrapped(observation: Observation) -> Hashable:
        for wrapper in reversed(changing):
            plain = all(
                definer(wrapper, name) is gym.ObservationWrapper for name in ("step", "reset")
            )
            if not (isinstance(wrapper, gym.ObservationWrapper) and plain) or isinstance(
                wrapper, _STATEFUL
            ):
                raise Unsuitable(f"the wrapper {type(wrapper).__name__} changes what it observes")
            observation = wrapper.observation(observation)
        return _key(observation)

    bare = list(every())
    table = {wrapped(observation): observation for observation in bare}
    # A function that adds noise gives other results when it is asked again.
    repeats = (bare * (1 + 1000 // len(bare)))[:1000]
    if len(table) < len(bare) or any(table.get(wrapped(o)) is not o for o in repeats):
        raise Unsuitable("the wrappers hide some of what it needs to observe")
    return Translating(agent, lambda seen: table[_key(seen)])


def _key(observation: Observation) -> Hashable:
    if isinstance(observation, Mapping):
        return tuple((name, _key(observation[name])) for name in sorted(observation))
    if isinstance(observation, tuple):
        return tuple(map(_key, observation))
    if isinstance(observation, str):
        return observation
    return np.asarray(observation, float).tobytes()
