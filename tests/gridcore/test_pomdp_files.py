"""POMDPs in Cassandra's format and in .npz files."""

import contextlib
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from classic_pomdps import expectimax, random_pomdp, tiger
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import seeds

from agents.rational import BayesOptimalAgent
from gridcore import TabularPOMDP, load_model, save_model
from gridcore.errors import FileError, InputError, LimitError
from gridcore.models.files.cassandra import read_cassandra
from gridcore.models.pomdp import percept_key

STORED = Path(__file__).parents[1] / "stored" / "model-2"
TIGER = """discount: 0.95 states: 2 actions: 3 observations: left right
T: 0 identity T: 1 uniform T: 2 uniform
O: * uniform O: 0 0.85 0.15 0.15 0.85
R: 0 : * : * : * -1 R: 1 : 0 : * : * -100 R: 1 : 1 : * 10 10 R: 2 : 0 10 10 10 10
R: 2 : 1 : * : left -150 R: 2 : 1 : * : right -50
"""


def small_room():
    room = gym.make("Vacuum2D-v0", size=(1, 2), sensors=["dirty:0.1", "bump"], max_steps=3)
    return TabularPOMDP.of(room)


def assert_same(one, other):
    assert abs(one.mdp.matrix - other.mdp.matrix).max() < 1e-12
    assert abs(one.percept_chances - other.percept_chances).max() < 1e-12
    assert one.mdp.rewards == pytest.approx(other.mdp.rewards, abs=1e-12)
    assert one.prior == pytest.approx(other.prior, abs=1e-12)
    assert list(map(percept_key, one.percepts)) == list(map(percept_key, other.percepts))
    for name in ("horizon", "after_action", "discount", "observation_space", "action_names"):
        assert getattr(one, name) == getattr(other, name), name
    assert one.percept_names == other.percept_names


def without_comments(path):
    return read_cassandra(re.sub("#.*", "", path.read_text()).splitlines())


def test_rewards_are_averaged_over_the_observations():
    assert_same(read_cassandra(TIGER.splitlines()), tiger())


@settings(max_examples=settings().max_examples // 2)
@given(seeds, st.booleans(), st.sampled_from([None, 1, 2]), st.sampled_from([None, 0.9, 1.0]))
def test_a_written_pomdp_reads_back_the_same(tmp_path_factory, seed, after, horizon, discount):
    model = random_pomdp(seed, after, horizon, discount)
    for suffix in (".npz", ".pomdp"):
        save_model(model, path := tmp_path_factory.getbasetemp() / f"written{suffix}")
        assert_same(load_model(path), model)
    if horizon is not None:  # another solver skips the comments, and looks further ahead
        gamma = discount or 1
        assert expectimax(without_comments(path), gamma, horizon + 2) == pytest.approx(
            expectimax(model, gamma, horizon), abs=1e-9
        )


def test_a_room_is_written_with_its_step_limit_and_first_percept(tmp_path):
    save_model(room := small_room(), path := tmp_path / "room.pomdp")
    assert_same(load_model(path), room)
    assert expectimax(without_comments(path), 1, 4) == pytest.approx(BayesOptimalAgent(room).value)


@pytest.mark.parametrize("name", ["room.pomdp", "room.npz"])
def test_stored_pomdps_open_whole(name):
    assert BayesOptimalAgent(stored := load_model(STORED / name)).value == pytest.approx(
        BayesOptimalAgent(room := small_room()).value
    )
    assert stored.observation_space == room.observation_space


def test_a_plain_archive_with_observations_is_a_pomdp(tmp_path):
    heard = [[[0.85, 0.15], [0.15, 0.85]], *np.full((2, 2, 2), 0.5)]
    moves = [np.eye(2), *np.full((2, 2, 2), 0.5)]
    np.savez(tmp_path / "t.npz", T=moves, O=heard, R=tiger().mdp.rewards, gamma=0.95)
    assert expectimax(load_model(tmp_path / "t.npz"), 1, 3) == expectimax(tiger(), 1, 3)


def test_a_name_of_the_wrong_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match="name of a POMDP"):
        save_model(tiger(), tmp_path / "t.mdp")
    with pytest.raises(InputError, match="name of an MDP"):
        save_model(tiger().mdp, tmp_path / "t.pomdp")


def test_notes_that_no_longer_fit_an_edited_file_are_refused(tmp_path):
    save_model(tiger(horizon=2), path := tmp_path / "t.pomdp")
    path.write_text(path.read_text() + "R: 0 : 3 : * : * 7\n")
    with pytest.raises(FileError, match="do not fit"):
        load_model(path)


def test_too_many_observations_are_refused():
    with pytest.raises(LimitError, match="observations are over the limit"):
        read_cassandra(["states: 2 actions: 1 observations: 2000000"])


NOTES = (
    '\n# peas-gym: percepts ["Discrete",2,5]\n# peas-gym: percept 0 5\n# peas-gym: percept 1 6\n'
)
WORDS = re.findall(r"[^\s\[\],]+|[\n\[\], ]", TIGER + NOTES)
EXTRA = ["start", "reset", "cost", "-inf", "1e999", "9" * 9, "null", '"Box"', '"MultiBinary"', "{}"]
EXTRA += ["\n# peas-gym: " + note + "\n" for note in ("steps 1", "first percept", "forbid 0 0")]
pieces = st.lists(st.sampled_from([*WORDS, *EXTRA]) | st.text(max_size=3), max_size=3)


@settings(max_examples=3 * settings().max_examples)
@given(st.lists(st.tuples(st.integers(0, len(WORDS)), st.integers(0, 2), pieces), max_size=3))
def test_a_damaged_file_is_a_model_or_a_clear_error(edits):
    words = list(WORDS)
    for place, removed, added in edits:
        words[place : place + removed] = added
    with contextlib.suppress(InputError, LimitError):
        model = read_cassandra("".join(words).splitlines())
        assert model.percept_chances.sum(axis=1) == pytest.approx(1)
        assert np.isfinite(model.mdp.rewards).all()


@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_damaged_archive_is_refused_or_read_right(tmp_path_factory, place, flip):
    data = bytearray((STORED / "room.npz").read_bytes())
    data[place % len(data)] ^= flip
    (path := tmp_path_factory.getbasetemp() / "damaged.npz").write_bytes(data)
    with contextlib.suppress(FileError, LimitError):
        assert_same(load_model(path), load_model(STORED / "room.npz"))
