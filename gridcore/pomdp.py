"""A finite world whose state the agent does not see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from gridcore.jit import Array
from gridcore.mdp import TabularMDP


@dataclass(frozen=True, eq=False, repr=False)
class TabularPOMDP:
    """An episode starts in a state drawn from `prior` and lasts at most `horizon` steps.

    In state `s` the agent perceives `percepts[o]` with the chance `percept_chances[s, o]`.
    """

    mdp: TabularMDP
    prior: Array
    percepts: list[dict[str, Any]]
    percept_chances: Any  # a scipy CSR array
    horizon: int
    observation_space: spaces.Dict
    action_names: tuple[str, ...]


def percept_key(observation: Mapping[str, Any]) -> tuple[bytes, ...]:
    """Something hashable that equal observations share."""
    return tuple(np.asarray(observation[name], float).tobytes() for name in sorted(observation))
