"""Keeps the table `series_moves` in step with the results, by searching again only the periods that they reach.

A *track* is all that one device measures of a metric. The search cuts a track's history into *periods*, and finds the
moves of each together with the period before it and the one after. So a new result can alter the moves of its own
period and of the one before, and finding those takes a read from two periods back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.warehouse.loading import execute_with, insert_rows
from hwassets.lab.warehouse.schema import comments_sql
from hwassets.regressions.search.detection import Found, periods_with_moves
from hwassets.regressions.search.points import FEWEST_POINTS, ROW, Rows
from hwassets.regressions.state.reach import Reach, filled_sql, main_sql

_BEGINNING = -62_135_596_800 * 10**6
"""When each track's first period starts: the year 1. All times here are in microseconds."""
_SEARCHED_PEERS = (
    f"SELECT peers_key FROM publishing.series_points GROUP BY ALL HAVING count(DISTINCT moment_key) >= {FEWEST_POINTS}"
)
"""A long history may be mostly of shapes that were measured once."""
_BATCH_ROWS = 100_000
_PERIODS = "CREATE OR REPLACE TABLE publishing.periods (track_key BIGINT, starts_at BIGINT);" + comments_sql(
    "TABLE",
    "periods",
    "Internal: one row per track and period of the search for changes, but for its first.",
    {"track_key": "See sql/regressions/points.", "starts_at": "In microseconds."},
    "publishing",
)


class _Span(NamedTuple):
    """The part of one track to search. Both times are the starts of periods."""

    track: int
    read_from: int
    search_from: int


@dataclass(frozen=True)
class _Search:
    spans: tuple[_Span, ...]
    condition: str = "true"
    """What all results of those tracks meet. Unlike a track's hash, it spares the scan the other results."""

    def tracks_sql(self) -> str:
        return f"tracks (track_key, read_from, search_from) AS (VALUES {', '.join(str(tuple(s)) for s in self.spans)})"

    def watched_sql(self, since: int) -> str:
        """No result has a later place than its clock said, and a filter on the clock reaches the scan."""
        return f"watched AS ({main_sql(f'{self.condition} AND clock_at >= make_timestamp({since})')})"


@dataclass
class _Findings:
    periods: list[dict[str, int]] = field(default_factory=list)
    """Rows for publishing.periods."""
    moves: list[dict[str, Any]] = field(default_factory=list)
    """Rows for sql/regressions/moves/named.sql."""


class SeriesMoves:
    """Serves one publish. It keeps what it has found, for the second database that gets the same patch."""

    def __init__(self) -> None:
        self._findings: dict[tuple[_Span, ...], _Findings] = {}

    def search_anew(self, database: DuckDBPyConnection) -> None:
        database.execute(f"{_PERIODS} DELETE FROM series_moves")
        query = "SELECT DISTINCT track_key FROM publishing.series_points"
        tracks = sorted(track for (track,) in database.execute(query).fetchall())
        self._search(database, _Search(tuple(_Span(track, _BEGINNING, _BEGINNING) for track in tracks)))

    def search_again(self, database: DuckDBPyConnection, removed: list[Reach], added: list[Reach]) -> None:
        spans = _spans_reached(database, removed, added)
        # A young track is read from its beginning, which must not make the scan of an old one go back that far too.
        young = [span for span in spans if span.read_from == _BEGINNING]
        old = [span for span in spans if span.read_from != _BEGINNING]
        for alike in (young, old):
            tracks = {span.track for span in alike}
            reached = [reach for reach in removed + added if reach.track_key in tracks]
            of_devices = among("device", {reach.device for reach in reached})
            of_domains = among("domain", {reach.domain for reach in reached})
            self._search(database, _Search(tuple(alike), f"{of_devices} AND {of_domains}"))

    def _search(self, database: DuckDBPyConnection, search: _Search) -> None:
        if not search.spans:
            return
        for table, start in (("series_moves", "period"), ("publishing.periods", "starts_at")):
            database.execute(
                f"WITH {search.tracks_sql()} DELETE FROM {table} AS own USING tracks "
                f"WHERE own.track_key = tracks.track_key AND {start} >= search_from"
            )
        if search.spans not in self._findings:
            self._findings[search.spans] = _find(database, search)
        findings = self._findings[search.spans]
        insert_rows(database, "publishing.periods", pa.Table.from_pylist(findings.periods))
        if findings.moves:
            watched = search.watched_sql(since=min(move["times"][0] for move in findings.moves))
            named = f"WITH found AS (FROM given), {watched} FROM ({filled_sql('moves/named')})"
            execute_with(database, pa.Table.from_pylist(findings.moves), f"INSERT INTO series_moves BY NAME {named}")


def _spans_reached(database: DuckDBPyConnection, removed: list[Reach], added: list[Reach]) -> list[_Span]:
    """Returns what to search again of each track that has lost or gained results."""
    earliest: dict[int, int] = {}
    for reach in removed + added:
        earliest[reach.track_key] = min(reach.since, earliest.get(reach.track_key, reach.since))
    if not earliest:
        return []
    # The starts of each track's periods, up to the one with its earliest such result. The padding is for short tracks.
    starts = {track: [_BEGINNING] * 4 for track in sorted(earliest)}
    for track, starts_at in database.execute("FROM publishing.periods ORDER BY ALL").fetchall():
        if track in earliest and starts_at <= earliest[track]:
            starts[track].append(starts_at)
    for track in {reach.track_key for reach in removed}:
        starts[track].pop()  # that period may be empty now, which makes the one before it the last
    return [_Span(track, read_from=own[-3], search_from=own[-2]) for track, own in starts.items()]


def _find(database: DuckDBPyConnection, search: _Search) -> _Findings:
    if not database.execute(f"{_SEARCHED_PEERS} LIMIT 1").fetchall():  # spares a young lab the planning of the rest
        return _Findings()
    settled: defaultdict[int, dict[int, int]] = defaultdict(dict)  # when each series' last kept move ended, by track
    ends = "SELECT track_key, series_key, epoch_us(max(reached_at)) FROM series_moves JOIN tracks USING (track_key)"
    for track, series, reached_at in database.execute(f"WITH {search.tracks_sql()} {ends} GROUP BY ALL").fetchall():
        settled[track][series] = reached_at

    watched = search.watched_sql(since=min(span.read_from for span in search.spans))
    numbers = filled_sql("moves/results")
    batches = database.sql(
        f"WITH {search.tracks_sql()}, {watched}, searched_peers AS ({_SEARCHED_PEERS}) {numbers}"
    ).to_arrow_reader(_BATCH_ROWS)
    spans, findings = {span.track: span for span in search.spans}, _Findings()
    for track, pieces in groupby(_cut_by_track(batches), key=lambda piece: piece[0]):
        span, rows = spans[track], (rows for _, rows in pieces)
        for period in periods_with_moves(rows, span.read_from, span.read_from < span.search_from, settled[track]):
            if period.starts_at > _BEGINNING:
                findings.periods.append({"track_key": track, "starts_at": period.starts_at})
            findings.moves += [_row(found, track, period.starts_at) for found in period.found]
    return findings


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
