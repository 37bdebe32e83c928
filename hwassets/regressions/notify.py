"""Gives each new failure once to the command that hwassets.toml names."""

from dataclasses import dataclass, field, replace

import msgspec
from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.base.keys import fingerprint
from hwassets.base.text import printable
from hwassets.host.tools import located, run_tool
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import Check, Result
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.check_outcome import REGRESSION_CHECKS, judge
from hwassets.regressions.findings import ChangedSeries, Finding
from hwassets.regressions.formats import verdict_text
from hwassets.regressions.settings import NotifySettings

_Span = tuple[float, float] | None
"""The lower and the higher of a series' values across a change; None if it is missing or invalid."""


@dataclass
class _Failing:
    rows: set[str] = field(default_factory=set)
    """A hash of each failing row of the other checks, and of each bisection's verdict."""
    series: dict[str, list[_Span]] = field(default_factory=dict)


def notify(lab: Lab) -> str | None:
    """Returns why the command failed, if it did. Its failures then stay new, and go with the next call."""
    if not lab.settings().section(NotifySettings).command:
        return None
    try:
        with published(lab) as (database, _), lab.lock("notify"):
            _notify(lab, database)
    except (HwassetsError, OSError) as error:
        return f"the notify command failed, and is tried again when the lab next changes: {error}"
    return None


def _notify(lab: Lab, database: DuckDBPyConnection) -> None:
    verdict, settings, path = (
        judge(lab, database),
        lab.settings().section(NotifySettings),
        lab.paths.store / "notified.json",
    )
    try:
        told = msgspec.json.decode(path.read_bytes(), type=_Failing)
    except (FileNotFoundError, ValueError):
        told = _Failing()
    rows = {check: _row_keys(check, result) for check, result in verdict.results.items()}
    failing = _Failing(set().union(*rows.values()))
    for finding in verdict.findings:
        for one in finding.series:
            failing.series.setdefault(_key(finding, one), []).append(_span(one))
        failing.series.setdefault(finding.change_id, []).append(_span(finding.series[0]))
    failing.rows.update(_bisection_key(finding) for finding in verdict.findings if finding.bisection)
    new = [finding for finding in verdict.findings if _is_new(finding, told)]
    described = {REGRESSION_CHECKS[finding.kind != "run"] for finding in new}
    results = {
        check: result for check, result in verdict.results.items() if rows[check] - told.rows or check.name in described
    }
    if results:
        text = verdict_text(replace(verdict, results=results, findings=new, remarks=[]), settings.format)
        command = located(settings.command, lab.paths.root)
        run_tool(command, settings.seconds, stdin=f"{printable(text)}\n".encode(), may_hand_over=True)
    if failing != told:
        write_whole(path, msgspec.json.encode(failing))


def _row_keys(check: Check, result: Result) -> set[str]:
    if not check.is_error or not result.finding or check.name in REGRESSION_CHECKS:
        return set()
    return {fingerprint(check.name, repr(row)) for row in result.rows or [{"finding": result.finding}]}


def _is_new(finding: Finding, told: _Failing) -> bool:
    """It is known by its id, or by most of its series if it has split from another; and by its values."""
    if finding.bisection and _bisection_key(finding) not in told.rows:
        return True
    if any(_overlap(_span(finding.series[0]), earlier) for earlier in told.series.get(finding.change_id, ())):
        return False
    known = sum(
        any(_overlap(_span(one), earlier) for earlier in told.series.get(_key(finding, one), ()))
        for one in finding.series
    )
    return 2 * known < len(finding.series)


def _bisection_key(finding: Finding) -> str:
    return fingerprint(finding.change_id, finding.bisection and (finding.bisection.cause, finding.bisection.commit))


def _key(finding: Finding, series: ChangedSeries) -> str:
    return fingerprint(finding.domain, finding.device, finding.metric, finding.origin, series.config, series.subject)


def _span(series: ChangedSeries) -> _Span:
    if series.before is None or series.after is None:
        return None
    return min(series.before, series.after), max(series.before, series.after)


def _overlap(one: _Span, other: _Span) -> bool:
    if one is None or other is None:
        return one == other
    return one[0] <= sum(other) / 2 <= one[1] or other[0] <= sum(one) / 2 <= other[1]
