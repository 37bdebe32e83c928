"""Outside programs: running one under a time limit, and telling when it was rebuilt."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.base.hashes import cached_sha256_of
from hwassets.base.keys import fingerprint
from hwassets.base.paths import expand
from hwassets.host.output import last_output, output_file
from hwassets.host.processes import running


def located(command: Sequence[str], folder: Path) -> list[str]:
    """Returns the command, with each part that is the path of a file in the folder made absolute."""
    return [str(path) if "/" in part and os.path.isfile(path := folder / expand(part)) else part for part in command]  # noqa: PTH113


def tool_version(command: Sequence[str]) -> str:
    """A hash of the program, and of any file among its arguments, such as a script."""
    paths = [Path(path) for path in (shutil.which(command[0]), *command[1:]) if path and os.path.isfile(path)]  # noqa: PTH113
    return fingerprint(list(command), [cached_sha256_of(path) for path in paths])


def run_tool(
    command: Sequence[str],
    seconds: float,
    environment: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    may_hand_over: bool = False,
) -> bytes:
    """Returns what the program wrote to stdout. A given `environment` replaces this process's."""
    with output_file() as errors, output_file() as output, tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        try:
            with running(
                command, output, errors, given, environment=environment, may_hand_over=may_hand_over
            ) as process:
                status = process.wait(seconds)
        except OSError as error:
            raise HwassetsError(f"{command[0]} cannot be run: {error.strerror}") from error
        except subprocess.TimeoutExpired:
            raise HwassetsError(f"{command[0]} was stopped at the time limit of {seconds:g} s") from None
        if status:
            said = "\n".join(filter(None, map(last_output, (output, errors))))
            raise HwassetsError(f"{command[0]} exited with status {status}: {said}")
        output.seek(0)
        return output.read()
