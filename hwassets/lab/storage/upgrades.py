"""The steps that bring a store from an earlier format to today's."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import pyarrow.parquet as pq

from hwassets.base import tables
from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.base.tables import Column, Table, type_of
from hwassets.lab.storage import entries
from hwassets.lab.storage.entries import Materialized, StoredTransaction, TableFile
from hwassets.lab.storage.store import Store

STEPS: dict[int, Callable[[Store], None]] = {}
"""The function that takes a store of each earlier format to the next one. There has been one format so far.

A step that is killed runs again from its start, so it must cope with its own half-done work.
"""

_FILLED = (tables.RUN_ID, tables.MEASURED_AT, tables.ORIGIN, tables.LABELS, tables.SOURCE_ID, tables.MATERIALIZATION_ID)


# Formats


def record_format(store: Store) -> None:
    """Marks a new store with today's format."""
    if not _format_file(store).exists():
        _write_format(store, entries.FORMAT_VERSION)


def needs_upgrade(store: Store) -> bool:
    """Raises HwassetsError if the store has a format that this release cannot take up to its own."""
    return _format_of(store) < entries.FORMAT_VERSION


def upgrade(store: Store) -> None:
    """Takes the store up to today's format, a version at a time. The caller holds the store's lock."""
    for version in range(_format_of(store), entries.FORMAT_VERSION):
        STEPS[version](store)
        _write_format(store, version + 1)


def _format_of(store: Store) -> int:
    path, own = _format_file(store), entries.FORMAT_VERSION
    try:
        stated = path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return own
    if stated.isdecimal() and int(stated) in (*STEPS, own):
        return int(stated)
    advice = "upgrade hwassets" if stated.isdecimal() and int(stated) > own else "restore that file from a backup"
    raise HwassetsError(
        f"{path} says store format {stated!r}, and this hwassets reads format {own}; {advice}. The lab was not changed"
    )


def _format_file(store: Store) -> Path:
    return store.root / "format"


def _write_format(store: Store, version: int) -> None:
    write_whole(_format_file(store), f"{version}\n".encode())


# What earlier releases wrote differently within format 1


def keeps_forgotten_names(transaction: StoredTransaction) -> bool:
    """Before 0.7, the name of a forgotten model passed to the next of that name, which must keep it now."""
    major, minor, *_ = (transaction.release or "0.0").split(".")
    return (int(major), int(minor)) >= (0, 7)


def caveat_in_note(built: Materialized) -> str | None:
    """Before 0.12, a build had no field for its caveat, and started its note with it."""
    note = built.note or ""
    return note.removeprefix("caveat: ").partition(";")[0] if note.startswith("caveat: ") else None


def inferred_table(store: Store, files: list[TableFile]) -> Table:
    """Before 0.3, the store kept no declarations. Such a table has its files' columns, and all that the lab fills."""
    own = {column.name: column for file in files if store.has(file.file) for column in _columns(store.path(file.file))}
    filled = {column.name: column for column in (*(() if files[0].deviceless else (tables.DEVICE,)), *_FILLED)}
    description = "Rows that a program stored. Their declaration is not in the lab."
    return Table(files[0].table, description, tuple((own | filled).values()))


@lru_cache(maxsize=4096)
def _columns(path: Path) -> list[Column]:
    with path.open("rb") as file:
        return [Column(field.name, type_of(field.type), "") for field in pq.read_schema(file)]
