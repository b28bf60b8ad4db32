"""Finding the programs in a submission's files, and reading their source without running it."""

import ast
import importlib.util
import io
import json
import re
import warnings
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from gridcore.errors import FileError, InputError
from peas.grading.archives import ARCHIVES, Reader, open_zip, require_writable, suffix_of

MAX_PARSED_BYTES = 2**21  # a syntax tree takes about a hundred times the memory of its text
MAX_PROGRAMS, MAX_DEPTH = 5, 3  # of one submission; the depth is that of zips within zips
SOURCES = (".py", ".ipynb")
CELL = "# %%"  # the line between a notebook's cells
# Comments and strings are matched too, so that no line within a string is taken for a command.
_IPYTHON = re.compile(
    rb"""\#.*|"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"[^"\n]*"|'[^'\n]*'"""
    rb"|^(?P<indent>(?:\xef\xbb\xbf)?[ \t]*)(?:!(?!=)|%[%A-Za-z])(?:\\\r?\n|[^\r\n])*+",
    re.MULTILINE,
)
# Jupyter exports such a command as a call.
_EXPORTED = re.compile(rb"^([ \t]*)get_ipython\(\)\.[^\r\n]*", re.MULTILINE)
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!writefile|file|time|capture|prun)")
_SCOPES = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Program:
    """Files by their relative paths, and the one that is imported."""

    files: dict[str, bytes]
    main: str

    def module_names(self) -> set[str]:
        """The names of its folders and of its modules, but for the main one."""
        paths = (PurePosixPath(name) for name in self.files if name.endswith(".py"))
        others = (path.with_suffix("") for path in paths if str(path) != self.main)
        return {part for path in others for part in path.parts}


def programs_in(files: dict[str, bytes], entry: str, file: str | None) -> list[Program]:
    """Each program that could have been meant, among the files and in their zips.

    Raises `InputError`, with the reason, if there is none or there are too many.
    """
    plain = [data for name, data in files.items() if suffix_of(name) != ".zip"]
    faults: list[str] = []
    handed_in: list[str] = []
    offering: list[Program] = []
    for place, raw in _unpacked(files, Reader(len(plain), sum(map(len, plain))), faults):
        handed_in += [place + name for name in sorted(raw)]
        offering += [one for one in _programs(raw, faults) if _offers(one.files[one.main], entry)]
    wanted = f"/{file}".lower()
    named = [one for one in offering if file and f"/{one.main}".lower().endswith(wanted)]
    defining = [one for one in offering if defines(one.files[one.main], entry)]
    distinct: dict[Hashable, Program] = {}
    for program in named or defining or offering:
        distinct.setdefault(_identity(program), program)
        if len(distinct) > MAX_PROGRAMS:
            mains = _listed([one.main for one in distinct.values()])
            raise InputError(f"over {MAX_PROGRAMS} files could be the one with {entry}: {mains}")
    if not distinct:
        reason = f"no .py file or notebook defines {entry}; it holds {_listed(handed_in)}"
        raise InputError("; ".join([*faults[:3], reason]))
    return list(distinct.values())


def _unpacked(
    files: dict[str, bytes], reader: Reader, faults: list[str], zips: tuple[str, ...] = ()
) -> Iterator[tuple[str, dict[str, bytes]]]:
    """The files, and then those of each zip that may hold a program, each with their place."""
    yield "".join(f"{name}/" for name in zips), files
    for name in sorted(name for name in files if suffix_of(name) in ARCHIVES):
        if suffix_of(name) != ".zip":
            faults.append(f"{name} is not opened, since it is no .zip")
        elif len(zips) == MAX_DEPTH:
            faults.append(f"{name} is not opened, since it lies within {MAX_DEPTH} zips")
        else:
            reader.count(listed=files[name].count(b"PK\x01\x02"))  # each entry begins so
            try:
                folder = open_zip(name, io.BytesIO(files[name]))
                if any(suffix_of(path) in SOURCES + ARCHIVES for path, _ in folder.inside):
                    inner = reader.read([("", folder)])
                    yield from _unpacked(inner, reader, faults, (*zips, name))
            except FileError as error:
                faults.append(str(error) if name in str(error) else f"in {name}, {error}")


