"""Reads small tables straight from the store, for deciding what to build without publishing first."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from hwassets.base.tables import Table
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized, SourceRead
from hwassets.lab.storage.sources import Source

Row = dict[str, Any]


def rows_of(lab: Lab, owner: SourceRead | Materialized, table: Table) -> list[Row]:
    """Returns the rows as they were stored, without what publishing adds. They are cached, so do not change them."""
    return [row for file in owner.tables if file.table == table.name for row in _read(lab.store.verified(file.file))]


def source_rows(lab: Lab, table: Table) -> list[tuple[Source, Row]]:
    """The rows of every live source, in the order of their ingest."""
    return [
        (source, row) for source in lab.state().live_sources(table.name) for row in rows_of(lab, source.reading, table)
    ]


@lru_cache(maxsize=4096)
def _read(path: Path) -> list[Row]:
    with pq.ParquetFile(path) as file:
        return list(file.read().to_pylist())
