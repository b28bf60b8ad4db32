"""A task: all that `peas` needs to know about one env, wrappers and all."""

import copy
import functools
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import ClassVar, TypeAlias

import gymnasium as gym
import numpy as np

from agents import Agent, RandomAgent, Unsuitable
from agents.base import Action, Observation, action_names_of
from agents.uct import UCTAgent
from gridcore import TabularMDP
from gridcore.errors import InputError, LimitError, NoExactAnswer
from gridcore.jit import Array
from gridcore.wording import narration, reading_in_words
from gridcore.wrappers import Env, LastStep, require_transparent, time_limits
from peas.common.progress import Track, untracked
from peas.worlds import identity
from peas.worlds.arguments import Json
from peas.worlds.floor_plan import FloorPlan
from peas.worlds.optima import BOUND, EXACT, Attainable, Optimum
from peas.worlds.starts import Start, short_seeds, takes_long_seeds, world_seeds

DEFAULT_STEP_LIMIT = 1000  # for an env that states none

AgentMaker: TypeAlias = Callable[[], Agent | Callable[[Observation], Action]]
Tuning: TypeAlias = dict[str, dict[str, Json]]  # settings, for each group of learners


class Task:
    """What `peas` knows about an env: its episodes, its model, its optimum and its built-in agents.

    This base class serves any env with `Discrete` actions, and knows no optimum. A subclass tells
    more about one kind of env, and `register_task` puts it to use.

    Args:
        env: the env, with any wrappers.

    Attributes:
        env: the env as it was given, inside a `TimeLimit` if it had no step limit.
        core: the env without its wrappers.
        step_limit: the most steps that an episode can take.
        action_names: the name of each action.
        env_class: the task is for this class of env, and its subclasses.
        map_argument: the env's argument that `--map` fills, if it has one.
        success_title: what `info["is_success"]` means, as the title of a column.
        fully_observed: whether an observation shows the whole state. If not, a Stable-Baselines3
            model samples its actions when it is scored.
        digests: the keys of `interface` whose values are hashes, which messages do not show.

    Raises:
        InputError: the env's actions are not `Discrete`.
    """

    env_class: ClassVar[type] = gym.Env
    map_argument: ClassVar[str | None] = None
    success_title: ClassVar[str] = "success"
    fully_observed: bool = True
    digests: ClassVar[tuple[str, ...]] = ()

    def __init__(self, env: Env) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise InputError(f"the env's actions must be Discrete, not {env.action_space}")
        self.core = env.unwrapped
        limits = [*time_limits(env), *self.own_step_limits()]
        self.has_own_limit = bool(limits)
        self.step_limit = min(limits, default=DEFAULT_STEP_LIMIT)
        self.env = env if limits else gym.wrappers.TimeLimit(env, self.step_limit)
        self.action_names = action_names_of(env)
        # What the env was made with. Only its spec, or whoever made it, can tell.
        spec = self.core.spec
        self.arguments: Mapping[str, object] | None = None if spec is None else spec.kwargs
        self.remake: Callable[[], Env] | None = None  # set by whoever made the env from its name

    @classmethod
    def suits(cls, core: Env) -> bool:
        """Whether this class is the task for `core`, an env without wrappers."""
        return isinstance(core, cls.env_class)

    def own_step_limits(self) -> list[int]:
        """The step limits that the env enforces by itself, without a `TimeLimit`."""
        return []

    # Making the env again.

    def make(self) -> Env:
        """Another env like this one, wrappers and all."""
        return self.copy() if self.remake is None else self.remake()

    def copy(self) -> Env:
        """A deep copy of the env.

        Raises:
            InputError: the env holds something that cannot be copied.
        """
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

    def unflattened(self) -> "Task":
        """For a `Flat/` env, the task of the env that it flattens; otherwise this task."""
        return self

    def from_unflattened(self, agent: Agent) -> Agent:
        """Adapt `agent`, which was made for `unflattened()`, to this task's observations."""
        return agent

    # The episodes to score.

    def default_episodes(self) -> int:
        """How many episodes are scored by default: 300, or fewer if they can be long."""
        return min(300, max(12, 600_000 // self.step_limit))

    def starts(self, episodes: int, seed: int) -> list[Start]:
        """The episodes on which every agent is scored.

        Args:
            episodes: how many there are.
            seed: chooses them.

        Returns:
            For each episode, the `seed` and `options` of its `reset`.
        """
        seeds = world_seeds if takes_long_seeds(self.env) else short_seeds
        return [Start(world_seed) for world_seed in seeds(episodes, seed)]

    def kinds_of_start(self) -> Sequence[str]:
        """A name for each kind of start, if `starts` cycles through a few kinds."""
        return ()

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

    def model_digest(self) -> str:
        """A hash of the model, if the env may draw a new one each time that it is made."""
        return ""

    def optimum(self, starts: Sequence[Start], track: Track = untracked) -> list[Optimum]:
        """The best expected score of an agent that sees everything.

        Args:
            starts: the episodes.
            track: wraps a long loop, to show progress.

        Returns:
            An `Optimum` for each episode.

        Raises:
            NoExactAnswer: the env has no model, or a wrapper may change its rules.
            LimitError: the env is too large.
        """
        self.require_known_rules()
        return self.find_optimum(starts, track)

    @contextmanager
    def checking(self) -> Iterator[list[Optimum]]:
        """While this lasts, the episodes in `env` are checked against the model.

        Only a task that has nothing but the env's word for its model needs to do so. It then fills
        the list with the optimum of each episode as it was played. If a step has refuted the model,
        `require_known_rules` says so from then on.
        """
        yield []

    def require_known_rules(self) -> None:
        """Check that the env follows the rules that this task knows.

        Raises:
            NoExactAnswer: a wrapper or a subclass may change the rewards or the dynamics.
        """
        require_transparent(self.env)

    def find_optimum(self, starts: Sequence[Start], track: Track) -> list[Optimum]:
        """Override this to give an optimum. `optimum` calls it after `require_known_rules`.

        Its arguments, result and errors are those of `optimum`.
        """
        raise NoExactAnswer(f"{type(self.core).__name__} has no model, such as a toy-text table P")

    def optimum_facts(self, best: Sequence[Optimum]) -> dict[str, float | str]:
        """The `optimum` and `optimum_kind` of a row whose episodes have the optima `best`."""
        kind = EXACT if all(one.kind == EXACT for one in best) else BOUND
        bounds = np.array([one.bound for one in best])
        mean = bounds[0] if (bounds == bounds[0]).all() else bounds.mean()
        return {"optimum": float(mean), "optimum_kind": kind}

    def attainable(
        self, starts: Sequence[Start], best: Sequence[Optimum], track: Track = untracked
    ) -> Attainable:
        """Bounds on the best expected score with the env's sensors.

        Both are the optimum if the agent `optimal` sees the whole state through the wrappers. An
        override that lowers `high` must allow for wrappers, which can add to what an agent sees.

        Args:
            starts: the episodes.
            best: what `optimum` returned for them.
            track: wraps a long loop, to show progress.

        Returns:
            The upper bound and, if it is known, the score of an agent that gives a lower one.
        """
        high = np.array([one.bound for one in best])
        if self.fully_observed and self.has_agent("optimal"):
            low = np.array([one.reached for one in best])
            return Attainable(high, low, "optimal", with_rewards=True)
        return Attainable(high, with_rewards=True)

    # Agents.

    def has_agent(self, name: str) -> bool:
        """Whether the built-in agent `name` suits the env. It is created to find that out."""
        if (make := self.agents().get(name)) is None:
            return False
        try:
            make()
        except Unsuitable:
            return False
        return True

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

    def uct(self, state_of: Callable[[Observation], int] = int) -> UCTAgent:
        """An agent for `core` that plans each step in the model, by Monte Carlo tree search.

        Args:
            state_of: gives the number of the state that an observation shows.

        Raises:
            Unsuitable: the env has no model.
        """
        try:
            self.require_known_rules()
            return UCTAgent(self.model(), self.step_limit, state_of)
        except (NoExactAnswer, LimitError, InputError) as error:
            raise Unsuitable(str(error)) from error

    # Training.

    def tuned_settings(self) -> Tuning:
        """The settings that suit this env, for the groups that a learner's `tuned_as` names."""
        return {
            # Where rewards are rare, random actions never find one; a positive initial value does.
            "table": dict(
                steps=500_000, gamma=0.995, learning_rate=0.8, epsilon=0.1, initial_value=0.3
            ),
            "network": dict(steps=100_000, envs=16, gamma=0.99, gae_lambda=0.95, stagger=False),
            "a2c": dict(steps=200_000, rollout=8, learning_rate=2e-3),
            "ppo": dict(epochs=10, learning_rate=1e-3),
            "dqn": dict(
                steps=60_000,
                rollout=8,
                epochs=16,
                batch=128,
                width=128,
                gamma=0.98,
                learning_rate=2e-3,
            ),
        }

    def training_seed(self, seed: int, steps: int) -> int:
        """A seed for `reset` in training, which no scored episode uses.

        Args:
            seed: the seed of the training run.
            steps: how many steps the run has taken so far.

        Returns:
            The first of 2^16 unused seeds. They fit in 32 bits, as some envs' generators need.
        """
        return 2**24 + int(np.random.default_rng([seed, steps]).integers(2**30))

    def interface(self) -> dict[str, Json]:
        """What a trained policy depends on. A run can act only where all of this is the same.

        The value None stands for what is not known, and agrees with any other.
        """
        return identity.spaces_of(self.env, self.action_names) | self.layout()

    def layout(self) -> dict[str, Json]:
        """The part of `interface` that tells this env from another with the same spaces."""
        arguments = identity.chosen_arguments(self.core, self.arguments)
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

    def floor_plan(self) -> FloorPlan | None:
        """Where the states lie, if they are the cells of a grid."""
        return None

    def show_belief(self, agent: Agent) -> None:
        """Make `picture` show what `agent` believes, if it can."""

    def narration(self) -> list[str]:
        """The last action and the percept, in words. `peas play` puts `env` inside a `LastStep`."""
        if not isinstance(env := self.env, LastStep):
            return []
        action, first = env.last_action, int(getattr(env.action_space, "start", 0))
        name = None if action is None else self.action_in_words(action - first)
        return narration(name, self.percept_in_words(env.last_observation))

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
        from peas.worlds.frames import captioned

        frame = self.env.render() if self.env.render_mode == "rgb_array" else None
        if not isinstance(frame, np.ndarray):
            raise InputError(f"{type(self.core).__name__} draws no pictures (rgb_array)")
        caption = " · ".join(filter(None, [f"step {steps} · score {score:g}", hint]))
        return captioned(frame, caption, self.narration())

    def progress(self) -> Mapping[str, object]:
        """What the env's `info` says of the episode so far, if it can be asked."""
        return {}

    def text(self) -> str:
        """The present state as text; empty if the task has no such form."""
        return ""
