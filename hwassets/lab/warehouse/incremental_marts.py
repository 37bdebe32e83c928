"""Marts that are too slow as views. Such a mart is a table, and each publish redoes only the groups that it touched.

Its header says `refresh: INPUT by KEY, KEY`. Each group of its rows must follow from the input's rows with those keys.
"""

from collections.abc import Collection

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.lab.sql_files import SqlFile, identifier


class IncrementalMart:
    def __init__(self, database: DuckDBPyConnection, file: SqlFile) -> None:
        source, _, keys = file.fields["refresh"].partition(" by ")
        self._database, self._file, self._source, self._keys = database, file, identifier(source), keys
        self._touched = identifier(f"touched {file.name}")
        database.execute(f"CREATE OR REPLACE TEMP TABLE {self._touched} AS SELECT {keys} FROM {self._source} LIMIT 0")

    def record_touched(self, owners: Collection[str]) -> None:
        """Records which groups these sources and builds touch. Call it before deleting and after inserting."""
        if owners:
            self._database.register("owners", pa.table({"owner": list(owners)}))
            for column in ("source_id", "materialization_id"):
                self._database.execute(
                    f"INSERT INTO {self._touched} SELECT DISTINCT {self._keys} FROM {self._source} "
                    f"WHERE {column} IN (FROM owners)"
                )
            self._database.unregister("owners")

    def refresh(self) -> None:
        if self._database.execute(f"FROM {self._touched} LIMIT 1").fetchall():
            name, touched = (
                identifier(self._file.name),
                f"({self._keys}) IN (SELECT ({self._keys}) FROM {self._touched})",
            )
            self._database.execute(f"DELETE FROM {name} WHERE {touched}")
            narrowed = f"FROM main.{self._source} SEMI JOIN {self._touched} USING ({self._keys})"
            self._database.execute(
                f"INSERT INTO {name} WITH {self._source} AS ({narrowed}) FROM (\n{self._file.text}\n)"
            )
        self._database.execute(f"DROP TABLE {self._touched}")
