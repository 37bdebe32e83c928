"""Tells Dagster what the manifest says. Events follow the store, so any run makes up for those a crash lost.

Dagster gives all partitions of a run one data version, and an ingest learns its partitions only while it runs. So
each partition's event is made here, with the tags that Dagster would have set.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.events.metadata import (
    OUT_OF_DATE,
    PENDING,
    build_metadata,
    details_metadata,
    sources_metadata,
    total_metadata,
)
from hwassets.defs.internals import BEFORE_ANY_EVENT
from hwassets.defs.names import Names
from hwassets.lab.building.assets import Asset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, partition_key
from hwassets.lab.storage.entries import Materialized

MOST_IN_A_RUN = 100
"""An ingest logs the events of at most so many of an asset's partitions. Each costs 30 ms and 300 kB of writes.

The idle sensor logs the rest. With so many partitions, Dagster no longer calls a mart Unsynced for their new events.
"""


@dataclass(frozen=True)
class Events:
    instance: dg.DagsterInstance
    lab: Lab
    names: Names

    def register_partitions(self, assets: Sequence[Asset]) -> None:
        for scheme in dict.fromkeys(asset.scheme for asset in assets):
            own = {asset.name: asset for asset in assets if asset.scheme.name == scheme.name}
            past = [partition for name, partition in self.lab.state().ever_built if name in own]
            present = [partition for asset in own.values() for partition in asset.partitions(self.lab)]
            DynamicPartitions(scheme, self.names).register(self.instance, present, past)

    def is_behind(self, asset: Asset) -> bool:
        """Whether Dagster lacks one of the asset's partitions, or some events that an ingest would log."""
        keys = DynamicPartitions(asset.scheme, self.names).missing(self.instance, asset.partitions(self.lab))
        return bool(keys) or 0 < len(self.builds_without_event(asset)) <= MOST_IN_A_RUN

    def builds_without_event(self, asset: Asset) -> list[Materialized]:
        builds = [
            built
            for built in self.lab.state().partitions(asset.name).values()
            if asset.scheme.fits(built.partition) and not built.failed_in  # its partition stays Failed
        ]
        if not builds:
            return []
        key = self.names.key(asset.name)
        known = internals.latest_data_versions(self.instance, key)
        shown_code = self.instance.get_latest_materialization_code_versions([key])[key]
        has_new_code = internals.unmarked(shown_code or "") != asset.code_version
        return [
            built
            for built in builds
            if known.get(partition_key(built.partition)) != built.data_version
            or (has_new_code and built.code_version == asset.code_version)
        ]

    def emit_materializations(
        self,
        asset: Asset,
        built: Materialized,
        detailed: bool = True,
        out_of_date: str | None = None,
        plots: bool = True,
    ) -> Iterator[dg.AssetMaterialization]:
        """Yields a build's event, after that of its files if it is imported.

        Hand each event to Dagster before asking for the next, which points at it.
        """
        partition = DynamicPartitions(asset.scheme, self.names).key(built.partition)
        tags = internals.data_version_tags(built.data_version) | internals.dimension_tags(partition)
        upstream = map(self.lab.state().materializations.__getitem__, built.inputs)
        used = [(other.asset, other.partition, other.data_version) for other in upstream]
        if files := asset.files_asset():
            used = [(files, built.partition, built.data_version)]
            if self._latest(files, built.partition)[0] != built.data_version:
                about = sources_metadata(self.lab, built)
                yield dg.AssetMaterialization(self.names.key(files), partition=partition, tags=tags, metadata=about)
        inputs = [
            self._input(dep, [(part, version) for name, part, version in used if name == dep]) for dep in asset.deps
        ]
        metadata: dict[str, Any] = {OUT_OF_DATE: out_of_date} if out_of_date else {}
        yield dg.AssetMaterialization(
            self.names.key(asset.name),
            partition=partition,
            tags=self.marked(asset, tags | internals.provenance_tags(built.code_version, inputs), bool(out_of_date)),
            metadata=metadata | build_metadata(self.lab, asset, built, detailed, plots),
        )

    def emit_empty(self, asset: Asset, partition: Partition) -> Iterator[dg.AssetMaterialization]:
        """Yields the events of a pair of device and config that no file has. Nothing is stored for it."""
        key = DynamicPartitions(asset.scheme, self.names).key(partition)
        about: dict[str, Any] = {"note": "no file has results for this pair", "dagster/partition_row_count": 0}
        tags = internals.dimension_tags(key)  # with a data version, it would make the marts Unsynced
        if files := asset.files_asset():
            yield dg.AssetMaterialization(self.names.key(files), partition=key, tags=tags, metadata=about)
        tags |= internals.provenance_tags(asset.code_version, [self._input(dep, []) for dep in asset.deps])
        metadata = about | total_metadata(self.lab, asset)
        yield dg.AssetMaterialization(
            self.names.key(asset.name), partition=key, tags=self.marked(asset, tags, False), metadata=metadata
        )

    def marked(self, asset: Asset, tags: Mapping[str, str], is_out_of_date: bool) -> dict[str, str]:
        """Dagster takes every partition of a wide input for an input, so it must not judge by those."""
        return internals.marked_tags(tags, is_out_of_date, map(self.names.key, asset.wide_deps))

    def shown_builds(self, asset: Asset) -> Iterator[tuple[Materialized, dg.AssetMaterialization]]:
        """Yields each partition's current build with its latest event, which may be of an earlier build."""
        builds = {partition_key(one): built for one, built in self.lab.state().partitions(asset.name).items()}
        for shown in internals.latest_events(self.instance, self.names.key(asset.name)) if builds else ():
            if built := builds.get(shown.partition or ""):
                yield built, shown

    def pending_plots(self, asset: Asset) -> Iterator[dg.AssetObservation]:
        """Draws the plots that an ingest on the command line left out, and yields them as observations."""
        key, scheme = self.names.key(asset.name), DynamicPartitions(asset.scheme, self.names)
        for built, shown in self.shown_builds(asset):
            if PENDING in shown.metadata:
                _, storage_id = self._latest(asset.name, built.partition)
                later = dg.AssetRecordsFilter(key, [partition_key(built.partition)], after_storage_id=storage_id)
                if not self.instance.fetch_observations(later, limit=1).records:
                    metadata = {PENDING: "Drawn."} | details_metadata(self.lab, asset, built)
                    yield dg.AssetObservation(key, partition=scheme.key(built.partition), metadata=metadata)

    def latest_of(self, assets: Collection[str]) -> dict[str, tuple[str | None, int]]:
        """Looks up the data version and storage id of the latest event of many assets at once."""
        found: dict[str, tuple[str | None, int]] = dict.fromkeys(assets, (None, BEFORE_ANY_EVENT))
        for record in self.instance.get_asset_records(list(map(self.names.key, assets))) if assets else ():
            if last := record.asset_entry.last_materialization_record:
                version = internals.data_version_of(last.asset_materialization)
                found[record.asset_entry.asset_key.path[-1]] = version, last.storage_id
        return found

    def unpartitioned_tags(
        self, data_version: str, code_version: str, deps: Collection[str], latest: dict[str, tuple[str | None, int]]
    ) -> dict[str, str]:
        """Returns the tags for the event of an asset that was made from the latest of everything.

        `latest` keeps what was looked up between calls, so each asset's event must be logged before its dependents'.
        """
        latest |= {dep: self._latest(dep, None) for dep in deps if dep not in latest}
        inputs = [(self.names.key(dep), *latest[dep]) for dep in deps]
        return internals.data_version_tags(data_version) | internals.provenance_tags(code_version, inputs)

    def _input(self, dep: str, used: list[tuple[Partition, str]]) -> tuple[dg.AssetKey, str | None, int]:
        """Points at the dependency's latest event, or before all its events if what was used has changed since."""
        is_current = all(self._latest(dep, partition)[0] == version for partition, version in used)
        pointer = self._latest(dep, None)[1] if is_current else BEFORE_ANY_EVENT
        return self.names.key(dep), used[0][1] if used else None, pointer

    def _latest(self, asset: str, partition: Partition | None) -> tuple[str | None, int]:
        """Returns the data version and storage id of the latest event of a partition, or of any."""
        keys = [partition_key(partition)] if partition else None
        wanted = dg.AssetRecordsFilter(self.names.key(asset), asset_partitions=keys)
        for record in self.instance.fetch_materializations(wanted, limit=1).records:
            return internals.data_version_of(record.asset_materialization), record.storage_id
        return None, BEFORE_ANY_EVENT
