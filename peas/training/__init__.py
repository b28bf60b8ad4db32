"""Training runs: their settings, the loop that fills their folders, and the agents they make."""

from peas.training.loop import new_learner, train
from peas.training.run import Run, load_agent
from peas.training.settings import Settings, tuned_settings

__all__ = ["Run", "Settings", "load_agent", "new_learner", "train", "tuned_settings"]
