"""Dictionaries whose values stay in a file until they are asked for. Nothing here knows what they hold.

The file is an SQLite database that is written once, under another name, and never changed. So it needs no locks, hosts
can share it, and a reader keeps the one that it opened. Later changes are held in memory until the next `save`.
"""

import itertools
import os
import sqlite3
import zlib
from collections.abc import Callable, Hashable, ItemsView, Iterable, Iterator, MutableMapping, ValuesView
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from msgspec import msgpack

from hwassets.base.files import replacing

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_NEW_RANKS = 2**40
"""Above any row's number in the file, so that a new key comes last."""
_HEADER_BYTES, _SUM_AT = 100, 60
"""SQLite's header leaves four bytes there to the application."""
DAMAGE = (sqlite3.DatabaseError, zlib.error)


class Shelves:
    """The shelves of one file. Without a file, they start empty."""

    def __init__(self, file: sqlite3.Connection | None = None) -> None:
        self.file = file
        self.make_again: Callable[[], Shelves] | None = None
        """Gives the file's contents from elsewhere, in case a file server drops it while it is open."""
        self._shelves: list[Shelf[Any, Any]] = []
        self._kept: list[tuple[Shelf[None, Any], Any]] = []

    @classmethod
    def at(cls, path: Path) -> "Shelves":
        """Raises OSError or one of DAMAGE if there is no such file, or it is not as it was written."""
        with path.open("rb") as file:
            if file.read(_HEADER_BYTES)[_SUM_AT : _SUM_AT + 4] != _sum_of(file):
                raise sqlite3.DatabaseError(f"{path} is damaged")
        return cls(_open(path))

    def shelf(self, name: str, keys: Any, values: Any, shared: object = None) -> "Shelf[Any, Any]":
        """Takes the types of its keys and values. Each value may refer to `shared`, which is not stored."""
        self._shelves.append(shelf := Shelf[Any, Any](self, name, keys, values, shared))
        return shelf

    def whole(self, name: str, kind: Any, empty: V) -> V:
        """Returns a small value, which is read at once and is saved as it then is."""
        shelf = self.shelf(name, None, kind)
        self._kept.append((shelf, value := shelf.get(None, empty)))
        return value  # type: ignore[no-any-return]

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Returns the rows of a query on the file. A column `value` must be the last, and comes unpacked."""
        try:
            return self._rows(sql, parameters)
        except DAMAGE:
            if self.make_again is None:
                raise
            self.file = self.make_again().in_memory()
            return self._rows(sql, parameters)

    def save(self, path: Path) -> None:
        """Writes all of it to a new file, and goes on with that."""
        with replacing(path, durable=True) as scratch:
            with closing(sqlite3.connect(scratch)) as copy:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                self._write(copy)
            with scratch.open("r+b") as written:
                written.seek(_HEADER_BYTES)
                os.pwrite(written.fileno(), _sum_of(written), _SUM_AT)
            file = _open(scratch)
        self.file = file
        for shelf in self._shelves:
            shelf.changed.clear()

    def in_memory(self) -> sqlite3.Connection:
        self._write(copy := sqlite3.connect(":memory:", check_same_thread=False))
        return copy

    def _rows(self, sql: str, parameters: tuple[object, ...]) -> list[Any]:
        if self.file is None:
            return []
        found = self.file.execute(sql, parameters)
        if found.description[-1][0] != "value":
            return found.fetchall()
        return [(*others, zlib.decompress(value)) for *others, value in found]

    def _write(self, copy: sqlite3.Connection) -> None:
        if self.file:
            self.file.backup(copy)
        for shelf, value in self._kept:
            shelf[None] = value
        for shelf in self._shelves:
            copy.execute(f"CREATE TABLE IF NOT EXISTS {shelf.name} (key BLOB UNIQUE, value BLOB)")
            copy.executemany(
                f"INSERT INTO {shelf.name} VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
                ((key, zlib.compress(value, 1)) for key, value in shelf.encoded_changes()),
            )
        copy.commit()


class Shelf(MutableMapping[K, V]):
    """Its keys are in the order of their coming, and none is ever removed. A key gives the same object each time."""

    def __init__(self, shelves: Shelves, name: str, keys: Any, values: Any, shared: object) -> None:
        self.name, self._shelves = name, shelves
        self.changed: dict[K, None] = {}
        self._decode_key = msgpack.Decoder(keys).decode
        self._decode = msgpack.Decoder(values, dec_hook=lambda *_: shared).decode
        self._encode = msgpack.Encoder(enc_hook=lambda _: None).encode
        self._values: dict[K, V] = {}
        self._ranks: dict[K, int] = {}
        self._new_ranks = itertools.count(_NEW_RANKS)
        self._has_all = shelves.file is None

    def __getitem__(self, key: K) -> V:
        if key not in self._values and not self._has_all:
            query = f"SELECT rowid, value FROM {self.name} WHERE key = ?"
            with suppress(UnicodeEncodeError):  # a user may ask for a name that is no text, and so is no key
                for rank, value in self._shelves.rows(query, self._encode(key)):
                    self._ranks[key], self._values[key] = rank, self._decode(value)
        return self._values[key]

    def __setitem__(self, key: K, value: V) -> None:
        if key not in self:
            self._ranks[key] = next(self._new_ranks)
        self._values[key], self.changed[key] = value, None

    def __delitem__(self, key: K) -> None:
        raise TypeError("a shelf keeps its keys")

    def edit(self, key: K, new: Callable[[], V] | None = None) -> V:
        """Returns a value that the caller will change in place. `new` makes it if the shelf lacks it."""
        self[key] = self[key] if new is None or key in self else new()
        return self._values[key]

    def pick(self, keys: Iterable[K]) -> list[V]:
        """Returns the values of those of the keys that it has, in its own order."""
        return [self._values[key] for key in sorted(filter(self.__contains__, set(keys)), key=self._ranks.__getitem__)]

    def key_set(self) -> set[K]:
        """Returns the keys without reading any value."""
        stored = () if self._has_all else self._shelves.rows(f"SELECT key FROM {self.name}")
        return {*map(self._decode_key, itertools.chain.from_iterable(stored)), *self._values}

    def encoded_changes(self) -> Iterator[tuple[bytes, bytes]]:
        return ((self._encode(key), self._encode(self._values[key])) for key in self.changed)

    def __iter__(self) -> Iterator[K]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def values(self) -> ValuesView[V]:
        return self._all().values()

    def items(self) -> ItemsView[K, V]:
        return self._all().items()

    def _all(self) -> dict[K, V]:
        if not self._has_all:
            for rank, stored_key, value in self._shelves.rows(f"SELECT rowid, key, value FROM {self.name}"):
                if (key := self._decode_key(stored_key)) not in self._values:
                    self._ranks[key], self._values[key] = rank, self._decode(value)
            self._values = {key: self._values[key] for key in sorted(self._ranks, key=self._ranks.__getitem__)}
            self._has_all = True
        return self._values


def _sum_of(file: BinaryIO) -> bytes:
    """Returns a checksum of the rest of the file. SQLite keeps none, and a wrong bit could hide a key."""
    total = 0
    while block := file.read(2**20):
        total = zlib.crc32(block, total)
    return total.to_bytes(4)


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True, check_same_thread=False)
