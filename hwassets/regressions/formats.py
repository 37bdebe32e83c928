"""Writes verdicts and findings for a terminal, a pull request, a program, or a CI system's page of tests."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from xml.etree.ElementTree import Element, SubElement

from hwassets.base.text import printable
from hwassets.lab.querying.checks import Check, Result
from hwassets.output import markdown
from hwassets.output.json_values import json_text
from hwassets.output.junit import junit_text
from hwassets.output.printing import counted, table_lines, wrapped
from hwassets.regressions.check_outcome import NOT_JUDGED, REGRESSION_CHECKS, Verdict
from hwassets.regressions.findings import ChangedSeries, Finding
from hwassets.regressions.sentences import COLUMNS, row, sentence, standing

_LISTED_SERIES, _LISTED_FINDINGS = 12, 15
_LABEL_WIDTH = 40
_ADVICE = "`hwassets why ID` says what differs. If a change is intended, `hwassets accept ID --reason TEXT` clears it."


def verdict_text(verdict: Verdict, form: str) -> str:
    writers = {"table": _plain_verdict, "markdown": _markdown_verdict, "json": _json_verdict, "junit": _junit_verdict}
    return "\n".join(writers[form](verdict))


def findings_text(findings: Sequence[Finding], form: str, with_series: bool = False) -> str:
    """`with_series` lists each finding's series below it, as JSON always does."""
    if form == "json":
        return json_text([_finding_value(one) for one in findings])
    if with_series:
        listed = _markdown_with(findings, True) if form == "markdown" else _plain_findings(findings, True)
        return "\n".join(listed).rstrip()
    rows = [(one.change_id, f"{one.first_at:%Y-%m-%d}", standing(one), sentence(one)) for one in findings]
    names = ("id", "since", "state", "change")
    lines = markdown.as_comment(markdown.table(names, rows)) if form == "markdown" else table_lines(names, rows)
    return "\n".join(lines) if rows else "There are no such changes."


def _failed(verdict: Verdict) -> Iterator[tuple[str, Check, Result]]:
    for check, result in verdict.results.items():
        if result.finding:
            yield "error" if check.is_error else "warning", check, result


def _plain_verdict(verdict: Verdict) -> Iterator[str]:
    for severity, check, result in _failed(verdict):
        if check.name in REGRESSION_CHECKS:
            yield f"{severity}: {check.name}: {result.n_rows:,} series, as below"
        else:
            yield from wrapped(f"{severity}: {check.name}: {result.finding}")
            yield from wrapped(check.advice, "  ")
    if verdict.findings:
        yield ""
        yield from _plain_findings(verdict.findings, not verdict.is_trial)
        yield from () if verdict.is_trial else [_ADVICE]
    yield from wrapped("\n".join([*verdict.remarks, verdict.summary]))


def _plain_findings(findings: Sequence[Finding], with_ids: bool) -> Iterator[str]:
    for place, finding in enumerate(findings):
        yield from wrapped(f"{finding.change_id}  " * (with_ids and bool(finding.change_id)) + sentence(finding))
        if place < _LISTED_FINDINGS:
            yield from _plain_series(finding.largest(_LISTED_SERIES))
            yield from (f"    {line}" for line in _more(len(finding.series) - _LISTED_SERIES, "series"))
            yield ""


def _plain_series(listed: Sequence[ChangedSeries]) -> Iterator[str]:
    """A kernel's name alone can fill a line, so it is a heading over its shapes. So is any other long subject."""
    groups: dict[tuple[str, str], list[tuple[str, ...]]] = {}
    for series in sorted(listed, key=lambda series: series.config):
        config, subject, before, after, change = row(series)
        heading, label = (series.kernel, series.scope) if series.kernel.strip() else ("", subject)
        if len(printable(label)) > _LABEL_WIDTH:
            heading, label = subject, ""
        cells = label, before, after and f"-> {after}", change
        groups.setdefault((config, " ".join(heading.split())), []).append(cells)
    _, _, *lines = table_lines([""] * 4, (cells for rows in groups.values() for cells in rows))
    for config, keys in itertools.groupby(groups, lambda key: key[0]):
        yield from wrapped(config, "  ")
        for key in keys:
            yield from wrapped(key[1], "    ")
            yield from (f"      {lines.pop(0)}".rstrip() for _ in groups[key])


