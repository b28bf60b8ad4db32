"""A world from rules: its env samples what the rules say, and its optimum is theirs."""

import copy
import functools
import itertools
import pickle
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import gridcore
import peas
from agents import textbook
from agents.planning import solve, solve_pomdp
from gridcore import ModelEnv, ModelVectorEnv, Rules, TabularMDP, TabularPOMDP
from gridcore.errors import InputError, LimitError
from gridcore.models import listing
from peas.worlds import task_of

EXAMPLES = ("VacuumBattery-v0", "MazeKeys-v0", "TMaze-v0")


class Lottery(Rules):
    actions, max_steps = ("Play", "Leave"), 20

    def __init__(self, coins=5):
        self.coins = coins

    def start(self):
        return self.coins

    def outcomes(self, state, action):
        if action == "Leave" or state == 0:
            return [(1.0, None, state)]
        return [(0.4, min(state + 2, 10), 0), (0.6, state - 1, 0)]

    def observe(self, state):
        return {"coins": state}


gridcore.register_world("Lottery-v0", Lottery)


class Drawn(Rules):
    """Random rules over the states "a" to "e", with endings, repeats and forbidden actions."""

    actions, max_steps = ("x", "y", "z"), 4

    def __init__(self, seed):
        rng = random.Random(seed)

        def shares(count):
            weights = [rng.choice([0, 1, 1, 3]) for _ in range(count - 1)] + [1]
            return [weight / sum(weights) for weight in weights]

        self.first = dict(zip("ab", shares(2), strict=True))
        self.table = {
            pair: [(p, rng.choice([*"abcde", None]), rng.randint(-3, 3)) for p in shares(count)]
            if (count := rng.choice([0, 1, 2, 4]))
            else []
            for pair in itertools.product("abcde", self.actions)
        }

    def start(self):
        return self.first

    def outcomes(self, state, action):
        return self.table[state, action]

    def taken(self, state, action):
        """A forbidden action does what the first available one does."""
        listed = (self.outcomes(state, one) for one in (action, *self.actions))
        return next(filter(None, listed), [(1, None, 0)])


class Foggy(Drawn):
    max_steps = 3

    def observe(self, state):
        is_early = state < "c"
        return [(0.8, {"early": is_early, "pair": (1, -2)}), (0.2, {"early": 0, "pair": (0, 0)})]


@given(st.integers(0, 10**6))
def test_the_optimum_is_that_of_a_plain_recursion(seed):
    rules = Drawn(seed)

    @functools.cache
    def value(state, steps):
        if state is None or steps == 0:
            return 0
        return max(
            sum(p * (reward + value(after, steps - 1)) for p, after, reward in outcomes)
            for outcomes in (rules.taken(state, action) for action in rules.actions)
        )

    env = ModelEnv(rules)
    (row,) = peas.compare(env, ["optimal"], 5)
    firsts = [env.get_states()[env.reset(seed=k)[0]["state"]] for k in range(5)]
    assert row["optimum"] == pytest.approx(np.mean([value(first, 4) for first in firsts]))
    assert row["optimum_kind"] == "exact"


