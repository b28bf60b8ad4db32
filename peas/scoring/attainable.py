"""The bracket around the best expected score for an agent with the env's sensors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gridcore.jit import Array
from peas.scoring.intervals import interval
from peas.worlds import Attainable

SAME = 1e-8  # proven ends that are this close differ only by what their proofs allow for rounding


@dataclass(frozen=True)
class End:
    """One end of the bracket. `paired` is what each episode's score is subtracted from."""

    mean: float
    ci95: float
    paired: float | Array

    @classmethod
    def of(cls, values: float | Array, best_of: int = 1) -> "End":
        if not isinstance(values, np.ndarray):
            return cls(float(values), 0.0, values)
        found = interval(values, best_of)
        mean = float(values[0]) if (values == values[0]).all() else found["mean"]  # no rounding
        return cls(mean, found["ci95"], values)


@dataclass(frozen=True)
class Bracket:
    low: End
    high: End
    low_agent: str

    def facts(self) -> dict[str, float | str]:
        """A row's `attainable`."""
        return {
            "low": self.low.mean,
            "high": self.high.mean,
            "low_ci95": self.low.ci95,
            "high_ci95": self.high.ci95,
            "low_agent": self.low_agent,
        }

    def regret(self, scores: Array) -> dict[str, float]:
        """A row's `attainable_regret`: how far an agent's scores fall short of each end."""
        low, high = (interval(end.paired - scores) for end in (self.low, self.high))
        return {
            "low": low["mean"],
            "high": high["mean"],
            "low_ci95": low["ci95"],
            "high_ci95": high["ci95"],
        }


def bracket(proven: Attainable, played: Mapping[str, Array]) -> Bracket:
    """Complete what a task has proven with `played`, the scores of built-in agents.

    The upper end is the proven bound, however lucky or unlucky the episodes were.
    """
    high = End.of(proven.high)
    # The best of several means is too high on average, so its interval is made wider.
    sampled = {name: End.of(scores, best_of=len(played)) for name, scores in played.items()}
    if proven.low is not None:
        name, low = proven.low_agent, End.of(proven.low)
        sampled = {
            other: end
            for other, end in sampled.items()
            if other != name and low.mean < end.mean - end.ci95 and end.mean < high.mean
        }
        if not sampled:
            is_exact = low.mean == high.mean and high.ci95 == 0
            if isinstance(proven.low, float) and (is_exact or isinstance(proven.high, float)):
                # Neither end is sampled. Pairing with the agent that earns `low` removes the luck.
                earned, gap = played.get(name, low.mean), high.mean - low.mean
                low, high = End(low.mean, 0.0, earned), End(high.mean, 0.0, earned + gap)
    if sampled:
        name = max(sampled, key=lambda name: sampled[name].mean)
        low = sampled[name]
    if low.mean > high.mean:  # by sampling error, since no agent can expect that much
        low = End(high.mean, max(low.ci95, high.ci95), high.paired)
    return Bracket(low, high, name)
