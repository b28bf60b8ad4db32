"""The questions of a search, MDP or RL assignment: its maps, and then the hidden mazes."""

from collections.abc import Sequence
from typing import TypeAlias

from gridcore import GridMap
from gridcore.maps.files import naming
from peas.grading.assignment import MazeAssignment, MDPAssignment, RLAssignment, SearchAssignment
from peas.grading.kinds.hidden import hidden_questions
from peas.grading.kinds.learning import LearningQuestion
from peas.grading.kinds.paths import PathQuestion
from peas.grading.kinds.planning import PlanningQuestion
from peas.grading.kinds.question import Question

MazeQuestion: TypeAlias = PathQuestion | PlanningQuestion | LearningQuestion
_STYLES = {
    "search": PathQuestion.HIDDEN,
    "mdp": PlanningQuestion.HIDDEN,
    "rl": LearningQuestion.HIDDEN,
}


def maze_questions(
    given: MazeAssignment, maps: Sequence[tuple[str, GridMap]], seed: int, first_scale: bool
) -> list[Question]:
    """On the `first_scale`, credit by loss is every kind's default."""
    by_default = first_scale or isinstance(given, RLAssignment)
    partial = by_default if given.partial is None else given.partial

    def question_on(grid: GridMap) -> MazeQuestion:
        if isinstance(given, SearchAssignment):
            return PathQuestion(grid, given, partial)
        if isinstance(given, MDPAssignment):
            return PlanningQuestion(grid, given, partial)
        assert isinstance(given, RLAssignment)
        return LearningQuestion(grid, given, partial)

    questions = []
    for title, grid in maps:
        with naming(title):
            questions.append(question_on(grid))
        questions[-1].title = title
    with naming("a hidden maze"):
        hidden = hidden_questions(given.hidden, seed, _STYLES[given.kind], question_on)
    for number, question in enumerate(hidden, start=1):
        question.title, question.is_hidden = f"Hidden maze {number}", True
    for number, question in enumerate(questions + hidden):
        if isinstance(question, LearningQuestion):
            question.seed = (seed << 32) + number
    return [*questions, *hidden]
