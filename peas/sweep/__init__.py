"""Sweeps: a study's jobs, run anywhere, with each result stored as it arrives."""

from peas.sweep.running import run_sweep
from peas.sweep.study import Study, read_study

__all__ = ["Study", "read_study", "run_sweep"]
