"""One small report is written, and each test reads a part of it."""

import functools
import html
import json
import os
import re
from pathlib import Path

import pytest

from agents import rational
from peas.cli import main
from peas.report import corridors, geography, randomness
from peas.report.section import Picture

# The name of an agent and of a map. Windows allows no < in that of a file.
HOSTILE = "&img src=x$^$" if os.name == "nt" else "<img src=x>$^$"
OPTIONS = ["--episodes", "12", "--agents", HOSTILE, "--map", f"{HOSTILE}.txt"]


def run(*words):
    with pytest.raises(SystemExit) as stop:
        main(list(words))
    assert stop.value.code == 0


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The folder of a report that asks the same questions of fewer worlds."""
    home = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setattr(geography, "SIZES", geography.SIZES[:2])
        # This is worked out in full and takes no seed, so a second report need not do it again.
        for name in ("_measure", "_measure_with_location"):
            patch.setattr(geography, name, functools.cache(getattr(geography, name)))
        patch.setattr(corridors, "LENGTHS", corridors.LENGTHS[:4])
        patch.setattr(randomness, "FAMILIES", ["random"])
        patch.setattr(randomness, "MAX_STEPS", 40)
        shorter = functools.partial(rational.best_randomized_table, generations=5)
        patch.setattr(randomness, "best_randomized_table", shorter)
        Path(f"{HOSTILE}.txt").write_text("S..\n.#.\n")
        run("train", "VacuumTrivial-v0", "--algo", "sarsa", "--episodes", "1", "--out", HOSTILE)
        run("report", *OPTIONS)
        yield home / "report"


@pytest.fixture
def results(report):
    return json.loads((report / "results.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def page(report):
    return (report / "index.html").read_text(encoding="utf-8")


def test_a_second_report_has_a_new_folder_and_the_same_figures(report, monkeypatch):
    monkeypatch.setattr(Picture, "of_chart", lambda caption, axes: Picture(caption, b""))
    run("report", *OPTIONS)
    assert Path("report-2/results.json").read_bytes() == (report / "results.json").read_bytes()


def test_a_report_is_not_overwritten(report, peas):
    assert "exists" in peas("report --out", report, status=2).err


def test_the_users_names_are_escaped(page):
    assert HOSTILE not in page and page.count(html.escape(HOSTILE)) >= 4


def test_the_page_needs_no_other_file(page):
    links = re.findall('(?:src|href)="(.*?)"', page)
    assert links and all(link.startswith(("#", "data:")) for link in links)


def test_the_reflex_agent_is_rational_in_two_cells(results):
    two_cells = results["two_cells"]
    assert list(two_cells["exact"]["random"].values()) == pytest.approx([12, 6, 4, 22 / 3])
    assert two_cells["verdict"].startswith("The reflex agent is rational")
    # Of 2000, the three kinds of start lose 2 + 1, 1 and 1 + 1 to dirt and to moving.
    assert two_cells["lifetime"]["optimal"] == pytest.approx(2000 - 6 / 3)


def test_no_reflex_agent_is_rational_in_an_unknown_room(results):
    assert results["geography"]["verdict"].startswith("No simple reflex agent is rational")


def test_the_books_measure_is_given_for_all_eight_starts(results):
    # Of 2000, a start loses 1 if the other cell is dirty, and 1 more if its own is dirty too.
    scores = list(results["two_cells"]["eight_starts"]["reflex"].values())
    assert scores == [1998, 2000, 1999, 2000, 1998, 1999, 2000, 2000, 1999.25]


def test_with_its_location_a_reflex_agent_is_rational_only_in_the_open_square(results):
    square, *others = results["geography"]["with_location"]
    # Of the 15 patterns, 8 have dirt in a given cell, and 2^k have their last dirt k moves on.
    circling = (10 * 4 * 8 - sum(k * 2**k for k in range(4))) / 15
    assert [square["best_reflex"], square["bayes_optimal"]] == pytest.approx([circling] * 2)
    assert all(room["best_reflex"] < room["bayes_optimal"] - 1 for room in others)


def test_the_best_tables_score_what_they_did_when_each_was_evaluated_alone(results):
    stored = json.loads((Path(__file__).parents[1] / "stored/report-1/results.json").read_text())
    for old, new in zip(stored["geography"]["rooms"], results["geography"]["rooms"], strict=False):
        assert new["table"] == old["table"]
        assert new["best_reflex"] == pytest.approx(old["best_reflex"])


def test_a_random_walk_covers_a_corridor_in_about_its_length_squared(results):
    assert results["corridors"]["growth_exponent"]["randomized reflex, corridor"] > 1.5


def test_the_mazes_policy_changes_where_the_textbook_says(results):
    """Russell and Norvig, figure 17.2, give these two changes of policy."""
    edges = [round(regime["from"], 4) for regime in results["maze"]["regimes"]["cost"]]
    assert {0.0221, 0.085} <= set(edges)


def test_dumping_dirt_pays_only_while_it_is_free(results):
    # The dumper's own cell is dirty in 4 of the 6 starts, and it gains 10 if it ends clean. Unless
    # the other cell is clean, which ends the episode, it ends dirty one time in four.
    free, charged = results["dumping"]["scores"].values()
    assert charged["dumper"] == pytest.approx((2 * 10 + 2 * 7.5 - 2 * 2.5) / 6)
    assert free["dumper"] > 50 * free["reflex"]
    assert charged["clairvoyant"] == pytest.approx(38 / 3)


def test_the_belief_agent_survives_a_failed_bump_sensor(results):
    bump = results["failed_bump"]["scores"]
    assert bump["belief"]["failed"]["mean"] > 0 > bump["model-based"]["failed"]["mean"]


@pytest.mark.parametrize("question", ["murphys_law", "small_children"])
def test_under_chance_the_belief_agent_lies_between_reflex_and_the_optimum(results, question):
    belief, reflex, *_ = results[question]["agents"]
    assert reflex["mean"] < belief["mean"] < belief["optimum"] + belief["ci95"]


def test_what_read_the_results_of_the_first_release_reads_these(results):
    stored = json.loads((Path(__file__).parents[1] / "stored/report-1/results.json").read_text())
    for question in ("two_cells", "geography", "randomness", "corridors", "state", "maze"):
        assert stored[question].keys() <= results[question].keys()
    assert stored["format"] == results["format"]
