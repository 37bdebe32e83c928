"""Works out the places of the runs in `run_places`: of all of a device's, or only of those that new ones reach."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.storage.commits import CommitGraph
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.lab.warehouse.schema import comments_sql
from hwassets.regressions.order import Place, Run, places_of
from hwassets.regressions.recent_order import MARGIN, kind_of, may_join_histories, ranks_of
from hwassets.regressions.state.reach import filled_sql

TABLES = """CREATE OR REPLACE TABLE publishing.run_ranks (
    device VARCHAR, moment_key BIGINT, first_at TIMESTAMP, kind VARCHAR, scale VARCHAR, rank VARCHAR
);""" + comments_sql(
    "TABLE",
    "run_ranks",
    "Internal: one row per run with a commit and scale that orders commits.",
    dict.fromkeys(("device", "moment_key", "first_at", "kind", "scale", "rank"), "See regressions/recent_order.py."),
    "publishing",
)
_PLACES = pa.schema(
    {
        "device": pa.string(),
        "moment_key": pa.int64(),
        "role": pa.string(),
        "ordered_by": pa.string(),
        "placed_at": pa.timestamp("us"),
    }
)
_MOST_WIDENINGS = 8


class _Placed(NamedTuple):
    device: str
    run: Run
    place: Place
    held: list[Any]
    """The places that the table gives its files."""


def all_places(database: DuckDBPyConnection, graph: CommitGraph, devices: Collection[str] | None) -> pa.Table:
    """Returns the place of each run that the table has wrong. None stands for all devices."""
    theirs = "true" if devices is None else among("device", devices)
    return _settle(database, graph, theirs, _place(database, graph, theirs))


def recent_places(database: DuckDBPyConnection, graph: CommitGraph, is_new: str) -> pa.Table:
    """Gives what `all_places` would, if only the runs that meet the condition are new, or have news of their commit."""
    new = 'SELECT list(DISTINCT device), min(least(first_at, placed_at)) FROM run_places WHERE "commit" IS NOT NULL'
    [(devices, since)] = database.execute(f"{new} AND ({is_new})").fetchall()
    if since is None:
        return _PLACES.empty_table()
    theirs = among("device", devices)
    for _ in range(_MOST_WIDENINGS):
        is_recent = f"{theirs} AND first_at >= TIMESTAMP '{since}'"
        of_each_kind = f"""SELECT (device, max_by(moment_key, first_at)) FROM publishing.run_ranks
            WHERE {theirs} AND first_at < TIMESTAMP '{since}' GROUP BY device, kind"""
        placed = _place(database, graph, f"{is_recent} OR (device, moment_key) IN ({of_each_kind})")
        # A run of several files may have begun before the one that is new.
        if earlier := _reached(database, graph, theirs, since, [one for one in placed if one.run.last_at >= since]):
            since = earlier
        elif _may_join_histories(placed, since, graph):
            break
        else:
            return _settle(database, graph, is_recent, [one for one in placed if one.run.first_at >= since])
    return all_places(database, graph, devices)


def _place(database: DuckDBPyConnection, graph: CommitGraph, condition: str) -> list[_Placed]:
    """Places the runs of the files that meet the condition, as if there were no others."""
    by_device: dict[str, list[tuple[Run, list[Any]]]] = {}
    for device, held, *run in database.execute(filled_sql("order/runs", condition=condition)).fetchall():
        by_device.setdefault(device, []).append((Run(*run), held))
    suites = _suites(database, {suite for own in by_device.values() for run, _ in own for suite in run.suites})
    placed = []
    for device, own in by_device.items():
        places = places_of((run for run, _ in own), suites, graph)
        placed += [_Placed(device, run, places[run.key], held) for run, held in own]
    return placed


def _suites(database: DuckDBPyConnection, keys: set[int]) -> dict[int, list[int]]:
    if not keys:
        return {}
    listed = ", ".join(map(str, keys))
    query = f"SELECT suite_key, list(peers_key) FROM publishing.suites WHERE suite_key IN ({listed}) GROUP BY ALL"
    return dict(database.execute(query).fetchall())


def _reached(
    database: DuckDBPyConnection, graph: CommitGraph, devices: str, since: datetime, recent: list[_Placed]
) -> datetime | None:
    ranks = ((one.device, rank) for one in recent for rank in ranks_of(one.run, one.place, graph))
    rows = [{"device": device, **rank._asdict()} for device, rank in ranks if rank.reaches_back]
    database.register("given", pa.Table.from_pylist(rows))
    query = filled_sql("order/reached", devices=devices)
    [[earlier]] = database.execute(query, {"since": since, "margin": MARGIN}).fetchall()
    database.unregister("given")
    starts = (one.run.first_at for one in recent if one.run.first_at < since)
    return min(filter(None, (earlier, *starts)), default=None)


def _may_join_histories(placed: list[_Placed], since: datetime, graph: CommitGraph) -> bool:
    by_device: dict[str, tuple[list[Run], list[Run]]] = {}
    for one in placed:
        recent, samples = by_device.setdefault(one.device, ([], []))
        (recent if one.run.first_at >= since else samples).append(one.run)
    return any(may_join_histories(recent, samples, graph) for recent, samples in by_device.values())


def _settle(database: DuckDBPyConnection, graph: CommitGraph, condition: str, placed: list[_Placed]) -> pa.Table:
    """Keeps the ranks of these runs in place of those that meet the condition. Returns the places that are new."""
    database.execute(f"DELETE FROM publishing.run_ranks WHERE {condition}")
    insert_rows(database, "publishing.run_ranks", pa.Table.from_pylist(list(_rank_rows(placed, graph))))
    wrong = (one for one in placed if [one.place] != one.held)
    rows = [{"device": one.device, "moment_key": one.run.key, **one.place._asdict()} for one in wrong]
    return pa.Table.from_pylist(rows, _PLACES)


def _rank_rows(placed: list[_Placed], graph: CommitGraph) -> Iterator[dict[str, object]]:
    for device, run, place, _ in placed:
        row = {"device": device, "moment_key": run.key, "first_at": run.first_at, "kind": kind_of(run, place, graph)}
        yield from (row | {"scale": scale, "rank": rank} for scale, rank, *_ in ranks_of(run, place, graph))
