"""The best simple reflex agents that sense dirt and bumps.

A *table* holds `probabilities[dirty, bump, action]`. Tables are tried side by side in a vector env.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike

from agents.base import MemorylessAgent, Observation, Space, Unsuitable, sensors_of
from gridcore.errors import InputError
from gridcore.frozen import numbers
from gridcore.jit import Array, lean_kernel
from gridcore.rng import choose, streams_from, thresholds_of

Envs: TypeAlias = VectorEnv[Observation, Array, Array]
MakeEnvs = Callable[[int], Envs]  # given `num_envs`
_EPISODE = np.dtype([("table", np.int64), ("stream", np.uint64)])


class TableReflexAgent(MemorylessAgent):
    """A reflex agent that looks up its action in a table: `for_env(env, table=...)` makes one.

    Args:
        observation_space: as for `BaseAgent`.
        action_names: as for `BaseAgent`.
        table: `table[dirty, bump, action]` is the weight of that action after that percept.

    Raises:
        InputError: if the table has another shape, or a percept's weights are not valid.
    """

    needs = ("dirty", "bump")

    def __init__(
        self, observation_space: Space, action_names: tuple[str, ...], *, table: ArrayLike
    ) -> None:
        super().__init__(observation_space, action_names)
        self.table = _checked_tables(numbers("a table", table)[None], len(action_names))[0]

    def rule(self, observation: Observation) -> dict[str, float]:
        probabilities = self.table[observation["dirty"], observation["bump"]].tolist()
        return dict(zip(self.actions, probabilities, strict=True))


def deterministic_tables(n_actions: int) -> Array:
    """Every way to answer the four percepts: 6^4 tables for six actions."""
    answers = np.array(list(itertools.product(range(n_actions), repeat=4)))
    return np.eye(n_actions)[answers.reshape(-1, 2, 2)]


def best_table(make_envs: MakeEnvs, seeds: Sequence[int]) -> Array:
    """The deterministic table with the best mean score: every table meets every seeded world.

    Args:
        make_envs: makes a vector env with the sensors `dirty` and `bump`, given `num_envs`.
        seeds: one for each world.

    Returns:
        The table, for a `TableReflexAgent`.

    Raises:
        InputError: if there are no seeds.
        Unsuitable: if the env has other sensors or actions.
    """
    return _best_of(make_envs, deterministic_tables(_n_actions(make_envs(1))), seeds)


def screened_table(make_envs: MakeEnvs, seeds: Sequence[int]) -> Array:
    """A quick estimate of `best_table`, which can miss the best.

    Every table meets the first 48 worlds, and only the best 16 that differ there meet them all.
    The arguments, the result and the errors are those of `best_table`.
    """
    tables = deterministic_tables(_n_actions(make_envs(1)))
    scores = table_scores(make_envs, tables, seeds[:48])
    _, distinct = np.unique(scores, axis=0, return_index=True)  # many tables behave alike
    leaders = distinct[np.argsort(-scores[distinct].mean(axis=1), kind="stable")[:16]]
    return _best_of(make_envs, tables[np.sort(leaders)], seeds)


def best_randomized_table(
    make_envs: MakeEnvs, seeds: Sequence[int], rivals: Sequence[Array], generations: int = 50
) -> Array:
    """Search for a good table of probabilities by the cross-entropy method.

    Args:
        make_envs: makes a vector env with the sensors `dirty` and `bump`, given `num_envs`.
        seeds: one for each world.
        rivals: one or more tables to compare with, such as the `best_table`.
        generations: how many rounds the search has. Each tries 64 tables.

    Returns:
        The table that it found, or a rival if that scores as much on these worlds.

    Raises:
        InputError: if a rival or the seeds are not valid.
        Unsuitable: if the env has other sensors or actions.
    """
    rivals = list(_checked_tables(rivals, _n_actions(make_envs(1))))
    rng = np.random.default_rng(_checked_seeds(seeds))
    mean, deviation = np.zeros(rivals[0].shape), np.full(rivals[0].shape, 2.0)  # of the logits
    for _ in range(generations):
        logits = rng.normal(mean, deviation, (64, *mean.shape))
        # Fresh draws of worlds keep the search from fitting a few of them.
        worlds = rng.choice(seeds, 24).tolist()
        scores = table_scores(make_envs, _softmax(logits), worlds).mean(axis=1)
        elite = logits[np.argsort(-scores, kind="stable")[:12]]
        mean, deviation = elite.mean(axis=0), 0.8 * deviation + 0.2 * elite.std(axis=0)
    found = _softmax(mean)
    pruned = np.where(found < 0.003, 0, found)
    finalists = np.array([*rivals, pruned / pruned.sum(axis=-1, keepdims=True), found])
    return _best_of(make_envs, finalists, seeds)


def table_of(agent: MemorylessAgent) -> Array:
    """The table of an agent whose rule reads `dirty` and `bump` alone."""
    return np.array([[agent.chances({"dirty": d, "bump": b}) for b in (0, 1)] for d in (0, 1)])


def _best_of(make_envs: MakeEnvs, tables: Array, seeds: Sequence[int]) -> Array:
    return tables[table_scores(make_envs, tables, seeds).mean(axis=1).argmax()]


def table_scores(make_envs: MakeEnvs, tables: Array, seeds: Sequence[int]) -> Array:
    """`scores[table, world]`. In each world, all the tables get the same random numbers.

    Args:
        make_envs: makes a vector env with the sensors `dirty` and `bump`, given `num_envs`.
        tables: one or more tables.
        seeds: one for each world.

    Raises:
        InputError: if a table or the seeds are not valid.
        Unsuitable: if the env has other sensors or actions.
    """
    tables, seeds = _checked_tables(tables, _n_actions(make_envs(1))), _checked_seeds(seeds)
    at_once = max(1, 8192 // len(seeds))  # as many as suit the processor's cache
    groups = np.array_split(tables, range(at_once, len(tables), at_once))
    return np.concatenate([_play(make_envs(len(g) * len(seeds)), g, seeds) for g in groups])


def _n_actions(envs: Envs) -> int:
    """The number of actions of an env that tables can play in."""
    sensors, actions = sensors_of(envs.single_observation_space), envs.single_action_space
    if not isinstance(actions, spaces.Discrete) or any(
        sensors.get(name) != spaces.Discrete(2) for name in TableReflexAgent.needs
    ):
        raise Unsuitable("a table needs Discrete actions, and 'dirty' and 'bump' that are 0 or 1")
    return int(actions.n)


def _checked_tables(given: ArrayLike, n_actions: int) -> Array:
    tables = numbers("a table", given, copy=True)
    if tables.shape[1:] != (2, 2, n_actions) or len(tables) == 0:
        raise InputError(f"expected one or more tables of the shape (2, 2, {n_actions})")
    totals = tables.sum(axis=-1)
    if not (tables.min() >= 0 and 0 < totals.min() <= totals.max() < np.inf):
        raise InputError("a table's weights must be finite, 0 or more, and not all 0 for a percept")
    return tables


def _checked_seeds(seeds: Sequence[int]) -> Sequence[int]:
    if len(seeds) == 0:
        raise InputError("seeds must name one or more worlds")
    return seeds


def _play(envs: Envs, tables: Array, seeds: Sequence[int]) -> Array:
    if envs.num_envs != len(tables) * len(seeds):
        raise InputError("make_envs(n) must make a vector env of n envs")
    episodes = np.zeros(envs.num_envs, _EPISODE)
    episodes["table"] = np.repeat(np.arange(len(tables)), len(seeds))
    episodes["stream"] = np.tile(streams_from(~np.arange(len(seeds), dtype=np.uint64)), len(tables))
    thresholds = np.ascontiguousarray(thresholds_of(tables))
    actions, scores = np.empty(envs.num_envs, np.int64), np.zeros(envs.num_envs)
    playing = np.ones(envs.num_envs, bool)  # only each env's first episode counts
    seen, _ = envs.reset(seed=list(seeds) * len(tables))  # type: ignore[arg-type]
    while playing.any():
        if not _act(episodes, thresholds, seen["dirty"], seen["bump"], actions):
            raise InputError("each env must give 'dirty' and 'bump' as 0 or 1")
        seen, rewards, terminated, truncated, _ = envs.step(actions)
        ended = np.logical_or(terminated, truncated)
        if not rewards.shape == ended.shape == episodes.shape:
            raise InputError("each env must give one reward, and say whether its episode ended")
        scores += rewards * playing
        playing &= ~ended
    return scores.reshape(len(tables), -1)


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@lean_kernel
def _act(episodes: Array, thresholds: Array, dirty: Array, bump: Array, actions: Array) -> bool:
    """Fill in `actions`. Returns False if the percepts are not valid indexes of a table."""
    if not len(episodes) == len(dirty) == len(bump):
        return False
    for i in range(len(episodes)):
        if (dirty[i] | bump[i]) >> 1:
            return False
        actions[i] = choose(episodes[i], thresholds[episodes[i].table, dirty[i], bump[i]])
    return True
