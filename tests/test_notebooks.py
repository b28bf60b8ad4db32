"""Each notebook runs unsolved and solved, and its checks tell right answers from wrong ones."""

import random
import re
from pathlib import Path
from textwrap import dedent, indent

import nbformat
import numpy as np
import pytest

from agents.exercises import check, check_cases

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
BODY = re.compile(r"^( +)raise NotImplementedError\(.*\)$", re.M)
PREDICTION = re.compile(r"^(\w+) = \.\.\.$", re.M)


def slips(answer, *changes):
    """The answer with each change in turn. A change is a pair of the old and the new text."""
    assert all(old in answer for old, _ in changes)
    return [answer.replace(old, new) for old, new in changes]


# For each prediction, the right answer as it is worked out by hand, and a likely wrong one.
PREDICTIONS = {
    "1": {"score": ("-1 + 10", "10"), "score_in_ten_steps": ("19 - 7", "19")},
    "2": {"score": ("7 - 8", "7")},
    "3": {"fewest_steps_cost": ("1 + 1 + 10 + 1", "4"), "cheapest_cost": ("2 + 4 + 2", "13")},
    "4": {"q_of_up": ("-0.04 + 0.8 * -0.04 + 0.1 * -0.04 + 0.1 * 1", "0.064")},
    "5": {"first_reward_to_go": ("-1 + 0.5 * 2 + 0.25 * 8", "9")},
    "6": {
        "after_second_step": ("3.75 + 0.25 * (9 - 3.75)", "5.5"),
        "after_many_steps": ("1 + 0.8 * 10", "10"),
        "earns_more": ("'SARSA'", "'Q-learning'"),
    },
    "7": {"belief_in_cell_0": ("0.4 / (0.4 + 0.05 + 0.05)", "0.4")},
    "8": {"regret": ("3 - (0.1 * 0 + 0.7 * 3 + 0.1 * 1 + 0.1 * 2)", "0.8")},
    "9": {"largest_error": ("0.001 * 0.99 / 0.01", "0.001")},
}

REFLEX = """
    if status == "Dirty":
        return "Suck"
    elif location == loc_A:
        return "Right"
    return "Left"
"""
WANDER = "return 'Suck' if observation['dirty'] else random.choice(MOVES)"
QUITTER = """
    if observation["dirty"]:
        self.fruitless = 0
        return "Suck"
    if self.fruitless >= self.patience:
        return "NoOp"
    self.fruitless += 1
    return random.choice(MOVES)
"""
BREADTH_FIRST = """
    while frontier:
        state = frontier.popleft()
        if problem.is_goal(state):
            return steps[state]
        for action in problem.get_actions(state):
            after, cost = problem.get_transition_result(state, action)
            if after not in steps:
                steps[after] = steps[state] + 1
                frontier.append(after)
    return -1
"""
BY_LAYERS = """
    layer = {start}
    for depth in range(10):
        if any(map(problem.is_goal, layer)):
            return depth
        layer = {problem.get_transition_result(s, a)[0] for s in layer for a in range(4)}
    return -1
"""
MANHATTAN = "return abs(state[0] - goal[0]) + abs(state[1] - goal[1])"
Q_VALUE = """
    total = 0
    for after, p in maze.get_next_states_and_probs(state, action):
        total += p * values.get(after, 0)
    return maze.get_reward(state) + gamma * total
"""
VALUE_ITERATION = """
    for sweep in range(1000):
        old, values = values, {}
        for s in maze.get_states():
            values[s] = max(q_value(maze, old, s, a, gamma) for a in maze.get_actions(s))
        if max(abs(values[s] - old[s]) for s in maze.get_states()) < 1e-6:
            break
    return values
"""
IN_PLACE = """
    values[None] = 0
    for _ in range(60):
        for s in maze.get_states():
            values[s] = np.max([q_value(maze, values, s, a, gamma) for a in range(4)])
    return values
"""
REWARDS_TO_GO = """
    sums, total = [], 0
    for reward in reversed(rewards):
        total = reward + gamma * total
        sums.append(total)
    return sums[::-1]
"""
MOVE_RIGHT = """
    new = [0] * len(belief)
    for cell, p in enumerate(belief):
        new[cell] += (1 - success) * p
        new[min(cell + 1, len(belief) - 1)] += success * p
    return new
"""
EPSILON_GREEDY = "return [epsilon / len(q) + (1 - epsilon) * (x == max(q)) for x in q]"
CAREFUL = """
    transitions, rewards = mdp.to_scipy()
    values = np.zeros(mdp.n_states)
    while True:
        q = rewards + gamma * (transitions @ values).reshape(rewards.shape)
        old, values = values, q.max(axis=1)
        if abs(values - old).max() <= tol * (1 - gamma) / gamma:
            return values
"""


