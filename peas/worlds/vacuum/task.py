"""The tasks of the two vacuum worlds."""

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from gymnasium import spaces

import agents
from agents import Agent, BaseAgent, Unsuitable
from agents.base import Observation, has_two_cells, sensors_of
from agents.rational.belief_agent import BeliefAgent, RoomPrior
from agents.rational.bounds.clairvoyance import best_score_range, is_a_tour
from agents.rational.bounds.hidden_dirt import dirt_is_hidden, hidden_dirt_bound
from agents.wanderer import WandererAgent
from gridcore import TabularMDP
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.models.pomdp import TabularPOMDP
from gridcore.wrappers import Env, Wrapping
from gym_vacuum import Vacuum2DEnv, VacuumTrivialEnv
from gym_vacuum.env import VacuumEnv
from gym_vacuum.generator import any_dirt
from gym_vacuum.rules import Effect
from gym_vacuum.sensors import DirtSensor
from peas.common.progress import Track, untracked
from peas.worlds.arguments import Json
from peas.worlds.grid import GridTask
from peas.worlds.makers import AgentMaker, OnRequest, Planned
from peas.worlds.observing import through_twin, through_wrappers, untranslated
from peas.worlds.optima import BOUND, EXACT, Attainable, Optimum, TourBound
from peas.worlds.starts import NamedStart, Start
from peas.worlds.task import Task, require_known_rules
from peas.worlds.tuning import Tuning
from peas.worlds.twins import unflattened
from peas.worlds.vacuum.optimal import OptimalMaker

T = TypeVar("T")

TWO_CELLS, ROOM = "VacuumTrivial-v0", "Vacuum2D-v0"
MAX_BELIEF_WORK = 100_000  # cells × steps, up to which the agent `belief` plays unasked

A, B = (0, 0), (0, 1)
TWO_CELL_STARTS: list[tuple[str, dict[str, object]]] = [
    (name, {"start": here, "dirt": dirt})
    for here, there in ((A, B), (B, A))
    for name, dirt in (("both dirty", [A, B]), ("own dirty", [here]), ("other dirty", [there]))
]
EIGHT_STARTS: list[tuple[str, dict[str, object]]] = [
    (f"in {cell}, {name}", {"start": here, "dirt": dirt})
    for cell, here in (("A", A), ("B", B))
    for name, dirt in (("both dirty", [A, B]), ("A dirty", [A]), ("B dirty", [B]), ("clean", []))
]

# When files had format 1, these measures did not charge for dropped dirt.
_MEASURES_OF_FORMAT_1: dict[str, dict[str, Json]] = {
    "cleaning": {"cleaned": 10, "move": -1},
    "aima": {"cleaned": 100, "move": -1, "suck": -1},
}


