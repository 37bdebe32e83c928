"""The checks in sql/checks/. Each selects the rows that are wrong."""

from dataclasses import dataclass
from functools import cache

from duckdb import DuckDBPyConnection

from hwassets.lab.sql_files import sql_files


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    asset: str
    is_error: bool
    """Numbers in the warehouse are probably wrong. Otherwise it is a warning."""
    sql: str

    def finding(self, database: DuckDBPyConnection, device: str | None = None) -> str | None:
        """The first failing row and the number of others; None for a pass. `device` leaves out those of others."""
        result = database.execute(self.sql)
        names = [column[0] for column in result.description]
        rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        rows = [row for row in rows if device is None or row.get("device", device) == device]
        if not rows:
            return None
        first = ", ".join(f"{name} {value}" for name, value in rows[0].items())
        return first + (f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else "")


@cache
def all_checks() -> list[Check]:
    return [
        Check(file.name, file.description, file.fields["asset"], file.fields["severity"] == "error", file.text)
        for file in sql_files("checks")
    ]
