"""The user's own agents in the report: where each takes part, and why it does not elsewhere."""

from collections.abc import Mapping

from agents import Agent, AgentError, Unsuitable
from agents.base import sensors_of
from gridcore.errors import InputError
from gym_vacuum import SENSORS
from peas.common.failures import UserCodeError, describe
from peas.common.files import Row
from peas.common.progress import Track
from peas.scoring.comparison import compare
from peas.scoring.roster import AGENTS, make_agent
from peas.worlds import BUILT_IN, Task, World
from peas.worlds.seeding import globals_restored, play_episode
from peas.worlds.vacuum import ROOM


class UsersAgents:
    """Each is tried at once in every default env, so that a mistake costs no waiting."""

    def __init__(self, names: list[str]) -> None:
        self.notes: list[str] = []  # for the page: who is left out of which env, and why
        self.failures: dict[str, BaseException] = {}  # bugs, by their note
        self._by_env: dict[str, dict[str, Agent]] = {env: {} for env in BUILT_IN}
        for name in (name for name in names if name not in AGENTS):
            failures, notes = len(self.failures), len(self.notes)
            for env in BUILT_IN:
                self._try(name, env, World(env, {}).task())
            if len(self.failures) == failures and not any(name in a for a in self._by_env.values()):
                reason = self.notes[notes + list(BUILT_IN).index(ROOM)]  # each env has left one
                raise InputError(f"{name} runs in none of the default envs. {reason}")

    def compare(
        self, env: str, ours: Mapping[str, Agent], episodes: int, seed: int, track: Track
    ) -> list[Row]:
        """The rows of our agents in a default env, and of the user's that run there."""

        def note(name: str, error: BaseException) -> None:
            if name in ours:
                raise error
            self._leave_out(name, env, error, is_bug=True)

        rows = compare(env, {**ours, **self._by_env[env]}, episodes, seed, track, note)
        return [row for row in rows if "error" not in row]

    def _try(self, name: str, env: str, task: Task) -> None:
        try:
            agent = make_agent(name, task)
        except (Unsuitable, AgentError, UserCodeError) as error:
            self._leave_out(name, env, error, is_bug=not isinstance(error, Unsuitable))
            return
        try:
            with globals_restored():
                play_episode(task, agent, task.starts(1, seed=0)[0])
        except (Exception, SystemExit) as error:
            self._leave_out(name, env, error, is_bug=not _is_for_another_env(error, task))
        else:
            self._by_env[env][name] = agent

    def _leave_out(self, name: str, env: str, error: BaseException, is_bug: bool) -> None:
        verb = "failed in" if is_bug else "is left out of"
        self.notes.append(f"The agent {name} {verb} {env}: {describe(error)}")
        if is_bug:
            self.failures[self.notes[-1]] = error


def _is_for_another_env(error: BaseException, task: Task) -> bool:
    """Whether the agent read a sensor, or took an action, that only other envs have."""
    lacking = {*SENSORS, "position"} - sensors_of(task.env.observation_space).keys()
    reads_lacking = isinstance(error, KeyError) and str(error).strip("'") in lacking
    return reads_lacking or isinstance(error, AgentError)
