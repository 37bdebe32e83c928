"""Writes a query's result as a table, CSV, JSON or Parquet."""

import csv
import itertools
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TextIO

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from hwassets.base.files import replacing
from hwassets.base.json_values import json_value
from hwassets.base.printing import table_lines, until_closed

_BLOCK_ROWS = 20_000
_ROW_GROUP_ROWS = 100_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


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
    rows = itertools.chain(first, _rows(result))
    if form == "csv":
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(map(_csv_cell, names))
        writer.writerows(map(_csv_cell, row) for row in rows)
    elif form == "json":
        opening = "["
        for row in rows:
            out.write(f"{opening}{json.dumps(json_value(dict(zip(names, row, strict=True))))}")
            opening = ",\n"
        out.write("[]\n" if opening == "[" else "]\n")
    else:
        # Columns are aligned in blocks, each with a header, so that a long result is never held whole.
        out.write("\n".join(table_lines(names, itertools.islice(rows, _BLOCK_ROWS))) + "\n")
        while block := list(itertools.islice(rows, _BLOCK_ROWS)):
            out.write("\n" + "\n".join(table_lines(names, block)) + "\n")
    return bool(first)


def _rows(result: DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(10_000):
        yield from rows


def _unique(names: list[str]) -> list[str]:
    """Numbers repeated column names, since JSON would keep only one of them."""
    return [f"{name}:{earlier}" if (earlier := names[:i].count(name)) else name for i, name in enumerate(names)]


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict | list):
        return json.dumps(json_value(value))
    # A spreadsheet would run it as a formula.
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)):
        value = f"'{value}"
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value
