"""What a measured command must get just as its caller gave it: the environment, the umask and the standard input."""

import fcntl
import os
import select
import stat
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_STDIN = 0


@dataclass(frozen=True)
class Caller:
    environment: dict[bytes, bytes]
    umask: int

    @classmethod
    def of_this_process(cls) -> Self:
        """Call it first: some libraries set variables as they load, and a shared lab sets the umask."""
        # Where the locale is C, Python sets LC_CTYPE, under which `wc` and `sort` do other and slower work.
        environment = {name: value for name, value in os.environb.items() if name != b"LC_CTYPE"}
        for entry in Path("/proc/self/environ").read_bytes().split(b"\0"):
            if entry.startswith(b"LC_CTYPE="):
                environment[b"LC_CTYPE"] = entry.partition(b"=")[2]
        umask = os.umask(0o077)
        os.umask(umask)
        return cls(environment, umask)


class StandardInput:
    """Gives each repeat the same input, or says that it cannot.

    A pipe is never read here. It may not be meant for the command, as in `ls | while read f; do hwassets measure`.
    """

    def __init__(self) -> None:
        self._start: int | None = None
        self._pipe: tuple[int, bool] | None = None
        with suppress(OSError):  # it may be closed
            mode = os.fstat(_STDIN).st_mode
            if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                self._pipe = _state_of_pipe()
            elif stat.S_ISREG(mode) or stat.S_ISBLK(mode):
                self._start = os.lseek(_STDIN, 0, os.SEEK_CUR)

    def rewind(self) -> None:
        if self._start is not None:
            os.lseek(_STDIN, self._start, os.SEEK_SET)

    def is_used_up(self, repeats: int) -> bool:
        """Whether it is a pipe that these repeats have read from, so that another would get other input."""
        if self._pipe is None:
            return False
        (waiting_before, had_ended), (waiting, has_ended) = self._pipe, _state_of_pipe()
        # A command that reads to the end does so at once. A pipe that ends later was idle.
        was_drained = repeats == 1 and has_ended and not had_ended and waiting == 0
        return waiting < waiting_before or was_drained


def _state_of_pipe() -> tuple[int, bool]:
    """Returns how many bytes wait in the pipe, and whether its writer has ended."""
    poller = select.poll()
    poller.register(_STDIN, select.POLLRDHUP)
    has_ended = bool(poller.poll(0))
    return int.from_bytes(fcntl.ioctl(_STDIN, termios.FIONREAD, bytes(4)), sys.byteorder), has_ended