def updates(ahead, *wrong_aheads):
    """The answers for an update towards `reward + gamma * ahead`."""
    usual = f"return old + alpha * (reward + gamma * {ahead} - old)"
    mixed = f"return (1 - alpha) * old + alpha * (reward + gamma * {ahead})"
    reversed_alpha = f"return alpha * old + (1 - alpha) * (reward + gamma * {ahead})"
    changes = [(ahead, wrong) for wrong in wrong_aheads]
    return [usual, mixed], [
        *slips(usual, ("gamma * ", ""), (" - old", ""), ("old + ", ""), *changes),
        reversed_alpha,
        *slips(reversed_alpha, *changes),
    ]


# For each function that the student writes, right bodies in several styles, and wrong ones.
BODIES = {
    "reflex": (
        [
            REFLEX,
            "return 'Suck' if status != 'Clean' else {loc_A: 'Right', loc_B: 'Left'}[location]",
        ],
        slips(REFLEX, ("loc_A", "loc_B"), ("loc_A", "'A'"), (' == "Dirty"', ""), ("Suck", "suck")),
    ),
    "entries": (
        ["return sum(4**t for t in range(1, steps + 1))", "return (4 ** (steps + 1) - 4) / 3"],
        ["return 4**steps", "return 4 * steps", "return sum(4**t for t in range(steps + 1))"],
    ),
    "wander": (
        [
            *slips(WANDER, ("choice(MOVES)", "sample(MOVES, 1)[0]"), ("random", "np.random")),
            "return 'Suck' if observation['dirty'] == 1 else MOVES[random.randint(0, 3)]",
            WANDER,
        ],
        slips(
            WANDER,
            ("random.choice(MOVES)", "'Right'"),
            ("random.choice", "random.choices"),
            ("MOVES", "MOVES[:3]"),
            ("MOVES", "[*MOVES, 'NoOp']"),
            ("['dirty']", ""),
        ),
    ),
    "Quitter": (
        [QUITTER, *slips(QUITTER, (">=", "=="), ("random.choice(MOVES)", "wander(observation)"))],
        slips(
            QUITTER,
            (">=", ">"),
            ("self.fruitless = 0", "fruitless = 0"),
            ("+= 1", "+ 1"),
            ("random.choice(MOVES)", "'Right'"),
        ),
    ),
    "fewest_steps": (
        [BREADTH_FIRST, BY_LAYERS],
        slips(BREADTH_FIRST, ("popleft", "pop"), ("+ 1", "+ cost"), ("return -1", "return 0")),
    ),
    "manhattan": (
        [MANHATTAN, "return np.abs(np.subtract(state, goal)).sum()"],
        [*slips(MANHATTAN, ("abs", ""), (") + abs(", " + ")), "return math.dist(state, goal)"],
    ),
    "q_value": (
        [Q_VALUE, *slips(Q_VALUE, ("values.get(after, 0)", "(values[after] if after else 0)"))],
        slips(
            Q_VALUE,
            ("gamma * ", ""),
            ("+=", "="),
            ("p * ", ""),
            ("values.get(after, 0)", "values[after]"),
            ("maze.get_reward(state) + gamma * total", "gamma * (maze.get_reward(state) + total)"),
        ),
    ),
    "value_iteration": (
        [VALUE_ITERATION, IN_PLACE],
        slips(
            VALUE_ITERATION,
            ("= max(", "= min("),
            ("abs", ""),
            ("values, {}", "values, values"),
            ("range(1000)", "range(5)"),
            ("a, gamma", "a, 1"),
            ("if max", "if min"),
        ),
    ),
    "rewards_to_go": (
        [
            REWARDS_TO_GO,
            "return [np.polyval(rewards[t:][::-1], gamma) for t in range(len(rewards))]",
        ],
        slips(
            REWARDS_TO_GO,
            ("[::-1]", ""),
            ("gamma * ", ""),
            ("reversed", ""),
            ("reward + gamma * total", "gamma * (reward + total)"),
            ("sums[::-1]", "total"),
        ),
    ),
    "td_update": updates("ahead", "old"),
    "q_update": updates("max(ahead)", "min(ahead)", "max(0, *ahead)", "np.argmax(ahead)"),
    "sarsa_update": updates("ahead[next_action]", "min(ahead)", "max(ahead)", "ahead[0]"),
    "update": (
        [
            "return belief * likelihood / (belief @ likelihood)",
            "belief *= likelihood\nreturn [p / sum(belief) for p in belief]",
        ],
        ["return belief * likelihood", "return likelihood / sum(likelihood)", "return belief"],
    ),
    "move_right": (
        [MOVE_RIGHT, *slips(MOVE_RIGHT, ("[0] * len(belief)", "np.zeros_like(belief)"))],
        slips(
            MOVE_RIGHT,
            ("+=", "="),
            ("[0] * len(belief)", "belief"),
            ("min(cell + 1, len(belief) - 1)", "cell + 1"),
            ("min(cell + 1, len(belief) - 1)", "(cell + 1) % len(belief)"),
        ),
    ),
    "epsilon_greedy": (
        [
            EPSILON_GREEDY,
            "p = np.full(len(q), epsilon / len(q))\np[np.argmax(q)] += 1 - epsilon\nreturn p",
        ],
        [
            *slips(EPSILON_GREEDY, ("max", "min"), ("len(q)", "4")),
            "return [1 - epsilon if x == max(q) else epsilon / (len(q) - 1) for x in q]",
        ],
    ),
    "careful": (
        [CAREFUL, *slips(CAREFUL, (" / gamma", ""))],
        [*slips(CAREFUL, (" * (1 - gamma) / gamma", ""), ("abs", "")), "return hasty(mdp, gamma)"],
    ),
}


