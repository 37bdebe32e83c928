"""Brings the private master database up to the manifest, in one transaction.

It compares what the state calls for with what the database says it holds, so it needs no memory of earlier runs.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.base.tables import Table
from hwassets.lab.building.outdated import readers_version
from hwassets.lab.catalog import built_in_catalog
from hwassets.lab.lab import Lab
from hwassets.lab.settings import Settings
from hwassets.lab.sql_files import MEASUREMENTS, SqlFile, identifier, sql_files
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.devices import devices_table, resolve_devices
from hwassets.lab.warehouse.incremental_marts import IncrementalMart
from hwassets.lab.warehouse.loading import apply_change, insert_rows, table_change
from hwassets.lab.warehouse.loads import all_loads
from hwassets.lab.warehouse.marts import Mart, compile_marts, summary_of
from hwassets.lab.warehouse.schema import all_tables, comments_sql, create_table_sql, stored_tables
from hwassets.lab.warehouse.shared_tables import PLUGINS, shared_rows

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

Faults = dict[tuple[str, str], str]
"""What a publish leaves out, with the cause: ("table", its name), or (MEASUREMENTS, the domain of that part)."""


class _PluginFault(Exception):
    """A plugin's table or SQL failed on today's rows. Its arguments are a key of Faults and the cause."""


def revision_of(lab: Lab, state: State, settings: Settings, marts: list[SqlFile]) -> str:
    """Returns a hash that changes whenever the warehouse, or the result of a check, may."""
    plugins = [(plugin.name, plugin.error) for plugin in lab.catalog.plugins]
    checks = [(file.name, file.text) for file in sql_files("checks", lab.catalog, lab.paths) if not file.shipped]
    definitions = _definitions(all_tables(lab.catalog), marts)
    return fingerprint(
        state.head_id, definitions, repr(settings.devices), readers_version(lab.catalog), plugins, checks
    )


def patch(database: DuckDBPyConnection, lab: Lab, state: State, settings: Settings, marts: list[SqlFile]) -> None:
    """A statement that fails ends its transaction. If it was a plugin's, the patch starts again without that part."""
    known = database.execute("SELECT 1 FROM duckdb_tables() WHERE schema_name = 'publishing'").fetchall()
    held = dict(database.execute("FROM publishing.versions").fetchall()) if known else {}
    revision = revision_of(lab, state, settings, marts)
    faults: Faults = {}
    while held.get("revision") != revision:
        database.execute("BEGIN" if known else f"BEGIN; {_BOOKKEEPING}")
        try:
            wanted = _patch(database, lab, state, settings, marts, held, faults) | {"revision": revision}
        except _PluginFault as fault:
            database.execute("ROLLBACK")
            faults[fault.args[0]] = fault.args[1]
            continue
        database.execute("DELETE FROM publishing.versions")
        insert_rows(database, "publishing.versions", pa.table({"name": list(wanted), "version": list(wanted.values())}))
        database.execute("COMMIT")
        return


def _patch(
    database: DuckDBPyConnection,
    lab: Lab,
    state: State,
    settings: Settings,
    marts: list[SqlFile],
    held: dict[str, str],
    faults: Faults,
) -> dict[str, str]:
    """`held` has the versions of the definitions that the database holds. Returns those that it holds afterwards."""
    catalog, undeclared = lab.catalog, lab.undeclared_tables(state)
    tables = all_tables(catalog) + undeclared
    marts = [file for file in marts if (file.kind, file.domain) not in faults]
    wanted = _definitions(tables, marts)
    for table in tables:
        if held.get(f"table {table.name}") != wanted[f"table {table.name}"]:
            _define_table(database, table)
    loads = [load for load in all_loads(state, catalog) if ("table", load.file.table) not in faults]
    devices = resolve_devices(catalog, loads, lab.store, settings)
    same_marts = held.get("marts") == wanted["marts"]
    has_plugin_sql = any(file.domain and not file.shipped for file in marts)
    compiled = compile_marts(marts, tables) if has_plugin_sql or not same_marts else []
    plugins = _plugin_rows(lab, compiled, faults)
    for table, rows in (
        shared_rows(state, catalog) | {devices_table(catalog): devices.values(), PLUGINS: plugins}
    ).items():
        database.execute(f"DELETE FROM {identifier(table.name)}")
        insert_rows(database, identifier(table.name), table.from_rows(rows))
    changes = [table_change(database, table, loads, devices) for table in (*stored_tables(catalog), *undeclared)]
    incremental = [IncrementalMart(database, file) for file in marts if file.is_incremental and same_marts]
    for mart in incremental:
        mart.record_touched({owner for change in changes for owner in change.stale})
    for change in changes:
        with _blaming(("table", change.table.name), change.table not in stored_tables(built_in_catalog())):
            apply_change(database, lab, change)
    _try_plugin_parts(database, compiled)
    for mart in incremental:
        mart.record_touched({owner for change in changes for owner in change.new})
        mart.refresh()
    if not same_marts:
        _define_marts(database, compiled, tables)
    return wanted


