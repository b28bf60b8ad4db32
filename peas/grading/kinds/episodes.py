"""The agent assignment: episodes are played here, and the student's process chooses the actions."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import cast

import gymnasium as gym
import numpy as np

from agents import RewardedAgent
from agents.base import Observation
from gridcore.errors import InputError
from gridcore.wording import counted
from peas.common.fingerprint import note_module
from peas.grading.assignment import AgentAssignment
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import Failure, Student
from peas.grading.kinds.programs import prepare_agent
from peas.grading.kinds.question import Launch, figure, png
from peas.grading.kinds.standards import ExactStandard, Play, standard_for
from peas.grading.marks import Verdict
from peas.worlds import Task, World, table_digest
from peas.worlds.seeding import globals_restored, play_episode, seed_generators, seed_globals

MAX_PROCESSES = 4  # a crash or a hang ends one, and a hang takes the whole time limit


class _RemoteAgent(RewardedAgent):
    """Stands for the agent in the student's process, and notes what it sees and does.

    A reset or a reward is sent along with the next observation, so each message has one reply.
    """

    def __init__(self, student: Student, task: Task, notes_states: bool) -> None:
        self._student, self._task, self._notes_states = student, task, notes_states
        self._calls: list[tuple[str, object]] = []
        student.expect("ready")

    def reset(self, seed: int | None = None) -> None:
        self.play = Play()
        self._calls.append(("reset", seed))  # this seed is the agent's, and not the world's

    def act(self, observation: Observation) -> int:
        calls, self._calls = self._calls, []
        self._student.send([*calls, ("act", observation)])
        action = self._student.expect("action")
        if type(action) is not int or not 0 <= action < len(self._task.action_names):
            raise Failure("error", f"it chose {action!r:.80}, which is no action")
        self.play.actions.append(action)
        if self._notes_states:
            self.play.states.append(self._task.state_of(observation))
        return action

    def observe_reward(self, reward: float) -> None:
        self.play.score += reward
        self._calls.append(("reward", reward))


class EpisodesQuestion:
    """On the `first_scale`, a failed episode costs the whole mark."""

    is_hidden = False

    def __init__(
        self, world: World, assignment: AgentAssignment, seed: int, first_scale: bool
    ) -> None:
        self.title, self._world, self._seed = str(world), world, seed
        self._time_limit, self._first_scale = assignment.time_limit, first_scale
        with self._task() as task, self._task() as twin:
            note_module(type(task.core).__module__)
            if table_digest(task) != table_digest(twin):
                raise InputError("the env has another map each time it is made; fix one by set")
            self._starts = task.starts(assignment.episodes, seed)
            self._standard = standard_for(task, self._starts, assignment.full_marks, first_scale)
            self._action_names = task.action_names

    @contextmanager
    def _task(self, **more: object) -> Iterator[Task]:
        """A new env, which is the same each time even if it draws on a global generator."""
        with globals_restored():
            seed_generators(self._seed)
            task = self._world.task(**more)
            with closing(task.env):
                yield task

    def preparation(self) -> Callable[[Connection], Run]:
        with self._task() as task:  # a new env, whose spaces have not been seeded
            spaces = task.env.observation_space, task.env.action_space
        return functools.partial(prepare_agent, *spaces, task.action_names, task.fully_observed)

    def pose(self, launch: Launch) -> Verdict:
        outcomes: list[Play | Failure] = []
        with self._task() as task:
            time_left = self._time_limit
            for _ in range(MAX_PROCESSES):
                if len(outcomes) < len(self._starts):
                    time_left -= self._play(launch, task, outcomes, time_left)
        plays = {k: one for k, one in enumerate(outcomes) if isinstance(one, Play)}
        failures = {k: one for k, one in enumerate(outcomes) if isinstance(one, Failure)}
        if failures and (self._first_scale or not plays):
            raise failures[min(failures)]
        verdict = self._judge(plays)
        if not failures:
            return verdict
        number, first = next(iter(failures.items()))
        episodes = len(self._starts)
        summary = (
            f"In episode {number + 1}, {first.words}. It finished {len(plays)} of {episodes} "
            f"episodes, so it gets that share of the {figure(verdict.score)} that they earn."
        )
        return verdict.model_copy(
            update={
                "status": first.status,
                "score": verdict.score * len(plays) / episodes,
                "summary": summary,
                "remarks": [verdict.summary, *verdict.remarks],
                "traceback": first.traceback,
            }
        )

    def _play(
        self, launch: Launch, task: Task, outcomes: list[Play | Failure], time_left: float
    ) -> float:
        """Add the next episodes to `outcomes` until the process ends. Returns the time they took.

        An episode that takes over half of the limit by itself has hung, and its time is not
        counted. Raises `Failure` if the program cannot begin, or is too slow on the whole.
        """
        agent, seconds = None, 0.0
        try:
            with launch() as student:
                agent = _RemoteAgent(student, task, isinstance(self._standard, ExactStandard))
                for start in self._starts[len(outcomes) :]:
                    try:
                        play_episode(task, agent, start)
                        outcomes.append(agent.play)
                    except Failure as failure:
                        if not failure.is_alive or failure.status == "review":
                            raise
                        outcomes.append(failure)
                    if (seconds := student.seconds) > time_left:
                        raise Failure("timeout", f"it ran over the limit of {self._time_limit:g} s")
        except Failure as failure:
            is_slow = failure.status == "timeout" and seconds > min(time_left, self._time_limit / 2)
            if agent is None or is_slow or failure.status == "review":
                raise
            outcomes.append(failure)
        return seconds

    def _judge(self, by_episode: dict[int, Play]) -> Verdict:
        numbers, plays = list(by_episode), list(by_episode.values())
        standard = self._standard.within(numbers)
        losses, score = standard.losses(plays), standard.score(plays)
        order = np.argsort(-losses, kind="stable").tolist()
        rows = [
            [*map(figure, (numbers[k] + 1, len(plays[k].actions), plays[k].score, losses[k]))]
            for k in order[:5]
            if losses[k] > 0
        ]
        worst, play = numbers[order[0]], plays[order[0]]
        steps, when = standard.moment_to_show(play)
        return Verdict(
            title=self.title,
            score=score,
            summary=standard.explain(plays),
            remarks=[self._habits(plays)] if score < 1 else [],
            table=rows and [["episode", "steps", "your score", standard.loss_title], *rows],
            picture=self._replay(worst, play.actions[:steps]),
            caption=f"Episode {worst + 1}{', where it loses most' if rows else ''}, {when}.",
        )

    def _habits(self, plays: list[Play]) -> str:
        """How often it takes each action, which shows an agent that never stops or never acts."""
        counts = Counter(self._action_names[action] for play in plays for action in play.actions)
        shares = [f"{name} {count / counts.total():.0%}" for name, count in counts.most_common(8)]
        words = f"Its {counted(counts.total(), 'action')} were: {', '.join(shares)}."
        unused = [name for name in self._action_names if name not in counts]
        return f"{words} It never chose {' or '.join(unused)}." if 0 < len(unused) < 8 else words

    def _replay(self, episode: int, actions: list[int]) -> str:
        """The picture after those actions; empty if the env draws none."""
        seed, options = self._starts[episode]
        try:
            with self._task(render_mode="rgb_array") as task:
                seed_globals(env := task.env, seed)
                env.reset(seed=seed, options=options)
                first = int(cast(gym.spaces.Discrete, env.action_space).start)
                score = sum(float(env.step(first + action)[1]) for action in actions)
                return png(task.picture(len(actions), score))
        except Exception:  # a picture is not worth a mark, and a user's env may fail in any way
            return ""
