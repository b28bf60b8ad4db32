"""What the best agent of each kind can score, and what a given agent scores, exactly.

The vacuum world's theory is here, so this is the one part of `agents` that imports a world.
"""

from agents.rational.beliefs import BayesOptimalAgent
from agents.rational.expectation import expected_score, scores_by_state
from agents.rational.reflex_tables import (
    TableReflexAgent,
    best_randomized_table,
    best_table,
    screened_table,
)
from agents.rational.tours.solver import Tour, best_tour

__all__ = [
    "BayesOptimalAgent",
    "TableReflexAgent",
    "Tour",
    "best_randomized_table",
    "best_table",
    "best_tour",
    "expected_score",
    "scores_by_state",
    "screened_table",
]
