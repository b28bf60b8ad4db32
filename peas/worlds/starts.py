"""The seeds of the episodes on which agents are scored."""

from typing import NamedTuple, Self

import numpy as np

from gridcore import checks

MAX_SEED, MAX_EPISODES = 2**31 - 1, 10**7


class Start(NamedTuple):
    """The arguments of the `reset` that begins an episode.

    Attributes:
        seed: seeds the env.
        options: the env's own options, if any.
    """

    seed: int
    options: dict[str, object] | None = None


class NamedStart(Start):
    """One of a few kinds of start that take turns. The results give a mean for each `kind`."""

    kind: str

    def __new__(cls, seed: int, options: dict[str, object] | None, kind: str = "") -> Self:
        start = super().__new__(cls, seed, options)
        start.kind = kind
        return start


def world_seeds(episodes: int, seed: int) -> range:
    """No two values of `seed` share any of these, and training uses none of them."""
    first = checks.integer("seed", seed, most=MAX_SEED) << 32
    return range(first, first + checks.integer("episodes", episodes, least=1, most=MAX_EPISODES))


def short_seeds(episodes: int, seed: int) -> range:
    """As `world_seeds`, but in the 32 bits that `RandomState` and many other generators take.

    Two values of `seed` share episodes only by a rare chance. Training's seeds lie below 2^31.
    """
    seeds = world_seeds(episodes, seed)
    if seeds.start == 0:
        return seeds
    first = int(np.random.default_rng(seed).integers(2**31, 2**32 - MAX_EPISODES))
    return range(first, first + episodes)
