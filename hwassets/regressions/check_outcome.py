"""What `check` and the report say: each check's result, and the findings that fail."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import Check, Result, check_results, tally_of
from hwassets.output.printing import counted, listed
from hwassets.regressions.findings import Finding, findings
from hwassets.regressions.sentences import sentence

REGRESSION_CHECKS = ("no_run_regressed", "no_change_is_open")
"""The checks whose failures the findings describe."""
NOT_JUDGED = "not judged"
_NAMED_FINDINGS = 3
_NEW_HOSTS = (
    "The latest run's device is new, and others have measured the same series. If each CI job has a new host name, "
    "give all their results one --device."
)


@dataclass(frozen=True)
class SeriesCounts:
    judged: int
    unjudged: int
    """Series with too little history."""
    worse_in_passing_runs: int
    absent: int = 0
    """Series that the latest runs left out."""


@dataclass(frozen=True)
class Verdict:
    results: dict[Check, Result]
    findings: list[Finding]
    series: SeriesCounts
    remarks: list[str]
    is_trial: bool = False
    """Whether it is of files or a branch, whose findings cannot be accepted."""

    is_strict: bool = False
    """Whether warnings fail it too, and so does judging nothing."""

    @property
    def outcome(self) -> str:
        """passed, failed, or not judged."""
        if any((check.is_error or self.is_strict) and result.finding for check, result in self.results.items()):
            return "failed"
        return "passed" if self.series.judged else NOT_JUDGED

    @property
    def exit_status(self) -> int:
        return int(self.outcome == "failed" or (self.is_strict and self.outcome == NOT_JUDGED))

    @property
    def summary(self) -> str:
        series = self.series
        absent = f"{series.absent:,} left out, " if series.absent else ""
        counts = f"{series.judged:,} series judged, {absent}{series.unjudged:,} with too little history"
        if self.outcome == NOT_JUDGED:
            n_clean = sum(result.has_subject and not result.finding for result in self.results.values())
            return f"{NOT_JUDGED}: {counts}; {counted(n_clean, 'other check')} found nothing wrong"
        return f"{tally_of(self.results)}; {counts}"


def judge(lab: Lab, database: DuckDBPyConnection, device: str | None = None, only: Collection[str] = ()) -> Verdict:
    """`only` names the checks of a trial; see trial.py."""

    def ask(name: str) -> list[Any]:
        return database.execute(shipped_sql(f"regressions/assets/{name}"), {"device": device}).fetchall()

    series, remarks = SeriesCounts(*ask("series_counts")[0]), []
    if not series.judged:
        cause = "A series needs 5 earlier results on a main branch, with the same device, config and origin"
        remarks.append(f"Nothing was judged for regressions. {cause}.")
    elif series.worse_in_passing_runs:
        where = "" if only else "; `hwassets sql worst_regressions` lists them"
        remarks.append(f"{series.worse_in_passing_runs:,} series got worse in runs that pass as a whole{where}.")
    if series.judged and not only:
        remarks += [f"The latest run on {device} {what}." for device, what in ask("latest_unjudged")]
    if series.unjudged and ask("one_run_hosts") == [(True,)]:
        remarks.append(_NEW_HOSTS)
    for (position,) in () if only else database.execute(shipped_sql("regressions/assets/idle_rules")).fetchall():
        remarks.append(f"Rule {position} of [[regressions.rule]] matches no series.")
    return Verdict(
        check_results(lab, database, device, only), findings(database, device, True), series, remarks, bool(only)
    )


def findings_behind(database: DuckDBPyConnection, check: Check, rows: Sequence[Mapping[str, Any]]) -> list[Finding]:
    """Returns the findings that tell of these failing rows, if the check is one of REGRESSION_CHECKS."""
    if check.name not in REGRESSION_CHECKS:
        return []
    failing = {(row["device"], row["config"], row["subject"], row["metric"]) for row in rows}
    return [
        finding
        for finding in findings(database, only_failing=True)
        if any((finding.device, one.config, one.subject, finding.metric) in failing for one in finding.series)
    ]


def failure_text(check: Check, result: Result, found: Sequence[Finding]) -> str:
    """Says what failed and what to do, in one line. `found` are the findings behind it."""
    named = listed([f"[{one.change_id}] {sentence(one)}" for one in found], _NAMED_FINDINGS, "; ")
    return f"{named or result.finding}. {check.advice}".removesuffix(". ")
