"""`peas compare`"""

import math
import shutil
import textwrap
from collections.abc import Callable
from typing import Annotated

import numpy as np
import typer

from peas.cli import options, output
from peas.common.files import Row
from peas.scoring import comparison
from peas.scoring.attainable import SAME
from peas.scoring.intervals import plus_minus
from peas.scoring.summary import OWN_STARTS, TOLD_REWARDS, Comparison, digits_for, rounded
from peas.worlds import BOUND, Task, World

PAGE = (100, 24)  # the size to write for, where there is no terminal

Columns = dict[str, Callable[[Row], str]]  # by title, what the column shows of a row


def compare(
    env: options.Env,
    agents: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The agents: built-in names, folders of training runs, or file.py:name for your "
            "own. Default: the built-in agents that suit the environment.",
        ),
    ] = None,
    episodes: options.Episodes = None,
    map: options.Map = None,
    set: options.Set = None,
    seed: options.Seed = 0,
    details: options.Details = False,
    json: options.Json = False,
) -> None:
    """Score agents on the same episodes, and compare them with the optimum.

    Example: peas compare Vacuum2D-v0 --agents reflex,model-based --set layout=rooms
    """
    world = World.of(env, options.assignments(set), map)
    names = None if agents is None else options.names(agents)
    failures: dict[str, BaseException] = {}
    with output.working() as meter:
        task = world.task()
        rows = comparison.compare(task, names, episodes, seed, meter.track, failures.__setitem__)
    if json:
        output.print_json(rows)
    else:
        print_comparison(world, task, rows, details)
    exit_if_failed(rows, failures)


def exit_if_failed(rows: list[Row], failures: dict[str, BaseException]) -> None:
    for row in rows:
        if "error" in row:
            output.failure(
                failures[row["agent"]], f"the agent {row['agent']} failed: {row['error']}"
            )
    if failures:
        raise typer.Exit(1)


def print_comparison(world: World, task: Task, rows: Comparison, details: bool) -> None:
    if not rows.scored:
        return
    print(f"{world}: {rows.heading()}\n")
    if details:
        _print_details(task, rows.scored)
    else:
        titles, *lines = rows.table()
        output.print_table(titles, lines)
        width = shutil.get_terminal_size(PAGE).columns
        print("", *(textwrap.fill(sentence, width) for sentence in rows.sentences()), sep="\n")
    if not task.has_own_limit:
        print(
            f"This env states no step limit, so episodes end after {task.step_limit:,} steps;\n"
            "--set max_episode_steps=N changes that."
        )


def _print_details(task: Task, rows: list[Row]) -> None:
    best = max(rows, key=lambda row: row["mean"])
    first = next((row for row in rows if "attainable" in row), rows[0])
    same_starts = len({row.get("optimum") for row in rows}) == 1
    digits = digits_for([first.get("optimum", 0.0), best["mean"]])
    scores, behaviour = _score_columns(rows, best, digits), _behaviour_columns(rows, task)
    if not same_starts:
        scores["optimum"] = lambda row: f"{row['optimum']:z.{digits}f}"
    elif "attainable" in first:
        print(describe_attainable(first, digits))
        for row in rows:
            if "attainable" not in row:
                print(TOLD_REWARDS.format(row["agent"]))
        print()
    if _width(rows, scores | behaviour) <= shutil.get_terminal_size(PAGE).columns:
        _print_columns(rows, scores | behaviour)
    else:
        _print_columns(rows, scores)
        print()
        _print_columns(rows, behaviour)
    if "by_start" in first:
        print()
        output.print_table(
            ["score by start", *first["by_start"]],
            (
                [row["agent"], *(plus_minus(**s, digits=1) for s in row["by_start"].values())]
                for row in rows
            ),
        )
    print(f"\n{describe_optimum(first, digits) if same_starts else OWN_STARTS}")


def _score_columns(rows: list[Row], best: Row, digits: int) -> Columns:
    columns: Columns = {"agent": lambda row: row["agent"]}
    columns["score"] = lambda row: plus_minus(row["mean"], row["ci95"], digits)
    if is_limited := any(map(_sensors_matter, rows)):
        columns["regret\n(these sensors)"] = lambda row: (
            _span(row["attainable_regret"], digits) if "attainable" in row else ""
        )
    if "regret" in best:
        title = "regret at most" if best["optimum_kind"] == BOUND else "regret"
        title += "\n(seeing all)" if is_limited else ""
        columns[title] = lambda row: plus_minus(row["regret"], row["regret_ci95"], digits)
    if len(rows) > 1:
        columns["behind\nthe best" if is_limited else "behind the best"] = lambda row: (
            "" if row is best else plus_minus(**best["versus"][row["agent"]], digits=digits)
        )
    return columns


