"""Writes a paired gate's verdict in the formats of `hwassets check`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from xml.etree.ElementTree import Element, SubElement

from hwassets.base.origins import REAL_ORIGINS
from hwassets.base.text import printable
from hwassets.output import markdown
from hwassets.output.figures import with_unit
from hwassets.output.json_values import json_text
from hwassets.output.junit import junit_text
from hwassets.output.printing import table_lines, wrapped
from hwassets.regressions.check_outcome import NOT_JUDGED
from hwassets.suites.gate import INVALID, MISSING, MOVED, NEW, REGRESSED, UNCLEAR, Breakage, Compared, Gate

_COLUMNS = ("status", "device", "config", "subject", "metric", "before", "after", "ratio", "interval", "pairs")
_LEGEND = "A ratio above 1 is worse. The intervals hold together with a chance of 99%."
_ADVICE = {
    UNCLEAR: "For what is unclear, quieten the host, or raise the suite's most_pairs and pairs_time_s.",
    MOVED: "What has moved was worse until the base was built. Either the host's load has changed, or the build "
    "installs outside its checkout, so that both sides ran the base.",
}


def gate_text(gate: Gate, form: str, is_strict: bool) -> str:
    writers = {"table": _plain, "markdown": _markdown, "json": _json}
    return "\n".join(_junit(gate, is_strict) if form == "junit" else writers[form](gate))


def _cells(one: Compared) -> tuple[object, ...]:
    levels = (with_unit(value, one.unit) for value in (one.before, one.after))
    ratio, interval = (
        ("", "") if one.ratio is None else (f"{one.ratio:.3f}", f"{one.ratio_low:.3f} to {one.ratio_high:.3f}")
    )
    subject = one.subject + f" ({one.origin})" * (one.origin not in REAL_ORIGINS)
    return one.status, one.device, one.config, subject, one.metric, *levels, ratio, one.failure or interval, one.n_pairs


def _breakage(gate: Gate, one: Breakage) -> str:
    which = f"the base {gate.base[:7]}" if one.is_of_base else gate.commit[:7]
    return f"{which} cannot be measured on {one.partition}: {one.cause}"


def _remarks(gate: Gate) -> list[str]:
    statuses, has_ratios = {one.status for one in gate.series}, any(one.ratio for one in gate.series)
    return gate.remarks + [_LEGEND] * has_ratios + [advice for status, advice in _ADVICE.items() if status in statuses]


def _summary(gate: Gate) -> str:
    counts = ", ".join(f"{n:,} {status}" for status, n in Counter(one.status for one in gate.series).items())
    return f"{gate.outcome}: {gate.commit[:7]} against {gate.base[:7]}, in turns: {counts or 'no series was compared'}"


def _plain(gate: Gate) -> Iterator[str]:
    for one in gate.breakages:
        yield from wrapped(f"{'warning' if one.is_of_base else 'error'}: {_breakage(gate, one)}")
        yield from (f"    {line}" for line in one.output.splitlines())
    yield from table_lines(_COLUMNS, map(_cells, gate.series)) if gate.series else ()
    yield from wrapped("\n".join([*_remarks(gate), _summary(gate)]))


def _markdown(gate: Gate) -> list[str]:
    lines = [f"### hwassets run {markdown.text(gate.suite)} {gate.outcome}\n"]
    for one in gate.breakages:
        lines.append(f"**{markdown.text(_breakage(gate, one))}**\n")
        lines += [*(f"    {line}" for line in one.output.splitlines()), ""]
    lines += markdown.table(_COLUMNS, map(_cells, gate.series)) if gate.series else []
    return markdown.as_comment(lines, [f"\n{markdown.text(line)}" for line in (*_remarks(gate), f"{_summary(gate)}.")])


def _json(gate: Gate) -> list[str]:
    passed = None if gate.outcome == NOT_JUDGED else gate.outcome == "passed"
    failures = [
        {"commit": gate.base if one.is_of_base else gate.commit, "cause": one.cause, "output": one.output}
        | one.partition._asdict()
        for one in gate.breakages
    ]
    said = {"outcome": gate.outcome, "passed": passed, "suite": gate.suite, "commit": gate.commit, "base": gate.base}
    lists = {"remarks": _remarks(gate), "failures": failures, "ratios": list(map(asdict, gate.series))}
    return [json_text(said | lists)]


def _junit(gate: Gate, is_strict: bool) -> list[str]:
    """Each series is a test, and so is each partition that could not be measured."""
    suite, undecided = (
        Element("testsuite", name=f"hwassets run {gate.suite}", errors="0"),
        "failure" if is_strict else "skipped",
    )

    def add(name: str, verdict: str, message: str, details: str = "") -> None:
        case = SubElement(suite, "testcase", classname=f"hwassets.{gate.suite}", name=printable(name))
        if verdict == "system-out":
            SubElement(case, verdict).text = printable(message)
        else:
            SubElement(case, verdict, message=printable(message)).text = printable(details)

    for broken in gate.breakages:
        add(
            str(broken.partition), undecided if broken.is_of_base else "failure", _breakage(gate, broken), broken.output
        )
    verdicts = {REGRESSED: "failure", INVALID: "failure", NEW: "skipped"}
    verdicts |= dict.fromkeys((MISSING, MOVED, UNCLEAR), undecided)
    for one in gate.series:
        said = ", ".join(f"{name} {cell}" for name, cell in zip(_COLUMNS, _cells(one), strict=True) if cell != "")
        add(f"{one.device} / {one.config} / {one.subject} {one.metric}", verdicts.get(one.status, "system-out"), said)
    return [junit_text(suite)]
