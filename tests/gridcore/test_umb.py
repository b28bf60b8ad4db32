"""UMB files: the objectives, what is refused, and damaged archives."""

import gzip
import io
import itertools
import json
import lzma
import pickle
import tarfile
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.planning import backward_induction, certify, evaluate_policy, solve
from gridcore import ModelEnv, load_model, save_model
from gridcore.errors import FileError, InputError, LimitError
from peas.planning.problems import problem_of

INF = np.inf
REWARDS = "annotations/rewards/0"
# Each state's choices, as (reward, {target: probability}). State 1 is the goal and 2 a deadlock.
RISK = [[(1, {1: 0.75, 2: 0.25}), (2, {3: 1})], [(7, {1: 1})], [], [(3, {1: 0.5, 3: 0.5})]]


def members_of(states, goal=(1,), bad=(), initial=(0,), **system):
    choices = [choice for state in states for choice in state]
    branches = [branch for _, outcomes in choices for branch in outcomes.items()]

    def bits(chosen):
        return np.packbits(np.isin(np.arange(64), chosen), bitorder="little").tobytes()

    double = {"type": "double", "size": 64}
    counts = {"#states": len(states), "#choices": len(choices), "#branches": len(branches)}
    kind = {"time": "discrete", "#players": 1, "branch-probability-type": double}
    reward = {"alias": "cost", "applies-to": ["states", "choices", "branches"], "type": double}
    return {
        "index.json": {
            "format-version": 1,
            "transition-system": kind | counts | system,
            "annotations": {"aps": {"goal": {}, "b": {"alias": "bad"}}, "rewards": {"0": reward}},
        },
        "state-to-choices.bin": np.cumsum([0, *map(len, states)]).tobytes(),
        "choice-to-branches.bin": np.cumsum([0, *(len(c) for _, c in choices)]).tobytes(),
        "branch-to-target.bin": np.array([t for t, _ in branches], "<u8").tobytes(),
        "branch-to-probability.bin": np.array([p for _, p in branches], "<f8").tobytes(),
        "state-is-initial.bin": bits(initial),
        "annotations/aps/goal/states/values.bin": bits(goal),
        "annotations/aps/b/states/values.bin": bits(bad),
        f"{REWARDS}/choices/values.bin": np.array([r for r, _ in choices], "<f8").tobytes(),
    }


def tar_of(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, content in members.items():
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return file.getvalue()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("umb") / "model.umb"


def load(path, members, **objective):
    path.write_bytes(members if isinstance(members, bytes) else tar_of(members))
    return load_model(path, **objective)


def answers(mdp):
    solution = solve(mdp)
    assert solution.converged
    assert evaluate_policy(mdp, solution.policy) == pytest.approx(solution.values, abs=1e-6)
    return pytest.approx(-solution.values if mdp.from_costs else solution.values, abs=1e-6)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        ({"reach": "goal"}, [1, 1, 0, 1]),
        ({"reach": "goal", "minimise": True}, [0.75, 1, 0, 1]),
        ({"reach": "goal", "avoid": "bad"}, [0.75, 1, 0, 0]),
        ({"reach": "goal", "reward": "cost", "minimise": True}, [8, 0, INF, 6]),
        ({"reward": "cost", "minimise": True}, [INF, INF, 0, INF]),
    ],
)
def test_objectives(path, objective, expected):
    mdp = load(path, members_of(RISK, bad=(1, 3)), **objective)
    assert (mdp.start, mdp.discount, mdp.available.sum(axis=1).tolist()) == (0, 1, [2, 1, 1, 1])
    assert answers(mdp) == expected


def test_a_free_wait_does_not_count(path):
    members = members_of([[(0, {0: 1}), (5, {1: 1})], []])
    assert answers(load(path, members, reach="goal", reward="cost", minimise=True)) == [5, 0]


def test_an_infinite_maximum_leaves_the_other_states(path):
    mdp = load(path, members_of(RISK), reach="goal", reward="cost")
    assert answers(pickle.loads(pickle.dumps(mdp))) == [INF, 0, INF, 6]


