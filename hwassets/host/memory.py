"""This process's memory: how much it uses, and a limit on that."""

import re
import resource
from contextlib import suppress
from pathlib import Path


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
