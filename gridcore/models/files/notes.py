"""The comments in which `save_model` says what Cassandra's format, or its other readers, cannot.

The format 1 has the notes `no start`, `no discount`, `end`, `forbid`, `steps`, `first percept`,
`percepts` and `percept`. The format 2 adds `format`, `costs`, `start` and `name`.
"""

import json
from dataclasses import dataclass, field

import numpy as np

from gridcore.errors import InputError
from gridcore.jit import Array
from gridcore.models.files.grammar import Axis, Statements
from gridcore.models.files.words import NOTES_FORMAT, number_in


@dataclass
class Notes:
    """The facts about a model that notes can change. Without a note, they are as the file says."""

    start: Array | None
    names: dict[str, list[str]]  # of the states, the actions and the observations
    from_costs: bool
    has_end: bool = False  # whether the last state stands for the end of the episode
    has_discount: bool = True
    forbidden: list[int] = field(default_factory=list)  # rows
    horizon: int | None = None
    has_first_percept: bool = False
    percepts: list[str] = field(default_factory=list)  # as JSON, after their space


def read_notes(file: Statements) -> Notes:
    """Raises `InputError` for a note that does not fit the model, or is of a later format."""
    states, actions = file.axes["states"], file.axes["actions"]
    start = np.full(states.size, 1 / states.size) if file.start is None else file.start
    names = {kind: list(axis.numbers) for kind, axis in file.axes.items()}
    notes, noted_start = Notes(start, names, file.has_costs), np.zeros(states.size)
    is_pomdp = "observations" in file.axes
    for line, words in file.words.notes:
        if words[:1] == ["format"] and number_in(words[-1]) > NOTES_FORMAT:
            raise InputError(
                f"it has the format {words[-1]}, which needs a later release of peas-gym"
            )
        try:
            match words:
                case ["format", version] if version.isdecimal():
                    pass
                case ["costs"]:
                    notes.from_costs = True
                case ["no", "start"]:
                    notes.start = file.start
                case ["start", state, probability] if file.start is None:
                    noted_start[_index(states, state)] = float(probability)
                    notes.start = noted_start
                case ["no", "discount"]:
                    notes.has_discount = file.discount != 1
                case ["name", kind, number, text] if int(number) == len(names[kind]):
                    names[kind].append(json.loads(text))
                case ["end", last] if _index(states, last) == states.size - 1 > 0:
                    notes.has_end = True
                case ["forbid", action, state]:
                    row = _index(states, state) * actions.size + _index(actions, action)
                    notes.forbidden.append(row)
                case ["steps", count] if is_pomdp and count.isdecimal() and len(count) < 10:
                    notes.horizon = int(count)
                case ["first", "percept"] if is_pomdp:
                    notes.has_first_percept = True
                case ["percepts", text] | ["percept", _, text] if is_pomdp:
                    notes.percepts.append(text)
                case _:
                    raise ValueError(words)
        except (ValueError, LookupError, RecursionError):
            raise InputError(f"line {line}: this note does not fit the model; delete it") from None
    return notes


def _index(axis: Axis, word: str) -> int:
    if (index := axis.index(word)) is None:
        raise KeyError(word)
    return index
