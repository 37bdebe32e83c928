"""The row count and the preview that Dagster shows of `sources`, `devices` or a mart."""

from functools import partial
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs.events.mart_graph import MartGraph
from hwassets.defs.events.metadata import contents_metadata
from hwassets.lab.lab import Lab
from hwassets.lab.storage.shared_tables import BOOKKEEPING
from hwassets.lab.warehouse.limits import TooSlow, within

_COUNTED_ROWS = 200_000
"""A mart over more rows than this gets a count and a preview only if someone materializes it."""
_SIZES = "SELECT table_name, estimated_size FROM duckdb_tables() WHERE schema_name = 'main'"
_LEFT_OUT = "Left out to keep the run quick. Materialize this asset to see them."

Metadata = dict[str, Any]


class ViewMetadata:
    def __init__(self, graph: MartGraph, lab: Lab, database: duckdb.DuckDBPyConnection, is_ingest: bool) -> None:
        self._graph, self._lab, self._database, self._is_ingest = graph, lab, database, is_ingest
        self._sizes: dict[str, int] = dict(database.execute(_SIZES).fetchall())

    def of(self, name: str, is_selected: bool) -> Metadata | None:
        """A broken mart gives None, or fails the step if the run selected it."""
        if (mart := self._graph.marts.get(name)) is None:
            return contents_metadata(self._database, name, is_large=True)
        tables = self._graph.tables[name]
        of_results = tables.difference(table.name for table in (*BOOKKEEPING, *self._lab.catalog.hook_tables))
        if mart.file.shipped and of_results and not any(map(self._sizes.get, of_results)):
            return {"dagster/row_count": 0}  # known without planning its query
        is_large = sum(self._sizes.get(table, 0) for table in tables) > _COUNTED_ROWS
        error = mart.error
        if not error and is_large and (self._is_ingest or not is_selected):
            return {"details": _LEFT_OUT}
        if not error:
            describe = partial(contents_metadata, self._database, name, is_large or not mart.file.shipped)
            seconds = self._lab.settings().warehouse.query_seconds
            try:
                return describe() if mart.file.shipped else within(seconds, self._database, describe)
            except (duckdb.Error, TooSlow) as raised:
                error = str(raised)
        if is_selected:
            raise dg.Failure(f"{mart.file.path}: {error}", allow_retries=False)
        return None
