"""Writes a query's result as text in one of the row formats, or as Parquet."""

import itertools
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TextIO

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from hwassets.base.files import replacing
from hwassets.lab.querying.queries import tuples_of
from hwassets.output.printing import until_closed
from hwassets.output.row_formats import write_rows

_ROW_GROUP_ROWS = 100_000


def write_result(
    database: DuckDBPyConnection, query: str, parameters: Mapping[str, str | None], form: str, output: Path | None
) -> bool:
    """Returns whether the result has a row."""
    if output is None:
        with until_closed(sys.stdout):
            return _write_text(database.execute(query, parameters), form, sys.stdout)
        return True
    output.parent.mkdir(parents=True, exist_ok=True)
    # /dev/stdout and its like cannot be replaced.
    special = output.is_symlink() or (output.exists() and not output.is_file())
    with nullcontext(output) if special else replacing(output) as scratch:
        if form == "parquet":
            return _write_parquet(database.sql(query, params=parameters), scratch)
        with scratch.open("w", encoding="utf-8", newline="") as file:
            return _write_text(database.execute(query, parameters), form, file)


def _write_parquet(result: DuckDBPyRelation, path: Path) -> bool:
    """It takes a relation, since the Arrow reader of an executed query holds the whole result in memory."""
    import pyarrow.parquet as pq

    batches: Any = result.to_arrow_reader(_ROW_GROUP_ROWS)
    count = 0
    with path.open("wb") as file, pq.ParquetWriter(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            count += batch.num_rows
    return count > 0


def _write_text(result: DuckDBPyConnection, form: str, out: TextIO) -> bool:
    names, first = _unique([column[0] for column in result.description]), result.fetchmany(1)
    write_rows(names, itertools.chain(first, tuples_of(result)), form, out)
    return bool(first)


def _unique(names: list[str]) -> list[str]:
    """Numbers repeated column names, since JSON would keep only one of them."""
    return [f"{name}:{earlier}" if (earlier := names[:i].count(name)) else name for i, name in enumerate(names)]
