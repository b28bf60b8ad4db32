"""Training runs: their settings, their folders, and the loop that fills them."""

from peas.training.defaults import tuned_settings
from peas.training.loop import judge, train
from peas.training.runs import Run, load_agent

__all__ = ["Run", "judge", "load_agent", "train", "tuned_settings"]
