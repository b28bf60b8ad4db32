"""The RL assignment: the goals, rewards and slips stay here, and the program asks for steps."""

import functools
import random
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from gridcore import GridMap
from gridcore.jit import Array
from gridcore.maps.cells import FREE, WALL
from kuimaze2 import Action, State
from peas.grading.assignment import RLAssignment
from peas.grading.flags import READS_MAP
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import Failure, Student, validated
from peas.grading.kinds import mistakes
from peas.grading.kinds.hidden import Style
from peas.grading.kinds.policies import PolicyQuestion
from peas.grading.kinds.programs import prepare_rl
from peas.grading.kinds.question import Launch, figure
from peas.grading.kinds.remote import MAX_BATCH
from peas.grading.marks import Verdict

LITTLE_CREDIT = 0.25  # a hidden maze gives a mistake no more
# The least share of the way from a random walk's value to the goal's reward that the optimum makes.
# Where the goal lies behind dangers, a right learner often settles for ending the episode.
WORTH_IT = 0.6
_REQUEST = TypeAdapter(tuple[int, int, Action, Annotated[int, Field(ge=1, le=MAX_BATCH)]])


class LearningQuestion(PolicyQuestion):
    HIDDEN = Style((4, 5), walls=0.15, dangers=0.1)
    seed = 0  # of the slips
    _assignment: RLAssignment

    def preparation(self) -> Callable[[Connection], Run]:
        outline = GridMap(np.where(self._grid.walls, WALL, FREE), self._grid.start)
        settings = dict(gamma=self._assignment.gamma, alpha=self._assignment.alpha)
        return functools.partial(prepare_rl, outline, settings)

    def pose(self, launch: Launch) -> Verdict:
        with launch() as student:
            answer, has_stepped = self._serve(student)
        verdict = self.judge(answer)
        matches = verdict.matches if has_stepped else [mistakes.NO_STEPS, *verdict.matches]
        return verdict.model_copy(update={"matches": matches})

    def _serve(self, student: Student) -> tuple[object, bool]:
        """Draw steps for the program until it answers. Also tells whether it asked for any."""
        problem, rng, states = self._problem(), random.Random(self.seed), set(self._states)
        has_stepped = False
        while True:
            kind, value = student.receive("steps", "map", "answer")
            if kind == "answer":
                return value, has_stepped
            if kind == "map":
                student.flags.add(READS_MAP)
                student.send(self._grid)
                continue
            row, column, action, count = validated(_REQUEST, value)
            if (state := State(row, column)) not in states:
                raise Failure("error", f"it took a step from {state}, which is no state")
            outcomes = problem.get_next_states_and_probs(state, action)
            steps = [(after, problem.get_reward(state), after is None) for after, _ in outcomes]
            student.send(rng.choices(steps, [probability for _, probability in outcomes], k=count))
            has_stepped = True

    def _passes(self, values: Array) -> bool:
        return self._credit(values) >= self._assignment.pass_mark

    def _rule(self) -> str:
        best, at_random = (values[self._judged].mean() for values in (self._best, self._random))
        share = self._assignment.pass_mark
        needed = figure(at_random + share * (best - at_random))
        return f"It passes at {needed}, {share:.0%} of the way from a random walk to the optimum."

    def catches(self) -> dict[str, bool]:
        """A learner is only near the optimum, so the finer mistakes of a planner cannot be told."""
        fixed = (self._values_of(np.full(len(self._states), action)) for action in range(4))
        no_endings = self._luckiest_values(self._misread[mistakes.NO_ENDINGS])
        best, at_random = (values[self._judged].mean() for values in (self._best, self._random))
        return {
            "giving up": best - at_random >= WORTH_IT * (self._mdp.rewards.max() - at_random),
            mistakes.ONE_ACTION: max(map(self._credit, fixed)) <= LITTLE_CREDIT,
            mistakes.NO_ENDINGS: self._credit(no_endings) <= LITTLE_CREDIT,
        }
