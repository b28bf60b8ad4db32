"""The rows of a comparison, and the one table and one sentence that sum them up."""

import html
import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from gridcore.wording import counted
from peas.common.files import Row
from peas.scoring.attainable import SAME, End
from peas.scoring.intervals import plus_minus
from peas.worlds import Attainable

OWN_STARTS = "The env's seed does not fix its start, so each regret is for that agent's own starts."
TOLD_REWARDS = "The agent {} is also told its rewards, so it may do better."


class BestScore(NamedTuple):
    """What is proven of the best expected score with the env's sensors, whoever has played."""

    high: float
    is_exact: bool
    is_for_these_episodes: bool  # and not for all that a reset can draw
    with_rewards: bool

    @classmethod
    def of(cls, proven: Attainable) -> Self:
        is_exact = proven.low is not None and np.allclose(proven.low, proven.high, 0, SAME)
        by_episode = isinstance(proven.high, np.ndarray)
        return cls(End.of(proven.high).mean, is_exact, by_episode, proven.with_rewards)

    def shown(self, digits: int) -> float:
        return self.high if self.is_exact else rounded(self.high, digits, np.ceil)

    def in_words(self, digits: int) -> str:
        where = " in these episodes" if self.is_for_these_episodes else ""
        figure = f"{'' if self.is_exact else 'at most '}{self.shown(digits):z.{digits}f}"
        return f"The best score that an agent with these sensors can expect{where} is {figure}."


class Comparison(list[Row]):
    """A list with a dict for each agent. A notebook shows it as a table."""

    def __init__(
        self,
        rows: Iterable[Row] = (),
        success_title: str = "success",
        best: Mapping[str, BestScore] | None = None,
        told_rewards: Iterable[str] = (),
    ) -> None:
        super().__init__(rows)
        self._success_title, self._best = success_title, dict(best or {})
        self._unbounded = [  # rewards can tell these agents what the sensors do not
            name
            for name in told_rewards
            if name in self._best and not self._best[name].with_rewards
        ]

    @property
    def scored(self) -> list[Row]:
        """The rows of the agents that did not fail."""
        return [row for row in self if "error" not in row]

    def heading(self) -> str:
        """What the scores are."""
        return f"mean scores in {counted(self.scored[0]['episodes'], 'episode')}, ± 95% intervals"

    def table(self) -> list[list[str]]:
        """The titles of the columns, and then a line for each agent that was scored."""
        digits, regrets = self._digits(), self._regrets()
        columns: dict[str, Callable[[Row], str]] = {
            "agent": lambda row: row["agent"],
            "score": lambda row: plus_minus(row["mean"], row["ci95"], digits),
        }
        if regrets:
            is_exact = all(best.is_exact for best in self._best.values())
            columns["regret" if is_exact else "regret at most"] = lambda row: (
                f"{regrets[row['agent']]:z.{digits}f}" if row["agent"] in regrets else ""
            )
        if any("success" in row for row in self):
            columns[self._success_title] = lambda row: f"{row.get('success', 0):.1%}"
        return [list(columns), *([cell(row) for cell in columns.values()] for row in self.scored)]

    def sentences(self) -> list[str]:
        """The best possible score, and then whatever the table needs explained."""
        if not self._best:
            return [f"No optimum is given: {self.scored[0]['optimum_note']}."]
        best, *others = set(self._best.values())
        digits = self._digits()
        said = [OWN_STARTS if others else best.in_words(digits)]
        if any(round(regret, digits) < 0 for regret in self._regrets().values()):
            said.append("A regret below 0 means that the agent was lucky.")
        return said + [TOLD_REWARDS.format(name) for name in self._unbounded]

    def _digits(self) -> int:
        highs = [best.high for best in self._best.values()]
        return digits_for(highs or [max(row["mean"] for row in self.scored)])

    def _regrets(self) -> dict[str, float]:
        return {
            name: self._best[name].shown(self._digits()) - row["mean"]
            for row in self.scored
            if (name := row["agent"]) in self._best and name not in self._unbounded
        }

    def _repr_html_(self) -> str:
        def tags(name: str, texts: Iterable[str]) -> str:
            style = ' style="padding:.2em .5em;white-space:nowrap"' if name == "td" else ""
            return "".join(f"<{name}{style}>{html.escape(text)}</{name}>" for text in texts)

        failures = [f"The agent {r['agent']} failed: {r['error']}" for r in self if "error" in r]
        if not self.scored:
            return tags("p", failures)
        titles, *lines = self.table()
        body = "".join(f"<tr>{tags('td', line)}</tr>" for line in lines)
        # The two classes keep a notebook from reading a user's dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{tags("caption", [self.heading()])}'
            f"<thead><tr>{tags('th', titles)}</tr></thead><tbody>{body}</tbody></table>"
            f"{tags('p', self.sentences() + failures)}</div>"
        )


def digits_for(values: Iterable[float]) -> int:
    """Decimals that suit a column of scores."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return 4 if largest < 5 else 2 if largest < 100 else 1


def rounded(number: float, digits: int, direction: Callable[[float], float]) -> float:
    """Round a bound in the direction that keeps it true, though not for the last few bits."""
    return direction(round(number * 10**digits, 9)) / 10**digits
