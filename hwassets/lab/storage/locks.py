"""The locks that order the processes of a lab."""

from pathlib import Path

from filelock import FileLock


def file_lock(path: Path) -> FileLock:
    """Returns a lock between processes, which the system frees when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)
