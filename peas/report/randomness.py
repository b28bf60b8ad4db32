"""Question 3: randomized against deterministic reflex agents, in rooms of full size."""

import functools
import json
from collections.abc import Callable
from typing import TypedDict

import numpy as np
from matplotlib.axes import Axes

from agents import NoOpAgent, RandomizedReflexAgent, ReflexAgent
from agents.base import action_names_of
from agents.rational import best_randomized_table, screened_table
from agents.rational.reflex_tables import table_of, table_scores
from gridcore.jit import Array
from gym_vacuum import MEASURES
from peas.common import charts
from peas.report.geography import describe_table
from peas.report.section import (
    Brief,
    Part,
    Picture,
    Section,
    Table,
    in_words,
    plus_minus,
    sign,
)
from peas.scoring.intervals import Interval, interval
from peas.worlds import World, starts
from peas.worlds.arguments import Json
from peas.worlds.vacuum import ROOM

FAMILIES = ("random", "rooms", "maze", "corridor")
CLASSICS = (NoOpAgent, ReflexAgent, RandomizedReflexAgent)
MAX_STEPS = 300  # the default for 10 × 10; it keeps the search in a user's large map short
_TITLES = {"noop": "do nothing", "reflex": "reflex", "randomized-reflex": "randomized reflex"}
_TITLES |= {"best-table": "best table", "best-randomized": "best randomized table"}


class Case(TypedDict):
    """The reflex agents in one layout, under one performance measure. Differences are paired."""

    layout: str
    measure: str
    scores: dict[str, Interval]  # by agent
    tuned_gain: Interval  # the best randomized table less the best deterministic one
    plain_over_table: Interval  # the randomized reflex agent less the best deterministic table
    plain_over_noop: Interval  # the randomized reflex agent less doing nothing
    table: dict[str, str]
    randomized_table: dict[str, str]


def answer(brief: Brief) -> Section:
    rooms: dict[str, dict[str, Json]] = {name: {"layout": name} for name in FAMILIES}
    rooms["1 × 2"] = {"layout": "open", "size": [1, 2]}
    rooms |= {f"map {name}": world.arguments for name, world in brief.rooms.items()}
    cases = [(room, measure) for measure in MEASURES for room in rooms]
    rows = [
        _case(room, rooms[room], measure, brief)
        for room, measure in brief.track(cases, "reflex tables")
    ]

    def sentence(opening: str, applies: Callable[[Case], bool]) -> str:
        """Says in which cases `opening` applies, if there are any."""
        places: dict[str, list[str]] = {}  # the measures, by the rooms in which it happens
        for measure in MEASURES:
            own = [r["layout"] for r in rows if r["measure"] == measure and applies(r)]
            if own:
                where = (
                    "every room" if len(own) == len(rooms) else in_words([_room(n) for n in own])
                )
                places.setdefault(where, []).append(f"“{measure}”")
        cases = [f"in {where} when the measure is {' or '.join(m)}" for where, m in places.items()]
        return f" {opening} {'; and '.join(cases)}." if cases else ""

    wins = sum(sign(row["tuned_gain"]) > 0 for row in rows)
    verdict = (
        "A randomized reflex agent can beat a simple one, because a random choice lets it "
        "escape where a fixed rule would push against a wall."
        if wins
        else "A random choice does not help a reflex agent in these rooms."
    ) + (
        f" The best randomized table beats the best deterministic one in {wins} of {len(rows)} "
        "combinations of room and measure."
    )
    details = (
        sentence("The best randomized table gains nothing", lambda r: sign(r["tuned_gain"]) <= 0)
        + sentence(
            "Moving uniformly at random is worse than doing nothing",
            lambda r: sign(r["plain_over_noop"]) < 0,
        )
    ).strip()
    parts: list[Part] = [
        f"Rooms are 10 × 10 unless named otherwise, and episodes last up to {MAX_STEPS} steps. The "
        "best table was found in two rounds: all 1,296 deterministic tables played in 48 rooms, "
        "and the best 16 of them in 1,024. The best randomized table is the best that the "
        "cross-entropy method found. Both were chosen in other rooms than those scored here.",
        *filter(None, [details]),
        Picture.of_chart(
            "What the best randomized table gains over the best deterministic one.", _chart(rows)
        ),
        Table(
            "Mean scores, and the paired gain of the best randomized table over the best table.",
            ["measure", "layout", *_TITLES.values(), "gain"],
            [
                [row["measure"], row["layout"]]
                + [plus_minus(score, 0) for score in (*row["scores"].values(), row["tuned_gain"])]
                for row in rows
            ],
            names=2,
        ),
        Table(
            f"The two tables for the {rows[0]['layout']} layout under “{rows[0]['measure']}”.",
            ["percept", "best table", "best randomized table"],
            [[p, rule, rows[0]["randomized_table"][p]] for p, rule in rows[0]["table"].items()],
            names=3,
        ),
    ]
    question = "Can a randomized reflex agent beat a simple one?"
    return Section(question, verdict, parts, {"cases": rows})


def _room(layout: str) -> str:
    return "the two-cell room" if layout == "1 × 2" else f"the “{layout}” layout"


def best_tables(world: World, brief: Brief) -> tuple[Array, Array]:
    """The deterministic and the randomized one, chosen on worlds that are never scored."""
    return _search(json.dumps(world.arguments), brief.choosing_seeds(1024))


@functools.lru_cache(maxsize=32)  # two questions need the default room's tables
def _search(arguments: str, seeds: range) -> tuple[Array, Array]:
    world = World(ROOM, json.loads(arguments))
    table = screened_table(world.make_vec, seeds)
    rivals = [table, table_of(RandomizedReflexAgent.for_env(world.make()))]
    return table, best_randomized_table(world.make_vec, seeds, rivals)


def _case(layout: str, arguments: dict[str, Json], measure: str, brief: Brief) -> Case:
    world = World(ROOM, arguments | {"performance": measure, "max_steps": MAX_STEPS})
    env, (table, randomized) = world.make(), best_tables(world, brief)
    tables = [table_of(agent.for_env(env)) for agent in CLASSICS]
    seeds = starts.world_seeds(brief.episodes, brief.seed)
    found = table_scores(world.make_vec, np.array([*tables, table, randomized]), seeds)
    scores = dict(zip(_TITLES, found, strict=True))
    return {
        "layout": layout,
        "measure": measure,
        "scores": {name: interval(values) for name, values in scores.items()},
        "tuned_gain": interval(scores["best-randomized"] - scores["best-table"]),
        "plain_over_table": interval(scores["randomized-reflex"] - scores["best-table"]),
        "plain_over_noop": interval(scores["randomized-reflex"] - scores["noop"]),
        "table": describe_table(table, action_names_of(env)),
        "randomized_table": describe_table(randomized, action_names_of(env)),
    }


def _chart(rows: list[Case]) -> Axes:
    panels = charts.new_panels(7, 1 + 0.1 * len(rows), columns=len(MEASURES))
    for axes, measure in zip(panels, MEASURES, strict=True):
        own = [row for row in rows if row["measure"] == measure]
        gains, errors = ([row["tuned_gain"][key] for row in own] for key in ("mean", "ci95"))
        names = [charts.literal(row["layout"], 24) for row in own]
        axes.barh(range(len(own)), gains, xerr=errors, height=0.6, tick_label=names)
        axes.set(title=measure, xlabel="gain in score", ylim=(len(own) - 0.5, -0.5))
    return panels[0]