@given(st.integers(0, 10**6))
def test_sampled_steps_agree_with_the_rules(seed):
    rules, n = Drawn(seed), 2000
    envs = ModelVectorEnv(n, model=rules)
    states = envs.get_states()
    for state, (number, action) in itertools.product(states, enumerate(rules.actions)):
        envs.reset(seed=seed, options={"start": state})
        masks = [bool(rules.outcomes(state, one)) for one in rules.actions]
        assert envs.action_masks()[0].tolist() == (masks if any(masks) else [True] * 3)
        seen, rewards, ended, _, _ = envs.step(np.full(n, number))
        stated, model = Counter(), Counter()
        for p, after, reward in rules.taken(state, action):
            ends = after is None or not any(rules.outcomes(after, one) for one in rules.actions)
            stated[after or state, reward, ends] += p
            model[after] += p
        steps = Counter(zip([states[s] for s in seen["state"]], rewards, ended, strict=True))
        assert set(steps) <= set(stated)
        for step, p in stated.items():
            low, high = binom.interval(1 - 1e-9, n, min(p, 1))
            assert low <= steps[step] <= high
        assert dict(envs.get_next_states_and_probs(state, action)) == pytest.approx(+model)


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 10**6))
def test_with_hidden_states_the_bounds_hold_the_best_score_over_histories(seed):
    rules = Foggy(seed)

    def value(weights, steps):
        """`weights` gives each state's probability, jointly with the history so far."""
        by_percept = {}
        for state, weight in weights.items():
            for p, readings in rules.observe(state):
                by_percept.setdefault(tuple(readings.values()), Counter())[state] += weight * p
        return sum(max(q(w, a, steps) for a in rules.actions) for w in by_percept.values())

    def q(weights, action, steps):
        total, later = 0, Counter()
        for state, weight in weights.items():
            for p, after, reward in rules.taken(state, action):
                total += weight * p * reward
                later[after] += weight * p
        later.pop(None, None)
        return total + (value(later, steps - 1) if steps > 1 else 0)

    solution = solve_pomdp(ModelEnv(rules), tol=1e-6)
    assert [solution.lower, solution.upper] == pytest.approx([value(rules.first, 3)] * 2, abs=1e-5)


@pytest.mark.parametrize("name", [*EXAMPLES, "Lottery-v0", "Flat/TMaze-v0", "Flat/Lottery-v0"])
def test_both_checks_pass_and_the_vector_env_equals_single_envs(name):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    env = gym.make(name)
    check_env(env.unwrapped, skip_render_check=name != "TMaze-v0")
    check_for_sb3(env)
    native, singles = (gym.make_vec(name, 5, mode) for mode in ("vector_entry_point", "sync"))
    assert isinstance(native.unwrapped, ModelVectorEnv)
    np.testing.assert_equal(native.reset(seed=3), singles.reset(seed=3))
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(150, 5)):
        np.testing.assert_equal(native.step(actions), singles.step(actions))


def test_a_copy_made_in_an_episode_goes_on_alike():
    env = gym.make("Lottery-v0", coins=9, max_steps=6)
    env.reset(seed=1)
    env.step(0)
    others = copy.deepcopy(env), pickle.loads(pickle.dumps(gym.make("TMaze-v0")))
    assert [env.step(0) for _ in range(5)] == [others[0].step(0) for _ in range(5)]
    assert others[1].reset(seed=0) == gym.make("TMaze-v0").reset(seed=0)


def test_the_planners_and_the_planning_methods_speak_of_the_rules_own_states():
    env = gym.make("Lottery-v0", coins=9).unwrapped
    assert sorted(env.get_states()) == list(range(11)) and env.get_actions(9) == ["Play", "Leave"]
    assert dict(env.get_next_states_and_probs(9, "Play")) == {10: 0.4, 8: 0.6}
    assert env.get_next_states_and_probs(9, 1) == [(None, 1)] and not env.is_terminal(0)
    assert (env.get_reward(9, "Leave"), env.get_reward(0)) == (9, 0)
    with pytest.raises(InputError, match="depends on the action"):
        env.get_reward(9)
    values = dict(zip(env.get_states(), solve(env).values, strict=True))
    assert values[10] == pytest.approx(10) and values[3] > 3  # a play gains 0.2 on average
    assert textbook.value_iteration(env).values == pytest.approx(values, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "size", "optimum"),
    [
        ("TMaze-v0", 30, 1 - 0.01 * 30),
        ("MazeKeys-v0", 2, 1.0),
    ],
)
def test_the_examples_have_the_optimum_that_their_layout_gives(name, size, optimum):
    row = peas.compare(gym.make(name, size=size), None, 4)[-1]
    assert row["optimum"] == pytest.approx(optimum) == row["mean"]
    assert row["attainable"]["low"] == pytest.approx(optimum)


