"""A submission's mark, with all that its page of feedback shows. It is stored as JSON."""

from typing import Literal

from pydantic import Field

from peas.common.fingerprint import Fingerprint
from peas.common.schema import Schema

FORMAT = 2
Status = Literal["ok", "error", "timeout"]


class Verdict(Schema):
    """How a program did on one map, or in the episodes of an env."""

    title: str
    status: Status = "ok"
    score: float = 0.0
    summary: str
    remarks: list[str] = Field(default_factory=list)
    table: list[list[str]] = Field(default_factory=list)  # the first row holds the headings
    picture: str = ""  # a PNG in base 64
    caption: str = ""
    traceback: str = ""
    output: str = ""
    seconds: float = 0.0


class Mark(Schema):
    format: int = FORMAT
    submission: str
    digest: str  # of the submission's files, the assignment, its maps and the seed
    code: Fingerprint = Field(default_factory=dict)  # of the teacher's env; format 1 has none
    flags: list[str] = Field(default_factory=list)
    verdicts: list[Verdict] = Field(min_length=1)

    @property
    def score(self) -> float:
        """The mean over the maps."""
        return rounded(sum(verdict.score for verdict in self.verdicts) / len(self.verdicts))

    @property
    def status(self) -> Status:
        return self._first_fault.status

    @property
    def note(self) -> str:
        """One line on the first failure, or else on the worst answer."""
        verdict = self._first_fault
        return "" if verdict.score == 1 else f"{verdict.title}: {verdict.summary}"

    @property
    def _first_fault(self) -> Verdict:
        return min(self.verdicts, key=lambda verdict: (verdict.status == "ok", verdict.score))


def rounded(score: float) -> float:
    """To four places. Only a faultless answer is rounded to 1."""
    return 1.0 if score == 1 else min(round(score, 4), 0.9999)


def score_of(loss: float, random_loss: float) -> float:
    """1 for no loss against the best, and 0 for the loss of acting at random, or more."""
    if loss <= 0:
        return 1.0
    return float(1 - loss / random_loss) if loss < random_loss else 0.0
