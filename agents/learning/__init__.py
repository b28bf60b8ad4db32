"""Learners, and the wrappers that they need.

`learner` has the interface and `registry` the built-in learners. `deep`, `sb3_learner`,
`egocentric`, `recurrent` and `vec_env` need the `rl` extra; the rest does not.
"""

from agents.learning.learner import Learner, TrainingTask
from agents.learning.memory import Memory, VectorMemory
from agents.learning.numbering import StateNumber, VectorStateNumber

__all__ = ["Learner", "Memory", "StateNumber", "TrainingTask", "VectorMemory", "VectorStateNumber"]
