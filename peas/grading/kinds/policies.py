"""The MDP and RL assignments: a policy is judged by its exact values."""

import functools
import random
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from agents.planning import action_values, evaluate_policy, solve
from gridcore import GridMap
from gridcore.errors import InputError, NoExactAnswer
from gridcore.jit import Array
from gridcore.maps.cells import FREE, WALL
from kuimaze2 import Action, Map, MDPProblem, State
from peas.grading.assignment import MDPAssignment, PolicyAssignment, RLAssignment
from peas.grading.flags import READS_MAP
from peas.grading.isolation.connection import Connection, Run
from peas.grading.isolation.student import Failure, Student, validated
from peas.grading.kinds import pictures
from peas.grading.kinds.programs import prepare_mdp, prepare_rl
from peas.grading.kinds.question import figure, png
from peas.grading.kinds.remote import MAX_BATCH
from peas.grading.marks import Verdict, score_of

TOLERANCE = 1e-6  # times the largest reward; a smaller loss is none
NO_ACTION = -1
_POLICY = TypeAdapter(list[tuple[int, int, int | str]])
_REQUEST = TypeAdapter(tuple[int, int, Action, Annotated[int, Field(ge=1, le=MAX_BATCH)]])


class PolicyQuestion:
    """What the two kinds share: the optimum, and how a policy is judged against it."""

    def __init__(self, title: str, maze: Map, assignment: PolicyAssignment) -> None:
        self.title, self._grid, self._assignment = title, maze.grid, assignment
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
        self._start = None if maze.start is None else self._states.index(maze.start)
        if not self._has_choice.any():
            raise InputError("it has no cell in which the action matters")
        self._judged = self._has_choice
        if assignment.judge == "start":
            # Discounting can hide a far goal from the start, and then the start tells nothing.
            is_start = np.array([state == maze.start for state in self._states])
            informative = is_start & (self._beyond_tolerance(self._random) > 0)
            self._judged = informative if informative.any() else self._has_choice
        self._from_start = self._judged is not self._has_choice

    def _problem(self) -> MDPProblem:
        settings = self._assignment.action_probs, self._assignment.rewards
        return MDPProblem(Map.from_grid(self._grid), *settings)

    def judge(self, answer: object) -> Verdict:
        policy = self._read(answer)
        missing = policy == NO_ACTION
        probabilities = np.where(missing[:, None], 1 / 4, policy[:, None] == np.arange(4))
        values = evaluate_policy(self._mdp, probabilities, self._assignment.gamma)
        losses = self._beyond_tolerance(values)
        earned, remarks = values, []
        if endless := int(np.isinf(losses).sum()):
            remarks.append(f"From {_cells(endless)} an episode may never end, which is worth −∞.")
        if endless and (self._start is None or np.isfinite(losses[self._start])):
            # One loop in a far corner must not cost the whole mark.
            worst = np.append(
                self._random[self._has_choice], values[self._has_choice & np.isfinite(values)]
            ).min()
            earned = np.where(np.isinf(losses), worst, values)
            if not self._from_start:
                remarks[-1] += f" Each counts as {figure(worst)}."
        if left_out := int((missing & self._has_choice).sum()):
            remarks.append(f"It has no action for {_cells(left_out)}, where it acts at random.")
        loss = self._beyond_tolerance(earned)[self._judged].mean()
        random_loss = self._beyond_tolerance(self._random)[self._judged].mean()
        chosen = (np.where(probabilities > 0, self._q, 0) * probabilities).sum(axis=1)
        mistakes = self._beyond_tolerance(chosen)
        if loss == 0 and losses.any():
            remarks.append("It loses in other cells, which are not judged.")
        caption = "The arrows are your policy."
        if losses.any():
            caption += " The deeper a cell's pink, the more is lost from there on."
        if mistakes.any():
            caption += " A red arrow is not a best action."
        return Verdict(
            title=self.title,
            score=score_of(loss, random_loss),
            summary=self._summary(earned, loss),
            remarks=remarks,
            table=self._worst_choices(policy, mistakes),
            picture=png(pictures.of_policy(self._grid, policy, losses, mistakes > 0)),
            caption=caption,
        )

    def _read(self, answer: object) -> Array:
        """Each state's action. What the policy holds for terminals and walls does not matter."""
        numbers = {(s.r, s.c): n for n, s in enumerate(self._states) if self._has_choice[n]}
        policy = np.full(len(self._states), NO_ACTION)
        for row, column, action in validated(_POLICY, answer):
            if (row, column) in numbers:
                if action not in range(4):
                    shown = str(action)[:80].encode(errors="replace").decode()
                    words = f"the policy gives {shown} in {State(row, column)}"
                    raise Failure("error", f"{words}; write an Action, or a number from 0 to 3")
                policy[numbers[row, column]] = action
        return policy

    def _beyond_tolerance(self, values: Array) -> Array:
        """How far each state's value falls short of the optimum."""
        losses = np.subtract(self._best, values, np.zeros(len(values)), where=self._has_choice)
        return np.where(losses > self._tolerance, losses, 0)

    def _summary(self, earned: Array, loss: float) -> str:
        own, best, at_random = (
            figure(values[self._judged].mean()) for values in (earned, self._best, self._random)
        )
        where = "from the start" if self._from_start else "on average over the cells"
        if loss == 0:
            return f"The policy is optimal: it is worth {best} {where}."
        return (
            f"The policy is worth {own} {where}. The optimum is {best}, "
            f"and acting at random is worth {at_random}."
        )

    def _worst_choices(self, policy: Array, mistakes: Array) -> list[list[str]]:
        rows = []
        for state in np.argsort(-mistakes, kind="stable")[: min(5, np.count_nonzero(mistakes))]:
            tied = np.flatnonzero(self._q[state] >= self._best[state] - self._tolerance)
            own = "none" if policy[state] == NO_ACTION else str(Action(policy[state]))
            best = " ".join(str(Action(action)) for action in tied.tolist())
            rows.append([str(self._states[state]), own, best, figure(mistakes[state])])
        return rows and [["cell", "your action", "best", "cost of that one choice"], *rows]


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count} cells"


class PlanningQuestion(PolicyQuestion):
    _assignment: MDPAssignment

    def preparation(self) -> Callable[[Connection], Run]:
        settings = dict(gamma=self._assignment.gamma, epsilon=self._assignment.epsilon)
        return functools.partial(prepare_mdp, self._problem(), settings)

    def answer_of(self, student: Student) -> object:
        return student.expect("answer")


class LearningQuestion(PolicyQuestion):
    """The goals, the rewards and the slips stay here, and the student's process asks for steps."""

    _assignment: RLAssignment

    def __init__(self, title: str, maze: Map, assignment: RLAssignment, seed: int) -> None:
        super().__init__(title, maze, assignment)
        self._seed = seed

    def preparation(self) -> Callable[[Connection], Run]:
        outline = GridMap(np.where(self._grid.walls, WALL, FREE), self._grid.start)
        settings = dict(gamma=self._assignment.gamma, alpha=self._assignment.alpha)
        return functools.partial(prepare_rl, outline, settings)

    def answer_of(self, student: Student) -> object:
        problem, rng, states = self._problem(), random.Random(self._seed), set(self._states)
        while True:
            kind, value = student.receive("steps", "map", "answer")
            if kind == "answer":
                return value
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
