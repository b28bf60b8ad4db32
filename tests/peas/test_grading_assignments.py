"""On each shipped assignment, right programs earn 1, and the classic wrong ones at most a half.

The programs run in this process, and their answers go to the same judges as a student's.
"""

import collections
import contextlib
import functools
import heapq
import os
import random
import runpy
from pathlib import Path

import numpy as np
import pytest

from agents.base import action_number
from kuimaze2 import Action, RLProblem
from peas.grading.exam import Materials
from peas.grading.kinds import mistakes, paths
from peas.grading.kinds.programs import _plain_policy
from peas.grading.kinds.standards import Play
from peas.grading.marks import Mark
from peas.scoring.roster import make_agent
from peas.worlds.seeding import play_episode

EXAMPLES = Path(__file__).parents[2] / "examples" / "grading"
SEEDS = range(int(os.environ.get("EXAMPLES", "4")))


@functools.cache
def exam(kind, seed):
    return Materials(EXAMPLES / kind / "assignment.toml").exam(seed)


def shipped(kind, name):
    return runpy.run_path(EXAMPLES / kind / name)[exam(kind, 0).assignment.entry]


def mark_of(verdicts):
    return Mark(submission="", digest="", verdicts=list(verdicts))


def assert_told(mark, why):
    assert mark.score <= 0.5
    assert why in mark.diagnosis if why else mark.note


# Search.


def best_first(env, weights=(1, 0), unit=False, early=False, avoid=False):
    """`weights` are those of the cost so far and of the Manhattan distance."""
    [goal], reached = env.get_goals(), {env.get_start(): 0}
    frontier = [(0, 0, [env.get_start()])]
    while frontier:
        _, cost, path = heapq.heappop(frontier)
        if env.is_goal(path[-1]):
            return path
        for action in env.get_actions(path[-1]):
            child, step = env.get_transition_result(path[-1], action)
            if avoid and step > 1:
                continue
            if early and env.is_goal(child):
                return [*path, child]
            if (total := cost + (1 if unit else step)) < reached.get(child, np.inf):
                reached[child] = total
                distance = abs(child.r - goal.r) + abs(child.c - goal.c)
                rank = weights[0] * total + weights[1] * distance
                heapq.heappush(frontier, (rank, total, [*path, child]))
    return None


def bellman_ford(env):
    best, waiting = {env.get_start(): (0, [env.get_start()])}, [env.get_start()]
    for state in waiting:
        for action in reversed(env.get_actions(state)):
            child, step = env.get_transition_result(state, action)
            if best[state][0] + step < best.get(child, [np.inf])[0]:
                best[child] = best[state][0] + step, [*best[state][1], child]
                waiting.append(child)
    return min((best[goal] for goal in env.get_goals() if goal in best), default=(0, None))[1]


def search_mark(program, seed):
    return mark_of(one.judge(program(one._problem())) for one in exam("search", seed).questions)


@pytest.mark.parametrize(
    "program",
    [
        lambda env: shipped("search", "solution.py")(env).find_path(),
        functools.partial(best_first, weights=(1, 1)),
        bellman_ford,
    ],
)
def test_a_right_search_earns_1(program):
    assert [search_mark(program, seed).score for seed in SEEDS] == [1] * len(SEEDS)


@pytest.mark.parametrize(
    ("program", "why"),
    [
        (functools.partial(best_first, unit=True), paths.NO_COSTS),
        (functools.partial(best_first, early=True), paths.EARLY_GOAL),
        (functools.partial(best_first, avoid=True), paths.NO_DANGERS),
        (functools.partial(best_first, weights=(0, 1)), None),
        (lambda env: shipped("search", "starter.py")(env).find_path(), paths.NO_SEARCH),
    ],
)
def test_a_wrong_search_earns_at_most_a_half(program, why):
    for seed in SEEDS:
        assert_told(search_mark(program, seed), why)


# Planning.


