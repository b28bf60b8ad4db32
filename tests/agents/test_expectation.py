"""`expected_score` gives the right value or refuses, by what the agent does in replays."""

import collections
import dataclasses
import enum
import functools
import gc
import heapq
import itertools
import logging
import os
import queue
import random
import secrets

import gymnasium as gym
import numpy as np
import pytest
from numpy import argmax, sqrt
from numpy.random import rand

import agents
from agents import BaseAgent, MemorylessAgent, run_episode
from agents.learning.learner import PolicyAgent
from agents.rational import BayesOptimalAgent, expectation, expected_score
from gridcore.errors import NoExactAnswer

ENV = gym.make("VacuumTrivial-v0", max_steps=6)
WORLD = ENV.unwrapped.prior_model()
NOISY = gym.make("VacuumTrivial-v0", max_steps=6, sensors=["location", "dirty:0.2"])
DIRT = ([(0, 0)], [(0, 1)], [(0, 0), (0, 1)])
STARTS = [{"start": (0, column), "dirt": dirt} for column in (0, 1) for dirt in DIRT]
SHARED = {}
GENERATOR = np.random.default_rng()
PRIVATE = random.Random()
LOG = logging.getLogger(__name__)


@pytest.fixture(autouse=True)
def fewer_replays(monkeypatch):
    monkeypatch.setattr(expectation, "REPLAYED_EPISODES", 500)
    monkeypatch.setattr(expectation, "REPLAYED_STEPS", 5000)


def played(agent):
    """The mean over the six starts, which is exact for a deterministic agent."""
    return np.mean([run_episode(ENV, agent, 0, options).score for options in STARTS])


def moving(direction, reset=None, env=ENV):
    """Sucks if dirty, and otherwise goes where `direction(agent, observation)` says: 0 or 1."""

    class Mover(MemorylessAgent):
        def reset(self, seed=None):
            super().reset(seed)
            if reset is not None:
                reset(self, seed)

        def rule(self, observation):
            if observation["dirty"]:
                return "Suck"
            return ["Left", "Right"][direction(self, observation)]

    return Mover.for_env(env)


def toggle(store):
    store["heading"] = 1 - store.get("heading", 0)
    return store["heading"]


def in_a_closure():
    store = {}
    return moving(lambda *_: toggle(store), lambda *_: store.clear())


def in_the_class():
    def reset(self, seed):
        type(self).store = {}

    return moving(lambda self, _: toggle(type(self).store), reset)


def in_an_iterator(make):
    return moving(lambda self, _: next(self.plan), lambda self, _: setattr(self, "plan", make()))


class Side(enum.IntEnum):
    LEFT = 0
    RIGHT = 1


@dataclasses.dataclass(slots=True)
class Notes:
    visits: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    recent: collections.deque = dataclasses.field(default_factory=collections.deque)


Option = collections.namedtuple("Option", "visits side")


class Librarian:
    """Uses much of the standard library, and nothing random after it is made."""

    def __init__(self):
        self.unused = random.Random()

    def reset(self, seed=None):
        self.notes, self.open = Notes(), []

    @functools.cached_property
    def sides(self):
        return list(Side)

    def act(self, observation):
        LOG.debug("at %s", observation["location"])
        self.notes.visits[observation["location"]] += 1
        self.notes.recent.append(argmax(np.array([0.5, sqrt(observation["dirty"])])))
        self.open = [Option(self.notes.visits[side], side) for side in self.sides]
        return "Suck" if self.notes.recent[-1] else heapq.nsmallest(1, self.open)[0].side.value


class Queueing(BaseAgent):
    def reset(self, seed=None):
        self.agenda = queue.PriorityQueue()

    def act(self, observation):
        self.agenda.put((1, ["Right", "Left"][observation["location"]]))
        if observation["dirty"]:
            self.agenda.put((0, "Suck"))
        return self.agenda.get()[1]


class OwnAct(agents.RandomAgent):
    def act(self, observation):
        return "Suck" if observation["dirty"] else "Right"


def with_its_own_rule():
    agent = agents.RandomAgent.for_env(ENV)
    agent.rule = lambda observation: "Suck"
    return agent


@functools.lru_cache(maxsize=8)
def other_side(location):
    return 1 - location


DETERMINISTIC = {
    "attribute": lambda: moving(lambda s, _: toggle(s.a), lambda s, _: setattr(s, "a", {})),
    "global": lambda: moving(lambda *_: toggle(SHARED), lambda *_: SHARED.clear()),
    "closure": in_a_closure,
    "class": in_the_class,
    "cycle": lambda: in_an_iterator(lambda: itertools.cycle([1, 0])),
    "generator": lambda: in_an_iterator(lambda: (k % 2 for k in range(1, 99))),
    "libraries": Librarian,
    "priority queue": lambda: Queueing.for_env(ENV),
    "own act": lambda: OwnAct.for_env(ENV),
    "own rule": with_its_own_rule,
    "lru_cache": lambda: moving(lambda _, seen: other_side(seen["location"])),
    "edits its observation": lambda: moving(lambda _, seen: 1 - seen.pop("location")),
    "subclass": lambda: type("Mine", (agents.TwoCellModelAgent,), {}).for_env(ENV),
    "Bayes": lambda: type("Mine", (BayesOptimalAgent,), {})(WORLD),
}


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_deterministic_agent_gets_the_mean_of_its_episodes(name):
    agent = DETERMINISTIC[name]()
    assert expected_score(WORLD, agent) == pytest.approx(played(agent))


def imports_random():
    import random

    return random.getrandbits(1)


