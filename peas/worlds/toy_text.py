"""The task of an env that shows its model as a toy-text table `P`, as FrozenLake does."""

import copy
import dataclasses
import functools
import pickle
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

import gymnasium as gym
import numpy as np

from agents.textbook.search_problem import grid_shape
from gridcore import TabularMDP
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array
from gridcore.models.overrides import is_gymnasiums, require_faithful
from gridcore.wrappers import Env
from peas.worlds import identity
from peas.worlds.arguments import Json
from peas.worlds.floor_plan import FloorPlan
from peas.worlds.model_task import ModelTask
from peas.worlds.optima import Optimum
from peas.worlds.starts import MAX_EPISODES, Start
from peas.worlds.table_check import Table, TableCheck, run_trial, starts_follow
from peas.worlds.task import Task, require_known_rules
from peas.worlds.tuning import Tuning

MAX_CYCLED_STARTS = 1000  # the most start states that the episodes cycle through
_KEYS = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("down", "up", "right", "left", "p", "d"),
}
_WORDS = {"p": "Pick up", "d": "Drop off"}


class ToyTextTask(ModelTask):
    """`P[s][a]` lists (probability, next state, reward, done), and the observation is `s`.

    The optimum is the mean over the states in which the episodes began.

    Attributes:
        tabled: the env, or the wrapper, that has the table.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.tabled = self.wrapping.inner

    def make(self) -> Env:
        """A copy, since an env that is made anew might draw another map."""
        return self._copy()

    def starts(self, episodes: int, seed: int) -> list[Start]:
        """The episodes cycle through equally likely starts, which removes their sampling error."""
        drawn, prior = super().starts(episodes, seed), self._prior
        likely = np.zeros(0) if prior is None else prior[prior > 0]
        are_even = 1 < len(likely) <= MAX_CYCLED_STARTS and np.ptp(likely) < 1e-12
        if not (are_even and self.wrapping.passes_starts):
            return drawn
        found: list[Start] = []
        met: set[int] = set()
        tries = min(100 * (episodes + len(likely)), MAX_EPISODES)
        for world_seed in range(drawn[0].seed, drawn[0].seed + tries):
            if (state := self.first_state(Start(world_seed))) not in met:
                found.append(Start(world_seed))
                met = met | {state} if len(met) + 1 < len(likely) else set()
            if len(found) == episodes:
                return found
        return drawn  # some of those starts never come up

    def first_state(self, start: Start) -> int:
        """As the seed gives it now. If that can vary, `checking` tells which one was played."""
        return int(self._trial_env.reset(seed=start.seed)[0])

    def observations(self) -> range:
        return range(gym.spaces.flatdim(self.tabled.observation_space))

    @contextmanager
    def checking(self) -> Iterator[list[Optimum]]:
        """While this lasts, each step in `env` is checked against the table.

        Afterwards the list holds the optimum of each episode as it was played. If a step has
        refuted the table, `unknown_rules` names it.
        """
        played: list[Optimum] = []
        try:
            require_known_rules(self)
            self._optima([])
        except (NoExactAnswer, LimitError):
            check = None
        else:
            check = TableCheck(self.tabled, self._table, self.step_limit)
        if check is None:
            yield played
            return
        # The check goes between the table's env and whatever holds it.
        holder = self.wrapping.wrappers[-1] if self.wrapping.wrappers else self
        holder.env = check
        try:
            yield played
        finally:  # the steps of an agent that fails count too
            holder.env = self.tabled
            try:
                check.require_agreement()
            except NoExactAnswer as refutation:
                self.unknown_rules = str(refutation)
        played += self._optima(check.first_states)

    def model(self) -> TabularMDP:
        """It has a start only if `reset` is known to draw from `initial_state_distrib`."""
        mdp = super().model()
        if mdp.available is None:  # or else `step` cannot be tried with any action
            mdp = self._table_model
        return dataclasses.replace(mdp, start=None, start_distribution=self._prior)

    def state_of(self, observation: int) -> int:
        return int(observation)

    def tuned_settings(self) -> Tuning:
        """A large table gets more steps, about 150 for each of its entries."""
        tuning = super().tuned_settings()
        entries = gym.spaces.flatdim(self.tabled.observation_space) * len(self.action_names)
        tuning["table"]["steps"] = min(max(500_000, 150 * entries), 5_000_000)
        return tuning

    def layout(self) -> dict[str, Json]:
        """The table tells one map from another, however the env was made."""
        table, known = self.tabled.get_wrapper_attr("P"), super().layout()
        if self.tabled is not self.core:  # the env inside the wrapper is known by its arguments
            return known
        try:
            outcomes = [
                (state, action, after, done, round(probability * 1e6))
                for state in range(len(table))
                for action in range(len(table[state]))
                for probability, after, _, done in table[state][action]
            ]
            digest = identity.digest(np.array(sorted(outcomes), "<i8").tobytes())
        except (LookupError, TypeError, ValueError):  # this P is something else
            return known
        if is_gymnasiums(self.core, "step") and is_gymnasiums(self.core, "reset"):
            del known["arguments"]  # the same map can be given by name or in full
        return known | {"transitions": digest}

    def keys(self) -> Mapping[str, int]:
        keys = _KEYS.get(type(self.core).__name__, ())
        fits = len(keys) == len(self.action_names)
        return {key: action for action, key in enumerate(keys)} if fits else super().keys()

    def action_in_words(self, number: int) -> str:
        keys = _KEYS.get(type(self.core).__name__, ())
        if len(keys) != len(self.action_names) or self.wrapping.unknown_rules:
            return super().action_in_words(number)
        return f"{_WORDS.get(keys[number], keys[number].title())} ({number})"

    def percept_in_words(self, observation: object) -> str:
        if self.wrapping.active:
            return super().percept_in_words(observation)
        return f"state {observation}"

    def floor_plan(self) -> FloorPlan | None:
        """The grid is that of `desc`, as in FrozenLake, or of `shape`, as in CliffWalking."""
        table = self.tabled.get_wrapper_attr("P")
        if (shape := grid_shape(self.core, len(table))) is None:
            return None
        starts = np.flatnonzero([] if self._prior is None else self._prior)
        return FloorPlan.of_table(table, shape, starts)

    @functools.cached_property
    def _prior(self) -> Array | None:
        """The start distribution, if the env states one and its `reset` draws from it."""
        stated = np.asarray(getattr(self.tabled, "initial_state_distrib", ()), float)
        if stated.ndim != 1 or not (stated >= 0).all() or not abs(stated.sum() - 1) < 1e-6:
            return None
        if len(stated) != gym.spaces.flatdim(self.tabled.observation_space):
            return None
        prior = stated / stated.sum()
        trusted = is_gymnasiums(self.tabled, "reset") or starts_follow(self._trial_env, prior)
        return prior if trusted else None

    @functools.cached_property
    def _trial_env(self) -> Env:
        """A copy to try things on, which draws nothing and leaves the user's env as it was."""
        drawing = [vars(self.core).get(name) for name in ("window_surface", "window", "clock")]
        table = vars(self.tabled).get("P")  # it can be large, so the copy shares it
        try:
            trial = copy.deepcopy(self.tabled, {id(table): table} | dict.fromkeys(map(id, drawing)))
        except (TypeError, pickle.PicklingError):
            return self.tabled
        trial.unwrapped.render_mode = None
        return trial

    @functools.cached_property
    def _table(self) -> Table:
        """`P` as it was when the model was made of it, even if the env changes it later."""
        table = self.tabled.get_wrapper_attr("P")
        actions = gym.spaces.flatdim(self.tabled.action_space)
        return [[tuple(table[s][a]) for a in range(actions)] for s in range(len(table))]

    @functools.cached_property
    def _table_model(self) -> TabularMDP:
        require_faithful(self.core)
        try:
            mdp = TabularMDP.of(self.tabled.get_wrapper_attr("P"))
        except (InputError, TypeError) as error:
            raise NoExactAnswer(f"its P is not a toy-text table: {error}") from error
        spaces = self.tabled.observation_space, self.tabled.action_space
        if spaces != tuple(map(gym.spaces.Discrete, mdp.rewards.shape)):
            raise NoExactAnswer("its table P has other states or actions than its spaces")
        if mdp.available is not None:
            raise NoExactAnswer("its table P does not say what every action does in every state")
        table = self._table
        if not (is_gymnasiums(self.tabled, "step") and is_gymnasiums(self.tabled, "reset")):
            run_trial(TableCheck(self._trial_env, table, self.step_limit), mdp, self.step_limit)
        return mdp

    def _planning_model(self) -> TabularMDP:
        return self._table_model


def checking(task: Task) -> AbstractContextManager[list[Optimum]]:
    """`ToyTextTask.checking`. Any other task's model needs no check, and its list stays empty."""
    return task.checking() if isinstance(task, ToyTextTask) else nullcontext([])


def table_digest(task: Task) -> str:
    """A hash of the task's table, if it has one: an env may draw another each time it is made."""
    if not isinstance(task, ToyTextTask):
        return ""
    prior = getattr(task.tabled, "initial_state_distrib", ())
    return identity.digest(repr((task.tabled.get_wrapper_attr("P"), list(prior))).encode())
