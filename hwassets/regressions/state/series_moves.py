"""Keeps the table `series_moves` in step with the results, by searching again only the periods that they reach.

A *track* is all that one device measures of a metric. The search cuts a track's history into *periods*, and finds the
moves of each together with the period before it and the one after. So a result can alter the moves of its own period
and of the one before, and finding those takes a read from two periods back. The search goes on from there until it has
*rejoined* the last one: it has cut a later period at the same place, and has found the same moves near that.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.warehouse.loading import execute_with, insert_rows
from hwassets.lab.warehouse.schema import comments_sql
from hwassets.regressions.search.detection import Found, Period, periods_with_moves
from hwassets.regressions.search.points import FEWEST_POINTS, ROW, Rows
from hwassets.regressions.state.reach import Reach, filled_sql, main_sql

_BEGINNING, _END = -62_135_596_800 * 10**6, 253_402_300_800 * 10**6
"""When each track's first period starts, and its last one ends: the years 1 and 10000, in microseconds."""
_SEARCHED_PEERS = (
    f"SELECT peers_key FROM publishing.series_points GROUP BY ALL HAVING count(DISTINCT moment_key) >= {FEWEST_POINTS}"
)
"""A long history may be mostly of shapes that were measured once."""
_BATCH_ROWS = 100_000
_PERIODS_AHEAD = 6
"""How many periods after a change are read at first. If the search has not rejoined by then, it reads more."""
_PERIODS = (
    "CREATE OR REPLACE TABLE publishing.periods (track_key BIGINT, starts_at BIGINT, decided_at BIGINT);"
    + comments_sql(
        "TABLE",
        "periods",
        "Internal: one row per track and period of the search for changes, but for its first.",
        {
            "track_key": "See sql/regressions/points.",
            "starts_at": "In microseconds.",
            "decided_at": "The time of the last result that its start depends on.",
        },
        "publishing",
    )
)


_Cuts = dict[int, list[tuple[int, int]]]
"""For each track, when each of its periods starts and when that was decided, in order."""


class _Span(NamedTuple):
    """The part of one track to search. Its first three times are the starts of periods."""

    track: int
    read_from: int = _BEGINNING
    search_from: int = _BEGINNING
    read_until: int = _END
    changed_until: int = _END


@dataclass(frozen=True)
class _Search:
    spans: tuple[_Span, ...]
    condition: str = "true"
    """What all results of those tracks meet. Unlike a track's hash, it spares the scan the other results."""
    changes: frozenset[Reach] = frozenset()
    rejoins_at: frozenset[tuple[int, int]] = frozenset()
    """Each track with the start of each period that follows all of its changes."""

    def tracks_sql(self) -> str:
        return f"tracks (track_key, {', '.join(_Span._fields[1:])}) AS (VALUES {_values(self.spans)})"


@dataclass
class _Findings:
    periods: list[dict[str, int]] = field(default_factory=list)
    """Rows for publishing.periods."""
    moves: list[dict[str, Any]] = field(default_factory=list)
    """Rows for sql/regressions/moves/named.sql."""
    searched_until: dict[int, int] = field(default_factory=dict)
    """By track. What was found before from then on still holds. A track that must be read further has none."""


