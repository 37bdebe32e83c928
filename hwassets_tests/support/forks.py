"""Starts Python processes by a fork from a server that has done the slow imports, which takes seconds off each."""

import json
import multiprocessing
import os
import runpy
import shlex
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from multiprocessing.reduction import DupFd
from pathlib import Path

from hwassets.host import children

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["hwassets_tests.support.preloaded"])


class Forked:
    """Stands in for a Popen of `python -m MODULE ARGUMENT...`. It has a process group of its own."""

    def __init__(self, module, arguments=(), stdin=None, stdout=None, stderr=None, cwd=None, env=None):
        with Path(os.devnull).open("r+b") as nothing:
            streams = [_Descriptor(nothing if stream is None else stream) for stream in (stdin, stdout, stderr)]
            place = os.fspath(cwd or Path.cwd()), dict(env or os.environ)
            self._process = FORKS.Process(target=_run, args=(module, list(map(str, arguments)), streams, *place))
            self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("a fork", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Command(Forked):
    """`hwassets ARGUMENT... --lab LAB` in a process of its own. `stdout` has its stderr too."""

    def __init__(self, bench, *arguments):
        ours, theirs = os.pipe()
        super().__init__("hwassets", [*arguments, "--lab", bench.root], None, theirs, theirs)
        os.close(theirs)
        self.stdout = os.fdopen(ours)

    def output(self):
        """Waits for its end."""
        with self:
            return self.stdout.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.wait()


def popen_or_fork(command, process_group, **options):
    """Forks one of hwassets' own children, unless it is to run under a prefix or in another interpreter."""
    if list(command) == [sys.executable, *children.ARGUMENTS]:
        return Forked(children.__name__, **options)
    return subprocess.Popen(command, process_group=process_group, **options)


@contextmanager
def forking_script():
    """Yields a folder to put first on the PATH. Its `hwassets` runs the command line in a fork."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            message, streams, _, _ = socket.recv_fds(self.request, 2**20, 3)
            arguments, folder, environment = json.loads(message)
            status = Forked("hwassets", arguments, *streams, cwd=folder, env=environment).wait()
            for stream in streams:
                os.close(stream)
            self.request.send(b"%d" % status)

    class Server(socketserver.ThreadingUnixStreamServer):
        socket_type = socket.SOCK_SEQPACKET

    with tempfile.TemporaryDirectory() as folder, Server(f"{folder}/socket", Handler) as server:
        client = [sys.executable, "-I", "-S", str(Path(__file__).with_name("fork_client.py")), server.server_address]
        (script := Path(folder, "hwassets")).write_text(f'#!/bin/sh\nexec {shlex.join(client)} "$@"\n')
        script.chmod(0o755)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield folder
        finally:
            server.shutdown()


class _Descriptor:
    """Arrives in the fork as the number of a descriptor for the same file."""

    def __init__(self, stream):
        self._number = stream if isinstance(stream, int) else stream.fileno()

    def __reduce__(self):
        return _received, (DupFd(self._number),)


def _received(duplicate):
    return duplicate.detach()


def _run(module, arguments, streams, folder, environment):
    os.setpgid(0, 0)
    for own, given in enumerate(streams):
        os.dup2(given, own)
        os.close(given)
    sys.stdout, sys.stderr = (os.fdopen(own, "w", buffering=1, closefd=False) for own in (1, 2))
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__")
