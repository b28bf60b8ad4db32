"""Reading the unified Markov binary format (UMB), which PRISM, Storm and Modest write."""

import gzip
import json
import lzma
import tarfile
import zlib
from pathlib import Path
from typing import IO, TypeVar, cast

import numpy as np

from gridcore import checks
from gridcore.errors import InputError, LimitError
from gridcore.jit import Array
from gridcore.models.files.objectives import Objective, TransitionSystem

T = TypeVar("T")
Json = dict[str, object]

MAX_UNPACKED = 2**31  # bytes in the whole archive
MAX_HEADERS = 2**22  # bytes in its tar headers, and in its index
_ENTITIES = ("states", "choices", "branches")
_TIMES = {"stochastic": "a continuous-time model", "urgent-stochastic": "a Markov automaton"}
_DAMAGE = (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, ValueError, RecursionError)


def read_umb(path: Path, objective: Objective) -> TransitionSystem:
    """The file's transitions, with the labels and the reward that the objective names."""
    with path.open("rb") as file:
        opener = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}.get(file.read(2), open)
    try:
        with opener(path, "rb") as stream:  # type: ignore[operator]
            return _read(_Archive(stream), objective)
    except (InputError, LimitError):
        raise
    except _DAMAGE as error:
        raise InputError(f"this is not a whole UMB file: {error}") from error


class _Archive:
    """The members of a tar file. `tarfile` reads their headers through this, within the limits."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._header_bytes, self._last_header = stream, 0, b""
        self._tar = tarfile.TarFile(fileobj=cast(IO[bytes], self))

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, position: int) -> int:
        return self._stream.seek(position)

    def read(self, size: int) -> bytes:
        self._header_bytes += abs(size)
        _require_within("its headers", self._header_bytes, MAX_HEADERS)
        self._last_header = self._stream.read(max(size, 0))
        return self._last_header

    def index(self) -> object:
        for member in self._tar:
            if self._name(member) == "index.json":
                _require_within("its index", member.size, MAX_HEADERS)
                return json.loads(self._content(member))
        raise InputError("this is not a UMB file: it has no index.json")

    def members(self, sizes: dict[str, int]) -> dict[str, bytes]:
        """Those of the named members that exist. Each must have the given size."""
        found = {}
        for member in self._tar:
            if (name := self._name(member)) in sizes:
                if member.size != sizes[name]:
                    raise InputError(f"{name!r} has {member.size:,} bytes, not {sizes[name]:,}")
                found[name] = self._content(member)
        # A missing member has a meaning, so a file that was cut short must not pass.
        if self._last_header != bytes(tarfile.BLOCKSIZE):
            raise EOFError("the archive has no end")
        if self._stream.read(MAX_HEADERS).strip(b"\0"):  # reading on verifies the checksum too
            raise EOFError("a header in the archive is blank")
        return found

    def _name(self, member: tarfile.TarInfo) -> str:
        _require_within("it", member.offset_data + member.size, MAX_UNPACKED)
        return member.name.removeprefix("./").removeprefix("/")

    def _content(self, member: tarfile.TarInfo) -> bytes:
        if member.isreg() and not member.issparse() and member.size >= 0:
            self._stream.seek(member.offset_data)
            if len(content := self._stream.read(member.size)) == member.size:
                return content
        raise EOFError(f"{member.name!r} is cut short or not a plain file")


def _require_within(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(f"{what} would unpack to more than the limit of {limit // 2**20:,} MiB")


def _read(archive: _Archive, objective: Objective) -> TransitionSystem:
    index = archive.index()
    system = _supported_system(index)
    counts = {e: checks.integer(f"#{e}", _field(system, f"#{e}", int)) for e in _ENTITIES}
    n_states, n_choices, n_branches = counts.values()
    annotations = _field(index, "annotations", dict, {})
    labels, rewards = (_by_name(_field(annotations, kind, dict, {})) for kind in ("aps", "rewards"))
    objective.require_among(list(labels), list(rewards))

    masks = {"initial": "state-is-initial.bin"}
    for role, label in (("goal", objective.reach), ("avoided", objective.avoid)):
        if label is not None:
            masks[role] = f"annotations/aps/{labels[label][0]}/states/values.bin"
    width = _width("probabilities", _field(system, "branch-probability-type", dict))
    reals = {"probabilities": ("branch-to-probability.bin", n_branches, width)}
    if objective.reward is not None:
        key, entry = rewards[objective.reward]
        width = _width("rewards", _field(entry, "type", dict))
        for e in _ENTITIES:
            if e in _field(entry, "applies-to", list):
                reals[e] = f"annotations/rewards/{key}/{e}/values.bin", counts[e], width
    sizes = dict.fromkeys(masks.values(), (n_states + 63) // 64 * 8)
    sizes |= {name: count * width for name, count, width in reals.values()}
    sizes["state-to-choices.bin"] = 8 * (n_states + 1)
    sizes["choice-to-branches.bin"] = 8 * (n_choices + 1)
    sizes["branch-to-target.bin"] = 8 * n_branches
    _require_within("it", sum(sizes.values()), MAX_UNPACKED)
    checks.fits_memory("reading it", 6 * sum(sizes.values()))
    found = archive.members(sizes)
    if n_branches and "branch-to-target.bin" not in found:
        raise InputError("it has no branch-to-target.bin")

    def array(name: str, dtype: str) -> Array:
        return np.frombuffer(found.get(name) or bytes(sizes[name]), dtype)

    def offsets(name: str, total: int) -> Array:
        starts = array(name, "<i8") if name in found else np.arange(sizes[name] // 8)
        if starts[0] != 0 or starts[-1] != total or (starts[1:] < starts[:-1]).any():
            raise InputError(f"the offsets of {name} must rise from 0 to {total:,}")
        return starts

    def mask(role: str) -> Array:
        if role not in masks:
            return np.zeros(n_states, bool)
        return np.unpackbits(array(masks[role], "u1"), count=n_states, bitorder="little") > 0

    numbers = {role: _floats(found.get(name), *shape) for role, (name, *shape) in reals.items()}
    return TransitionSystem(
        offsets("state-to-choices.bin", n_choices),
        offsets("choice-to-branches.bin", n_branches),
        array("branch-to-target.bin", "<i8"),
        numbers.pop("probabilities"),
        mask("initial"),
        mask("goal"),
        mask("avoided"),
        numbers,
    )


def _supported_system(index: object) -> Json:
    """The index's description of the transitions, if they are an MDP's or a Markov chain's."""
    if (version := _field(index, "format-version", int)) != 1:
        raise InputError(f"this is version {version} of UMB, and peas-gym reads version 1")
    system = _field(index, "transition-system", dict)
    if (time := _field(system, "time", str)) != "discrete":
        kind = _TIMES.get(time, f"a model in {time!r} time")
    elif _field(system, "#players", int) > 1:
        kind = "a game of several players"
    elif _field(system, "#observations", int, 0):
        kind = "a POMDP"
    elif "branch-probability-type" not in system:
        kind = "a transition system without probabilities"
    else:
        return system
    raise InputError(f"this is {kind}; of UMB, peas-gym reads discrete-time MDPs and Markov chains")


