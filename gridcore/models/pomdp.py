"""A partially observable MDP: a finite world whose state the agent does not see."""
# ruff: noqa: RUF009 - `Guarded` fields are descriptors, not shared defaults

import copy
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, NoExactAnswer
from gridcore.frozen import Guarded, numbers, read_only
from gridcore.jit import Array
from gridcore.models.mdp import TabularMDP
from gridcore.models.mdp_checks import checked_names
from gridcore.models.overrides import require_described, unwrapped
from gridcore.wrappers import Env, Wrapping

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# An observation: a number, an array or, in our worlds, a dict with one of them for each sensor.
Percept: TypeAlias = Any
_BYTES = frozenset(range(256))


def copy_percept(percept: Percept) -> Percept:
    """A percept that shares no array with the given one."""
    if not isinstance(percept, Mapping):
        return copy.copy(percept)
    return {name: copy.copy(reading) for name, reading in percept.items()}


def _copy_percepts(percepts: list[Percept]) -> list[Percept]:
    return list(map(copy_percept, percepts))


@dataclass(frozen=True, eq=False, repr=False)
class TabularPOMDP:
    """A partially observable Markov decision process.

    Most models are made by `of`, `from_mdp` or `load_model`. The attributes are also the
    constructor's arguments, and the model keeps copies of them. `percepts` and `percept_chances`
    are copied again each time they are read, so read them once, outside a loop.

    Attributes:
        mdp: the hidden states, with their transitions, rewards and discount.
        prior: the probability of beginning in each state.
        percepts: every observation that can be made.
        percept_chances: a scipy CSR array. In state `s` the agent perceives `percepts[o]` with the
            probability `[s, o]`. It does so before each action, the first included, as in an env.
        horizon: the most steps in an episode, or None for no limit.
        observation_space: the Gymnasium space of the percepts.
        action_names: a name for each action.
        after_action: whether percepts follow Cassandra's convention instead. Row `s * A + a` of
            `percept_chances` then holds when action `a` has led to state `s`, and no percept comes
            before the first action.
        percept_names: a different name for each percept, or None.

    Raises:
        InputError: the parts do not fit each other.
    """

    mdp: TabularMDP
    prior: Guarded[Array] = Guarded(np.ndarray.view)
    percepts: Guarded[list[Percept]] = Guarded(_copy_percepts)
    percept_chances: "Guarded[csr_array]" = Guarded(lambda matrix: matrix.copy())
    horizon: int | None  # type: ignore[misc]  # a `Guarded` is not a default
    observation_space: spaces.Space[Percept]  # type: ignore[misc]
    action_names: tuple[str, ...]  # type: ignore[misc]
    _: KW_ONLY
    after_action: bool = False
    percept_names: Sequence[str] | None = None

    def __post_init__(self) -> None:
        from scipy import sparse

        given, n_states, percepts = vars(self), self.mdp.n_states, self.percepts
        prior = numbers("prior", given["prior"], copy=True)
        if prior.shape != (n_states,) or not _are_distributions(prior, prior.sum()):
            raise InputError(f"prior must be {n_states} probabilities that sum to 1")
        # The coordinate format checks each index, and the way back from it merges repeats.
        sensing = sparse.coo_array(given["percept_chances"], dtype=float, copy=True).tocsr()
        sensing.eliminate_zeros()
        shape = (self.mdp.rewards.size if self.after_action else n_states, len(percepts))
        if sensing.shape != shape or not _are_distributions(sensing.data, sensing.sum(axis=1)):
            raise InputError(f"percept_chances must have the shape {shape}, and rows that sum to 1")
        if len(self.action_names) != self.mdp.n_actions:
            raise InputError(f"action_names must name the MDP's {self.mdp.n_actions} actions")
        if self.percept_names is not None:
            names = checked_names("percept_names", self.percept_names, len(percepts))
            given["percept_names"] = names
        given.update(
            prior=read_only(prior),
            percepts=percepts,
            percept_chances=sensing,
            horizon=None if self.horizon is None else checks.integer("horizon", self.horizon),
            observation_space=copy.deepcopy(self.observation_space),
            action_names=tuple(self.action_names),
        )

    @classmethod
    def from_mdp(
        cls,
        mdp: TabularMDP,
        observations: ArrayLike,
        *,
        after_action: bool = True,
        horizon: int | None = None,
        percept_names: Sequence[str] | None = None,
    ) -> "TabularPOMDP":
        """Add observations to an MDP. The percepts are the numbers from 0.

        Args:
            mdp: the hidden process. If it names no start, all states are equally likely.
            observations: the probabilities `[s', a, o]`, or a matrix as `percept_chances` is.
            after_action: if False, `observations` is `[s, o]`, and a percept comes first.
            horizon: the step limit, if there is one.
            percept_names: a name for each percept.

        Returns:
            The model, with the MDP's start and action names.

        Raises:
            InputError: the parts do not fit, or the MDP forbids some actions.
        """
        if mdp.available is not None:
            raise InputError(
                "a POMDP cannot forbid an action in some states, since the agent may not know the "
                "state; give the action a large finite cost there"
            )
        if len(shape := np.shape(observations)) not in (2, 3):
            raise InputError("observations must be a matrix, or an array [state, action, percept]")
        if len(shape) == 3:
            if shape[:2] != mdp.rewards.shape:
                raise InputError(f"the shape of observations must begin with {mdp.rewards.shape}")
            observations = np.reshape(observations, (-1, shape[-1]))
        prior = mdp.start_distribution
        if prior is None:
            prior = np.full(mdp.n_states, 1 / mdp.n_states)
            if mdp.start is not None:
                prior = np.eye(1, mdp.n_states, mdp.start)[0]
        return cls(
            mdp,
            prior,
            list(range(shape[-1])),
            observations,
            horizon,
            spaces.Discrete(max(shape[-1], 1)),
            tuple(mdp.action_names or map(str, range(mdp.n_actions))),
            after_action=after_action,
            percept_names=percept_names,
        )

    @classmethod
    def of(cls, problem: object) -> "TabularPOMDP":
        """Find the POMDP of an env.

        Args:
            problem: a `TabularPOMDP`, or an env that has a `prior_model()`.

        Returns:
            The model. Its horizon is the shortest step limit of the env and its wrappers.

        Raises:
            NoExactAnswer: it has no such model, or a wrapper or a subclass's own `step` or `reset`
                may have changed the rules or the observations.
            InputError: its `prior_model` returns something else.
            LimitError: the model would be too large.
        """
        if isinstance(problem, cls):
            return problem
        core = unwrapped(problem)
        if not hasattr(core, "prior_model"):
            raise NoExactAnswer(
                f"{type(core).__name__} is not a POMDP: expected a TabularPOMDP, or an env that "
                "has a prior_model()"
            )
        require_described(core, "prior_model")
        wrapping = Wrapping(cast(Env, problem))
        if wrapping.active:
            raise NoExactAnswer(
                f"the wrapper {type(wrapping.active[0]).__name__} changes the observations, so the "
                "POMDP of the env inside it does not hold"
            )
        if not isinstance(model := core.prior_model(), cls):
            raise InputError(f"prior_model must return a TabularPOMDP, not {type(model).__name__}")
        limits = wrapping.time_limits
        if model.horizon is not None:
            limits = [*limits, model.horizon]
        return replace(model, horizon=min(limits, default=None))

    @property
    def discount(self) -> float | None:
        """The discount factor of `mdp`, if it has one."""
        return self.mdp.discount

    def percepts_after_actions(self) -> "csr_array":
        """The percepts' probabilities in a row for each `s' * A + a`, under either convention."""
        if self.after_action:
            return self.percept_chances
        return self.percept_chances[np.arange(self.mdp.n_states).repeat(self.mdp.n_actions)]

    def episode_steps(self) -> int:
        """The step limit, for methods that add up an env's rewards without a discount.

        Raises:
            NoExactAnswer: there is no limit, or the model has a discount below 1 or `after_action`.
        """
        if self.horizon is None or self.after_action or self.discount not in (None, 1):
            raise NoExactAnswer(
                "this needs a step limit, no discount, and a percept before each action; "
                "agents.planning.solve_pomdp takes any POMDP"
            )
        return self.horizon

    def __repr__(self) -> str:
        return (
            f"<TabularPOMDP of {self.mdp.n_states:,} states, {self.mdp.n_actions} actions and "
            f"{len(vars(self)['percepts']):,} percepts>"
        )

    def __setstate__(self, fields: dict[str, object]) -> None:
        vars(self).update(fields)
        self.__post_init__()  # an unpickled array is writeable again


def _are_distributions(probabilities: Array, totals: Array) -> bool:
    return bool((probabilities >= 0).all() and (np.abs(totals - 1) <= 1e-6).all())


def percept_key(observation: Percept) -> bytes | tuple[float, ...]:
    """Something hashable that equal observations share. It is short, since a model has many."""
    readings = observation if isinstance(observation, Mapping) else {"": observation}
    values: list[float] = []
    for name in sorted(readings):
        values += np.asarray(readings[name]).ravel().tolist()
    return np.array(values, np.uint8).tobytes() if _BYTES.issuperset(values) else tuple(values)
