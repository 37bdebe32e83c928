"""Brings the private master database up to the manifest, in one transaction.

It compares what the state calls for with what the database says it holds, so it needs no memory of earlier runs.
"""

import glob
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.base.tables import Column, Table
from hwassets.lab.devices import DEVICES, DeviceRow, resolve_devices
from hwassets.lab.kept_marts import KeptMart
from hwassets.lab.lab import Lab
from hwassets.lab.loads import Load, all_loads
from hwassets.lab.marts import compile_marts
from hwassets.lab.outdated import readers_version
from hwassets.lab.schema import all_tables, comments_sql, create_table_sql, stored_tables
from hwassets.lab.settings import Settings
from hwassets.lab.shared_tables import shared_rows
from hwassets.lab.sql_files import SqlFile, identifier
from hwassets.lab.state import State

_FILES_AT_ONCE = 500
_BOOKKEEPING = """
CREATE SCHEMA IF NOT EXISTS publishing;
CREATE TABLE IF NOT EXISTS publishing.versions (name VARCHAR, version VARCHAR);
CREATE TABLE IF NOT EXISTS publishing.loaded (table_name VARCHAR, owner VARCHAR, token VARCHAR);
""" + "".join(
    comments_sql("TABLE", name, description, columns, schema="publishing")
    for name, description, columns in (
        ("versions", "Internal: one row per definition.", {"name": "What is defined.", "version": "Its hash."}),
        (
            "loaded",
            "Internal: one row per table and source or materialization with rows in it.",
            {"table_name": "The table.", "owner": "The source or materialization.", "token": "A hash of its rows."},
        ),
    )
)
_LOAD_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("source_id", "materialization_id", "run_id", "default_config", "out_of_date")]
    + [(f"{prefix}{name}", pa.string()) for prefix in ("", "default_") for name in ("device", "origin")]
    + [(name, pa.timestamp("us")) for name in ("measured_at", "default_measured_at", "earlier_at", "believed_until")]
    + [("labels", pa.map_(pa.string(), pa.string())), ("path", pa.string()), ("last_line", pa.int64())]
)
_FILLED = {
    "device": "coalesce(l.device, r.device, l.default_device)",
    "config": "coalesce(r.config, l.default_config)",
    "measured_at": "coalesce(l.measured_at, CASE WHEN (r.measured_at > l.believed_until) IS NOT true "
    "THEN r.measured_at END, l.earlier_at, l.default_measured_at)",
    "origin": "coalesce(l.origin, r.origin, l.default_origin)",
    **{name: f"l.{name}" for name in ("source_id", "materialization_id", "run_id", "labels", "out_of_date")},
}


def revision_of(lab: Lab, state: State, settings: Settings, marts: list[SqlFile]) -> str:
    """Changes whenever the warehouse should."""
    return fingerprint(state.head_id, _definitions(lab, marts), repr(settings.devices), readers_version(lab.catalog))


def patch(database: DuckDBPyConnection, lab: Lab, state: State, settings: Settings, marts: list[SqlFile]) -> None:
    known = database.execute("SELECT 1 FROM duckdb_tables() WHERE schema_name = 'publishing'").fetchall()
    versions = dict(database.execute("FROM publishing.versions").fetchall()) if known else {}
    wanted = _definitions(lab, marts) | {"revision": revision_of(lab, state, settings, marts)}
    if versions == wanted:
        return
    database.execute("BEGIN" if known else f"BEGIN; {_BOOKKEEPING}")
    tables = all_tables(lab.catalog)
    for table in tables:
        if versions.get(f"table {table.name}") != wanted[f"table {table.name}"]:
            comments = comments_sql("TABLE", table.name, table.description, {c.name: c.comment for c in table.columns})
            database.execute(create_table_sql(table) + comments)
            database.execute("DELETE FROM publishing.loaded WHERE table_name = ?", [table.name])
    loads = all_loads(state, lab.catalog)
    devices = resolve_devices(loads, lab.store, settings)
    for table, rows in (shared_rows(state, lab.catalog) | {DEVICES: iter(devices.values())}).items():
        database.execute(f"DELETE FROM {identifier(table.name)}")
        _insert(database, identifier(table.name), table.from_rows(rows))
    changes = [_change(database, table, loads, devices) for table in stored_tables(lab.catalog)]
    same_marts = versions.get("marts") == wanted["marts"]
    kept = [KeptMart(database, file) for file in marts if file.is_kept and same_marts]
    for mart in kept:
        mart.note({owner for change in changes for owner in change.stale})
    for change in changes:
        _apply(database, lab, change)
    for mart in kept:
        mart.note({owner for change in changes for owner in change.new})
        mart.refresh()
    if not same_marts:
        _define_marts(database, marts, tables)
    database.execute("DELETE FROM publishing.versions")
    _insert(database, "publishing.versions", pa.table({"name": list(wanted), "version": list(wanted.values())}))
    database.execute("COMMIT")


