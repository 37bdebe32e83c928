"""The locks that order the processes of a lab."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from hwassets.host.lock import holders_of
from hwassets.output.printing import print_err

_SILENT_SECONDS = 2


class TellingLock(FileLock):
    """A lock whose `with` block, if it has to wait, says who holds it."""

    name: str
    on_wait: Callable[[str], None]

    def __enter__(self) -> "TellingLock":
        path, told = Path(self.lock_file), None
        while True:
            try:
                self.acquire(timeout=_SILENT_SECONDS)
                return self
            except Timeout:
                if (holders := holders_of(path)) != told:
                    self.on_wait(f"waiting for the {self.name} lock, which is held by {(told := holders)}")


def file_lock(path: Path, name: str | None = None, on_wait: Callable[[str], None] = print_err) -> FileLock:
    """Returns a lock between processes, which the system frees when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = TellingLock(path)
    lock.name = name or path.stem
    lock.on_wait = on_wait
    return lock
