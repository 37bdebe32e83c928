"""The manifest: one numbered JSON file for each transaction, added by an atomic rename and never changed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from hwassets.base.errors import HwassetsError
from hwassets.base.files import replacing, write_whole
from hwassets.lab.storage.entries import StoredTransaction
from hwassets.lab.storage.manifest_files import ManifestFiles, numbers_in

_DECODER = msgspec.json.Decoder(StoredTransaction)
_UNREADABLE = (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError)


class Manifest(ManifestFiles):
    def after(self, number: int, published: int = 0) -> Iterator[StoredTransaction]:
        """The transactions that follow this one, in order. `published` is how many the warehouse shows."""
        if number and not self.path(number + 1).exists():
            return
        last = self.last_number()
        if last < published:
            raise HwassetsError(
                f"{self.path(last + 1)} is missing, though the warehouse has its rows; restore it from a backup, "
                "or run `hwassets repair`"
            )
        for later in range(number + 1, last + 1):
            try:
                yield _DECODER.decode(self._read(later))
            except _UNREADABLE as error:
                cause = "missing" if isinstance(error, FileNotFoundError) else f"damaged ({error})"
                raise HwassetsError(
                    f"{self.path(later)} is {cause}; restore it from a backup, or run `hwassets repair`"
                ) from error

    def append(self, number: int, transaction: StoredTransaction) -> None:
        """Writes the next transaction. The caller holds the store's lock."""
        try:
            _DECODER.decode(data := msgspec.json.encode(transaction))  # one that cannot be read back would stop the lab
        except (TypeError, msgspec.DecodeError) as error:
            raise HwassetsError(f"its result has a value of the wrong type, and was not stored: {error}") from error
        write_whole(self.path(number), data)
        with suppress(OSError):  # it is stored, and a length that is too low does no harm
            self.record_length(number)
            self._write_copy(number, data)

    def complete_copies(self, transactions: int) -> None:
        """Makes two copies again of the first `transactions`, which the caller has just read."""
        numbers = set(range(1, transactions + 1))
        for number in numbers - numbers_in(self.folder):
            write_whole(self.path(number), self.copy_path(number).read_bytes())
        for number in numbers - numbers_in(self.copies):
            self._write_copy(number, self.path(number).read_bytes())

    def _read(self, number: int) -> bytes:
        """A backup of a lab in use may have reached the second copies later than the first."""
        try:
            return self.path(number).read_bytes()
        except FileNotFoundError:
            return self.copy_path(number).read_bytes()

    def _write_copy(self, number: int, data: bytes) -> None:
        self.copies.mkdir(exist_ok=True)
        with replacing(self.copy_path(number)) as scratch:
            scratch.write_bytes(data)


def read_transaction(path: Path) -> StoredTransaction | None:
    """Returns None if the file is missing or damaged."""
    try:
        return _DECODER.decode(path.read_bytes())
    except _UNREADABLE:
        return None