class VacuumTask(GridTask):
    success_title = "all clean"
    core: VacuumEnv

    def model(self) -> TabularMDP:
        """Every room that a reset can draw, each fully observed."""
        require_known_rules(self)
        world = self._prior_model
        return dataclasses.replace(world.mdp, start=None, start_distribution=world.prior)

    @functools.cached_property
    def _prior_model(self) -> TabularPOMDP:
        return self.core.prior_model()

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        best = self._in_each_room(track(starts, "optimum"), _room_optimum)
        if is_a_tour(self.core.batch):
            return [TourBound(one.reached, one.bound, one.kind) for one in best]
        return best

    def _in_each_room(
        self, starts: Iterable[Start], find: Callable[[VacuumEnv, int], T]
    ) -> list[T]:
        found: list[T] = []
        known: dict[int, T] = {}  # small worlds repeat their rooms
        for seed, options in starts:
            self.core.reset(seed=seed, options=options)
            room = hash(self.text())
            if room not in known:
                known[room] = find(self.core, self.step_limit)
            found.append(known[room])
        return found

    def attainable(
        self, starts: Sequence[Start], best: Sequence[Optimum], track: Track = untracked
    ) -> Attainable:
        if (planned := self._optimal.proven(quickly=True)) is not None:
            return planned
        is_drawn = all(start.options is None for start in starts)
        if is_drawn and self.wrapping.reveals_nothing and dirt_is_hidden(self.core.batch):
            with contextlib.suppress(LimitError):
                bounds = self._in_each_room(track(starts, "attainable"), hidden_dirt_bound)
                return Attainable(np.array(bounds), with_rewards=True)
        return Attainable(np.array([one.bound for one in best]), with_rewards=True)

    def cheap_agents(self) -> Sequence[str]:
        return ("model-based", "noop")

    def agents(self) -> dict[str, AgentMaker]:
        two_cells = has_two_cells(self.core.observation_space)
        classes: dict[str, type[BaseAgent]] = {
            "noop": agents.NoOpAgent,
            "random": agents.RandomAgent,
            "table-driven": agents.TableDrivenAgent,
            "reflex": agents.ReflexAgent,
            "randomized-reflex": agents.RandomizedReflexAgent,
            "model-based": agents.TwoCellModelAgent if two_cells else agents.ModelBasedAgent,
        }
        makers = {name: functools.partial(self._classic, kind) for name, kind in classes.items()}
        belief = Planned(self, self._belief, self._is_belief_slow)
        optimal = Planned(self, self._optimal.agent, self._optimal.is_slow)
        makers["wanderer"] = OnRequest(self._classic, WandererAgent)
        return {**makers, "belief": belief, "optimal": optimal}

    def _belief(self) -> Agent:
        agent = BeliefAgent(RoomPrior.of(self.core.batch, self.step_limit))
        return through_wrappers(agent, self.wrapping, self._few_observations)

    def _is_belief_slow(self) -> bool:
        return math.prod(self.core.batch.shape) * self.step_limit > MAX_BELIEF_WORK

    def _few_observations(self) -> list[Observation]:
        """All that the bare env can give, so that a wrapper's changes can be undone."""
        sensors = sensors_of(self.core.batch.observation_space)
        ranges = [range(s.n) for s in sensors.values() if isinstance(s, spaces.Discrete)]
        if len(ranges) < len(sensors) or math.prod(map(len, ranges)) > 1000:
            raise Unsuitable("a wrapper changes what it observes")
        return [dict(zip(sensors, values, strict=True)) for values in itertools.product(*ranges)]

    def _classic(self, kind: type[BaseAgent]) -> Agent:
        named = unflattened(self.env)
        seen, bare = (sensors_of(env.observation_space) for env in (named, self.core))
        for name in kind.needs:
            if name in bare and seen.get(name) != bare[name]:
                raise Unsuitable(f"a wrapper changes the sensor {name!r}, which it needs")
        if kind.needs and self.env.action_space != self.core.action_space:
            raise Unsuitable("a wrapper changes the actions")
        return through_twin(kind.for_env(named), self.wrapping)

    @functools.cached_property
    def _optimal(self) -> OptimalMaker:
        return OptimalMaker(self, self.core.batch, lambda: self._prior_model)

    @classmethod
    def from_format_1(cls, arguments: Mapping[str, Json]) -> dict[str, Json]:
        result = dict(arguments)
        if isinstance(dirt := result.get("dirt"), float) and dirt == 0:
            result["dirt"] = 1  # a probability of 0 gave one dirty cell
        actuators, measure = result.get("actuators"), result.get("performance", "cleaning")
        drops = isinstance(actuators, dict) and actuators.get("suck_drops")
        if drops and isinstance(measure, str) and measure in _MEASURES_OF_FORMAT_1:
            result["performance"] = dict(_MEASURES_OF_FORMAT_1[measure])
        return result

    def keys(self) -> Mapping[str, int]:
        names = {"up": "Up", "right": "Right", "down": "Down", "left": "Left"}
        names |= {"space": "Suck", "s": "Suck", "n": "NoOp"}
        actions = self.action_names
        return {key: actions.index(name) for key, name in names.items() if name in actions}

    def show_belief(self, agent: Agent) -> None:
        if isinstance(believer := untranslated(agent), agents.ModelBasedAgent | BeliefAgent):
            self.core.renderer.viewer().believer = believer  # type: ignore[attr-defined]


