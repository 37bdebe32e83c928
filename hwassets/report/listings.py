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
_UNITS = {
    "ms": ("ms", "time"),
    "us": ("µs", "time"),
    "seconds": ("s", "time"),
    "uj": ("µJ", "energy"),
    "mj": ("mJ", "energy"),
    "j": ("J", "energy"),
    "mib": ("MiB", "size"),
    "mhz": ("MHz", "clock"),
    "db": ("dB", "level"),
    "percent": ("%", "share"),
    "tflops": ("TFLOPS", "throughput"),
}
"""The unit that a word in a column's name stands for, and the heading if the name has no other word."""
_CHANGES = {
    "worse_by": "size",
    "now_worse_by": "size now",
    "open_change": "open change",
    "against_baseline": "against its baseline",
}
"""The headings of the columns that say by what fraction a result is worse."""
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
        columns = [_column(name, {type(row[name]) for row in self.rows}) for name in self._columns()]
        facts = {
            name: getattr(self, name) for name in ("name", "description", "command", "total", "parameters", "error")
        }
        return facts | {"columns": columns, "count": n_rows}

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


def _column(name: str, types: set[type]) -> dict[str, str | None]:
    """A figure is shown in the unit that suits it, so its heading names none."""
    kind = "figure" if types & {float, Decimal} else "count" if int in types else "text"
    if name in _CHANGES:
        return {"name": name, "heading": _CHANGES[name], "kind": "change"}
    words = name.replace("snr", "SNR").split("_")
    word = next((word for word in (words[-1], words[0]) if word in _UNITS and kind != "text"), None)
    unit, quantity = _UNITS[word] if word else (None, None)
    rest = [other for other in words if other != word]
    heading = " ".join([quantity, *rest] if quantity and word == words[0] else rest)
    return {"name": name, "heading": heading, "kind": "figure" if unit else kind, "unit": unit}