@pytest.mark.parametrize("free", [[(0, {0: 1})], [(0, {2: 1})]])
@pytest.mark.parametrize("minimise", [False, True])
def test_a_goal_that_can_be_missed_allows_no_discount_and_no_step_limit(path, free, minimise):
    members = members_of([[*free, (5, {1: 1})], [], [(0, {0: 1})]])
    mdp = load(path, members, reach="goal", reward="cost", minimise=minimise)
    assert certify(mdp, solve(mdp).values).converged
    for use in (
        lambda: solve(mdp, 0.9),
        lambda: solve(mdp, method="lrtdp"),
        lambda: backward_induction(mdp, 10),
        lambda: evaluate_policy(mdp, [0, 0, 0], horizon=10),
        lambda: ModelEnv(mdp),
    ):
        with pytest.raises(InputError, match="may miss its goal"):
            use()


def earned(states, policy):
    """The reward until state 0 under PRISM's rule, by dense algebra on the file's own choices."""
    n = len(states)
    step, rewards = np.zeros((n, n)), np.zeros(n)
    for state in range(1, n):
        rewards[state], outcomes = states[state][policy[state]]
        step[state, list(outcomes)] = list(outcomes.values())
    leads = np.linalg.matrix_power(np.eye(n) + step, n) > 0
    sure, values = ~leads[:, ~leads[:, 0]].any(axis=1), np.full(n, INF)
    values[sure] = np.linalg.solve((np.eye(n) - step)[sure][:, sure], rewards[sure])
    return values


def random_states(rng, n):
    def choice():
        targets = rng.choice(n, rng.choice([1, 1, 2]), replace=False).tolist()
        return rng.choice([0, 0, 0, 1, 4]), dict.fromkeys(targets, 1 / len(targets))

    return [[choice() for _ in range(rng.integers(1, 4))] for _ in range(n)]


@pytest.mark.parametrize("minimise", [False, True])
def test_the_reward_until_a_goal_is_the_best_of_all_policies(path, minimise):
    rng = np.random.default_rng(0)
    for _ in range(40):
        states = random_states(rng, 5)
        policies = itertools.product([0], *(range(len(state)) for state in states[1:]))
        best = (np.min if minimise else np.max)([earned(states, p) for p in policies], axis=0)
        members = members_of(states, goal=(0,))
        mdp = load(path, members, reach="goal", reward="cost", minimise=minimise)
        assert answers(mdp) == best
        assert earned(states, solve(mdp).policy) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_chain_with_rationals_and_all_three_rewards(path, pack):
    rational = {"#players": 0, "branch-probability-type": {"type": "rational"}}
    members = members_of([[(1, {0: 0, 1: 0})], [(0, {1: 0})]], initial=(0, 1), **rational)
    del members["state-to-choices.bin"]
    members["branch-to-probability.bin"] = np.array([2, 3, 1, 3, 1, 1], "<i8").tobytes()
    members[f"{REWARDS}/states/values.bin"] = np.array([10.0, 99]).tobytes()
    members[f"{REWARDS}/branches/values.bin"] = np.array([0, 300.0, 99]).tobytes()
    index_last = dict(reversed(members.items()))
    mdp = load(path, pack(tar_of(index_last)), reach="goal", reward="cost")
    assert mdp.start is None and mdp.probabilities[0] == float(Fraction(2, 3))
    assert answers(mdp) == [3 * 11 + 300, 0]


@pytest.mark.parametrize(
    ("system", "objective", "words"),
    [
        ({}, {}, "give an objective.*'goal', 'bad'.*'cost'"),
        ({}, {"reach": "gaol"}, "no label 'gaol'; its labels are 'goal', 'bad'"),
        ({}, {"reward": "time"}, "no reward 'time'"),
        ({}, {"reward": "cost", "avoid": "bad"}, "cannot be used with reward"),
        ({}, {"reach": "goal", "minimise": "no"}, "true or false"),
        ({"time": "stochastic"}, {}, "continuous-time"),
        ({"time": "urgent-stochastic"}, {}, "Markov automaton"),
        ({"#players": 2}, {}, "game"),
        ({"#observations": 2}, {}, "POMDP"),
        ({"branch-probability-type": {"type": "double-interval"}}, {"reach": "goal"}, "interval"),
    ],
)
def test_refusals(path, system, objective, words):
    with pytest.raises(FileError, match=words):
        load(path, members_of(RISK, **system), **objective)