class TwoCellTask(VacuumTask):
    """The episodes cycle through the six or eight starts, which removes their sampling error."""

    env_id, env_class = TWO_CELLS, VacuumTrivialEnv

    def starts(self, episodes: int, seed: int) -> list[Start]:
        drawn, dirt = super().starts(episodes, seed), self.core.batch.generator.dirt
        if dirt not in (0.5, any_dirt) or not self.wrapping.passes_starts:
            return drawn
        turns = zip(drawn, itertools.cycle(EIGHT_STARTS if dirt is any_dirt else TWO_CELL_STARTS))
        return [NamedStart(start.seed, options, kind) for start, (kind, options) in turns]

    def tuned_settings(self) -> Tuning:
        return self._tuning("two-cells")


class RoomTask(VacuumTask):
    env_id, env_class = ROOM, Vacuum2DEnv
    map_argument = "layout"
    fully_observed = False

    def tuned_settings(self) -> Tuning:
        tuning = self._tuning("room")
        # In a larger room, the way to the next unseen cell is longer.
        gamma = float(np.clip(1 - 3.5 / math.prod(self.core.batch.shape), 0.965, 0.99))
        tuning["ppo with memory"] |= self._safe_masks() | {"gamma": round(gamma, 3)}
        return tuning

    def _safe_masks(self) -> dict[str, Json]:
        """An action is masked only where the percepts prove that NoOp does as well."""
        rooms = self.core.batch
        if self.unknown_rules or self.wrapping.active or rooms.measure is not None:
            return {}
        weights, effects = rooms.weights, rooms.effect_probabilities
        is_exact = effects.diagonal() == 1
        # Whatever else a Suck or a NoOp may do, it must not move the robot off its map.
        stays = not effects[Effect.SUCK :, : Effect.SUCK].any()
        senses_dirt = DirtSensor(noise=0.0) in rooms.sensors
        only_cleans = not effects[Effect.SUCK, Effect.DROP]
        can_rest = bool(stays and is_exact[Effect.NOTHING])
        bump_is_useless = (
            is_exact[: Effect.SUCK].all() and weights.move + weights.bump <= weights.noop
        )
        return {
            "mask_walls": can_rest and bool(bump_is_useless),
            "mask_suck": can_rest and senses_dirt and only_cleans and weights.suck <= weights.noop,
        }


def _room_optimum(core: VacuumEnv, step_limit: int) -> Optimum:
    reached, bound = best_score_range(core, step_limit)
    return Optimum(reached, bound, EXACT if reached == bound else BOUND)


def attainable_as_planned(task: Task) -> Attainable | None:
    """Tighter bounds than `attainable` gives, if making a room's agent `optimal` has proven any."""
    return task._optimal.proven(quickly=False) if isinstance(task, VacuumTask) else None


def clairvoyant(env: Env) -> Optimum | None:
    """The best expected score from now on, for an agent that sees the whole room.

    Args:
        env: a vacuum world that has been reset.

    Returns:
        The optimum or a bound on it; or None if a wrapper, or a performance measure that is a
            function, leaves it unknown. Where a room with randomness has only a bound, `reached` is
            minus infinity.

    Raises:
        InputError: `env` is not a vacuum world.
    """
    if not isinstance(Wrapping(env).inner, VacuumEnv):
        raise InputError("clairvoyant is for the vacuum worlds; peas.compare takes any env")
    task = VacuumTask(env)
    try:
        require_known_rules(task)
        return _room_optimum(task.core, task.step_limit)
    except (NoExactAnswer, LimitError):
        return None
