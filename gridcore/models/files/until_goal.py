"""PRISM's rule for the reward until a goal: it is infinite under a policy that may miss the goal.

Such a policy stays for ever in an end component. So the rule holds in a plain MDP once staying is
never free, and that is arranged by changing rewards that no finite optimal value depends on.
"""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.graph import Graph
from gridcore.models.mdp import TabularMDP

BestPolicy = Callable[[TabularMDP], Array]
TOKEN = 1e-200
"""The reward or cost of a free step in a cycle: lost in any finite sum, but infinite for ever."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UntilGoal(TabularMDP):
    """An MDP in which staying has a reward or a cost. It is solved by way of a simpler one.

    Attributes:
        simpler: an MDP with the same states and actions, no step of `TOKEN`, and no value of +inf.
        restored: turns the optimal values and policy of `simpler` into those of this MDP. It is
            also given a planner, with which to find quick ways through the end components.
    """

    simpler: TabularMDP
    restored: Callable[[Array, Array, BestPolicy], tuple[Array, Array]]

    def __reduce__(self) -> tuple[Callable[..., TabularMDP], tuple[object, ...]]:
        return functools.partial(_until_goal, **_fields(self)), ()


def require_plain(mdp: TabularMDP, use: str) -> None:
    """Raise `InputError` if the model's rewards are right only for the total of a whole episode."""
    if isinstance(mdp, UntilGoal):
        raise InputError(
            f"this model does not allow {use}: a policy may miss its goal, which makes the reward "
            "until that goal infinite"
        )


def with_infinite_misses(mdp: TabularMDP, deadlocks: Array | None = None) -> TabularMDP:
    """`mdp`, whose goals and `deadlocks` end the episode, with PRISM's rule in its rewards."""
    if deadlocks is not None and deadlocks.any():
        mdp = _rewired(mdp, deadlocks[:, None], np.arange(mdp.n_states), 0)
    return _for_minimum(mdp) if mdp.from_costs else _for_maximum(mdp)


def _for_maximum(mdp: TabularMDP) -> TabularMDP:
    """A state is worth +inf if it can lead to an end component, where a policy can stay."""
    graph = Graph(mdp)
    staying, _ = graph.end_components(graph.every_action)
    if not staying.any():
        return mdp
    can_stay = staying.any(axis=1)
    towards = graph.policy_towards(np.flatnonzero(can_stay), graph.every_action)
    missing = np.where(can_stay, staying.argmax(axis=1), towards)
    simpler = _rewired(mdp, missing[:, None] >= 0, np.full(mdp.n_states, mdp.end), 0)
    rewards = np.where(staying & (mdp.rewards == 0), TOKEN, mdp.rewards)
    restored = functools.partial(_with_infinities, missing)
    return _until_goal(**_fields(mdp, rewards=rewards, simpler=simpler, restored=restored))


def _with_infinities(
    missing: Array, values: Array, policy: Array, _: BestPolicy
) -> tuple[Array, Array]:
    return np.where(missing >= 0, np.inf, values), np.where(missing >= 0, missing, policy)


def _for_minimum(mdp: TabularMDP) -> TabularMDP:
    """Each free end component becomes a chain, entered at its first state and never left for free.

    A state of the chain takes one of its exits or moves on, and the last one pays to wait.
    """
    inside, labels = Graph(mdp).end_components(mdp.rewards == 0)
    if not inside.any():
        return mdp
    members = np.flatnonzero(inside.any(axis=1))
    members = members[labels[members].argsort(kind="stable")]
    _, firsts, components = np.unique(labels[members], return_index=True, return_inverse=True)
    states = np.arange(mdp.n_states)
    entries, following = np.append(states, mdp.end), states.copy()
    entries[members] = members[firsts][components]
    chained = components[1:] == components[:-1]
    following[members[:-1][chained]] = members[1:][chained]
    simpler = _rewired(mdp, inside, following, 0.0 - (following == states)[:, None], entries)
    if not chained.any():  # only waiting in place was free, and now it is not
        return _until_goal(**_fields(simpler, simpler=simpler, restored=_as_they_are))
    rewards = np.where(inside, -TOKEN, mdp.rewards)
    restored = functools.partial(_through_components, mdp, inside, entries[:-1])
    return _until_goal(**_fields(mdp, rewards=rewards, simpler=simpler, restored=restored))


def _as_they_are(values: Array, policy: Array, _: BestPolicy) -> tuple[Array, Array]:
    return values, policy


def _through_components(
    mdp: TabularMDP, inside: Array, entries: Array, values: Array, policy: Array, plan: BestPolicy
) -> tuple[Array, Array]:
    """In each end component, every state takes the quickest way to the first that takes an exit."""
    exits = np.flatnonzero(inside.any(axis=1) & ~inside[np.arange(len(policy)), policy])
    exits = exits[np.unique(entries[exits], return_index=True)[1]]
    travels = (Graph(mdp).policy_towards(exits, inside) >= 0)[:, None]
    # A state that is not on its way ends at once. One that is may only take the steps inside.
    states = np.arange(mdp.n_states)
    steps = TabularMDP(*mdp.arrays[:3], np.full(inside.shape, -1.0))
    targets = np.where(travels[:, 0], states, mdp.end)
    quickest = plan(_rewired(steps, ~(inside & travels), targets, -1))
    return values[entries], np.where(travels[:, 0], quickest, policy)


def _until_goal(**fields: object) -> UntilGoal:
    return UntilGoal(**fields)  # type: ignore[arg-type]


def _fields(mdp: TabularMDP, **changes: object) -> dict[str, object]:
    return {field.name: getattr(mdp, field.name) for field in dataclasses.fields(mdp)} | changes


def _rewired(
    mdp: TabularMDP, chosen: Array, targets: Array, paid: Array | int, aliases: Array | None = None
) -> TabularMDP:
    """Each `chosen` action pays `paid` and leads to its state's target; the rest, to `aliases`."""
    chosen, outcomes = np.broadcast_to(chosen, mdp.rewards.shape), mdp.matrix.tocoo()
    successors = outcomes.col if aliases is None else aliases[outcomes.col]
    successors = np.where(
        chosen.flat[outcomes.row], targets[outcomes.row // mdp.n_actions], successors
    )
    rewards = np.where(chosen, paid, mdp.rewards)
    made = TabularMDP.from_outcomes(
        outcomes.row, successors, outcomes.data, rewards, mdp.start, mdp.available, mdp.discount
    )
    return dataclasses.replace(made, from_costs=mdp.from_costs, _copy=False)
