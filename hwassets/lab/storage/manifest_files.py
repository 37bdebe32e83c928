"""Where the manifest's files are, and how many there should be. Cheap to import."""

import os
from pathlib import Path

from hwassets.base.files import replacing, write_whole


class ManifestFiles:
    def __init__(self, store: Path) -> None:
        self.folder = store / "manifest"
        self.copies = store / "manifest-copy"
        """A second copy of each transaction, which stands in for one that is missing."""
        self._length = store / "length"
        self._repair = store / "last-repair"

    def path(self, number: int) -> Path:
        return self.folder / f"{number:09d}.json"

    def copy_path(self, number: int) -> Path:
        return self.copies / self.path(number).name

    def last_number(self) -> int:
        return max(numbers_in(self.copies) | numbers_in(self.folder), default=0)

    def has_a_gap(self) -> bool:
        """Whether both copies of a transaction are missing, and a later one is there."""
        names = [name for name in os.listdir(self.folder) if name[0] != "."]  # noqa: PTH208  # a Path each is slow
        if max(names, default="") == self.path(len(names)).name:
            return False
        numbers = numbers_in(self.copies) | numbers_in(self.folder)
        return len(numbers) < max(numbers, default=0)

    def record_length(self, transactions: int) -> None:
        """Keeps the number of transactions outside the manifest's folder, to tell when that has lost its last files."""
        with replacing(self._length) as scratch:
            scratch.write_text(f"{transactions}\n")

    def recorded_length(self) -> int:
        """Returns the number of transactions that the manifest is known to have had."""
        try:
            return int(self._length.read_bytes())
        except (FileNotFoundError, ValueError):
            return 0

    def record_repair(self) -> None:
        """Notes that old transactions have been written anew, so that nothing derived from them holds any more."""
        write_whole(self._repair, os.urandom(16).hex().encode())

    def last_repair(self) -> bytes:
        return self._repair.read_bytes() if self._repair.exists() else b""


def numbers_in(folder: Path) -> set[int]:
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208  # a Path each is slow
    return {int(name[:-5]) for name in names if name.endswith(".json") and name[:-5].isdecimal()}
