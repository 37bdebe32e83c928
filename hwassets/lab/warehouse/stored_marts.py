"""Marts that are too slow as views. Such a mart is a table, and each publish redoes only the rows that it affects.

Its header says which those are:

- `refresh: TABLE by source_id`: a source's rows in the mart follow from its rows in that table.
- `refresh: series_points by peers`: a peer group's rows follow from its latest points; see recent_points.py.
- `refresh: series_points by device`: a device's rows follow from its latest points, verdicts and moves.
  `empty_without` names which of those it has no rows without, if that is not the points.
"""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from hwassets.lab.sql_files import SqlFile, among, identifier
from hwassets.lab.warehouse.recent_points import PEERS_KEY, POINTS, RecentPoints


def refresh_by_source(database: DuckDBPyConnection, file: SqlFile, sources: Collection[str]) -> None:
    theirs = among("source_id", sources)
    _replace(
        database, file, theirs, {file.refreshed_from: f"FROM main.{identifier(file.refreshed_from)} WHERE {theirs}"}
    )


def refresh_by_points(
    database: DuckDBPyConnection, file: SqlFile, points: RecentPoints, devices: Collection[str] | None
) -> None:
    """`devices` are those whose points have changed; None stands for all."""
    if file.fields["refresh"].endswith("by peers"):
        for keys in points.touched():
            _replace(
                database,
                file,
                f"{PEERS_KEY} IN {keys}",
                {POINTS: f"FROM publishing.{POINTS} WHERE peers_key IN {keys}"},
            )
        return
    theirs = "true" if devices is None else among("device", devices)
    schemas = {POINTS: "publishing", "series_verdicts": "main", "series_moves": "main"}
    narrowed = {name: f"FROM {schema}.{name} WHERE {theirs}" for name, schema in schemas.items()}
    if database.execute(f"{narrowed[file.fields.get('empty_without', POINTS)]} LIMIT 1").fetchall():
        _replace(database, file, theirs, narrowed)
    else:  # planning the query would be a tenth of a small publish
        database.execute(f"DELETE FROM {identifier(file.name)} WHERE {theirs}")


def _replace(database: DuckDBPyConnection, file: SqlFile, condition: str, narrowed: dict[str, str]) -> None:
    name = identifier(file.name)
    inputs = ", ".join(f"{identifier(table)} AS ({query})" for table, query in narrowed.items())
    database.execute(f"DELETE FROM {name} WHERE {condition}; INSERT INTO {name} WITH {inputs} FROM (\n{file.text}\n)")
