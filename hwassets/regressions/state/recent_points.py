"""Keeps the latest points of every watched series in a table, so that judging a series never reads its history.

sql/regressions/points/ defines a point, a moment and a peer group. A *mark* is a point's keys and time, without its
figures. A series' *horizon* is the time of the newest point that was not kept: every later one is in the table.
"""

import math
from collections.abc import Collection, Iterator
from functools import cache

import duckdb
from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.base.release import SHIPPED_SQL
from hwassets.base.sql_text import among
from hwassets.lab.warehouse.schema import comments_sql
from hwassets.regressions.search import METHOD_VERSION
from hwassets.regressions.state.reach import filled_sql, main_sql

POINTS = "series_points"
NEEDED = 26
"""How many of a series' latest points a mart can rely on."""
_KEPT = NEEDED + 6  # so that a few runs can be forgotten before the history must be read
_POINTS_AT_ONCE = 100_000
_TEMPORARY = ("removed_marks", "candidates", "choice", "touched_peers", "unsure_peers")
_ARRIVALS = """(
    SELECT source_id AS source, ingested_at, row_number() OVER (ORDER BY ingested_at, path) AS arrival FROM sources
)"""
_ARRIVED = "coalesce(ingested_at, 'epoch') AS ingested_at, coalesce(arrival, 0) AS arrival"


@cache
def points_version() -> str:
    """DuckDB's hash may change with its version."""
    folders = (SHIPPED_SQL / "regressions" / name for name in ("points", "moves", "order"))
    texts = [path.read_text("utf-8") for folder in folders for path in sorted(folder.glob("*.sql"))]
    return fingerprint(texts, _KEPT, duckdb.__version__, METHOD_VERSION)


def all_points_sql() -> str:
    """Returns the query for every point of the main branches' whole history."""
    return points_sql(main_sql())


def points_sql(watched: str) -> str:
    """Returns the query for the points of the watched results that this query gives."""
    return f"WITH watched AS ({watched}) FROM ({filled_sql('points/points')})"


