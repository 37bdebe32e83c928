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


class Manifest:
    def __init__(self, store: Path) -> None:
        self.folder = store / "manifest"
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
        last = self.last_number()
        if last < published:
            raise HwassetsError(
                f"{self._path(last + 1)} is missing, though the warehouse has its rows; restore it from a backup of "
                "the lab; or, to go on without them, delete warehouse.duckdb and run `hwassets gc --trust-manifest`"
            )
        for path in map(self._path, range(number + 1, last + 1)):
            try:
                yield _DECODER.decode(path.read_bytes())
            except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError) as error:
                cause = "missing" if isinstance(error, FileNotFoundError) else f"damaged ({error})"
                raise HwassetsError(f"{path} is {cause}; restore it from a backup of the lab") from error

    def append(self, number: int, commit: Commit) -> None:
        """Writes the next commit. The caller holds the commit lock."""
        try:
            _DECODER.decode(data := msgspec.json.encode(commit))  # one that cannot be read back would stop the lab
        except (TypeError, msgspec.DecodeError) as error:
            raise HwassetsError(f"its result has a value of the wrong type, and was not stored: {error}") from error
        write_whole(self._path(number), data)
        with suppress(OSError):  # the commit is made, and a length that is too low does no harm
            self.record_length(number)

    def last_number(self) -> int:
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208  # a Path each is slow
        return max((int(name[:-5]) for name in names if re.fullmatch(r"\d+\.json", name)), default=0)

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

    def _path(self, number: int) -> Path:
        return self.folder / f"{number:09d}.json"
