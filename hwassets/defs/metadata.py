"""Tables, previews and plots as Dagster shows them."""

import base64
import math
from collections.abc import Iterable
from typing import Any

import dagster as dg
from duckdb import DuckDBPyConnection

from hwassets.base.tables import Table
from hwassets.lab.entries import Cell
from hwassets.lab.sql_files import identifier

PREVIEW_ROWS = 5


def schema_metadata(name: str, columns: Iterable[tuple[str, str, str]]) -> dict[str, Any]:
    """From each column's name, type and meaning."""
    schema = dg.TableSchema([dg.TableColumn(column, kind, meaning) for column, kind, meaning in columns])
    return {"dagster/table_name": name, "dagster/column_schema": schema}


def table_metadata(table: Table) -> dict[str, Any]:
    return schema_metadata(table.name, ((column.name, column.type.value, column.comment) for column in table.columns))


def rows_value(result: DuckDBPyConnection, limit: int = PREVIEW_ROWS) -> dg.MetadataValue[Any]:
    """A table value, not Markdown, so that users' text stays text."""
    names = [column[0] for column in result.description]
    rows = [dg.TableRecord(dict(zip(names, map(_plain, row), strict=True))) for row in result.fetchmany(limit)]
    return dg.MetadataValue.table(rows, schema=dg.TableSchema([dg.TableColumn(name) for name in names]))


def preview(database: DuckDBPyConnection, name: str, cell: Cell | None = None) -> dg.MetadataValue[Any]:
    wanted = {key: value for key, value in (cell._asdict() if cell else {}).items() if value is not None}
    condition = " AND ".join(f"{key} = ${key}" for key in wanted) or "true"
    return rows_value(database.execute(f"FROM {identifier(name)} WHERE {condition} LIMIT {PREVIEW_ROWS}", wanted))


def row_count(database: DuckDBPyConnection, name: str) -> int:
    return int(database.execute(f"SELECT count(*) FROM {identifier(name)}").fetchall()[0][0])


def contents_metadata(database: DuckDBPyConnection, name: str) -> dict[str, Any]:
    count = row_count(database, name)
    return {"dagster/row_count": count} | ({"preview": preview(database, name)} if count else {})


def image(png: bytes) -> dg.MetadataValue[Any]:
    return dg.MetadataValue.md(f"![plot](data:image/png;base64,{base64.b64encode(png).decode()})")


def _plain(value: object) -> str | int | float | bool | None:
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if abs(value) < 2**53 else str(value)
    return None if value is None else str(value)
