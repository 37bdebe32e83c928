"""Brings the hidden master database up to the manifest, in one transaction.

It compares what the state calls for with what the database says it holds, so it needs no memory of earlier runs.
"""

import itertools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among, identifier
from hwassets.base.tables import Table
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.catalog.tables import all_tables, stored_tables
from hwassets.lab.folder.sql_files import MEASUREMENTS, SqlFile
from hwassets.lab.lab import Lab
from hwassets.lab.storage.devices import devices_table, resolve_devices
from hwassets.lab.storage.loads import all_loads
from hwassets.lab.storage.shared_tables import PLUGINS, SOURCES, shared_rows
from hwassets.lab.warehouse.definitions import HISTORY_SETTINGS, STORED_MARTS, TERMS, VIEWS, Wanted
from hwassets.lab.warehouse.hooks import Patch
from hwassets.lab.warehouse.limits import TooSlow, fetch_all, within
from hwassets.lab.warehouse.loading import TableUpdate, apply_update, insert_rows, replace_rows, table_updates
from hwassets.lab.warehouse.marts import Mart, compile_marts, summary_of
from hwassets.lab.warehouse.measurements import composed
from hwassets.lab.warehouse.schema import comments_sql, create_table_sql
from hwassets.lab.warehouse.set_aside import SetAside, may_be_of_the_rows
from hwassets.lab.warehouse.stored_marts import refresh_by_source

_MANY_ROWS = 100_000
_BOOKKEEPING = """
CREATE SCHEMA IF NOT EXISTS publishing;
CREATE OR REPLACE TABLE publishing.versions (name VARCHAR, version VARCHAR);
CREATE OR REPLACE TABLE publishing.loaded (table_name VARCHAR, owner VARCHAR, token VARCHAR, n_rows BIGINT);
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


def apply_patch(database: DuckDBPyConnection, lab: Lab, wanted: Wanted) -> Work:
    known = database.execute("SELECT 1 FROM duckdb_tables() WHERE schema_name = 'publishing'").fetchall()
    held = dict(database.execute("FROM publishing.versions").fetchall()) if known else {}
    if STORED_MARTS not in held:  # nothing in it can be relied on, so all is loaded anew
        held = {}
    return Work() if held.get("revision") == wanted.revision() else _Patching(database, lab, wanted, held).make()


class _Patching:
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
            self._discard_work()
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
            self._database.execute("BEGIN" if self._held else f"BEGIN; {_BOOKKEEPING}")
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
        self._discard_work()

    def _discard_work(self) -> None:
        for hook in self._wanted.hooks:
            hook.discard_work()

    def _apply(self, left_out: Collection[str]) -> tuple[dict[str, str], Work]:
        """Returns the versions of the definitions that the database holds afterwards."""
        database, lab, wanted, held, faults = self._database, self._lab, self._wanted, self._held, self._faults
        state, catalog, undeclared = wanted.state, lab.catalog, lab.undeclared_tables(wanted.state)
        tables = all_tables(catalog) + undeclared
        files = [file for file in wanted.marts if (file.kind, file.domain) not in faults]
        versions, marts = wanted.versions(tables, files), compile_marts(files, tables, lab)
        _define_tables(
            database, [one for one in tables if held.get(f"table {one.name}") != versions[f"table {one.name}"]]
        )
        loads = [one for one in self._loads if ("table", one.file.table) not in faults and one.owner not in left_out]
        devices = resolve_devices(catalog, loads, lab.store, wanted.settings)
        updates = table_updates(database, (*stored_tables(catalog), *undeclared), loads, devices)

        updated_rows = sum(update.rows for update in updates)
        all_rows = sum(load.file.rows for load in loads)
        differing = {name for name, version in versions.items() if held.get(name) != version}
        is_redefined = bool(differing & {STORED_MARTS, HISTORY_SETTINGS}) or any(u.table.is_lookup for u in updates)
        patch = Patch(
            database,
            removed={owner for update in updates for owner in update.removed},
            added={owner for update in updates for owner in update.added},
            is_whole=is_redefined or updated_rows > max(all_rows / 2, _MANY_ROWS),
            has_new_terms=TERMS in differing,
        )
        self._new = {load.owner for load in loads} if patch.is_whole else set(patch.added)

        in_use = {load.file.table for load in loads}.union(update.table.name for update in updates)
        with _narrowed_measurements(database, files, marts, in_use):
            for hook in wanted.hooks:
                hook.before_rows(patch)
        shared = shared_rows(state, catalog)
        shared[SOURCES] = map(self._aside.without_rows, shared[SOURCES])
        own = {devices_table(catalog): devices.values(), PLUGINS: _plugin_rows(lab, marts, faults)}
        for table, rows in (shared | own).items():
            replace_rows(database, table, rows)
        for update in updates:
            with _blaming(("table", update.table.name), update.table not in stored_tables(built_in_catalog())):
                apply_update(database, lab, update, state.renames)
        _try_plugin_parts(
            database, marts, None if patch.is_whole else self._new, wanted.settings.warehouse.query_seconds
        )
        if patch.is_whole or VIEWS in differing:
            _define_marts(database, marts, tables, keeps_built_in=not patch.is_whole)
        with _narrowed_measurements(database, files, marts, in_use):
            has_read_history = self._refresh_stored_marts(patch, marts, updates)
        return versions, Work(updated_rows, all_rows, has_read_history)

    def _refresh_stored_marts(self, patch: Patch, marts: list[Mart], updates: list[TableUpdate]) -> bool:
        """Returns whether that took a read of the whole history."""
        files, has_read_history = [mart.file for mart in marts if mart.named and not mart.error], False
        for file, update in itertools.product(files, () if patch.is_whole else updates):
            if file.refreshed_from == update.table.name:
                refresh_by_source(patch.database, file, {*update.removed, *update.added})
        for hook in self._wanted.hooks:
            has_read_history |= hook.after_rows(patch, [one for one in files if one.refreshed_from in hook.relations()])
        return has_read_history


@contextmanager
def _narrowed_measurements(
    database: DuckDBPyConnection, files: list[SqlFile], marts: list[Mart], in_use: set[str]
) -> Iterator[None]:
    """Hides `measurements` behind a view without the built-in domains that have none of the tables `in_use`.

    A hook reads it several times, and planning all domains' parts each time was a quarter of a small publish.
    """
    parts = [mart for mart in marts if mart.select and (in_use.intersection(mart.depends_on) or not mart.file.shipped)]
    whole = next(file for file in files if file.name == MEASUREMENTS and file.kind != MEASUREMENTS)
    database.execute(f"CREATE TEMP VIEW {MEASUREMENTS} AS\n{composed(whole, [part.select for part in parts]).text}")
    yield  # an error rolls the view back
    database.execute(f"DROP VIEW temp.{MEASUREMENTS}")


def _define_tables(database: DuckDBPyConnection, tables: list[Table]) -> None:
    """Makes these tables anew, with no rows."""
    if not tables:
        return
    views = {name for (name,) in database.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()}
    for table in tables:
        if table.name in views:  # a mart had the name
            database.execute(f"DROP VIEW {identifier(table.name)}")
        comments = comments_sql("TABLE", table.name, table.description, {c.name: c.comment for c in table.columns})
        database.execute(create_table_sql(table) + comments)
    database.execute(f"DELETE FROM publishing.loaded WHERE {among('table_name', [table.name for table in tables])}")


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
