"""An assignment with its maps and its seed, and the marking of one submission by it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from agents.episodes import agent_seed
from gridcore.maps.files import naming
from kuimaze2 import Map
from peas.common import plugins
from peas.common.fingerprint import Fingerprint, Inputs, recording
from peas.grading.assignment import (
    AgentAssignment,
    Assignment,
    MazeAssignment,
    MDPAssignment,
    RLAssignment,
    SearchAssignment,
    read_assignment,
)
from peas.grading.flags import flags_in_source
from peas.grading.isolation.child import StudentJob
from peas.grading.isolation.launcher import ForkServer
from peas.grading.isolation.student import Failure
from peas.grading.kinds.episodes import EpisodesQuestion
from peas.grading.kinds.paths import PathQuestion
from peas.grading.kinds.policies import LearningQuestion, PlanningQuestion
from peas.grading.kinds.question import Question
from peas.grading.marks import Mark, Verdict
from peas.grading.submissions import Program, Submission
from peas.worlds import World

_ABOUT_IMPORTING = (
    "Importing a file runs all the code at its top level. Put any test or demonstration under "
    '`if __name__ == "__main__":`, which the grader does not run.'
)


class Materials:
    """An assignment file and the maps or the env that it names. Nothing is solved yet.

    Raises `FileError`, naming the file at fault.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.assignment = path, read_assignment(path)
        self._maps: list[tuple[str, Map]] = []
        self._contents: list[object] = [self.assignment.model_dump(exclude_defaults=True)]
        if isinstance(given := self.assignment, MazeAssignment):
            files = [path.parent / Path(name.strip()).expanduser() for name in given.maps]
            titles = [file.name for file in files]
            titles = titles if len(set(titles)) == len(titles) else given.maps
            self._maps = list(zip(titles, map(Map.from_file, files), strict=True))
            self._contents += [(str(maze.grid), maze.grid.start) for _, maze in self._maps]
        elif isinstance(given, AgentAssignment):
            with naming(path):
                self._world = world = World.of(given.env.strip(), given.set, given.map, path.parent)
            self._contents += [world.arguments]
            self._contents += [plugins.version_of(name, path.parent) for name in world.code]

    def digest(self, submission: Submission, seed: int) -> str:
        """It changes with the submission, the assignment, its maps and the seed."""
        try:
            files = submission.read(self.assignment).digest()
        except (ValueError, OSError) as error:
            files = _cause(error)
        contents = json.dumps([self._contents, seed, files], sort_keys=True)
        return hashlib.sha256(contents.encode()).hexdigest()[:32]

    def exam(self, seed: int) -> "Exam":
        """Work out the optimum of each question."""
        with recording(Inputs()) as inputs:
            questions = self._questions(seed)
        students_seed = agent_seed(-1 - seed) or 0
        return Exam(self.assignment, questions, students_seed, self.path.parent.absolute(), inputs)

    def _questions(self, seed: int) -> list[Question]:
        given = self.assignment
        questions: list[Question] = []
        if isinstance(given, AgentAssignment):
            with naming(self.path):
                questions.append(EpisodesQuestion(self._world, given, seed))
        for number, (name, maze) in enumerate(self._maps):
            with naming(f"{self.path}: {name}"):
                if isinstance(given, SearchAssignment):
                    questions.append(PathQuestion(name, maze, given))
                elif isinstance(given, MDPAssignment):
                    questions.append(PlanningQuestion(name, maze, given))
                elif isinstance(given, RLAssignment):
                    questions.append(LearningQuestion(name, maze, given, (seed << 32) + number))
        return questions


@dataclass(frozen=True)
class Exam:
    assignment: Assignment
    questions: list[Question]
    students_seed: int  # for the global generators of a student's process
    folder: Path  # the assignment's
    inputs: Inputs  # what the teacher's env has used so far

    def fingerprint(self) -> Fingerprint:
        return self.inputs.fingerprint(self.folder)

    def mark(self, submission: Submission, digest: str, server: ForkServer) -> Mark:
        """Run a submission on each question, in a new process each time."""
        try:
            program = submission.read(self.assignment)
        except (ValueError, OSError) as error:
            verdict = Verdict(title="The submission", status="error", summary=_cause(error))
            return Mark(submission=submission.name, digest=digest, verdicts=[verdict])
        flags, verdicts = flags_in_source(program), []
        for question in self.questions:
            with recording(self.inputs):
                verdict, is_loaded = self._pose(question, program, server, flags)
            verdicts.append(verdict)
            if not is_loaded and len(verdicts) == 1:  # it would fail in the same way on the others
                break
        readable = sorted(flag.encode(errors="replace").decode() for flag in flags)
        return Mark(
            submission=submission.name,
            digest=digest,
            code=self.fingerprint(),
            flags=readable,
            verdicts=verdicts,
        )

    def _pose(
        self, question: Question, program: Program, server: ForkServer, flags: set[str]
    ) -> tuple[Verdict, bool]:
        """The verdict, and whether the program could be imported. It adds to `flags`."""
        given = self.assignment
        job = StudentJob(
            program, given.entry, given.memory_limit, self.students_seed, question.preparation()
        )
        try:
            with server.running(job) as student:
                student.load(given.time_limit)
                answer = question.answer_of(student)
            verdict = question.judge(answer)
        except Failure as failure:
            ran_top_level = failure.status == "timeout" or "in <module>" in failure.traceback
            verdict = Verdict(
                title=question.title if student.is_loaded else "Importing it",
                status=failure.status,
                summary=failure.words,
                remarks=[_ABOUT_IMPORTING] if ran_top_level and not student.is_loaded else [],
                traceback=failure.traceback,
            )
        flags |= student.flags
        seen = {"output": student.output, "seconds": round(student.seconds, 2)}
        return verdict.model_copy(update=seen), student.is_loaded


def _cause(error: Exception) -> str:
    return f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
