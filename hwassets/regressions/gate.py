"""What `check` and the report say about regressions."""

from dataclasses import dataclass

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from hwassets.lab.sql_files import shipped_sql


@dataclass(frozen=True)
class SeriesCounts:
    judged: int
    unjudged: int
    """Series with too little history."""
    worse_in_passing_runs: int


def count_series(database: DuckDBPyConnection, device: str | None = None) -> SeriesCounts:
    [counts] = database.execute(shipped_sql("regressions/assets/series_counts"), {"device": device}).fetchall()
    return SeriesCounts(*(count or 0 for count in counts))


def failing_series(database: DuckDBPyConnection, device: str | None = None) -> DuckDBPyRelation:
    """Returns the series that got worse in runs that fail as a whole, the worst first."""
    worst = database.sql(shipped_sql("regressions/queries/worst_regressions"), params={"device": device})
    return worst.filter("run_fails").select("device, config, subject, evidence")
