"""Brings the tables of sources, paths, builds and lineage up to the state, for just what a patch covers."""

from collections.abc import Callable, Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.shared_tables import (
    BOOKKEEPING,
    LINEAGE,
    MATERIALIZATIONS,
    SOURCE_PATHS,
    SOURCES,
    build_rows,
    path_rows,
    rows_for_sources,
)
from hwassets.lab.storage.state import Scope, State
from hwassets.lab.warehouse.loading import execute_with, insert_rows
from hwassets.plugins.catalog import Catalog

Row = Mapping[str, object]


def update_bookkeeping(
    database: DuckDBPyConnection, state: State, catalog: Catalog, scope: Scope, amend_source: Callable[[Row], Row]
) -> None:
    if scope.is_whole:
        database.execute("".join(f"DELETE FROM {table.name};" for table in BOOKKEEPING))
    sources = map(amend_source, rows_for_sources(state, catalog, scope.sources))
    for table, key, keys, rows in (
        (SOURCES, "source_id", [source.source_id for source in scope.sources], sources),
        (SOURCE_PATHS, "path", scope.paths, path_rows(state, scope.paths)),
        (MATERIALIZATIONS, "materialization_id", _ids(scope.builds), build_rows(state, scope.builds)),
    ):
        if keys and not scope.is_whole:
            database.execute(f"DELETE FROM {table.name} WHERE {among(key, keys)}")
        insert_rows(database, table.name, table.from_rows(rows))
    if not scope.is_whole:
        _update_replacements(database, state, scope.paths)
    _update_lineage(database, state, scope)


def _update_replacements(database: DuckDBPyConnection, state: State, paths: list[str]) -> None:
    """A new file replaces all that its path has held, which may be too many sources to write their rows again."""
    rows = [
        (key, path, replaced_by)
        for path in paths
        if len(state.sightings[path]) > 1
        for key, replaced_by in state.replacements_at(path).items()
    ]
    if rows:
        given = pa.table([pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)], ["id", "path", "new"])
        is_due = "source_id = id AND own.path = given.path AND replaced_by IS DISTINCT FROM new"
        execute_with(database, given, f"UPDATE {SOURCES.name} AS own SET replaced_by = new FROM given WHERE {is_due}")


def _update_lineage(database: DuckDBPyConnection, state: State, scope: Scope) -> None:
    """A build's edges never change, but they are listed only while a live build rests on it.

    Those of every past build of a partition would grow with the square of its sources.
    """
    if not (concerned := state.with_inputs(scope.builds)):
        return
    past_assets = {built.asset for built in concerned.values() if not state.is_live(built)}
    users = state.materializations.pick(state.builds_below(past_assets))
    needed = state.with_inputs(filter(state.is_live, (*concerned.values(), *users)))

    theirs = "true" if scope.is_whole else among("materialization_id", concerned)
    listing = database.execute(f"SELECT DISTINCT materialization_id FROM {LINEAGE.name} WHERE {theirs}")
    listed = {key for (key,) in listing.fetchall()}
    if unneeded := listed.difference(needed):
        database.execute(f"DELETE FROM {LINEAGE.name} WHERE {among('materialization_id', unneeded)}")
    new = [built for key, built in concerned.items() if key in needed and key not in listed]
    insert_rows(database, LINEAGE.name, _edges(state, new))


def _edges(state: State, builds: list[Materialized]) -> pa.Table:
    """Fills the columns directly, since one partition may have an edge for each source of the lab."""
    keys: list[str] = []
    upstream: list[str | None] = []
    sources: list[str | None] = []
    for built in builds:
        own = state.sources_in_order(built)
        keys += [built.materialization_id] * (len(built.inputs) + len(own))
        upstream += [*built.inputs, *[None] * len(own)]
        sources += [*[None] * len(built.inputs), *own]
    return pa.table([keys, upstream, sources], schema=LINEAGE.schema)


def _ids(builds: list[Materialized]) -> list[str]:
    return [built.materialization_id for built in builds]
