"""Tells which of a check's failing rows are about the partitions that a build covers.

A job for one model must fail on that model's parity, and not on another's, nor on another domain's regression.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition

_SERIES = """SELECT DISTINCT device, config FROM measurements
    WHERE materialization_id IN (SELECT unnest($builds)) OR source_id IN (SELECT unnest($sources::VARCHAR[]))"""


class Coverage:
    def __init__(
        self,
        lab: Lab,
        database: DuckDBPyConnection,
        partitions: Mapping[str, Sequence[Partition]],
        timed: Collection[str],
    ) -> None:
        """Takes the partitions of each asset that the build covers, and those assets whose series it covers too."""
        self._lab, self._database, self._partitions, self._timed = lab, database, partitions, timed

    def has(self, row: Mapping[str, Any], assets: Collection[str], of_series: bool) -> bool:
        """Takes a row of a check that reads these assets' tables. With `of_series`, it reads `measurements` too."""
        place = place_of(row)
        own = (partition for asset in assets for partition in self._partitions.get(asset, ()))
        return any(_is_about(place, partition) for partition in own) or (of_series and place in self._series)

    @cached_property
    def _series(self) -> set[Partition]:
        """A series may have another config than its partition: the versions of a model share one."""
        current = self._lab.state().current
        places = ((asset, partition) for asset in self._timed for partition in self._partitions[asset])
        builds = [current[place] for place in places if place in current]
        outputs_of_suites = [source for built in builds if built.accumulates for source in built.sources]
        ids = {"builds": [built.materialization_id for built in builds], "sources": outputs_of_suites}
        found = self._database.execute(_SERIES, ids).fetchall() if builds else []
        return {built.partition for built in builds if built.is_imported}.union(Partition(*names) for names in found)


def place_of(row: Mapping[str, Any]) -> Partition:
    return Partition(*(None if row.get(name) is None else str(row[name]) for name in Partition._fields))


def _is_about(row: Partition, partition: Partition) -> bool:
    """A row that names only a device is not about a partition that has only a config. One that names neither is."""
    alike = [own == other for own, other in zip(row, partition, strict=True) if None not in (own, other)]
    return all(alike) if alike else not any(row)
