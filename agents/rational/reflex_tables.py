"""The best simple reflex agents that sense dirt and bumps.

A *table* holds `chances[dirty, bump, action]`. Tables are tried side by side in a vector env.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agents.base import MemorylessAgent, Observation
from gridcore.jit import Array, lean_kernel
from gridcore.rng import choose, streams_from, thresholds_of

MakeEnvs = Callable[[int], Any]  # a vector env, given `num_envs`
_PLAYER = np.dtype([("table", np.int64), ("stream", np.uint64), ("score", float), ("over", bool)])


class TableReflexAgent(MemorylessAgent):
    needs = ("dirty", "bump")

    def __init__(self, *senses: Any, table: Array) -> None:
        super().__init__(*senses)
        self.table = table

    def rule(self, observation: Observation) -> dict[str, float]:
        chances = self.table[observation["dirty"], observation["bump"]].tolist()
        return dict(zip(self.actions, chances, strict=True))


def deterministic_tables(n_actions: int) -> Array:
    """Every way to answer the four percepts: 6^4 tables for six actions."""
    answers = np.array(list(itertools.product(range(n_actions), repeat=4)))
    return np.eye(n_actions)[answers.reshape(-1, 2, 2)]


def best_table(make_envs: MakeEnvs, seeds: Sequence[int]) -> Array:
    """The best deterministic table. All meet 48 of the worlds, and the leaders meet them all."""
    tables = deterministic_tables(make_envs(1).single_action_space.n)
    scores = table_scores(make_envs, tables, seeds[:48])
    _, distinct = np.unique(scores, axis=0, return_index=True)  # many tables behave alike
    leaders = distinct[np.argsort(-scores[distinct].mean(axis=1), kind="stable")[:16]]
    return _best_of(make_envs, tables[np.sort(leaders)], seeds)


def best_randomized_table(
    make_envs: MakeEnvs, seeds: Sequence[int], rivals: Sequence[Array], generations: int = 50
) -> Array:
    """The table that the cross-entropy method finds on these worlds, unless a rival is better."""
    rng = np.random.default_rng(seeds)
    centre, spread = np.zeros(rivals[0].shape), np.full(rivals[0].shape, 2.0)  # of the logits
    for _ in range(generations):
        logits = rng.normal(centre, spread, (64, *centre.shape))
        # Fresh draws of worlds keep the search from fitting a few of them.
        worlds = rng.choice(seeds, 24).tolist()
        scores = table_scores(make_envs, _softmax(logits), worlds).mean(axis=1)
        elite = logits[np.argsort(-scores, kind="stable")[:12]]
        centre, spread = elite.mean(axis=0), 0.8 * spread + 0.2 * elite.std(axis=0)
    found = _softmax(centre)
    pruned = np.where(found < 0.003, 0, found)
    finalists = np.array([*rivals, pruned / pruned.sum(axis=-1, keepdims=True), found])
    return _best_of(make_envs, finalists, seeds)


def table_of(agent: MemorylessAgent) -> Array:
    return np.array([[agent.chances({"dirty": d, "bump": b}) for b in (0, 1)] for d in (0, 1)])


def _best_of(make_envs: MakeEnvs, tables: Array, seeds: Sequence[int]) -> Array:
    return tables[table_scores(make_envs, tables, seeds).mean(axis=1).argmax()]


def table_scores(make_envs: MakeEnvs, tables: Array, seeds: Sequence[int]) -> Array:
    """`scores[table, world]`. In each world, all the tables have the same luck."""
    at_once = max(1, 8192 // len(seeds))  # as many as suit the processor's cache
    groups = np.array_split(tables, range(at_once, len(tables), at_once))
    return np.concatenate([_try(make_envs(len(g) * len(seeds)), g, seeds) for g in groups])


def _try(envs: Any, tables: Array, seeds: Sequence[int]) -> Array:
    players = np.zeros(envs.num_envs, _PLAYER)
    players["table"] = np.repeat(np.arange(len(tables)), len(seeds))
    players["stream"] = np.tile(streams_from(~np.arange(len(seeds), dtype=np.uint64)), len(tables))
    thresholds = np.ascontiguousarray(thresholds_of(tables))
    actions, playing = np.empty(envs.num_envs, np.int64), True
    seen, _ = envs.reset(seed=list(seeds) * len(tables))
    while playing:
        _act(players, thresholds, seen["dirty"], seen["bump"], actions)
        seen, rewards, terminated, truncated, _ = envs.step(actions)
        playing = _tally(players, rewards, terminated | truncated)
    return players["score"].reshape(len(tables), -1)


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@lean_kernel
def _act(players: Array, thresholds: Array, dirty: Array, bump: Array, actions: Array) -> None:
    for i in range(len(players)):
        actions[i] = choose(players[i], thresholds[players[i].table, dirty[i], bump[i]])


@lean_kernel
def _tally(players: Array, rewards: Array, ended: Array) -> bool:
    """Only each player's first episode counts. Returns whether any is still in it."""
    playing = False
    for i in range(len(players)):
        if not players[i].over:
            players[i].score += rewards[i]
            players[i].over = ended[i]
            playing |= not ended[i]
    return playing
