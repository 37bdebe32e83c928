"""Every table of the warehouse, and its DuckDB definition."""

from hwassets.base.readers import Catalog
from hwassets.base.tables import Table
from hwassets.lab.sql_files import identifier, literal
from hwassets.lab.warehouse.devices import devices_table
from hwassets.lab.warehouse.judging_tables import JUDGING_TABLES
from hwassets.lab.warehouse.shared_tables import (
    LINEAGE,
    MATERIALIZATIONS,
    PLUGINS,
    SOURCE_PATHS,
    SOURCE_PROBLEMS,
    SOURCES,
)

DUCKDB_CONFIG = {
    "storage_compatibility_version": "v1.0.0",  # or DuckDB 1.x clients cannot open the file
    "autoinstall_known_extensions": "false",
}


def stored_tables(catalog: Catalog) -> tuple[Table, ...]:
    """Returns the tables whose rows are Parquet files in the store."""
    return (SOURCE_PROBLEMS, *catalog.tables)


def all_tables(catalog: Catalog) -> tuple[Table, ...]:
    shared = (SOURCES, SOURCE_PATHS, devices_table(catalog), MATERIALIZATIONS, LINEAGE, PLUGINS)
    return (*shared, *JUDGING_TABLES, *stored_tables(catalog))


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
