"""Question 6: how the 4×3 maze's optimal policy changes with its parameters."""

import itertools
from collections.abc import Callable
from typing import TypedDict

import numpy as np

from agents.planning import Solution, solve
from gridcore import GridMap, TabularMDP
from gym_kuimaze import TEXTBOOK_MAP, Maze
from peas.common import charts
from peas.planning import solutions
from peas.recording.pictures import png, solution_frame
from peas.report.section import Brief, Part, Picture, Section, Table, in_words, plus_minus
from peas.scoring.roster import suitable_agents
from peas.worlds import World
from peas.worlds.floor_plan import MazeMap
from peas.worlds.maze import MAZE

DEFAULTS = {"cost": 0.04, "slip": 0.2, "discount": 1.0}
RANGES = {"cost": (0.001, 2.0), "slip": (0.001, 0.6), "discount": (0.1, 1.0)}
TITLES = {
    "cost": "step cost",
    "slip": "probability of slipping sideways",
    "discount": "discount factor",
}

# A range of one parameter in which one policy is optimal.
Regime = TypedDict("Regime", {"from": float, "to": float, "policy": str})


def answer(brief: Brief) -> Section:
    regimes = {name: _regimes(name) for name in brief.track(RANGES, "policies")}
    maze, solution = _solved()
    env = World(MAZE, {}).make()
    rows = brief.users.compare(MAZE, suitable_agents(env), brief.episodes, brief.seed, brief.track)
    holds = {
        name: next(r for r in found if r["from"] <= DEFAULTS[name] <= r["to"])
        for name, found in regimes.items()
    }
    verdict = (
        f"With the textbook's numbers the start has the value {solution.values[maze.start]:.4f}. "
        "The same policy stays optimal for "
        + in_words([f"a {TITLES[n]} of {r['from']:.4f} to {r['to']:.4f}" for n, r in holds.items()])
        + ", each changed alone. Over the ranges below, they give "
        + in_words([str(len(found)) for found in regimes.values()])
        + " different policies."
    )
    panels = charts.new_panels(7, 2.4, columns=len(RANGES), share_y=False)
    for axes, (name, span) in zip(panels, RANGES.items(), strict=True):
        points = np.linspace(*span, 60)
        axes.plot(points, [_solved(**{name: x})[1].values[maze.start] for x in points])
        for regime in regimes[name][1:]:
            axes.axvline(regime["from"], c=charts.COLOURS[1], lw=0.6)
        axes.set_xlabel(TITLES[name], fontsize="small")
    panels[0].set_ylabel("start value")
    solved = solution_frame(MazeMap(maze), TabularMDP.of(maze), solution, 1.0)
    parts: list[Part] = [
        Picture("The textbook's maze, solved.", png(solved)),
        Picture.of_chart("The start's value. At each vertical line the policy changes.", panels[0]),
        *(
            Table(
                f"The optimal policy by the {TITLES[name]}.",
                [f"{regime['from']:.4f} to {regime['to']:.4f}" for regime in found],
                [[regime["policy"] for regime in found]],
                names=len(found),
            )
            for name, found in regimes.items()
        ),
        Table(
            f"Sampled scores in the textbook's maze. The optimum is {rows[0]['optimum']:.4f}.",
            ["agent", "score", "goal reached"],
            [[row["agent"], plus_minus(row, 3), f"{row['success']:.0%}"] for row in rows],
        ),
    ]
    question = "How does the maze's best policy change with step cost, slipping and discount?"
    results = {"start_value": solution.values[maze.start], "regimes": regimes, "agents": rows}
    return Section(question, verdict, parts, results)


def _solved(**changes: float) -> tuple[Maze, Solution]:
    cost, slip, discount = (DEFAULTS | changes).values()
    probabilities = {"forward": 1 - slip, "left": slip / 2, "right": slip / 2}
    maze = Maze(GridMap.from_text(TEXTBOOK_MAP), probabilities, {"normal": -cost})
    return maze, solve(maze, discount, "policy-iteration")


def _regimes(name: str) -> list[Regime]:
    """The parts of one parameter's range that share an optimal policy."""

    def policy(x: float) -> str:
        maze, solution = _solved(**{name: x})
        return solutions.policy_as_text(MazeMap(maze), solution)

    points = np.linspace(*RANGES[name], 25).tolist()
    edges = [points[0]]
    for low, high in itertools.pairwise(points):
        edges += _changes(policy, low, high, policy(low), policy(high))
    spans = zip(edges, [*edges[1:], points[-1]], strict=True)
    return [{"from": low, "to": high, "policy": policy((low + high) / 2)} for low, high in spans]


def _changes(
    policy: Callable[[float], str], low: float, high: float, below: str, above: str
) -> list[float]:
    """The points from `low` to `high` at which the policy changes, found by bisection."""
    middle = (low + high) / 2
    if below == above or high - low < 1e-6:
        return [] if below == above else [middle]
    between = policy(middle)
    return _changes(policy, low, middle, below, between) + _changes(
        policy, middle, high, between, above
    )
