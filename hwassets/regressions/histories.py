"""A history is the points of one series on the main branches, with the findings that begin at them."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.querying.queries import rows_of, tuples_of
from hwassets.regressions.findings import ChangedSeries, Finding
from hwassets.regressions.state.reach import filled_sql, main_sql

_FILTERS = ("subject", "metric", "device", "config")
_DRAWN_SERIES = 6
LONGEST_HISTORY = 1_000
"""The points that a finding is drawn and explained with."""


@dataclass(frozen=True)
class Series:
    domain: str
    device: str
    config: str
    subject: str
    scope: str
    metric: str
    unit: str
    origin: str

    @classmethod
    def of(cls, finding: Finding, one: ChangedSeries) -> "Series":
        return cls(
            finding.domain, finding.device, one.config, one.subject, one.scope, finding.metric, one.unit, finding.origin
        )

    @property
    def without_scope(self) -> tuple[str, ...]:
        return self.domain, self.device, self.config, self.subject, self.metric, self.unit, self.origin

    @property
    def series_id(self) -> str:
        """It is the same in every report, so that a link to a history lasts."""
        return fingerprint(*vars(self).values())[:10]


class Standing(NamedTuple):
    """How a series stands now."""

    status: str | None
    value: float | None
    worse_by: float | None
    """Than its baseline."""
    open_change: float | None
    """The size of its latest open change."""
    source: str


class Run(NamedTuple):
    moment: str
    """The same for the files of one run."""
    at: datetime
    name: str
    source: str
    labels: tuple[tuple[str, str], ...]


class Point(NamedTuple):
    run: Run
    line: int | None
    value: float | None
    low: float | None
    high: float | None
    failure: str | None
    rounding: float
    caveat: str | None

    @property
    def source(self) -> str:
        return self.run.source if self.line is None else f"{self.run.source}:{self.line}"


@dataclass(frozen=True)
class History:
    series: Series
    points: list[Point]
    marks: list[tuple[int, Finding]]
    """Each finding of the series, with the place of the first point that shows it."""
    is_cut: bool
    """Whether the series has earlier points than these."""

    @property
    def fixes(self) -> list[tuple[int, Finding]]:
        """Each of its findings that was fixed, with the place of the first point that shows the fix."""
        fixed = ((_place_of(self.points, its.fixed_at), its) for _, its in self.marks if its.fixed_at)
        return [(place, its) for place, its in fixed if place]

    def around(self, finding: Finding, runs_before: int) -> "History":
        """Returns it from so many runs before the finding, with only that one marked."""
        places = [place for place, its in self.marks if its.change_id == finding.change_id][:1]
        start = max(0, min(places, default=len(self.points)) - runs_before)
        marks = [(place - start, finding) for place in places]
        return History(self.series, self.points[start:], marks, self.is_cut or start > 0)


def drawn_series(finding: Finding) -> list[Series]:
    """Returns the series that a finding's chart shows."""
    return [Series.of(finding, one) for one in finding.largest(_DRAWN_SERIES)]


def find_series(database: DuckDBPyConnection, most: int, **filters: str | None) -> tuple[dict[Series, Standing], int]:
    """Returns the first series that pass the filters, those that need attention first, and how many there are."""
    query, given = shipped_sql("regressions/assets/series"), dict.fromkeys(_FILTERS) | filters
    rows = database.execute(f"{query} LIMIT {most:d}", given).fetchall()
    total = (
        len(rows)
        if len(rows) < most
        else next(rows_of(database.execute(f"SELECT count(*) AS n FROM ({query})", given)))["n"]
    )
    return {Series(*row[:-5]): Standing(*row[-5:]) for row in rows}, total


def histories(database: DuckDBPyConnection, depths: Mapping[Series, int], found: Sequence[Finding]) -> list[History]:
    """Returns the history of each series, with at most so many of its latest points."""
    points, findings_of = _points(database, depths) if depths else {}, dict[Series, list[Finding]]()
    for finding in found:
        for one in finding.series:
            findings_of.setdefault(Series.of(finding, one), []).append(finding)
    return [
        History(series, own[-depth:], _marks(own[-depth:], findings_of.get(series, ())), len(own) > depth)
        for place, (series, depth) in enumerate(depths.items())
        for own in [points.get(place, [])]
    ]


def _points(database: DuckDBPyConnection, depths: Mapping[Series, int]) -> dict[int, list[Point]]:
    """Asks for one point more than the depth, which shows whether there are others."""

    @cache
    def run(moment: str, at: datetime, name: str, source: str, labels: str | None) -> Run:
        return Run(moment, at, name, source, tuple(sorted(json.loads(labels or "{}").items())))

    wanted = [asdict(series) | {"place": place, "depth": depths[series] + 1} for place, series in enumerate(depths)]
    members, results, points = (
        shipped_sql(f"regressions/assets/{name}") for name in ("history_members", "history_results", "histories")
    )
    database.register("wanted", pa.Table.from_pylist(wanted))
    result = database.execute(
        f"""WITH members AS MATERIALIZED ({members}), results AS NOT MATERIALIZED ({main_sql()}),
        watched AS MATERIALIZED ({results}), points AS ({filled_sql("points/points")}) FROM ({points})"""
    )
    return {
        place: [Point(run(*row[1:6]), *row[6:]) for row in own]
        for place, own in itertools.groupby(tuples_of(result), lambda row: row[0])
    }


def _marks(points: Sequence[Point], found: Iterable[Finding]) -> list[tuple[int, Finding]]:
    """Leaves out a finding from before these points, and a run that lacks the series."""
    marks = []
    for finding in found:
        if finding.kind == "run":
            place = len(points) - 1 if points and points[-1].run.name == finding.first_run else None
        else:
            place = _place_of(points, finding.first_at)
        if place:
            marks.append((place, finding))
    return marks


def _place_of(points: Sequence[Point], at: datetime) -> int | None:
    return next((place for place, point in enumerate(points) if point.run.at >= at), None)
