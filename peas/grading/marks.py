"""A submission's mark, with all that its page of feedback shows. It is stored as JSON."""

from typing import Literal

from pydantic import Field

from peas.common.fingerprint import Fingerprint
from peas.common.schema import Schema

FORMAT = 3
Status = Literal["ok", "error", "timeout", "review"]  # a teacher must look at work left for review


class Verdict(Schema):
    """How a program did on one map, or in the episodes of an env."""

    title: str
    status: Status = "ok"
    score: float = 0.0
    summary: str
    hidden: bool = False  # whether the map is one that feedback never shows
    matches: list[str] = Field(default_factory=list)  # the known mistakes that give this answer
    remarks: list[str] = Field(default_factory=list)
    table: list[list[str]] = Field(default_factory=list)  # the first row holds the headings
    picture: str = ""  # a PNG in base 64
    caption: str = ""
    traceback: str = ""
    output: str = ""
    seconds: float = 0.0


class Mark(Schema):
    format: int = FORMAT
    submission: str  # the student's name, or that of the file or folder
    id: str = ""  # the student's number in Moodle or Canvas
    digest: str  # of the submission's files, the assignment, its maps and the seed
    exam: str = ""  # the digest of the assignment, its maps and the seed; from format 3
    code: Fingerprint = Field(default_factory=dict)  # of the teacher's env; from format 2
    flags: list[str] = Field(default_factory=list)
    verdicts: list[Verdict] = Field(min_length=1)

    @property
    def score(self) -> float | None:
        """The mean over the maps. Work that is left for review has no score."""
        if self.status == "review":
            return None
        return rounded(sum(verdict.score for verdict in self.verdicts) / len(self.verdicts))

    @property
    def status(self) -> Status:
        return self._first_fault.status

    @property
    def diagnosis(self) -> list[str]:
        """The known mistakes that would give all of these answers, if any answer is wrong."""
        answered = [verdict for verdict in self.verdicts if verdict.status == "ok"]
        if all(verdict.score == 1 for verdict in answered):
            return []
        return [one for one in answered[0].matches if all(one in v.matches for v in answered)]

    @property
    def note(self) -> str:
        """One line on the first failure, or else on the worst answer."""
        verdict = self._first_fault
        words = f"{verdict.title}: {verdict.summary}"
        return "" if verdict.score == 1 else " ".join([*self.diagnosis[:1], words])

    @property
    def _first_fault(self) -> Verdict:
        def rank(verdict: Verdict) -> tuple[bool, bool, float]:
            return verdict.status != "review", verdict.status == "ok", verdict.score

        return min(self.verdicts, key=rank)


def rounded(score: float, places: int = 4) -> float:
    """Only a faultless answer is rounded to 1."""
    return 1.0 if score == 1 else min(round(score, places), 1 - 10**-places)


def score_of(loss: float, loss_at_zero: float) -> float:
    """1 for no loss against the best, and 0 for a loss of `loss_at_zero` or more."""
    if loss <= 0:
        return 1.0
    return float(1 - loss / loss_at_zero) if loss < loss_at_zero else 0.0
