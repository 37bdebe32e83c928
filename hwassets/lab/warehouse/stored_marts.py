"""Marts that are too slow as views. Such a mart is a table, and each publish redoes only the rows that it affects.

Its header says which those are:

- `refresh: TABLE by source_id`: a source's rows in the mart follow from its rows in that table.
- `refresh: series_points by peers`: a peer group's rows follow from its latest points; see recent_points.py.
"""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from hwassets.lab.sql_files import SqlFile, among, identifier
from hwassets.lab.warehouse.recent_points import PEERS_KEY, POINTS, RecentPoints


def refresh_by_source(database: DuckDBPyConnection, file: SqlFile, sources: Collection[str]) -> None:
    theirs = among("source_id", sources)
    _replace(database, file, theirs, f"FROM main.{identifier(file.refreshed_from)} WHERE {theirs}")


def refresh_by_peers(database: DuckDBPyConnection, file: SqlFile, points: RecentPoints) -> None:
    for keys in points.touched():
        _replace(database, file, f"{PEERS_KEY} IN {keys}", f"FROM publishing.{POINTS} WHERE peers_key IN {keys}")


def _replace(database: DuckDBPyConnection, file: SqlFile, condition: str, narrowed_input: str) -> None:
    name = identifier(file.name)
    database.execute(
        f"DELETE FROM {name} WHERE {condition};"
        f"INSERT INTO {name} WITH {identifier(file.refreshed_from)} AS ({narrowed_input}) FROM (\n{file.text}\n)"
    )
