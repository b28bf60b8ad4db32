"""Reading a student's source code without running it."""

import ast
import importlib.util
import re
import warnings
from collections.abc import Iterator

from gridcore.errors import InputError

MAX_PARSED_BYTES = 2**21  # a syntax tree takes about a hundred times the memory of its text


def require_readable(name: str, source: bytes) -> None:
    """Raise `InputError`, with words for the student, if Python cannot decode the file."""
    try:
        importlib.util.decode_source(source)
    except (SyntaxError, UnicodeError, LookupError):
        raise InputError(f"Python cannot decode {name}; save it as UTF-8") from None


def defines(source: bytes, name: str) -> bool:
    """Whether a line defines `name`. This works in a file with a syntax error too."""
    return _has_line(source, rf"(?:class|def)\s+{name}\b|{name}\s*=[^=]")


def imports_name(source: bytes, name: str) -> bool:
    return _has_line(source, rf"from\s+\S+\s+import\b.*\b{name}\b")


def _has_line(source: bytes, pattern: str) -> bool:
    text = source.decode("utf-8-sig", "replace").replace("\r", "\n")
    return re.search(rf"^[ \t]*(?:{pattern})", text, re.MULTILINE) is not None


def nodes_of(source: bytes) -> Iterator[ast.AST]:
    """The syntax tree's nodes, but for `if __name__ == "__main__"`, which is never run here.

    A file that cannot be parsed has none. Its fault is reported when it is imported.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting: list[ast.AST] = [ast.parse(source)] if len(source) <= MAX_PARSED_BYTES else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    while waiting:
        yield (node := waiting.pop())
        is_guard = isinstance(node, ast.If) and _tests_for_main(node.test)
        waiting.extend(node.orelse if is_guard else ast.iter_child_nodes(node))  # type: ignore[attr-defined]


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
