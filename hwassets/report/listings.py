"""The report's tables: the rows of a named query, or those that the report lists itself."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError
from hwassets.lab.folder.sql_files import SqlFile
from hwassets.lab.querying.queries import rows_of, select
from hwassets.lab.warehouse.limits import within
from hwassets.lab.warehouse.marts import summary_of
from hwassets.report.parts import Part

Row = dict[str, Any]

MAX_ROWS = 50_000
_HEAD_ROWS = 5
_UNITS = {"ms": "ms", "us": "µs", "uj": "µJ", "mj": "mJ", "mib": "MiB", "db": "dB", "percent": "%", "tflops": "TFLOPS"}
_SOURCE_COLUMNS = ("source", "baseline_source")


@dataclass(frozen=True)
class Listing:
    name: str
    description: str
    command: str
    rows: list[Row]
    total: int
    parameters: Sequence[str] = field(default_factory=list)
    error: str | None = None
    """Why a plugin's query cannot run."""

    def sources(self) -> Iterator[str]:
        return (str(row[column]) for row in self.rows for column in _SOURCE_COLUMNS if row.get(column))

    def part(self) -> Part:
        """Its block has a list of values for each column."""
        return Part(f"rows of {self.name}", self.command, self.rows, self.total, self._block)

    def about(self, n_rows: int) -> dict[str, object]:
        """Returns what the page knows of it without unpacking its block."""
        columns = []
        for name in self._columns():
            kinds = {type(row[name]) for row in self.rows}
            kind = "figure" if kinds & {float, Decimal} else "count" if int in kinds else "text"
            columns.append({"name": name, "heading": _heading(name), "kind": kind})
        facts = {
            name: getattr(self, name) for name in ("name", "description", "command", "total", "parameters", "error")
        }
        return facts | {"columns": columns, "count": n_rows, "head": self.rows[:_HEAD_ROWS]}

    def _columns(self) -> list[str]:
        return [name for first in self.rows[:1] for name in first if any(row[name] is not None for row in self.rows)]

    def _block(self, rows: Sequence[Row]) -> dict[str, object]:
        return {f"table {self.name}": {name: [row[name] for row in rows] for name in self._columns()}}


def query_listing(database: DuckDBPyConnection, file: SqlFile, outdated: Mapping[str, str], seconds: float) -> Listing:
    """`outdated` says why a build is out of date, by its id."""

    def first_rows() -> tuple[list[Row], int]:
        found = rows_of(select(database, file.text))
        rows = list(itertools.islice(found, MAX_ROWS))
        return rows, len(rows) + sum(1 for _ in found)

    about = file.name, file.description, f"hwassets sql {file.name}"
    try:
        rows, total = first_rows() if file.shipped else within(seconds, database, first_rows)
    except (duckdb.Error, HwassetsError) as error:
        if file.shipped:
            raise
        return Listing(*about, [], 0, error=f"{file.path}: {summary_of(error)}")
    for row in rows:
        row["out_of_date"] = row.get("out_of_date") or outdated.get(str(row.get("source")))
    return Listing(*about, rows, total, file.parameters)


def _heading(column: str) -> str:
    *words, last = column.split("_")
    unit = _UNITS.get(last)
    return " ".join([*words, f"({unit})" if unit and words else unit or last]).replace("snr", "SNR")
