"""Question 1: the two-cell world, where everything can be worked out exactly."""

from typing import TypedDict, cast

import numpy as np

from agents import Agent, run_episode
from agents.rational import scores_by_state
from gridcore.maps.cells import Position
from peas.common.files import Row
from peas.report.section import TIE, Brief, Part, Section, Table, in_words, plus_minus
from peas.scoring import intervals
from peas.scoring.roster import make_agent, suitable_agents
from peas.worlds import World
from peas.worlds.vacuum import TWO_CELL_STARTS, TWO_CELLS, TwoCellTask
from peas.worlds.vacuum.task import EIGHT_STARTS

LIFETIME = {"clean_square": 1, "move": -1, "lifetime": True}
TRIALS = 10
# The agents whose expected scores can be worked out exactly.
EXACT = ("noop", "random", "table-driven", "reflex", "randomized-reflex", "model-based", "optimal")


class Trial(TypedDict):
    """One episode's start, and what two agents score in it."""

    cell: str
    start: str
    reflex: float
    random: float


def answer(brief: Brief) -> Section:
    task = TwoCellTask(World.of(TWO_CELLS).make())
    env, agents = task.env, suitable_agents(task)
    exact = {name: _exact(task, agent) for name, agent in agents.items() if name in EXACT}
    sampled = brief.users.compare(TWO_CELLS, agents, brief.episodes, brief.seed, brief.track)
    lifelong = TwoCellTask(World.of(TWO_CELLS, {"performance": LIFETIME}).make())
    lifetime = {name: _exact(lifelong, make_agent(name, lifelong))["mean"] for name in EXACT}
    eight = {name: _in_the_books_world(name) for name in ("reflex", "optimal")}

    best = exact["optimal"]
    kinds = [name for name in best if name != "mean"]
    trials: list[Trial] = []
    lucky = []
    for k, (seed, options) in enumerate(task.starts(max(brief.episodes, TRIALS), brief.seed)):
        kind = kinds[k % len(kinds)]
        reflex = run_episode(env, agents["reflex"], seed, options).score
        random = run_episode(env, agents["random"], seed, options).score
        lucky.append(random >= best[kind] - TIE)
        if k < TRIALS:
            cell = "AB"[k // len(kinds) % 2]
            trials.append(Trial(cell=cell, start=kind, reflex=reflex, random=random))
    luck = intervals.interval(100.0 * np.array(lucky))

    reflex, random = exact["reflex"]["mean"], exact["random"]["mean"]
    rational = reflex >= best["mean"] - TIE
    optimal_too = [
        n for n, s in lifetime.items() if s >= lifetime["optimal"] - TIE and n != "optimal"
    ]
    verdict = (
        f"The reflex agent is {'' if rational else 'not '}rational in two cells: it expects "
        f"{reflex:.2f}, and no agent can expect more than {best['mean']:.2f}."
    )
    details = (
        "The answer depends on the measure. Over a fixed lifetime with a cost for moving, the "
        f"reflex agent {'is still' if 'reflex' in optimal_too else 'is not'} rational: it expects "
        f"{lifetime['reflex']:.1f}, while the {in_words(optimal_too)} agents reach the optimum of "
        f"{lifetime['optimal']:.1f}. Luck is not rationality either. The random agent gets the "
        f"best score in {luck['mean']:.0f}% of its episodes, but it expects only {random:.2f}."
    )

    def both(row: Row, kind: str, score: intervals.Interval) -> str:
        known = f"{exact[row['agent']][kind]:z.2f} " if row["agent"] in exact else ""
        return f"{known}({plus_minus(score)})"

    parts: list[Part] = [
        "Cleaning pays 10 and a move costs 1; the episode ends when both cells are clean. The six "
        "starts with dirt are equally likely. The optimal agent is found by dynamic programming "
        "over its belief states.",
        details,
        Table(
            "Expected score from each start: exact, and sampled in brackets.",
            ["agent", *kinds, "mean"],
            [
                [r["agent"], *(both(r, k, r["by_start"][k]) for k in kinds), both(r, "mean", r)]
                for r in sampled
            ],
        ),
        _trials_table(trials),
        Table(
            "Exercise 2.12: the exact score from all eight starts under the book's own measure, "
            f"1 for each clean cell at each of {lifelong.step_limit:,} steps.",
            ["start", *eight],
            [[start, *(f"{s[start]:g}" for s in eight.values())] for start in eight["reflex"]],
        ),
        Table(
            f"Exact expected score over a lifetime of {lifelong.step_limit:,} steps: "
            "1 for each clean cell at each step, less 1 for each move.",
            ["agent", "score", "regret"],
            [[n, f"{s:.1f}", f"{lifetime['optimal'] - s:z.1f}"] for n, s in lifetime.items()],
        ),
    ]
    results = {"exact": exact, "sampled": sampled, "trials": trials, "lifetime": lifetime}
    results |= {"random_hits_best_percent": luck, "eight_starts": eight}
    return Section("In two cells, is the reflex agent rational?", verdict, parts, results)


def _trials_table(trials: list[Trial]) -> Table:
    rows = [
        [str(k), t["cell"], t["start"], f"{t['reflex']:g}", f"{t['random']:g}"]
        for k, t in enumerate(trials, start=1)
    ]
    columns = [t["reflex"] for t in trials], [t["random"] for t in trials]
    means = (plus_minus(intervals.interval(scores)) for scores in columns)
    return Table(
        "Ten single episodes. A mean over so few can be far from the expected score.",
        ["trial", "cell", "start", "reflex", "random"],
        [*rows, ["mean", "", "", *means]],
        names=3,
    )


def _exact(task: TwoCellTask, agent: Agent) -> dict[str, float]:
    """The expected score from each kind of start, and their mean."""
    scores = scores_by_state(task.core.prior_model(), agent)
    by_kind: dict[str, float] = {}
    for kind, options in TWO_CELL_STARTS:
        by_kind[kind] = by_kind.get(kind, 0) + scores[_state(options)] / 2
    return by_kind | {"mean": sum(by_kind.values()) / len(by_kind)}


def _in_the_books_world(agent: str) -> dict[str, float]:
    """A built-in agent's score from each of the eight starts, and their mean."""
    task = TwoCellTask(World.of(TWO_CELLS, {"performance": "clean-squares", "dirt": "any"}).make())
    scores = scores_by_state(task.core.prior_model(), make_agent(agent, task))
    by_start = {name: float(scores[_state(options)]) for name, options in EIGHT_STARTS}
    return by_start | {"mean": sum(by_start.values()) / len(by_start)}


def _state(options: dict[str, object]) -> int:
    """The number that `RoomModel` gives to the state in which these options start."""
    dirt, start = cast(list[Position], options["dirt"]), cast(Position, options["start"])
    return (sum(1 << column for _, column in dirt) * 2 + start[1]) * 2
