"""Writes Arrow batches to one Parquet file as they come, so that memory does not grow with the input."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


class ParquetSink:
    """The first batch fixes the columns. Dictionary-encoded text is stored so that it reads back as plain text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = 0
        self._writer: pq.ParquetWriter | None = None

    def write(self, batch: pa.Table) -> None:
        if self._writer is None:
            # Only text gains enough from a dictionary to be worth the hashing.
            texts = [f.name for f in batch.schema if pa.types.is_dictionary(f.type) or pa.types.is_string(f.type)]
            self._file = self.path.open("wb")
            self._writer = pq.ParquetWriter(
                self._file, batch.schema, use_dictionary=texts, write_statistics=False, store_schema=False
            )
        self._writer.write_table(batch)
        self.rows += batch.num_rows

    def close(self) -> None:
        if self._writer is not None:
            with self._file:
                self._writer.close()
            self._writer = None
