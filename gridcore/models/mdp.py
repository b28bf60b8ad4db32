"""A finite Markov decision process in sparse arrays: all that a planner sees."""
# ruff: noqa: RUF009 - `Guarded` fields are descriptors, not shared defaults

import functools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from gridcore import checks
from gridcore.errors import InputError, NoExactAnswer
from gridcore.frozen import Guarded, numbers, read_only
from gridcore.jit import Array
from gridcore.models import mdp_checks
from gridcore.models.forms.arrays import (
    DiscreteDP,
    ToolboxSolver,
    from_pairs,
    from_tables,
    model_arrays,
    toolbox_arrays,
)
from gridcore.models.forms.methods import PlanningMethods, course_outcomes
from gridcore.models.forms.outcomes import merge_outcomes
from gridcore.models.forms.toy_text import is_table, toy_text_outcomes
from gridcore.models.overrides import require_described, unwrapped

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DTYPES = {"offsets": np.int32, "successors": np.int32, "probabilities": float, "rewards": float}


@dataclass(frozen=True, eq=False, repr=False)
class TabularMDP:
    """A Markov decision process with states 0 to S - 1, each with actions 0 to A - 1.

    Row `s * A + a` lists the outcomes of action `a` in state `s`: for each `k` in
    `range(offsets[row], offsets[row + 1])`, state `successors[k]` follows with probability
    `probabilities[k]`. Most models are made by `of`, `from_arrays` or `from_outcomes`. The
    attributes are also the constructor's arguments, and the model keeps read-only copies of them.

    Attributes:
        offsets: where each row's outcomes begin; the last entry is the number of outcomes.
        successors: each outcome's next state. The successor `end`, which is S, ends the episode.
        probabilities: each outcome's probability, which is above 0.
        rewards: the expected reward of each `[state, action]`.
        start: the state in which every episode begins, if there is one.
        available: marks each `[state, action]` that may be chosen; None if all may. Each other row
            repeats its state's first available action, so it changes no optimal value.
        start_distribution: the probability of beginning in each state, if several can be the first.
        discount: the model's own discount factor, if it has one.
        from_costs: whether the model's source gave costs, which `rewards` holds negated.
        state_names: a different name for each state, or None.
        action_names: a different name for each action, or None.

    Raises:
        InputError: the arrays do not describe an MDP.
        LimitError: there are 2^31 outcomes or more.
    """

    offsets: Guarded[Array] = Guarded(np.ndarray.view)
    successors: Guarded[Array] = Guarded(np.ndarray.view)
    probabilities: Guarded[Array] = Guarded(np.ndarray.view)
    rewards: Guarded[Array] = Guarded(np.ndarray.view)
    start: int | None = None
    available: Array | None = None
    _: KW_ONLY
    start_distribution: Array | None = None
    discount: float | None = None
    from_costs: bool = False
    state_names: Sequence[str] | None = None
    action_names: Sequence[str] | None = None
    # Our own builders hand over arrays that nobody else holds, which halves their peak memory.
    _copy: InitVar[bool] = True

    def __post_init__(self, _copy: bool) -> None:
        fields = vars(self)  # a frozen dataclass cannot assign to its attributes
        for name, dtype in _DTYPES.items():
            fields[name] = read_only(numbers(name, fields[name], dtype, _copy))
        mdp_checks.check_arrays(*self.arrays)
        fields["start"], fields["start_distribution"] = mdp_checks.checked_start(
            self.start, self.start_distribution, self.n_states
        )
        if self.available is not None:
            matrix = self._shared_matrix()
            fields["available"] = mdp_checks.checked_available(self.available, matrix, self.rewards)
        if self.discount is not None:
            fields["discount"] = checks.probability("discount", self.discount)
        for name, count in (("state_names", self.n_states), ("action_names", self.n_actions)):
            if fields[name] is not None:
                fields[name] = mdp_checks.checked_names(name, fields[name], count)

    @property
    def n_states(self) -> int:
        """The number of states, S."""
        return self.rewards.shape[0]

    @property
    def n_actions(self) -> int:
        """The number of actions, A."""
        return self.rewards.shape[1]

    @property
    def end(self) -> int:
        """The successor that stands for the end of an episode. It equals S, and is not a state."""
        return self.n_states

    @property
    def start_states(self) -> Array:
        """The states in which an episode can begin; none if the model names no start."""
        if self.start_distribution is not None:
            return np.flatnonzero(self.start_distribution)
        return np.array([] if self.start is None else [self.start], np.int64)

    def at_start(self, values: Array) -> float | None:
        """The expected value of the first state.

        Args:
            values: a number for each state.

        Returns:
            The start's number, its mean under `start_distribution`, or None if there is no start.
        """
        if self.start_distribution is None:
            return None if self.start is None else float(values[self.start])
        states = self.start_states
        return float(self.start_distribution[states] @ values[states])

    def sample(self, state: int, action: int, rng: np.random.Generator) -> tuple[int, float, bool]:
        """Simulate one step from any state.

        Args:
            state: the number of the state.
            action: the number of the action.
            rng: the generator that draws the outcome.

        Returns:
            The successor, the action's expected reward, and whether the episode has ended.

        Raises:
            InputError: there is no such state, or the state has no such action.
        """
        state = checks.integer("state", state, most=self.n_states - 1)
        action = checks.integer("action", action, most=self.n_actions - 1)
        if self.available is not None and not self.available[state, action]:
            raise InputError(f"state {state} does not have action {action}")
        row = state * self.n_actions + action
        first, stop = self.offsets[row : row + 2]
        thresholds = self.probabilities[first : stop - 1].cumsum()
        successor = self.successors.item(first + thresholds.searchsorted(rng.random(), "right"))
        return successor, self.rewards.item(row), successor == self.end

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """(offsets, successors, probabilities, rewards), the form that compiled code takes."""
        return self.offsets, self.successors, self.probabilities, self.rewards

    @property
    def matrix(self) -> "csr_array":
        """A copy of the transitions as a scipy CSR array, with a last column for the end."""
        return self._shared_matrix().copy()

    def matrix_rows(self, rows: Array) -> "csr_array":
        """`matrix[rows]` for an array of row numbers, without copying the other rows."""
        return self._shared_matrix()[np.asarray(rows)]

    def _shared_matrix(self) -> "csr_array":
        from scipy import sparse

        shape = (self.rewards.size, self.n_states + 1)
        return sparse.csr_array((self.probabilities, self.successors, self.offsets), shape=shape)

    @classmethod
    def from_outcomes(
        cls,
        rows: ArrayLike,
        successors: ArrayLike,
        probabilities: ArrayLike,
        rewards: ArrayLike,
        start: ArrayLike | None = None,
        available: Array | None = None,
        discount: float | None = None,
    ) -> "TabularMDP":
        """Make a model from parallel lists of outcomes, in any order.

        Repeated outcomes are added up, and those of probability 0 are dropped.

        Args:
            rows: `s * A + a` for each outcome of action `a` in state `s`.
            successors: each outcome's next state, or S if it ends the episode.
            probabilities: each outcome's probability. Those of a row must sum to 1 within 1e-6.
            rewards: the expected rewards, of the shape (S, A).
            start: the first state, or a probability for each state.
            available: marks the actions that each state has, as the attribute does.
            discount: the model's own discount factor.

        Returns:
            The model.

        Raises:
            InputError: the lists do not describe an MDP.
        """
        arrays = merge_outcomes(rows, successors, probabilities, rewards)
        return cls._from_own_arrays(arrays, start, available, discount)

    @classmethod
    def _from_own_arrays(
        cls,
        arrays: tuple[Array, Array, Array, Array],
        start: ArrayLike | None,
        available: Array | None,
        discount: float | None,
    ) -> "TabularMDP":
        state, weights = cast(int | None, start), None
        if start is not None and np.ndim(start):
            state, weights = None, np.asarray(start)
        return cls(
            *arrays, state, available, start_distribution=weights, discount=discount, _copy=False
        )

    @classmethod
    def from_arrays(
        cls,
        transitions: ArrayLike,
        rewards: ArrayLike,
        terminal: ArrayLike | None = None,
        start: ArrayLike | None = None,
        order: Literal["sas", "ass"] | None = None,
        *,
        discount: float | None = None,
        s_indices: ArrayLike | None = None,
        a_indices: ArrayLike | None = None,
    ) -> "TabularMDP":
        """Make a model from dense or sparse arrays of probabilities.

        Args:
            transitions: `[s, a, s']` or `[a, s, s']`; or a list of sparse (S, S) matrices, one for
                each action; or one sparse matrix with a row for each `s * A + a`.
            rewards: of the shape (S, A) or (S,); or one for each transition, in the same order as
                `transitions`. A reward of -inf forbids the action.
            terminal: a mask of states. Any action there pays its reward and ends the episode.
            start: the first state, or a probability for each state.
            order: "sas" for `[s, a, s']` and "ass" for `[a, s, s']`. It is needed only if there
                are as many states as actions. With "ass", one sparse matrix has rows `a * S + s`.
            discount: the model's own discount factor.
            s_indices: with `a_indices`, the state and the action of each row of `transitions` and
                each entry of `rewards`, as in QuantEcon. A pair that is not listed is forbidden.
            a_indices: see `s_indices`.

        Returns:
            The model.

        Raises:
            InputError: the arrays do not describe an MDP, or fit both orders and none is given.
            LimitError: the model would not fit in memory.
        """
        if s_indices is None and a_indices is None:
            parts = from_tables(transitions, rewards, order)
        elif order is None:
            parts = from_pairs(transitions, rewards, s_indices, a_indices)
        else:
            raise InputError("order has no meaning beside s_indices and a_indices")
        arrays, available = model_arrays(*parts, terminal)
        mdp = cls._from_own_arrays(arrays, start, None, discount)
        if available is not None:  # its rows are copies by construction, so they need no check
            vars(mdp)["available"] = read_only(available)
        return mdp

    @classmethod
    def of(cls, problem: object) -> "TabularMDP":
        """Find the model of an env, or convert another library's model.

        Args:
            problem: a `TabularMDP`; an env or other object with `to_mdp()`, or with the course's
                five planning methods; a toy-text env or its table `P`; a tuple of the first two or
                three arguments of `from_arrays`; QuantEcon's `DiscreteDP`; a pymdptoolbox solver.
                Its `FiniteHorizon` has the state `t * S + s` for state `s` after `t` steps.

        Returns:
            The model.

        Raises:
            NoExactAnswer: it has no model, or a wrapper or a subclass's own `step` or `reset` may
                have changed its rules.
            InputError: what it holds does not describe an MDP.
            LimitError: the model would be too large.
        """
        if isinstance(problem, cls):
            return problem
        core = unwrapped(problem)
        if hasattr(core, "to_mdp"):
            require_described(core, "to_mdp")
            if not isinstance(model := core.to_mdp(), cls):
                raise InputError(f"to_mdp must return a TabularMDP, not {type(model).__name__}")
            return model
        if isinstance(core, PlanningMethods):
            return cls.from_outcomes(*course_outcomes(core))
        if isinstance(core, tuple) and len(core) in (2, 3) and not is_table(core):
            return cls.from_arrays(*core)
        if isinstance(core, DiscreteDP):
            pairs = {"s_indices": core.s_indices, "a_indices": core.a_indices}
            order: Literal["sas"] | None = "sas" if core.s_indices is None else None
            return cls.from_arrays(core.Q, core.R, order=order, discount=core.beta, **pairs)
        if isinstance(core, ToolboxSolver) and not is_table(core.P):
            arrays, available = toolbox_arrays(core)
            return cls._from_own_arrays(arrays, None, available, core.discount)
        if hasattr(core, "P") or isinstance(core, dict) or is_table(core):
            return cls.from_outcomes(*toy_text_outcomes(core))
        raise NoExactAnswer(
            f"{type(core).__name__} has no model to plan with: expected a TabularMDP, "
            "a tuple (transitions, rewards), a toy-text table P, or the five planning methods"
        )

    def to_scipy(self, absorbing: bool = False) -> tuple["csr_array", Array]:
        """Copy the model into the form that other solvers take.

        Args:
            absorbing: whether the end of an episode becomes one more state, which has no reward and
                is never left. Otherwise a row sums to 1 minus the probability of ending.

        Returns:
            The transitions as a CSR array of the shape (S * A, S), and the rewards by (S, A).
        """
        from scipy import sparse

        matrix = self._shared_matrix()
        if not absorbing:
            return matrix[:, :-1], self.rewards.copy()
        stay = sparse.eye_array(1, self.n_states + 1, k=self.end)
        rewards = np.vstack([self.rewards, np.zeros(self.n_actions)])
        return sparse.vstack([matrix, *[stay] * self.n_actions], format="csr"), rewards

    def __reduce__(self) -> tuple[Callable[..., "TabularMDP"], tuple[object, ...]]:
        facts = {name: value for name, value in vars(self).items() if name not in _DTYPES}
        return functools.partial(TabularMDP, **facts), self.arrays

    def __repr__(self) -> str:
        return f"<TabularMDP of {self.n_states:,} states and {self.n_actions} actions>"
