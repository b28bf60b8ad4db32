"""The MDP assignment: the program is given the model, and must find an optimal policy."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from gridcore.jit import Array
from peas.grading.assignment import MDPAssignment
from peas.grading.isolation.connection import Connection, Run
from peas.grading.kinds import mistakes
from peas.grading.kinds.hidden import Style
from peas.grading.kinds.policies import PolicyQuestion
from peas.grading.kinds.programs import prepare_mdp
from peas.grading.kinds.question import Launch
from peas.grading.marks import Verdict

TOO_FEW_SWEEPS = 10
NEAR_TIE = 100  # times the tolerance; a right program with a loose threshold might miss such a gap


class PlanningQuestion(PolicyQuestion):
    HIDDEN = Style((6, 8), walls=0.15, dangers=0.12)
    _assignment: MDPAssignment

    def preparation(self) -> Callable[[Connection], Run]:
        settings = dict(gamma=self._assignment.gamma, epsilon=self._assignment.epsilon)
        return functools.partial(prepare_mdp, self._problem(), settings)

    def pose(self, launch: Launch) -> Verdict:
        with launch() as student:
            answer = student.expect("answer")
        return self.judge(answer)

    @functools.cached_property
    def _allowance(self) -> float:
        """Twice the error that value iteration has when it stops at the assignment's `epsilon`.

        A right program cannot tell apart two actions that are closer than this.
        """
        q = mistakes.converged(self._mdp, self._assignment.gamma, self._assignment.epsilon)
        return 2 * float(np.abs(q.max(axis=1) - self._best)[self._has_choice].max())

    def _passes(self, values: Array) -> bool:
        return bool(self._losses(values)[self._judged].max() <= self._allowance)

    def _rule(self) -> str:
        return "Only a policy that is optimal, to within what epsilon allows, passes."

    def catches(self) -> dict[str, bool]:
        """A maze with a near tie catches nothing, since it might also fail a right program."""
        early = itertools.islice(
            mistakes.sweeps(self._mdp, self._assignment.gamma), TOO_FEW_SWEEPS, None
        )
        gaps = self._best[self._has_choice, None] - self._q[self._has_choice]
        if ((gaps > self._tolerance) & (gaps < NEAR_TIE * self._tolerance)).any():
            return {mistakes.STOPS_EARLY: False}
        wrong = self._misread | {mistakes.STOPS_EARLY: next(early)}
        return {one: not self._passes(self._luckiest_values(q)) for one, q in wrong.items()}

    @functools.cached_property
    def _early(self) -> list[Array]:
        return list(mistakes.stopped_early(self._mdp, self._assignment.gamma))

    def _matches(self, policy: Array) -> list[str]:
        is_early = self._follows(policy, self._q) or any(
            self._follows(policy, q) for q in self._early
        )
        found = super()._matches(policy)
        return [*found, mistakes.STOPS_EARLY] if is_early else found
