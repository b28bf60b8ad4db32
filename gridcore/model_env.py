"""The env of a world that is given as `Rules` or as a tabular model."""

from collections.abc import Hashable
from typing import TypeAlias

import numpy as np

from gridcore import checks
from gridcore.env import GridEnv
from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.model_batch import ModelBatch
from gridcore.models.files.until_goal import require_plain
from gridcore.models.listing import tables_of
from gridcore.models.mdp import TabularMDP
from gridcore.models.overrides import require_described
from gridcore.models.pomdp import TabularPOMDP
from gridcore.models.rules import Rules, State
from gridcore.models.tables import Tables
from gridcore.registration import register
from gridcore.vector import GridVectorEnv

Model: TypeAlias = "Rules[Hashable] | type[Rules[Hashable]] | TabularMDP | TabularPOMDP | Tables"
_LONGEST_DEFAULT = 1000  # steps


def make_copies(
    n: int,
    time_limit: int | None,
    /,
    model: Model,
    max_steps: int | None = None,
    **arguments: object,
) -> ModelBatch:
    """`n` copies of the world. The other arguments and the errors are those of `ModelEnv`."""
    if isinstance(model, type) and issubclass(model, Rules):
        names = checks.argument_names(model)
        checks.known(f"argument of {model.__name__}", arguments, [*names, "max_steps"])
        if max_steps is not None and "max_steps" in names:
            arguments["max_steps"] = max_steps
        model = model(**arguments)
    else:
        checks.known("argument", arguments, ["max_steps"])
    if isinstance(model, Rules):
        tables, own_limit = tables_of(model), model.max_steps
    elif isinstance(model, TabularPOMDP):
        tables, own_limit = Tables.of_pomdp(model), model.horizon or _horizon_of(model.discount)
    else:
        tables = model if isinstance(model, Tables) else Tables.of_mdp(TabularMDP.of(model))
        if tables.given:
            require_plain(tables.given, "an env, whose episodes have a step limit")
        own_limit = _horizon_of(tables.given.discount if tables.given else None)
    return ModelBatch(tables, n, own_limit if max_steps is None else max_steps, time_limit)


def _horizon_of(discount: float | None) -> int:
    """The mean length of an episode that goes on, after each step, with that probability."""
    if discount is None or discount == 1:
        return Rules.max_steps
    return min(round(1 / (1 - discount)), _LONGEST_DEFAULT)


class ModelMethods:
    """What the single and the vector env of a model offer to planners.

    States are those of the rules. Those of a tabular model are its names, or else numbers. An
    action is given by its name or its number.
    """

    batch: ModelBatch

    def get_states(self) -> list[Hashable]:
        """Every state that can be reached, in the order of their numbers."""
        return list(self.batch.tables.states)

    def get_actions(self, state: Hashable) -> list[str]:
        """The names of the actions that are not forbidden in `state`."""
        tables = self.batch.tables
        allowed = np.flatnonzero(tables.available[tables.number_of(state)])
        return [tables.action_names[action] for action in allowed]

    def is_terminal(self, state: Hashable) -> bool:
        """Whether `state` has no action, so that to enter it ends the episode."""
        return not self.get_actions(state)

    def get_reward(self, state: Hashable, action: str | int | None = None) -> float:
        """The expected reward of an action, which may be left out if all have the same.

        Raises:
            InputError: there is no such state or action, or the action is needed.
        """
        rewards = self.batch.tables.mdp.rewards[self.batch.tables.number_of(state)]
        if action is None and np.ptp(rewards) > 0:
            raise InputError(f"the reward in {state!r} depends on the action, so give that too")
        return rewards.item(0 if action is None else self._number(action))

    def get_next_states_and_probs(
        self, state: Hashable, action: str | int
    ) -> list[tuple[Hashable, float]]:
        """The (next state, probability) pairs of an action. The next state None is the end.

        Raises:
            InputError: there is no such state or action.
        """
        tables, mdp = self.batch.tables, self.batch.tables.mdp
        row = tables.number_of(state) * mdp.n_actions + self._number(action)
        own = slice(*mdp.offsets[row : row + 2])
        pairs = zip(mdp.successors[own].tolist(), mdp.probabilities[own].tolist(), strict=True)
        return [(None if after == mdp.end else tables.states[after], p) for after, p in pairs]

    def to_mdp(self) -> TabularMDP:
        """The model for an agent that sees the state, without the step limit.

        Raises:
            NoExactAnswer: a subclass has its own `step` or `reset`, and no `to_mdp` to match.
        """
        require_described(self, "to_mdp")
        return self.batch.tables.mdp

    def prior_model(self) -> TabularPOMDP:
        """The model of a whole episode, with the observations and the step limit.

        Raises:
            NoExactAnswer: a subclass has its own `step` or `reset`, and no `prior_model` to match.
        """
        require_described(self, "prior_model")
        return self.batch.tables.pomdp(self.batch.max_steps)

    def _number(self, action: str | int) -> int:
        names = self.batch.action_names
        if isinstance(action, str):
            checks.known("action", [action], names)
            return names.index(action)
        return checks.integer("action", action, most=len(names) - 1)

    def _masks(self) -> Array:
        masks = self.batch.tables.available[self.batch.records["state"]]
        return masks | ~masks.any(axis=1, keepdims=True)  # a learner needs one, even at the end


