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
    judges: str | None = None
    """A query for the rows that can pass it. Where there are none, finding nothing wrong is no pass."""

    def has_subject(self, database: DuckDBPyConnection, device: str | None = None) -> bool:
        if self.judges is None:
            return True
        query = f"SELECT 1 FROM ({self.judges}) WHERE $device IS NULL OR device = $device LIMIT 1"
        return bool(database.execute(query, {"device": device}).fetchall())

    def finding(self, database: DuckDBPyConnection, device: str | None = None) -> str | None:
        """The first failing row and the number of others; None for a pass. `device` leaves out those of others."""
        result = database.execute(self.sql)
        names = [column[0] for column in result.description]
        rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        rows = [row for row in rows if device is None or row.get("device") in (None, device)]
        if not rows:
            return None
        first = ", ".join(f"{name} {value}" for name, value in rows[0].items())
        return first + (f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else "")


@cache
def all_checks() -> list[Check]:
    return [
        Check(
            file.name,
            file.description,
            file.fields["asset"],
            file.fields["severity"] == "error",
            file.text,
            file.fields.get("judges"),
        )
        for file in sql_files("checks")
    ]


def run_checks(database: DuckDBPyConnection, device: str | None = None) -> tuple[list[tuple[Check, str]], str]:
    """The checks that failed, each with its finding, and a sentence that counts the others."""
    failed = [(check, finding) for check in all_checks() if (finding := check.finding(database, device))]
    others = [check for check in all_checks() if check not in dict(failed)]
    idle = sum(not check.has_subject(database, device) for check in others)
    tally = f"{len(others) - idle} of {len(all_checks()) - idle} checks passed"
    return failed, tally + (f", and {idle} had nothing to judge" if idle else "")
