"""Keeps a record's results on the disk from the moment they are added, so that no kill loses them.

A *journal* is that file, in cache/recorded/. Its writer holds a lock beside it, which the system frees when the writer
dies. The next record, or search of the inbox, then moves the journal there.
"""

import fcntl
import os
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from hwassets.lab.folder.paths import LabPaths

_FOLDER = "recorded"
_SOURCE_NAME = re.compile(rf"(?:cache/{_FOLDER}/|inbox/recorded-)[0-9a-f]{{32}}\.jsonl")


class Journal:
    """Processes that are forked from its maker can append to it too."""

    def __init__(self, paths: LabPaths) -> None:
        self._paths = paths
        self.path = paths.cache / _FOLDER / f"{uuid.uuid4().hex}.jsonl"
        """Where it is once it is closed."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = _lock_of(self.path).open("wb")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._open_path = self.path.with_suffix(".open.jsonl")
        self._file = self._open_path.open("ab", buffering=0)
        self._maker = os.getpid()

    def is_in_a_fork(self) -> bool:
        return os.getpid() != self._maker

    def append(self, line: str) -> bool:
        """Returns False if it is too late, since the maker has closed the journal."""
        data = f"{line}\n".encode()
        while data:
            data = data[self._file.write(data) :]
        return not self.is_in_a_fork() or self._open_path.exists()

    def close(self) -> list[str]:
        """Ends the appending, and returns the lines."""
        self._file.close()
        # A fork that finds the old name after it has written knows that its line is among these.
        self._open_path.replace(self.path)
        return self.path.read_text().split("\n")[:-1]

    def remove(self) -> None:
        self.path.unlink()
        self._unlock()

    def leave_in_inbox(self) -> Path:
        kept = _move_to_inbox(self._paths, self.path if self.path.exists() else self._open_path)
        self._unlock()
        return kept

    def _unlock(self) -> None:
        _lock_of(self.path).unlink(missing_ok=True)
        self._lock.close()


def rescue_journals(paths: LabPaths) -> list[Path]:
    """Moves the journals of writers that were killed into the inbox, and returns their paths there."""
    rescued = []
    for path in (paths.cache / _FOLDER).glob("*.jsonl"):
        # Its writer may live or have just ended, and this user may only read the lab.
        with suppress(OSError), _lock_of(path).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _lock_of(path).unlink()
            if path.stat().st_size:
                rescued.append(_move_to_inbox(paths, path))
            else:
                path.unlink()
    return rescued


def is_journal(source_name: str) -> bool:
    return _SOURCE_NAME.fullmatch(source_name) is not None


def _move_to_inbox(paths: LabPaths, journal: Path) -> Path:
    return Path(shutil.move(journal, paths.inbox / f"recorded-{_id_of(journal)}.jsonl"))


def _lock_of(journal: Path) -> Path:
    return journal.with_name(f"{_id_of(journal)}.lock")


def _id_of(journal: Path) -> str:
    return journal.name.partition(".")[0]
