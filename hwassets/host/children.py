"""Runs a generator in a process of its own, so that a crash, a hang or a lack of memory ends only that process."""

import ctypes
import importlib
import os
import signal
import sys
import traceback
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError, is_host_fault
from hwassets.host.output import last_output, output_file
from hwassets.host.processes import running

ARGUMENTS = ("-P", "-u", "-m", "hwassets.host.children")
"""With -P, no file in the working folder stands in for a library. With -u, a kill loses none of the child's output."""
_PR_SET_PDEATHSIG = 1
_CRASHES = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)


class ChildFailed(HwassetsError):
    def __init__(self, cause: str, killed: bool = False, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass
        self.killed = killed
        """Whether it got SIGKILL from outside, which is how the kernel answers a lack of memory."""


@dataclass(frozen=True)
class Launch:
    prefix: Sequence[str] = ()
    """Arguments before the interpreter, such as numactl's or a container's."""
    python: str | None = None
    folder: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)


def run_child(
    target: str, arguments: tuple[Any, ...], time_limit_s: float | None, launch: Launch | None = None
) -> Generator[Any, None, None]:
    """Calls the generator `module:function` in a child process, and yields what it yields.

    The time limit applies to each item. An HwassetsError in the child is raised here as it is.
    """
    launch, (ours, theirs) = launch or Launch(), Pipe()
    command = [*launch.prefix, launch.python or sys.executable, *ARGUMENTS]
    environment = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **os.environ, **launch.environment}  # as gpus.py counts
    with (
        ours,
        theirs,
        output_file() as log,
        # The pipe is its stdin, since a launcher may close any other descriptor.
        running(command, log, log, theirs.fileno(), launch.folder, environment) as process,
    ):
        theirs.close()
        try:
            ours.send((target, arguments))
            while ours.poll(time_limit_s):
                kind, value = ours.recv()
                if kind == "end":
                    return
                if kind == "error":
                    raise value
                if kind == "item":
                    yield value
            raise ChildFailed(f"it was stopped at the time limit of {time_limit_s:g} s", may_pass=True)
        except (EOFError, ConnectionError):
            status = process.wait()
            fate = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
            said = last_output(log)
            cause = f"its process {fate}{f': {said}' if said else ''}"
            raise ChildFailed(cause, status == -signal.SIGKILL, may_pass=-status not in _CRASHES) from None


def die_with_parent() -> None:
    with suppress(OSError, AttributeError):  # it is Linux's
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _serve() -> None:
    connection = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    die_with_parent()  # an orphan would run on without the host lock
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    connection.send(("start", None))  # fails if the parent died before that
    target, arguments = connection.recv()
    module, _, function = target.partition(":")
    try:
        for item in getattr(importlib.import_module(module), function)(*arguments):
            connection.send(("item", item))
    except HwassetsError as error:
        error.may_pass = is_host_fault(error)  # pickling drops what it was raised from
        connection.send(("error", error))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "-packages/" not in frame.filename and "/hwassets/" not in frame.filename]
        where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        cause = f"{type(error).__name__}: {error!s:.500}{where}"
        connection.send(("error", ChildFailed(cause, may_pass=is_host_fault(error))))
    else:
        connection.send(("end", None))


if __name__ == "__main__":
    # Through its real name, so that the errors that it pickles name a class that the parent has.
    importlib.import_module("hwassets.host.children")._serve()
