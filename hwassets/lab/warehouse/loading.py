"""Loads stored Parquet files into the master's tables, and deletes the rows that no longer belong there."""

import glob
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.base.sql_text import among, identifier, literal
from hwassets.base.tables import Column, Table
from hwassets.lab.lab import Lab
from hwassets.lab.storage.devices import DeviceRow
from hwassets.lab.storage.loads import Load
from hwassets.lab.storage.renames import Renames
from hwassets.lab.storage.state import Scope

_Held = dict[str, tuple[str, int]]
"""The hash and the number of the rows that a table holds, by their source or build."""

_FILES_AT_ONCE = 500
_LOAD_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("source_id", "materialization_id", "run_id", "default_config", "out_of_date")]
    + [(f"{prefix}{name}", pa.string()) for prefix in ("", "default_") for name in ("device", "origin")]
    + [(name, pa.timestamp("us")) for name in ("measured_at", "default_measured_at", "earlier_at", "believed_until")]
    + [(name, pa.map_(pa.string(), pa.string())) for name in ("labels", "renamed", "renamed_devices")]
    + [("path", pa.string()), ("last_line", pa.int64()), ("removed_labels", pa.list_(pa.string()))]
)
_OWN_TIME = "CASE WHEN (r.measured_at > l.believed_until) IS NOT true THEN r.measured_at END"
_OWN_LABELS = """map_from_entries(
    [label FOR label IN map_entries(coalesce(r.labels, MAP {})) IF NOT list_contains(l.removed_labels, label.key)]
)"""
_STORED_ROWS = "read_parquet($1, union_by_name = true, hive_partitioning = false, filename = 'stored_at')"
_FILLED = {
    "device": "coalesce(l.device, r.device, l.default_device)",
    "config": "coalesce(r.config, l.default_config)",
    "measured_at": f"coalesce(l.measured_at, {_OWN_TIME}, l.earlier_at, l.default_measured_at)",
    "origin": "coalesce(l.origin, r.origin, l.default_origin)",
    **{name: f"l.{name}" for name in ("source_id", "materialization_id", "run_id", "labels", "out_of_date")},
}
_FILLED_BY_NAMING = {
    None: _FILLED,
    "one": _FILLED
    | {
        "run_id": "coalesce(nullif(l.run_id, l.source_id), r.run_id, l.run_id)",
        "labels": f"map_concat({_OWN_LABELS}, l.labels)",
    },
    # What a user says of a whole file would merge its runs, so there it only fills what the rows leave open.
    "several": _FILLED
    | {
        "run_id": "coalesce(r.run_id, l.run_id)",
        "labels": f"map_concat(l.labels, {_OWN_LABELS})",
        "measured_at": f"coalesce({_OWN_TIME}, l.measured_at, l.earlier_at, l.default_measured_at)",
    },
}


@dataclass(frozen=True)
class TableUpdate:
    table: Table
    removed: list[str]
    """The sources and builds whose rows must be deleted."""
    added: dict[str, str]
    """The sources and builds whose rows must be loaded, each with a hash of those rows."""
    loads: list[Load]
    removed_rows: int

    @property
    def added_rows(self) -> int:
        return sum(load.file.rows for load in self.loads)


def table_updates(
    database: DuckDBPyConnection,
    tables: Iterable[Table],
    scope: Scope,
    loads: list[Load],
    devices: dict[str, DeviceRow],
) -> list[TableUpdate]:
    """Returns an update for each table that needs one. `loads` are those of the scope."""
    held: defaultdict[str, _Held] = defaultdict(dict)
    theirs = "true" if scope.is_whole else among("owner", scope.owners)
    listing = f"SELECT table_name, owner, token, coalesce(n_rows, 0) FROM publishing.loaded WHERE {theirs}"
    for name, owner, token, rows in database.execute(listing).fetchall():
        held[name][owner] = token, rows
    own: defaultdict[str, list[Load]] = defaultdict(list)
    for load in loads:
        own[load.file.table].append(load)
    updates = (_table_update(table, held[table.name], own[table.name], devices) for table in tables)
    return [update for update in updates if update.removed or update.added]


def _table_update(table: Table, held: _Held, loads: list[Load], devices: dict[str, DeviceRow]) -> TableUpdate:
    inherited = [column.name for column in table.columns if column.from_device]
    parts: defaultdict[str, list[object]] = defaultdict(list)
    for load in loads:
        parts[load.owner] += [
            load.token,
            *(devices[c.device or ""][name] for name in inherited for c in load.partitions),
        ]
    wanted = {owner: fingerprint(tokens) for owner, tokens in parts.items()}
    added = {owner: token for owner, token in wanted.items() if owner not in held or held[owner][0] != token}
    removed = {owner: rows for owner, (token, rows) in held.items() if wanted.get(owner) != token}
    loads = [load for load in loads if load.owner in added]
    return TableUpdate(table, list(removed), added, loads, sum(removed.values()))


