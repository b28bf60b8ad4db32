"""An agent's expected score in a small world, with no sampling error.

The contract is that the agent's answers follow from the percepts of the present episode. If the
world and the agent are deterministic, one episode from each start then gives the score. Otherwise
the agent must have no memory, which makes it a policy over percepts, and that is evaluated exactly.

The contract is checked on what the agent does: `_Replay` plays each episode many times, and
`_watching_generators` notices a random draw even if it changes no action.
"""

import contextlib
import gc
import itertools
import pickle
import random
import sys
from collections.abc import Iterable, Iterator

import numpy as np

from agents import classic
from agents.base import Agent, MemorylessAgent, RewardedAgent, action_number
from agents.episodes import agent_seed
from agents.model_based import ModelBasedAgent, TwoCellModelAgent
from agents.planning import evaluate_policy
from agents.rational.beliefs import BayesOptimalAgent
from agents.rational.reflex_tables import TableReflexAgent
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from gridcore.models.pomdp import TabularPOMDP, copy_percept

Answer = tuple[float, ...]  # the probability of each action
_Generator = random.Random | np.random.BitGenerator

# Replays go on until either number is reached.
REPLAYED_EPISODES, REPLAYED_STEPS = 2000, 50_000
# These classes keep the contract by construction, and a search scores thousands of tables.
_OURS = (
    classic.NoOpAgent,
    classic.RandomAgent,
    classic.ReflexAgent,
    classic.RandomizedReflexAgent,
    classic.TableDrivenAgent,
    TableReflexAgent,
    ModelBasedAgent,
    TwoCellModelAgent,
    BayesOptimalAgent,
)


def expected_score(world: TabularPOMDP, agent: Agent) -> float:
    """The exact mean score of an agent, with no sampling error.

    Args:
        world: a POMDP with a step limit, such as `env.unwrapped.prior_model()`.
        agent: one with no memory, or a deterministic one in a deterministic world.

    Returns:
        The expected score of a seeded episode.

    Raises:
        NoExactAnswer: if the agent has no exact score. `scores_by_state` lists the reasons.
    """
    return float(world.prior @ scores_by_state(world, agent))


def scores_by_state(world: TabularPOMDP, agent: Agent) -> Array:
    """The expected score from each state that an episode can start in; 0 for the others.

    The agent's actions must follow from the percepts of the present episode, and its only
    randomness may be the weights that `rule` returns. To check that, it is run for up to some
    thousands of episodes, on copies of the percepts. It is left reset.

    Args:
        world: a POMDP with a step limit, such as `env.unwrapped.prior_model()`.
        agent: one with no memory, or a deterministic one in a deterministic world.

    Returns:
        An array with a score for each state of `world`.

    Raises:
        NoExactAnswer: if the agent uses a random generator; if it acts differently when an episode
            is replayed; or if it has a memory and either it or the world is random.
    """
    world.episode_steps()  # refuses a model that is not of an env's kind
    is_ours = type(agent) in _OURS and not any(map(callable, vars(agent).values()))
    if is_ours and isinstance(agent, MemorylessAgent):
        return _policy_scores(world, [tuple(agent.chances(p)) for p in world.percepts])
    try:
        replay = _Replay(world, agent)
        return replay.unchecked_scores() if is_ours else replay.scores()
    finally:
        agent.reset(0)


def _policy_scores(world: TabularPOMDP, by_percept: list[Answer]) -> Array:
    policy = world.percept_chances @ np.array(by_percept)
    return evaluate_policy(world.mdp, policy, horizon=world.episode_steps()) * (world.prior > 0)