class RecentPoints:
    """Follows one patch: call `before_rows`, change the rows, and call `after_rows`. Or call `make_anew`."""

    def __init__(self, database: DuckDBPyConnection) -> None:
        self._database = database
        self._runs: set[str] = set()
        self.has_read_history = False
        database.execute(
            'CREATE TEMP TABLE removed_marks (peers_key BIGINT, series_key BIGINT, "at" TIMESTAMP, ingested_at '
            "TIMESTAMP); CREATE TEMP TABLE touched_peers (peers_key BIGINT)"
        )

    def make_anew(self) -> None:
        database = self._database
        database.execute(
            f"""CREATE OR REPLACE TABLE publishing.{POINTS} AS {all_points_sql()} LIMIT 0;
            CREATE OR REPLACE TABLE publishing.horizons
                (peers_key BIGINT, series_key BIGINT, horizon STRUCT("at" TIMESTAMP, ingested_at TIMESTAMP))"""
        )
        for name, description in ((POINTS, "each series' latest points"), ("horizons", "where those points end")):
            columns = dict.fromkeys(database.table(f"publishing.{name}").columns, "See sql/regressions/points.")
            database.execute(comments_sql("TABLE", name, f"Internal: {description}.", columns, "publishing"))
        self._read_history("true")

    def before_rows(self, stale: Collection[str], runs: set[str]) -> None:
        """`stale` are the sources and builds whose rows are about to be deleted, and `runs` are their runs."""
        if runs:
            self._runs |= runs
            marks = self._marks(f"{among('run_id', runs)} AND {among('source', stale)}")
            self._database.execute(
                f'INSERT INTO removed_marks SELECT peers_key, series_key, "at", ingested_at FROM ({marks})'
            )

    def after_rows(self, new: Collection[str], runs: set[str]) -> None:
        """`new` are the sources and builds whose rows were loaded, and `runs` are their runs."""
        self._runs |= runs
        if not self._runs:
            return
        # A point is made from all of a run's sources, so the runs are read again whole.
        database, of_runs = self._database, among("run_id", self._runs)
        database.execute(
            f"""CREATE TEMP TABLE candidates AS {self._marks(of_runs, new)};
            INSERT INTO touched_peers SELECT peers_key FROM candidates UNION SELECT peers_key FROM removed_marks;
            DELETE FROM publishing.{POINTS} WHERE {of_runs};
            INSERT INTO candidates
                SELECT peers_key, series_key, moment_key, "at", {_ARRIVED}, true, false
                FROM publishing.{POINTS} SEMI JOIN touched_peers USING (peers_key)
                LEFT JOIN {_ARRIVALS} USING (source)"""
        )
        if not database.execute("FROM publishing.horizons LIMIT 1").fetchall():
            self._keep(of_runs)
            return
        database.execute(f"CREATE TEMP TABLE unsure_peers AS {filled_sql('points/unsure', needed=NEEDED)}")
        self._keep(of_runs)
        if database.execute("FROM unsure_peers LIMIT 1").fetchall():
            unsure = "peers_key IN (FROM unsure_peers)"
            for table in (POINTS, "horizons"):
                database.execute(f"DELETE FROM publishing.{table} WHERE {unsure}")
            self._read_history(unsure)

    def touch(self, peers: str) -> None:
        """Has the peer groups that this query gives judged again."""
        self._database.execute(f"INSERT INTO touched_peers ({peers}) EXCEPT FROM touched_peers")

    def touch_all(self) -> None:
        """Has every peer group judged again, as when a rule has changed."""
        self.touch(f"SELECT peers_key FROM publishing.{POINTS}")

    def touched(self) -> Iterator[str]:
        """Yields queries for the keys of the changed peer groups, each for a part that can be judged in memory."""
        count = f"""SELECT (SELECT count(*) FROM touched_peers), count(*)
            FROM publishing.{POINTS} SEMI JOIN touched_peers USING (peers_key)"""
        [(groups, points)] = self._database.execute(count).fetchall()
        parts = math.ceil(max(points, 1) / _POINTS_AT_ONCE) if groups else 0
        return (f"(FROM touched_peers WHERE peers_key % {parts} = {part})" for part in range(parts))

    def close(self) -> None:
        self._database.execute("".join(f"DROP TABLE IF EXISTS temp.{name};" for name in _TEMPORARY))

    def _read_history(self, condition: str) -> None:
        self.has_read_history = True
        self._database.execute(f"CREATE OR REPLACE TEMP TABLE candidates AS {self._marks(condition)}")
        self.touch("SELECT peers_key FROM candidates")
        self._keep(condition)

    def _marks(self, condition: str, new: Collection[str] = ()) -> str:
        return f"""
            SELECT
                peers_key, series_key, moment_key, max(measured_at) AS "at", min(ingested_at) AS ingested_at,
                min(arrival) AS arrival, false AS is_held, coalesce(bool_or(is_new), false) AS is_new
            FROM (
                SELECT peers_key, series_key, moment_key, measured_at, {_ARRIVED}, {among("source", new)} AS is_new
                FROM ({main_sql(condition)})
                LEFT JOIN {_ARRIVALS} USING (source)
            )
            GROUP BY peers_key, series_key, moment_key"""

    def _keep(self, condition: str) -> None:
        """Makes the table hold the right ones of `candidates`. Those that it lacks are among the rows that match."""
        database = self._database
        database.execute(
            f"""CREATE OR REPLACE TEMP TABLE choice AS {filled_sql("points/choice", kept=_KEPT)};
            DELETE FROM publishing.{POINTS} WHERE rowid IN (
                SELECT p.rowid FROM publishing.{POINTS} AS p
                SEMI JOIN (FROM choice WHERE horizon IS NOT NULL) USING (series_key)
                ANTI JOIN choice USING (series_key, moment_key)
            );
            INSERT INTO publishing.horizons SELECT peers_key, series_key, horizon FROM choice WHERE horizon IS NOT NULL;
            DELETE FROM publishing.horizons WHERE rowid IN (
                SELECT rowid FROM publishing.horizons
                QUALIFY row_number() OVER (PARTITION BY series_key ORDER BY horizon DESC) > 1
            )"""
        )
        [[lacking]] = database.execute("SELECT count(*) FROM choice WHERE NOT is_held").fetchall()
        parts = math.ceil(lacking / (4 * _POINTS_AT_ONCE))
        for part in range(parts):
            chosen = f"FROM choice WHERE NOT is_held AND series_key % {parts} = {part}"
            watched = f"FROM ({main_sql(condition)}) SEMI JOIN ({chosen}) USING (series_key, moment_key)"
            database.execute(f"INSERT INTO publishing.{POINTS} {points_sql(watched)}")