def test_the_battery_is_too_small_for_one_trip():
    env = gym.make("VacuumBattery-v0")
    agent, (seen, _) = peas.make_agent("optimal", env), env.reset(seed=0)
    charges, over = [], False
    while not over:
        seen, _, over, truncated, _ = env.step(agent.act(seen))
        charges.append(seen["charge"])
        assert not truncated
    assert not seen["dirt"].any() and (np.diff(charges) > 0).any()


@dataclass(unsafe_hash=True)
class Counting:
    count: int

    def add(self):
        self.count += 1
        return [(1, None, 0)]


def test_states_get_their_numbers_whatever_order_the_rules_list_them_in():
    def deal(hands):
        class Cards(Rules):
            actions = ("Show",)

            def start(self):
                return dict.fromkeys(hands, 1 / 3)

            def outcomes(self, state, action):
                return [(1, None, min(state[1]))]

        return Cards

    # Numbers that collide in a small set keep the order in which they were added.
    one = [("a", frozenset([0, 8])), ("a", frozenset([4])), ("a", frozenset([1, 9]))]
    other = [("a", frozenset([9, 1])), ("a", frozenset([4])), ("a", frozenset([8, 0]))]
    assert repr(one[0]) != repr(other[2])
    tasks = [task_of(ModelEnv(deal(hands))) for hands in (one, other)]
    assert tasks[0].core.get_states() == tasks[1].core.get_states()
    assert tasks[0].layout() == tasks[1].layout() != {}


