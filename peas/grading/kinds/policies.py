"""Judging a policy by its exact values, as the MDP and RL assignments both do."""

import functools
from abc import ABC, abstractmethod

import numpy as np
from pydantic import TypeAdapter

from agents.planning import action_values, evaluate_policy, solve
from gridcore import GridMap
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from gridcore.wording import counted
from kuimaze2 import Action, Map, MDPProblem, State
from peas.grading.assignment import PolicyAssignment
from peas.grading.isolation.student import Failure, validated
from peas.grading.kinds import mistakes, pictures
from peas.grading.kinds.question import figure, png
from peas.grading.marks import Verdict, score_of

TOLERANCE = 1e-6  # times the largest reward; a smaller loss is none
MOST_TIED = 0.6  # if a mistake ties more of the actions, it would match nearly any policy
NO_ACTION = -1
_POLICY = TypeAdapter(list[tuple[int, int, int | str]])


class PolicyQuestion(ABC):
    """The optimum of one maze. `partial` gives credit by loss, in place of a pass or a fail."""

    title, is_hidden = "", False

    def __init__(self, grid: GridMap, assignment: PolicyAssignment, partial: bool) -> None:
        self._grid, self._assignment, self._partial = grid, assignment, partial
        problem, gamma = self._problem(), assignment.gamma
        self._mdp, self._states = problem.to_mdp(), problem.get_states()
        self._tolerance = TOLERANCE * (float(np.abs(self._mdp.rewards).max()) or 1.0)
        solution = solve(self._mdp, gamma, tol=self._tolerance / 10)
        if not solution.converged:
            raise NoExactAnswer("its optimum cannot be proven closely enough; lower gamma")
        self._best = solution.values
        self._q = action_values(self._mdp, self._best, gamma)
        self._random = evaluate_policy(self._mdp, np.full(self._q.shape, 1 / 4), gamma)
        self._has_choice = np.array([not problem.is_terminal(state) for state in self._states])
        # At γ = 1 every policy is worth −∞ in a cell from which no episode can end.
        self._has_choice &= np.isfinite(self._best)
        self._start = self._mdp.start
        if not self._has_choice.any():
            raise InputError("it has no cell in which the action matters")
        self._judged = self._has_choice
        if assignment.judge == "start":
            # Discounting can hide a far goal from the start, and then the start tells nothing.
            is_start = np.arange(len(self._states)) == self._start
            informative = is_start & (self._losses(self._random) > 0)
            self._judged = informative if informative.any() else self._has_choice
        self._from_start = self._judged is not self._has_choice

    def _problem(self) -> MDPProblem:
        settings = self._assignment.action_probs, self._assignment.rewards
        return MDPProblem(Map.from_grid(self._grid), *settings)

    @abstractmethod
    def _passes(self, values: Array) -> bool:
        """Whether a policy with these values passes the map."""

    @abstractmethod
    def _rule(self) -> str:
        """What it takes to pass, in a sentence."""

    def judge(self, answer: object) -> Verdict:
        """Raises `Failure` if the answer is no policy."""
        policy = self._read(answer)
        values = self._values_of(policy)
        losses, earned, remarks = self._losses(values), values, []
        if endless := int(np.isinf(losses).sum()):
            cells = counted(endless, "cell")
            remarks.append(f"From {cells} an episode may never end, which is worth −∞.")
        if endless and self._partial and (self._start is None or np.isfinite(losses[self._start])):
            # One loop in a far corner must not cost all the credit.
            worst = np.append(
                self._random[self._has_choice], values[self._has_choice & np.isfinite(values)]
            ).min()
            earned = np.where(np.isinf(losses), worst, values)
            if not self._from_start:
                remarks[-1] += f" Each counts as {figure(worst)}."
        if left_out := int((policy == NO_ACTION)[self._has_choice].sum()):
            cells = counted(left_out, "cell")
            remarks.append(f"It has no action for {cells}, where it acts at random.")
        if losses.any() and not losses[self._judged].any():
            remarks.append("It loses in other cells, which are not judged.")
        verdict = Verdict(
            title=self.title,
            score=self._credit(earned) if self._partial else float(self._passes(earned)),
            summary=self._summary(earned),
            matches=self._matches(policy),
            remarks=remarks,
        )
        return verdict if self.is_hidden else self._illustrated(verdict, policy, losses)

    def _read(self, answer: object) -> Array:
        """Each state's action. What the policy holds for terminals and walls does not matter."""
        numbers = {(s.r, s.c): n for n, s in enumerate(self._states) if self._has_choice[n]}
        policy = np.full(len(self._states), NO_ACTION)
        for row, column, action in validated(_POLICY, answer):
            if (row, column) in numbers:
                if action not in range(4):
                    shown = str(action)[:80].encode(errors="replace").decode()
                    place = "a cell" if self.is_hidden else State(row, column)
                    words = f"the policy gives {shown} in {place}"
                    raise Failure("error", f"{words}; write an Action, or its name or number")
                policy[numbers[row, column]] = action
        return policy

    def _values_of(self, policy: Array) -> Array:
        return evaluate_policy(self._mdp, _probabilities(policy), self._assignment.gamma)

    def _losses(self, values: Array) -> Array:
        """How far each state's value falls short of the optimum, beyond the tolerance."""
        losses = np.subtract(self._best, values, np.zeros(len(values)), where=self._has_choice)
        return np.where(losses > self._tolerance, losses, 0)

    def _credit(self, values: Array) -> float:
        """The share of the way from acting at random to the optimum."""
        return score_of(*(self._losses(one)[self._judged].mean() for one in (values, self._random)))

    # The classic mistakes.

    @functools.cached_property
    def _misread(self) -> dict[str, Array]:
        """The action values that each mistake arrives at."""
        problems = mistakes.misread_problems(self._problem(), self._assignment.gamma)
        return {
            mistake: mistakes.converged(maze.to_mdp(), gamma, self._tolerance / 10)
            for mistake, (maze, gamma) in problems.items()
        }

    def _best_actions(self, q: Array) -> Array:
        """Marks each `[state, action]` that a program with these action values might choose."""
        return q >= q.max(axis=1, keepdims=True) - 10 * self._tolerance

    def _follows(self, policy: Array, q: Array) -> bool:
        is_best = self._best_actions(q)[np.arange(len(q)), policy] & (policy != NO_ACTION)
        return bool(is_best[self._has_choice].all())

    def _luckiest_values(self, q: Array) -> Array:
        """What a mistake's policy is worth if it breaks each tie as well as it could."""
        return self._values_of(np.where(self._best_actions(q), self._q, -np.inf).argmax(axis=1))

    def _matches(self, policy: Array) -> list[str]:
        """The mistakes that could have given this policy."""
        if len(actions := set(policy[self._has_choice].tolist())) == 1:
            return [mistakes.NO_POLICY if NO_ACTION in actions else mistakes.ONE_ACTION]
        return [
            mistake
            for mistake, q in self._misread.items()
            if self._follows(policy, q)
            and self._best_actions(q)[self._has_choice].mean() <= MOST_TIED
        ]

    # The feedback.

    def _summary(self, earned: Array) -> str:
        own, best, at_random = (
            figure(values[self._judged].mean()) for values in (earned, self._best, self._random)
        )
        where = "from the start" if self._from_start else "on average over the cells"
        if not (loss := self._losses(earned)[self._judged].mean()):
            return f"The policy is optimal: it is worth {best} {where}."
        if loss == np.inf:
            return "The policy can go round a loop for ever, which is worth −∞."
        words = f"The policy is worth {own} {where}, which is {figure(loss)} below the optimum."
        if self._partial:
            return (
                f"{words} The optimum of {best} earns 1, and a random walk's {at_random} earns 0."
            )
        return f"{words} {self._rule()}"

    def _illustrated(self, verdict: Verdict, policy: Array, losses: Array) -> Verdict:
        chances = _probabilities(policy)
        costs = self._losses((np.where(chances > 0, self._q, 0) * chances).sum(axis=1))
        caption = "The arrows are your policy."
        if losses.any():
            caption += " A cell's pink and its number show all that is lost from there on."
        if costs.any():
            caption += " A red arrow is not a best action."
        picture = png(pictures.of_policy(self._grid, policy, losses, costs > 0))
        table = self._worst_choices(policy, costs)
        return verdict.model_copy(update={"picture": picture, "caption": caption, "table": table})

    def _worst_choices(self, policy: Array, costs: Array) -> list[list[str]]:
        rows = []
        for state in np.argsort(-costs, kind="stable")[: min(5, np.count_nonzero(costs))]:
            tied = np.flatnonzero(self._q[state] >= self._best[state] - self._tolerance)
            own = "none" if policy[state] == NO_ACTION else str(Action(policy[state]))
            best = " ".join(str(Action(action)) for action in tied.tolist())
            rows.append([str(self._states[state]), own, best, figure(costs[state])])
        return rows and [["cell", "your action", "best", "cost of that one choice"], *rows]


def _probabilities(policy: Array) -> Array:
    """Of each `[state, action]`. Where a policy has no action, it acts at random."""
    return np.where(policy[:, None] == NO_ACTION, 1 / 4, policy[:, None] == np.arange(4))
