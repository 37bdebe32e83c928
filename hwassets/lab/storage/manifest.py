"""The manifest: one numbered JSON file for each transaction, added by an atomic rename and never changed."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from hwassets.base.errors import HwassetsError
from hwassets.base.files import replacing, write_whole
from hwassets.lab.storage.entries import StoredTransaction, TransactionId
from hwassets.lab.storage.manifest_files import ManifestFiles

_DECODER = msgspec.json.Decoder(StoredTransaction)
_UNREADABLE = (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError)


class Manifest(ManifestFiles):
    def after(self, number: int) -> Iterator[StoredTransaction]:
        """The transactions that follow this one, in order.

        From the start, a gap is an error. Otherwise the caller knows of none, and the first missing number is the end.
        """
        last = 0 if number else self.last_number()
        for later in itertools.count(number + 1):
            try:
                yield _DECODER.decode(self._read(later))
            except _UNREADABLE as error:
                if isinstance(error, FileNotFoundError) and later > last:
                    return
                cause = "missing" if isinstance(error, FileNotFoundError) else f"damaged ({error})"
                raise HwassetsError(
                    f"{self.path(later)} is {cause}; restore it from a backup, or run `hwassets repair`"
                ) from error

    def starts_with(self, transactions: int, last_id: str) -> bool:
        """Whether it has no gap, and the last of so many transactions has this id."""
        try:
            last = msgspec.json.decode(self.path(transactions).read_bytes(), type=TransactionId)
        except _UNREADABLE:
            return False
        return last.transaction_id == last_id and not self.has_a_gap()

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

    def complete_copies(self, numbers: Iterable[int]) -> None:
        """Makes two copies again of these transactions."""
        for number in numbers:
            if not self.path(number).exists():
                write_whole(self.path(number), self.copy_path(number).read_bytes())
            elif not self.copy_path(number).exists():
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
