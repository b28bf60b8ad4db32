"""A bound on the expected score in a vacuum room, for any weights, actuators and return of dirt.

The score is linear in how often each thing happens. Under any policy the expected counts obey the
linear constraints below, so the optimum of that linear program bounds every agent's expected score
(a *fluid relaxation*). The room's shape enters through the moves that it takes to reach k of the
cells that are dirty now. By Jensen's inequality, any convex function below that curve holds for the
expected moves and the expected k too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridcore.jit import Array, kernel
from gym_vacuum.batch import Rooms
from gym_vacuum.rules import Effect

_MAX_LINES = 24  # tangents to each convex curve
_MAX_RECURSION = 10**8  # steps


class Effects(NamedTuple):
    """For each action, the probability that it moves (or bumps), sucks, and drops dirt."""

    moves: Array
    sucks: Array
    drops: Array
    are_apart: bool  # as with built-in actuators: moves always move, and only Suck sucks or drops
    pause: float  # the expected steps without a move, at least, for each cell that is cleaned


def effects_of(rooms: Rooms) -> Effects:
    table, intents = rooms.effect_probabilities[rooms.intents], np.array(rooms.intents)
    moves = table[:, : Effect.SUCK].sum(axis=1)
    sucks, drops = table[:, Effect.SUCK], table[:, Effect.DROP]
    is_move = intents < Effect.SUCK
    is_mixed = table[is_move, Effect.SUCK :].any() or moves[~is_move].any()
    are_apart = not (is_mixed or (sucks + drops)[intents != Effect.SUCK].any())
    # A smaller pause is true too. The cap stands for a Suck that never works.
    pause = np.min((1 - moves[sucks > 0]) / sucks[sucks > 0], initial=1e12)
    return Effects(moves, sucks, drops, are_apart, float(pause))


def only_cleaning_gains(rooms: Rooms) -> bool:
    """Whether nothing gains but the first cleaning of a cell that was dirty at the start."""
    weights, effects = rooms.weights, effects_of(rooms)
    others = [weights.move, weights.suck, weights.noop, weights.bump, weights.clean_square]
    if effects.drops.any():
        others.append(weights.dropped + prize_of(rooms))
    return effects.are_apart and rooms.dirt_return == 0 and max(others) <= 0


def prize_of(rooms: Rooms) -> float:
    """What a cleaning gains, less the expected cost of the tries that it takes."""
    return max(0.0, rooms.weights.cleaned + effects_of(rooms).pause * rooms.weights.suck)


def count_bound(rooms: Rooms, steps: int, least: Array, least_tries: Sequence[Array]) -> float:
    """No agent expects more in that many steps, from the present state of the first room.

    Args:
        rooms: their performance measure must be given as weights.
        steps: how many are left.
        least: for each k, a lower bound on the moves that reach k of the dirty cells.
        least_tries: curves whose expectation at k bounds that of the moves and bumps together.
    """
    if steps == 0:
        return 0.0
    weights, effects, returns = rooms.weights, effects_of(rooms), rooms.dirt_return
    floor, dirt = (int(rooms.records[name][0]) for name in ("floor", "dirt_left"))
    clean, n = floor - dirt, len(rooms.intents)
    # Each curve holds only in expectation, so they may not be merged by their maximum at each k.
    curves = [_convex_minorant(curve) for curve in (least, *least_tries)]
    pauses = effects.pause * np.arange(dirt + 1)
    most_clean = min(_most_clean(c + pauses, floor, steps, returns, effects.pause) for c in curves)

    # The variables. Each quantity below is a row of coefficients, and `one` is the constant term.
    rows = np.eye(2 * n + 5)
    on_dirty, on_clean = rows[:n], rows[n : 2 * n]  # the uses of each action, by the robot's cell
    bumps, reached, finished, mean_clean, one = rows[2 * n :]
    terminates = float(rooms.ends_when_clean)
    limits = np.array([*[steps] * (2 * n + 1), dirt, terminates, most_clean / steps])

    uses = on_dirty + on_clean
    taken, tries = uses.sum(axis=0), effects.moves @ uses
    travel, cleaned, dropped = tries - bumps, effects.sucks @ on_dirty, effects.drops @ on_clean
    clean_steps = steps * mean_clean  # clean cells before dirt returns, summed over the steps
    appeared = dropped + returns * clean_steps
    at_most_zero = [
        taken - steps * one,
        one - taken,
        steps * (one - finished) - taken,  # an episode lasts to the limit unless all is clean
        dirt * finished - reached,  # `reached` counts the cells, dirty now, that get cleaned
        reached - cleaned,
        cleaned - reached - appeared,
        appeared - cleaned - clean * one,
        # Between two cleanings the robot moves, or dirt appears under it.
        cleaned - one - travel - dropped - returns * (taken - travel),
        (clean_steps - clean * taken) / steps - reached,
        (clean_steps - floor * taken) / steps,
        *(slope * reached + base * one - travel for slope, base in _tangents(curves[0])),
        *(slope * reached + base * one - tries for c in curves[1:] for slope, base in _tangents(c)),
    ]
    if not effects.drops.any():  # then a clean cell stays so until dirt returns to it
        stays = -np.expm1(steps * np.log1p(-returns)) / returns / steps if 0 < returns < 1 else 0
        at_most_zero.append((clean * (stays if returns else 1) * taken - clean_steps) / steps)
    score = rooms.action_rewards @ uses + weights.bump * bumps
    score += weights.cleaned * cleaned + weights.dropped * dropped
    score += weights.clean_square * (1 - returns) * clean_steps
    constraints = np.array(at_most_zero)
    return _proven_maximum(score[:-1], constraints[:, :-1], -constraints[:, -1], limits)


def _convex_minorant(curve: Array) -> Array:
    """The greatest convex function below `curve`. Its slopes are their isotonic regression."""
    from scipy.optimize import isotonic_regression

    if len(curve) == 1:
        return curve
    return np.cumsum(np.concatenate([curve[:1], isotonic_regression(np.diff(curve)).x]))


def _tangents(convex: Array) -> list[tuple[float, float]]:
    """The slope and the intercept of some lines that lie below a convex curve."""
    slopes = np.unique(np.diff(convex).round(9))
    if len(slopes) > _MAX_LINES:
        slopes = slopes[np.linspace(0, len(slopes) - 1, _MAX_LINES).astype(int)]
    counts = np.arange(len(convex))
    return [(slope, (convex - slope * counts).min()) for slope in (0.0, *slopes)]


@kernel
def _most_clean(times: Array, floor: int, steps: int, returns: float, pause: float) -> float:
    """A bound on the expected number of clean cells after each action, summed over the steps.

    Cleaning k of the dirty cells takes `times[k]` steps or more, a convex curve. That caps the
    clean cells at each step. So does the rate of cleaning, one cell for each pause and move (or
    return of dirt under the robot), less the dirt that has returned, which is `returns` times the
    sum so far. The new sum grows with the old one, so the bound follows by induction.
    """
    dirt = len(times) - 1
    total, k = 0.0, 0
    for step in range(1, min(steps, _MAX_RECURSION) + 1):
        while k < dirt and times[k + 1] <= step:
            k += 1
        reached = k + (step - times[k]) / (times[k + 1] - times[k]) if k < dirt else dirt
        net = (step + 1) / (1 + (1 - returns) * pause) - returns * total
        total += floor - dirt + min(reached, net)
    return total + floor * max(0, steps - _MAX_RECURSION)


def _proven_maximum(gains: Array, matrix: Array, sides: Array, limits: Array) -> float:
    """A bound on `gains @ x`, where `matrix @ x <= sides` and `0 <= x <= limits`.

    By weak duality any multipliers of 0 or more give one, so it does not rest on the solver's
    tolerances.
    """
    from scipy.optimize import linprog

    scale = np.abs(gains).max() or 1.0
    ranges = np.column_stack([np.zeros(len(limits)), limits])
    result = linprog(-gains / scale, matrix, sides, bounds=ranges)
    multipliers = np.zeros(len(sides))
    if result.success:
        multipliers = scale * np.maximum(0, -result.ineqlin.marginals)
    terms = np.append(multipliers * sides, np.maximum(0, gains - multipliers @ matrix) * limits)
    return float(terms.sum() + 1e-9 * np.abs(terms).sum())  # more than rounding can have taken
