"""Brings the hidden master database up to the manifest, in one transaction.

It compares what the state calls for with what the database says it holds, so it needs no memory of earlier runs.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.tables import Table
from hwassets.lab.catalog import built_in_catalog
from hwassets.lab.lab import Lab
from hwassets.lab.sql_files import MEASUREMENTS, among, identifier
from hwassets.lab.warehouse.definitions import BRANCHES, STORED_MARTS, VERDICTS, VIEWS, Wanted, definitions
from hwassets.lab.warehouse.devices import devices_table, resolve_devices
from hwassets.lab.warehouse.judging import Judging
from hwassets.lab.warehouse.limits import TooSlow, fetch_all, within
from hwassets.lab.warehouse.loading import apply_change, insert_rows, replace_rows, table_changes
from hwassets.lab.warehouse.loads import all_loads
from hwassets.lab.warehouse.marts import Mart, compile_marts, summary_of
from hwassets.lab.warehouse.recent_points import POINTS
from hwassets.lab.warehouse.schema import all_tables, comments_sql, create_table_sql, stored_tables
from hwassets.lab.warehouse.set_aside import SetAside, may_be_of_the_rows
from hwassets.lab.warehouse.shared_tables import PLUGINS, SOURCES, shared_rows
from hwassets.lab.warehouse.stored_marts import refresh_by_source

_MANY_ROWS = 100_000
_BOOKKEEPING = """
CREATE SCHEMA IF NOT EXISTS publishing;
CREATE TABLE IF NOT EXISTS publishing.versions (name VARCHAR, version VARCHAR);
CREATE TABLE IF NOT EXISTS publishing.loaded (table_name VARCHAR, owner VARCHAR, token VARCHAR);
ALTER TABLE publishing.loaded ADD COLUMN IF NOT EXISTS n_rows BIGINT;
""" + "".join(
    comments_sql("TABLE", name, description, columns, schema="publishing")
    for name, description, columns in (
        ("versions", "Internal: one row per definition.", {"name": "What is defined.", "version": "Its hash."}),
        (
            "loaded",
            "Internal: one row per table and source or materialization with rows in it.",
            {
                "table_name": "The table.",
                "owner": "The source or materialization.",
                "token": "A hash of its rows.",
                "n_rows": "How many they are.",
            },
        ),
    )
)

Faults = dict[tuple[str, str], str]
"""What a publish leaves out, with the cause: ("table", its name), or (MEASUREMENTS, the domain of that part)."""


class _PluginFault(Exception):
    """A plugin's table or SQL failed on today's rows. Its arguments are a key of Faults and the cause."""


@dataclass(frozen=True)
class Work:
    """How much a patch did."""

    rows: int = 0
    """The rows that it loaded or deleted."""
    of_rows: int = 0
    """The rows that the warehouse holds."""
    is_whole: bool = False
    """Whether it read through the history."""


def patch(database: DuckDBPyConnection, lab: Lab, wanted: Wanted) -> Work:
    known = database.execute("SELECT 1 FROM duckdb_tables() WHERE schema_name = 'publishing'").fetchall()
    held = dict(database.execute("FROM publishing.versions").fetchall()) if known else {}
    return Work() if held.get("revision") == wanted.revision() else _Patch(database, lab, wanted, held).make()


class _Patch:
    """A statement that fails ends its transaction. The patch then starts again, without the plugin or rows at fault."""

    def __init__(self, database: DuckDBPyConnection, lab: Lab, wanted: Wanted, held: dict[str, str]) -> None:
        """`held` has the versions of the definitions that the database holds."""
        self._database, self._lab, self._wanted, self._held = database, lab, wanted, held
        self._loads = all_loads(wanted.state, lab.catalog)
        self._aside = SetAside(database, lab, wanted.state, self._loads, wanted.setup_version())
        self._faults: Faults = {}
        self._new: set[str] = set()
        """The sources and builds that the last try was about to load."""

    def make(self) -> Work:
        database, n_known = self._database, len(self._aside.causes)
        while isinstance(outcome := self._try(self._aside.causes), Exception):
            suspects = [owner for owner in dict.fromkeys(load.owner for load in self._loads) if owner in self._new]
            self._aside.blame(outcome, suspects, partial(self._fails_with, suspects))
        versions, work = outcome
        if len(self._aside.causes) > n_known:  # the next master must meet the same fault
            self._wanted.searches.clear()
        self._aside.write()
        versions["revision"] = self._wanted.revision()
        database.execute("DELETE FROM publishing.versions")
        rows = pa.table({"name": list(versions), "version": list(versions.values())})
        insert_rows(database, "publishing.versions", rows)
        database.execute("COMMIT")
        return work

    def _fails_with(self, suspects: list[str], kept: Collection[str]) -> bool:
        if isinstance(self._try(set(suspects).difference(kept).union(self._aside.causes)), Exception):
            return True
        self._roll_back()
        return False

    def _try(self, left_out: Collection[str]) -> tuple[dict[str, str], Work] | Exception:
        """Leaves the transaction open, or returns an error that some rows may have caused."""
        while True:
            self._database.execute("BEGIN" if STORED_MARTS in self._held else f"BEGIN; {_BOOKKEEPING}")
            try:
                return self._apply(left_out)
            except _PluginFault as fault:
                self._roll_back()
                self._faults[fault.args[0]] = fault.args[1]
            except Exception as error:
                if not may_be_of_the_rows(error):
                    raise
                self._roll_back()
                return error

    def _roll_back(self) -> None:
        self._database.execute("ROLLBACK")
        self._wanted.searches.clear()

    def _apply(self, left_out: Collection[str]) -> tuple[dict[str, str], Work]:
        """Returns the versions of the definitions that the database holds afterwards."""
        database, lab, wanted, held, faults = self._database, self._lab, self._wanted, self._held, self._faults
        state, catalog, undeclared = wanted.state, lab.catalog, lab.undeclared_tables(wanted.state)
        tables = all_tables(catalog) + undeclared
        files = [file for file in wanted.marts if (file.kind, file.domain) not in faults]
        versions, marts = definitions(tables, files) | wanted.judging_versions(), compile_marts(files, tables, lab)
        for table in tables:
            if held.get(f"table {table.name}") != versions[f"table {table.name}"]:
                _define_table(database, table)
        loads = [one for one in self._loads if ("table", one.file.table) not in faults and one.owner not in left_out]
        devices = resolve_devices(catalog, loads, lab.store, wanted.settings)
        changes = table_changes(database, (*stored_tables(catalog), *undeclared), loads, devices)
        changed_rows, all_rows = sum(change.rows for change in changes), sum(load.file.rows for load in loads)
        differing = {name for name, version in versions.items() if held.get(name) != version}
        is_whole = bool(differing & {STORED_MARTS, BRANCHES}) or changed_rows > max(all_rows / 2, _MANY_ROWS)
        stale, new = ({owner for change in changes for owner in getattr(change, side)} for side in ("stale", "new"))
        self._new = {load.owner for load in loads} if is_whole else new

        judging = Judging(database, wanted, is_whole, VERDICTS in differing)
        judging.before_change(stale)
        shared = shared_rows(state, catalog)
        shared[SOURCES] = map(self._aside.without_rows, shared[SOURCES])
        own = {devices_table(catalog): devices.values(), PLUGINS: _plugin_rows(lab, marts, faults)}
        for table, rows in (shared | own).items():
            replace_rows(database, table, rows)
        for change in changes:
            with _blaming(("table", change.table.name), change.table not in stored_tables(built_in_catalog())):
                apply_change(database, lab, change)
        _try_plugin_parts(database, marts, None if is_whole else new, wanted.settings.warehouse.query_seconds)
        if is_whole or VIEWS in differing:
            _define_marts(database, marts, tables, keeps_built_in=not is_whole)
        judging.after_change(new)
        for file in (mart.file for mart in marts if mart.named and not mart.error):
            if file.refreshed_from == POINTS:
                judging.refresh(file)
            for change in changes:
                if change.table.name == file.refreshed_from and not is_whole:
                    refresh_by_source(database, file, {*change.stale, *change.new})
        judging.points.close()
        return versions, Work(changed_rows, all_rows, judging.points.has_read_history)


def _define_table(database: DuckDBPyConnection, table: Table) -> None:
    if database.execute("FROM duckdb_views() WHERE view_name = ? AND NOT internal", [table.name]).fetchall():
        database.execute(f"DROP VIEW {identifier(table.name)}")  # a mart had the name
    comments = comments_sql("TABLE", table.name, table.description, {c.name: c.comment for c in table.columns})
    database.execute(create_table_sql(table) + comments)
    database.execute("DELETE FROM publishing.loaded WHERE table_name = ?", [table.name])


def _define_marts(
    database: DuckDBPyConnection, marts: list[Mart], tables: tuple[Table, ...], keeps_built_in: bool
) -> None:
    kept = {table.name for table in tables}.union(
        mart.name for mart in marts if keeps_built_in and mart.file.shipped and mart.named
    )
    existing = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = 'main'"
    for name, kind in database.execute(f"{existing} AND table_catalog = current_database()").fetchall():
        if name not in kept:
            database.execute(f"DROP {'VIEW' if kind == 'VIEW' else 'TABLE'} {identifier(name)}")
    for mart in marts:
        if mart.named and not mart.error and mart.name not in kept:
            database.execute(mart.published_sql())


@contextmanager
def _blaming(key: tuple[str, str], is_plugins: bool = True) -> Iterator[None]:
    try:
        yield
    except (duckdb.DataError, duckdb.ProgrammingError, duckdb.NotSupportedError, TooSlow) as error:
        if not is_plugins:
            raise
        raise _PluginFault(key, summary_of(error)) from error


def _try_plugin_parts(database: DuckDBPyConnection, marts: list[Mart], owners: set[str] | None, seconds: float) -> None:
    """Evaluates each plugin's part of `measurements`, since a value that fails would break all of it.

    `owners` narrows that to the rows of these sources and builds.
    """
    theirs = "true" if owners is None else f"{among('source_id', owners)} OR {among('materialization_id', owners)}"
    for part in marts:
        if part.select and not part.file.shipped:
            with _blaming((MEASUREMENTS, part.file.domain or "")):
                query = f"SELECT max(hash(COLUMNS(*))) FROM ({part.select}) WHERE {theirs}"
                within(seconds, database, partial(fetch_all, database, query))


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
