"""The data that the suite ships. The reference results need the `rl` extra.

    python benchmarks/suite.py [FOLDER [STEPS]]
    python benchmarks/suite.py scales [ID ...]

The first trains the reference learners, writes their results into the package, and prints the
table of docs/suite.md. The plots are in FOLDER, and a second run resumes. With STEPS it is a trial,
whose results stay in FOLDER. The second plays the built-in agents to write the scales.
"""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np

from peas.cli.output import working
from peas.common.progress import untracked
from peas.rl_suite import reference, tables
from peas.rl_suite.entrants import Entrant, SuiteEntry, Terms
from peas.rl_suite.running import run_suite
from peas.rl_suite.scale import VERSION, scales_path, shipped_scales
from peas.scoring.comparison import optimum_of, run_episodes
from peas.scoring.roster import suitable_agents
from peas.worlds import World, attainable_as_planned
from peas.worlds.suite import STEPS, TASKS, TEST_SEED

GENERIC = [
    {"algo": "ppo"},
    {"algo": "ppo", "last_action": True},
    {"algo": "ppo", "frames": 4, "feedback": True},
    {"algo": "recurrent-ppo", "feedback": True},
]
SEEDS, WORKERS, POINTS = 5, 2, 20


def scale_of(name):
    task = World.of(name).task()
    starts = task.starts(TASKS[name].episodes, TEST_SEED)
    agents = suitable_agents(task)
    scores = {who: run_episodes(task, agent, starts)[0] for who, agent in agents.items()}
    ranked = sorted(scores, key=lambda who: -scores[who].mean())
    zero, one = next(who for who in ranked if who in ("noop", "random")), ranked[0]
    best = optimum_of(task, starts)[0]
    proven = attainable_as_planned(task) or task.attainable(starts, best, untracked)
    ceiling, reached = proven.high, scores[one] if proven.low is None else proven.low
    if np.allclose(reached, ceiling, rtol=0, atol=1e-6):
        one = "the exact optimum"
        scores[one] = ceiling = np.round(ceiling, 6)
    numbers = {"zero": scores[zero], "one": scores[one], "ceiling": ceiling}
    print(name, zero, one, *(f"{np.mean(own):.4f}" for own in numbers.values()), file=sys.stderr)
    rounded = {key: np.round(own, 9).tolist() for key, own in numbers.items()}
    return {"zero_agent": zero, "one_agent": one} | rounded


def write_scales(*names):
    scales = shipped_scales(VERSION) if names else {}
    scales |= {name: scale_of(name) for name in names or TASKS}
    lines = (f'"{name}":{compact(scales[name])}' for name in TASKS if name in scales)
    scales_path(VERSION).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def compact(data):
    return json.dumps(data, separators=(",", ":"))


def thinned(curve):
    """The means of `POINTS` stretches of a learning curve."""
    stretches = np.array_split(np.array(curve), min(POINTS, len(curve)))
    return [(round(part[:, 0].mean()), round(part[:, 1].mean(), 3)) for part in stretches]


def write_reference(out="suite-reference", steps=STEPS):
    folder, steps = Path(out), int(steps)
    generic = [Entrant.learner(settings, steps) for settings in GENERIC]
    built_in = [Entrant("wanderer"), Entrant.learner({"algo": "ppo", "memory": True}, steps)]
    terms = Terms.of(None, None, folder)
    entry = SuiteEntry([*generic, *built_in][::-1], terms, SEEDS)  # the slowest first
    with working() as meter:
        everyone, outcome = run_suite(entry, folder, WORKERS, new_bar=meter.bar)
    if outcome.failed:
        sys.exit(outcome.failures())
    everyone.reverse()
    for index, one in enumerate(everyone):
        one.reference, one.built_in = True, index >= len(generic)
        one.by_seed = {task: np.round(own, 4).tolist() for task, own in one.by_seed.items()}
        one.curves = {task: list(map(thinned, own)) for task, own in one.curves.items()}
    record = {"suite_version": terms.version, "tasks": list(terms.scales)}
    path = reference.PATH if steps == STEPS else folder / reference.PATH.name
    path.write_text(compact(record | {"agents": list(map(dataclasses.asdict, everyone))}) + "\n")

    rows = [one.row(terms) for one in everyone]
    header = ["Task", *(f"`{row['agent']}`" for row in rows), "Ceiling"]
    for line in [header, ["---"] * len(header), *tables.lines(rows)]:
        print(f"| {' | '.join(f'`{cell}`' if cell in TASKS else cell for cell in line)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["scales"]:
        write_scales(*sys.argv[2:])
    else:
        write_reference(*sys.argv[1:])
