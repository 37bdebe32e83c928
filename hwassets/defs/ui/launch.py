"""Replaces `hwassets up` by Dagster's processes, and so frees the memory that opening the lab took."""

import os
import signal
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from hwassets.base.release import SHIPPED
from hwassets.defs.instance.opening import dagster_home
from hwassets.defs.names import ADDRESS_VARIABLE, SIGNALS_VARIABLE
from hwassets.defs.ui.address import Address
from hwassets.lab.folder.paths import LAB_VARIABLE
from hwassets.lab.lab import Lab


def become_dagster(lab: Lab, address: Address) -> NoReturn:
    signals = lab.paths.cache / "signals"
    signals.write_bytes(b"")
    environment = os.environ | {
        LAB_VARIABLE: str(lab.paths.root),
        SIGNALS_VARIABLE: str(signals),
        ADDRESS_VARIABLE: msgspec.json.encode(address).decode(),
        "DAGSTER_HOME": str(dagster_home(lab)),
        "TMPDIR": str(private_temporary_folder()),
    }
    command = [sys.executable, "-m", "hwassets.defs.ui.processes", "dev", "-w", str(SHIPPED / "workspace.yaml")]
    command += ["-h", address.host, "-p", str(address.port), "--log-level", "warning"]
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # if it is ignored, as after `&`, Dagster ignores SIGTERM too
    os.chdir(lab.paths.dagster)  # Dagster imports from the working folder, and reads a .env there
    os.execve(sys.executable, command, environment)


def private_temporary_folder() -> Path:
    """Returns a folder that no other user can enter, for the sockets of Dagster's code servers.

    They run code for whoever connects, and only the umask guards them, which a shared lab widens. The folder is kept
    for the next start, since a run may outlive the server and still need it.
    """
    folder = Path(tempfile.gettempdir(), f"hwassets-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    is_private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077
    return folder if is_private else Path(tempfile.mkdtemp(prefix="hwassets-"))
