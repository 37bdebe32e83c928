"""What the watched results of some sources reach: the runs, tracks and branches that their coming or going affects."""

import string
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.storage.state import State


class Reach(NamedTuple):
    source: str
    domain: str
    device: str
    other_branch: str | None
    is_in_history: bool
    run_id: str
    track_key: int
    since: int
    until: int
    """The places of its first and last results, in microseconds."""
    has_labels: bool


def reach_of(database: DuckDBPyConnection, watched: str) -> list[Reach]:
    """Takes a query for some watched results."""
    columns = "source, domain, device, other_branch, is_in_history, run_id, track_key, min(epoch_us(measured_at))"
    columns += ", max(epoch_us(measured_at))"
    found = database.execute(f"SELECT {columns}, bool_or(cardinality(labels) > 0) FROM ({watched}) GROUP BY ALL")
    return [Reach(*row) for row in found.fetchall()]


def owned_sql(state: State, owners: Collection[str]) -> str:
    """Returns the query for the watched results of these sources and builds, of which there is at least one."""
    builds = {owner for owner in owners if owner not in state.sources}
    # An owner that the state does not know is from transactions that were given up, and may be either.
    own = {
        "source_id": {owner for owner in owners if owner not in state.materializations},
        "materialization_id": builds,
    }
    # Apart, each filter reaches the scan.
    parts = [f"(FROM ({watched_sql()}) WHERE {among(column, keys)})" for column, keys in own.items() if keys]
    return " UNION ALL ".join(parts)


def watched_sql() -> str:
    """Returns the query for the watched results of every branch."""
    return filled_sql("points/watched")


def main_sql(condition: str = "true") -> str:
    """Returns the query for the watched results in main's history that meet the condition."""
    return f"FROM ({watched_sql()}) WHERE is_in_history AND ({condition})"


def filled_sql(name: str, **values: object) -> str:
    """Returns the text of sql/regressions/<name>.sql, with these values in place of its $names."""
    return _template(name).substitute(values)


@cache
def _template(name: str) -> string.Template:
    return string.Template(shipped_sql(f"regressions/{name}"))
