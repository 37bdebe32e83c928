"""What Linux says of this machine, in /sys and /proc."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path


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
