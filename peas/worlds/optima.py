"""What a task can prove about the best expected score."""

from dataclasses import dataclass

from gridcore.jit import Array

EXACT, BOUND = "exact", "upper bound"


@dataclass(frozen=True)
class Optimum:
    """The best expected score in one episode, for an agent that sees everything.

    Attributes:
        reached: a score that some agent is known to expect, or minus infinity.
        bound: a score that no agent can expect to exceed.
        kind: `"exact"` if the two are the same, and otherwise `"upper bound"`.
    """

    reached: float
    bound: float
    kind: str = EXACT


class TourBound(Optimum):
    """A bound in a room without randomness, where `reached` is the score of a real tour."""


@dataclass(frozen=True)
class Attainable:
    """Bounds on the best expected score, for an agent with the env's sensors.

    A float has no sampling error. An array has an entry for each episode, and it is the expectation
    of an entry that bounds the best score.

    Attributes:
        high: a proven upper bound.
        low: the expected score of `low_agent`. If it is None, or a built-in agent clearly does
            better in the comparison, the best such score takes its place.
        low_agent: the name of the built-in agent that earns `low`.
        with_rewards: whether `high` also holds for an agent that is told its rewards, which can
            reveal what the sensors do not. If not, that agent's row has no `attainable`.
    """

    high: float | Array
    low: float | Array | None = None
    low_agent: str = ""
    with_rewards: bool = False
