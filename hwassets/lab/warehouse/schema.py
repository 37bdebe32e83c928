"""The DuckDB definitions of the warehouse's tables."""

from hwassets.base.sql_text import identifier, literal
from hwassets.base.tables import Table


def create_table_sql(table: Table) -> str:
    columns = ", ".join(f"{identifier(column.name)} {column.type.value}" for column in table.columns)
    return f"CREATE OR REPLACE TABLE {identifier(table.name)} ({columns});"


def comments_sql(kind: str, name: str, description: str, columns: dict[str, str], schema: str = "main") -> str:
    target = f"{identifier(schema)}.{identifier(name)}"
    return f"COMMENT ON {kind} {target} IS {literal(description)};" + "".join(
        f"COMMENT ON COLUMN {target}.{identifier(column)} IS {literal(comment)};"
        for column, comment in columns.items()
        if comment
    )
