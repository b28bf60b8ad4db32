"""Letting an agent that was written for a bare env act through the wrappers around it."""

from collections.abc import Callable, Hashable, Iterable, Mapping

import gymnasium as gym
import numpy as np

from agents import Agent, Unsuitable
from agents.base import Action, Observation, sensors_of
from agents.learning import Memory
from gridcore.wrappers import Wrapping, definer
from peas.worlds import twins

# These depend on more than the present observation.
_STATEFUL = (gym.wrappers.AddRenderObservation, gym.wrappers.NormalizeObservation)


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


def through_wrappers(
    agent: Agent, wrapping: Wrapping, every: Callable[[], Iterable[Observation]]
) -> Agent:
    """`agent`, which was made for the env inside the wrappers, as an agent for the whole env.

    `every()` lists the bare env's observations. Raises `Unsuitable` if the wrappers lose anything
    of them, since the agent must not see more than other agents do.
    """
    changing = wrapping.active
    if twins.is_bare_or_twin(wrapping):
        return through_twin(agent, wrapping)
    if all(type(wrapper) is Memory for wrapper in changing):  # it only adds entries
        names = list(sensors_of(wrapping.inner.observation_space))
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


def through_twin(agent: Agent, wrapping: Wrapping) -> Agent:
    """`agent`, which was made for `twins.unflattened(env)`, as an agent for `env`."""
    if not twins.is_twin(wrapping):
        return agent
    return Translating(agent, wrapping.active[0].get_wrapper_attr("flattening").restore)


def _key(observation: Observation) -> Hashable:
    if isinstance(observation, Mapping):
        return tuple((name, _key(observation[name])) for name in sorted(observation))
    if isinstance(observation, tuple):
        return tuple(map(_key, observation))
    if isinstance(observation, str):
        return observation
    return np.asarray(observation, float).tobytes()
