"""The student's end of the connection to the grader. It receives pickles, and sends only JSON."""

import json
import pickle
import socket
import threading
from collections.abc import Callable
from typing import Any, Self

Entry = Callable[..., object]  # the student's class
Run = Callable[[Entry], object]  # calls it, and returns its answer as JSON can hold it


class Connection:
    explain: Callable[[BaseException], tuple[str, str, str]]  # a status, words and a traceback

    def __init__(self, grader: socket.socket) -> None:
        self._socket = grader
        self._incoming = self._socket.makefile("rb")
        self._lock = threading.RLock()  # a program's threads share the connection
        self._encode = json.JSONEncoder().encode

    def send(self, kind: str, value: object = None) -> None:
        with self._lock:
            self._socket.sendall(self._encode([kind, value]).encode() + b"\n")

    def receive(self) -> Any:
        """Whatever the grader has pickled. Its type depends on what was asked."""
        return pickle.load(self._incoming)

    def ask(self, kind: str, value: object = None) -> Any:
        with self._lock:
            self.send(kind, value)
            return self.receive()

    def report(self, error: BaseException) -> None:
        """Tell the grader of an error after which the program goes on."""
        self.send("error", (*self.explain(error), True))

    def __deepcopy__(self, memo: object) -> Self:
        return self
