"""The first rows of a table or mart, as Dagster shows them. sql/*/previews.toml chooses their columns and order."""

import tomllib
from functools import cache
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.base.release import SHIPPED_SQL
from hwassets.base.sql_text import identifier
from hwassets.lab.partitions import Partition
from hwassets.lab.querying.queries import rows_of

PREVIEW_ROWS = 10
_COUNT = " count"

Rows = list[dict[str, Any]]


@cache
def _choices() -> dict[str, str]:
    files = SHIPPED_SQL.glob("*/previews.toml")
    return {name: choice for file in files for name, choice in tomllib.loads(file.read_text("utf-8")).items()}


def preview_rows(database: DuckDBPyConnection, name: str, partition: Partition | None = None) -> Rows:
    return _first_rows(database, name, partition, "")


def counted_preview(database: DuckDBPyConnection, name: str, is_large: bool) -> tuple[Rows, int]:
    """Returns the first rows and the number of all."""
    if is_large:
        [(count,)] = database.execute(f"SELECT count(*) FROM {identifier(name)}").fetchall()
        return preview_rows(database, name) if count else [], count
    # One query is quicker to plan than two, but holds every row.
    rows = _first_rows(database, name, None, f", count(*) OVER () AS {identifier(_COUNT)}")
    counts = [row.pop(_COUNT) for row in rows]
    return rows, counts[0] if rows else 0


def _first_rows(database: DuckDBPyConnection, name: str, partition: Partition | None, more: str) -> Rows:
    """Leaves out the columns that are empty in all of them."""
    wanted = {key: value for key, value in (partition._asdict() if partition else {}).items() if value is not None}
    condition = " AND ".join(f"{key} = ${key}" for key in wanted) or "true"
    columns, order_by, order = _choices().get(name, "*").partition(" ORDER BY ")
    query = f"SELECT {columns}{more} FROM {identifier(name)} WHERE {condition}{order_by}{order} LIMIT {PREVIEW_ROWS}"
    rows = list(rows_of(database.execute(query, wanted)))
    filled = {column for row in rows for column, value in row.items() if value is not None}
    return [{column: value for column, value in row.items() if column in filled} for row in rows]
