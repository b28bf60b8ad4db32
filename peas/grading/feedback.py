"""What people see of marks: a page of feedback, a row of the table, and a notebook's display."""

import functools
import html
from collections.abc import Iterable
from importlib import resources

import jinja2

from peas.common.files import Row
from peas.grading.corrections import Correction
from peas.grading.marks import Mark, Verdict, rounded

COLUMNS = ("id", "submission", "status", "score", "flags", "note", "seconds", "feedback")


class Grades(list[Row]):
    """A list with a dict for each student. A notebook shows it as a table, or as one's feedback."""

    def __init__(self, rows: Iterable[Row] = (), page: str = "") -> None:
        super().__init__(rows)
        self._page = page

    def _repr_html_(self) -> str:
        if self._page:
            return (
                f'<iframe title="Feedback" sandbox srcdoc="{html.escape(self._page)}" '
                'style="width:100%;height:36rem;border:0"></iframe>'
            )
        columns = COLUMNS[:5]
        lines = [("th", columns), *(("td", [row[name] for name in columns]) for row in self)]
        body = "".join(f"<tr>{_cells(tag, cells)}</tr>" for tag, cells in lines)
        # The two classes keep a notebook from reading a student's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{body}</table></div>'


def _cells(tag: str, cells: Iterable[object]) -> str:
    texts = ("" if cell is None else html.escape(str(cell)) for cell in cells)
    return "".join(f"<{tag}>{text}</{tag}>" for text in texts)


def row_of(mark: Mark, correction: Correction | None, more_flags: list[str], page: str) -> Row:
    status: str = mark.status
    score, note, flags = mark.score, mark.note, [*mark.flags, *more_flags]
    if correction:
        flags.append("it was left for review" if score is None else f"our score is {score:g}")
        status, (score, note) = "corrected", correction
    seconds = round(sum(verdict.seconds for verdict in mark.verdicts), 2)
    facts = mark.id, mark.submission, status, score, "; ".join(flags), note, seconds, page
    return dict(zip(COLUMNS, facts, strict=True))


def page_of(mark: Mark, correction: Correction | None, scale: int) -> str:
    return _template().render(
        mark=mark, correction=correction, scale=scale, rounded=rounded, outcome=outcome
    )


def outcome(verdict: Verdict) -> str:
    """How a program did on one map, in a word or two."""
    if verdict.status == "review":
        return "not marked"
    return {1.0: "passed", 0.0: "failed"}.get(verdict.score, f"score {rounded(verdict.score, 2):g}")


@functools.cache
def _template() -> jinja2.Template:
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
