"""What is known about each device: its settings, else its latest hardware profile, else its name."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import pyarrow.parquet as pq

from hwassets.base.hardware import DEVICE_PROFILES, GPU_COUNT, HW_COLUMNS, KIND, discrete, gfx_name
from hwassets.base.keys import slug
from hwassets.base.tables import DEVICE, Column, Table, Type
from hwassets.lab.loads import Load
from hwassets.lab.settings import DeviceSettings, Settings
from hwassets.lab.store import Store

DEVICES = Table(
    "devices",
    "One row per device that has results, a hardware profile or an entry in hwassets.toml.",
    (
        Column(DEVICE.name, Type.TEXT, "The device's name."),
        KIND,
        Column("arch", Type.TEXT, "From hwassets.toml, else the hardware profile, else a gfx name in its name."),
        *HW_COLUMNS,
        GPU_COUNT,
        Column("peak_tflops", Type.FLOAT_MAP, "Peak rates by dtype, as hwassets.toml states them.", "TFLOPS"),
        Column("memory_bandwidth_gb_s", Type.FLOAT, "Peak memory bandwidth, as hwassets.toml states it.", "GB/s"),
        Column("partition_key", Type.TEXT, "The device's name in Dagster's partitions and under exports/."),
        Column("origin", Type.TEXT, "The origin of the hardware profile."),
        Column("source_id", Type.TEXT, "The source of the hardware profile."),
    ),
)

DeviceRow = dict[str, Any]


def resolve_devices(loads: list[Load], store: Store, settings: Settings) -> dict[str, DeviceRow]:
    profiles = _latest_profiles((load for load in loads if load.file.table == DEVICE_PROFILES.name), store, settings)
    names = {cell.device for load in loads for cell in load.cells if cell.device}
    return {
        name: _describe(name, profiles.get(name, {}), settings.devices.get(name, DeviceSettings()))
        for name in sorted(names.union(settings.devices, profiles))
    }


def _latest_profiles(loads: Iterable[Load], store: Store, settings: Settings) -> dict[str, DeviceRow]:
    timed: list[tuple[datetime, str, DeviceRow]] = []
    for load in loads:
        with pq.ParquetFile(store.verified(load.file.file)) as file:
            rows = file.read().to_pylist()
        for row in rows:
            row |= {"origin": load.origin or row["origin"] or load.default_origin, "source_id": load.source_id}
            device = load.device or row["device"] or load.default_device or ""
            timed.append((load.measured_at or load.default_measured_at, device, row))
        for device, placed_at in load.hosts.items():
            if own := own_profile(device, rows, settings):
                timed.append((load.measured_at or placed_at, device, own))
    return {device: row for _, device, row in sorted(timed, key=lambda item: item[0])}


def own_profile(device: str, profiles: list[DeviceRow], settings: Settings) -> DeviceRow | None:
    """Which of a host's kinds of GPU a device is: the one of its architecture, else the one that is discrete."""
    arch = settings.devices.get(device, DeviceSettings()).arch or gfx_name(device)
    fitting = [profile for profile in profiles if profile["hw_gfx_name"] == arch] or discrete(profiles)
    return fitting[0] if len(fitting) == 1 else None


def _describe(name: str, profile: DeviceRow, stated: DeviceSettings) -> DeviceRow:
    arch = stated.arch or profile.get("hw_gfx_name") or gfx_name(name)
    runs_on = stated.runs_on or name
    kind = "cpu" if runs_on == "cpu" else "gpu" if runs_on.partition(":")[0] == "cuda" or gfx_name(arch or "") else None
    return {column: profile.get(column) for column in DEVICES.names} | {
        "device": name,
        "kind": stated.kind or profile.get("kind") or kind,
        "arch": arch,
        "peak_tflops": stated.peak_tflops,
        "memory_bandwidth_gb_s": stated.memory_bandwidth_gb_s,
        "partition_key": slug(name),
    }