class SeriesMoves:
    """Serves one publish. It keeps what it has found, for the second database that gets the same patch."""

    def __init__(self) -> None:
        self._findings: dict[_Search, _Findings] = {}

    def search_anew(self, database: DuckDBPyConnection) -> None:
        database.execute(f"{_PERIODS} DELETE FROM series_moves")
        query = "SELECT DISTINCT track_key FROM publishing.series_points"
        tracks = sorted(track for (track,) in database.execute(query).fetchall())
        self._search(database, _Search(tuple(map(_Span, tracks))))

    def search_again(self, database: DuckDBPyConnection, changes: list[Reach]) -> None:
        """Takes what the tracks have lost and gained."""
        if not changes:
            return
        # A correction of an old night and a new night may come in one patch, and the years between them are spared.
        cuts = _cuts(database, {reach.track_key for reach in changes})
        old = {reach for reach in changes if _later_cut(cuts[reach.track_key], reach.until, _PERIODS_AHEAD) < _END}
        for reached in (old, set(changes) - old):
            ahead = _PERIODS_AHEAD
            while reached:
                unfinished = self._search_reached(database, reached, cuts, ahead)
                cuts = _cuts(database, cuts.keys()) if old else cuts
                reached, ahead = {reach for reach in reached if reach.track_key in unfinished}, 4 * ahead

    def _search_reached(self, database: DuckDBPyConnection, reached: set[Reach], cuts: _Cuts, ahead: int) -> set[int]:
        """Returns the tracks that must be read further."""
        by_track: defaultdict[int, list[Reach]] = defaultdict(list)
        for reach in reached:
            by_track[reach.track_key].append(reach)
        spans = [_span_of(track, own, cuts[track], ahead) for track, own in sorted(by_track.items())]
        # A young track is read from its beginning, which must not make the scan of an old one go back that far too.
        young = [span for span in spans if span.read_from == _BEGINNING]
        old = [span for span in spans if span.read_from != _BEGINNING]
        for alike in (young, old):
            own = frozenset(reach for span in alike for reach in by_track[span.track])
            of_devices = among("device", {reach.device for reach in own})
            of_domains = among("domain", {reach.domain for reach in own})
            later = [
                (span.track, start) for span in alike for start, _ in cuts[span.track] if start > span.changed_until
            ]
            search = _Search(tuple(alike), f"{of_devices} AND {of_domains}", own, frozenset(later))
            for track in self._search(database, search):
                del by_track[track]
        return set(by_track)

    def _search(self, database: DuckDBPyConnection, search: _Search) -> list[int]:
        """Returns the tracks that it has finished."""
        if not search.spans:
            return []
        if search not in self._findings:
            self._findings[search] = _find(database, search)
        findings = self._findings[search]
        ends = findings.searched_until
        searched = [(span.track, span.search_from, ends[span.track]) for span in search.spans if span.track in ends]
        for table, start in (("series_moves", "period"), ("publishing.periods", "starts_at")) if searched else ():
            database.execute(
                f"DELETE FROM {table} AS own USING (VALUES {_values(searched)}) AS searched (track, since, until) "
                f"WHERE own.track_key = track AND {start} >= since AND {start} < until"
            )
        insert_rows(database, "publishing.periods", pa.Table.from_pylist(findings.periods))
        if findings.moves:
            times = [time for move in findings.moves for time in move["times"]]
            watched = _watched_sql(database, search, min(times), max(times) + 1)
            named = f"WITH found AS (FROM given), {watched} FROM ({filled_sql('moves/named')})"
            execute_with(database, pa.Table.from_pylist(findings.moves), f"INSERT INTO series_moves BY NAME {named}")
        return list(ends)


def _cuts(database: DuckDBPyConnection, tracks: Iterable[int]) -> _Cuts:
    cuts: _Cuts = {track: [] for track in tracks}
    for track, starts_at, decided_at in database.execute("FROM publishing.periods ORDER BY ALL").fetchall():
        if track in cuts:
            cuts[track].append((starts_at, decided_at))
    return cuts


def _later_cut(cuts: list[tuple[int, int]], time: int, ahead: int) -> int:
    later = bisect_right(cuts, (time, _END)) + ahead
    return cuts[later][0] if later < len(cuts) else _END


def _span_of(track: int, changes: list[Reach], cuts: list[tuple[int, int]], ahead: int) -> _Span:
    since, until = min(reach.since for reach in changes), max(reach.until for reach in changes)
    # The starts that stay, after some padding for a short track.
    starts = [_BEGINNING] * 3 + [starts_at for starts_at, decided_at in cuts if decided_at < since]
    return _Span(track, starts[-3], starts[-2], _later_cut(cuts, until, ahead), until)


def _values(rows: Iterable[tuple[int, ...]]) -> str:
    return ", ".join(str(tuple(row)) for row in rows)