def _field(parent: object, key: str, kind: type[T], default: T | None = None) -> T:
    value = parent.get(key, default) if isinstance(parent, dict) else None
    if not isinstance(value, kind):
        raise InputError(f"index.json has no valid {key!r}")
    return value


def _by_name(annotations: Json) -> dict[str, tuple[str, object]]:
    """The identifier and the entry of each annotation, by its alias if it has one."""
    named = {_field(entry, "alias", str, key): (key, entry) for key, entry in annotations.items()}
    if len(named) < len(annotations):
        raise InputError("two of its labels, or two of its rewards, have the same name")
    return named


def _width(what: str, number_type: Json) -> int:
    """The bytes in each number: 8 for a double, and a multiple of 16 for a rational."""
    name = _field(number_type, "type", str)
    if name not in ("double", "rational"):
        raise InputError(f"its {what} are of the type {name!r}; peas-gym reads double and rational")
    bits = _field(number_type, "size", int, 64 if name == "double" else 128)
    if bits != 64 if name == "double" else bits <= 0 or bits % 128:
        raise InputError(f"a {name} cannot have {bits} bits")
    return bits // 8


def _floats(content: bytes | None, count: int, width: int) -> Array:
    if content is None or width == 8:
        return np.frombuffer(content or bytes(8 * count), "<f8")
    half = width // 2
    fractions = (
        int.from_bytes(content[k : k + half], "little", signed=True)
        / int.from_bytes(content[k + half : k + width], "little")
        for k in range(0, len(content), width)
    )
    try:
        return np.fromiter(fractions, float, count)
    except ArithmeticError as error:
        raise InputError(f"a rational number has no value as a float: {error}") from error
