"""Worker processes for the tests, forked from one that has done the slow imports.

A new interpreter needs two seconds of CPU before its first job. A fork needs almost none, and it
runs the same program on the same pipes, with the caller's folder and environment. A test that runs
`python -m peas` still gets new interpreters as its workers.
"""

import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from unittest import mock

import numpy as np


@contextmanager
def forked_workers():
    """While this lasts, a `Worker` starts by a fork. The server starts with the first one."""
    from peas.common import worker

    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    servers, lock, environment = [], threading.Lock(), worker._ENVIRONMENT | os.environ

    def popen(command, env, **_):
        with lock:
            if not servers:
                line = [sys.executable, "-P", "-u", __file__]
                servers.append(subprocess.Popen(line, stdin=theirs, env=environment, cwd="/"))
                theirs.close()
            return Fork(ours, command[command.index("-c") + 1 :], env)

    patched = SimpleNamespace(**vars(subprocess) | {"Popen": popen})
    with ours, theirs, mock.patch.object(worker, "subprocess", patched):
        yield
    for server in servers:
        server.wait()


class Fork:
    """As much of a `Popen` as a `Worker` uses."""

    def __init__(self, server, arguments, environment):
        (stdin, requests), (replies, stdout), (self._news, news) = os.pipe(), os.pipe(), os.pipe()
        request = json.dumps([arguments, environment, os.getcwd()]).encode()
        socket.send_fds(server, [request], [stdin, stdout, 2, news])
        for descriptor in (stdin, stdout, news):
            os.close(descriptor)
        self.stdin, self.stdout = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        self.pid, self._status, self._lock = int(os.read(self._news, 16)), None, threading.Lock()

    def wait(self, timeout=None):
        if self._status is None and not select.select([self._news], [], [], timeout)[0]:
            raise subprocess.TimeoutExpired("a worker", timeout)
        with self._lock:
            if self._status is None:
                self._status = int(os.read(self._news, 16))
        return self._status

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def kill(self):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def __del__(self):
        os.close(self._news)


def warm_up():
    """Import what jobs need, and make numba load its own parts."""
    import scipy.special  # noqa: F401
    from numba.core.registry import cpu_target

    import peas.sweeps.reading  # noqa: F401

    cpu_target.target_context.refresh()


def serve(tests):
    """This returns only in a new worker, with its request and its three standard streams."""
    while True:
        request, descriptors, *_ = socket.recv_fds(tests, 2**20, 4)
        if not request:
            with suppress(ChildProcessError):
                while True:  # the workers' CPU time counts as the tests' only once they are reaped
                    os.wait()
            os._exit(0)
        *streams, news = descriptors
        if os.fork() == 0:  # this process tells the tests the worker's id, and how it ended
            if (pid := os.fork()) == 0:
                os.close(news)
                return json.loads(request), streams
            try:
                for stream in streams:
                    os.close(stream)
                os.write(news, b"%16d" % pid)
                os.write(news, b"%16d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def main():
    gc.disable()
    warm_up()
    gc.freeze()
    with socket.socket(fileno=os.dup(0)) as tests:
        ((program, *arguments), environment, folder), streams = serve(tests)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    np.random.seed()  # noqa: NPY002 - or all the workers would draw the same numbers
    sys.argv = ["-c", *arguments]
    exec(program, {"__name__": "__main__"})


if __name__ == "__main__":
    main()
