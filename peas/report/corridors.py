"""Question 4: the randomized reflex agent in ever longer corridors."""

from typing import TypedDict

import numpy as np

from agents import run_episode
from peas.common import charts
from peas.report.section import Brief, Part, Picture, Section, Table, plus_minus, room
from peas.scoring import intervals
from peas.scoring.roster import make_agent
from peas.worlds import starts

LENGTHS = (4, 9, 16, 25, 36, 49)  # squares, so that an open room can have as many cells
CASES = {
    "randomized reflex, corridor": ("randomized-reflex", lambda n: (1, n)),
    "randomized reflex, square room": ("randomized-reflex", lambda n: (round(n**0.5),) * 2),
    "model-based, corridor": ("model-based", lambda n: (1, n)),
}


class Point(TypedDict):
    steps: intervals.Interval  # to clean every cell
    wasted: float  # the share of the moves that bump


def answer(brief: Brief) -> Section:
    seeds = starts.world_seeds(min(brief.episodes, 100), brief.seed)
    curves = {
        name: [_measure(agent, shape(n), seeds) for n in brief.track(LENGTHS, name)]
        for name, (agent, shape) in CASES.items()
    }
    steps = {name: [point["steps"]["mean"] for point in curve] for name, curve in curves.items()}
    growth = {n: np.polyfit(np.log(LENGTHS[1:]), np.log(s[1:]), 1)[0] for n, s in steps.items()}
    corridor, square, model_based = CASES
    worst = "a long corridor" if steps[corridor][-1] > steps[square][-1] else "an open room"
    verdict = (
        f"The randomized reflex agent does badly in {worst}. To clean a corridor of "
        f"{LENGTHS[-1]} cells it takes {steps[corridor][-1]:,.0f} steps, against "
        f"{steps[square][-1]:,.0f} in a square room of as many cells and "
        f"{steps[model_based][-1]:,.0f} for the model-based agent. Its steps grow as the "
        f"length to the power {growth[corridor]:.1f} (model-based: {growth[model_based]:.1f}), "
        f"and {curves[corridor][-1]['wasted']:.0%} of its moves are bumps."
    )
    left, right = charts.new_panels(7, 3.4, columns=2, share_y=False)
    for name, curve in curves.items():
        errors = [point["steps"]["ci95"] for point in curve]
        left.errorbar(LENGTHS, steps[name], errors, marker="o", ms=4, label=name)
        right.plot(LENGTHS, [100 * point["wasted"] for point in curve], marker="o", ms=4)
    left.set(xlabel="cells", ylabel="steps to clean", yscale="log")
    right.set(xlabel="cells", ylabel="moves that bump, %", ylim=(0, 100))
    left.figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    parts: list[Part] = [
        f"Every cell starts dirty, and each of {len(seeds)} episodes runs until all is clean.",
        Picture.of_chart("Steps to clean, and the share of moves that is wasted on bumps.", left),
        Table(
            "Steps to clean, with the share of moves that bump.",
            ["cells", *CASES],
            [
                [
                    str(n),
                    *(
                        f"{plus_minus(c[k]['steps'], 0)} ({c[k]['wasted']:.0%})"
                        for c in curves.values()
                    ),
                ]
                for k, n in enumerate(LENGTHS)
            ],
        ),
    ]
    results = {"cells": LENGTHS, "curves": curves, "growth_exponent": growth}
    return Section("In which world does the randomized agent do badly?", verdict, parts, results)


def _measure(name: str, size: tuple[int, ...], seeds: range) -> Point:
    env = room(layout="open", size=size, dirt=1.0, max_steps=10**7).env
    agent = make_agent(name, env)
    episodes = [run_episode(env, agent, seed) for seed in seeds]
    moves = sum(episode.steps - size[0] * size[1] for episode in episodes)  # all but the Sucks
    wasted = sum(episode.bumps or 0 for episode in episodes) / moves
    return {"steps": intervals.interval([episode.steps for episode in episodes]), "wasted": wasted}
