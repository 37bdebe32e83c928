"""What is known about each device: its settings, else its latest hardware profile, else its name."""

from collections.abc import Container, Iterable
from datetime import datetime
from functools import cache
from typing import Any

import pyarrow.parquet as pq

from hwassets.base.keys import slug
from hwassets.base.tables import DEVICE, KIND, Column, Table, Type
from hwassets.lab.folder.settings import DeviceSettings, Settings
from hwassets.lab.storage.entries import TableFile
from hwassets.lab.storage.holdings import Holdings
from hwassets.lab.storage.loads import Load, loads_in
from hwassets.lab.storage.state import Scope
from hwassets.lab.storage.store import Store
from hwassets.plugins.catalog import Catalog

DEVICES = "devices"

DeviceRow = dict[str, Any]


@cache
def devices_table(catalog: Catalog) -> Table:
    return Table(
        DEVICES,
        "One row per device that has results, a hardware profile or an entry in hwassets.toml.",
        (
            Column(DEVICE.name, Type.TEXT, "The device's name."),
            KIND,
            Column("arch", Type.TEXT, "From hwassets.toml, else the hardware profile, else the device's name."),
            *(catalog.device_profiles.columns if catalog.device_profiles else ()),
            Column("peak_tflops", Type.FLOAT_MAP, "Peak rates by dtype, as hwassets.toml states them.", "TFLOPS"),
            Column("memory_bandwidth_gb_s", Type.FLOAT, "Peak memory bandwidth, as hwassets.toml states it.", "GB/s"),
            Column("partition_key", Type.TEXT, "The device's name in Dagster's partitions and under exports/."),
            Column("origin", Type.TEXT, "The origin of the hardware profile."),
            Column("source_id", Type.TEXT, "The source of the hardware profile."),
        ),
    )


def resolve_devices(
    holdings: Holdings, store: Store, settings: Settings, left_out: Container[str] = ()
) -> dict[str, DeviceRow]:
    """Returns the rows of `devices`, by name. It reads no profile of the sources in `left_out`."""
    state, catalog, unstated = holdings.state, holdings.catalog, DeviceSettings()
    sources = state.live_sources(catalog.device_profiles.table.name) if catalog.device_profiles else []
    loads = loads_in(Scope([one for one in sources if one.source_id not in left_out], [], []), state, catalog)
    profiles = _latest_profiles(catalog, loads, store, settings)
    return {
        name: _describe(catalog, name, profiles.get(name, {}), settings.devices.get(name, unstated))
        for name in sorted({*holdings.devices, *settings.devices, *profiles})
    }


def stored_profiles(catalog: Catalog, store: Store, files: Iterable[TableFile]) -> list[DeviceRow]:
    """Returns the hardware profiles among the rows of these files."""
    rows, profiles = [], catalog.device_profiles
    for file in files:
        if profiles and file.table == profiles.table.name:
            with pq.ParquetFile(store.verified(file.file)) as stored:
                rows += stored.read().to_pylist()
    return rows


def own_profile(catalog: Catalog, device: str, profiles: list[DeviceRow], settings: Settings) -> DeviceRow | None:
    """Picks the device's own among the profiles of a host that has several kinds of hardware."""
    arch = settings.devices.get(device, DeviceSettings()).arch
    return catalog.device_profiles.choose(device, arch, profiles) if catalog.device_profiles else None


def _latest_profiles(catalog: Catalog, loads: list[Load], store: Store, settings: Settings) -> dict[str, DeviceRow]:
    timed: list[tuple[datetime, str, DeviceRow]] = []
    for load in loads:
        rows = stored_profiles(catalog, store, [load.file])
        for row in rows:
            row |= {"origin": load.origin or row["origin"] or load.default_origin, "source_id": load.source_id}
            device = load.device_of(row["device"]) or ""
            timed.append((load.measured_at or load.default_measured_at, device, row))
        for device, placed_at in load.hosts.items() if rows else ():
            if own := own_profile(catalog, device, rows, settings):
                timed.append((load.measured_at or placed_at, device, own))
    return {device: row for _, device, row in sorted(timed, key=lambda item: item[0])}


def _describe(catalog: Catalog, name: str, profile: DeviceRow, stated: DeviceSettings) -> DeviceRow:
    profiles = catalog.device_profiles
    arch, kind = profiles.identify(name, stated.arch, profile) if profiles else (stated.arch, None)
    runs_on = stated.runs_on or name
    kind = "cpu" if runs_on == "cpu" else "gpu" if runs_on.partition(":")[0] == "cuda" else kind
    return {column: profile.get(column) for column in devices_table(catalog).names} | {
        "device": name,
        "kind": stated.kind or profile.get("kind") or kind,
        "arch": arch,
        "peak_tflops": stated.peak_tflops,
        "memory_bandwidth_gb_s": stated.memory_bandwidth_gb_s,
        "partition_key": slug(name),
    }
