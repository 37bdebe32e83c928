"""Keeps the partitions of source-fed assets in step with the sources, inside each commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from hwassets.base.keys import fingerprint
from hwassets.base.readers import Catalog, Feed
from hwassets.lab.devices import resolve_devices
from hwassets.lab.entries import Cell, Materialized, now
from hwassets.lab.loads import Load, all_loads
from hwassets.lab.provenance import host_name, library_versions, new_id
from hwassets.lab.settings import Settings
from hwassets.lab.state import State
from hwassets.lab.store import Store

NO_SOURCES = "no source has results for this device and config"


def feed_code_version(feed: Feed, catalog: Catalog) -> str:
    names = {table.name for table in feed.tables}
    readers = [reader for reader in catalog.readers if any(table.name in names for table in reader.tables)]
    return fingerprint(sorted((reader.kind, reader.version) for reader in readers))


def feed_changes(
    state: State,
    catalog: Catalog,
    store: Store,
    settings: Settings,
    wanted: Iterable[tuple[str, Cell]] = (),
    run_id: str | None = None,
) -> Iterator[Materialized]:
    """A materialization for each cell whose rows are no longer those of its last one."""
    loads = all_loads(state, catalog)
    devices = resolve_devices(loads, store, settings)
    for feed in catalog.feeds:
        tables = {table.name for table in feed.tables}
        inherited = [column.name for table in feed.tables for column in table.columns if column.from_device]
        code_version, previous = feed_code_version(feed, catalog), state.cells(feed.asset)
        members: defaultdict[Cell, list[Load]] = defaultdict(list)
        rows: Counter[Cell] = Counter()
        for load in loads:
            for own, count in load.cells.items() if load.source_id and load.file.table in tables else ():
                cell = own if feed.by_config else Cell(own.device, None)
                rows[cell] += count if load.file.table == feed.tables[0].name else 0
                if not members[cell] or members[cell][-1] is not load:
                    members[cell].append(load)
        for cell in dict.fromkeys([*members, *previous, *(cell for asset, cell in wanted if asset == feed.asset)]):
            device = devices.get(cell.device or "", {}) if members[cell] else {}
            facts = {name: str(device[name]) for name in inherited if device.get(name) is not None}
            profile = {device["source_id"]} if facts and device["source_id"] else set()
            data_version = fingerprint(sorted(load.token for load in members[cell]), facts, sorted(profile))
            last = previous.get(cell)
            if last and (last.data_version, last.code_version) == (data_version, code_version):
                continue
            sources, before = (
                {load.owner for load in members[cell]} | profile,
                state.sources_of(last) if last else set(),
            )
            yield Materialized(
                materialization_id=new_id(),
                asset=feed.asset,
                cell=cell,
                data_version=data_version,
                code_version=code_version,
                at=now(),
                host=host_name(),
                rows=rows[cell],
                dagster_run_id=run_id,
                note=None if members[cell] else NO_SOURCES,
                settings=facts,
                libraries=library_versions("hwassets", "numpy", "pyarrow"),
                sources=sorted(sources - before),
                extends=last.materialization_id if last else None,
                dropped=sorted(before - sources),
                fed=True,
            )
