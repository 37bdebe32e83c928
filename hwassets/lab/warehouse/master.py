"""Brings the hidden master database up to the manifest, in one transaction.

It compares what the state calls for with what the database says it holds. The database also says which transactions it
shows, so as a rule only the sources and builds that later ones have changed are compared.
"""

import itertools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.base.sql_text import among, identifier
from hwassets.base.tables import Table
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.catalog.tables import all_tables, stored_tables
from hwassets.lab.folder.sql_files import MEASUREMENTS, SqlFile
from hwassets.lab.lab import Lab
from hwassets.lab.storage.devices import DeviceRow, devices_table, resolve_devices
from hwassets.lab.storage.loads import loads_in, named_tables
from hwassets.lab.storage.shared_tables import PLUGINS, RENAMES, Rows, rename_rows
from hwassets.lab.storage.state import Scope
from hwassets.lab.warehouse.bookkeeping import update_bookkeeping
from hwassets.lab.warehouse.definitions import HISTORY_SETTINGS, STORED_MARTS, TERMS, VIEWS, Wanted
from hwassets.lab.warehouse.hooks import Patch
from hwassets.lab.warehouse.loading import TableUpdate, apply_update, insert_rows, replace_rows, table_updates
from hwassets.lab.warehouse.marts import Mart, compile_marts
from hwassets.lab.warehouse.measurements import composed
from hwassets.lab.warehouse.plugin_faults import Faults, PluginFault, blaming, plugin_rows, try_plugin_parts
from hwassets.lab.warehouse.schema import comments_sql, create_table_sql
from hwassets.lab.warehouse.set_aside import SetAside, may_be_of_the_rows
from hwassets.lab.warehouse.stored_marts import refresh_by_source

_FEW_ROWS, _MANY_ROWS = 500, 100_000
_TRANSACTIONS, _BASIS = "transactions", "basis of the rows"
"""Among a database's versions: the mark of what it shows, and a hash of all else that decides a source's rows."""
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
        self._aside = SetAside(database, lab, wanted.state, wanted.setup_version())
        self._faults: Faults = {}
        self._has_failed = False
        """After a failure, all sources and builds are compared, since any may be at fault."""
        self._new: list[str] = []
        """The sources and builds that the last try was about to load."""

    def make(self) -> Work:
        database, n_known = self._database, len(self._aside.causes)
        outcome = self._try(self._aside.causes)
        if isinstance(outcome, Exception):  # the next try compares everything, and so finds all the suspects
            outcome = self._try(self._aside.causes)
        while isinstance(outcome, Exception):
            self._aside.blame(outcome, self._new, partial(self._fails_with, self._new))
            outcome = self._try(self._aside.causes)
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
            except PluginFault as fault:
                self._roll_back()
                self._faults[fault.args[0]] = fault.args[1]
            except Exception as error:
                if not may_be_of_the_rows(error):
                    raise
                self._roll_back()
                return error

    def _roll_back(self) -> None:
        self._database.execute("ROLLBACK")
        self._has_failed = True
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
        devices = resolve_devices(wanted.holdings, lab.store, wanted.settings, left_out)
        small_tables: dict[Table, Rows] = {
            devices_table(catalog): list(devices.values()),
            PLUGINS: plugin_rows(lab, marts, faults),
            RENAMES: list(rename_rows(state)),
        }
        versions |= {f"rows of {table.name}": fingerprint(table.version, rows) for table, rows in small_tables.items()}
        versions[_BASIS] = (
            "" if faults else fingerprint(wanted.setup_version(), versions[VIEWS], _lent(tables, devices))
        )
        versions[_TRANSACTIONS] = state.timeline.mark

        scope = self._scope(versions[_BASIS])
        loads = loads_in(scope, state, catalog)
        loads = [one for one in loads if ("table", one.file.table) not in faults and one.owner not in left_out]
        updates = table_updates(database, (*stored_tables(catalog), *undeclared), scope, loads, devices)

        updated_rows = sum(update.removed_rows + update.added_rows for update in updates)
        [[all_rows]] = database.execute("SELECT coalesce(sum(n_rows), 0) FROM publishing.loaded").fetchall()
        all_rows += sum(update.added_rows - update.removed_rows for update in updates)
        differing = {name for name, version in versions.items() if held.get(name) != version}
        is_redefined = bool(differing & {STORED_MARTS, HISTORY_SETTINGS}) or any(u.table.is_lookup for u in updates)
        patch = Patch(
            database,
            removed={owner for update in updates for owner in update.removed},
            added={owner for update in updates for owner in update.added},
            is_whole=is_redefined or updated_rows > max(all_rows / 2, _MANY_ROWS),
            has_new_terms=TERMS in differing,
            shown=held.get(_TRANSACTIONS, ""),
        )
        self._new = list(dict.fromkeys(load.owner for load in loads if patch.is_whole or load.owner in patch.added))

        if not patch.is_whole and updated_rows <= _FEW_ROWS:  # handing out so little work costs more than doing it
            database.execute("SET threads = 1")

        in_use = state.table_names.union(update.table.name for update in updates)
        with _narrowed_measurements(database, files, marts, in_use):
            for hook in wanted.hooks:
                hook.before_rows(patch)
        update_bookkeeping(database, state, catalog, scope, self._aside.without_rows)
        for table, rows in small_tables.items():
            if f"rows of {table.name}" in differing:
                replace_rows(database, table, rows)
        for update in updates:
            with blaming(("table", update.table.name), update.table not in stored_tables(built_in_catalog())):
                apply_update(database, lab, update, state.renames)
        try_plugin_parts(
            database, marts, None if patch.is_whole else patch.added, wanted.settings.warehouse.query_seconds
        )
        if is_redefined or VIEWS in differing:
            _define_marts(database, marts, tables, keeps_built_in=not is_redefined)
        if patch.is_whole and not is_redefined:
            stored = (mart for mart in marts if mart.named and not mart.error and mart.file.refreshed_from)
            database.execute("".join(mart.published_sql() for mart in stored))
        with _narrowed_measurements(database, files, marts, in_use):
            has_read_history = self._refresh_stored_marts(patch, marts, updates)
        return versions, Work(updated_rows, all_rows, has_read_history)

    def _scope(self, basis: str) -> Scope:
        """Returns the sources and builds to compare."""
        state, held = self._wanted.state, self._held
        has_same_basis = held.get(_BASIS) == basis and not self._has_failed
        changed = state.timeline.changed_since(held[_TRANSACTIONS]) if has_same_basis else None
        return state.scope_of(None if changed is None else changed | self._aside.held, named_tables(self._lab.catalog))

    def _refresh_stored_marts(self, patch: Patch, marts: list[Mart], updates: list[TableUpdate]) -> bool:
        """Returns whether that took a read of the whole history."""
        files, has_read_history = [mart.file for mart in marts if mart.named and not mart.error], False
        for file, update in itertools.product(files, () if patch.is_whole else updates):
            if file.refreshed_from == update.table.name:
                refresh_by_source(patch.database, file, {*update.removed, *update.added})
        for hook in self._wanted.hooks:
            has_read_history |= hook.after_rows(patch, [one for one in files if one.refreshed_from in hook.relations()])
        return has_read_history


def _lent(tables: tuple[Table, ...], devices: dict[str, DeviceRow]) -> list[tuple[str, str, object]]:
    """Returns the facts that rows take from their devices."""
    names = sorted({column.name for table in tables for column in table.columns if column.from_device})
    return [(device, name, row[name]) for device, row in devices.items() for name in names if row.get(name) is not None]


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
