"""Keeps the table `series_moves` in step with the results, by searching again only the periods that a change reaches.

hwassets/changes/ does the search, and says what a period is. sql/lab/points/watched.sql says what a track is.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.changes.detection import Found, periods_with_moves
from hwassets.changes.points import FEWEST_POINTS, ROW, Rows
from hwassets.lab.sql_files import among
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.definitions import Wanted
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.lab.warehouse.reach import Reach, filled_sql, main_sql
from hwassets.lab.warehouse.schema import comments_sql

_EVER = -62_135_596_800 * 10**6  # the year 1, in microseconds
_BATCH_ROWS = 100_000
_PERIODS = "CREATE OR REPLACE TABLE publishing.periods (track_key BIGINT, starts_at BIGINT);" + comments_sql(
    "TABLE",
    "periods",
    "Internal: one row per track and period of the search for changes, but for its first.",
    {"track_key": "See sql/lab/points.", "starts_at": "In microseconds."},
    "publishing",
)


def search_anew(database: DuckDBPyConnection, wanted: Wanted) -> None:
    database.execute(f"{_PERIODS} DELETE FROM series_moves")
    tracks = "SELECT DISTINCT (hash(domain, device, origin, metric) >> 1)::BIGINT FROM publishing.series_points"
    _search(database, wanted, {track: (_EVER, _EVER) for (track,) in database.execute(tracks).fetchall()}, "true")


def search_again(database: DuckDBPyConnection, wanted: Wanted, removed: list[Reach], added: list[Reach]) -> None:
    """A period's moves depend on the next period too, and are found with the one before it as their past."""
    since: dict[int, int] = {}
    for one in removed + added:
        since[one.track_key] = min(one.since, since.get(one.track_key, one.since))
    starts = {track: [_EVER] * 4 for track in since}
    for track, starts_at in database.execute("FROM publishing.periods ORDER BY ALL").fetchall() if since else ():
        if track in since and starts_at <= since[track]:
            starts[track].append(starts_at)
    for track in {one.track_key for one in removed}:
        starts[track].pop()  # that period may be empty now, which makes the one before it the last
    # A young track is read from its start, which must not make the scan of an old one go back that far too.
    for is_young in (True, False):
        reached = [one for one in removed + added if (starts[one.track_key][-3] == _EVER) == is_young]
        devices, domains = {one.device for one in reached}, {one.domain for one in reached}
        tracks = {one.track_key: (starts[one.track_key][-3], starts[one.track_key][-2]) for one in reached}
        _search(database, wanted, tracks, f"{among('device', devices)} AND {among('domain', domains)}")


def _search(database: DuckDBPyConnection, wanted: Wanted, tracks: dict[int, tuple[int, int]], within: str) -> None:
    """`tracks` has, for each, the start of the period to read from, and of the first period to search.

    `within` is a condition that their results meet. Unlike a track's hash, it spares the scan the other results.
    """
    if not tracks:
        return
    listed = ", ".join(f"({track}, {since}, {first})" for track, (since, first) in sorted(tracks.items()))
    given = f"tracks (track_key, since, first) AS (VALUES {listed})"
    for table, start in (("series_moves", "period"), ("publishing.periods", "starts_at")):
        database.execute(
            f"WITH {given} DELETE FROM {table} AS own USING tracks "
            f"WHERE own.track_key = tracks.track_key AND {start} >= first"
        )
    if listed not in wanted.searches:
        wanted.searches[listed] = _periods_and_moves(database, given, tracks, within)
    periods, found = wanted.searches[listed]
    insert_rows(database, "publishing.periods", pa.Table.from_pylist(periods))
    if found:
        _insert(database, wanted.state, found, within)


def _periods_and_moves(
    database: DuckDBPyConnection, given: str, tracks: dict[int, tuple[int, int]], within: str
) -> tuple[list[dict[str, int]], list[dict[str, Any]]]:
    settled: defaultdict[int, dict[int, int]] = defaultdict(dict)
    ends = "SELECT track_key, series_key, epoch_us(max(reached_at)) FROM series_moves JOIN tracks USING (track_key)"
    for track, series, reached_at in database.execute(f"WITH {given} {ends} GROUP BY ALL").fetchall():
        settled[track][series] = reached_at
    watched = _watched_since(min(since for since, _ in tracks.values()), within)
    results = database.sql(f"WITH {given}, {watched} {filled_sql('moves/results', fewest_points=FEWEST_POINTS)}")
    periods, found = [], []
    for track, batches in groupby(_by_track(results.to_arrow_reader(_BATCH_ROWS)), lambda pair: pair[0]):
        since, first = tracks[track]
        for period in periods_with_moves((rows for _, rows in batches), since, since < first, settled[track]):
            periods += [{"track_key": track, "starts_at": period.starts_at}] * (period.starts_at > _EVER)
            found += [_row(one) | {"track": track, "period": period.starts_at} for one in period.found]
    return periods, found


def _watched_since(microseconds: int, within: str) -> str:
    return f"watched AS ({main_sql(f'{within} AND measured_at >= make_timestamp({microseconds})')})"


def _by_track(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Rows]]:
    for batch in batches:
        tracks, rows = batch["track"].to_numpy(), np.empty(batch.num_rows, ROW)
        for name in ROW.names or ():
            rows[name] = batch[name].to_numpy()
        starts = np.flatnonzero(np.diff(tracks)) + 1
        yield from zip(tracks[[0, *starts]].tolist(), np.split(rows, starts), strict=True)


def _row(found: Found) -> dict[str, Any]:
    return {
        "key": found.series,
        "kind": found.kind,
        "series": found.rows["series"].tolist(),
        "times": found.rows["at"].tolist(),
        "level_before": found.before,
        "level_after": found.after,
        "rounding": float(found.rows["rounding"][[0, 2]].mean()),
    }


def _insert(database: DuckDBPyConnection, state: State, found: list[dict[str, Any]], within: str) -> None:
    older = state.stored_by_older_releases()
    columns = {"source": pa.array(older, pa.string()), "until": pa.array(older.values(), pa.timestamp("us"))}
    with ExitStack() as registered:
        for name, table in (("found", pa.Table.from_pylist(found)), ("older", pa.table(columns))):
            database.register(name, table)
            registered.callback(database.unregister, name)
        watched = _watched_since(min(one["times"][0] for one in found), within)
        database.execute(f"INSERT INTO series_moves BY NAME WITH {watched} FROM ({filled_sql('moves/named')})")
