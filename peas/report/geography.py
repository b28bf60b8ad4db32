"""Question 2: the best reflex table against the Bayes-optimal agent, in small unknown rooms."""

import functools
import itertools
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from agents import ModelBasedAgent
from agents.planning import backward_induction
from agents.rational import BayesOptimalAgent, expected_score
from gridcore.jit import Array
from gridcore.models.pomdp import TabularPOMDP
from peas.recording.pictures import png
from peas.report.section import TIE, Brief, Part, Picture, Section, Table, in_words, room
from peas.worlds import World
from peas.worlds.vacuum import ROOM

SIZES = ((1, 2), (2, 2), (2, 3))
PERCEPTS = {"clean": (0, 0), "clean, bump": (0, 1), "dirty": (1, 0), "dirty, bump": (1, 1)}
CORRIDOR = "open 1 × 3"
LOCATED: dict[str, dict[str, object]] = {
    name: {"size": size, "layout": layout, "sensors": ["location", "dirty"]}
    for name, size, layout in (
        ("open 2 × 2", (2, 2), "open"),
        ("2 × 2, unknown obstacles", (2, 2), "random"),
        (CORRIDOR, (1, 3), "open"),
    )
}


class RoomScores(TypedDict):
    """The exact expected scores in rooms of one size."""

    room: str
    starts: int
    tables: int  # how many simple reflex agents there are
    table: dict[str, str]  # the best one's action for each percept
    best_reflex: float
    model_based: float
    bayes_optimal: float
    clairvoyant: float


class LocatedScores(TypedDict):
    """The same for agents that sense their location and dirt, as in exercise 2.14."""

    room: str
    table: dict[str, str]
    best_reflex: float
    bayes_optimal: float


def answer(brief: Brief) -> Section:
    rows = [_measure(size) for size in brief.track(SIZES, "small rooms")]
    located = [_measure_with_location(name) for name in LOCATED]
    rational = [r["room"] for r in located if r["best_reflex"] >= r["bayes_optimal"] - TIE]
    gaps = {row["room"]: row["bayes_optimal"] - row["best_reflex"] for row in rows}
    falls_short, last = [room for room, gap in gaps.items() if gap > TIE], rows[-1]
    verdict = (
        f"No simple reflex agent is rational in unknown rooms of {in_words(falls_short)} cells."
        if falls_short
        else "In each of these rooms, the best simple reflex agent is rational."
    ) + (
        f" In {last['room']} cells, the best of all {last['tables']:,} such agents expects "
        f"{last['best_reflex']:.2f}, where {last['bayes_optimal']:.2f} is possible. With a "
        "location sensor in place of the bump sensor, one is rational in "
        f"{len(rational)} of the {len(located)} rooms tried: {in_words(rational)}."
    )
    parts: list[Part] = [
        "A simple reflex agent fails where one percept needs different actions, depending on what "
        "came before. In the picture, both robots sense a clean cell, no bump and the same "
        "location. A table gives both the same action, so one of them never reaches its dirt. "
        "An agent that remembers where it came from gets both right.",
        _same_percept(),
        "The rooms are Vacuum2D-v0 at small sizes: every layout that its generator can draw, with "
        "every start and pattern of dirt, each with its true probability. A simple reflex agent "
        "answers each of four percepts with one of six actions. The Bayes-optimal agent knows "
        "those probabilities but senses only dirt and bumps; the clairvoyant one sees the room.",
        Table(
            "Exact expected scores.",
            ["room", "starts", "best reflex table", "model-based", "Bayes-optimal", "clairvoyant"],
            list(map(_cells, rows)),
        ),
        Table(
            "The best table for each size.",
            ["room", *PERCEPTS],
            [[row["room"], *row["table"].values()] for row in rows],
            names=5,
        ),
        "Exercise 2.14 keeps the location sensor, which only exercise 2.15 replaces with a bump "
        "sensor. In an open 2 × 2 room, a table can then lead the robot round in a circle. That "
        "enters each cell once, so no percept needs two actions. An obstacle breaks the circle: "
        "after running into it, the robot has the same percept, and so runs into it again.",
        Table(
            "Exact expected scores with the sensors location and dirty.",
            ["room", "best reflex table", "Bayes-optimal"],
            [[r["room"], f"{r['best_reflex']:.2f}", f"{r['bayes_optimal']:.2f}"] for r in located],
        ),
        Table(
            f"The best table for the {located[0]['room']} room. A location is (row, column).",
            ["percept", "action"],
            [list(rule) for rule in located[0]["table"].items()],
            names=2,
        ),
    ]
    question = "Can a simple reflex agent be perfectly rational when the geography is unknown?"
    return Section(question, verdict, parts, {"rooms": rows, "with_location": located})


