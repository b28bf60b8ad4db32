"""What a vacuum world's actions do and earn on average, as the bounds on its score need it."""

from typing import NamedTuple

import numpy as np

from gridcore.jit import Array
from gym_vacuum.batch import Rooms
from gym_vacuum.rules import Effect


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
