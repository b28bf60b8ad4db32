"""Models in Cassandra's format and in .npz files."""

import contextlib
import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from classic_pomdps import tiger
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import mazes, seeds, started_mdps

from agents.planning import solve
from gridcore import TabularMDP, load_map, load_model, save_model
from gridcore.errors import FileError, InputError, LimitError
from gridcore.models.files.cassandra import read_cassandra

HEAD = "discount: 0.5\nvalues: reward\nstates: a b\nactions: go\n"
TWO = HEAD + "T: go : * : b 1.0\nR: go : b : * : * 1\n"
STORED = Path(__file__).parents[1] / "stored" / "model-1"


def read(text):
    return read_cassandra(text.splitlines())


def assert_same(first, second):
    assert abs(first.matrix - second.matrix).max() < 3e-16  # a sum of outcomes can exceed 1
    for field in dataclasses.fields(first)[3:]:
        assert np.array_equal(getattr(first, field.name), getattr(second, field.name)), field.name


@pytest.mark.parametrize(
    "text",
    [
        TWO,
        "\ufeff" + TWO.replace("\n", " # é\r\n"),
        TWO.replace(" ", "\n").replace(":", "\n:"),
        HEAD + "T:go\n0 1\n0 1\nR:go\n0 0\n9 1",
        HEAD + "T: 0 identity T: go : a 0 .99999 R: * : 1 1e0 + 1",
        HEAD + "start: b T: * uniform T: go : * reset R: * : * : * 1 R: go : a : * 0",
        TWO.replace("reward", "cost").replace("* 1\n", "* -1\n"),
        TWO.replace(" b", " R").replace("go", "T"),
        TWO.replace("reward", "rewards"),
        TWO.replace("reward", "Costs").replace("* 1\n", "* -1\n"),
        HEAD + "T: go : * : b : 1.0 R: go : b : * : * : 1",
        HEAD + "R: go : b : * : 1 T: go : * : b : 1.0 R: go : a : * : 0",
    ],
)
def test_every_spelling_of_a_model_gives_its_values(text, tmp_path):
    (tmp_path / "two.mdp").write_bytes(text.encode())
    assert solve(load_model(tmp_path / "two.mdp")).values == pytest.approx([1, 2], abs=1e-6)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [1 / 3] * 3),
        ("start: uniform", [1 / 3] * 3),
        ("start: 0.3333 0.3333 0.3333", [1 / 3] * 3),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: a c", [0.5, 0, 0.5]),
        ("start include: a 1", [0.5, 0.5, 0]),
        ("start exclude: b", [0.5, 0, 0.5]),
    ],
)
def test_each_form_of_start(line, expected):
    mdp = read(f"actions: 1 states: a b c {line} T: * identity")
    assert [mdp.at_start(row) for row in np.eye(3)] == pytest.approx(expected)


@given(seeds)
def test_a_later_entry_overrides_an_earlier_one_as_in_dense_arrays(seed):
    rng = np.random.default_rng(seed)
    tables = {"T": np.zeros((2, 3, 3)), "O": np.zeros((2, 3, 2)), "R": np.zeros((2, 3, 3, 2))}
    lines = ["states: 3 actions: 2 observations: 2"]

    def enter(name, key, numbers):
        tables[name][tuple(slice(None) if k == "*" else k for k in key)] = numbers
        lines.append(f"{name}: {' : '.join(map(str, key))} {' '.join(map(str, np.ravel(numbers)))}")

    for name in rng.choice(list(tables), 15):
        shape = tables[name].shape
        given = rng.integers(1, len(shape) + 1)
        key = ["*" if rng.random() < 0.4 else rng.integers(size) for size in shape[:given]]
        enter(name, key, rng.integers(3, size=shape[given:]) / 8)
    for name in "TO":
        for row in np.ndindex(2, 3):
            enter(name, [*row, 0], 1 - tables[name][row][1:].sum())
    model = read_cassandra(lines)
    transitions, rewards = model.mdp.to_scipy()
    assert transitions.toarray() == pytest.approx(tables["T"].transpose(1, 0, 2).reshape(6, 3))
    assert model.percept_chances.toarray() == pytest.approx(
        tables["O"].transpose(1, 0, 2).reshape(6, 2)
    )
    assert rewards == pytest.approx(np.einsum("ast,ato,asto->sa", *tables.values()))


