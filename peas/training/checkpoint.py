"""What a run has learned so far, as plain arrays."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agents.learning.learner import DamagedState, State
from gridcore import checks
from gridcore.errors import FileError, InputError
from peas.common.files import replacing
from peas.training.formats import CHECKPOINT, FORMAT, LaterFormat, checked_format

CURVE = ("steps", "seconds", "mean", "episodes")  # the columns of the learning curve
_STATE = "state/"  # since format 2 this begins the learner's names, so that they clash with none


@dataclass
class Checkpoint:
    state: State  # the learner's
    curve: list[tuple[float, ...]]
    steps: int = 0
    seconds: float = 0.0
    greedy: bool | None = None  # chosen at the end of training, if the settings leave it open

    def write(self, folder: Path) -> None:
        arrays = {_STATE + name: array for name, array in self.state.items()}
        if self.greedy is not None:
            arrays["greedy"] = np.array(self.greedy)
        with replacing(folder / CHECKPOINT) as file:
            np.savez(
                file,
                allow_pickle=False,
                format=FORMAT,
                steps=self.steps,
                seconds=self.seconds,
                curve=np.reshape(self.curve, (-1, len(CURVE))),
                **arrays,
            )

    @classmethod
    def read(cls, folder: Path) -> "Checkpoint":
        """Raises `FileError` if the file is damaged, and `InputError` if there is none."""
        path = folder / CHECKPOINT
        if not path.exists():
            raise InputError(f"{folder} has no {CHECKPOINT} yet: go on training it with --resume")
        try:
            with zipfile.ZipFile(path) as archive:
                checks.fits_memory("it", 2 * sum(entry.file_size for entry in archive.infolist()))
                if archive.testzip() is not None:
                    raise InputError("a checksum is wrong")
            with np.load(path, allow_pickle=False) as archive:
                arrays = dict(archive)
            prefix = "" if checked_format(arrays.pop("format").item()) == 1 else _STATE
            curve = arrays.pop("curve").astype(float).reshape(-1, len(CURVE))
            if not np.isfinite(curve[:, [0, 3]]).all():
                raise InputError("the curve's counts are not finite")
            steps = checks.integer("steps", arrays.pop("steps").item())
            seconds = checks.number("seconds", arrays.pop("seconds").item())
            greedy = bool(arrays.pop("greedy")) if "greedy" in arrays else None
            state = {name.removeprefix(prefix): array for name, array in arrays.items()}
            return cls(state, list(map(tuple, curve.tolist())), steps, seconds, greedy)
        except LaterFormat as error:
            raise FileError(f"{path}: {error}") from None
        except Exception as error:  # zipfile and numpy raise a dozen kinds
            raise FileError(f"{path} is damaged: {error}") from error


def storable(state: object) -> State:
    """What a learner's `state()` gave, as arrays. Raises `InputError` if it cannot be stored."""
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise InputError(f"the learner's state() gave {state!r:.60}; return a dict of named arrays")
    arrays = {name: np.asarray(value) for name, value in state.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise InputError(f"the learner's state {name!r} must be an array of numbers")
        if np.isnan(array).any():
            raise InputError(
                f"training has diverged: {name!r} holds NaN; try a lower learning_rate"
            )
    return arrays


@contextmanager
def naming_damage(folder: Path) -> Iterator[None]:
    """If a learner finds its stored state damaged, say in which file."""
    try:
        yield
    except DamagedState as error:
        raise FileError(f"{folder / CHECKPOINT} is damaged: {error}") from error