def _behaviour_columns(rows: list[Row], task: Task) -> Columns:
    columns: Columns = {"agent": lambda row: row["agent"]}
    if any("success" in row for row in rows):
        title = task.success_title
        if _sensors_matter(rows[0]):  # then other titles take two lines too
            title = title.replace(" ", "\n", 1)
        columns[title] = lambda row: f"{row.get('success', 0):.1%}"
    columns["steps"] = lambda row: f"{row['steps']:.0f}"
    if all("bumps" in row for row in rows):
        columns["bumps"] = lambda row: f"{row['bumps']:.{0 if row['bumps'] >= 10 else 1}f}"
    return columns


def _width(rows: list[Row], columns: Columns) -> int:
    """How many characters a line of the table takes, with two spaces between columns."""
    texts = ([*title.splitlines(), *map(cell, rows)] for title, cell in columns.items())
    return sum(max(map(len, column)) + 2 for column in texts) - 2


def _print_columns(rows: list[Row], columns: Columns) -> None:
    output.print_table(list(columns), ([cell(row) for cell in columns.values()] for row in rows))


def _sensors_matter(row: Row) -> bool:
    """Whether regret against the best agent with these sensors differs from `regret`."""
    if "attainable" not in row:
        return False
    ends = (row["attainable"][end] for end in ("low", "high"))
    return not all(math.isclose(end, row["optimum"], abs_tol=SAME) for end in ends)


def _span(ends: Row, digits: int) -> str:
    low, high = (f"{ends[end]:z.{digits}f}" for end in ("low", "high"))
    if low == high:
        return plus_minus(ends["high"], ends["high_ci95"], digits)
    return f"{low} to {high} ± {max(ends['low_ci95'], ends['high_ci95']):.{digits}f}"


def _estimate(mean: float, ci95: float, digits: int) -> str:
    return plus_minus(mean, ci95, digits) if ci95 else f"{mean:z.{digits}f}"


def describe_attainable(row: Row, digits: int) -> str:
    ends = row["attainable"]
    words, agent = "The best possible agent with these sensors averages", ends["low_agent"]
    if not math.isclose(ends["low"], ends["high"], abs_tol=SAME):
        low = ends["low"] if ends["low_ci95"] else rounded(ends["low"], digits, np.floor)
        high = rounded(ends["high"], digits, np.ceil)
        words += (
            f" between {_estimate(low, ends['low_ci95'], digits)} and "
            f"{_estimate(high, ends['high_ci95'], digits)}:\n"
            f"the agent {agent} earns the first, and the second is a proven bound."
        )
    elif agent in ("optimal", "point-based"):  # their scores are proven
        words += f" {_estimate(ends['high'], ends['high_ci95'], digits)}, "
        words += f"which the agent {agent} earns."
    else:  # a sampled mean has reached the bound, which does not prove that its agent is the best
        words += (
            f" about {_estimate(ends['high'], ends['high_ci95'], digits)}:\n"
            f"the agent {agent} reached a proven bound in these episodes, perhaps by luck."
        )
    if ends["high"] > row["optimum"] + SAME:
        words += "\nThat is over all possible episodes; less could be earned in those played here."
    if _sensors_matter(row):
        return (
            f"{words}\nRegret is the score lost against that best agent, and then against one that "
            "sees everything."
        )
    return f"{words}\nRegret is the score lost against it."


def describe_optimum(row: Row, digits: int) -> str:
    if "optimum" not in row:
        return f"No optimum is given: {row['optimum_note']}."
    words = "Optimum for an agent that sees everything"
    if row["optimum_kind"] != BOUND:
        return f"{words}: {row['optimum']:.{digits}f} (exact)."
    bound = rounded(row["optimum"], digits, np.ceil)
    words += f": at most {bound:z.{digits}f} (a proven bound)"
    if "best_tour" in row:
        words += f";\nthe best route that was found scores {row['best_tour']:.{digits}f}"
    return f"{words}."
