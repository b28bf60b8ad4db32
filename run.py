#!/usr/bin/env python3
"""Run peas-gym from a checkout, first setting up `.venv` with whatever the job needs.

python3 run.py report      any `peas` command
python3 run.py test        the tests; further arguments go to pytest
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"test": "[dev]", "train": "[rl]", "--train": "[rl]", "--scheduler": "[cluster]"}
TABULAR = {"q-learning", "sarsa", "expected-sarsa"}  # these learners need no PyTorch


def set_up(extra: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    if any((VENV / f"installed-{digest}{done}").exists() for done in (extra, "[dev]")):
        return
    print(f"Installing peas-gym{extra} into {VENV} ...", file=sys.stderr)
    if not any(PYTHON.parent.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    # The newest numba has no wheel for an Intel Mac, and an older one is better than a build.
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--prefer-binary"]
    if subprocess.call([*install, "--editable", f".{extra}"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    for done in {"", extra}:
        (VENV / f"installed-{digest}{done}").touch()


def extras_for(arguments: list) -> list:
    words = {*arguments[:1], *(word.partition("=")[0] for word in arguments if word[:2] == "--")}
    if arguments[:1] == ["train"] and TABULAR & {
        word.removeprefix("--algo=") for word in arguments
    }:
        return []
    return [extra for word, extra in EXTRAS.items() if word in words]


def main(arguments: list) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is run by any Python
        sys.exit(f"peas-gym needs Python 3.11 or newer; this is {sys.version.split()[0]}.")
    job = arguments[0] if arguments else ""
    for extra in extras_for(arguments) or [""]:
        set_up(extra)
    # With -P, a file of the user's such as agents.py cannot hide one of the packages.
    command = [str(PYTHON), "-P", "-m", "peas", *arguments]
    if job == "test":
        os.chdir(ROOT)
        workers = min(4, os.cpu_count() or 1)
        command = [str(PYTHON), "-m", "pytest", f"--numprocesses={workers}"]
        # Workers that begin far apart do not compile the same kernels at the same time.
        command += ["--dist=worksteal", *arguments[1:]]
    if os.name == "nt":  # it has no true exec
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command, which decides
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
