"""Keeps the tables `run_places` and `commits` in step with the results. order.py has the rule."""

from collections.abc import Collection, Iterable, Iterator

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.storage.commits import CommitGraph, Growth
from hwassets.lab.warehouse.loading import execute_with, insert_rows
from hwassets.lab.warehouse.schema import comments_sql
from hwassets.regressions.order import Place
from hwassets.regressions.state import placing
from hwassets.regressions.state.reach import filled_sql
from hwassets.regressions.state.tables import COMMIT_NAMES, COMMITS, RUN_PLACES

_SUITES = "CREATE OR REPLACE TABLE publishing.suites (suite_key BIGINT, peers_key BIGINT);" + comments_sql(
    "TABLE",
    "suites",
    "Internal: one row per suite and peer group in it. A suite is all that a run with a commit measured.",
    {"suite_key": "A hash of its peer groups.", "peers_key": "See sql/regressions/points."},
    "publishing",
)
_OF_THE_RUN = "(own.device, own.moment_key) = (given.device, given.moment_key)"


def clear(database: DuckDBPyConnection) -> None:
    database.execute(
        _SUITES
        + placing.TABLES
        + "".join(f"DELETE FROM {table.name};" for table in (RUN_PLACES, COMMITS, COMMIT_NAMES))
    )


def remove_runs(database: DuckDBPyConnection, sources: Collection[str]) -> set[str]:
    """Returns the devices that have lost a run."""
    deleted = database.execute(f"DELETE FROM {RUN_PLACES.name} WHERE {among('source', sources)} RETURNING device")
    return {device for (device,) in deleted.fetchall()}


def add_runs(database: DuckDBPyConnection, watched: str) -> None:
    """Adds the runs of the results that this query gives, as if each were in order."""
    database.execute(filled_sql("order/add_runs", watched=watched))


def devices_of(database: DuckDBPyConnection, condition: str) -> set[str]:
    """Returns the devices of the runs that meet the condition."""
    found = database.execute(f"SELECT DISTINCT device FROM {RUN_PLACES.name} WHERE {condition}")
    return {device for (device,) in found.fetchall()}


def sources_moved(database: DuckDBPyConnection, places: pa.Table) -> set[str]:
    """Returns the sources and builds whose results these places would move in history, or into it or out of it."""
    if not places.num_rows:
        return set()
    database.register("given", places)
    moved = database.execute(
        f"""SELECT DISTINCT source FROM {RUN_PLACES.name} AS own JOIN given ON {_OF_THE_RUN}
        WHERE (own.role, own.placed_at) IS DISTINCT FROM (given.role, given.placed_at)"""
    ).fetchall()
    database.unregister("given")
    return {source for (source,) in moved}


def set_places(database: DuckDBPyConnection, places: pa.Table) -> None:
    if places.num_rows:
        columns = ", ".join(f"{name} = given.{name}" for name in Place._fields)
        execute_with(database, places, f"UPDATE {RUN_PLACES.name} AS own SET {columns} FROM given WHERE {_OF_THE_RUN}")


def update_commits(database: DuckDBPyConnection, graph: CommitGraph) -> bool:
    """Returns whether that changed anything."""
    names = ({"name": name, "hash": commit} for name, commit in graph.names.items())
    wanted = {
        COMMITS: COMMITS.from_rows(_commit_rows(graph, graph.commits)),
        COMMIT_NAMES: COMMIT_NAMES.from_rows(names),
    }
    held = {table: database.table(table.name).to_arrow_table() for table in wanted}
    if all(rows.sort_by(table.names[0]).equals(held[table].sort_by(table.names[0])) for table, rows in wanted.items()):
        return False
    for table, rows in wanted.items():
        database.execute(f"DELETE FROM {table.name}")
        insert_rows(database, table.name, rows)
    return True


def add_commits(database: DuckDBPyConnection, graph: CommitGraph, growth: Growth) -> str:
    """Returns the condition for the runs whose commit has become known or has another standing."""
    if growth.commits:
        database.execute(f"DELETE FROM {COMMITS.name} WHERE {among('hash', growth.commits)}")
    insert_rows(database, COMMITS.name, COMMITS.from_rows(_commit_rows(graph, sorted(growth.commits))))
    names = ({"name": name, "hash": graph.names[name]} for name in sorted(growth.names))
    insert_rows(database, COMMIT_NAMES.name, COMMIT_NAMES.from_rows(names))
    return filled_sql("order/touched", is_new=f"{among('name', growth.names)} OR {among('hash', growth.commits)}")


def _commit_rows(graph: CommitGraph, hashes: Iterable[str]) -> Iterator[dict[str, object]]:
    for commit in map(graph.commits.__getitem__, hashes):
        position = graph.positions.get(commit.hash)
        row: dict[str, object] = {"hash": commit.hash, "parents": " ".join(commit.parents), "time": commit.time}
        row |= {"subject": commit.subject, "is_on_main": bool(position and not position.fork)}
        yield row | ({"line": position.line, "position": position.index} if position else {})
