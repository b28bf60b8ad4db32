"""A finite world as the tables from which its env samples, and from which its models are made."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from gymnasium import spaces

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.forms.outcomes import listed_outcomes
from gridcore.models.mdp import TabularMDP
from gridcore.models.pomdp import TabularPOMDP
from gridcore.sensors import Observation

MOST_NAMED = 10_000  # states; nobody reads the names in a longer table


class Distributions(NamedTuple):
    """Row `r` gives `items[k]` with `probabilities[k]`, for `k` from `offsets[r]` to the next."""

    offsets: Array
    items: Array
    probabilities: Array

    def rows(self) -> Array:
        """The row of each item."""
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))


@dataclass(frozen=True, eq=False)
class Tables:
    """States are numbered from 0 to S - 1, and the successor S ends the episode.

    Attributes:
        states: what each number stands for.
        action_names: a name for each of the A actions.
        prior: the probability of beginning in each state.
        outcomes: the successors, in a row for each `s * A + a`.
        rewards: the reward of each of those outcomes.
        available: marks each `[state, action]` that may be chosen. Any other does what the state's
            first available action does. To enter a state that has none ends the episode.
        sensing: the percepts, in a row for each state.
        readings: by the name of a sensor, its reading in each percept.
        space: the space of the observations.
        text: gives a picture of a state.
        after_action: whether `sensing` has a row for each `s' * A + a` instead. The last percept
            is then the one that comes before the first action.
        given: the MDP that the tables were made from, if they were.
        numbering: if the agent reads the numbers of the rules' states, a digest of those states.
    """

    states: Sequence[Hashable]
    action_names: tuple[str, ...]
    prior: Array
    outcomes: Distributions
    rewards: Array
    available: Array
    sensing: Distributions
    readings: Mapping[str, Array]
    space: spaces.Dict
    text: Callable[[Hashable], object] = str
    after_action: bool = False
    given: TabularMDP | None = None
    numbering: str = ""

    @classmethod
    def of_mdp(cls, mdp: TabularMDP) -> "Tables":
        """Each outcome pays its action's expected reward. With no start, all are equally likely."""
        prior = np.full(mdp.n_states, 1 / mdp.n_states)
        if mdp.start_distribution is not None:
            prior = mdp.start_distribution
        elif mdp.start is not None:
            prior = np.eye(1, mdp.n_states, mdp.start)[0]
        return cls(
            mdp.state_names or range(mdp.n_states),
            tuple(mdp.action_names or map(str, range(mdp.n_actions))),
            prior,
            Distributions(mdp.offsets, mdp.successors, mdp.probabilities),
            mdp.rewards.ravel().repeat(np.diff(mdp.offsets)),
            np.ones(mdp.rewards.shape, bool) if mdp.available is None else mdp.available,
            *numbered("state", mdp.n_states),
            spaces.Dict(state=spaces.Discrete(mdp.n_states)),
            given=mdp,
        )

    @classmethod
    def of_pomdp(cls, pomdp: TabularPOMDP) -> "Tables":
        """Percepts with named readings keep them. Any others are known by their numbers."""
        percepts, space, sensing = pomdp.percepts, pomdp.observation_space, pomdp.percept_chances
        if isinstance(space, spaces.Dict) and not pomdp.after_action:
            readings = {
                name: np.array([percept[name] for percept in percepts], part.dtype)
                for name, part in space.items()
            }
        else:
            readings = {"percept": np.arange(len(percepts) + pomdp.after_action)}
            space = spaces.Dict(percept=space_of(readings["percept"]))
        return dataclasses.replace(
            cls.of_mdp(pomdp.mdp),
            action_names=pomdp.action_names,
            prior=pomdp.prior,
            sensing=Distributions(sensing.indptr, sensing.indices, sensing.data),
            readings=readings,
            space=space,
            after_action=pomdp.after_action,
        )

    def in_order_of(self, texts: Sequence[str]) -> "Tables":
        """The same world, whose states are numbered by a text for each: short ones first."""
        order = np.array(sorted(range(len(texts)), key=lambda s: (len(texts[s]), texts[s])))
        offsets, successors, probabilities = self.outcomes
        rows = np.arange(self.available.size).reshape(self.available.shape)[order].ravel()
        lengths = np.diff(offsets)[rows]
        new_offsets = np.append(0, lengths.cumsum())
        picked = np.arange(len(successors)) + (offsets[rows] - new_offsets[:-1]).repeat(lengths)
        numbers = np.append(order.argsort(), len(order)).astype(np.int32)
        return dataclasses.replace(
            self,
            states=[self.states[s] for s in order.tolist()],
            prior=self.prior[order],
            outcomes=Distributions(new_offsets, numbers[successors[picked]], probabilities[picked]),
            rewards=self.rewards[picked],
            available=self.available[order],
            numbering=hashlib.sha256("\n".join(sorted(texts)).encode(errors="replace")).hexdigest(),
        )

    @property
    def n_percepts(self) -> int:
        return len(next(iter(self.readings.values())))

    @functools.cached_property
    def ends(self) -> Array:
        """For each successor, S included, whether to enter it ends the episode."""
        return np.append(~self.available.any(axis=1), True)

    def observation(self, percept: int) -> Observation:
        """A percept's readings: a number for a `Discrete` sensor, and otherwise a new array."""
        return {
            name: table.item(percept) if table.ndim == 1 else table[percept].copy()
            for name, table in self.readings.items()
        }

    def number_of(self, state: Hashable) -> int:
        """Raises `InputError` if there is no such state."""
        try:
            return self._numbers[state]
        except (KeyError, TypeError):
            raise InputError(f"{state!r:.80} is not a state that can be reached") from None

    @functools.cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {state: number for number, state in enumerate(self.states)}

    @functools.cached_property
    def mdp(self) -> TabularMDP:
        """The world for an agent that sees the state, without a step limit."""
        if self.given is not None:
            return dataclasses.replace(self.given, start=None, start_distribution=self.prior)
        rows, (_, successors, probabilities) = self.outcomes.rows(), self.outcomes
        expected = np.bincount(rows, probabilities * self.rewards, self.available.size)
        terminal = self.ends[:-1]
        allowed = self.available | terminal[:, None]
        rewards = np.where(allowed, expected.reshape(allowed.shape), -np.inf)
        lists = listed_outcomes(rows, successors, probabilities, rewards, terminal)
        mdp = TabularMDP.from_outcomes(*lists._replace(start=self.prior))
        names = list(map(str, self.states)) if len(self.states) <= MOST_NAMED else []
        state_names = names if len(set(names)) == len(self.states) else None
        return dataclasses.replace(mdp, state_names=state_names, action_names=self.action_names)

    def pomdp(self, horizon: int) -> TabularPOMDP:
        """The world for an agent that has only the observations, scored without a discount."""
        from scipy import sparse

        offsets, percepts, probabilities = self.sensing
        shape = len(offsets) - 1, self.n_percepts
        return TabularPOMDP(
            dataclasses.replace(self.mdp, available=None, discount=None),
            self.prior,
            list(map(self.observation, range(self.n_percepts))),
            sparse.csr_array((probabilities, percepts, offsets), shape),
            horizon,
            self.space,
            self.action_names,
            after_action=self.after_action,
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and it can be large


def numbered(name: str, count: int) -> tuple[Distributions, dict[str, Array]]:
    """The sensing and the readings of one sensor that gives each state's own number."""
    certain = Distributions(np.arange(count + 1), np.arange(count), np.ones(count))
    return certain, {name: np.arange(count)}


def space_of(readings: Array) -> spaces.Discrete | spaces.MultiDiscrete:
    """It counts from 0 unless a reading is negative, since many libraries take no other start."""
    lowest = np.minimum(readings.min(axis=0), 0)
    counts = readings.max(axis=0) - lowest + 1
    if readings.ndim == 1:
        return spaces.Discrete(int(counts), start=int(lowest))
    return spaces.MultiDiscrete(counts, start=lowest)
