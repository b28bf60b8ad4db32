"""A student's process where there is no fork: a new Python, which connects back to the grader."""

import faulthandler
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from peas.grading.isolation import child
from peas.grading.isolation.server import kill_all

TOKEN = "PEAS_GRADING_TOKEN"  # the variable whose value tells our process from any other caller


def serve(port: str, scratch: str) -> None:
    """Connect once for the job, and once more to learn when to end."""
    greeting = f"{os.environ.pop(TOKEN)} {os.getpid()}\n".encode()
    ends = [socket.create_connection(("127.0.0.1", int(port))) for _ in range(2)]
    for end in ends:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        end.sendall(greeting)
    threading.Thread(target=_end_with, args=[ends[1], Path(scratch)], daemon=True).start()
    try:
        child.main(ends[0], Path(scratch))
    finally:
        os._exit(1)


def _end_with(control: socket.socket, scratch: Path) -> None:
    """Once the grader closes `control` or dies, write the stack and end."""
    with suppress(OSError):
        control.recv(1)
    with suppress(OSError), open(scratch / child.STACK, "ab") as stack:
        faulthandler.dump_traceback(stack)
    kill_all(psutil.Process().children(recursive=True))
    os._exit(1)
