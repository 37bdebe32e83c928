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
    run_id: str
    track_key: int
    since: int
    """The time of its first result, in microseconds."""

    @property
    def is_on_main(self) -> bool:
        return self.other_branch is None


def reach_of(database: DuckDBPyConnection, state: State, owners: Collection[str] | None) -> list[Reach]:
    """`owners` are sources and builds; None stands for all that have results of another branch."""
    if owners is None:
        conditions = ["other_branch IS NOT NULL"]
    else:  # apart, each filter reaches the scan
        sources, builds = state.sources.keys() & owners, set(owners).difference(state.sources)
        # An owner that the state does not know is from transactions that were given up, and may be either.
        own = {"source_id": sources | builds.difference(state.materializations), "materialization_id": builds}
        conditions = [among(column, keys) for column, keys in own.items() if keys]
    columns = "source, domain, device, other_branch, run_id, track_key, min(epoch_us(measured_at))"
    found = " UNION ".join(f"(SELECT {columns} FROM ({watched_sql()}) WHERE {one} GROUP BY ALL)" for one in conditions)
    return [Reach(*row) for row in database.execute(found).fetchall()] if found else []


def watched_sql() -> str:
    """Returns the query for the watched results of every branch."""
    return filled_sql("points/watched")


def main_sql(condition: str = "true") -> str:
    """Returns the query for the watched results of the main branches that meet the condition."""
    return f"FROM ({watched_sql()}) WHERE other_branch IS NULL AND ({condition})"


@cache
def filled_sql(name: str, **numbers: int) -> str:
    """Returns the text of sql/regressions/<name>.sql, with these numbers in place of its $names."""
    return string.Template(shipped_sql(f"regressions/{name}")).substitute(numbers)