def _programs(raw: dict[str, bytes], faults: list[str]) -> list[Program]:
    """A program for each source file that can be read. They share their files."""
    files, mains = dict(raw), []
    for name in sorted(name for name in raw if suffix_of(name) in SOURCES):
        usual = name[: name.rindex(".")] + suffix_of(name)
        main = name if usual in files else usual
        try:
            source = python_of(name, raw[name])
        except FileError as error:
            faults.append(str(error))
        else:
            del files[name]
            files[main] = source
            mains.append(main)
    require_writable(files)
    return [Program(files, main) for main in mains]


def _identity(program: Program) -> Hashable:
    """Copies of a file are one program only if they have the same files to import."""
    text, folder = program.files[program.main], program.main[: program.main.rfind("/") + 1]
    others = [(name, data) for name, data in program.files.items() if data != text]
    near = [(name.removeprefix(folder), data) for name, data in others if name.startswith(folder)]
    return text, frozenset(others), frozenset(near)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return ", ".join(names[:10]) + more or "nothing"


def python_of(name: str, data: bytes) -> bytes:
    """A .py file or a notebook as Python. Raises `FileError` if it cannot be read."""
    if suffix_of(name) == ".py":
        try:
            importlib.util.decode_source(data)
        except (SyntaxError, ValueError, LookupError):
            raise FileError(f"Python cannot decode {name}, which should be UTF-8") from None
        return _without_commands(_EXPORTED.sub(rb"\1pass", data))
    try:
        cells = json.loads(data)["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise FileError(f"{name} is a damaged notebook") from None
    texts = ["pass" if _OTHER_LANGUAGE.match(text) else text for text in texts]
    texts = [re.sub(rf"(?m)^{CELL}\r?$", "#", text) for text in texts]
    sources = (_without_commands(text.encode(errors="backslashreplace")) for text in texts)
    return f"\n{CELL}\n".encode().join(sources) + b"\n"


def _without_commands(source: bytes) -> bytes:
    """If it is not Python as it is, IPython's `!` and `%` lines become `pass`."""

    def replace(match: re.Match[bytes]) -> bytes:
        if match["indent"] is None:
            return match[0]
        return match["indent"] + b"pass" + b"\n" * match[0].count(b"\n")

    replaced = _IPYTHON.sub(replace, source)
    return source if replaced == source or _parsed(source) else replaced


def defines(source: bytes, name: str) -> bool:
    """Whether a module defines `name`. In one that cannot be parsed, its lines decide."""
    if name.encode() not in source:
        return False
    if not _parsed(source):
        line = rf"^[ \t]*(?:(?:class|def)[ \t]+{re.escape(name)}\b|{re.escape(name)}[ \t]*=[^=])"
        text = source.decode("utf-8-sig", "replace").replace("\r", "\n")
        return re.search(line, text, re.MULTILINE) is not None
    return any(
        (isinstance(node, _SCOPES) and node.name == name)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name)
        for node in nodes_of(source, outside=_SCOPES)
    )


def _offers(source: bytes, name: str) -> bool:
    """Whether a module defines `name` or imports it."""
    nodes = nodes_of(source, outside=_SCOPES) if name.encode() in source else ()
    aliases = (alias for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names)
    return defines(source, name) or any((one.asname or one.name) == name for one in aliases)


def _parsed(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source) if len(source) <= MAX_PARSED_BYTES else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def nodes_of(source: bytes, outside: tuple[type[ast.AST], ...] = ()) -> Iterator[ast.AST]:
    """The syntax tree's nodes, but for `if __name__ == "__main__"`, which is never run here.

    Nodes of the types in `outside` are not entered. A file that cannot be parsed has no nodes,
    and its fault is reported when it is imported.
    """
    waiting: list[ast.AST] = [tree] if (tree := _parsed(source)) else []
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.If) and _tests_for_main(node.test):
            waiting.extend(node.orelse)
        elif not isinstance(node, outside):
            waiting.extend(ast.iter_child_nodes(node))


def _tests_for_main(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def imported(node: ast.AST) -> list[str]:
    """The dotted names that a node imports. `from a import b` gives `a.b`."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [".".join(filter(None, [node.module, alias.name])) for alias in node.names]
    return []


def imports_of(source: bytes) -> set[str]:
    return {name for node in nodes_of(source) for name in imported(node)}


def has_relative_import(source: bytes) -> bool:
    return any(isinstance(node, ast.ImportFrom) and node.level for node in nodes_of(source))


def texts_of(source: bytes) -> set[str]:
    """Each text in quotes, which may be the name of a data file."""
    constants = (node.value for node in nodes_of(source) if isinstance(node, ast.Constant))
    return {value.removeprefix("./") for value in constants if isinstance(value, str)}
