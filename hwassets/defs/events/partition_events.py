"""Makes Dagster's partitions equal the lab's, by one rule: log an event wherever the latest is of another standing.

So it does not matter how the two came to differ, be it by a build, a `forget`, a setting, a wipe or a crash. Dagster
judges nothing itself. A partition is Unsynced if the lab says that it is out of date, and its event then has another
code version than its asset.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.events.metadata import OUT_OF_DATE, build_metadata, sources_metadata
from hwassets.defs.events.standing import ROWS, TOTALS, Standing, Standings
from hwassets.lab.building.assets import Asset

DETAILED_PARTITIONS, DETAILED_ROWS = 10, 2_000_000
"""Unless they were asked for, so many of an asset's partitions get plots and previews, if they have so few rows."""


@dataclass(frozen=True)
class PartitionEvents:
    """Hold the lab's lock `events` while using it, or an older state's events could land after a newer one's."""

    instance: dg.DagsterInstance
    standings: Standings

    def register(self) -> None:
        """Makes Dagster's lists of keys equal the lab's."""
        for name, wanted in self.standings.lists.items():
            known = set(self.instance.get_dynamic_partitions(name))
            if wanted - known:
                self.instance.add_dynamic_partitions(name, sorted(wanted - known))
            for key in known - wanted:
                self.instance.delete_dynamic_partition(name, key)

    def differences(self) -> Iterator[tuple[Asset, list[Standing]]]:
        """Yields each asset that Dagster shows wrongly, with the partitions that need an event, the newest first.

        If none does, its totals are wrong.
        """
        assets, key_of = self.standings.assets, self.standings.names.key
        latest = internals.latest_of_assets(self.instance, (key_of(asset.name) for asset in assets))
        for asset in assets:
            shown = latest.get(key_of(asset.name))
            if not shown and not self.standings.of_asset(asset):
                continue
            if self._shows_what_is_gone(asset):
                self.instance.wipe_assets([key_of(asset.name)])  # Dagster cannot wipe a single partition
                shown = None
            if (due := self._due(asset)) or not shown or not self._has_totals(asset, shown):
                yield asset, sorted(due, key=lambda standing: standing.built.at, reverse=True)

    def to_mend(self, asset: Asset, due: Sequence[Standing], plots: bool = True) -> Iterator[dg.AssetMaterialization]:
        """Yields the events for one of the `differences`."""
        for place, standing in enumerate(due):
            is_detailed = place < DETAILED_PARTITIONS and standing.built.rows <= DETAILED_ROWS
            yield from self.of_partition(asset, standing, is_detailed, plots)
        if not due:
            yield self.of_totals(asset)

    def of_partition(
        self, asset: Asset, standing: Standing, is_detailed: bool, plots: bool = True
    ) -> Iterator[dg.AssetMaterialization]:
        """Yields its event, after that of its files if it is imported."""
        lab, key_of, built = self.standings.lab, self.standings.names.key, standing.built
        partition = self.standings.partitions_of(asset).key(built.partition)
        code_version = asset.code_version + ".out-of-date" * bool(standing.out_of_date)
        place = internals.dimension_tags(partition)
        if files := asset.files_asset():
            tags = place | internals.version_tags(standing.version, code_version)
            yield dg.AssetMaterialization(key_of(files), None, sources_metadata(lab, built), partition, tags)
        metadata: dict[str, Any] = {OUT_OF_DATE: standing.out_of_date} if standing.out_of_date else {}
        metadata |= self.standings.totals(asset) | build_metadata(lab, asset, built, is_detailed, plots)
        tags = place | internals.version_tags(standing.version, code_version, map(key_of, asset.deps))
        yield dg.AssetMaterialization(key_of(asset.name), None, metadata, partition, tags)

    def of_totals(self, asset: Asset) -> dg.AssetMaterialization:
        totals = self.standings.totals(asset)
        note = "this event gives only the totals of the whole asset" if totals[ROWS] else "it has no results"
        return dg.AssetMaterialization(self.standings.names.key(asset.name), metadata={"note": note} | totals)

    def _due(self, asset: Asset) -> list[Standing]:
        standings = self.standings.of_asset(asset)
        shown = [self._versions(name) for name in (asset.name, asset.files_asset()) if name]
        due = {key for key, one in standings.items() if any(versions.get(key) != one.version for versions in shown)}
        if asset.adds_sources or any(standings[key].out_of_date for key in due):
            tried = self._failed_or_running(asset)
            # An event would end Failed or Materializing, and those say more than Unsynced.
            due -= {key for key in due & tried.keys() if standings[key].out_of_date}
            due |= {key for key in tried.keys() & standings if tried[key] in self.standings.runs_of_forgotten_failures}
        return [standings[key] for key in sorted(due) if not standings[key].built.failed_in]

    def _shows_what_is_gone(self, asset: Asset) -> bool:
        """Whether a listed partition shows a result, though it has no build, or its build records a failure."""
        standings, shown = self.standings.of_asset(asset), self._versions(asset.name).keys()
        failed = {key for key in shown & standings.keys() if standings[key].built.failed_in}
        gone = (shown - standings.keys()) | (failed and failed.difference(self._failed_or_running(asset)))
        return any(self.standings.partitions_of(asset).is_listed(key, self.standings.lists) for key in gone)

    def _failed_or_running(self, asset: Asset) -> dict[str, str]:
        return internals.failed_or_running(self.instance, self.standings.names.key(asset.name))

    def _has_totals(self, asset: Asset, latest: dg.AssetMaterialization) -> bool:
        """Whether the latest event, which Dagster shows for the whole asset, still holds."""
        totals = {name: value.value for name, value in latest.metadata.items() if name in TOTALS}
        is_gone = latest.partition and latest.partition not in self.standings.of_asset(asset)
        return totals == self.standings.totals(asset) and not is_gone

    def _versions(self, name: str) -> dict[str, str | None]:
        return internals.latest_versions(self.instance, self.standings.names.key(name))
