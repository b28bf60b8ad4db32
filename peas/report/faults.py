"""The last questions: how to act when a sensor or Suck is faulty, or dirt comes back."""

from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from agents import MemorylessAgent, ReflexAgent
from agents.base import Observation
from agents.planning import backward_induction
from agents.rational import expected_score
from gridcore.jit import Array
from gym_vacuum import Sensor
from gym_vacuum.sensor_base import Worlds
from peas.common.files import Row
from peas.report.section import TIE, Brief, Section, Table, plus_minus, room, sign
from peas.scoring.comparison import compare, run_episodes
from peas.scoring.intervals import interval
from peas.scoring.roster import make_agent
from peas.worlds import BOUND, World
from peas.worlds.vacuum import TWO_CELLS, TwoCellTask

MAX_ROOMS = 40  # in which to try a failed bump sensor
STEPS, MAX_EPISODES = 50, 100
AGENTS = ("belief", "reflex", "model-based", "noop")
# The episode goes on when both cells are clean, so the agent must judge for itself when to stop.
_LIFETIME = {"performance": {"clean_square": 1, "move": -1, "lifetime": True}, "max_steps": STEPS}
_MEASURE = f"Each of {STEPS} steps pays 1 for each clean cell, and a move costs 1."
DROPS = 0.25  # how often Suck leaves the cell dirty
MEASURES = {
    "dropping is free": {"cleaned": 10, "move": -1},
    "dropping costs 10": {"cleaned": 10, "move": -1, "dropped": -10},
}


class StuckBumpSensor(Sensor):
    """It always says that nothing was hit."""

    name = "bump"

    def space(self, shape: tuple[int, ...]) -> spaces.Discrete:
        return spaces.Discrete(2)

    def read_all(self, rooms: Worlds) -> Array:
        return np.zeros(len(rooms.records), np.int64)


def failed_bump(brief: Brief) -> Section:
    working, stuck = room(), room(sensors=["dirty", StuckBumpSensor()])
    # The belief agent is told that the sensor has failed, and so does without it.
    failed = {"belief": room(sensors=["dirty"]), "model-based": stuck}
    failed |= {"randomized-reflex": stuck, "noop": stuck}
    starts = working.starts(min(brief.episodes, MAX_ROOMS), brief.seed)
    scores = {
        name: {
            case: run_episodes(task, make_agent(name, task), brief.track(starts, name))[0]
            for case, task in (("working", working), ("failed", failed[name]))
        }
        for name in failed
    }
    means = {name: {case: interval(s) for case, s in own.items()} for name, own in scores.items()}
    belief, model_based = means["belief"], means["model-based"]
    verdict = (
        "An agent whose bump sensor fails should reason about where the walls probably are, and "
        "keep cleaning."
        if sign(belief["failed"]) > 0
        else "Without a bump sensor, none of these agents clearly beats doing nothing."
    ) + (
        f" Without the sensor the belief agent scores {belief['failed']['mean']:.0f} in place of "
        f"{belief['working']['mean']:.0f}. The model-based agent, which trusts the sensor, goes "
        f"from {model_based['working']['mean']:.0f} to {model_based['failed']['mean']:.0f}."
    )
    table = Table(
        f"Mean scores in the same {len(starts)} rooms of 10 × 10 cells.",
        ["agent", "sensor works", "sensor has failed"],
        [[name, *(plus_minus(score, 0) for score in own.values())] for name, own in means.items()],
    )
    setting = (
        "The failed sensor always says that nothing was hit. An agent that believes it takes each "
        "wall for more floor, and pushes against it until time runs out."
    )
    question = "What should an agent do when its bump sensor fails?"
    return Section(question, verdict, [setting, table], {"scores": means})


def murphys_law(brief: Brief) -> Section:
    faults = {"actuators": {"suck_drops": DROPS}, "sensors": ["location", "dirty:0.1"]}
    rows = _rows(faults, brief)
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


def small_children(brief: Brief) -> Section:
    rows = _rows({"dirt_return": 0.1}, brief)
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


def _rows(arguments: Mapping[str, object], brief: Brief) -> dict[str, Row]:
    task = World.of(TWO_CELLS, {**_LIFETIME, **arguments}).task()
    rows = compare(task, AGENTS, min(brief.episodes, MAX_EPISODES), brief.seed, brief.track)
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
    at_most = "at most " if belief["optimum_kind"] == BOUND else ""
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


class Dumper(MemorylessAgent):
    """Sucks for ever in one cell, so that it can clean up the dirt that it drops."""

    def rule(self, observation: Observation) -> str:
        return "Suck"


def dumping(brief: Brief) -> Section:
    """What comes of a measure that pays for cleaning, and charges nothing for dropping."""
    scores = {name: _dumping_scores(weights) for name, weights in MEASURES.items()}
    free, charged = scores.values()
    verdict = (
        "A measure that pays for cleaning and charges nothing for dropping makes dumping rational."
        if free["dumper"] > free["reflex"] + TIE
        else "Dumping dirt does not pay in this world."
    ) + (
        " An agent that drops dirt and cleans it up again "
        f"expects {free['dumper']:,.0f}, and one that cleans both cells expects "
        f"{free['reflex']:.2f}. Once dropping costs what cleaning pays, the dumper expects "
        f"{charged['dumper']:.2f}."
    )
    setting = (
        f"In the two-cell world, Suck leaves the cell dirty with the probability {DROPS}, even if "
        "it was clean. The dumper never moves and always sucks. The reflex agent sucks only where "
        "it is dirty, and so ends the episode with both cells clean."
    )
    table = Table(
        "Exact expected scores, within 1,000 steps.",
        ["measure", *free],
        [[name, *(f"{score:,.2f}" for score in own.values())] for name, own in scores.items()],
    )
    question = "Can a badly chosen measure make it rational to dump dirt?"
    return Section(question, verdict, [setting, table], {"scores": scores})


def _dumping_scores(weights: dict[str, int]) -> dict[str, float]:
    arguments = {"performance": weights, "actuators": {"suck_drops": DROPS}}
    task = TwoCellTask(World.of(TWO_CELLS, arguments).make())
    world = task.core.prior_model()
    return {
        "reflex": expected_score(world, ReflexAgent.for_env(task.env)),
        "dumper": expected_score(world, Dumper.for_env(task.env)),
        "clairvoyant": float(world.prior @ backward_induction(world.mdp, task.step_limit).values),
    }