COINS = {
    "rng": lambda self: self.rng.integers(2),
    "rare": lambda self: int(self.rng.random() < 1e-9),
    "random": lambda self: random.randrange(2),
    "import": lambda self: imports_random(),
    "numpy": lambda self: np.random.randint(2),  # noqa: NPY002
    "numpy's function": lambda self: round(rand()),  # noqa: NPY002
    "fresh": lambda self: np.random.default_rng().integers(2),
    "kept": lambda self: GENERATOR.integers(2),
    "urandom": lambda self: os.urandom(1)[0] % 2,
    "secrets": lambda self: secrets.randbelow(2),
    "rare, global": lambda self: int(random.random() < 1e-9),
    "rare, numpy": lambda self: int(rand() < 1e-9),  # noqa: NPY002
    "rare, kept": lambda self: int(GENERATOR.random() < 1e-9),
    "rare, private": lambda self: int(PRIVATE.random() < 1e-9),
    "one in 20, fresh": lambda self: int(random.Random().random() < 0.05),
    "space": lambda self: self.observation_space["dirty"].sample(),
    "new agent": lambda self: agents.RandomAgent(None, ("Left", "Right")).act({}),
}


@pytest.mark.parametrize("name", COINS)
def test_randomness_of_any_source_is_refused_in_rule_and_in_reset(name):
    coin = COINS[name]
    in_rule = moving(lambda self, _: coin(self))
    in_reset = moving(lambda self, _: self.side, lambda self, _: setattr(self, "side", coin(self)))
    for agent in (in_rule, in_reset):
        with pytest.raises(NoExactAnswer):
            expected_score(WORLD, agent)


@pytest.mark.parametrize(
    "side", [lambda seed: int(seed == 7), lambda seed: seed % 2 if isinstance(seed, int) else 0]
)
def test_an_agent_that_reads_its_seed_is_refused(side):
    agent = moving(lambda self, _: self.side, lambda self, seed: setattr(self, "side", side(seed)))
    with pytest.raises(NoExactAnswer, match="seed"):
        expected_score(WORLD, agent)


class Tiring(BaseAgent):
    episodes = 0

    def reset(self, seed=None):
        self.episodes += 1

    def act(self, observation):
        return "Suck" if self.episodes < 400 else "NoOp"


class Reseeding(BaseAgent):
    def act(self, observation):
        self.reset()
        return self.rng.integers(4)


def test_a_draw_is_noticed_after_the_collector_is_frozen_as_in_a_worker():
    agent = moving(lambda agent, seen: int(random.random() < 1e-9))
    gc.freeze()
    with pytest.raises(NoExactAnswer, match="random generator"):
        expected_score(WORLD, agent)


def test_state_that_outlasts_an_episode_is_refused():
    store = {}
    for agent in (Tiring.for_env(ENV), Reseeding.for_env(ENV), moving(lambda *_: toggle(store))):
        with pytest.raises(NoExactAnswer):
            expected_score(WORLD, agent)


def test_in_a_noisy_world_only_an_agent_without_state_has_a_score():
    world = NOISY.unwrapped.prior_model()
    by_rule = expected_score(world, moving(lambda *_: 1, env=NOISY))
    assert expected_score(world, OwnAct.for_env(NOISY)) == pytest.approx(by_rule)
    for agent in (in_a_closure(), agents.TwoCellModelAgent.for_env(NOISY)):
        with pytest.raises(NoExactAnswer, match="deterministic world"):
            expected_score(world, agent)


def test_a_memory_that_play_seldom_reaches_is_refused():
    """After 40 steps, the episode is all but sure to have ended."""
    env = gym.make("VacuumTrivial-v0", max_steps=50, sensors=["location", "dirty:0.01"])

    class Impatient(BaseAgent):
        def reset(self, seed=None):
            self.steps = 0

        def act(self, observation):
            self.steps += 1
            if self.steps > 40:
                return "NoOp"
            return "Suck" if observation["dirty"] else ["Right", "Left"][observation["location"]]

    with pytest.raises(NoExactAnswer, match="present percept"):
        expected_score(env.unwrapped.prior_model(), Impatient.for_env(env))


@pytest.mark.parametrize("name", ["closure", "lru_cache", "priority queue"])
def test_more_starts_than_replays_give_the_same_score(name, monkeypatch):
    monkeypatch.setattr(expectation, "REPLAYED_EPISODES", 1)
    agent = DETERMINISTIC[name]()
    assert expected_score(WORLD, agent) == pytest.approx(played(agent))


def test_a_rare_coin_from_a_generator_made_in_reset_is_refused():
    agent = moving(
        lambda self, _: int(self.coin.random() < 1e-9),
        lambda self, _: setattr(self, "coin", random.Random()),
    )
    with pytest.raises(NoExactAnswer, match="generator"):
        expected_score(WORLD, agent)


def test_a_cached_policy_with_weights_has_an_exact_score_and_can_still_act():
    env = gym.make("VacuumTrivial-v0")
    agent = PolicyAgent.for_env(env, policy=lambda observation: np.full(4, 0.25))
    assert expected_score(env.unwrapped.prior_model(), agent) == pytest.approx(22 / 3)
    assert agent.act({"location": 0, "dirty": 0}) in range(4)


def test_a_network_is_scored_unless_it_samples():
    torch = pytest.importorskip("torch")
    network = torch.nn.Sequential(torch.nn.Linear(1, 2), torch.nn.Softmax(0))

    def output(observation):
        return network(torch.tensor([float(observation["location"])]))

    greedy = moving(lambda _, seen: int(output(seen).argmax()))
    assert expected_score(WORLD, greedy) == pytest.approx(played(greedy))
    with pytest.raises(NoExactAnswer):
        expected_score(WORLD, moving(lambda _, seen: int(output(seen).multinomial(1))))
    with pytest.raises(NoExactAnswer, match="generator"):
        expected_score(WORLD, moving(lambda *_: int(torch.rand(1) < 1e-9)))
