"""Scores over several tasks, each with the half-width of its 95% interval.

The interquartile mean follows Agarwal et al., "Deep Reinforcement Learning at the Edge of the
Statistical Precipice" (NeurIPS 2021). Their percentile bootstrap is too narrow with few seeds, so
the intervals here are Student's. All functions take `scores[..., task, seed]`.
"""

import numpy as np
from scipy.special import stdtrit

from gridcore.jit import Array


def interquartile_mean(scores: Array) -> Array:
    """The mean without the lowest and the highest quarter."""
    return _middle_half(scores).mean(axis=-1)


def mean_ci95(scores: Array, trained: bool) -> Array:
    """For the mean. The seeds vary within each task, and the tasks are fixed."""
    return _ci95(scores, scores.shape[-2] * scores.shape[-1], trained)


def iqm_ci95(scores: Array, trained: bool) -> Array:
    """For the interquartile mean."""
    return _ci95(scores, _middle_half(scores).shape[-1], trained)


def _ci95(scores: Array, kept: int, trained: bool) -> Array:
    """For a statistic in which no score has more weight than one in `kept`.

    The Efron–Stein inequality bounds its variance. One task may have all of that, so the degrees
    of freedom are those of one task.
    """
    tasks, seeds = scores.shape[-2:]
    variances = np.var(scores - scores[..., :1], axis=-1, ddof=1)  # exactly 0 if all are equal
    half = stdtrit(seeds - 1, 0.975) * np.sqrt(seeds * variances.sum(axis=-1)) / kept
    # Training may learn all or nothing, and the seeds may all have gone one way. By the rule of
    # three, an outcome that none of n runs has shown can still have a chance of 3 / n.
    return np.asarray(np.maximum(half, 3 / (tasks * seeds) if trained else 0))


def _middle_half(scores: Array) -> Array:
    count = scores.shape[-2] * scores.shape[-1]
    return np.sort(scores.reshape(*scores.shape[:-2], count))[..., count // 4 : count - count // 4]