def _markdown_verdict(verdict: Verdict) -> Iterator[str]:
    start = [f"### hwassets check {verdict.outcome}\n"] + [
        f"**{severity.capitalize()}: {markdown.text(check.name)}.** {markdown.text(result.finding)}\n"
        for severity, check, result in _failed(verdict)
        if check.name not in REGRESSION_CHECKS
    ]
    advice = [_ADVICE] if verdict.findings and not verdict.is_trial else []
    ending = ["\n\n".join([*advice, *map(markdown.text, verdict.remarks), f"{verdict.summary}."])]
    yield from _markdown_with(verdict.findings, not verdict.is_trial, start, ending)


def _markdown_with(
    findings: Sequence[Finding], with_ids: bool, start: Sequence[str] = (), ending: Sequence[str] = ()
) -> list[str]:
    """Where a comment has no room for all, each finding lists fewer series, so that none is left out for another's."""
    for n_series in range(_LISTED_SERIES, -1, -1):
        lines = [*start, *_markdown_findings(findings, with_ids, n_series)]
        if markdown.fits_a_comment([*lines, *ending]):
            break
    return markdown.as_comment(lines, ending)


def _markdown_findings(findings: Sequence[Finding], with_ids: bool, n_series: int) -> Iterator[str]:
    for finding in findings[:_LISTED_FINDINGS]:
        yield (
            f"**{markdown.text(sentence(finding))}**"
            + f" `{finding.change_id}`" * (with_ids and bool(finding.change_id))
            + "\n"
        )
        yield from markdown.table(COLUMNS, map(row, finding.largest(n_series))) if n_series else ()
        yield from (f"\n{line}" for line in _more(len(finding.series) - n_series, "series"))
        yield ""
    yield from (f"{line}\n" for line in _more(len(findings) - _LISTED_FINDINGS, "of them"))


def _more(number: int, noun: str) -> list[str]:
    return [f"And {number:,} more {noun}; `--format json` lists all."] if number > 0 else []


def _json_verdict(verdict: Verdict) -> Iterator[str]:
    checks = [
        {"name": check.name, "status": _status(check, result), "finding": result.finding}
        for check, result in verdict.results.items()
    ]
    found = [_finding_value(one) for one in verdict.findings]
    yield json_text(
        {"outcome": verdict.outcome, "passed": None if verdict.outcome == NOT_JUDGED else verdict.outcome == "passed"}
        | {"series": asdict(verdict.series), "remarks": verdict.remarks}
        | {"checks": checks, "findings": found}
    )


def _status(check: Check, result: Result) -> str:
    if result.finding:
        return "error" if check.is_error else "warning"
    return "passed" if result.has_subject else "nothing to judge"


def _finding_value(finding: Finding) -> dict[str, object]:
    return {"text": sentence(finding)} | asdict(finding)


def _junit_verdict(verdict: Verdict) -> Iterator[str]:
    """Each check is a test. JUnit has no warnings, so one passes with its finding as its output."""
    suite = Element("testsuite", name="hwassets check", errors="0")
    for check, result in verdict.results.items():
        case, status = (
            SubElement(suite, "testcase", classname="hwassets", name=printable(check.name)),
            _status(check, result),
        )
        if status == "error" or (status == "warning" and verdict.is_strict):
            own = [one for one in verdict.findings if check.name == REGRESSION_CHECKS[one.kind != "run"]]
            message = f"{counted(len(own), 'finding')}: {sentence(own[0])}" if own else result.finding or ""
            details = "\n".join(_plain_findings(own, not verdict.is_trial)) or message
            SubElement(case, "failure", message=printable(message)).text = printable(details)
        elif status == "warning":
            SubElement(case, "system-out").text = printable(f"warning: {result.finding}")
        elif status != "passed":
            SubElement(case, "skipped", message=status)
    yield junit_text(suite)
