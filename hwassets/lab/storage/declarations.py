"""Keeps a copy in the store of each table declaration that is not built in.

A plugin may be missing or broken, or be taken out of the settings. The copy lets the warehouse keep its tables as they
were.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from hwassets.base.files import write_whole
from hwassets.base.keys import slug
from hwassets.base.tables import Table
from hwassets.lab.storage.entries import Materialized, SourceRead, TableFile
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Store
from hwassets.lab.storage.upgrades import inferred_table


def record_declarations(store: Store, declared: Iterable[Table]) -> None:
    for table in declared:
        path, data = _path(store, table.name), msgspec.json.encode(table)
        if not path.exists() or path.read_bytes() != data:
            write_whole(path, data)


def undeclared_tables(store: Store, state: State, declared: Collection[str]) -> tuple[Table, ...]:
    """Returns the tables that have live rows in the store, and that no loaded domain declares."""
    if not (undeclared := state.table_names.difference(declared)):
        return ()
    sources = state.sources_where(lambda traits: traits.is_live and undeclared.intersection(traits.tables))
    owners: list[SourceRead | Materialized] = [
        *(source.reading for source in sources),
        *state.live_materializations(),
    ]
    files: dict[str, list[TableFile]] = {}
    for file in (file for owner in owners for file in owner.tables if file.table not in declared):
        files.setdefault(file.table, []).append(file)
    return tuple(_recorded(store, name) or inferred_table(store, own) for name, own in sorted(files.items()))


def _path(store: Store, name: str) -> Path:
    return store.root / "declarations" / f"{slug(name)}.json"


def _recorded(store: Store, name: str) -> Table | None:
    try:
        return msgspec.json.decode(_path(store, name).read_bytes(), type=Table)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
