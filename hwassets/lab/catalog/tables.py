"""Lists the tables of a lab's warehouse."""

from hwassets.base.tables import Table
from hwassets.lab.storage.devices import devices_table
from hwassets.lab.storage.shared_tables import (
    LINEAGE,
    MATERIALIZATIONS,
    PLUGINS,
    RENAMES,
    SOURCE_PATHS,
    SOURCE_PROBLEMS,
    SOURCES,
)
from hwassets.plugins.catalog import Catalog


def stored_tables(catalog: Catalog) -> tuple[Table, ...]:
    """Returns the tables whose rows are Parquet files in the store."""
    return (SOURCE_PROBLEMS, *catalog.tables)


def all_tables(catalog: Catalog) -> tuple[Table, ...]:
    shared = (SOURCES, SOURCE_PATHS, devices_table(catalog), MATERIALIZATIONS, LINEAGE, RENAMES, PLUGINS)
    return (*shared, *catalog.hook_tables, *stored_tables(catalog))
