"""The warehouse as a Dagster resource, for a team's own assets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource
from duckdb import DuckDBPyConnection

from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.querying.queries import connect_to


class WarehouseResource(DuckDBResource):
    """A read-only connection to the lab's warehouse."""

    @contextmanager
    def get_connection(self) -> Iterator[DuckDBPyConnection]:
        """DuckDBResource's own would open the file for writing, which locks every other reader out."""
        with connect_to(LabPaths(Path(self.database).parent), dg.get_dagster_logger().warning) as connection:
            yield connection