def value_iteration(
    env, gamma=0.95, epsilon=1e-6, sweeps=9999, in_place=False, slips=True, paid=None, first=0.0
):
    """`paid` replaces rewards."""
    rewards = {s: (paid or {}).get(env.get_reward(s), env.get_reward(s)) for s in env.get_states()}
    outcomes = {s: [env.get_next_states_and_probs(s, a) for a in Action] for s in rewards}
    if not slips:
        outcomes = {s: [[(pairs[0][0], 1)] for pairs in row] for s, row in outcomes.items()}
    values = dict.fromkeys(rewards, first) | {None: 0.0}

    def q(state, values):
        future = [sum([p * values[after] for after, p in pairs]) for pairs in outcomes[state]]
        return [rewards[state] + gamma * one for one in future]

    for _ in range(sweeps):
        old = values.copy()
        for state in rewards:
            values[state] = max(q(state, values if in_place else old))
        if max(abs(values[s] - old[s]) for s in old) < epsilon:
            break
    return {state: Action(np.argmax(q(state, values))).name.title() for state in rewards}


def policy_iteration(env):
    transitions, rewards = env.to_mdp().to_scipy()
    transitions = transitions.toarray().reshape(*rewards.shape, -1)
    states, policy = np.arange(len(rewards)), np.zeros(len(rewards), int)
    for _ in range(30):
        system = np.eye(len(states)) - 0.95 * transitions[states, policy]
        policy = (transitions @ np.linalg.solve(system, rewards[:, 0])).argmax(axis=1)
    return dict(zip(env.get_states(), policy, strict=True))


def mdp_mark(program, seed):
    questions = exam("mdp", seed).questions
    return mark_of(one.judge(_plain_policy(program(one._problem()), ())) for one in questions)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    for module in ("policies", "paths", "episodes"):
        monkeypatch.setattr(f"peas.grading.kinds.{module}.png", lambda frame: "")
    for picture in ("of_path", "of_policy"):
        monkeypatch.setattr(f"peas.grading.kinds.pictures.{picture}", lambda *_: None)


@pytest.mark.parametrize(
    "program",
    [
        lambda env: shipped("mdp", "solution.py")(env, 0.95, 1e-6).find_policy(),
        functools.partial(value_iteration, in_place=True, epsilon=1e-4, first=-1.0),
        policy_iteration,
    ],
)
def test_a_right_planner_earns_1(program):
    assert [mdp_mark(program, seed).score for seed in SEEDS] == [1] * len(SEEDS)


@pytest.mark.parametrize(
    ("bug", "why"),
    [
        (dict(slips=False), mistakes.NO_SLIPS),
        (dict(gamma=1), mistakes.NO_DISCOUNT),
        (dict(paid={-0.04: 0}), mistakes.FREE_STEPS),
        (dict(paid={1: 0, -1: 0}), mistakes.NO_ENDINGS),
        (dict(paid={1: 1.95, -1: -1.95}), mistakes.DOUBLE_ENDINGS),
        (dict(sweeps=5), mistakes.STOPS_EARLY),
        (dict(sweeps=5, in_place=True), mistakes.STOPS_EARLY),
    ],
)
def test_a_wrong_planner_earns_at_most_a_half(bug, why):
    for seed in SEEDS:
        assert_told(mdp_mark(functools.partial(value_iteration, **bug), seed), why)


# Learning.


def temporal_difference(env, steps=40_000, on_policy=False, endings=True):
    """Episodes from the start, with a learning rate and an exploration that decay."""
    q = {state: [0.0] * 4 for state in [*env.get_states(), None]}
    visits, state = collections.Counter(), env.reset()
    for step in range(steps):
        explores = random.random() > step / steps + 0.2
        action = random.randrange(4) if explores else q[state].index(max(q[state]))
        after, reward, finished = env.step(action)
        visits[state, action] += 1
        future = max(q[after])
        if on_policy:  # expected SARSA
            future += max(0, 0.8 - step / steps) * (sum(q[after]) / 4 - future)
        if endings or not finished:
            rate = 10 / (9 + visits[state, action])
            q[state][action] += rate * (reward + 0.95 * future - q[state][action])
        state = env.reset() if finished else after
    return {state: values.index(max(values)) for state, values in q.items()}


def learned_model(env, samples=100):
    counts = collections.defaultdict(collections.Counter)
    for state in env.get_states():
        for action in list(range(4)) * samples:
            env.reset(state)
            after, env.paid[state], _ = env.step(action)
            counts[state, action][after] += 1 / samples
    env.get_reward = env.paid.get
    env.get_next_states_and_probs = lambda *pair: list(counts[pair].items())
    return value_iteration(env, epsilon=1e-3)


