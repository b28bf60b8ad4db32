"""The agent assignment: episodes are played here, and the student's process chooses the actions."""

import functools
from collections.abc import Callable
from contextlib import closing
from typing import cast

import gymnasium as gym
import numpy as np

from agents import RewardedAgent
from agents.base import Observation
from gridcore.errors import InputError
from peas.common.fingerprint import note_module
from peas.grading.assignment import AgentAssignment
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import Failure, Student
from peas.grading.kinds.programs import prepare_agent
from peas.grading.kinds.question import figure, png
from peas.grading.kinds.standards import ExactStandard, Play, standard_for
from peas.grading.marks import Verdict
from peas.worlds import Task, World, table_digest
from peas.worlds.seeding import globals_restored, play_episode, seed_globals


class _RemoteAgent(RewardedAgent):
    """Stands for the agent in the student's process, and notes what it sees and does."""

    def __init__(self, student: Student, task: Task, notes_states: bool) -> None:
        self._student, self._task, self._notes_states = student, task, notes_states
        self._wants_rewards = student.expect("ready") is True

    def reset(self, seed: int | None = None) -> None:
        self.play = Play()
        self._student.send(("reset", seed))  # this seed is the agent's, and not the world's

    def act(self, observation: Observation) -> int:
        self._student.send(("act", observation))
        action = self._student.expect("action")
        if type(action) is not int or not 0 <= action < len(self._task.action_names):
            raise Failure("error", f"it chose {action!r:.80}, which is no action")
        self.play.actions.append(action)
        if self._notes_states:
            self.play.states.append(self._task.state_of(observation))
        return action

    def observe_reward(self, reward: float) -> None:
        self.play.score += reward
        if self._wants_rewards:
            self._student.send(("reward", reward))


class EpisodesQuestion:
    def __init__(self, world: World, assignment: AgentAssignment, seed: int) -> None:
        self.title, self._world = str(world), world
        task = world.task()
        note_module(type(task.core).__module__)
        if table_digest(task) != table_digest(world.task()):
            raise InputError("the env has another map each time that it is made; fix one by set")
        self._starts = task.starts(assignment.episodes, seed)
        self._standard = standard_for(task, self._starts, assignment.full_marks)

    def preparation(self) -> Callable[[Connection], Run]:
        task = self._world.task()  # a new env, whose spaces have not been seeded
        spaces = task.env.observation_space, task.env.action_space
        return functools.partial(prepare_agent, *spaces, task.action_names, task.fully_observed)

    def answer_of(self, student: Student) -> object:
        task, plays = self._world.task(), []
        agent = _RemoteAgent(student, task, isinstance(self._standard, ExactStandard))
        with globals_restored(), closing(task.env):
            for start in self._starts:
                play_episode(task, agent, start)
                plays.append(agent.play)
        student.send(("end", None))
        student.expect("answer")
        return plays

    def judge(self, answer: object) -> Verdict:
        plays, standard = cast(list[Play], answer), self._standard
        losses = standard.losses(plays)
        order = np.argsort(-losses, kind="stable").tolist()
        rows = [
            [str(k + 1), str(len(plays[k].actions)), figure(plays[k].score), figure(losses[k])]
            for k in order[:5]
            if losses[k] > 0
        ]
        steps, when = standard.moment_to_show(plays[order[0]])
        return Verdict(
            title=self.title,
            score=standard.score(plays),
            summary=standard.explain(plays),
            table=rows and [["episode", "steps", "your score", standard.loss_title], *rows],
            picture=self._replay(order[0], plays[order[0]].actions[:steps]),
            caption=f"Episode {order[0] + 1}{', where it loses most' if rows else ''}, {when}.",
        )

    def _replay(self, episode: int, actions: list[int]) -> str:
        """The picture after those actions; empty if the env draws none."""
        seed, options = self._starts[episode]
        try:
            task = self._world.task(render_mode="rgb_array")
            with globals_restored(), closing(task.env) as env:
                seed_globals(env, seed)
                env.reset(seed=seed, options=options)
                first = int(cast(gym.spaces.Discrete, env.action_space).start)
                score = sum(float(env.step(first + action)[1]) for action in actions)
                return png(task.picture(len(actions), score))
        except Exception:  # a picture is not worth a mark, and a user's env may fail in any way
            return ""
