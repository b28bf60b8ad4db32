"""A model checker's question about a transition system, as an MDP whose values answer it."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.models.files.until_goal import with_infinite_misses
from gridcore.models.mdp import TabularMDP

MAX_PADDING = 50_000_000  # outcomes that only fill the rows of missing choices


@dataclass(frozen=True)
class Objective:
    """The keywords of `load_model`."""

    reach: str | None = None
    avoid: str | None = None
    reward: str | None = None
    minimise: bool = False

    def require_among(self, labels: list[str], rewards: list[str]) -> None:
        """Raise `InputError` unless this is a question about these labels and rewards."""
        if self.minimise not in (True, False):
            raise InputError(f"minimise must be true or false, not {self.minimise!r}")
        if self.avoid is not None and self.reward is not None:
            raise InputError("avoid is for a probability, and cannot be used with reward")
        own = f"its labels are {_listed(labels)}, and its rewards are {_listed(rewards)}"
        if self.reach is None and self.reward is None:
            raise InputError(f"give an objective, with reach=LABEL, reward=NAME or both; {own}")
        for kind, name, names in (
            ("label", self.reach, labels),
            ("label", self.avoid, labels),
            ("reward", self.reward, rewards),
        ):
            if name is not None and name not in names:
                raise InputError(f"it has no {kind} {name!r}; {own}")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


class TransitionSystem(NamedTuple):
    """Each state has some choices, and each choice has some branches."""

    first_choices: Array  # offsets, by state
    first_branches: Array  # offsets, by choice
    targets: Array
    probabilities: Array
    initial: Array  # this and the next two are masks of states
    goal: Array
    avoided: Array
    rewards: dict[str, Array]  # any of "states", "choices" and "branches"


def mdp_for(system: TransitionSystem, objective: Objective) -> TabularMDP:
    """The MDP with the system's state numbers, in which a state's choices are its first actions."""
    from scipy import sparse

    n_states, n_choices = len(system.goal), len(system.first_branches) - 1
    if not n_states:
        raise InputError("it has no states")
    if ((system.targets < 0) | (system.targets >= n_states)).any():
        raise InputError("the target of a branch is not a state")
    if not ((system.probabilities >= 0) & (system.probabilities <= 1 + 1e-6)).all():
        raise InputError("a probability is not between 0 and 1")
    is_until_goal = objective.reach is not None and objective.reward is not None
    counts = np.diff(system.first_choices)
    stops = system.goal | system.avoided | (counts == 0)
    counts[stops] = 1
    # A state that stops takes one more choice, whose only branch ends the episode.
    firsts = np.where(stops, n_choices, system.first_choices[:-1])
    offsets = np.append(system.first_branches, len(system.targets) + 1)
    branches = np.append(system.probabilities, 1), np.append(system.targets, n_states), offsets
    matrix = sparse.csr_array(branches, shape=(n_choices + 1, n_states + 1))

    n_actions = int(counts.max())
    padding = int((n_actions - counts) @ np.maximum(np.diff(offsets)[firsts], 1))
    if padding > MAX_PADDING:
        raise LimitError(
            f"filling each of its {n_states:,} states up to {n_actions:,} choices takes "
            f"{padding:,} transitions, and the limit is {MAX_PADDING:,}"
        )
    checks.fits_memory("its transitions", 100 * (padding + matrix.nnz + n_states))
    available = np.arange(n_actions) < counts[:, None]
    choices = firsts[:, None] + np.arange(n_actions) * available
    if objective.reward is None:
        rewards = np.broadcast_to(system.goal[:, None], choices.shape).astype(float)
    else:
        rewards = np.append(_choice_rewards(system), 0)[choices]
        if is_until_goal and (rewards < 0).any():
            raise InputError("the reward until a goal is defined only if no reward is negative")
    outcomes, starts = matrix[choices.reshape(-1)].tocoo(), np.flatnonzero(system.initial)
    mdp = TabularMDP.from_outcomes(
        outcomes.row,
        outcomes.col,
        outcomes.data,
        0 - rewards if objective.minimise else rewards,
        starts.item() if len(starts) == 1 else None,
        available,
        discount=1,
    )
    if objective.minimise:
        mdp = dataclasses.replace(mdp, from_costs=True, _copy=False)
    return with_infinite_misses(mdp, stops & ~system.goal) if is_until_goal else mdp


def _choice_rewards(system: TransitionSystem) -> Array:
    """The expected reward of each choice, with that of its state and its branches."""
    given, sizes = system.rewards, np.diff(system.first_branches)
    total = np.zeros(len(sizes))
    with np.errstate(all="ignore"):  # the MDP refuses a reward that is not finite
        total += given.get("choices", 0)
        if "states" in given:
            total += np.repeat(given["states"], np.diff(system.first_choices))
        if "branches" in given:
            choices = np.repeat(np.arange(len(sizes)), sizes)
            total += np.bincount(choices, given["branches"] * system.probabilities, len(sizes))
    return total
