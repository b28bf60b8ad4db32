"""Question 5: what memory is worth, and how far the model-based agent is from rational."""

import math

from agents.rational import TableReflexAgent
from peas.common import charts
from peas.report.geography import scores_with_memory
from peas.report.randomness import MAX_STEPS, best_tables
from peas.report.section import Brief, Part, Picture, Section, Table, plus_minus, room, sign
from peas.scoring.plot import draw_means
from peas.scoring.roster import suitable_agents
from peas.worlds import BOUND, World
from peas.worlds.vacuum import ROOM

SMALL = (2, 3)
RIVAL = "best randomized table"


def answer(brief: Brief) -> Section:
    env = room().env
    table, randomized = best_tables(
        World(ROOM, {"layout": "random", "performance": "cleaning", "max_steps": MAX_STEPS}), brief
    )
    agents = suitable_agents(env) | {
        "best table": TableReflexAgent.for_env(env, table=table),
        RIVAL: TableReflexAgent.for_env(env, table=randomized),
    }
    rows = brief.users.compare(ROOM, agents, brief.episodes, brief.seed, brief.track)
    rows.sort(key=lambda row: -row["mean"])
    own = next(row for row in rows if row["agent"] == "model-based")

    small = dict(zip(("model-based", "optimal"), scores_with_memory(SMALL), strict=True))
    gain, at_most = own["versus"][RIVAL], "at most " if own["optimum_kind"] == BOUND else ""
    best, belief = own["attainable"], next(row for row in rows if row["agent"] == "belief")
    verdict = (
        f"State {'helps' if sign(gain) > 0 else 'does not clearly help'}: the model-based agent "
        f"scores {own['mean']:.0f}, which is {gain['mean']:.0f} more than the best reflex agent "
        f"found. It is {'not ' * (sign(belief['versus']['model-based']) > 0)}rational, "
        f"though: with the same sensors the belief agent scores {belief['mean']:.0f}, and the best "
        f"possible agent at most {math.ceil(best['high'])}."
    )
    axes = charts.new_chart(7, 1.2 + 0.3 * len(rows))
    draw_means(axes, rows, [row["agent"] for row in rows])
    tour = own.get("best_tour", own["optimum"])
    parts: list[Part] = [
        f"The world is Vacuum2D-v0 with its defaults. The clairvoyant optimum lies between "
        f"{tour:.1f}, the mean score of the best routes found, and {own['optimum']:.1f}, a proven "
        "upper bound. A clairvoyant agent sees where the dirt is; the others must search for it.",
        f"In rooms of {SMALL[0]} × {SMALL[1]} cells the answer is exact: the model-based agent "
        f"expects {small['model-based']:.2f}, and the Bayes-optimal agent {small['optimal']:.2f}.",
        Picture.of_chart("Scores beside the clairvoyant optimum.", axes),
        Table(
            "The difference from the model-based agent is paired, episode by episode.",
            [
                "agent",
                "score",
                "lead over model-based",
                f"clairvoyant regret {at_most}",
                "all clean",
                "steps",
                "bumps",
            ],
            [
                [
                    row["agent"],
                    plus_minus(row),
                    "" if row is own else plus_minus(row["versus"]["model-based"]),
                    plus_minus({"mean": row["regret"], "ci95": row["regret_ci95"]}),
                    f"{row['success']:.0%}",
                    f"{row['steps']:.0f}",
                    f"{row['bumps']:.0f}",
                ]
                for row in rows
            ],
        ),
    ]
    question = "Does state help, and how far from rational is the model-based agent?"
    return Section(question, verdict, parts, {"agents": rows, "small_rooms": small})
