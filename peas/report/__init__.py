"""The report: the textbook's questions, each answered by a module that computes its section."""

from peas.report.page import answer_all, render
from peas.report.section import Brief

__all__ = ["Brief", "answer_all", "render"]
