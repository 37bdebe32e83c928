"""Starts any process but a measured command: in a group of its own, which is killed when the work is over."""

import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

Stream = IO[bytes] | int


@contextmanager
def running(
    command: Sequence[str],
    stdout: Stream,
    stderr: Stream,
    stdin: Stream = DEVNULL,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    may_hand_over: bool = False,
) -> Iterator[Popen[bytes]]:
    """Starts the command, with no shell. Leaving the block kills it, and whatever it has started.

    With `may_hand_over`, a command that exits 0 keeps its children, as `mail` leaves the sending to one.
    """
    process = Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=environment, process_group=0)
    try:
        yield process
    finally:
        if not (may_hand_over and process.returncode == 0):
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def group_that_ends_with_us() -> Iterator[int]:
    """Lends the id of a new process group. Its members are killed when the block ends, or when this process dies.

    A benchmark that outlived a killed hwassets would run without the host lock, beside the next measurement.
    """
    with Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=PIPE, process_group=0) as watchdog:
        yield watchdog.pid


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """CI cancels with SIGTERM. As an exception, it lets the block end what it has started."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
