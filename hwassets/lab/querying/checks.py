"""Checks: SQL that selects the rows that are wrong, so that no rows means a pass."""

import itertools
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError
from hwassets.base.sql_text import literal
from hwassets.lab.folder.sql_files import SqlFile, sql_files
from hwassets.lab.lab import Lab
from hwassets.lab.querying.queries import null_parameters, rows_of, select
from hwassets.lab.warehouse.limits import within
from hwassets.output.figures import change, is_time, with_unit
from hwassets.output.printing import shown

_LISTED_ROWS, _NAMED_ROWS = 200, 3

RowTest = Callable[[Mapping[str, Any]], bool]


@dataclass(frozen=True)
class Result:
    finding: str | None
    """Describes the first failing rows, and counts the rest; None for a pass."""
    has_subject: bool = True
    """Whether the check's `judges` query found a row that could pass. If not, finding nothing wrong is no pass."""
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The first failing rows."""
    n_rows: int = 0
    worst: list[str] = field(default_factory=list)
    """The rows that the finding names, in words."""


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

    @property
    def advice(self) -> str:
        """What to do about a failure; empty if the header does not say."""
        return self.file.fields.get("advice", "")

    def evaluate(
        self, lab: Lab, database: DuckDBPyConnection, device: str | None = None, keeps: RowTest = bool
    ) -> Result:
        """`device` leaves out other devices' rows, and `keeps` tests each row that is left.

        A check that is not built in is stopped at the lab's time limit.
        """
        evaluate = partial(self._evaluate, database, device, keeps)
        if self.file.shipped:
            is_idle = self.file.domain in _domains_without_rows(lab)  # which spares the planning of two queries
            return Result(None, has_subject=False) if is_idle else evaluate()
        try:
            if self.error:
                raise HwassetsError(self.error)
            return within(lab.settings().warehouse.query_seconds, database, evaluate)
        except (duckdb.Error, HwassetsError) as error:
            return Result(f"it cannot run: {self.file.path}: {str(error).splitlines()[0]}")

    def _evaluate(self, database: DuckDBPyConnection, device: str | None, keeps: RowTest) -> Result:
        has_subject = "judges" not in self.file.fields or _finds_a_row(database, self.file.fields["judges"], device)
        rows = (
            row
            for row in rows_of(select(database, self.file.text))
            if (device is None or row.get("device") in (None, device)) and keeps(row)
        )
        listed = [_worded(row) if self.file.shipped else row for row in itertools.islice(rows, _LISTED_ROWS)]
        if not listed:
            return Result(None, has_subject)
        count, template = len(listed) + sum(1 for _ in rows), self.file.fields.get("each")
        named = [_described(row, template) for row in listed[: _NAMED_ROWS if template else 1]]
        more = f" (and {count - len(named):,} more)" if count > len(named) else ""
        return Result("; ".join(named) + more, True, listed, count, named)


def _domains_without_rows(lab: Lab) -> list[str]:
    stored = lab.state().table_names
    tables = {domain.name: {table.name for table in domain.all_tables} for domain in lab.catalog.domains}
    return [domain for domain, own in tables.items() if own and stored.isdisjoint(own)]


def _worded(row: dict[str, Any]) -> dict[str, Any]:
    """A built-in check's row with a `unit` is a change: `before`, `after`, and `worse_by` or else a `cause`."""
    if "unit" not in row:
        return row
    unit, worse_by, cause = (row.pop(name) for name in ("unit", "worse_by", "cause"))
    figures = {name: with_unit(row[name], unit) for name in ("before", "after")}
    return {"change": cause if worse_by is None else change(worse_by, is_time(unit))} | row | figures


def _described(row: dict[str, Any], template: str | None) -> str:
    if template is None:
        return ", ".join(f"{name} {value}" for name, value in row.items())
    return re.sub(r"\{(\w+)\}", lambda found: shown(row.get(found[1], found[0])), template)


def _finds_a_row(database: DuckDBPyConnection, sql: str, device: str | None) -> bool:
    given, judged = null_parameters(database, sql), f"FROM ({sql.rstrip('; ')}\n)"
    found = database.execute(f"{judged} LIMIT 1", given)
    if device is not None and "device" in (column[0] for column in found.description):
        found = database.execute(f"{judged} WHERE device = {literal(device)} LIMIT 1", given)
    return bool(found.fetchall())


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


def check_results(
    lab: Lab, database: DuckDBPyConnection, device: str | None = None, only: Collection[str] = ()
) -> dict[Check, Result]:
    """Runs every check, or the built-in ones that `only` names."""
    checks = [check for check in all_checks(lab) if not only or (check.file.shipped and check.name in only)]
    return {check: check.evaluate(lab, database, device) for check in checks}


def tally_of(results: dict[Check, Result]) -> str:
    failed = sum(bool(result.finding) for result in results.values())
    idle = sum(not result.has_subject for result in results.values())
    tally = f"{len(results) - failed - idle} of {len(results) - idle} checks passed"
    return tally + (f", and {idle} had nothing to judge" if idle else "")