def _definitions(lab: Lab, marts: list[SqlFile]) -> dict[str, str]:
    tables = {f"table {table.name}": table.version for table in all_tables(lab.catalog)}
    return tables | {"marts": fingerprint(tables, [(file.name, file.text) for file in marts])}


def _insert(database: DuckDBPyConnection, table: str, rows: pa.Table) -> None:
    if rows.num_rows:
        _execute_with(database, rows, f"INSERT INTO {table} BY NAME FROM given")


def _execute_with(database: DuckDBPyConnection, given: pa.Table, sql: str, *parameters: object) -> None:
    database.register("given", given)
    database.execute(sql, parameters)
    database.unregister("given")


def _define_marts(database: DuckDBPyConnection, marts: list[SqlFile], tables: tuple[Table, ...]) -> None:
    existing = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'main'"
    for name, kind in database.execute(existing).fetchall():
        if name not in {table.name for table in tables}:
            database.execute(f"DROP {'VIEW' if kind == 'VIEW' else 'TABLE'} {identifier(name)}")
    for mart in compile_marts(marts, tables):
        if not mart.error:
            database.execute(mart.published_sql())


@dataclass(frozen=True)
class _Change:
    table: Table
    stale: list[str]
    new: dict[str, str]
    """The owners whose rows go, and those whose rows come, with their tokens."""
    loads: list[Load]


def _change(database: DuckDBPyConnection, table: Table, loads: list[Load], devices: dict[str, DeviceRow]) -> _Change:
    loads = [load for load in loads if load.file.table == table.name]
    inherited = [column.name for column in table.columns if column.from_device]
    parts: defaultdict[str, list[object]] = defaultdict(list)
    for load in loads:
        parts[load.owner] += [load.token, *(devices[c.device or ""][name] for name in inherited for c in load.cells)]
    wanted = {owner: fingerprint(tokens) for owner, tokens in parts.items()}
    held = dict(
        database.execute("SELECT owner, token FROM publishing.loaded WHERE table_name = ?", [table.name]).fetchall()
    )
    new = {owner: token for owner, token in wanted.items() if held.get(owner) != token}
    stale = [owner for owner, token in held.items() if wanted.get(owner) != token]
    return _Change(table, stale, new, [load for load in loads if load.owner in new])


def _apply(database: DuckDBPyConnection, lab: Lab, change: _Change) -> None:
    table, new, loads = change.table, change.new, change.loads
    if change.stale:
        owners = pa.table({"owner": change.stale})
        for key in {"source_id", "materialization_id"}.intersection(table.names):
            _execute_with(database, owners, f"DELETE FROM {identifier(table.name)} WHERE {key} IN (FROM given)")
        forget = "DELETE FROM publishing.loaded WHERE table_name = ? AND owner IN (FROM given)"
        _execute_with(database, owners, forget, table.name)
    plain = [load for load in loads if not load.earlier]
    for start in range(0, len(plain), _FILES_AT_ONCE):
        _load(database, lab, table, plain[start : start + _FILES_AT_ONCE])
    for load in loads:
        if load.earlier:
            _load(database, lab, table, [load])
    rows = {"table_name": [table.name] * len(new), "owner": list(new), "token": list(new.values())}
    _insert(database, "publishing.loaded", pa.table(rows))


def _load(database: DuckDBPyConnection, lab: Lab, table: Table, loads: list[Load]) -> None:
    paths = [str(lab.store.verified(load.file.file)) for load in loads]
    given = [
        vars(load) | {"path": path} | stretch
        for load, path in zip(loads, paths, strict=True)
        for stretch in (*map(vars, load.earlier), {"last_line": 2**62})
    ]
    join, order = "JOIN given AS l ON l.path = r.stored_at", ""
    if loads[0].earlier:
        join, order = "ASOF JOIN given AS l ON coalesce(r.source_line, 0) <= l.last_line", "ORDER BY r.source_line"
    # An empty file with every declared column makes one that the others lack read as NULL.
    blank: Path = lab.paths.cache / "columns.parquet"
    pq.write_table(table.schema.empty_table(), blank)
    inherits = any(column.from_device for column in table.columns)
    _execute_with(
        database,
        pa.Table.from_pylist(given, _LOAD_SCHEMA),
        f"""
        INSERT INTO {identifier(table.name)}
        SELECT {", ".join(map(_value_sql, table.columns))}
        FROM read_parquet(?, union_by_name = true, hive_partitioning = false, filename = 'stored_at') AS r
        {join}
        {f"LEFT JOIN devices AS d ON d.device = {_FILLED['device']}" if inherits else ""}
        {order}
        """,
        [glob.escape(path) for path in dict.fromkeys([str(blank), *paths])],
    )


def _value_sql(column: Column) -> str:
    name = identifier(column.name)
    return f"coalesce(r.{name}, d.{name})" if column.from_device else _FILLED.get(column.name, f"r.{name}")
