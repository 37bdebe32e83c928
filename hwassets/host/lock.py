"""The lock that keeps a measurement apart from all other work of hwassets on this machine."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK_VARIABLE = "HWASSETS_HOST_LOCK"
_LOCK = "/tmp/hwassets-host.lock"  # not under $TMPDIR, which differs between users and jobs
MEASURED_MARK = "hwassets-is-measuring"
"""An argument of the process that starts a measured command."""


@contextmanager
def host_lock(exclusive: bool, on_wait: Callable[[str], None] = lambda _: None) -> Iterator[None]:
    """Holds the lock that all labs and users of the host share: alone to measure, shared for other work."""
    path = os.environ.get(LOCK_VARIABLE) or _LOCK
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL))
        Path(path).chmod(0o644)
    with Path(path).open("rb") as file:
        kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if not _is_being_measured():  # the measurement holds the lock for it, and waits for it to end
                awaited = "other work" if exclusive else "a measurement"
                on_wait(f"waiting for {awaited} on this host to end: {holders_of(Path(path))}")
                fcntl.flock(file, kind)
        yield


def _is_being_measured() -> bool:
    import psutil

    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            if MEASURED_MARK in parent.cmdline():
                return True
    return False


def holders_of(path: Path) -> str:
    """Names the processes of this host that hold the lock, each with its id, user and command."""
    import psutil

    names = []
    with suppress(OSError):
        inode = f":{path.stat().st_ino}"
        for fields in map(str.split, Path("/proc/locks").read_text().splitlines()):
            if fields[1] == "FLOCK" and fields[5].endswith(inode) and int(fields[4]) > 0:
                with suppress(psutil.Error):
                    process = psutil.Process(int(fields[4]))
                    command = " ".join(Path(word).name for word in process.cmdline())
                    names.append(f"process {process.pid} of {process.username()} ({command[:100]})")
    return " and ".join(names) or "a process on another host or in another container"
