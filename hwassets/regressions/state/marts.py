"""Redoes the rows of the regression marts that a publish affects. A mart's header says which those are.

- `refresh: series_points by peers`: a peer group's rows follow from its latest points and its moves.
- `refresh: series_points by device`: a device's rows follow from its latest points, verdicts and moves.
  `empty_without` names which of those it has no rows without, if that is not the points.
"""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among, identifier
from hwassets.lab.folder.sql_files import SqlFile
from hwassets.lab.warehouse.stored_marts import redo_rows
from hwassets.regressions.state.recent_points import POINTS, RecentPoints

_SCHEMAS = {POINTS: "publishing", "series_verdicts": "main", "series_moves": "main", "left_out_series": "main"}


def refresh_mart(
    database: DuckDBPyConnection, mart: SqlFile, points: RecentPoints, devices: Collection[str] | None
) -> None:
    """`devices` are those whose points have changed; None stands for all."""
    if mart.fields["refresh"].endswith("by peers"):
        for keys in points.touched():
            their_points = f"FROM publishing.{POINTS} WHERE peers_key IN {keys}"
            redo_rows(database, mart, f"peers_key IN {keys}", {POINTS: their_points})
        return
    theirs = "true" if devices is None else among("device", devices)
    narrowed = {name: f"FROM {schema}.{name} WHERE {theirs}" for name, schema in _SCHEMAS.items() if name != mart.name}
    if database.execute(f"{narrowed[mart.fields.get('empty_without', POINTS)]} LIMIT 1").fetchall():
        redo_rows(database, mart, theirs, narrowed)
    else:  # planning the query would be a tenth of a small publish
        database.execute(f"DELETE FROM {identifier(mart.name)} WHERE {theirs}")
