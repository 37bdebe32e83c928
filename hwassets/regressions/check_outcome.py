"""What `check` and the report say: each check's result, and the findings that fail."""

from collections.abc import Collection
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import Check, Result, check_results, tally_of
from hwassets.regressions.findings import Finding, findings

REGRESSION_CHECKS = ("no_run_regressed", "no_change_is_open")
"""The checks whose failures the findings describe."""


@dataclass(frozen=True)
class SeriesCounts:
    judged: int
    unjudged: int
    """Series with too little history."""
    worse_in_passing_runs: int
    absent: int = 0
    """Series that an incomplete run left out."""


@dataclass(frozen=True)
class Verdict:
    results: dict[Check, Result]
    findings: list[Finding]
    series: SeriesCounts
    remarks: list[str]
    is_trial: bool = False
    """Whether it is of files or a branch, whose findings cannot be accepted."""

    @property
    def passes(self) -> bool:
        return not any(check.is_error and result.finding for check, result in self.results.items())

    @property
    def summary(self) -> str:
        series = self.series
        absent = f"{series.absent:,} left out by an incomplete run, " if series.absent else ""
        counts = f"{series.judged:,} series judged, {absent}{series.unjudged:,} with too little history"
        return f"{tally_of(self.results)}; {counts}"


def judge(lab: Lab, database: DuckDBPyConnection, device: str | None = None, only: Collection[str] = ()) -> Verdict:
    """`only` names the checks of a trial; see trial.py."""
    series, remarks = count_series(database, device), []
    if not series.judged:
        cause = "A series needs 5 earlier results on a main branch, with the same device, config and origin"
        remarks.append(f"Nothing was judged for regressions. {cause}.")
    elif series.worse_in_passing_runs:
        listed = "" if only else "; `hwassets sql worst_regressions` lists them"
        remarks.append(f"{series.worse_in_passing_runs:,} series got worse in runs that pass as a whole{listed}.")
    for (position,) in () if only else database.execute(shipped_sql("regressions/assets/idle_rules")).fetchall():
        remarks.append(f"Rule {position} of [[regressions.rule]] matches no series.")
    return Verdict(
        check_results(lab, database, device, only), findings(database, device, True), series, remarks, bool(only)
    )


def count_series(database: DuckDBPyConnection, device: str | None = None) -> SeriesCounts:
    [counts] = database.execute(shipped_sql("regressions/assets/series_counts"), {"device": device}).fetchall()
    return SeriesCounts(*(count or 0 for count in counts))
