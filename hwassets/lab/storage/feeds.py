"""Keeps the partitions of imported assets in step with the sources, inside each transaction."""

from collections.abc import Collection, Iterator

from hwassets.base.keys import fingerprint
from hwassets.lab.folder.settings import Settings
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.devices import resolve_devices
from hwassets.lab.storage.entries import Materialized, now
from hwassets.lab.storage.holdings import Holdings
from hwassets.lab.storage.provenance import host_name, library_versions, new_id
from hwassets.lab.storage.store import Store
from hwassets.plugins.catalog import Catalog, Feed

NO_SOURCES = "no source has results for this device and config"


def feed_code_version(feed: Feed, catalog: Catalog) -> str:
    names = {table.name for table in feed.tables}
    readers = [reader for reader in catalog.readers if any(table.name in names for table in reader.tables)]
    return fingerprint(sorted((reader.kind, reader.version) for reader in readers))


def feed_updates(
    holdings: Holdings,
    store: Store,
    settings: Settings,
    wanted: Collection[tuple[str, Partition]] = (),
    dagster_run_id: str | None = None,
) -> Iterator[Materialized]:
    """Yields a materialization for each partition whose rows are no longer those of its last one."""
    state, catalog, filled = holdings.state, holdings.catalog, holdings.partitions
    devices = resolve_devices(holdings, store, settings)
    for feed in catalog.feeds:
        inherited = [column.name for table in feed.tables for column in table.columns if column.from_device]
        code_version = feed_code_version(feed, catalog)
        places = (place for place in (*filled, *state.current, *wanted) if place[0] == feed.asset)
        for place in dict.fromkeys(places):
            partition, has_sources = place[1], place in filled
            device = devices.get(partition.device or "", {}) if has_sources else {}
            facts = {name: str(device[name]) for name in inherited if device.get(name) is not None}
            profiles = [device["source_id"]] if facts and device["source_id"] else []
            data_version, last = holdings.data_version(place, facts, profiles), state.current.get(place)
            if last and (last.data_version, last.code_version) == (data_version, code_version):
                continue
            shares = holdings.shares(place)
            sources, before = {*shares, *profiles}, state.sources_of(last) if last else set()
            yield Materialized(
                materialization_id=new_id(),
                asset=feed.asset,
                partition=partition,
                data_version=data_version,
                code_version=code_version,
                at=now(),
                host=host_name(),
                rows=sum(share.rows for share in shares.values()),
                dagster_run_id=dagster_run_id,
                note=None if has_sources else NO_SOURCES,
                settings=facts,
                libraries=library_versions("hwassets", "numpy", "pyarrow"),
                sources=sorted(sources - before),
                extends=last.materialization_id if last else None,
                dropped=sorted(before - sources),
                is_imported=True,
            )
