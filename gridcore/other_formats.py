"""Other tools' model files, which are refused by name so that none is mistaken for a map."""

from pathlib import Path

from gridcore.errors import InputError

_BY_STORM = "export it as a .umb file with PRISM, Storm or Modest"
_BY_ARRAYS = "pass its matrices to TabularMDP.from_arrays"
# The name of each format and the way in, by the endings of its files.
_FORMATS = {
    (".pomdpx",): ("SARSOP's POMDPX format", "give it in Cassandra's format, as a .pomdp file"),
    (".prism", ".nm", ".pm", ".sm"): ("the PRISM language", _BY_STORM),
    (".tra",): ("the explicit format of PRISM and Storm", _BY_ARRAYS),
    (".jani",): ("the JANI format", _BY_STORM),
    (".drn",): ("Storm's DRN format", _BY_STORM),
    (".rddl",): ("the RDDL language", "pyRDDLGym makes a Gymnasium env of it"),
    (".pddl", ".ppddl"): ("the PDDL language", _BY_ARRAYS),
    (".spudd",): ("SPUDD's format", _BY_ARRAYS),
    (".dpomdp",): ("the Dec-POMDP format", "the planners are for a single agent"),
}
_COMPRESSED = (".gz", ".xz", ".bz2", ".zip")


def refuse_other_formats(path: Path) -> None:
    """Raise `InputError` if the file's name says that it holds a model which we do not read."""
    is_compressed = path.suffix.lower() in _COMPRESSED
    suffix = Path(path.stem if is_compressed else path).suffix.lower()
    for suffixes, (name, way_in) in _FORMATS.items():
        if suffix in suffixes:
            raise InputError(f"this is a model in {name}, which peas-gym does not read; {way_in}")
    if is_compressed and suffix in (".mdp", ".pomdp"):
        raise InputError("this is a compressed model in Cassandra's format; unpack it first")
    if is_compressed and suffix == ".umb":
        raise InputError("the name of a UMB file must end in .umb, even under gzip or xz")
