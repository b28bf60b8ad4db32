"""Learners, and the wrappers that they need.

`agents.learning.vec_env` and `agents.learning.deep` need the `rl` extra; the rest does not.
"""

from agents.learning.memory import Memory, VectorMemory
from agents.learning.numbering import StateNumber, VectorStateNumber

__all__ = ["Memory", "StateNumber", "VectorMemory", "VectorStateNumber"]
