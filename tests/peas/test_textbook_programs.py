"""Agent programs in the textbook's style, with aima-python's percepts and actions."""

import collections
import functools
import random
from random import choice

import gymnasium as gym
import pytest

import peas
from agents import Agent, AgentError, TextbookProgram, Unsuitable, loc_A, loc_B, run_episode
from agents.rational import expected_score
from gridcore.errors import NoExactAnswer, PeasError

# The three kinds of start pay 10 + 10 - 1, 10, and 10 - 1.
REFLEX_SCORE = (19 + 10 + 9) / 3


def reflex(percept):
    place, status = percept
    if status == "Dirty":
        return "Suck"
    return {(0, 0): "Right", (1, 0): "Left"}[place]


def once_only(percept, visited):
    """It does nothing in a cell that it has left before, so a stale memory costs it points."""
    if percept in visited:
        return None
    visited.append(percept)
    return reflex(percept)


VISITED = []


def in_a_global(percept):
    return once_only(percept, VISITED)


def in_a_default(percept, visited=[]):  # noqa: B006
    return once_only(percept, visited)


def in_an_attribute(percept):
    return once_only(percept, in_an_attribute.visited)


in_an_attribute.visited = []


def in_a_closure():
    visited = []
    return lambda percept: once_only(percept, visited)


class InAClass:
    visited = []  # noqa: RUF012

    def __call__(self, percept):
        return once_only(percept, self.visited)


class InAnObject(InAClass):
    def __init__(self):
        self.visited = []

    def __call__(self, percept):
        return super().__call__(percept)


def exact(program, **arguments):
    world = gym.make("VacuumTrivial-v0", **arguments).unwrapped.prior_model()
    return expected_score(world, TextbookProgram(program))


def test_the_books_reflex_rule_has_its_true_score():
    assert (loc_A, loc_B) == ((0, 0), (1, 0))
    assert exact(reflex) == pytest.approx(REFLEX_SCORE)


@pytest.mark.parametrize(
    "program",
    [
        *(in_a_global, in_a_default, in_an_attribute, in_a_closure(), InAClass(), InAnObject()),
        *(InAnObject().__call__, functools.partial(once_only, visited=[])),
    ],
)
def test_each_episode_starts_afresh_wherever_the_memory_is(program):
    env, options = gym.make("VacuumTrivial-v0"), {"start": (0, 0), "dirt": [(0, 0), (0, 1)]}
    agent = TextbookProgram(program)
    for one in (agent, agent, TextbookProgram(program)):
        assert run_episode(env, one, 0, options).score == 19
    assert VISITED == InAClass.visited == []
    assert InAClass.__call__.__globals__ is globals()


def test_a_random_program_draws_anew_in_each_episode():
    own = random.Random(0)
    for program in (lambda _: choice(["Left", "Right"]), lambda _: own.choice(["Left", "Right"])):
        agent, actions = TextbookProgram(program), set()
        for _ in range(60):
            agent.reset()
            actions.add(agent.act({"location": 0, "dirty": 0}))
        assert actions == {"Left", "Right"}
    with pytest.raises(NoExactAnswer):
        exact(lambda _: choice(["Left", "Right", "Suck"]), max_steps=3)


@pytest.mark.parametrize("nothing", [None, "NoOp"])
def test_none_does_nothing_as_in_aima_python(nothing):
    env = gym.make("VacuumTrivial-v0", max_steps=3)
    assert run_episode(env, TextbookProgram(lambda _: nothing), 0).score == 0


@pytest.mark.parametrize(("turn", "dirt"), [("TurnRight", (1, 1)), ("TurnLeft", (0, 1))])
def test_a_program_turns_in_a_room(turn, dirt):
    def program(percept):
        status, bump = percept
        assert bump in ("Bump", "None")
        return "Suck" if status == "Dirty" else turn if bump == "Bump" else "Forward"

    env = gym.make("Vacuum2D-v0", layout="..\n..")
    episode = run_episode(
        env, TextbookProgram(program), 0, {"start": (1 - dirt[0], 0), "dirt": [dirt]}
    )
    assert (episode.score, episode.steps) == (10 - 3, 5)  # a move, a bump, a turn, a move, a Suck


def test_compare_names_the_program_and_scores_it():
    (row,) = peas.compare("VacuumTrivial-v0", TextbookProgram(reflex), episodes=6)
    assert (row["agent"], row["mean"]) == ("reflex", pytest.approx(REFLEX_SCORE))


def test_a_programs_mistake_is_placed_in_its_own_file():
    with pytest.raises(PeasError, match=r"test_textbook_programs\.py, line"):
        peas.compare("VacuumTrivial-v0", TextbookProgram(lambda seen: seen["dirty"]), episodes=1)


def test_any_dirt_gives_the_eight_starts_of_the_book():
    env = gym.make("VacuumTrivial-v0", dirt="any", render_mode="ansi")
    drawn = collections.Counter(env.reset(seed=seed) and env.render() for seed in range(800))
    assert len(drawn) == 8 and all(60 < count < 140 for count in drawn.values())
    assert exact(reflex, dirt="any") == pytest.approx((19 + 10 + 9 - 1) / 4)
    (row,) = peas.compare(env, TextbookProgram(reflex), episodes=8)
    assert [score["mean"] for score in row["by_start"].values()] == [19, 10, 9, -1, 19, 9, 10, -1]


def test_what_cannot_run_is_refused_with_what_to_write():
    with pytest.raises(AgentError, match=r"TextbookProgram\(program\)"):
        Agent(reflex)
    with pytest.raises(AgentError, match=r"TextbookProgram\(program\)"):
        run_episode(gym.make("VacuumTrivial-v0"), reflex)
    for wrong in (in_a_closure, once_only, "Suck"):
        with pytest.raises(AgentError, match=r"def program\(percept\)"):
            TextbookProgram(wrong)
    for observation in (3, {"dirty": 1}, {"bump": 0}):
        with pytest.raises(Unsuitable, match="needs the sensors"):
            TextbookProgram(reflex).act(observation)
    plan = (action for action in ["Suck"])
    with pytest.raises(AgentError, match="cannot be copied"):
        TextbookProgram(lambda _: next(plan)).act({"location": 0, "dirty": 0})


def test_grade_marks_a_program_without_a_flag(tmp_path):
    (tmp_path / "a.toml").write_text(
        'kind = "agent"\nentry = "agent"\nenv = "VacuumTrivial-v0"\nepisodes = 6\n'
    )
    (tmp_path / "ann.py").write_text(
        "from agents import TextbookProgram, loc_A\n"
        "seen = set()\n"
        "def program(percept):\n"
        "    if percept not in seen:\n"
        "        seen.add(percept)\n"
        "        place, status = percept\n"
        "        return 'Suck' if status == 'Dirty' else 'Right' if place == loc_A else 'Left'\n"
        "agent = TextbookProgram(program)\n"
    )
    (mark,) = peas.grade(tmp_path / "a.toml", tmp_path / "ann.py", out=tmp_path / "out")
    assert (mark["score"], list(mark["flags"])) == (1, [])
