"""The update of the belief state after an action and a percept.

A *hypothesis* is a layout and a position of the robot. Each has a weight and a map of its own,
which holds each cell's probabilities of being floor and of being dirty. An update splits every
hypothesis by what the action may have done, weighs the branches by Bayes' rule, and merges those
that end in the same position by averaging their maps. This is assumed-density filtering. Merging
is its only approximation, and there is nothing to merge if the robot can tell how it has moved.
"""

from typing import NamedTuple

import numpy as np

from agents.base import Observation
from agents.rational.belief_agent.prior import Sensors
from gridcore.jit import Array, kernel, lean_kernel
from gridcore.maps.cells import STEPS
from gym_vacuum.rules import Effect

UNKNOWN = -1
FLOOR, DIRTY = 0, 1  # the planes of a map; a cell that is dirty is floor too
NEGLIGIBLE = 1e-9  # a hypothesis of less weight is dropped


class Evidence(NamedTuple):
    """One observation, in the same form for every set of sensors."""

    bump: int  # 0, 1 or UNKNOWN
    row: int  # of the robot, or UNKNOWN
    column: int
    # A row for each reading of a cell: how far down and right of the robot the cell is, and the
    # likelihood of the reading if the cell is a wall, if it is clean, and if it is dirty.
    readings: Array


def evidence_of(observation: Observation, sensors: Sensors) -> Evidence:
    """The sensor model: what `observation` says about the robot and the cells around it."""
    names, row, column = sensors.names, UNKNOWN, UNKNOWN
    readings = [np.empty((0, 5))]
    if "location" in names:
        location = observation["location"]  # the two-cell world gives only the column
        row, column = location if np.ndim(location) else (0, location)
    if "dirty" in names:
        if_dirty = 1 - sensors.noise if observation["dirty"] else sensors.noise
        readings.append(np.array([[0, 0, 0, 1 - if_dirty, if_dirty]], float))
    if "walls" in names:
        walls = observation["walls"]
        readings.append(np.column_stack([STEPS, walls, 1 - walls, 1 - walls]))
    if "view" in names:
        walls, dirt = observation["view"]
        readings.append(_seen(walls, dirt, sensors.radius, sensors.radius))
    if "map" in names:
        walls, dirt, robot = observation["map"]
        row, column = np.argwhere(robot)[0]
        readings.append(_seen(walls, dirt, row, column))
    bump = observation["bump"] if "bump" in names else UNKNOWN
    return Evidence(int(bump), int(row), int(column), np.concatenate(readings))


def _seen(walls: Array, dirt: Array, row: int, column: int) -> Array:
    """The readings of a picture without noise, in which the robot is at (row, column)."""
    rows, columns = np.mgrid[-row : len(walls) - row, -column : walls.shape[1] - column]
    planes = [rows, columns, walls, 1 - walls - dirt, dirt]
    return np.stack(planes, axis=-1).reshape(-1, 5)


class Hypotheses(NamedTuple):
    """Each array is indexed by the layout, and by the row and the column of the robot."""

    weights: Array
    maps: Array  # [..., plane, row, column]; meaningless where the weight is 0
    removed: Array  # the expected number of cells cleaned, less the number made dirty


@kernel
def advance(
    before: Hypotheses, effects: Array, dirt_return: float, evidence: Evidence, after: Hypotheses
) -> None:
    """Fill `after` with the successors of `before`, given the probabilities of the `effects`."""
    _, height, width = before.weights.shape
    size = before.weights.size
    old_maps, new_maps = before.maps.reshape(size, -1), after.maps.reshape(size, -1)
    old_weights, new_weights = before.weights.reshape(size), after.weights.reshape(size)
    old_removed, new_removed = before.removed.reshape(size), after.removed.reshape(size)
    new_weights.fill(0)
    new_removed.fill(0)
    flat = np.empty(2 * height * width, np.float32)  # loops over a flat array are the quickest
    branch = flat.reshape(2, height, width)
    for old in range(size):
        if old_weights[old] < NEGLIGIBLE:
            continue
        row, column = old // width % height, old % width
        for effect in range(len(effects)):
            for bump in range(2 if effect < Effect.SUCK else 1):
                if effects[effect] == 0 or evidence.bump == 1 - bump:
                    continue
                for k in range(len(flat)):
                    flat[k] = old_maps[old, k]
                probability, r, c, removed = _apply(branch, row, column, effect, bump)
                if probability == 0:
                    continue
                if dirt_return > 0:
                    _return_dirt(flat, dirt_return)
                probability *= effects[effect] * _observe(branch, r, c, evidence)
                weight, new = old_weights[old] * probability, old + (r - row) * width + c - column
                if weight > 0:
                    new_weights[new] += weight
                    share = weight / new_weights[new]
                    _blend(new_maps[new], flat, share)
                    new_removed[new] += share * (old_removed[old] + removed - new_removed[new])
    _normalise(new_weights)


