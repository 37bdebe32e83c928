"""Says who holds a file lock."""

from contextlib import suppress
from pathlib import Path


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