@pytest.mark.parametrize(
    ("row", "is_explained"),
    [
        ("0.00496 " * 200, False),  # 200 roundings to five places add up to 0.001, not to 0.008
        ("4.96e-3 " * 200, False),
        ("0.005000 " * 120 + "0.004900 " * 80, False),
        ("0.0050 " * 120 + "0.0049 " * 80, True),
        ("0.5 0.492 " + "0.0 " * 198, False),
        ("0.333333 " * 3 + "0 " * 197, True),
    ],
    ids=range(6),
)
@pytest.mark.parametrize(
    "place", ["start: {} T: * identity", "T: 0 : * {}", "T: * identity O: 0 : * {}"]
)
def test_a_row_is_scaled_only_as_far_as_its_decimals_explain(row, is_explained, place):
    head = "states: 200 actions: 1 " + "observations: 200 " * ("O:" in place)
    with contextlib.nullcontext() if is_explained else pytest.raises(InputError, match="sum to"):
        read(head + place.format(row))


@pytest.mark.parametrize(
    ("name", "format"),
    [("m.pomdpx", "POMDPX"), ("m.PRISM", "PRISM"), ("m.jani.gz", "JANI"), ("m.rddl", "RDDL")],
)
def test_another_tools_file_is_refused_by_the_name_of_its_format(name, format, tmp_path):
    (tmp_path / name).write_text("S.G")
    for load in (load_map, load_model):
        with pytest.raises(FileError, match=f"{name}: .*{format}"):
            load(tmp_path / name)


def test_wildcards_keep_a_large_model_sparse():
    entries = "T: * uniform T: * : * : * 0 T: 0 identity T: 1 : * : 7 1 R: * : * : * : * -1"
    mdp = read(f"states: 100000 actions: 2 {entries} R: * : * : 7 : * 3")
    assert len(mdp.successors) == 200_000 and mdp.rewards[6:8].tolist() == [[-1, 3], [3, 3]]


@pytest.mark.parametrize("rest", ["100000 T: * uniform", "9" * 5000, "20000000 T: * identity"])
def test_a_model_past_a_limit_is_refused(rest):
    with pytest.raises(LimitError, match="over the limit"):
        read(f"actions: 2 states: {rest}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO.replace("1.0", "0.9"), "line 5: action go, state a: .* sum to 0.9"),
        (TWO.replace("1.0", "1,0"), "line 5: expected a probability, and found '1,0'"),
        (TWO.replace("go : b", "go : c"), "line 6: expected one of the states"),
        (TWO.replace("* : b", "a : b"), "line 6: .* no T entry for action go, state b"),
        (TWO.replace("* 1\n", "* nan\n"), "line 6: expected a number"),
        (TWO.replace("0.5", "2"), "line 1: a discount must be between"),
        (TWO.replace("a b", "b b"), "line 3: two states are called"),
        (HEAD + "T: go\n0 1\n0\nR: go : a : a 1", "line 7: this T needs 4 numbers, and has 3"),
        (TWO + "discount: 1", "line 7: discount is given twice"),
        (HEAD + "observations: 1 T: * identity", "no O entry"),
        ("", "line 1: the file ends"),
    ],
)
def test_an_error_names_the_file_and_the_line(text, message, tmp_path):
    (tmp_path / "bad.mdp").write_text(text)
    with pytest.raises(FileError, match=f"bad.mdp: .*{message}"):
        load_model(tmp_path / "bad.mdp")


WORDS = re.findall(r"\S+|\n", TWO + "start: a\n")
EXTRA = "O observations start include exclude uniform identity reset cost -inf inf 1e999 0 2 - ² #"


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(WORDS) - 1),
            st.integers(0, 2),
            st.lists(st.sampled_from([*WORDS, *EXTRA.split()]) | st.text(max_size=3), max_size=3),
        ),
        max_size=3,
    )
)
def test_a_damaged_file_is_a_model_or_a_clear_error(edits):
    words = list(WORDS)
    for place, removed, added in edits:
        words[place : place + removed] = added
    with contextlib.suppress(InputError, LimitError):
        mdp = read(" ".join(words))
        assert mdp.matrix.sum(axis=1) == pytest.approx(1) and np.isfinite(mdp.rewards).all()


@given(started_mdps() | mazes().map(TabularMDP.of), st.sampled_from([".mdp", ".npz"]), seeds)
def test_a_written_model_reads_back_the_same(tmp_path_factory, mdp, suffix, seed):
    options = [
        {"discount": 1 / 3},
        {"discount": 1.0},
        {"from_costs": True},
        {"start": None, "start_distribution": None},
        {"state_names": ["end", *(f"s{k}" for k in range(1, mdp.n_states))]},
        {"action_names": ["R", "go on", "#:\n", "é"][: mdp.n_actions]},
    ]
    for place, changes in enumerate(options):
        mdp = dataclasses.replace(mdp, **changes) if seed >> place & 1 else mdp
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    save_model(mdp, path)
    assert_same(load_model(path), mdp)


