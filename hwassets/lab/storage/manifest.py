"""The manifest: one numbered JSON file for each commit, added by an atomic rename and never changed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from hwassets.base.errors import HwassetsError
from hwassets.base.files import replacing, write_whole
from hwassets.lab.storage.entries import FORMAT_VERSION, Commit

_DECODER = msgspec.json.Decoder(Commit)
_UNREADABLE = (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError)


class Manifest:
    def __init__(self, store: Path) -> None:
        self.folder = store / "manifest"
        self.copies = store / "manifest-copy"
        """A second copy of each commit, which only `repair` reads."""
        self._format = store / "format"
        self._length = store / "length"

    def check_format(self) -> None:
        try:
            version = self._format.read_text().strip()
        except FileNotFoundError:
            return
        if version != str(FORMAT_VERSION):
            raise HwassetsError(
                f"{self._format} says store format {version!r}, and this hwassets reads format {FORMAT_VERSION}; "
                "upgrade hwassets. The lab was not changed"
            )

    def create(self) -> None:
        if not self._format.exists():
            write_whole(self._format, f"{FORMAT_VERSION}\n".encode())

    def after(self, number: int, published: int = 0) -> Iterator[Commit]:
        """The commits that follow this one, in order. `published` is how many the warehouse shows."""
        if number and not self.path(number + 1).exists():
            return
        last = self.last_number()
        if last < published:
            raise HwassetsError(
                f"{self.path(last + 1)} is missing, though the warehouse has its rows; restore it from a backup, "
                "or run `hwassets repair`"
            )
        for path in map(self.path, range(number + 1, last + 1)):
            try:
                yield _DECODER.decode(path.read_bytes())
            except _UNREADABLE as error:
                cause = "missing" if isinstance(error, FileNotFoundError) else f"damaged ({error})"
                raise HwassetsError(f"{path} is {cause}; restore it from a backup, or run `hwassets repair`") from error

    def append(self, number: int, commit: Commit) -> None:
        """Writes the next commit. The caller holds the commit lock."""
        try:
            _DECODER.decode(data := msgspec.json.encode(commit))  # one that cannot be read back would stop the lab
        except (TypeError, msgspec.DecodeError) as error:
            raise HwassetsError(f"its result has a value of the wrong type, and was not stored: {error}") from error
        write_whole(self.path(number), data)
        with suppress(OSError):  # the commit is made, and a length that is too low does no harm
            self.record_length(number)
            self._write_copy(number, data)

    def complete_copies(self, commits: int) -> None:
        """Makes the second copies that are missing of the first `commits`, which the caller has just read."""
        for number in set(range(1, commits + 1)) - _numbers(self.copies):
            self._write_copy(number, self.path(number).read_bytes())

    def drop_copies_after(self, number: int) -> None:
        for later in _numbers(self.copies):
            if later > number:
                self.copy_path(later).unlink()

    def last_number(self) -> int:
        return max(_numbers(self.folder), default=0)

    def record_length(self, commits: int) -> None:
        """Keeps the number of commits outside the manifest's folder, to tell when that has lost its last files."""
        with replacing(self._length) as scratch:
            scratch.write_text(f"{commits}\n")

    def recorded_length(self) -> int:
        """Returns the number of commits that the manifest is known to have had."""
        try:
            return int(self._length.read_bytes())
        except (FileNotFoundError, ValueError):
            return 0

    def path(self, number: int) -> Path:
        return self.folder / f"{number:09d}.json"

    def copy_path(self, number: int) -> Path:
        return self.copies / self.path(number).name

    def _write_copy(self, number: int, data: bytes) -> None:
        self.copies.mkdir(exist_ok=True)
        with replacing(self.copy_path(number)) as scratch:
            scratch.write_bytes(data)


def read_commit(path: Path) -> Commit | None:
    """Returns None if the file is missing or damaged."""
    try:
        return _DECODER.decode(path.read_bytes())
    except _UNREADABLE:
        return None


def _numbers(folder: Path) -> set[int]:
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208  # a Path each is slow
    return {int(name[:-5]) for name in names if re.fullmatch(r"\d+\.json", name)}