def answered(source, body):
    return BODY.sub(lambda gap: indent(dedent(body), gap[1]), source)


def predicted(source, lesson, which):
    return PREDICTION.sub(lambda gap: f"{gap[1]} = {PREDICTIONS[lesson][gap[1]][which]}", source)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_runs_and_its_exercises_check_themselves(path, folder, capsys):
    random.seed(0)
    shown = []
    names = {"__name__": "__main__", "display": shown.append}
    notebook = nbformat.read(path, as_version=4)
    assert "%pip install" in notebook.cells[0].source
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]

    def run(code):
        exec(code, names)
        return capsys.readouterr().out

    def verdicts(code):
        return set(re.findall("^(Right|Wrong|To do):", run(code), re.M))

    for cell in cells:
        is_exercise = BODY.search(cell) or PREDICTION.search(cell)
        assert verdicts(cell) == ({"To do"} if is_exercise else set()), cell

    run("import math\nimport numpy as np")
    for cell in cells:
        if PREDICTION.search(cell):
            assert verdicts(predicted(cell, path.name[0], 1)) == {"Wrong"}, cell
            assert verdicts(predicted(cell, path.name[0], 0)) == {"Right"}, cell
        elif BODY.search(cell):
            rights, wrongs = BODIES[re.match(r"\w+ (\w+)", cell)[1]]
            assert verdicts(answered(cell, "pass")) in ({"To do"}, {"Wrong"})
            for wrong in wrongs:
                assert re.fullmatch(
                    "Wrong: with .+=.+ should be .+\n", run(answered(cell, wrong))
                ), wrong
            for right in rights:
                assert verdicts(answered(cell, right)) == {"Right"}, right
        elif re.search(r"^if \w+_right", cell, re.M):
            shown.clear()
            assert run(cell) or shown, cell


@pytest.mark.parametrize(
    ("answer", "expected", "message"),
    [
        (np.array([1, 2.0000001]), (1, 2), "Right: x"),
        (np.float64(0.25), 0.5, "Wrong: x should be 0.5, not 0.25."),
        (float("nan"), 1, "Wrong: x should be 1, not nan."),
        ({(0, 1): 1, (0, 2): 5}, {(0, 1): 1, (0, 2): 2}, "Wrong: x at (0, 2) should be 2, not 5."),
        ({"Up": 1}, {"Suck": 1}, "Wrong: x at 'Suck' should be 1, but it is missing."),
        ({"Up": 1, "Suck": 1}, {"Suck": 1}, "Wrong: x should have nothing at 'Up'."),
        ([1, 3], [1, 2], "Wrong: x at index 1 should be 2, not 3."),
        ([1], [1, 2], "Wrong: x should be [1, 2], of length 2, not [1]."),
        (..., 1, "To do: x has no value yet."),
    ],
)
def test_a_check_names_the_first_difference(answer, expected, message, capsys):
    check("x", lambda: answer, expected)
    assert capsys.readouterr().out == f"{message}\n"


def test_a_case_is_named_as_it_was_before_the_answer_changed_it(capsys):
    cases = [([1, 2], 2), ([3, 1], 3)]
    assert not check_cases("the largest", lambda numbers: numbers.pop(), cases)
    assert (
        capsys.readouterr().out == "Wrong: with numbers=[3, 1], the largest should be 3, not 1.\n"
    )
    assert cases == [([1, 2], 2), ([3, 1], 3)]