class ModelEnv(ModelMethods, GridEnv):
    """The env that samples from a model, so that the two cannot disagree.

    ## Action Space
    `Discrete`. An action that is forbidden does what the state's first available action does.

    ## Observation Space
    A `Dict` of the readings that the rules' `observe` gives, or else the state's number as
    `state`. For a POMDP it is the percept's number as `percept`. If percepts come only after an
    action, an episode begins with one more percept, the last, which tells nothing.

    ## Rewards
    Those of the rules, or a tabular model's expected reward for the action. No discount applies.

    ## Starting State
    The model's. If it names none, all states are equally likely. `reset(options={"start": state})`
    chooses another.

    ## Episode End
    It terminates where the model ends, and is truncated after `max_steps`.

    Args:
        model: `Rules` or their class, a `TabularMDP` or a `TabularPOMDP`.
        max_steps: the step limit. By default it is the rules' or the POMDP's own; or else
            1 / (1 - discount), up to 1,000; or else 100.
        render_mode: "ansi", "rgb_array", "human" or None.
        **arguments: those of a class of rules.

    Raises:
        InputError: an argument is not valid, or the rules hold a mistake.
        LimitError: the rules reach more than 1,500,000 states, or fill more than 2 GB.
    """

    batch: ModelBatch
    make_batch = staticmethod(make_copies)

    def __init__(
        self,
        model: Model,
        max_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: object,
    ) -> None:
        super().__init__(render_mode, model=model, max_steps=max_steps, **arguments)

    def action_masks(self) -> Array:
        """Whether each action is available in the present state, as `MaskablePPO` asks."""
        return self._masks()[0]


class ModelVectorEnv(ModelMethods, GridVectorEnv):
    """Many copies of a `ModelEnv`, whose arguments it takes by name."""

    batch: ModelBatch
    make_batch = staticmethod(make_copies)

    def action_masks(self) -> Array:
        """Whether each action is available, in a row for each env."""
        return self._masks()


def register_world(env_id: str, rules_class: type[Rules[State]], **arguments: object) -> None:
    """Give a world's rules an id for `gym.make` and `gym.make_vec`, and a `Flat/` twin.

    Args:
        env_id: a Gymnasium id with no namespace, such as "Lottery-v0".
        rules_class: a subclass of `Rules`. The arguments of its constructor become the env's.
        **arguments: what the id gives that constructor, unless the caller of `gym.make` does.

    Raises:
        InputError: `rules_class` is not such a class.
    """
    if not (isinstance(rules_class, type) and issubclass(rules_class, Rules)):
        raise InputError(f"register_world takes a subclass of Rules, not {rules_class!r:.80}")
    arguments = {"model": rules_class} | arguments
    register(env_id, "gridcore:ModelEnv", "gridcore:ModelVectorEnv", arguments=arguments)
