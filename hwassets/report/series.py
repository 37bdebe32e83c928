"""The report's series: their histories, the tables of series and of changes, and the links from other rows."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.output.figures import to_digits
from hwassets.regressions.comparison import noises
from hwassets.regressions.findings import Finding
from hwassets.regressions.histories import (
    LONGEST_HISTORY,
    History,
    Run,
    Series,
    Standing,
    drawn_series,
    find_series,
    histories,
)
from hwassets.regressions.sentences import fix_mark, mark, sentence, standing
from hwassets.regressions.why.explainer import Explainer
from hwassets.report.listings import MAX_ROWS, Listing
from hwassets.report.parts import Part

_MAX_SERIES, _MAX_POINTS = 20_000, 400_000
DRAWN_FINDINGS, _LINKED_SERIES = 50, 12
_COMMIT_SUBJECTS = "SELECT name, subject FROM commit_names JOIN commits USING (hash)"


class ReportSeries:
    """The series that a finding's chart draws get a long history. The others share a number of points."""

    def __init__(self, database: DuckDBPyConnection, findings: Sequence[Finding]) -> None:
        self._findings = findings
        self._standings, self._total = find_series(database, _MAX_SERIES)
        depths = {series: LONGEST_HISTORY for one in findings[:DRAWN_FINDINGS] for series in drawn_series(one)}
        depth = min(LONGEST_HISTORY, _MAX_POINTS // max(1, len(self._standings)))
        depths |= {series: depth for series in self._standings if series not in depths}
        self.histories = histories(database, depths, findings)
        self._noises = noises(database)
        self._subjects = dict(database.execute(_COMMIT_SUBJECTS).fetchall())
        explainer, by_series = Explainer(database), {one.series: one for one in self.histories}
        firsts = {one.change_id: one for one in reversed(findings[:DRAWN_FINDINGS])}  # the open part of each
        self._explanations = {
            key: explainer.finding(one, by_series[drawn_series(one)[0]]) for key, one in firsts.items()
        }

    def why(self) -> dict[str, dict[str, list[str]]]:
        """Returns the sentences of `hwassets why`, by the finding's id."""
        return {
            change_id: {"differences": said.differences, "remarks": said.remarks, "lacking": said.lacking}
            for change_id, said in self._explanations.items()
        }

    def part(self) -> Part:
        return Part("histories", "hwassets plot history SUBJECT", self.histories, self._total, self._blocks)

    def listings(self) -> list[Listing]:
        series = [_series_row(*pair) for pair in self._standings.items()]
        changes = [_change_row(one) for one in self._findings[:MAX_ROWS]]
        changed = (_changed_row(finding, place) for finding in self._findings for place in range(len(finding.series)))
        n_changed = sum(len(one.series) for one in self._findings)
        return [
            Listing("series", _SERIES_TEXT, 'hwassets sql "from series_verdicts"', series, self._total),
            Listing("changes", _CHANGES_TEXT, "hwassets changes", changes, len(self._findings)),
            Listing(
                "changed series",
                "The series of each change.",
                "hwassets changes --format json",
                list(itertools.islice(changed, MAX_ROWS)),
                n_changed,
            ),
        ]

    def link(self, listings: Iterable[Listing]) -> None:
        """Gives each row the ids of its series: those of its subject if it has one, and otherwise of its source."""
        ids: dict[object, list[str]] = {}
        for one, now in self._standings.items():
            subject = one.device, one.config, one.subject
            for key in (subject, (*subject, one.metric), *[now.source] * (now.status != "missing")):
                ids.setdefault(key, []).append(one.series_id)
        for listed in (listed for listing in listings for listed in listing.rows):
            names = [name for name in ("device", "config", "subject", "metric") if name in listed]
            found = ids.get(
                tuple(str(listed[n]) for n in names) if "subject" in names else str(listed.get("source")), []
            )
            listed.setdefault("history", ",".join(found) if 0 < len(found) <= _LINKED_SERIES else None)

    def _blocks(self, kept: Sequence[History]) -> dict[str, object]:
        """A history is in the block for the first digit of its id. Its points name their runs by place."""
        runs: dict[tuple[str, Run], int] = {}
        blocks: dict[str, Any] = {f"histories {digit:x}": {} for digit in range(16)}
        for one in kept:
            key = one.series.series_id
            better, jump = self._noises.get(one.series.without_scope, (None, None))
            blocks[f"histories {key[0]}"][key] = _history_value(one, runs) | {"better": better, "jump": jump}
        return blocks | {"runs": [self._run_value(*pair) for pair in runs]}

    def _run_value(self, device: str, run: Run) -> dict[str, object]:
        labels = dict(run.labels)
        about = {"device": device, "at": f"{run.at:%Y-%m-%d %H:%M:%S.%f}", "labels": labels}
        return run._asdict() | about | {"subject": self._subjects.get(labels.get("commit"))}


_SERIES_TEXT = (
    "A series is one thing that is measured run after run. Those that need attention come first. "
    "Its baseline is the median of its recent runs, so a change that has lasted is part of that."
)
_CHANGES_TEXT = "Each line is the series that changed together, or that fail a latest run. Its size is their largest."


def _history_value(one: History, runs: dict[tuple[str, Run], int]) -> dict[str, object]:
    points = one.points
    return vars(one.series) | {
        "isCut": one.is_cut,
        "runs": [runs.setdefault((one.series.device, point.run), len(runs)) for point in points],
        "lines": [point.line for point in points],
        "values": [_rounded(point.value) for point in points],
        "ranges": {  # a smaller one could not be seen
            place: (_rounded(low), _rounded(high))
            for place, (_, _, value, low, high, *_) in enumerate(points)
            if value and low is not None and high is not None and high - low > 0.002 * value
        },
        "failures": {place: point.failure for place, point in enumerate(points) if point.failure},
        "caveats": {place: point.caveat for place, point in enumerate(points) if point.caveat},
        "roundings": [to_digits(point.rounding, 2) for point in points],
        "marks": [_mark_value(place, mark(its), its, "error" if its.fails else "faint") for place, its in one.marks]
        + [_mark_value(place, fix_mark(its), its, "good") for place, its in one.fixes],
    }


def _mark_value(place: int, text: str, finding: Finding, colour: str) -> dict[str, object]:
    return {"place": place, "text": text, "id": finding.change_id, "colour": colour}


def _series_row(series: Series, now: Standing) -> dict[str, Any]:
    figures = {"status": now.status, "open_change": _rounded(now.open_change), "latest": _rounded(now.value)}
    figures |= {"unit": series.unit, "against_baseline": _rounded(now.worse_by)}
    names = {name: getattr(series, name) for name in ("device", "config", "metric", "origin")}
    return {"subject": series.subject} | figures | names | {"source": now.source or None, "history": series.series_id}


def _change_row(finding: Finding) -> dict[str, Any]:
    sizes = [one.size_now for one in finding.series if one.size_now is not None]
    return {
        "change": sentence(finding),
        "worse_by": _rounded(max(sizes, key=abs, default=None)),
        "unit": finding.series[0].unit,
        "since": f"{finding.first_at:%Y-%m-%d}",
        "state": standing(finding),
        "change_id": finding.change_id,
        "history": ",".join(one.series_id for one in drawn_series(finding)),
    }


def _changed_row(finding: Finding, place: int) -> dict[str, Any]:
    one = finding.series[place]
    figures = {"before": _rounded(one.before), "after": _rounded(one.after), "unit": one.unit}
    figures |= {"worse_by": _rounded(one.worse_by), "now_worse_by": _rounded(one.now_worse_by)}
    cause = one.cause if one.worse_by is None else "it moved with the whole run" if one.cause == "shift" else None
    names = {"config": one.config, "state": standing(finding), "origin": finding.origin, "change_id": finding.change_id}
    links = {"history": Series.of(finding, one).series_id}
    return {"subject": one.subject} | figures | {"remark": cause} | names | links


def _rounded(value: float | None) -> float | None:
    """Keeps six digits, and all those before the point, since a rounded count of bytes would look exact."""
    if value is None or (abs(value) >= 1e5 and math.isfinite(value)):
        return value and round(value)
    return to_digits(value, 6)
