"""What must precede the slow imports: readiness for Ctrl-C, and a check for hidden packages."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

PACKAGES = ("gridcore", "gym_vacuum", "gym_kuimaze", "agents")

# The imports take a second or more, before `main` can catch a `KeyboardInterrupt`. Meanwhile Ctrl-C
# ends the command without a traceback. A program that imports `peas` keeps its own handling.
_is_run_as_module = sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)] == "peas"
_is_command = _is_run_as_module or Path("".join(sys.argv[:1])).name in ("peas", "peas.exe")
# A shell starts a background job with Ctrl-C ignored, and that must stay so.
_is_changed = _is_command and signal.getsignal(signal.SIGINT) is signal.default_int_handler
if _is_changed:
    signal.signal(signal.SIGINT, signal.SIG_DFL)

# `python -m peas` puts the current folder first, which the `peas` command does not do.
if _is_run_as_module and sys.path[0] == os.getcwd() != str(Path(__file__).parents[1]):
    sys.path.append(sys.path.pop(0))

# A file of the user's may hide a package: the textbook's own code has an `agents.py`.
for _package in PACKAGES:
    _spec = importlib.util.find_spec(_package)
    if _spec and _spec.origin and Path(_spec.origin).parents[1] != Path(__file__).parents[1]:
        raise ImportError(
            f"{_spec.origin} hides the package {_package!r} of peas-gym. Rename it, or run your "
            "program with python -P; the peas command works beside it as it is"
        )


def restore_interrupts() -> None:
    """From now on Ctrl-C raises `KeyboardInterrupt` again, so that a command can save its work."""
    if _is_changed:
        signal.signal(signal.SIGINT, signal.default_int_handler)
