"""Outside programs: running one under a time limit, and telling when it was rebuilt."""

import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.base.paths import expand


def located(command: Sequence[str], folder: Path) -> list[str]:
    """With each part that is the path of a file in the folder made absolute."""
    return [str(path) if "/" in part and os.path.isfile(path := folder / expand(part)) else part for part in command]  # noqa: PTH113


def tool_version(command: Sequence[str]) -> str:
    """A hash of the program, and of any file among its arguments, such as a script."""
    paths = [Path(path) for path in (shutil.which(command[0]), *command[1:]) if path and os.path.isfile(path)]  # noqa: PTH113
    return fingerprint(list(command), [file_digest(path) for path in paths])


def file_digest(path: Path) -> str:
    return _digest(path, path.stat().st_ctime_ns)


@cache
def _digest(path: Path, changed_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def run_tool(command: Sequence[str], seconds: float, environment: Mapping[str, str] | None = None) -> None:
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(environment or {})},
                process_group=0,
            )
        except OSError as error:
            raise HwassetsError(f"{command[0]} cannot be run: {error.strerror}") from error
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise HwassetsError(f"{command[0]} was stopped at the time limit of {seconds:g} s") from None
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if status:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 500))
            raise HwassetsError(
                f"{command[0]} exited with status {status}: {log.read().decode(errors='replace').strip()}"
            )
