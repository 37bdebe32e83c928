"""Tells which of a check's failing rows are about the partitions that a build covers.

A job for one model must fail on that model's parity, and not on another's, nor on a GEMM kernel's regression.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from duckdb import DuckDBPyConnection

from hwassets.lab.building.plan import Request
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, covers

_SERIES = "SELECT DISTINCT device, config FROM measurements WHERE list_contains(?, materialization_id)"


class Coverage:
    def __init__(
        self, lab: Lab, database: DuckDBPyConnection, request: Request, partitions: Mapping[str, Sequence[Partition]]
    ) -> None:
        self._lab, self._database, self._request, self._partitions = lab, database, request, partitions

    def of(self, assets: Sequence[str] | None) -> Callable[[Mapping[str, Any]], bool]:
        """Returns a test for a row of a check below these assets. With None, just the request's filters apply."""
        if assets is None:
            return lambda row: covers(self._request.device, self._request.config, _place_of(row))
        places = cache(lambda: self._places(assets))
        is_covered = cache(lambda own: any(_is_about(own, place) for place in places()))
        return lambda row: is_covered(_place_of(row))

    def _places(self, assets: Sequence[str]) -> set[Partition]:
        """A series may have another config than its partition: the versions of a model share one."""
        own = [(asset, partition) for asset in assets for partition in self._partitions[asset]]
        current = self._lab.state().current
        builds = [current[place].materialization_id for place in own if place in current]
        series = self._database.execute(_SERIES, [builds]).fetchall() if builds else []
        return {partition for _, partition in own}.union(Partition(*names) for names in series)


def _place_of(row: Mapping[str, Any]) -> Partition:
    return Partition(*(None if row.get(name) is None else str(row[name]) for name in Partition._fields))


def _is_about(row: Partition, partition: Partition) -> bool:
    """A row that names only a device is not about a partition that has only a config. One that names neither is."""
    alike = [own == other for own, other in zip(row, partition, strict=True) if None not in (own, other)]
    return all(alike) if alike else not any(row)
