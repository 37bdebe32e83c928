"""This machine: its processors, this process's memory, and the lock that keeps measurements apart."""

import fcntl
import os
import platform
import re
import resource
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from hwassets.base.lock_holders import holders_of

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


def sysfs() -> Path:
    return Path(os.environ.get("HWASSETS_SYSFS") or "/sys")


def read_sys(path: Path) -> str:
    """Returns the text of a file under /sys, or an empty string if it cannot be read."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


@cache
def cpu_name() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return " ".join(found[1].split())
    return platform.machine()


def resident_mib() -> float | None:
    return _status_mib("VmRSS")


def peak_resident_mib() -> float | None:
    return _status_mib("VmHWM")


def reset_peak_resident() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def limit_memory(extra_mib: int | None) -> None:
    """Lets this process allocate only so much more."""
    if extra_mib:
        limit = int(((_status_mib("VmData") or 0) + extra_mib) * 2**20)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def _status_mib(key: str) -> float | None:
    with suppress(OSError):
        if found := re.search(rf"^{key}:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE):
            return int(found[1]) / 1024
    return None
