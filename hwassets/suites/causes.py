"""Bisects a finding of a suite, and stores the verdict with its evidence."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hwassets.base.errors import UsageError
from hwassets.lab.building.builds import BuildInputs, Built, build
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.publish import published
from hwassets.output.figures import with_unit
from hwassets.regressions.findings import RUN_LABELS, findings
from hwassets.suites.bisecting import CODE, ENVIRONMENT, NOISE, UNKNOWN, Bisection, CannotMeasure, Cause, Pairs, Probe
from hwassets.suites.cases import Case, case_of
from hwassets.suites.ratios import plain, trimmed_mean
from hwassets.suites.tables import BISECTION_STEPS, BISECTIONS
from hwassets.suites.turns import Broken, Turns, in_turns

Row = dict[str, Any]

_NOT_OF_THE_ENVIRONMENT = {*RUN_LABELS, "suite_turn"}


def bisect(lab: Lab, change_id: str, reporter: Reporter) -> Row:
    """Returns the row of `bisections`, with those of `bisection_steps` as its `evidence`. Does not publish."""
    with published(lab) as (database, _):
        finding = next((one for one in findings(database) if one.change_id == change_id), None)
        if finding is None:
            raise UsageError(f"no change has the id {change_id!r}; `hwassets check` and `hwassets changes` list them")
        case = case_of(lab, database, finding)
    if case.suite.repository:
        case.suite.repository.fetch()
    commits = case.range()
    with in_turns(case.suite, case.partition.device or "", reporter, meters=case.series.unit == "J") as turns:
        comparing = _Comparing(case, turns)
        search = Bisection(comparing.compare, case.series.before or 0, case.series.after or 0)
        search.on_probe = lambda probe: reporter.notice(_probe_text(_step_row(probe), case.series.unit))
        cause = search.find_cause(commits)
    if cause.cause == CODE and case.suite.required_repository().parent(cause.first_bad) != cause.last_good:
        cause = replace(cause, cause=UNKNOWN, reason="a force-push has dropped the code that was faster")
    row = _verdict_row(case, cause, _changed(case.good_labels, comparing.labels)) | {"n_builds": turns.n_builds}
    shared = {"change_id": change_id, "unit": case.series.unit}
    steps = [_step_row(probe) | shared | {"step": number} for number, probe in enumerate(search.probes, 1)]
    labels = {name: value for name, value in comparing.labels.items() if name not in _NOT_OF_THE_ENVIRONMENT}
    partition = case.partition._replace(device=finding.device)  # it may have been renamed
    built = Built(1, [BISECTIONS.batch([row]), BISECTION_STEPS.batch(steps)], environment=labels)
    build(lab, BuildInputs(BISECTIONS.name, partition, "1"), lambda _: built, accumulates=True)
    return partition._asdict() | row | {"evidence": steps}


class _Comparing:
    def __init__(self, case: Case, turns: Turns) -> None:
        self._case, self._turns = case, turns
        self.labels: dict[str, str] = {}
        """Those of the good commit's first runs today."""

    def compare(self, base: str, other: str) -> Iterator[Pairs]:
        case = self._case
        wanted = case.series.config, case.series.subject, case.finding.metric
        try:
            for sample in self._turns.samples(case.partition, base, other):
                self.labels = self.labels or sample.labels
                values = next((values for series, values in sample.series.items() if series[:3] == wanted), None)
                if not values or not all(values.sides):
                    lacking = other if values and values.sides[0] else base
                    raise CannotMeasure(lacking, f"it gives no {case.finding.metric} of {case.series.subject}")
                # History has the first run in each checkout, unless its repeats outweigh that.
                cold = values.cold if case.suite.stated.repeats == 1 else None
                yield Pairs(*values.paired(), values.slack, abs(values.moved), cold)
        except Broken as error:
            raise CannotMeasure(error.commit, str(error)) from error


def _changed(before: dict[str, str], today: dict[str, str]) -> dict[str, str]:
    names = sorted({*before, *today} - _NOT_OF_THE_ENVIRONMENT) if before and today else []
    pairs = ((name, before.get(name, "(none)"), today.get(name, "(none)")) for name in names)
    return {name: f"{old} -> {new}" for name, old, new in pairs if old != new}


def _verdict_row(case: Case, cause: Cause, changed_labels: dict[str, str]) -> Row:
    finding = case.finding
    return {
        "change_id": finding.change_id,
        "suite": case.suite.name,
        "subject": case.series.subject,
        "metric": finding.metric,
        "kind": finding.kind,
        "cause": cause.cause,
        "commit": cause.first_bad if cause.cause == CODE else None,
        "last_good": cause.last_good or None,
        "first_bad": cause.first_bad or None,
        "changed_labels": changed_labels,
        "verdict": _verdict(case, cause, changed_labels),
    }


def _verdict(case: Case, cause: Cause, changed_labels: dict[str, str]) -> str:
    if cause.cause == CODE:
        subject = case.suite.required_repository().subject(cause.first_bad)
        return f'the cause is the code: {cause.first_bad[:7]} ("{subject}")' + (cause.reason and f"; {cause.reason}")
    if cause.cause == ENVIRONMENT:
        changes = ", ".join(f"{name} {change}" for name, change in changed_labels.items())
        said = (changes or "no label shows what changed", cause.reason)
        return f"the cause is the environment: {'; '.join(filter(None, said))}"
    if cause.cause == NOISE:
        return "the cause is noise: it is gone when measured again" + (cause.reason and f", but {cause.reason}")
    span = f", in {cause.last_good[:7]}..{cause.first_bad[:7]}" if cause.last_good != cause.first_bad else ""
    return f"the cause is unknown{span}: {cause.reason}"


def _step_row(probe: Probe) -> Row:
    row: Row = {"base": probe.base or None, "commit": probe.commit or None, "outcome": probe.outcome}
    if (pairs := probe.pairs) is None:
        return row | {"failure": probe.failure}
    ratio = trimmed_mean(pairs.other - pairs.base, slack=pairs.slack)
    logarithms = {"base_value": trimmed_mean(pairs.base).middle, "value": trimmed_mean(pairs.other).middle}
    logarithms |= {"ratio": ratio.middle, "ratio_low": ratio.low, "ratio_high": ratio.high}
    return row | {"n_pairs": len(pairs.base)} | {name: plain(one) for name, one in logarithms.items()}


def _probe_text(step: Row, unit: str) -> str:
    which = f"{step['commit'][:7]} against {step['base'][:7]}" if step["commit"] else "measured again"
    if "ratio" not in step:
        return f"{which}: {step['outcome']}, since {step['failure']}"
    level = with_unit(step["value"], unit)
    interval = f"{step['ratio_low']:.3f} to {step['ratio_high']:.3f}, {step['n_pairs']} pairs"
    return f"{which}: {step['outcome']}, {level}, a ratio of {step['ratio']:.3f} ({interval})"