def _cells(row: RoomScores) -> list[str]:
    scores = row["best_reflex"], row["model_based"], row["bayes_optimal"], row["clairvoyant"]
    return [row["room"], f"{row['starts']:,}", *(f"{score:.2f}" for score in scores)]


def _same_percept() -> Picture:
    task, frames = World.of(ROOM, LOCATED[CORRIDOR]).task(render_mode="rgb_array"), []
    for column, move in ((0, "Right"), (2, "Left")):
        task.env.reset(seed=0, options={"start": (0, column), "dirt": [(0, 0), (0, 2)]})
        rewards = [task.env.step(task.action_names.index(name))[1] for name in ("Suck", move)]
        frames.append(task.picture(len(rewards), sum(map(float, rewards))))
    return Picture(
        "One percept that needs two actions. Each robot has cleaned one end and stepped to the "
        "middle. The upper one must go right, and the lower one left.",
        png(np.vstack(frames)),
    )


def _measure(size: tuple[int, int]) -> RoomScores:
    task = room(size=size)
    world = task.core.prior_model()
    score, actions = _best_table(world, [world.action_names] * len(world.percepts))
    rule = {(p["dirty"], p["bump"]): a for p, a in zip(world.percepts, actions, strict=True)}
    model_based, bayes_optimal = scores_with_memory(size)
    return {
        "room": "{} × {}".format(*size),
        "starts": int(np.count_nonzero(world.prior)),
        "tables": len(world.action_names) ** len(PERCEPTS),
        "table": {name: rule[percept] for name, percept in PERCEPTS.items()},
        "best_reflex": score,
        "model_based": model_based,
        "bayes_optimal": bayes_optimal,
        "clairvoyant": float(world.prior @ backward_induction(world.mdp, task.step_limit).values),
    }


def _measure_with_location(name: str) -> LocatedScores:
    task = room(**LOCATED[name])
    world, (height, width) = task.core.prior_model(), task.core.batch.shape
    percepts, choices = [], []
    for percept in world.percepts:
        # An action that is left out never changes the percept, and pays no more than NoOp.
        (row, column), dirty = percept["location"], percept["dirty"]
        useful = {"Suck": dirty, "Up": row > 0, "Right": column < width - 1}
        useful |= {"Down": row < height - 1, "Left": column > 0, "NoOp": True}
        choices.append([action for action in useful if useful[action]])
        percepts.append(f"({row}, {column}), {'dirty' if dirty else 'clean'}")
    score, actions = _best_table(world, choices)
    return {
        "room": name,
        "table": dict(sorted(zip(percepts, actions, strict=True))),
        "best_reflex": score,
        "bayes_optimal": BayesOptimalAgent(world).value,
    }


def _best_table(world: TabularPOMDP, choices: Sequence[Sequence[str]]) -> tuple[float, list[str]]:
    """The best score of any table with one of the `choices` for each percept, and that table.

    All the tables play side by side, from every start. Nothing in `world` may be random.
    """
    mdp, names = world.mdp, world.action_names
    tables = np.array(list(itertools.product(*(map(names.index, some) for some in choices))))
    percepts = np.append(world.percept_chances.indices, 0)  # the end is a state that pays nothing
    rewards = np.pad(mdp.rewards, ((0, 1), (0, 0)))
    successors = np.append(mdp.successors, [mdp.end] * len(names)).reshape(rewards.shape)
    starts, scores = np.flatnonzero(world.prior), np.zeros(len(tables))
    states = np.tile(starts, (len(tables), 1))
    for _ in range(world.episode_steps()):
        actions = np.take_along_axis(tables, percepts[states], axis=1)
        scores += rewards[states, actions] @ world.prior[starts]
        states = successors[states, actions]
    best = np.argmax(np.round(scores, 9))
    return float(scores[best]), [names[action] for action in tables[best]]


@functools.cache  # two questions need the same room's
def scores_with_memory(size: tuple[int, int]) -> tuple[float, float]:
    """The exact scores of the model-based agent and of the Bayes-optimal one."""
    task = room(size=size)
    world = task.core.prior_model()
    return expected_score(world, ModelBasedAgent.for_env(task.env)), BayesOptimalAgent(world).value


def describe_table(table: Array, action_names: tuple[str, ...]) -> dict[str, str]:
    """By percept: an action, or the probabilities of those that are not rare."""

    def words(probabilities: Array) -> str:
        if probabilities.max() == 1:
            return action_names[probabilities.argmax()]
        pairs = zip(action_names, probabilities, strict=True)
        return ", ".join(f"{name} {p:.0%}" for name, p in pairs if p >= 0.005)

    return {name: words(table[percept]) for name, percept in PERCEPTS.items()}
