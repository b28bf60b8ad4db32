"""One mark in the form of Gradescope's `results.json`."""

from peas.common.files import Row
from peas.grading.marks import Mark


def results(mark: Mark, row: Row) -> Row:
    """A test for each map. `row` is the mark's in the table, where a correction may replace it."""
    if row["score"] is None:
        return {"output": f"This work is left for the teacher to review. {row['note']}"}
    share = 1 / len(mark.verdicts)
    tests = [
        {
            "name": verdict.title,
            "score": verdict.score * share,
            "max_score": share,
            "status": "passed" if verdict.score == 1 else "failed",
            "output": "\n".join([verdict.summary, *verdict.remarks, verdict.traceback]).strip(),
            "visibility": "visible",
        }
        for verdict in mark.verdicts
    ]
    said = mark.diagnosis
    if row["status"] == "corrected":
        said = ["The teacher has set this score.", row["note"], *said]
    return {"score": row["score"], "output": " ".join(filter(None, said)), "tests": tests}
