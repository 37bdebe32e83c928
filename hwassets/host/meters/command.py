"""A user's command that prints watts, one number a line. If it ends, it is started again."""

import pty
import re
import select
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from hwassets.host.meters import Meter, Sensor
from hwassets.host.meters.energy import Trace
from hwassets.host.processes import running

_WATTS = re.compile(rb"\s*(\d{1,7}(?:\.\d*)?)\s*W?\s*")
_PAUSE_S = 0.1


@dataclass(frozen=True, kw_only=True)
class CommandMeter(Meter):
    command: Sequence[str]
    folder: Path | None

    def sample(self, traces: list[Trace], stop: threading.Event) -> None:
        [trace], other = traces, b""
        try:
            while not stop.is_set():
                with closing(self._lines(stop)) as lines:
                    for line in lines:
                        if watts := _WATTS.fullmatch(line):
                            trace.add(time.monotonic(), float(watts[1]))
                        else:
                            other = line.strip() or other
                stop.wait(_PAUSE_S)
        except OSError as error:
            trace.fault = f"it cannot be run: {error.strerror}"
        if not trace.times and other:
            trace.fault = f"it printed no watts, but {other.decode(errors='replace')!r:.200}"

    def _lines(self, stop: threading.Event) -> Generator[bytes, None, None]:
        # A terminal, since most programs hold back what they write to a pipe, and a line's time is its arrival.
        ours, theirs = pty.openpty()
        with (
            open(ours, "rb", 0) as terminal,  # noqa: PTH123
            open(theirs, "wb") as out,  # noqa: PTH123
            running(self.command, out, out, folder=self.folder),
        ):
            out.close()
            rest = b""
            with suppress(OSError):  # how a terminal says that the command has ended
                while not stop.is_set():
                    if select.select([terminal], [], [], _PAUSE_S)[0]:
                        *lines, rest = (rest[-200:] + terminal.read(4096)).split(b"\n")
                        yield from lines
                return
            yield rest


def command_meter(command: Sequence[str], folder: Path | None) -> Meter:
    return CommandMeter(
        "command", (Sensor(" ".join(command), command[0], float, False),), command=command, folder=folder
    )