def _definitions(tables: tuple[Table, ...], marts: list[SqlFile]) -> dict[str, str]:
    versions = {f"table {table.name}": table.version for table in tables}
    return versions | {"marts": fingerprint(versions, [(file.name, file.domain, file.text) for file in marts])}


def _define_table(database: DuckDBPyConnection, table: Table) -> None:
    if database.execute("FROM duckdb_views() WHERE view_name = ? AND NOT internal", [table.name]).fetchall():
        database.execute(f"DROP VIEW {identifier(table.name)}")  # a mart had the name
    comments = comments_sql("TABLE", table.name, table.description, {c.name: c.comment for c in table.columns})
    database.execute(create_table_sql(table) + comments)
    database.execute("DELETE FROM publishing.loaded WHERE table_name = ?", [table.name])


def _define_marts(database: DuckDBPyConnection, marts: list[Mart], tables: tuple[Table, ...]) -> None:
    existing = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'main'"
    for name, kind in database.execute(f"{existing} AND table_catalog = current_database()").fetchall():
        if name not in {table.name for table in tables}:
            database.execute(f"DROP {'VIEW' if kind == 'VIEW' else 'TABLE'} {identifier(name)}")
    for mart in marts:
        if mart.named and not mart.error:
            database.execute(mart.published_sql())


@contextmanager
def _blaming(key: tuple[str, str], is_plugins: bool = True) -> Iterator[None]:
    try:
        yield
    except (duckdb.DataError, duckdb.ProgrammingError, duckdb.NotSupportedError) as error:
        if not is_plugins:
            raise
        raise _PluginFault(key, summary_of(error)) from error


def _try_plugin_parts(database: DuckDBPyConnection, marts: list[Mart]) -> None:
    """Evaluates every value of each plugin's part of `measurements`, since one that fails would break all of it."""
    for part in marts:
        if part.select and not part.file.shipped:
            with _blaming((MEASUREMENTS, part.file.domain or "")):
                database.execute(f"SELECT max(hash(COLUMNS(*))) FROM ({part.select})").fetchall()


def _plugin_rows(lab: Lab, compiled: list[Mart], faults: Faults) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    unloaded = {
        name: f"the stored rows do not fit the table {name}: {cause}"
        for (kind, name), cause in faults.items()
        if kind == "table"
    }
    for plugin in lab.catalog.plugins:
        errors, domain = [plugin.error], plugin.domain
        if domain:
            errors += [
                f"{mart.file.path}: {mart.error}" for mart in compiled if mart.error and mart.file.domain == domain.name
            ]
            errors += [
                f"its part of measurements fails: {cause}"
                for key, cause in faults.items()
                if key == (MEASUREMENTS, domain.name)
            ]
            errors += [unloaded.pop(table.name) for table in domain.all_tables if table.name in unloaded]
        rows.append(
            {"plugin": plugin.name, "domain": domain and domain.name, "error": "; ".join(filter(None, errors)) or None}
        )
    return rows + [{"plugin": "(not loaded)", "error": cause} for cause in unloaded.values()]