def test_a_negative_reward_until_a_goal_is_refused(path):
    with pytest.raises(FileError, match="negative"):
        load(path, members_of([[(-1, {1: 1})], []]), reach="goal", reward="cost")


def test_only_umb_takes_an_objective(path):
    path.write_bytes(tar_of(members_of(RISK)))
    mdp = problem_of(path, {"reach": "goal", "minimise": True, "start": 3}).mdp
    assert mdp.from_costs and mdp.start == 3
    save_model(mdp, other := path.with_suffix(".npz"))
    with pytest.raises(FileError, match="are only for"):
        load_model(other, reach="goal")


def test_an_archive_cut_between_members_is_refused(path):
    whole = tar_of(members_of(RISK))
    with pytest.raises(FileError, match="no end"):
        load(path, whole[: whole.index(REWARDS.encode())], reward="cost")


def test_an_archive_that_hides_or_lacks_a_member_is_refused(path):
    whole = tar_of(members := members_of(RISK))
    header = whole.index(REWARDS.encode())
    with pytest.raises(FileError, match="is blank"):
        load(path, whole[:header] + bytes(512) + whole[header + 512 :], reward="cost")
    del members["branch-to-target.bin"]
    with pytest.raises(FileError, match="no branch-to-target"):
        load(path, members, reach="goal")


def test_a_label_in_quotes_stays_text_on_the_command_line(path, peas):
    members = members_of(RISK)
    members["index.json"]["annotations"]["aps"]["goal"] = {"alias": "(s,1)"}
    path.write_bytes(tar_of(members))
    assert "start value  1" in peas('solve --set reach="(s,1)"', path).out


def test_limits(path):
    with pytest.raises(LimitError, match="2,048 MiB"):
        load(path, members_of(RISK, **{"#states": 10**12}), reach="goal")
    for kind in (tarfile.REGTYPE, tarfile.XHDTYPE):
        header = tarfile.TarInfo("unused")
        header.size, header.type = 2**32, kind
        with pytest.raises(LimitError, match="limit"):
            load(path, header.tobuf(), reach="goal")
    n = 10_000
    members = members_of([[(0, {0: 1})] * n] + [[]] * n)
    masks = [name for name in members if "aps" in name or "initial" in name]
    with pytest.raises(LimitError, match="10,000 choices"):
        load(path, {k: v for k, v in members.items() if k not in masks}, reach="goal")


def damaged(data, content):
    """The bytes with some changed, or the JSON with one value replaced."""
    if isinstance(content, bytes):
        changed = bytearray(content)
        for _ in range(data.draw(st.integers(1, 3))):
            changed[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
        return bytes(changed[: data.draw(st.none() | st.integers(0, len(content)))])
    if isinstance(content, dict) and content and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(content)))
        return content | {key: damaged(data, content[key])}
    return data.draw(st.sampled_from([None, True, -1, 0, 1, 2, 128, 2**70, 0.5, "", [], [[]], {}]))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from([None, bytes, gzip.compress, lzma.compress]), st.booleans())
def test_damage_gives_only_our_errors(path, data, pack, minimise):
    members = members_of(RISK)
    if pack is None or data.draw(st.booleans()):
        name = data.draw(st.just("index.json") | st.sampled_from(list(members)))
        members[name] = damaged(data, members[name])
    else:
        members = damaged(data, pack(tar_of(members)))
    try:
        load(path, members, reach="goal", reward="cost", minimise=minimise)
    except (FileError, LimitError) as error:
        assert "\n" not in str(error)
