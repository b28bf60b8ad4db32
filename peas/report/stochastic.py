"""The two-cell world under Murphy's law, and with small children."""

from collections.abc import Mapping

from peas.common.files import Row
from peas.common.progress import Track
from peas.report.section import Brief, Section, Table, plus_minus, sign
from peas.scoring.comparison import compare
from peas.worlds import BOUND, World
from peas.worlds.vacuum import TWO_CELLS

STEPS, MAX_EPISODES = 50, 100
AGENTS = ("belief", "reflex", "model-based", "noop")
# The episode goes on when both cells are clean, so the agent must judge for itself when to stop.
_LIFETIME = {"performance": {"clean_square": 1, "move": -1, "lifetime": True}, "max_steps": STEPS}
_MEASURE = f"Each of {STEPS} steps pays 1 for each clean cell, and a move costs 1."


def murphys_law(brief: Brief, track: Track) -> Section:
    faults = {"actuators": {"suck_drops": 0.25}, "sensors": ["location", "dirty:0.1"]}
    rows = _rows(faults, brief, track)
    verdict = (
        "Under Murphy's law, an agent should weigh several readings before it acts on them."
        if _belief_wins(rows)
        else "Weighing several readings gains nothing clear here."
    )
    setting = (
        "One time in four, Suck leaves the cell dirty, even if it was clean. One time in ten, the "
        "dirt sensor is wrong. So an agent that sucks at every dirty reading soils clean cells. "
    )
    question = "How should an agent act under Murphy's law?"
    return _section(question, verdict, setting, rows)


def small_children(brief: Brief, track: Track) -> Section:
    rows = _rows({"dirt_return": 0.1}, brief, track)
    verdict = (
        "Among small children, an agent should never stop for good, but go back to a cell once "
        "that is probably dirty again."
        if _belief_wins(rows)
        else "Keeping track of the probability of dirt gains nothing clear here."
    )
    setting = (
        "At each step, each clean cell gets dirty with the probability 0.1. The reflex agent pays "
        "for moving back and forth, and the model-based agent stops moving once it has seen both "
        "cells clean. "
    )
    return _section("How should an agent act among small children?", verdict, setting, rows)


def _rows(arguments: Mapping[str, object], brief: Brief, track: Track) -> dict[str, Row]:
    task = World.of(TWO_CELLS, {**_LIFETIME, **arguments}).task()
    rows = compare(task, AGENTS, min(brief.episodes, MAX_EPISODES), brief.seed, track)
    return {row["agent"]: row for row in rows}


def _belief_wins(rows: dict[str, Row]) -> bool:
    return all(sign(gain) > 0 for gain in rows["belief"]["versus"].values())


def _section(question: str, verdict: str, setting: str, rows: dict[str, Row]) -> Section:
    belief = rows["belief"]
    verdict += (
        f" The belief agent, which does so, scores {belief['mean']:.1f}; the reflex agent scores "
        f"{rows['reflex']['mean']:.1f}, and the model-based agent "
        f"{rows['model-based']['mean']:.1f}."
    )
    at_most = "at most " * (belief["optimum_kind"] == BOUND)
    table = Table(
        f"Scores in {belief['episodes']} episodes. An agent that saw everything would expect "
        f"{at_most}{belief['optimum']:.1f}.",
        ["agent", "score", "behind the belief agent"],
        [
            [name, plus_minus(row), "" if row is belief else plus_minus(belief["versus"][name])]
            for name, row in rows.items()
        ],
    )
    return Section(question, verdict, [setting + _MEASURE, table], {"agents": list(rows.values())})
