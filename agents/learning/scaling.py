"""How the entries of a `Box` are brought to a size that suits a network.

Declared bounds are often far wider than the readings, or infinite, so the readings are measured.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import TypeAlias

import numpy as np
from gymnasium import spaces

from agents.base import Observation, Space
from agents.learning.learner import DamagedState, State, TrainingTask, stored_array
from agents.learning.observations import Part, first_action, parts_of
from gridcore.jit import Array

# By the name of a part, two rows: the middle and the radius of each entry's range.
Scales: TypeAlias = Mapping[str, Array]

_RANDOM_STEPS = 4000
_LONGEST_EPISODE = 200  # so that readings which change only at a reset show 20 values or more
_WIDEST = 1e6  # wider bounds, such as the largest float, only say that there are none


def measured_scales(task: TrainingTask, seed: int) -> Scales:
    """The range that each `Box` covers under random actions, in training episodes."""
    if not (boxes := _boxes(task.env.observation_space)):
        return {}
    lows = {name: np.full(box.shape, np.inf) for name, (_, box) in boxes.items()}
    highs = {name: -low for name, low in lows.items()}
    for observation in _random_walk(task, seed):
        for name, (part, box) in boxes.items():
            reading = part.of(observation).reshape(box.shape)
            reading = np.where(np.isfinite(reading), reading, np.nan)  # `fmin` passes over these
            lows[name], highs[name] = np.fmin(lows[name], reading), np.fmax(highs[name], reading)
    return {
        name: _scale(lows[name].ravel(), highs[name].ravel(), box)
        for name, (_, box) in boxes.items()
    }


def stored_scales(state: State, observation_space: Space) -> Scales:
    """The scales in a learner's state. A run that was begun before format 3 has none."""
    scales = {
        name: stored_array(state, name, (2, box.low.size))
        for name, (_, box) in _boxes(observation_space).items()
        if name in state
    }
    if not all((radius > 0).all() for _, radius in scales.values()):
        raise DamagedState("a scale is not above 0")
    return scales


def name_of_scale(part: Part) -> str:
    return f"scale/{part}"


def by_measure(readings: Array, scale: Array) -> Array:
    """The measured range becomes [-1, 1]. Beyond it, sizes grow only as their logarithm."""
    middle, radius = scale
    scaled = np.clip((readings - middle) / radius, -_WIDEST, _WIDEST)  # a reading may be infinite
    size = np.maximum(np.abs(scaled), 1)
    return scaled / size * (1 + np.log(size))


def scale_of_bounds(box: spaces.Box) -> Array:
    """The scale that takes each bounded entry to [-1, 1], and leaves the others as they are."""
    bounds = np.array([box.low.ravel(), box.high.ravel()], float)
    bounded = (np.abs(bounds) < _WIDEST).all(axis=0) & (bounds[0] < bounds[1])
    low, high = np.where(bounded, bounds, [[-1], [1]])
    return np.array([(low + high) / 2, (high - low) / 2])


def _scale(low: Array, high: Array, box: spaces.Box) -> Array:
    """An entry that never changed takes the largest radius in its box, within its own bounds."""
    low, high = np.where(low <= high, [low, high], 0)  # no reading of the entry was finite
    radius = (high - low) / 2
    allowed = box.high.ravel() / 2 - box.low.ravel() / 2
    borrowed = np.minimum(radius.max(initial=0) or 1, np.where(allowed > 0, allowed, 1))
    return np.array([(low + high) / 2, np.where(radius > 0, radius, borrowed)])


def _boxes(space: Space) -> dict[str, tuple[Part, spaces.Box]]:
    parts = parts_of(space)
    return {name_of_scale(p): (p, p.space) for p in parts if isinstance(p.space, spaces.Box)}


def _random_walk(task: TrainingTask, seed: int) -> Iterator[Observation]:
    rng, actions = np.random.default_rng(seed), task.env.action_space
    choices = first_action(actions) + rng.integers(spaces.flatdim(actions), size=_RANDOM_STEPS)
    with closing(task.make()) as env:
        yield env.reset(seed=task.training_seed(seed, 0))[0]
        for step, action in enumerate(choices.tolist(), 1):
            observation, _, terminated, truncated, _ = env.step(action)
            yield observation
            if terminated or truncated or step % _LONGEST_EPISODE == 0:
                yield env.reset()[0]
