"""Random streams that live in one integer, so that each of many worlds can own one.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). A stream's owner is any record with
a `stream` field.
"""

from collections.abc import Iterable

import numpy as np

from gridcore.jit import Array, Record, kernel, lean_kernel

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@lean_kernel
def _mix(x: np.uint64) -> np.uint64:
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@lean_kernel
def uniform(owner: Record) -> float:
    """Draw from [0, 1)."""
    return uniform_at(skip(owner, 1), 0)


@lean_kernel
def skip(owner: Record, n: int) -> np.uint64:
    """Pass over `n` draws. Returns the stream as it was, for `uniform_at`."""
    before = owner.stream
    owner.stream += np.uint64(n) * _INCREMENT
    return before


@lean_kernel
def uniform_at(stream: np.uint64, k: int) -> float:
    """The draw that `uniform` would make after `k` others."""
    bits = _mix(stream + np.uint64(np.int64(k) + 1) * _INCREMENT)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@lean_kernel
def below(owner: Record, n: int) -> int:
    """Draw from 0, 1, ..., n - 1."""
    return int(uniform(owner) * n)


@lean_kernel
def choose(owner: Record, thresholds: Array) -> int:
    """Draw an outcome's index, given `thresholds_of` the outcomes' probabilities."""
    u = uniform(owner)
    index = 0
    for k in range(len(thresholds)):
        index += u >= thresholds[k]
    return index


@lean_kernel
def peek(owner: Record, key: int) -> float:
    """A draw from [0, 1), one for each `key`, that leaves the stream where it is."""
    return uniform_at(_mix(~owner.stream), key)


@kernel
def streams_from(seeds: Array) -> Array:
    """Hash uint64 seeds, so that neighbouring seeds give unrelated streams."""
    streams = np.empty_like(seeds)
    for i in range(len(seeds)):
        streams[i] = _mix(seeds[i] + _INCREMENT)
    return streams


def thresholds_of(probabilities: Array) -> Array:
    """Where each outcome but the last ends on [0, 1]. One of probability 0 is never drawn."""
    total = np.cumsum(probabilities, axis=-1)
    return (total / total[..., -1:])[..., :-1]


def seed_array(seeds: Iterable[int]) -> Array:
    """Seeds of any size, as the uint64 array that `streams_from` takes."""
    return np.array([seed % 2**64 for seed in seeds], np.uint64)


def new_owner(seed: int) -> Record:
    """A record with a stream, for drawing outside any world."""
    # With the stream alone, numba would take each world's record for a subtype of this, and warn.
    owners = np.zeros(1, [("stream", np.uint64), ("unused", np.uint64)])
    owners["stream"] = streams_from(seed_array([seed]))
    return owners[0]


def numpy_rng(owner: Record) -> np.random.Generator:
    """A numpy generator seeded from the stream, for the parts that users write."""
    return np.random.default_rng(below(owner, 2**53))
