"""Question 2: the best reflex table against the Bayes-optimal agent, in small unknown rooms."""

import functools
from typing import TypedDict

import numpy as np

from agents import ModelBasedAgent
from agents.planning import backward_induction
from agents.rational import BayesOptimalAgent, TableReflexAgent, expected_score
from agents.rational.reflex_tables import deterministic_tables
from gridcore.jit import Array
from peas.common.progress import Track
from peas.report.section import TIE, Brief, Part, Section, Table, in_words, room

SIZES = ((1, 2), (2, 2), (2, 3))
PERCEPTS = {"clean": (0, 0), "clean, bump": (0, 1), "dirty": (1, 0), "dirty, bump": (1, 1)}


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


def answer(brief: Brief) -> Section:
    rows = [_measure(size, brief.track) for size in SIZES]
    gaps = {row["room"]: row["bayes_optimal"] - row["best_reflex"] for row in rows}
    falls_short, last = [room for room, gap in gaps.items() if gap > TIE], rows[-1]
    verdict = (
        f"No simple reflex agent is rational in unknown rooms of {in_words(falls_short)} cells."
        if falls_short
        else "In each of these rooms, the best simple reflex agent is rational."
    ) + (
        f" In {last['room']} cells, the best of all {last['tables']:,} such agents expects "
        f"{last['best_reflex']:.2f}, where {last['bayes_optimal']:.2f} is possible."
    )
    parts: list[Part] = [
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
    ]
    question = "Can a simple reflex agent be perfectly rational when the geography is unknown?"
    return Section(question, verdict, parts, {"rooms": rows})


def _cells(row: RoomScores) -> list[str]:
    scores = row["best_reflex"], row["model_based"], row["bayes_optimal"], row["clairvoyant"]
    return [row["room"], f"{row['starts']:,}", *(f"{score:.2f}" for score in scores)]


def _measure(size: tuple[int, int], track: Track) -> RoomScores:
    task, name = room(size=size), "{} × {}".format(*size)
    env, world = task.env, task.core.prior_model()
    tables = deterministic_tables(len(task.action_names))
    scores = [
        expected_score(world, TableReflexAgent.for_env(env, table=t)) for t in track(tables, name)
    ]
    best = int(np.argmax(np.round(scores, 9)))
    model_based, bayes_optimal = scores_with_memory(size)
    return {
        "room": name,
        "starts": int(np.count_nonzero(world.prior)),
        "tables": len(tables),
        "table": describe_table(tables[best], world.action_names),
        "best_reflex": scores[best],
        "model_based": model_based,
        "bayes_optimal": bayes_optimal,
        "clairvoyant": float(world.prior @ backward_induction(world.mdp, task.step_limit).values),
    }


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