def apply_update(database: DuckDBPyConnection, lab: Lab, update: TableUpdate, renames: Renames) -> None:
    table, added, loads = update.table, update.added, update.loads
    if update.removed:
        for key in {"source_id", "materialization_id"}.intersection(table.names):
            database.execute(f"DELETE FROM {identifier(table.name)} WHERE {among(key, update.removed)}")
        removed = among("owner", update.removed)
        database.execute(f"DELETE FROM publishing.loaded WHERE table_name = {literal(table.name)} AND {removed}")
    for naming in _FILLED_BY_NAMING:
        plain = [load for load in loads if not load.earlier and load.naming == naming]
        for start in range(0, len(plain), _FILES_AT_ONCE):
            _load(database, lab, table, plain[start : start + _FILES_AT_ONCE], renames)
    for load in loads:
        if load.earlier:
            _load(database, lab, table, [load], renames)
    counts: Counter[str] = Counter()
    for load in loads:
        counts[load.owner] += load.file.rows
    rows = [{"table_name": table.name, "owner": key, "token": added[key], "n_rows": counts[key]} for key in added]
    insert_rows(database, "publishing.loaded", pa.Table.from_pylist(rows))


def _load(database: DuckDBPyConnection, lab: Lab, table: Table, loads: list[Load], renames: Renames) -> None:
    paths = [str(lab.store.verified(load.file.file)) for load in loads]
    given = [
        vars(load) | {"path": path} | stretch
        for load, path in zip(loads, paths, strict=True)
        for stretch in (*map(vars, load.earlier), {"last_line": 2**62})
    ]
    join, order = "JOIN given AS l ON l.path = r.stored_at", ""
    if loads[0].earlier:
        join, order = "ASOF JOIN given AS l ON coalesce(r.source_line, 0) <= l.last_line", "ORDER BY r.source_line"
    filled = _FILLED_BY_NAMING[loads[0].naming]
    if loads[0].naming and not any(one["labels"] or one["removed_labels"] for one in given):
        filled = filled | {"labels": "coalesce(r.labels, MAP {})"}  # merging maps is half the cost of a load
    if any(load.renamed for load in loads):
        filled = filled | {"config": "coalesce(l.renamed[r.config], r.config, l.default_config)"}
    if any(load.renamed_devices for load in loads):
        filled = filled | {"device": "coalesce(l.device, l.renamed_devices[r.device], r.device, l.default_device)"}
    inherits = any(column.from_device for column in table.columns)
    with tempfile.NamedTemporaryFile(suffix=".parquet") as blank:
        # An empty file with every declared column makes one that the others lack read as NULL.
        pq.write_table(table.schema.empty_table(), blank.name)
        files = [glob.escape(path) for path in dict.fromkeys([blank.name, *paths])]
        filled = filled | _renamed_subjects(database, table, files, renames)
        execute_with(
            database,
            pa.Table.from_pylist(given, _LOAD_SCHEMA),
            f"""
            INSERT INTO {identifier(table.name)}
            SELECT {", ".join(_value_sql(column, filled) for column in table.columns)}
            FROM {_STORED_ROWS} AS r
            {join}
            {f"LEFT JOIN devices AS d ON d.device = {filled['device']}" if inherits else ""}
            {order}
            """,
            files,
        )


def _renamed_subjects(database: DuckDBPyConnection, table: Table, files: list[str], renames: Renames) -> dict[str, str]:
    """Returns the SQL for each column in which these files have a subject's former name."""
    filled = {}
    for column in table.subject_columns if renames.of_kind("subject") else ():
        own = f"r.{identifier(column)}::VARCHAR"
        names = database.execute(f"SELECT DISTINCT {own} FROM {_STORED_ROWS} AS r", [files]).fetchall()
        today = {name: renames.today("subject", name) for (name,) in names if name}
        if pairs := [f"{literal(old)}: {literal(new)}" for old, new in today.items() if old != new]:
            filled[column] = f"coalesce(MAP {{{', '.join(pairs)}}}[{own}], {own})"
    return filled


def _value_sql(column: Column, filled: dict[str, str]) -> str:
    name = identifier(column.name)
    return f"coalesce(r.{name}, d.{name})" if column.from_device else filled.get(column.name, f"r.{name}")


def insert_rows(database: DuckDBPyConnection, table: str, rows: pa.Table) -> None:
    if rows.num_rows:
        execute_with(database, rows, f"INSERT INTO {table} BY NAME FROM given")


def replace_rows(database: DuckDBPyConnection, table: Table, rows: Iterable[Mapping[str, object]]) -> None:
    database.execute(f"DELETE FROM {identifier(table.name)}")
    insert_rows(database, identifier(table.name), table.from_rows(rows))


def execute_with(database: DuckDBPyConnection, given: pa.Table, sql: str, *parameters: object) -> None:
    """Runs a statement that reads these rows under the name `given`."""
    database.register("given", given)
    database.execute(sql, parameters)
    database.unregister("given")
