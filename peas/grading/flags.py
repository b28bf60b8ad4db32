"""Signs that a program uses our solvers, or looks for the world in memory.

A flag asks the teacher to look. It never changes a score.
"""

import ast
import builtins
import importlib
import pkgutil
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import FrameType, ModuleType

import agents
from peas.grading import sources
from peas.grading.sources import Program

# All else in these two packages plans, searches, learns or is a finished agent.
_HARMLESS = {
    "agents": {
        *("base", "episodes", "Agent", "AgentError", "BaseAgent", "Episode", "MemorylessAgent"),
        *("RewardedAgent", "Unsuitable", "run_episode", "TextbookProgram", "loc_A", "loc_B"),
    },
    "peas": {"compare", "grade", "register_task", "Task"},
}
_OUR_MODULES = {module.name for module in pkgutil.iter_modules(agents.__path__)}
_PEEKING_EVENTS = {
    *("sys._getframe", "sys._current_frames"),
    *("gc.get_objects", "gc.get_referrers", "gc.get_referents"),
}
_PEEKING_NAMES = {*_PEEKING_EVENTS, "inspect.stack", "inspect.currentframe"}
_FRAME_ATTRIBUTES = {"f_back", "f_locals"}
READS_MAP = "reads the map that it is to learn"


def solver_flags(names: Iterable[str], own: set[str]) -> Iterator[str]:
    """A flag for each dotted name that is a solver's. `own` names the student's modules."""
    for name in names:
        package, _, rest = name.partition(".")
        member = rest.partition(".")[0]
        is_theirs = package in own and (member in own or member not in _OUR_MODULES)
        is_ours = package in _HARMLESS and member.isidentifier() and not member.startswith("__")
        if is_ours and member not in _HARMLESS[package] and not is_theirs:
            yield f"imports our solver {package}.{member}"


def _peeks(means: str) -> str:
    return f"peeks with {means}"


def flags_in_source(program: Program) -> set[str]:
    """What can be seen in the main file without running it."""
    nodes = list(sources.nodes_of(program.files[program.main]))
    modules = {
        alias.asname or alias.name: alias.name
        for node in nodes
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    flags, names = set(), []
    for node in nodes:
        names += sources.imported(node)
        if isinstance(node, ast.Attribute) and node.attr in _FRAME_ATTRIBUTES:
            flags.add(_peeks(node.attr))
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            names.append(f"{modules[node.value.id]}.{node.attr}")  # type: ignore[attr-defined]
    flags.update(map(_peeks, _PEEKING_NAMES.intersection(names)))
    return flags.union(solver_flags(names, program.module_names()))


def watch_for_flags(
    folder: str, own: set[str], report: Callable[[str], None], stand_ins: Mapping[str, ModuleType]
) -> None:
    """From now on, `report` what the code in `folder` imports or peeks at.

    That code, and no other, gets the `stand_ins` in place of the modules of those names.
    """
    real_import, real_import_module = builtins.__import__, importlib.import_module
    looking = threading.local()  # since looking at the caller is itself an event

    def is_called_by_student() -> bool:
        looking.now = True
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_globals.get("__name__") in (__name__, "inspect"):
            frame = frame.f_back
        looking.now = False
        return frame is not None and frame.f_code.co_filename.startswith((folder, "<string>"))

    def note(names: list[str]) -> None:
        if (flags := list(solver_flags(names, own))) and is_called_by_student():
            for flag in flags:
                report(flag)

    # Our packages are loaded already, so importing them raises no audit event.
    def watched_import(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level == 0 and name in stand_ins and is_called_by_student():
            return stand_ins[name]
        if level == 0 and name.partition(".")[0] in _HARMLESS:
            note([name, *(f"{name}.{member}" for member in fromlist or ())])
        return real_import(name, globals, locals, fromlist, level)

    def watched_import_module(name: str, package: str | None = None) -> ModuleType:
        if name in stand_ins and is_called_by_student():
            return stand_ins[name]
        note([name])
        return real_import_module(name, package)

    def on_event(event: str, _: object) -> None:
        is_a_peek = event in _PEEKING_EVENTS and not getattr(looking, "now", False)
        if is_a_peek and is_called_by_student():
            report(_peeks(event))

    builtins.__import__, importlib.import_module = watched_import, watched_import_module
    sys.addaudithook(on_event)
