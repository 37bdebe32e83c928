"""Keeps a lab to one `hwassets up`. Two daemons would each run the sensor and the queue on one history."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from hwassets.base.errors import HwassetsError
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.storage.provenance import host_name


@contextmanager
def only_server(paths: LabPaths, url: str) -> Iterator[None]:
    """Holds the lock through an exec, until the process ends in any way.

    The file says who holds it, since the system cannot name a process on another host.
    """
    path = paths.store / "locks" / "up.lock"
    path.parent.mkdir(exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HwassetsError(
                f"`hwassets up` already serves this lab: {file.read().strip() or 'it is just starting'}. "
                f"Stop that one, or open it with the token in {paths.ui_token}"
            ) from None
        file.truncate()
        print(
            f"process {os.getpid()} of {psutil.Process().username()} on {host_name()}, at {url}", file=file, flush=True
        )
        os.set_inheritable(file.fileno(), True)
        yield
