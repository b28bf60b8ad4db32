"""States, actions, cells and maps, as the course's package has them."""

import copy
import dataclasses
import importlib
import json
import math
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kuimaze2 import Action, Map, State
from kuimaze2.map import Border, Cell, MazeVec, Role

MAP = Map.from_string(input="S.D\n..G")
pairs = st.tuples(st.integers(-2, 2), st.integers(-2, 2))


@pytest.mark.parametrize(
    ("module", "names"),
    {
        "": "Map State Action SearchProblem MDPProblem RLProblem keyboard",
        ".map": "Map State Action MazeVec Role Cell Border",
        ".mdp": "MDP MDPProblem Rewards State",
        ".rl": "RLProblem State",
        ".search": "SearchProblem State DEFAULT_COSTS",
        ".map_image": "map_from_image image_from_map",
        ".typing": "Path ActionValues VTable QTable Policy",
        ".exceptions": "KUIMazeError NeedsResetError ResetImpossibleError",
    }.items(),
)
def test_each_module_has_its_names(module, names):
    assert set(names.split()) <= set(dir(importlib.import_module(f"kuimaze2{module}")))


def test_a_state_is_a_vector_and_a_dataclass():
    assert State() == State(0, 0) and isinstance(State(), MazeVec)
    assert Action.UP.to_vec().r == -1 and Action.DOWN.to_vec() == MazeVec(r=1, c=0)
    assert (State(3, 4) - State(0, 0)).norm == 5.0
    assert repr(dataclasses.replace(State(0, 2), r=1)) == "State(r=1, c=2)"
    assert dataclasses.asdict(State(0, 2)) == {"r": 0, "c": 2}
    assert repr(MazeVec(1, 0)) == "MazeVec(r=1, c=0)"


def test_a_state_prints_the_same_in_every_way():
    state = State(0, 2)
    assert {str(state), f"{state}", operator.mod("%s", (state,))} == {"S(0,2)"}
    assert repr(state) == "State(r=0, c=2)"
    assert operator.mod("%s %s", (state, Action.UP)) == "S(0,2) ↑"


@given(pairs, pairs)
def test_a_state_compares_and_hashes_as_its_tuple(first, second):
    for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        expected = compare(first, second)
        assert compare(State(*first), State(*second)) == expected
        assert compare(State(*first), second) == compare(first, State(*second)) == expected
    assert {first: 1}[State(*first)] == {State(*first): 1}[first] == 1
    assert State(*first) != None  # noqa: E711 - programs write this


def test_a_state_is_a_sequence_of_row_and_column():
    state = State(1, 2)
    r, c = state
    assert (r, c) == tuple(state) == (*state,) == (state[0], state[-1]) == state[:] == (1, 2)
    assert 2 in state and state.index(2) == 1 and list(reversed(state)) == [2, 1]
    assert operator.add((0,), state) == (0, 1, 2) and json.dumps([state]) == "[[1, 2]]"
    assert np.array([state, state]).tolist() == [[1, 2], [1, 2]]


def test_a_state_picks_one_cell_of_an_array():
    table = np.zeros((3, 3, 4))
    table[State(1, 2)][Action.LEFT] = 7
    assert table.sum() == table[1, 2, 3] == table[State(1, 2)].max() == 7


def test_code_that_reads_a_tuples_items_directly_finds_the_row_and_column():
    assert math.dist(State(3, 4), State(0, 0)) == 5
    assert operator.mod("%d %d", State(3, 4)) == "3 4"
    assert np.arange(6).reshape(2, 3).item(State(1, 2)) == 5


def test_a_state_survives_copying_and_pickling():
    for again in (copy.deepcopy(State(1, 2)), pickle.loads(pickle.dumps(State(1, 2)))):
        assert repr(again) == "State(r=1, c=2)"
    as_a_named_tuple = b"\x80\x02cgym_kuimaze.states\nState\nK\x01K\x02\x86\x81."
    assert pickle.loads(as_a_named_tuple) == State(1, 2)


def test_the_enums():
    assert [(a.name, a, f"{a}") for a in Action] == [
        *[("UP", 0, "↑"), ("RIGHT", 1, "→"), ("DOWN", 2, "↓"), ("LEFT", 3, "←")]
    ]
    assert [Role(s).name for s in ".#SGD"] == ["EMPTY", "WALL", "START", "GOAL", "DANGER"]
    sides = [Border.TOP, Border.RIGHT, Border.BOTTOM, Border.LEFT]
    assert [Border.corresponding_to(action) for action in Action] == sides == [1, 2, 4, 8]
    assert [a for a in Action if (Border.TOP | Border.LEFT).prevents_action(a)] == [0, 3]
    assert Cell() == Cell(State(0, 0), Role.EMPTY, Border.NONE)


def test_a_map_answers_questions_about_moves():
    corner = State(0, 0)
    assert MAP.get_transition_result(corner, Action.RIGHT) == State(0, 1)
    assert MAP.get_transition_result(corner, Action.UP) == corner
    assert [MAP.transition_possible(corner, a) for a in Action] == [False, True, True, False]
    assert MAP.accessible_neighbor_states(corner) == [State(0, 1), State(1, 0)]
    assert MAP.neighbor_cell(MAP[State(0, 1)], Action.RIGHT) == MAP[State(0, 2)]
    assert MAP.neighbor_cell(MAP[corner], Action.UP).role is Role.WALL


def test_a_map_lists_its_states_and_cells():
    walled = Map.from_string("S#\n.D")
    assert walled.all_states() == [(0, 0), (0, 1), (1, 0), (1, 1)] == list(walled.cell_at)
    assert (walled.number_of_accessible_states, MAP.number_of_accessible_states) == (3, 6)
    assert list(walled.cell_at.values()) == list(walled)
    assert walled.dangers == {State(1, 1)} and Map().start is None