@given(started_mdps())
def test_a_reader_that_skips_comments_finds_the_same_values(tmp_path_factory, mdp):
    save_model(mdp, path := tmp_path_factory.getbasetemp() / "plain.mdp")
    plain = read(re.sub("#.*", "", path.read_text()))
    assert solve(plain, 0.9).values[: mdp.n_states] == pytest.approx(
        solve(mdp, 0.9).values, abs=2e-6
    )


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "m.pomdp").write_text(TWO)
    with pytest.raises(InputError, match="cannot hold a step limit of 0"):
        save_model(tiger(horizon=0), tmp_path / "m.pomdp")
    assert [path.read_text() for path in tmp_path.iterdir()] == [TWO]


def machine(**facts):
    table = [
        [[(0.75, 0, -1, False), (0.25, 1, -1, False)]],
        [[(1, 1, -4, True)], [(1, 0, -2, False)]],
    ]
    return dataclasses.replace(TabularMDP.of(table), discount=0.9, from_costs=True, **facts)


ODD_NAMES = {"state_names": ["(0,1)", "R"], "action_names": ["reset", "go"]}
# What both pomdp-solve and SARSOP read rightly, once the comments are gone.
DECLARED = r"(\d+|( ?(?!(R|T|O|reset|start|cost)\s)[A-Za-z][\w-]*\b)+)"
COMMON_HEAD = rf"discount: [\d.]+\nvalues: reward\nstates: {DECLARED}\nactions: {DECLARED}\n"
COMMON_START = rf"(observations: {DECLARED}\nstart:( \d\.\d+)+\n|start: \d+\n)?"
COMMON = re.compile(rf"{COMMON_HEAD}{COMMON_START}([TOR]: [-\d.:* ]+\n)+", re.ASCII)


@pytest.mark.parametrize("name", ["one_start.mdp", "two_starts.mdp", "tiger.pomdp"])
def test_a_written_file_keeps_to_what_other_solvers_read(name, tmp_path):
    save_model(load_model(STORED.with_name("cassandra-1") / name), tmp_path / name)
    assert COMMON.fullmatch(re.sub("#.*\n", "", (tmp_path / name).read_text()))


@pytest.mark.parametrize("folder", ["cassandra-1", "cassandra-2"])
def test_stored_notes_of_each_format_open_whole(folder):
    one, two, pomdp = (
        load_model(STORED.with_name(folder) / name)
        for name in ("one_start.mdp", "two_starts.mdp", "tiger.pomdp")
    )
    assert_same(one, machine(start=1, **ODD_NAMES))
    assert_same(two, machine(start_distribution=[0.25, 0.75], **ODD_NAMES))
    assert pomdp.mdp.from_costs and np.array_equal(pomdp.mdp.rewards, tiger().mdp.rewards)
    assert (pomdp.mdp.state_names, pomdp.percept_names) == (("T", "é"), ("<", ">"))
    assert pomdp.horizon == 2


@pytest.mark.parametrize(
    ("note", "message"),
    [("format 3", "later release"), ("start 2 1", "line 7"), ("name states 0 x", "line 7")],
)
def test_a_note_that_cannot_be_read_is_refused(note, message):
    with pytest.raises(InputError, match=message):
        read(f"{TWO}# peas-gym: {note}")


@pytest.mark.parametrize("name", ["machine.npz", "machine.mdp"])
def test_stored_models_of_format_1_open_whole(name):
    names = {"state_names": ["sound", "worn"], "action_names": ["run", "mend"]}
    assert_same(load_model(STORED / name), machine(start_distribution=[0.25, 0.75], **names))


def test_a_plain_archive_opens_or_says_what_is_wrong(tmp_path):
    path, stay = tmp_path / "plain.npz", [[[0, 1], [0, 1]]]
    np.savez(path, P=stay, R=[0, 1], gamma=0.5)
    assert solve(load_model(path)).values == pytest.approx([1, 2], abs=1e-6)
    for arrays, message in [
        ({"P": stay}, "lacks the rewards, R; it holds P"),
        ({"P": np.array([{}]), "R": [0]}, "never unpickled"),
        ({"model_format": 3}, "later release"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(FileError, match=message):
            load_model(path)


@given(st.integers(0, 10**6), st.integers(1, 255), st.booleans())
def test_a_damaged_archive_is_refused_or_read_right(tmp_path_factory, place, flip, cut):
    data = bytearray((STORED / "machine.npz").read_bytes())
    data[place % len(data)] ^= flip
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(data[: place % len(data)] if cut else data)
    with contextlib.suppress(FileError, LimitError):
        assert_same(load_model(path), load_model(STORED / "machine.npz"))
