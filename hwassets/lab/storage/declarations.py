"""Keeps a copy in the store of each table declaration that is not built in.

A plugin may be missing or broken, and a table that a program published may be unknown to the command line. The copy
lets the warehouse keep such a table as it was.
"""

from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from hwassets.base import tables
from hwassets.base.files import write_whole
from hwassets.base.keys import slug
from hwassets.base.tables import Column, Table, type_of
from hwassets.lab.storage.entries import Materialized, SourceRead, TableFile
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Store

_FILLED = (tables.RUN_ID, tables.MEASURED_AT, tables.ORIGIN, tables.LABELS, tables.SOURCE_ID, tables.MATERIALIZATION_ID)


def record_declarations(store: Store, declared: Iterable[Table]) -> None:
    for table in declared:
        path, data = _path(store, table.name), msgspec.json.encode(table)
        if not path.exists() or path.read_bytes() != data:
            write_whole(path, data)


def undeclared_tables(store: Store, state: State, declared: Collection[str]) -> tuple[Table, ...]:
    """Returns the tables that have live rows in the store, and that no loaded domain declares."""
    if state.table_names.issubset(declared):
        return ()
    owners: list[SourceRead | Materialized] = [
        *(source.reading for source in state.live_sources()),
        *state.live_materializations(),
    ]
    files: dict[str, list[TableFile]] = {}
    for file in (file for owner in owners for file in owner.tables if file.table not in declared):
        files.setdefault(file.table, []).append(file)
    return tuple(_recorded(store, name) or _inferred(store, own) for name, own in sorted(files.items()))


def _path(store: Store, name: str) -> Path:
    return store.root / "declarations" / f"{slug(name)}.json"


def _recorded(store: Store, name: str) -> Table | None:
    try:
        return msgspec.json.decode(_path(store, name).read_bytes(), type=Table)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _inferred(store: Store, files: list[TableFile]) -> Table:
    """For rows from a release that kept no declarations: the files' own columns, and all that the lab can fill."""
    own = {column.name: column for file in files if store.has(file.file) for column in _columns(store.path(file.file))}
    filled = {column.name: column for column in (*(() if files[0].deviceless else (tables.DEVICE,)), *_FILLED)}
    description = "Rows that a program stored. Their declaration is not in the lab."
    return Table(files[0].table, description, tuple((own | filled).values()))


@lru_cache(maxsize=4096)
def _columns(path: Path) -> list[Column]:
    with path.open("rb") as file:
        return [Column(field.name, type_of(field.type), "") for field in pq.read_schema(file)]