@lean_kernel
def _apply(
    cells: Array, row: int, column: int, effect: int, bump: int
) -> tuple[float, int, int, float]:
    """Change a map by one effect.

    Returns the probability that it bumps or not as given, the robot's new row and column, and the
    expected amount of dirt removed.
    """
    if effect < Effect.SUCK:
        r, c = row + STEPS[effect][0], column + STEPS[effect][1]
        if bump:
            return _condition(cells, r, c, 1.0, 0.0, 0.0), row, column, 0.0
        return _condition(cells, r, c, 0.0, 1.0, 1.0), r, c, 0.0
    dirt = cells[DIRTY, row, column]
    if effect != Effect.NOTHING:
        cells[DIRTY, row, column] = effect == Effect.DROP
    return 1.0, row, column, np.float64(dirt - cells[DIRTY, row, column])


@lean_kernel
def _return_dirt(flat: Array, probability: float) -> None:
    floor, dirt = flat[: len(flat) // 2], flat[len(flat) // 2 :]
    for k in range(len(dirt)):
        dirt[k] += np.float32(probability) * (floor[k] - dirt[k])


@lean_kernel
def _observe(cells: Array, row: int, column: int, evidence: Evidence) -> float:
    """Condition a map on the evidence, and return the evidence's likelihood."""
    if evidence.row != UNKNOWN and (evidence.row != row or evidence.column != column):
        return 0.0
    likelihood, readings = 1.0, evidence.readings
    for k in range(len(readings)):
        r, c = row + int(readings[k, 0]), column + int(readings[k, 1])
        likelihood *= _condition(cells, r, c, readings[k, 2], readings[k, 3], readings[k, 4])
        if likelihood == 0:
            break
        likelihood = max(likelihood, 1e-250)  # that of a whole map would round to 0
    return likelihood


@lean_kernel
def _condition(
    cells: Array, row: int, column: int, if_wall: float, if_clean: float, if_dirty: float
) -> float:
    """Bayes' rule for one cell, given three likelihoods. Returns the probability of the reading."""
    if not (0 <= row < cells.shape[1] and 0 <= column < cells.shape[2]):
        return if_wall
    floor, dirt = np.float64(cells[FLOOR, row, column]), np.float64(cells[DIRTY, row, column])
    wall, clean = if_wall * max(1 - floor, 0.0), if_clean * max(floor - dirt, 0.0)
    dirty = if_dirty * dirt
    total = wall + clean + dirty
    if total > 0:
        cells[FLOOR, row, column] = (clean + dirty) / total
        cells[DIRTY, row, column] = dirty / total
    return total


@lean_kernel
def _blend(mean: Array, new: Array, share: float) -> None:
    """Update a running mean with a new member, which has that share of the weight."""
    if share == 1:
        for k in range(len(mean)):
            mean[k] = new[k]
    else:
        for k in range(len(mean)):
            mean[k] += np.float32(share) * (new[k] - mean[k])


@lean_kernel
def _normalise(weights: Array) -> None:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    for k in range(len(weights) if total > 0 else 0):
        weights[k] /= total


@kernel
def given_no_end(hypotheses: Hypotheses, ends_when_clean: bool) -> tuple[Array, Array]:
    """An episode that has not ended tells the agent that some cell is still dirty.

    That fact ties the cells together, so the maps leave it out. Returns the weights given the fact,
    and its probability under each hypothesis, by which that map's dirt is to be divided.
    """
    shape, size = hypotheses.weights.shape, hypotheses.weights.size
    maps = hypotheses.maps.reshape(size, 2, -1)
    posterior, some_dirt = hypotheses.weights.reshape(size).copy(), np.ones(size)
    for h in range(size):
        if ends_when_clean and posterior[h] > 0:
            all_clean = 1.0
            for k in range(maps.shape[2]):
                all_clean *= 1.0 - maps[h, DIRTY, k]
                if all_clean < NEGLIGIBLE:
                    break
            some_dirt[h] = max(1 - all_clean, 0.0)
            posterior[h] *= some_dirt[h]
    _normalise(posterior)
    return posterior.reshape(shape), some_dirt.reshape(shape)