class _Replay:
    """Plays an agent in a model, with a new seed for each episode, and compares its answers."""

    def __init__(self, world: TabularPOMDP, agent: Agent) -> None:
        self.world, self.agent, self.rng = world, agent, random.Random(0)
        self.older: set[_Generator] | None = None  # the generators that exist as the watch begins
        self.starts: list[int] = np.flatnonzero(world.prior).tolist()
        self.has_rule = getattr(agent.act, "__func__", None) is MemorylessAgent.act
        self.certain = [tuple(row) for row in np.eye(world.mdp.n_actions).tolist()]
        self.percepts, sensors, mdp = world.percepts, world.percept_chances, world.mdp
        self.sensor_model = sensors.indptr, sensors.indices, sensors.data
        self.transitions = mdp.offsets, mdp.successors, mdp.probabilities
        self.episodes = self.steps = 0
        self.by_percept: dict[int, Answer] = {}  # the first answer to each
        self.by_start: dict[int, tuple[int, float]] = {}  # a hash of the actions, and the score
        # What has been seen so far. Rewards are a memory of the last step.
        self.has_memory = isinstance(agent, RewardedAgent)
        self.is_random = len(mdp.successors) > mdp.rewards.size or sensors.nnz > mdp.n_states

    def scores(self) -> Array:
        """The expected score from each start. Raises `NoExactAnswer` if a check fails."""
        starts = self._shuffled_starts()
        # The first round is not watched, since a library may draw numbers while it sets itself up.
        self._play_some(starts, min(len(self.starts), REPLAYED_EPISODES))
        with _watching_generators(self.rng) as self.older:
            self._play_some(starts, REPLAYED_EPISODES)
            unplayed = max(2 * len(self.starts) - self.episodes, 0)
            as_policy = self.is_random or (self.has_rule and unplayed > 0)
            if as_policy and not self.has_memory:
                self._look_for_memory()
            if not as_policy or self.has_memory:
                for start in itertools.islice(starts, unplayed):
                    self._play(start)
        if as_policy and not self.has_memory:
            return _policy_scores(self.world, [a for _, a in sorted(self.by_percept.items())])
        return self._played_scores()

    def unchecked_scores(self) -> Array:
        """The same for an agent with a memory that is known to keep the contract."""
        self.has_memory = True
        for start in self.starts:
            self._play(start)
        return self._played_scores()

    def _played_scores(self) -> Array:
        self._require_exact_score()
        scores = np.zeros(self.world.mdp.n_states)
        scores[self.starts] = [self.by_start[start][1] for start in self.starts]
        return scores

    def _shuffled_starts(self) -> Iterator[int]:
        while True:
            yield from self.rng.sample(self.starts, len(self.starts))

    def _play_some(self, starts: Iterator[int], episodes: int) -> None:
        most_steps = self.steps + REPLAYED_STEPS
        for start in itertools.islice(starts, episodes):
            self._play(start)
            if self.steps >= most_steps:
                break

    def _play(self, start: int) -> None:
        """Play one episode. If nothing is random, it must go as it did before from that start."""
        rewards, n_actions, end = self.world.mdp.rewards, len(self.certain), self.world.mdp.end
        state, score, actions = start, 0.0, []
        with self._episode():
            for _ in range(self.world.episode_steps()):
                percept = self._draw(state, *self.sensor_model)
                actions.append(action := self._choose(self._ask(percept)))
                score += (reward := rewards.item(state, action))
                if isinstance(self.agent, RewardedAgent):
                    self.agent.observe_reward(reward)
                state = self._draw(state * n_actions + action, *self.transitions)
                if state == end:
                    break
        self._require_exact_score()
        played = hash(tuple(actions)), score
        if not self.is_random and self.by_start.setdefault(start, played) != played:
            raise NoExactAnswer(
                "the agent acted differently when an episode was replayed, so it has no exact "
                "score: it uses its seed, is random, or has state that reset does not restore"
            )

    def _look_for_memory(self) -> None:
        """Ask about every percept, in histories that play seldom reaches.

        Each is as long as an episode can be. Half of them repeat one percept, and half are random.
        """
        percepts, length = range(len(self.percepts)), self.world.episode_steps()
        try:
            for number in range(max(REPLAYED_STEPS // (10 * length), 4)):
                self._ask_in_turn([percepts[number % len(percepts)]] * length)
                self._ask_in_turn(self.rng.choices(percepts, k=length))
            for percept in percepts:
                self._ask_in_turn([percept])
        except InputError:  # it finds the history impossible, which only a memory can show
            self.has_memory = True

    def _ask_in_turn(self, percepts: Iterable[int]) -> None:
        with self._episode():
            for percept in percepts:
                if not self.has_memory:
                    self._ask(percept)

    def _require_exact_score(self) -> None:
        if self.has_memory and self.is_random:
            raise NoExactAnswer(
                "the agent's answer does not follow from the present percept alone, so it has an "
                "exact score only if it is deterministic, in a deterministic world"
            )

    @contextlib.contextmanager
    def _episode(self) -> Iterator[None]:
        """Reset the agent, and watch the generators that it has just made, such as `rng`."""
        number, is_small = divmod(self.episodes, 2)
        self.agent.reset(number if is_small else agent_seed(number))
        self.episodes += 1
        attributes = getattr(self.agent, "__dict__", {}).values()
        held = (a.bit_generator if isinstance(a, np.random.Generator) else a for a in attributes)
        new = set() if self.older is None else _generators(held) - self.older
        unused = {generator: _unused_state(generator) for generator in new}
        yield
        if any(_state(generator) != state for generator, state in unused.items()):
            raise _draws()

    def _ask(self, percept: int) -> Answer:
        observation = copy_percept(self.percepts[percept])
        if self.has_rule:
            answer = tuple(self.agent.act.__self__.chances(observation))  # type: ignore[attr-defined]
        else:
            action = action_number(self.agent.act(observation), self.world.action_names)
            answer = self.certain[action]
        self.has_memory |= self.by_percept.setdefault(percept, answer) != answer
        self.steps += 1
        return answer

    def _choose(self, answer: Answer) -> int:
        if answer in self.certain:
            return answer.index(1)
        self.is_random = True
        return self.rng.choices(range(len(answer)), answer)[0]

    def _draw(self, row: int, offsets: Array, outcomes: Array, probabilities: Array) -> int:
        """One outcome from a row of a sparse matrix of probabilities."""
        entry, end = offsets.item(row), offsets.item(row + 1)
        if end > entry + 1:
            (entry,) = self.rng.choices(range(entry, end), probabilities[entry:end].tolist())
        return outcomes.item(entry)


@contextlib.contextmanager
def _watching_generators(own: random.Random) -> Iterator[set[_Generator]]:
    """Refuse if the block uses any generator of `random` or numpy that exists now, or torch's own.

    It yields those generators. They include the global ones and any that an agent keeps to itself,
    but not `own`, which the replays draw from.
    """
    gc.unfreeze()  # `get_objects` leaves out frozen objects, as a worker's global generators are
    generators, torch = _generators(gc.get_objects()) - {own}, sys.modules.get("torch")

    def states() -> tuple[list[object], bytes]:
        of_torch = torch.get_rng_state().numpy().tobytes() if torch else b""
        return [_state(generator) for generator in generators], of_torch

    before = states()
    yield generators
    if states() != before:
        raise _draws()


def _generators(objects: Iterable[object]) -> set[_Generator]:
    """Those of `objects` that are generators with a state, which `SystemRandom` has not."""
    kinds = {
        random.Random,
        *random.Random.__subclasses__(),
        *np.random.BitGenerator.__subclasses__(),
    }
    kinds.remove(random.SystemRandom)
    return {one for one in objects if type(one) in kinds}  # type: ignore[misc]


def _state(generator: _Generator) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return pickle.dumps(generator.state)  # it can hold arrays, which `==` does not compare


def _unused_state(generator: _Generator) -> object:
    """Its state before any draw. One of `random` does not keep its seed, so this is the present."""
    if isinstance(generator, random.Random):
        return _state(generator)
    return _state(type(generator)(generator.seed_seq))  # type: ignore[arg-type]


def _draws() -> NoExactAnswer:
    return NoExactAnswer(
        "the agent uses a random generator, so it has no exact score; to choose at random, return "
        "weights from the rule of a MemorylessAgent"
    )
