"""Checks: SQL that selects the rows that are wrong, so that no rows means a pass."""

import re
from dataclasses import dataclass

import duckdb
from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError
from hwassets.lab.lab import Lab
from hwassets.lab.querying.queries import select
from hwassets.lab.sql_files import SqlFile, sql_files


@dataclass(frozen=True, eq=False)
class Check:
    file: SqlFile
    error: str | None = None
    """What is wrong with its name or header. Such a check fails, since it cannot say that all is well."""
    is_named: bool = True
    """False if its name is taken or is no identifier, so that Dagster cannot show it."""

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def is_error(self) -> bool:
        """Whether a failure means that numbers are probably wrong. Otherwise it is a warning."""
        return self.file.fields.get("severity") != "warning"

    def has_subject(self, database: DuckDBPyConnection, device: str | None = None) -> bool:
        """Whether its `judges` query finds a row that could pass. If not, finding nothing wrong is no pass."""
        if "judges" not in self.file.fields:
            return True
        judged = select(database, self.file.fields["judges"])
        if device is not None and "device" in judged.columns:
            judged = judged.filter(duckdb.ColumnExpression("device") == duckdb.ConstantExpression(device))
        return bool(judged.limit(1).fetchall())

    def failing_rows(self, database: DuckDBPyConnection) -> duckdb.DuckDBPyRelation:
        if self.error:
            raise HwassetsError(self.error)
        return select(database, self.file.text)

    def finding(self, database: DuckDBPyConnection, device: str | None = None) -> str | None:
        """Describes the first failing row, or returns None for a pass. `device` leaves out other devices' rows."""
        try:
            failing = self.failing_rows(database)
            rows = [dict(zip(failing.columns, row, strict=True)) for row in failing.fetchall()]
            if not self.file.shipped:
                self.has_subject(database, device)
        except (duckdb.Error, HwassetsError) as error:
            if self.file.shipped:
                raise
            return f"it cannot run: {self.file.path}: {str(error).splitlines()[0]}"
        rows = [row for row in rows if device is None or row.get("device") in (None, device)]
        if not rows:
            return None
        first = ", ".join(f"{name} {value}" for name, value in rows[0].items())
        return first + (f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else "")


def all_checks(lab: Lab) -> list[Check]:
    checks: list[Check] = []
    for file in sql_files("checks", lab.catalog, lab.paths):
        error = None
        if any(other.name == file.name for other in checks):
            error = f"the name {file.name} is taken; rename the file"
        elif not re.fullmatch(r"\w+", file.name, re.ASCII):
            error = "a check's name has only letters, digits and _; rename the file"
        is_named = error is None
        if is_named and file.fields.get("severity", "error") not in ("error", "warning"):
            error = f"its severity is {file.fields['severity']!r}; write error or warning"
        checks.append(Check(file, error, is_named))
    return checks


def run_checks(lab: Lab, database: DuckDBPyConnection, device: str | None = None) -> tuple[dict[Check, str], str]:
    """Returns the checks that failed, each with its finding, and a sentence that counts those that passed."""
    checks = all_checks(lab)
    failed = {check: finding for check in checks if (finding := check.finding(database, device))}
    idle = sum(not check.has_subject(database, device) for check in checks if check not in failed)
    tally = f"{len(checks) - len(failed) - idle} of {len(checks) - idle} checks passed"
    return failed, tally + (f", and {idle} had nothing to judge" if idle else "")
