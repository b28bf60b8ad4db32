"""An assignment with its maps and its seed, and the marking of one submission by it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agents.episodes import agent_seed
from gridcore import GridMap
from gridcore.errors import InputError
from gridcore.maps.files import naming
from kuimaze2 import Map
from peas.common import plugins
from peas.common.fingerprint import Fingerprint, Inputs, recording
from peas.grading.assignment import (
    AgentAssignment,
    Assignment,
    MazeAssignment,
    read_assignment,
)
from peas.grading.flags import flags_in_source
from peas.grading.isolation.child import StudentJob
from peas.grading.isolation.launcher import Launcher
from peas.grading.isolation.student import Failure, Student
from peas.grading.kinds.episodes import EpisodesQuestion
from peas.grading.kinds.mazes import maze_questions
from peas.grading.kinds.question import Question, figure
from peas.grading.marks import Mark, Verdict
from peas.grading.sources import Program, programs_in
from peas.grading.submissions import Submission, digest_of
from peas.worlds import World

LATE = "handed in late"
_ABOUT_IMPORTING = (
    "Importing a file runs all the code at its top level. Put any test or demonstration under "
    '`if __name__ == "__main__":`, which the grader does not run.'
)


@dataclass(frozen=True)
class Work:
    """What a student has handed in, once it has been read."""

    name: str
    id: str
    late: bool
    files: dict[str, bytes] | str  # or why they cannot be read
    digest: str  # it changes with the files and with the version
    version: str  # of the assignment, its maps and the seed


class Materials:
    """An assignment file and the maps or the env that it names. Nothing is solved yet.

    Raises `FileError`, naming the file at fault.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.assignment = path, read_assignment(path)
        self._maps: list[tuple[str, GridMap]] = []
        self._contents: list[object] = [self.assignment.model_dump(exclude_defaults=True)]
        if isinstance(given := self.assignment, MazeAssignment):
            files = [path.parent / Path(name.strip()).expanduser() for name in given.maps]
            titles = [file.name for file in files]
            titles = titles if len(set(titles)) == len(titles) else given.maps
            grids = [Map.from_file(file).grid for file in files]
            self._maps = list(zip(titles, grids, strict=True))
            self._contents += [(str(grid), grid.start) for grid in grids]
        elif isinstance(given, AgentAssignment):
            with naming(path):
                self._world = world = World.of(given.env.strip(), given.set, given.map, path.parent)
            self._contents += [world.arguments]
            self._contents += [plugins.version_of(name, path.parent) for name in world.code]

    def version(self, seed: int) -> str:
        """It changes with the assignment, its maps and the seed."""
        return _digest([self._contents, seed])

    def work(self, submission: Submission, seed: int) -> Work:
        files: dict[str, bytes] | str
        try:
            content = digest_of(files := submission.read())
        except InputError as error:
            content = files = str(error)
        digest = _digest([self._contents, seed, content, *([LATE] if submission.late else [])])
        name, late = submission.name, submission.late
        return Work(name, submission.id, late, files, digest, self.version(seed))

    def exam(self, seed: int, first_scale: bool = False) -> "Exam":
        """Work out the optimum of each question.

        The `first_scale` is that of the folders of marks whose format is 1 or 2.
        """
        given = self.assignment
        questions: list[Question] = []
        with recording(Inputs()) as inputs, naming(self.path):
            if isinstance(given, AgentAssignment):
                questions = [EpisodesQuestion(self._world, given, seed, first_scale)]
            elif isinstance(given, MazeAssignment):
                questions = maze_questions(given, self._maps, seed, first_scale)
        students_seed = agent_seed(-1 - seed) or 0
        return Exam(given, questions, students_seed, self.path.parent.absolute(), inputs)


def _digest(contents: list[object]) -> str:
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Exam:
    assignment: Assignment
    questions: list[Question]
    students_seed: int  # for the global generators of a student's process
    folder: Path  # the assignment's
    inputs: Inputs  # what the teacher's env has used so far

    def fingerprint(self) -> Fingerprint:
        return self.inputs.fingerprint(self.folder)

    def mark(self, work: Work, launcher: Launcher) -> Mark:
        """If several files define the entry, each is marked, and their scores must agree."""
        try:
            if isinstance(work.files, str):
                raise InputError(work.files)
            programs = programs_in(work.files, self.assignment.entry, self.assignment.file)
        except InputError as error:
            return self._mark(work, [_for_review(str(error))], set())
        marks = [self._mark(work, *self._run(program, launcher)) for program in programs]
        if len({mark.score for mark in marks}) == 1:
            return marks[0]
        scores = ", ".join(
            f"{program.main} earns {'no mark' if score is None else figure(score)}"
            for program, score in zip(programs, (mark.score for mark in marks), strict=True)
        )
        words = (
            f"several files define {self.assignment.entry}: {scores}. Name the one that counts "
            "with `file` in the assignment, or give a score in corrections.csv"
        )
        return self._mark(work, [_for_review(words)], set())

    def _mark(self, work: Work, verdicts: list[Verdict], flags: set[str]) -> Mark:
        readable = sorted(flag.encode(errors="replace").decode() for flag in flags)
        return Mark(
            submission=work.name,
            id=work.id,
            digest=work.digest,
            exam=work.version,
            code=self.fingerprint(),
            flags=[LATE, *readable] if work.late else readable,
            verdicts=verdicts,
        )

    def _run(self, program: Program, launcher: Launcher) -> tuple[list[Verdict], set[str]]:
        """A program's verdicts and flags. Each question has a new process."""
        flags, verdicts = flags_in_source(program), []
        for question in self.questions:
            with recording(self.inputs):
                verdict, students = self._pose(question, program, launcher)
                if verdict.status == "review":  # the machine's fault may have passed
                    verdict, students = self._pose(question, program, launcher)
            verdicts.append(verdict)
            flags.update(*(student.flags for student in students))
            if verdict.status == "review" or (len(verdicts) == 1 and not _is_loaded(students)):
                break  # the other questions could not change the outcome
        return verdicts, flags

    def _pose(
        self, question: Question, program: Program, launcher: Launcher
    ) -> tuple[Verdict, list[Student]]:
        """The verdict, and the processes that it took."""
        given, students = self.assignment, []
        settings = given.entry, given.memory_limit, self.students_seed
        job = StudentJob(program, *settings, question.preparation(), secret=question.is_hidden)

        @contextmanager
        def launch() -> Iterator[Student]:
            with launcher.running(job) as student:
                students.append(student)
                student.load(given.time_limit)
                yield student

        try:
            verdict = question.pose(launch)
        except Failure as failure:
            in_import = not _is_loaded(students)
            ran_top_level = failure.status == "timeout" or "in <module>" in failure.traceback
            verdict = Verdict(
                title="Importing it" if in_import else question.title,
                status=failure.status,
                summary=failure.words,
                remarks=[_ABOUT_IMPORTING] if ran_top_level and in_import else [],
                traceback=failure.traceback,
            )
        is_hidden = question.is_hidden and _is_loaded(students)
        seen = {
            "hidden": is_hidden,
            "output": "" if is_hidden else "".join(student.output for student in students),
            "seconds": round(sum(student.seconds for student in students), 2),
        }
        return verdict.model_copy(update=seen), students


def _is_loaded(students: list[Student]) -> bool:
    return any(student.is_loaded for student in students)


def _for_review(reason: str) -> Verdict:
    return Verdict(title="The submission", status="review", summary=reason)
