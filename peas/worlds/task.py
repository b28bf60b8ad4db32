"""A task: all that `peas` needs to know about one env, wrappers and all."""

import contextlib
import copy
import functools
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import gymnasium as gym
import numpy as np

from agents import RandomAgent, Unsuitable
from agents.base import Observation, action_names_of
from gridcore import TabularMDP
from gridcore.env import GridEnv
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from gridcore.wording import narration, reading_in_words
from gridcore.wrappers import Env, Wrapping
from peas.common.progress import Track, untracked
from peas.worlds import identity, twins
from peas.worlds.arguments import Json
from peas.worlds.makers import AgentMaker
from peas.worlds.optima import Attainable, Optimum
from peas.worlds.showing import LastStep, captioned
from peas.worlds.starts import Start, short_seeds, world_seeds
from peas.worlds.tuning import Tuning, tuning_of

DEFAULT_STEP_LIMIT = 1000  # for an env that states none


class Origin(NamedTuple):
    """How an env was made from its name."""

    make: Callable[[], Env]
    arguments: Mapping[str, object]


class Task:
    """What `peas` knows about an env: its episodes, its model, its optimum and its built-in agents.

    This base class serves any env with `Discrete` actions, and knows no optimum. A subclass tells
    more about one kind of env, and `register_task` puts it to use.

    Args:
        env: the env, with any wrappers.

    Attributes:
        env: the env as it was given, inside a `TimeLimit` if it had no step limit.
        core: the env without its wrappers.
        wrapping: what those wrappers change.
        unknown_rules: why the env's model and optimum may not hold; empty if they do.
        step_limit: the most steps that an episode can take.
        action_names: the name of each action.
        env_class: the task is for this class of env, and its subclasses.
        success_title: what `info["is_success"]` means, as the title of a column.
        fully_observed: whether an observation shows the whole state. If not, a Stable-Baselines3
            model samples its actions when it is scored.

    Raises:
        InputError: the env's actions are not `Discrete`.
    """

    env_class: ClassVar[type] = gym.Env
    success_title: ClassVar[str] = "success"
    fully_observed: bool = True
    _origin: Origin | None = None

    def __init__(self, env: Env) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise InputError(f"the env's actions must be Discrete, not {env.action_space}")
        self.core = env.unwrapped
        limits = [*Wrapping(env).time_limits, *self.own_step_limits()]
        self.has_own_limit = bool(limits)
        self.step_limit = min(limits, default=DEFAULT_STEP_LIMIT)
        self.env = env if limits else gym.wrappers.TimeLimit(env, self.step_limit)
        self.wrapping = Wrapping(self.env)
        self.unknown_rules = self.wrapping.unknown_rules
        self.action_names = action_names_of(env)

    @classmethod
    def _made(cls, env: Env, origin: Origin | None) -> Self:
        """As the constructor, whose one argument a subclass relies on. `task_of` calls this."""
        task = cls(env)
        task._origin = origin
        return task

    def own_step_limits(self) -> list[int]:
        """The step limits that the env enforces by itself, without a `TimeLimit`."""
        return []

    # Making the env again.

    def make(self) -> Env:
        """Another env like this one, wrappers and all."""
        return self._copy() if self._origin is None else self._origin.make()

    def _copy(self) -> Env:
        try:
            return copy.deepcopy(self.env)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"the env cannot be copied ({error}); give its id, or file.py:name of a function "
                "that makes it"
            ) from error

    def make_vec(self, num_envs: int) -> gym.vector.VectorEnv:
        """A vector env of `num_envs` envs like this one."""
        return gym.vector.SyncVectorEnv([self.make] * num_envs)

    # The episodes to score.

    def starts(self, episodes: int, seed: int) -> list[Start]:
        """The episodes on which every agent is scored.

        Args:
            episodes: how many there are.
            seed: chooses them.

        Returns:
            For each episode, the `seed` and `options` of its `reset`.
        """
        seeds = world_seeds if self.wrapping.takes_long_seeds else short_seeds
        return [Start(world_seed) for world_seed in seeds(episodes, seed)]

    # The model and the optimum.

    def model(self) -> TabularMDP:
        """The env as an MDP, without its step limit.

        Raises:
            NoExactAnswer: the env has no model.
        """
        return TabularMDP.of(self.env)

    def state_of(self, observation: Observation) -> int:
        """The state of `model()` that an observation of the bare env shows.

        Raises:
            NoExactAnswer: an observation does not show the whole state.
        """
        raise NoExactAnswer("an observation does not tell the state")

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        """The best expected score of an agent that sees everything.

        It is not called if `unknown_rules` gives a reason.

        Args:
            starts: the episodes.
            track: wraps a long loop, to show progress.

        Returns:
            An `Optimum` for each episode.

        Raises:
            NoExactAnswer: the env has no model.
            LimitError: the env is too large.
        """
        raise NoExactAnswer(f"{type(self.core).__name__} has no model, such as a toy-text table P")

    def attainable(
        self, starts: Sequence[Start], best: Sequence[Optimum], track: Track = untracked
    ) -> Attainable:
        """Bounds on the best expected score with the env's sensors.

        Both are the optimum if the agent `optimal` sees the whole state through the wrappers. An
        override that lowers `high` must allow for wrappers, which can add to what an agent sees.

        Args:
            starts: the episodes.
            best: what `find_optimum` returned for them.
            track: wraps a long loop, to show progress.

        Returns:
            The upper bound and, if it is known, the score of an agent that gives a lower one.
        """
        high = np.array([one.bound for one in best])
        if self.fully_observed and (make := self.agents().get("optimal")):
            with contextlib.suppress(Unsuitable):
                make()
                low = np.array([one.reached for one in best])
                return Attainable(high, low, "optimal", with_rewards=True)
        return Attainable(high, with_rewards=True)

    # Agents.

    def cheap_agents(self) -> Sequence[str]:
        """Quick built-in agents, the best first, that `compare` may run to find `low`."""
        return ("random",)

    def agents(self) -> dict[str, AgentMaker]:
        """The built-in agents.

        Returns:
            For each name, a function without arguments that creates the agent. The function raises
                `Unsuitable` if the agent cannot act in this env.
        """
        return {"random": functools.partial(RandomAgent.for_env, self.env)}

    # Training.

    def tuned_settings(self) -> Tuning:
        """The settings that suit this env, for the groups that a learner's `tuned_as` names."""
        return tuning_of("any-env")

    def training_seed(self, seed: int, steps: int) -> int:
        """A seed for `reset` in training, which no scored episode uses.

        Args:
            seed: the seed of the training run.
            steps: how many steps the run has taken so far.

        Returns:
            The first of 2^16 unused seeds. They fit in 32 bits, as some envs' generators need.
        """
        return 2**24 + int(np.random.default_rng([seed, steps]).integers(2**30))

    def layout(self) -> dict[str, Json]:
        """What a trained policy depends on besides the spaces. A run is refused where it differs.

        The value None stands for what is not known, and agrees with any other.
        """
        known = self.core.spec.kwargs if self.core.spec else self._origin and self._origin.arguments
        arguments = identity.chosen_arguments(self.core, known)
        return {"env class": type(self.core).__name__, "arguments": arguments}

    # Pictures.

    def keys(self) -> Mapping[str, int]:
        """For `peas play`: the number of the action that each key takes."""
        by_name = {name.lower(): number for number, name in enumerate(self.action_names)}
        arrows: dict[str, int] = {
            key: by_name[key] for key in ("up", "right", "down", "left") if key in by_name
        }
        if len(arrows) == len(self.action_names):
            return arrows
        return arrows | {str(number): number for number in range(min(10, len(by_name)))}

    def action_in_words(self, number: int) -> str:
        """The caption for the action `number`, counted from 0."""
        return self.action_names[number]

    def percept_in_words(self, observation: object) -> str:
        """The caption for `observation`."""
        return reading_in_words(observation)

    def picture(self, steps: int, score: float, hint: str = "") -> Array:
        """Draw the present state, with a caption.

        Args:
            steps: how many steps the episode has taken.
            score: its score so far.
            hint: further words for the caption, such as the keys.

        Returns:
            An RGB array of the shape (height, width, 3).

        Raises:
            InputError: the env's `render_mode` is not `rgb_array`.
        """
        frame = self.env.render() if self.env.render_mode == "rgb_array" else None
        if not isinstance(frame, np.ndarray):
            raise InputError(f"{type(self.core).__name__} draws no pictures (rgb_array)")
        caption = " · ".join(filter(None, [f"step {steps} · score {score:g}", hint]))
        return captioned(frame, caption, narration_of(self))

    def text(self) -> str:
        """The present state as text; empty if the task has no such form."""
        return ""


def require_known_rules(task: Task) -> None:
    """Raise `NoExactAnswer` if a wrapper, a subclass or a step has put the model in doubt."""
    if task.unknown_rules:
        raise NoExactAnswer(task.unknown_rules)


def default_episodes(task: Task) -> int:
    """How many episodes are scored by default: 300, or fewer if they can be long."""
    return min(300, max(12, 600_000 // task.step_limit))


def interface_of(task: Task) -> dict[str, Json]:
    """All that a trained policy depends on."""
    return identity.spaces_of(task.env, task.action_names) | task.layout()


def narration_of(task: Task) -> list[str]:
    """The last action and the percept, in words. An env that is not ours needs a `LastStep`."""
    if isinstance(task.core, GridEnv) and twins.is_bare_or_twin(task.wrapping):
        return task.core.renderer.viewer().narration()  # in the sensors' own words
    if not isinstance(env := task.env, LastStep):
        return []
    action, first = env.last_action, int(getattr(env.action_space, "start", 0))
    name = None if action is None else task.action_in_words(action - first)
    return narration(name, task.percept_in_words(env.last_observation))