def towards_the_top_right(env):
    return {s: Action.UP if (s.r - 1, s.c) in env.get_states() else 1 for s in env.get_states()}


class Learner(RLProblem):
    """It stands for a student's process as well as for the problem in it."""

    def __init__(self, question, program):
        super().__init__(question._problem().map, question._assignment.action_probs)
        self.paid, self._maze = {}, question._problem()
        random.seed(question.seed)
        answer = _plain_policy(program(self), ())
        self._messages = [("answer", answer)]
        if self._current is not None or self.paid:
            self._messages.append(("steps", (*self.get_states()[0], 0, 1)))

    def receive(self, *kinds):
        return self._messages.pop()

    def send(self, message):
        pass


def rl_mark(program, seed):
    return mark_of(
        one.pose(lambda one=one: contextlib.nullcontext(Learner(one, program)))
        for one in exam("rl", seed).questions
    )


RIGHT_LEARNERS = [
    lambda env: shipped("rl", "solution.py")(env, 0.95, 0.02).learn_policy(),
    temporal_difference,
    functools.partial(temporal_difference, on_policy=True),
    learned_model,
]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_right_learner_earns_1(seed):
    """Learning is slow, so the programs take turns."""
    assert rl_mark(RIGHT_LEARNERS[seed % len(RIGHT_LEARNERS)], seed).score == 1


@pytest.mark.parametrize(
    ("program", "why"),
    [
        (lambda env: dict.fromkeys(env.get_states(), Action.RIGHT), mistakes.ONE_ACTION),
        (towards_the_top_right, mistakes.NO_STEPS),
        (functools.partial(temporal_difference, steps=1000, endings=False), None),
        (
            lambda env: shipped("rl", "starter.py")(env, 0.95, 0.02).learn_policy(),
            mistakes.NO_POLICY,
        ),
    ],
)
def test_a_wrong_learner_earns_at_most_a_half(program, why):
    for seed in SEEDS:
        assert_told(rl_mark(program, seed), why)


# Agents.


def explorer(order=(0, 1, 2, 3), backtracks=True, sucks=True, heeds_bumps=True):
    """The shipped agent, which tries its moves in another order or has a bug."""
    module = runpy.run_path(EXAMPLES / "agent" / "solution.py")
    moves, agent = module["Agent"].act.__globals__["MOVES"], module["Agent"]()
    for name in np.array(list(moves))[list(order)].tolist():
        moves[name] = moves.pop(name)
    act = agent.act

    def with_bugs(seen):
        action = act({"bump": seen["bump"] and heeds_bumps, "dirty": seen["dirty"] and sucks})
        return action if backtracks or agent.attempt or action == "Suck" else stop()

    def stop():
        agent.trail.clear()
        agent.tried |= {(agent.here[0] + r, agent.here[1] + c) for r, c in moves.values()}
        return "NoOp"

    agent.act = with_bugs
    return agent


def agent_verdict(agent, seed):
    [question] = exam("agent", seed).questions
    plays = {}
    with question._task() as task:
        agent = make_agent(agent, task)
        act = agent.act
        for number, start in enumerate(question._starts):
            play = plays[number] = Play()

            def noting(seen, play=play):
                play.actions.append(action_number(act(seen), task.action_names))
                return play.actions[-1]

            agent.act = noting
            play.score = play_episode(task, agent, start).score
    return question._judge(plays)


@pytest.mark.parametrize("make", [explorer, lambda: explorer((3, 1, 2, 0)), lambda: "model-based"])
def test_a_right_agent_earns_1(make):
    assert [agent_verdict(make(), seed).score for seed in SEEDS] == [1] * len(SEEDS)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: shipped("agent", "starter.py"), "NoOp 100%"),
        (lambda: "randomized-reflex", "never chose NoOp"),
        (lambda: explorer(backtracks=False), "NoOp"),
        (lambda: explorer(sucks=False), "never chose Suck"),
        (lambda: explorer(heeds_bumps=False), "never chose"),
    ],
)
def test_a_wrong_agent_earns_at_most_a_half(make, why):
    for seed in SEEDS:
        verdict = agent_verdict(make(), seed)
        assert verdict.score <= 0.5 and why in verdict.remarks[0]