def changed(**members):
    return type("Changed", (Lottery,), members)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"outcomes": lambda _, s, a: [(0.33, s, 0)] * 3}, r"outcomes\(5, 'Play'\).*sum to 0.99,"),
        ({"outcomes": lambda _, s, a: [(0, s, 0)]}, r"outcomes\(5, 'Play'\).*sum to 0,"),
        ({"outcomes": lambda _, s, a: [(2, s, 0), (-1, s, 0)]}, "a probability is -1"),
        ({"outcomes": lambda _, s, a: [(1, [s], 0)]}, r"\(5, 'Play'\).*\[5\] cannot be hashed"),
        ({"outcomes": lambda _, s, a: [(1, s)]}, r"not a \(probability, next state, reward\)"),
        ({"outcomes": lambda _, s, a: (1.0, s, 0)}, r"not a \(probability"),
        ({"outcomes": lambda _, s, a: None}, r"outcomes\(5, 'Play'\): it gave None"),
        ({"outcomes": lambda _, s, a: [(1, s, np.nan)]}, "reward is not finite"),
        ({"outcomes": lambda _, s, a: [(1, s - 1, 1 // (s - 2))]}, r"\(2, 'Play'\): ZeroDiv.*line"),
        ({"outcomes": lambda _, s, a: [(1, s, random.random())]}, "draw no random numbers"),
        ({"observe": lambda _, s: {"x": (0,) * s if s < 7 else 0}}, r"observe\(7\).*shapes"),
        ({"observe": lambda _, s: {str(s): 0}}, r"observe\(7\).*shapes"),
        ({"observe": lambda _, s: {"x": s / 2}}, r"observe\(5\).*whole number"),
        ({"observe": lambda _, s: s}, "not a dict"),
        ({"observe": lambda _, s: [(0.5, {"x": 0})]}, r"observe\(5\).*sum to 0.5"),
        ({"start": lambda _: [1]}, r"start\(\).*cannot be hashed"),
        ({"start": lambda _: {1: 0.5, 2: 0.4}}, r"start\(\).*sum to 0.9"),
        ({"start": lambda _: None}, "None is not a state"),
        ({"start": lambda _: random.randrange(9)}, "draw no random numbers"),
        ({"observe": lambda _, s: {"x": random.random() < 1e-9}}, "draw no random numbers"),
        ({"observe": lambda _, s, own=random.Random(0): {"x": own.random() < 0.6}}, "varying"),  # noqa: B008
        (
            {"start": lambda _: Counting(0), "outcomes": lambda _, s, a: s.add()},
            "changed the state",
        ),
        ({"actions": "Play"}, "tuple of different names"),
    ],
)
def test_a_mistake_in_the_rules_gets_one_line_that_names_its_place(members, words):
    with pytest.raises(InputError, match=words) as caught:
        ModelEnv(changed(**members))
    assert "\n" not in str(caught.value)


def test_rules_without_end_are_refused_at_a_stated_limit(monkeypatch):
    monkeypatch.setattr(listing, "MAX_STATES", 3000)
    assert (
        len(ModelEnv(changed(outcomes=lambda _, s, a: [(1, (s + 1) % 3000, 0)])).get_states())
        == 3000
    )
    with pytest.raises(LimitError, match="more than 3,000 states"):
        ModelEnv(changed(outcomes=lambda _, s, a: [(1, s + 1, 0)]))
    monkeypatch.setattr(listing, "MAX_BYTES", -(10**9))
    with pytest.raises(LimitError, match="GB"):
        ModelEnv(changed(outcomes=lambda _, s, a: [(1, s + 1, 0)]))


def test_an_unknown_argument_is_named():
    with pytest.raises(InputError, match="did you mean 'coins'"):
        gym.make("Lottery-v0", coin=3)


def test_a_pomdp_senses_after_each_action_and_its_discount_sets_the_step_limit():
    stay = np.eye(2)[:, None].repeat(3, axis=1)
    mdp = TabularMDP.from_arrays(stay, [[0, 1, -1], [0, -1, 1]], discount=0.75)
    sensing = np.full((2, 3, 2), 0.5)
    sensing[:, 0] = np.eye(2)  # the first action shows the state
    env = ModelEnv(TabularPOMDP.from_mdp(mdp, sensing))
    assert env.reset(seed=0, options={"start": 1})[0] == {"percept": 2}
    assert env.step(0)[:2] == ({"percept": 1}, 0) and env.step(2)[1] == 1
    (row,) = peas.compare(env, ["point-based"], 10)
    assert (row["step_limit"], row["optimum"], row["mean"]) == (4, 4, 3)
    assert row["attainable"]["high"] == pytest.approx(3, abs=1e-3)


def test_masks_that_tell_the_state_leave_only_the_optimum_as_a_bound():
    class Doors(Rules):
        actions = ("Left", "Right", "Knock")

        def start(self):
            return {"Left": 0.5, "Right": 0.5}

        def outcomes(self, state, action):
            return [] if (state, action) == ("Left", "Knock") else [(1, None, action == state)]

        def observe(self, state):
            return {"light": 0}

    assert peas.compare(ModelEnv(Doors), ["random"], 4)[0]["attainable"]["high"] == 1


def test_a_world_with_forbidden_actions_is_graded_exactly(folder):
    Path("steps.py").write_text(
        "import gridcore\n"
        "class Steps(gridcore.Rules):\n"
        "    actions = ('Leap', 'Step', 'Stop')\n"
        "    def start(self): return 0\n"
        "    def outcomes(self, state, action):\n"
        "        return {'Leap': [], 'Step': [(1, None, 1)], 'Stop': [(1, None, 0)]}[action]\n"
    )
    Path("a.toml").write_text(
        'kind = "agent"\nentry = "act"\nenv = "steps.py:Steps"\nepisodes = 2\n'
    )
    Path("class").mkdir()
    for action in ("Step", "Stop"):
        Path(f"class/{action}.py").write_text(f"def act(seen): return {action!r}\n")
    assert [row["score"] for row in peas.grade("a.toml", "class", "out", jobs=1)] == [1, 0]
