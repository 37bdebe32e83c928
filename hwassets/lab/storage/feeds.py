"""Keeps the partitions of imported assets in step with the sources, inside each transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from hwassets.base.keys import fingerprint
from hwassets.lab.folder.settings import Settings
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.devices import resolve_devices
from hwassets.lab.storage.entries import Materialized, now
from hwassets.lab.storage.loads import Load, all_loads
from hwassets.lab.storage.provenance import host_name, library_versions, new_id
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Store
from hwassets.plugins.catalog import Catalog, Feed

NO_SOURCES = "no source has results for this device and config"


def feed_code_version(feed: Feed, catalog: Catalog) -> str:
    names = {table.name for table in feed.tables}
    readers = [reader for reader in catalog.readers if any(table.name in names for table in reader.tables)]
    return fingerprint(sorted((reader.kind, reader.version) for reader in readers))


def feed_updates(
    state: State,
    catalog: Catalog,
    store: Store,
    settings: Settings,
    wanted: Iterable[tuple[str, Partition]] = (),
    dagster_run_id: str | None = None,
) -> Iterator[Materialized]:
    """Yields a materialization for each partition whose rows are no longer those of its last one."""
    loads = all_loads(state, catalog)
    devices = resolve_devices(catalog, loads, store, settings)
    for feed in catalog.feeds:
        tables = {table.name for table in feed.tables}
        inherited = [column.name for table in feed.tables for column in table.columns if column.from_device]
        code_version, previous = feed_code_version(feed, catalog), state.partitions(feed.asset)
        members: defaultdict[Partition, list[Load]] = defaultdict(list)
        rows: Counter[Partition] = Counter()
        for load in loads:
            for own, count in load.partitions.items() if load.source_id and load.file.table in tables else ():
                partition = own if feed.by_config else Partition(own.device, None)
                rows[partition] += count if load.file.table == feed.tables[0].name else 0
                if not members[partition] or members[partition][-1] is not load:
                    members[partition].append(load)
        for partition in dict.fromkeys(
            [*members, *previous, *(partition for asset, partition in wanted if asset == feed.asset)]
        ):
            device = devices.get(partition.device or "", {}) if members[partition] else {}
            facts = {name: str(device[name]) for name in inherited if device.get(name) is not None}
            profile = {device["source_id"]} if facts and device["source_id"] else set()
            data_version = fingerprint(sorted(load.token for load in members[partition]), facts, sorted(profile))
            last = previous.get(partition)
            if last and (last.data_version, last.code_version) == (data_version, code_version):
                continue
            sources, before = (
                {load.owner for load in members[partition]} | profile,
                state.sources_of(last) if last else set(),
            )
            yield Materialized(
                materialization_id=new_id(),
                asset=feed.asset,
                partition=partition,
                data_version=data_version,
                code_version=code_version,
                at=now(),
                host=host_name(),
                rows=rows[partition],
                dagster_run_id=dagster_run_id,
                note=None if members[partition] else NO_SOURCES,
                settings=facts,
                libraries=library_versions("hwassets", "numpy", "pyarrow"),
                sources=sorted(sources - before),
                extends=last.materialization_id if last else None,
                dropped=sorted(before - sources),
                is_imported=True,
            )
