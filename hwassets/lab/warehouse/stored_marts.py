"""Marts that are too slow as views. Such a mart is a table, and each publish redoes only the rows that it affects.

Its header says which those are. With `refresh: TABLE by source_id`, a source's rows in the mart follow from its rows in
that table. A mart that names a relation of a publish hook there is refreshed by that hook.
"""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among, identifier
from hwassets.lab.folder.sql_files import SqlFile


def refresh_by_source(database: DuckDBPyConnection, mart: SqlFile, sources: Collection[str]) -> None:
    theirs, table = among("source_id", sources), mart.refreshed_from
    redo_rows(database, mart, theirs, {table: f"FROM main.{identifier(table)} WHERE {theirs}"})


def redo_rows(database: DuckDBPyConnection, mart: SqlFile, condition: str, narrowed: dict[str, str]) -> None:
    """Replaces the mart's rows that meet the condition. `narrowed` has a query in place of each of its large inputs."""
    name = identifier(mart.name)
    inputs = ", ".join(f"{identifier(table)} AS ({query})" for table, query in narrowed.items())
    database.execute(f"DELETE FROM {name} WHERE {condition}; INSERT INTO {name} WITH {inputs} FROM (\n{mart.text}\n)")