def _watched_sql(database: DuckDBPyConnection, search: _Search, since: int, until: int) -> str:
    """Returns at least the results with places between these times. Only a filter on the clock reaches the scan.

    No result has a later place than its clock said, and only the runs that fill a gap have an earlier one.
    """
    condition = f"{search.condition} AND clock_at >= make_timestamp({since})"
    if until < _END:
        late = f"SELECT max(epoch_us(last_at)) FROM run_places WHERE epoch_us(placed_at) BETWEEN {since} AND {until}"
        [[measured_until]] = database.execute(late).fetchall()
        condition += f" AND clock_at <= make_timestamp({max(until, measured_until or until)})"
    return f"watched AS ({main_sql(condition)})"


def _find(database: DuckDBPyConnection, search: _Search) -> _Findings:
    spans = {span.track: span for span in search.spans}
    findings = _Findings(searched_until={track: _END for track, span in spans.items() if span.read_until == _END})
    if not database.execute(f"{_SEARCHED_PEERS} LIMIT 1").fetchall():  # spares a young lab the planning of the rest
        return findings
    before: defaultdict[int, list[_Ending]] = defaultdict(list)
    for track, *ending in database.execute(f"WITH {search.tracks_sql()} {filled_sql('moves/endings')}").fetchall():
        before[track].append(_Ending(*ending))

    since, until = min(span.read_from for span in search.spans), max(span.read_until for span in search.spans)
    watched, numbers = _watched_sql(database, search, since, until), filled_sql("moves/results")
    batches = database.sql(
        f"WITH {search.tracks_sql()}, {watched}, searched_peers AS ({_SEARCHED_PEERS}) {numbers}"
    ).to_arrow_reader(_BATCH_ROWS)
    for track, pieces in groupby(_cut_by_track(batches), key=lambda piece: piece[0]):
        if found := _search_track(spans[track], (rows for _, rows in pieces), before[track], search.rejoins_at):
            periods, findings.searched_until[track] = found
            for period in periods:
                if period.starts_at > _BEGINNING:
                    row = {"track_key": track, "starts_at": period.starts_at, "decided_at": period.decided_at}
                    findings.periods.append(row)
                findings.moves += [_row(one, track, period.starts_at) for one in period.found]
    return findings


class _Ending(NamedTuple):
    """Of a move that an earlier search found."""

    period: int
    series: int
    reached_at: int


def _search_track(
    span: _Span, rows: Iterable[Rows], before: list[_Ending], rejoins_at: Container[tuple[int, int]]
) -> tuple[list[Period], int] | None:
    """Returns the periods that it has searched and the end of the last one, or None if it needs more rows."""
    settled = {one.series: one.reached_at for one in before if one.period < span.search_from}
    periods = []
    for period in periods_with_moves(rows, span.read_from, span.read_from < span.search_from, settled):
        if period.ends_at is None and span.read_until < _END:
            return None
        periods.append(period)
        if period.ends_at and (span.track, period.starts_at) in rejoins_at:
            earlier = {one.series: one.reached_at for one in before if one.period < period.ends_at}
            if _since(earlier, period.starts_at) == _since(settled, period.starts_at):
                return periods, period.ends_at
    return (periods, _END) if span.read_until == _END else None


def _since(settled: dict[int, int], start: int) -> dict[int, int]:
    """Only a move that ends in a period makes a difference to the search of the next."""
    return {series: reached_at for series, reached_at in settled.items() if reached_at >= start}


def _cut_by_track(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Rows]]:
    """Yields pieces of the batches that each hold rows of one track, with its key."""
    for batch in batches:
        tracks, rows = batch["track"].to_numpy(), np.empty(batch.num_rows, ROW)
        for name in ROW.names or ():
            rows[name] = batch[name].to_numpy()
        starts = np.flatnonzero(np.diff(tracks)) + 1
        yield from zip(tracks[[0, *starts]].tolist(), np.split(rows, starts), strict=True)


def _row(found: Found, track: int, period: int) -> dict[str, Any]:
    return {
        "track": track,
        "period": period,
        "key": found.series,
        "kind": found.kind,
        "series": found.rows["series"].tolist(),
        "times": found.rows["at"].tolist(),
        "level_before": found.before,
        "level_after": found.after,
        "rounding": float(found.rows["rounding"][[0, 2]].mean()),  # of the two points at the levels
    }
