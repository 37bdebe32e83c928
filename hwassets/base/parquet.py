"""Reads and writes Parquet files a batch at a time, so that memory does not grow with the input."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hwassets.base import limits
from hwassets.base.content import Content, check_expansion
from hwassets.base.errors import Refusal

_DAMAGE = (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError)
_ROWS_AT_ONCE = 16_384


def open_parquet(content: Content) -> pq.ParquetFile:
    try:
        data = pa.BufferReader(b"".join(content.blocks())) if content.gzipped else content.path
        return pq.ParquetFile(data)
    except _DAMAGE as error:
        raise Refusal(f"it is a cut or damaged Parquet file ({error})") from error


def parquet_rows(content: Content, columns: Sequence[str] | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields the rows, numbered from 1. Raises Refusal if the file is damaged or over a limit."""
    file, number = open_parquet(content), 0
    if file.metadata.num_rows > limits.MAX_ROWS:
        raise Refusal(f"it has more than the limit of {limits.MAX_ROWS:,} rows")
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    check_expansion(content.path.stat().st_size, sum(group.total_byte_size for group in groups))
    try:
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=columns):
            yield from enumerate(batch.to_pylist(), number + 1)
            number += batch.num_rows
    except _DAMAGE as error:
        raise Refusal(f"it is a damaged Parquet file ({error})") from error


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
