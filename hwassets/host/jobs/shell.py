"""Runs a line of POSIX shell, here or over ssh."""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from hwassets.host.jobs import JobFailed
from hwassets.host.output import last_output
from hwassets.host.processes import running

_SSH = ("ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15")
_SSH_FAILED = 255


class OutOfReach(JobFailed):
    """Nothing can be learnt of the job now. It may still be running."""


@dataclass(frozen=True)
class Shell:
    ssh: Sequence[str] = ()
    """ssh's arguments, which end with the host. With none, lines run on this host."""

    def ask(self, line: str, given: bytes = b"") -> str:
        """Returns what the line printed."""
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
            stdin.write(given)
            stdin.seek(0)
            self.run(line, stdin, stdout)
            stdout.seek(0)
            return stdout.read().decode(errors="replace").strip()

    def run(self, line: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None) -> None:
        command = ["sh", "-c", line]
        if self.ssh:
            command = [*_SSH, *self.ssh, shlex.join(command)]  # the user's login shell may be of another kind
        with tempfile.TemporaryFile() as errors:
            streams = stdout or subprocess.DEVNULL, errors, stdin or subprocess.DEVNULL
            try:
                with running(command, *streams, may_hand_over=True) as process:
                    status = process.wait()
            except OSError as error:
                raise JobFailed(f"{command[0]} cannot be run: {error.strerror}") from error
            if status == _SSH_FAILED and self.ssh:
                raise OutOfReach(f"{self.ssh[-1]} cannot be reached: {last_output(errors)}")
            if status:
                raise JobFailed(last_output(errors) or f"a command of the job's own exited with {status}")
